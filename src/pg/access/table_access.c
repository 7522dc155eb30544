#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "pg/access/table_access.h"
#include "pg/compat.h"
#include "pg/source/scope.h"
#include "pg/source/visibility.h"
#include "pg/store/parts.h"
#include "pg/store/tables.h"

static ExecutorCheckPerms_hook_type next_hook;

/* Whether the relation is one of dpt's, and the role is not exempt from row security on it. */
static bool needs_check(Oid relation, Oid role)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));

    if (!row)
        return false;

    Oid method = ((Form_pg_class)GETSTRUCT(row))->relam;
    Oid owner = ((Form_pg_class)GETSTRUCT(row))->relowner;

    ReleaseSysCache(row);
    return OidIsValid(method) && method != HEAP_TABLE_AM_OID &&
           method == get_am_oid("dpt_heap", true) && !has_privs_of_role(role, owner) &&
           !has_bypassrls_privilege(role);
}

/* If not, the role can read every table behind a source, whatever its views and functions do. */
static bool is_subject_to_row_security(Oid role)
{
    Relation table = table_open(RelationRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(table, InvalidOid, false, nullptr, 0, nullptr);
    bool is_subject = false;

    for (HeapTuple row; !is_subject && (row = systable_getnext(scan));) {
        Form_pg_class relation = (Form_pg_class)GETSTRUCT(row);

        is_subject =
            relation->relrowsecurity && check_enable_rls(relation->oid, role, true) == RLS_ENABLED;
    }
    systable_endscan(scan);
    table_close(table, AccessShareLock);
    return is_subject;
}

/* Release 0.2.0 recorded this only in a version's parts, so its failed runs count as by role. */
static bool has_version_by_role(const Model *model)
{
    ListCell *cell;

    foreach (cell, versions_all(model)) {
        const Version *version = lfirst(cell);

        if (version->stage == NO_STAGE) {
            if (model->row_security == ROW_SECURITY_UNKNOWN)
                return true;
            continue;
        }

        Archive ids = part_map(version, PART_IDS);

        if (part_checked_names(&ids).scope.by_role)
            return true;
    }
    return false;
}

static bool may_hold_hidden_rows(const Model *model, Oid role, bool is_subject)
{
    if (model->last_version == 0 ||
        (OidIsValid(model->guard.owner) && has_privs_of_role(role, model->guard.owner)))
        return false;
    /* The table may since have been dropped, or replaced as the source. */
    if (model->row_security == ROW_SECURITY_SEEN)
        return true;

    ModelRelations relations = scope_locate_relations(model);

    return (is_subject || !relations.is_complete) &&
           (visibility_analyze(relations.oids, role).by_role || has_version_by_role(model));
}

/* Returns the name of a model whose rows may be hidden from the role, or NULL. */
static const char *find_hidden_model(Oid role)
{
    bool is_subject = is_subject_to_row_security(role);
    List *models = model_list_all(AS_OF_QUERY);
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "dpt table access", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    const char *name = nullptr;

    for (int index = 0; !name && index < list_length(models); index++) {
        const Model *model = list_nth(models, index);

        if (may_hold_hidden_rows(model, role, is_subject))
            name = model->name;
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    return name;
}

/* It refuses the whole table, since a filter would make a dump lose models in silence. */
static bool check_permissions(CHECK_PERMISSIONS_PARAMETERS)
{
    ListCell *cell;

    /* A parallel worker checks too, since the leader does not see the queries of its functions. */
    foreach (cell, permissions) {
        const RelationPermission *permission = lfirst(cell);
        Oid role = OidIsValid(permission->checkAsUser) ? permission->checkAsUser : GetUserId();

        if (!(permission->requiredPerms & ACL_SELECT) || !needs_check(permission->relid, role))
            continue;

        const char *model = find_hidden_model(role);

        if (model && raises_error)
            ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                    errmsg("permission denied for the stored data of model \"%s\"", model),
                    errdetail("It may hold rows that row security hides from role \"%s\".",
                              GetUserNameFromId(role, false)),
                    errhint("Use a role with BYPASSRLS, or leave the models out with pg_dump "
                            "--exclude-table-data='" TABLES_SCHEMA ".*'."));
        if (model)
            return false;
    }
    return !next_hook || next_hook(CHECK_PERMISSIONS_ARGUMENTS);
}

void table_access_install_hook(void)
{
    next_hook = ExecutorCheckPerms_hook;
    ExecutorCheckPerms_hook = check_permissions;
}
