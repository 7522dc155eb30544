#include "postgres.h"

#include "access/htup_details.h"
#include "access/subtrans.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "storage/procarray.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "pg/store/tables.h"
#include "pg/store/version.h"

constexpr int VERSIONS_EDIT_COUNT = 20;

static const char *const state_names[] = {"running", "failed", "draft", "ready"};

static Version *version_of_row(const Model *model, const TableScan *scan)
{
    Version *version = palloc0(sizeof *version);
    const char *state = tables_text(scan, VERSIONS_STATE);

    version->model = model;
    version->number = DatumGetInt32(scan->values[VERSIONS_VERSION]);
    version->cache_id = *DatumGetUUIDP(scan->values[VERSIONS_CACHE_ID]);
    for (size_t n = 0; n < LENGTH(state_names); n++)
        if (strcmp(state, state_names[n]) == 0)
            version->state = (VersionState)n;
    version->stage =
        scan->nulls[VERSIONS_STAGE] ? NO_STAGE : DatumGetInt32(scan->values[VERSIONS_STAGE]);
    version->options = DatumGetJsonbPCopy(scan->values[VERSIONS_OPTIONS]);
    version->started_at = DatumGetTimestampTz(scan->values[VERSIONS_STARTED_AT]);
    if (!scan->nulls[VERSIONS_REFRESH_OF])
        version->refresh_of = DatumGetInt32(scan->values[VERSIONS_REFRESH_OF]);
    version->edit_count = DatumGetInt32(scan->values[VERSIONS_EDIT_COUNT]);
    version->row_xmin = HeapTupleHeaderGetRawXmin(scan->row->t_data);
    version->row_tid = scan->row->t_self;
    version->is_uncommitted =
        TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(scan->row->t_data));
    return version;
}

Version *version_without_refresh(const Version *version)
{
    Version *copy = palloc(sizeof *copy);

    *copy = *version;
    copy->refresh_of = 0;
    return copy;
}

List *versions_list(const Model *model, int number, Snapshot snapshot)
{
    TableScan scan;
    List *versions = NIL;

    tables_scan(&scan, "versions", (TableKey){.model = model->name, .version = number}, snapshot);
    while (tables_next(&scan))
        versions = lappend(versions, version_of_row(model, &scan));
    tables_end(&scan);
    return versions;
}

List *versions_list_edited(void)
{
    TableScan scan;
    List *versions = NIL;

    tables_scan(&scan, "versions", (TableKey){}, SnapshotSelf);
    while (tables_next(&scan)) {
        if (DatumGetInt32(scan.values[VERSIONS_EDIT_COUNT]) == 0)
            continue;

        Model *model = NEW(Model, 1);
        Version *version = version_of_row(model, &scan);

        model->name = tables_text(&scan, VERSIONS_MODEL);
        if (!version->is_uncommitted)
            versions = lappend(versions, version);
    }
    tables_end(&scan);
    return versions;
}

Version *version_find(const Model *model, int number)
{
    List *versions = versions_list(model, number, model_snapshot(model));

    return versions ? linitial(versions) : nullptr;
}

Version *version_open(const Model *model, int number)
{
    Version *version = version_find(model, number);

    if (!version)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("model \"%s\" has no version %d", model->name, number),
                errhint("The view dpt_versions lists its versions."));
    return version;
}

Version *version_ready(const Model *model, int number)
{
    if (number == 0 && model->active_version == 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("model \"%s\" has not been trained", model->name),
                errhint("Run dpt_train(%s).", quote_literal_cstr(model->name)));

    Version *version = version_open(model, number ? number : model->active_version);

    if (version->state != VERSION_READY)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("version %d of model \"%s\" is not finished", version->number, model->name),
                errhint("Use a version whose state in dpt_versions is \"ready\"."));
    return version;
}

Version *version_newest(const Model *model, int stage)
{
    Version *newest = NULL;
    ListCell *cell;

    foreach (cell, versions_all(model)) {
        Version *version = lfirst(cell);

        if (version->stage >= stage && version->refresh_of == 0)
            newest = version;
    }
    if (!newest)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("model \"%s\" has no version with %s", model->name,
                       stage == 0 ? "graphs" : psprintf("stage %d", stage)),
                errhint("Run dpt_train, or dpt_build_graphs and then each dpt_train_stage."));
    return newest;
}

pg_uuid_t cache_id_new(void)
{
    pg_uuid_t id;

    if (!pg_strong_random(&id, sizeof id))
        elog(ERROR, "could not generate random values");
    return id;
}

char *cache_id_text(const pg_uuid_t *id)
{
    return DatumGetCString(DirectFunctionCall1(uuid_out, UUIDPGetDatum(id)));
}

/* A standby cannot tell, since none of the primary's transactions has a process there. */
static bool is_prepared(TransactionId in_progress)
{
    return TransactionIdIsValid(in_progress) && !RecoveryInProgress() &&
           BackendXidGetPid(SubTransGetTopmostTransaction(in_progress)) == 0;
}

List *cache_ids_in_use(void)
{
    TableScan scan;
    SnapshotData dirty;
    List *ids = NIL;

    InitDirtySnapshot(dirty);
    tables_scan(&scan, "versions", (TableKey){0}, &dirty);
    while (tables_next(&scan)) {
        if (is_prepared(dirty.xmin) || is_prepared(dirty.xmax))
            continue;

        pg_uuid_t *id = palloc(sizeof *id);

        *id = *DatumGetUUIDP(scan.values[VERSIONS_CACHE_ID]);
        ids = lappend(ids, id);
    }
    tables_end(&scan);
    return ids;
}

bool cache_id_listed(const List *ids, const pg_uuid_t *id)
{
    ListCell *cell;

    foreach (cell, ids)
        if (cache_id_equal(lfirst(cell), id))
            return true;
    return false;
}
