#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/access/invalidation.h"
#include "pg/catalog/definition.h"
#include "pg/source/behaviors.h"
#include "pg/source/sandbox.h"
#include "pg/source/scope.h"
#include "pg/source/source_options.h"
#include "pg/source/visibility.h"
#include "pg/store/tables.h"
#include "pg/wording.h"

/* A custom setting reads as empty once it has been reset, and as absent before it was ever set. */
static const char *setting_value(const char *name)
{
    const char *value = GetConfigOption(name, true, false);

    return value ? value : "";
}

ModelRelations scope_locate_relations(const Model *model)
{
    const CatalogDefinition *catalogs[] = {catalog_find(model), find_users_table(model)};
    ModelRelations relations = {};
    Source source;

    relations.is_complete = !source_locate(model, NoLock, &source);
    if (OidIsValid(source.relation))
        relations.oids = lappend_oid(relations.oids, source.relation);
    for (size_t n = 0; n < lengthof(catalogs); n++) {
        Oid catalog_oid = InvalidOid;

        if (catalogs[n] && catalog_locate(catalogs[n], NoLock, &catalog_oid))
            relations.is_complete = false;
        if (OidIsValid(catalog_oid))
            relations.oids = lappend_oid(relations.oids, catalog_oid);
    }
    return relations;
}

typedef struct {
    const List *relations;
    Oid role;
    Visibility result;
} AnalysisCall;

static void run_analysis(void *argument)
{
    AnalysisCall *call = argument;

    call->result = visibility_analyze(call->relations, call->role);
}

static Visibility analyze_without_locks(const Model *model, const List *relations)
{
    AnalysisCall call = {.relations = relations, .role = model->guard.owner};
    ErrorData *error = run_and_roll_back(run_analysis, &call);

    if (error)
        ReThrowError(error);
    return call.result;
}

static void require_known_settings(const Model *model, const Jsonb *options,
                                   const Visibility *visibility)
{
    if (visibility->uncertainty && !option_tenant_settings(options).given)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot determine which settings choose the rows of model \"%s\": %s",
                       model->name, visibility->uncertainty),
                errdetail("Without them, one tenant's rows could be served to another."),
                errhint("Name them in the option \"tenant_settings\", as in [\"app.tenant\"], or "
                        "pass [] to serve every caller."));
}

void scope_require_known_settings(const Model *model, const Jsonb *options)
{
    Visibility visibility = analyze_without_locks(model, scope_locate_relations(model).oids);

    require_known_settings(model, options, &visibility);
}

bool scope_has_row_security(const Model *model)
{
    return analyze_without_locks(model, scope_locate_relations(model).oids).has_row_security;
}

Scope scope_record(const Model *model, const Jsonb *options, List *relations)
{
    Visibility visibility = analyze_without_locks(model, relations);
    NameList chosen = option_tenant_settings(options);
    List *in_use = NIL;
    StringInfoData settings;
    ListCell *cell;

    require_known_settings(model, options, &visibility);
    initStringInfo(&settings);
    foreach (cell, chosen.given ? chosen.names : visibility.settings) {
        const char *name = lfirst(cell);

        appendStringInfo(&settings, "%s%c%s%c", name, '\0', setting_value(name), '\0');
        if (*setting_value(name) && !has_word(in_use, name))
            in_use = lappend(in_use, lfirst(cell));
    }
    if (in_use && !chosen.given)
        ereport(NOTICE,
                errmsg("this version will serve only callers with the present value of %s",
                       quoted_list(in_use)),
                errdetail("The rows that its source or catalog shows depend on it."),
                errhint("The option \"tenant_settings\" names other settings, or none with []."));
    return (Scope){visibility.by_role, settings.data, settings.len};
}

static void require_settings(const Model *model, const Scope *scope)
{
    for (size_t at = 0; at < scope->settings_bytes;) {
        const char *name = scope->settings + at;
        const char *value = name + strlen(name) + 1;

        if (strcmp(setting_value(name), value) != 0)
            ereport(
                ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("model \"%s\" was trained with another value of the setting \"%s\"",
                       model->name, name),
                errdetail("It holds the rows that its source showed for that value."),
                errhint("Set that value, or use a model for each tenant. To serve every caller, "
                        "train with the option \"tenant_settings\": []."));
        at = value + strlen(value) + 1 - scope->settings;
    }
}

static bool has_own_grant(Guard guard)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(guard.oid));
    bool is_null;

    if (!row)
        return false;

    Datum acl = SysCacheGetAttr(RELOID, row, Anum_pg_class_relacl, &is_null);
    bool granted = !is_null && aclmask(DatumGetAclP(acl), GetUserId(), guard.owner, ACL_SELECT,
                                       ACLMASK_ANY) != 0;

    ReleaseSysCache(row);
    return granted;
}

