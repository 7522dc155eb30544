/*
 * Changes of a guard, the empty materialized view that carries a model's owner and grants. They are
 * dpt's own business, so they fire no event triggers.
 */
#ifndef DPT_PG_STORE_GUARD_H
#define DPT_PG_STORE_GUARD_H

/* Returns the name, which is a new one if NULL is passed. The current role becomes the owner. */
const char *guard_create(const char *name);

void guard_set_grant(const char *name, const char *role, bool granted);

/* Drops the current role's guards that no model names, such as those of a dump without our data. */
void guards_drop_unused(void);

#endif
