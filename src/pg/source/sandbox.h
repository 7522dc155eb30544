/* Runs code with another role's rights, or without keeping its locks. */
#ifndef DPT_PG_SOURCE_SANDBOX_H
#define DPT_PG_SOURCE_SANDBOX_H

typedef struct {
    Oid user;
    int security_context;
    int settings_level;
} SavedRole;

/*
 * Acts as the role in a restricted operation with a safe search_path, as REFRESH MATERIALIZED VIEW
 * does. role_leave undoes that and all settings made since; so does an error.
 */
SavedRole role_enter(Oid role);
void role_set(const char *setting, const char *value);
void role_leave(SavedRole saved);

/* role_enter, with fixed values for the settings that decide what a cast or a view returns. */
SavedRole role_enter_for_events(Oid role);

/*
 * Runs the body in a subtransaction and rolls that back, which releases the locks that it took.
 * What it allocated in the current memory context stays. Returns its error, or NULL.
 */
ErrorData *run_and_roll_back(void (*body)(void *), void *argument);

/* The same, but it commits the subtransaction if `body` raises no error. */
[[nodiscard]] ErrorData *run_in_subtransaction(void (*body)(void *), void *argument);

#endif