/* Row security may have been turned on since the training. */
static bool all_roles_see_the_same(const Model *model)
{
    ModelRelations relations = scope_locate_relations(model);

    return relations.is_complete && !visibility_analyze(relations.oids, model->guard.owner).by_role;
}

bool scope_admits_caller(const Model *model, bool by_role)
{
    Oid caller = GetUserId();

    return !has_privs_of_role(caller, ROLE_PG_READ_ALL_DATA) || has_bypassrls_privilege(caller) ||
           guard_access(model->guard) == ACCESS_OWNER || has_own_grant(model->guard) ||
           (!by_role && all_roles_see_the_same(model));
}

void scope_require(const Model *model, const Scope *scope)
{
    require_settings(model, scope);
    if (!scope_admits_caller(model, scope->by_role))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for model \"%s\"", model->name),
                errdetail("Its source or catalog may hide rows from you, as with row security, so "
                          "pg_read_all_data is not enough."),
                errhint("Ask the model's owner for dpt_grant."));
}

/* A dump of 0.1.0 does not name the role. Restoring it without owners leaves a superuser. */
static bool has_changed_owner(const Model *model)
{
    if (model->defined_by[0] == '\0')
        return superuser_arg(model->guard.owner);
    return strcmp(model->defined_by, GetUserNameFromId(model->guard.owner, false)) != 0;
}

Problem *scope_check_owner(const Model *model, const Source *source)
{
    if (!has_changed_owner(model) ||
        !visibility_analyze(list_make1_oid(source->relation), model->guard.owner).by_role)
        return NULL;
    return problem_new(
        ERRCODE_INSUFFICIENT_PRIVILEGE,
        psprintf("model \"%s\" has passed to role \"%s\", which may see other rows of %s than the "
                 "role that defined it",
                 model->name, GetUserNameFromId(model->guard.owner, false),
                 source_table_sql(source)),
        psprintf("Give it back with ALTER MATERIALIZED VIEW %s OWNER TO %s. Or, to show the new "
                 "owner's rows to all who were granted the model, run %s.",
                 quote_qualified_identifier(TABLES_SCHEMA, model->guard_name),
                 model->defined_by[0] ? quote_identifier(model->defined_by) : "its former owner",
                 source_definition_sql(model)));
}

Source source_open(const Model *model)
{
    Source source;
    ListCell *cell;

    problem_raise(source_locate(model, NoLock, &source));
    problem_raise(source_describe(&source));
    foreach (cell, scope_locate_relations(model).oids)
        problem_raise(scope_check_owner(model, &(Source){.relation = lfirst_oid(cell)}));
    return source;
}

static bool sees_all_rows_of(Oid relation, Oid role, Oid owner)
{
    List *relations = list_make1_oid(relation);
    Visibility visibility = visibility_analyze(relations, role);

    return !visibility.reads_role &&
           (!visibility.policies ||
            (!visibility.uncertainty &&
             equal(visibility.policies, visibility_analyze(relations, owner).policies)));
}

void scope_require_catalog_rows(const Model *model, Oid relation)
{
    /* The last check that passed, since analyzing a view costs as much as a list. */
    static struct {
        uint64 invalidation_count;
        Oid relation;
        Oid role;
        Oid owner;
    } passed;
    typeof(passed) check = {invalidation_get_count(), relation, GetUserId(), model->guard.owner};

    if (check.invalidation_count == passed.invalidation_count && relation == passed.relation &&
        check.role == passed.role && check.owner == passed.owner)
        return;
    if (!sees_all_rows_of(relation, check.role, check.owner))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for the columns of catalog \"%s\", since row security "
                       "or a view may hide some of its rows from you",
                       get_rel_name(relation)),
                errdetail("filter, max_per and boost would reveal the values of those rows."),
                errhint("The model's owner can attach a view of the rows that role \"%s\" may see.",
                        GetUserNameFromId(check.role, false)));
    passed = check;
}

void scope_warn_of_grant(const Model *model)
{
    ListCell *cell;

    foreach (cell, scope_locate_relations(model).oids) {
        Source table = {.relation = lfirst_oid(cell)};
        Visibility visibility = analyze_without_locks(model, list_make1_oid(table.relation));

        if (visibility.has_row_security && !visibility.policies)
            ereport(WARNING,
                    errmsg("model \"%s\" holds all rows of %s, whatever its row security says",
                           model->name, source_table_sql(&table)),
                    errdetail("The policies do not apply to the model's owner, and a granted role "
                              "can see any user's events and any item's id."),
                    errhint("To keep tenants apart, give each a model on a view of its own rows."));
    }
}
