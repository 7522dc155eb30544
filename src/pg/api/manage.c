/* The SQL functions that activate, pin, drop and grant. */
#include "postgres.h"

#include "utils/acl.h"

#include "pg/api/call.h"
#include "pg/cache/loaded.h"
#include "pg/catalog/definition.h"
#include "pg/experiment/experiment.h"
#include "pg/job/model_lock.h"
#include "pg/job/retire.h"
#include "pg/live/decision.h"
#include "pg/source/scope.h"
#include "pg/store/guard.h"
#include "pg/store/tables.h"

PG_FUNCTION_INFO_V1(dpt_activate);
Datum dpt_activate(PG_FUNCTION_ARGS)
{
    const char *name = required_text(fcinfo, 0, "model");
    int number = required_at_least(fcinfo, 1, "version", 1);

    tables_require_writable("dpt_activate");
    /* Loading it shows a damaged version before it serves, and spares the first page the wait. */
    loaded_prewarm(version_ready(model_open_with_row_locked(name), number));
    TABLES_RUN("UPDATE dpt_private.models SET active_version = $2::int WHERE model = $1", name,
               number_text(number));
    /* This overrules the gate, whose objection is the only error that a finished version has. */
    TABLES_RUN("UPDATE dpt_private.versions SET error = NULL"
               " WHERE model = $1 AND version = $2::int AND error IS NOT NULL",
               name, number_text(number));
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(dpt_pin);
Datum dpt_pin(PG_FUNCTION_ARGS)
{
    const char *name = required_text(fcinfo, 0, "model");
    int number = required_at_least(fcinfo, 1, "version", 1);
    bool pinned = DatumGetBool(required_argument(fcinfo, 2, "pinned"));

    tables_require_writable("dpt_pin");
    (void)version_ready(model_open_with_row_locked(name), number);
    TABLES_RUN("UPDATE dpt_private.versions SET pinned = $3::boolean"
               " WHERE model = $1 AND version = $2::int",
               name, number_text(number), pinned ? "true" : "false");
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(dpt_drop_model);
Datum dpt_drop_model(PG_FUNCTION_ARGS)
{
    tables_require_writable("dpt_drop");

    const Model *model = model_open_locked(required_text(fcinfo, 0, "model"), LOCK_OR_FAIL, false);
    List *before = versions_all(model);

    (void)catalog_remove(model);
    (void)remove_users_table(model);
    TABLES_RUN("DELETE FROM dpt_private.models WHERE model = $1", model->name);
    TABLES_RUN("DELETE FROM dpt_private.versions WHERE model = $1", model->name);
    TABLES_RUN("DELETE FROM dpt_private.backtests WHERE model = $1", model->name);
    TABLES_RUN("DELETE FROM dpt_private.experiments WHERE model = $1", model->name);
    guards_drop_unused();
    versions_clear_away(model, before);
    loaded_release_retired();
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(dpt_drop_version);
Datum dpt_drop_version(PG_FUNCTION_ARGS)
{
    const char *name = required_text(fcinfo, 0, "model");
    int number = required_at_least(fcinfo, 1, "version", 1);

    tables_require_writable("dpt_drop");
    (void)model_open_locked(name, LOCK_OR_FAIL, false);

    const Model *model = model_open_with_row_locked(name);
    Version *version = version_open(model, number);

    if (number == model->active_version)
        ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                errmsg("version %d is the active version of model \"%s\"", number, name),
                errhint("Activate another first, or drop the whole model."));
    require_version_outside_experiment(model, number);
    TABLES_RUN("DELETE FROM dpt_private.versions WHERE model = $1 AND version = $2::int", name,
               number_text(number));
    versions_clear_away(model, list_make1(version));
    loaded_release_retired();
    PG_RETURN_VOID();
}

static void change_grant(FunctionCallInfo fcinfo, bool grant)
{
    const char *role = required_text(fcinfo, 1, "role");

    /* A grant is stored in the system catalogs, which no publication includes. */
    tables_require_read_write(grant ? "dpt_grant" : "dpt_revoke");

    const Model *model = model_open_with_row_locked(required_text(fcinfo, 0, "model"));

    (void)get_role_oid_or_public(role);
    if (!OidIsValid(model->guard.oid))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("model \"%s\" has no owner", model->name),
                errhint("A superuser can take it over with dpt_define."));
    guard_set_grant(model->guard_name, role, grant);
    if (grant)
        scope_warn_of_grant(model);
}

PG_FUNCTION_INFO_V1(dpt_grant);
Datum dpt_grant(PG_FUNCTION_ARGS)
{
    change_grant(fcinfo, true);
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(dpt_revoke);
Datum dpt_revoke(PG_FUNCTION_ARGS)
{
    change_grant(fcinfo, false);
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(dpt_access);
Datum dpt_access(PG_FUNCTION_ARGS)
{
    Access access = guard_access(guard_find(required_text(fcinfo, 0, "guard")));

    /* dpt_private.source_access also names the model. */
    if (access == ACCESS_GRANTED && PG_NARGS() > 1) {
        const Model *model =
            model_open(required_text(fcinfo, 1, "model"), ACCESS_GRANTED, AS_OF_QUERY);

        if (!scope_admits_caller(model, model->row_security == ROW_SECURITY_SEEN))
            access = ACCESS_NONE;
    }
    if (access == ACCESS_NONE)
        PG_RETURN_NULL();
    PG_RETURN_TEXT_P(cstring_to_text(access == ACCESS_OWNER ? "owner" : "granted"));
}

PG_FUNCTION_INFO_V1(dpt_why_not_live);
Datum dpt_why_not_live(PG_FUNCTION_ARGS)
{
    const Model *model = model_open(required_text(fcinfo, 0, "model"), ACCESS_GRANTED, AS_OF_QUERY);
    const char *why_not = live_why_not(model);

    if (!why_not)
        PG_RETURN_NULL();
    PG_RETURN_TEXT_P(cstring_to_text(why_not));
}
