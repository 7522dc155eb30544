#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "pg/compat.h"
#include "pg/store/edits.h"
#include "pg/store/tables.h"
#include "util/copy.h"

enum {
    EDITS_MODEL,
    EDITS_VERSION,
    EDITS_ORDINAL,
    EDITS_EDITS
};

void edits_append(const Version *version, EditBatch batch)
{
    size_t bytes = batch.count * sizeof *batch.edits;
    bytea *edits = palloc(VARHDRSZ + bytes);
    Oid types[] = {TEXTOID, INT4OID, BYTEAOID};
    Datum values[] = {CStringGetTextDatum(version->model->name), Int32GetDatum(version->number),
                      PointerGetDatum(edits)};

    SET_VARSIZE(edits, VARHDRSZ + bytes);
    memcpy(VARDATA(edits), batch.edits, bytes);
    tables_run_typed("WITH edited AS (UPDATE dpt_private.versions SET edit_count = edit_count + 1"
                     " WHERE model = $1 AND version = $2 RETURNING edit_count)"
                     " INSERT INTO dpt_private.edits SELECT $1, $2, edit_count, $3 FROM edited",
                     LENGTH(values), types, values, nullptr);
}

static EditBatch *copy_batch(const TableScan *scan)
{
    const bytea *stored = DatumGetByteaPP(scan->values[EDITS_EDITS]);
    size_t count = VARSIZE_ANY_EXHDR(stored) / sizeof(ByteEdit);
    EditBatch *batch = NEW(EditBatch, 1);

    *batch =
        (EditBatch){copy_array(VARDATA_ANY(stored), count, sizeof(ByteEdit)), count,
                    TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(scan->row->t_data))};
    return batch;
}

List *edits_list(const Version *version, int skipped_count, Snapshot snapshot)
{
    TableKey key = {.model = version->model->name, .version = version->number};
    List *batches = NIL;
    TableScan scan;

    tables_scan(&scan, "edits", key, snapshot);
    while (tables_next(&scan)) {
        int ordinal = DatumGetInt32(scan.values[EDITS_ORDINAL]);

        if (ordinal > skipped_count && ordinal <= version->edit_count)
            batches = lappend(batches, copy_batch(&scan));
    }
    tables_end(&scan);
    return batches;
}
