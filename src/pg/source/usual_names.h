/* The names that shops usually give to columns and behaviors. */
#ifndef DPT_PG_SOURCE_USUAL_NAMES_H
#define DPT_PG_SOURCE_USUAL_NAMES_H

#include "nodes/pg_list.h"

/* Compares without regard to case, underscores, hyphens or blanks. */
bool names_match(const char *name, const char *other);

/* Whether the name matches one in the list, which ends in NULL. */
bool name_is_usual(const char *name, const char *const *usual_names);

/* The labels that match the list, for SQL: each name with each kind of separator. */
List *usual_spellings(const char *const *usual_names);

#endif
