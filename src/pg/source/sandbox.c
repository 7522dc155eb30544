#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/rls.h"

#include "pg/source/sandbox.h"

SavedRole role_enter(Oid role)
{
    SavedRole saved;

    GetUserIdAndSecContext(&saved.user, &saved.security_context);
    SetUserIdAndSecContext(role, saved.security_context | SECURITY_LOCAL_USERID_CHANGE |
                                     SECURITY_RESTRICTED_OPERATION);
    saved.settings_level = NewGUCNestLevel();
    role_set("search_path", "pg_catalog, pg_temp");
    return saved;
}

void role_set(const char *setting, const char *value)
{
    (void)set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                            false);
}

static bool is_time_zone_utc(void)
{
    long offset;

    return pg_get_timezone_offset(session_timezone, &offset) && offset == 0;
}

/* Every live lookup comes here, so it sets only what differs. */
SavedRole role_enter_for_events(Oid role)
{
    SavedRole saved = role_enter(role);

    if (!is_time_zone_utc())
        role_set("TimeZone", "UTC");
    if (strcmp(GetConfigOption("timezone_abbreviations", false, false), "Default") != 0)
        role_set("timezone_abbreviations", "Default");
    if (DateStyle != USE_ISO_DATES || DateOrder != DATEORDER_MDY)
        role_set("DateStyle", "ISO, MDY");
    if (IntervalStyle != INTSTYLE_POSTGRES)
        role_set("IntervalStyle", "postgres");
    if (extra_float_digits <= 0)
        role_set("extra_float_digits", "1");
    if (bytea_output != BYTEA_OUTPUT_HEX)
        role_set("bytea_output", "hex");
    if (!row_security)
        role_set("row_security", "on");
    return saved;
}

void role_leave(SavedRole saved)
{
    AtEOXact_GUC(false, saved.settings_level);
    SetUserIdAndSecContext(saved.user, saved.security_context);
}

static ErrorData *catch_error(void (*body)(void *), void *argument, bool commits_on_success)
{
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = NULL;

    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(context);
    PG_TRY();
    {
        body(argument);
        if (commits_on_success)
            ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();
    if (error || !commits_on_success)
        RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    return error;
}

ErrorData *run_and_roll_back(void (*body)(void *), void *argument)
{
    return catch_error(body, argument, false);
}

ErrorData *run_in_subtransaction(void (*body)(void *), void *argument)
{
    return catch_error(body, argument, true);
}
