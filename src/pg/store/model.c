#include "postgres.h"

#include "access/htup_details.h"
#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/syscache.h"

#include "pg/settings.h"
#include "pg/store/model.h"
#include "pg/store/tables.h"
#include "pg/wording.h"
#include "util/random.h"

Guard guard_find(const char *name)
{
    HeapTuple row =
        SearchSysCache2(RELNAMENSP, CStringGetDatum(name), ObjectIdGetDatum(tables_schema()));
    Guard guard = {InvalidOid, InvalidOid};

    if (row) {
        Form_pg_class view = (Form_pg_class)GETSTRUCT(row);

        guard = (Guard){view->oid, view->relowner};
        ReleaseSysCache(row);
    }
    return guard;
}

Access guard_access(Guard guard)
{
    bool just_dropped = false;

    if (!OidIsValid(guard.oid))
        return superuser() ? ACCESS_OWNER : ACCESS_NONE;
    if (has_privs_of_role(GetUserId(), guard.owner))
        return ACCESS_OWNER;
    if (pg_class_aclcheck_ext(guard.oid, GetUserId(), ACL_SELECT, &just_dropped) == ACLCHECK_OK)
        return ACCESS_GRANTED;
    return ACCESS_NONE;
}

int64 guard_oid_era(Guard guard)
{
    return (int64)random_bits(GetSystemIdentifier(), guard.oid);
}

static Snapshot snapshot_as_of(AsOf as_of)
{
    if (as_of == AS_OF_LATEST)
        return GetLatestSnapshot();
    return as_of == AS_OF_NOW ? GetTransactionSnapshot() : GetActiveSnapshot();
}

Snapshot model_snapshot(const Model *model)
{
    return snapshot_as_of(model->as_of);
}

static Model *model_of_row(const TableScan *scan, AsOf as_of)
{
    Model *model = palloc0(sizeof *model);

    model->name = tables_text(scan, MODELS_MODEL);
    model->guard_name = tables_text(scan, MODELS_GUARD);
    model->guard = guard_find(model->guard_name);
    if (!scan->nulls[MODELS_ACTIVE_VERSION])
        model->active_version = DatumGetInt32(scan->values[MODELS_ACTIVE_VERSION]);
    model->last_version = DatumGetInt32(scan->values[MODELS_LAST_VERSION]);
    model->behaviors = PointerGetDatum(PG_DETOAST_DATUM_COPY(scan->values[MODELS_BEHAVIORS]));
    model->source_schema = tables_text(scan, MODELS_SOURCE_SCHEMA);
    model->source_name = tables_text(scan, MODELS_SOURCE_NAME);
    if (DatumGetInt64(scan->values[MODELS_SOURCE_OID_ERA]) == guard_oid_era(model->guard))
        model->source_oid = DatumGetObjectId(scan->values[MODELS_SOURCE_OID]);
    for (int column = 0; column < COLUMN_COUNT; column++)
        model->columns[column] = tables_text(scan, MODELS_USER_COLUMN + column);
    model->target = tables_text(scan, MODELS_TARGET);
    model->options = DatumGetJsonbPCopy(scan->values[MODELS_OPTIONS]);
    model->defined_by = tables_text(scan, MODELS_DEFINED_BY);
    if (!scan->nulls[MODELS_HAS_ROW_SECURITY])
        model->row_security = DatumGetBool(scan->values[MODELS_HAS_ROW_SECURITY])
                                  ? ROW_SECURITY_SEEN
                                  : ROW_SECURITY_NONE;
    model->as_of = as_of;
    model->row_xmin = HeapTupleHeaderGetRawXmin(scan->row->t_data);
    model->row_place = scan->row->t_self;
    return model;
}

Model *model_find(const char *name, AsOf as_of)
{
    TableScan scan;

    tables_scan(&scan, "models", (TableKey){.model = name}, snapshot_as_of(as_of));

    Model *model = tables_next(&scan) ? model_of_row(&scan, as_of) : NULL;

    tables_end(&scan);
    return model;
}

void model_require(const Model *model, const char *name, Access needed)
{
    Access access = model ? guard_access(model->guard) : ACCESS_NONE;

    if (access == ACCESS_NONE)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("model \"%s\" does not exist, or was not granted to you", name),
                errhint("The view dpt_models lists the models that you can use."));
    if (access < needed)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of model \"%s\"", name),
                errhint("A granted role can call dpt_recommend and dpt_similar."));
}

List *model_list_all(AsOf as_of)
{
    TableScan scan;
    List *models = NIL;

    tables_scan(&scan, "models", (TableKey){0}, snapshot_as_of(as_of));
    while (tables_next(&scan))
        models = lappend(models, model_of_row(&scan, as_of));
    tables_end(&scan);
    return models;
}

static Model *only_model(AsOf as_of)
{
    Model *only = NULL;
    List *names = NIL;
    ListCell *cell;

    foreach (cell, model_list_all(as_of)) {
        Model *model = lfirst(cell);

        if (guard_access(model->guard) != ACCESS_NONE) {
            only = model;
            names = lappend(names, (char *)model->name);
        }
    }
    if (!only)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("there is no model that you own or were granted"),
                errhint("Train one with dpt_train, or ask a model's owner for dpt_grant."));
    if (list_length(names) > 1)
        ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_PARAMETER),
                errmsg("there are several models: %s", quoted_list(names)),
                errhint("Pass model => 'name', or SET dpt.model."));
    return only;
}

Model *model_open(const char *name, Access needed, AsOf as_of)
{
    if (!name && setting_model[0] != '\0')
        name = setting_model;

    Model *model = name ? model_find(name, as_of) : only_model(as_of);

    model_require(model, name ? name : model->name, needed);
    return model;
}
