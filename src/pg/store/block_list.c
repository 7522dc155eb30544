#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "port/pg_crc32c.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "pg/compat.h"
#include "pg/store/block_list.h"
#include "pg/store/blocks.h"
#include "pg/store/workspace.h"

int64 piece_checksum(const char *part, int64 part_bytes, int64 offset, const void *data,
                     size_t bytes)
{
    const int64 place[] = {part_bytes, offset};
    pg_crc32c checksum;

    INIT_CRC32C(checksum);
    COMP_CRC32C(checksum, part, strlen(part));
    COMP_CRC32C(checksum, place, sizeof place);
    COMP_CRC32C(checksum, data, bytes);
    FIN_CRC32C(checksum);
    return checksum;
}

void fail_on_damaged_part(const char *part, const char *what)
{
    archive_corrupt(psprintf("%s in part \"%s\"", what, part));
}

static const int64 *block_ids(const ArrayType *ids)
{
    return (const int64 *)((const char *)ids + ARR_OVERHEAD_NONULLS(ARR_NDIM(ids)));
}

const int64 *block_list_get_ids(const BlockList *list)
{
    return block_ids(list->ids);
}

static bool read_next_block(ByteStream *stream)
{
    BlockList *list = (BlockList *)stream;

    CHECK_FOR_INTERRUPTS();
    if (list->next == list->count) {
        if (list->offset != stream->size)
            fail_on_damaged_part(list->key.part, "length");
        return false;
    }
    host_free(list->block);
    list->block =
        block_read(list->key.model, block_ids(list->ids)[list->next++], list->scan.snapshot);
    if (!list->block || VARSIZE(list->block) - VARHDRSZ > stream->size - list->offset)
        fail_on_damaged_part(list->key.part, "checksum");
    stream->data = (const unsigned char *)VARDATA(list->block);
    stream->left = VARSIZE(list->block) - VARHDRSZ;
    list->offset += stream->left;
    return true;
}

bool block_list_open(BlockList *list, TableKey key, Snapshot snapshot)
{
    *list = (BlockList){.stream.refill = read_next_block, .key = key};
    tables_scan(&list->scan, "parts", key, snapshot);
    if (!tables_next(&list->scan))
        return false;

    const Datum *row = list->scan.values;
    int64 bytes = DatumGetInt64(row[PARTS_BYTES]);
    ArrayType *ids = list->ids = DatumGetArrayTypePCopy(row[PARTS_BLOCKS]);

    list->count = ARR_HASNULL(ids) ? 0 : ArrayGetNItems(ARR_NDIM(ids), ARR_DIMS(ids));
    list->stream.size = bytes;
    if (piece_checksum(key.part, bytes, 0, block_ids(ids), list->count * sizeof(int64)) !=
        DatumGetInt64(row[PARTS_CHECKSUM]))
        fail_on_damaged_part(key.part, "checksum");
    return true;
}

void block_list_close(BlockList *list)
{
    tables_end(&list->scan);
    host_free(list->ids);
    host_free(list->block);
}

void block_list_write(TableKey key, size_t bytes, const int64 *ids, size_t count)
{
    ArrayType *array =
        construct_array((Datum *)ids, (int)count, INT8OID, sizeof *ids, true, TYPALIGN_DOUBLE);
    int64 checksum = piece_checksum(key.part, (int64)bytes, 0, ids, count * sizeof *ids);
    Oid types[] = {TEXTOID, INT4OID, TEXTOID, INT8OID, INT8OID, INT8ARRAYOID};
    Datum values[] = {CStringGetTextDatum(key.model), Int32GetDatum(key.version),
                      CStringGetTextDatum(key.part),  Int64GetDatum((int64)bytes),
                      Int64GetDatum(checksum),        PointerGetDatum(array)};

    tables_run_typed("INSERT INTO dpt_private.parts VALUES ($1, $2, $3, $4, $5, $6)"
                     " ON CONFLICT (model, version, part)"
                     " DO UPDATE SET bytes = $4, checksum = $5, blocks = $6",
                     LENGTH(values), types, values, NULL);
}

void block_list_store(TableKey key, const char *path)
{
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "dpt import", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    Archive file = workspace_map(path);
    size_t count;
    const int64 *ids = blocks_store_all(key.model, file.data, file.size, &count);

    block_list_write(key, file.size, ids, count);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}
