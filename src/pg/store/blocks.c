#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "port/pg_crc32c.h"
#include "utils/builtins.h"

#include "pg/compat.h"
#include "pg/source/sandbox.h"
#include "pg/store/blocks.h"
#include "pg/store/tables.h"

/*
 * Blocks average 64 kB. Smaller ones would make a small change cheaper, and storing and loading
 * dearer. Readers do not depend on these numbers.
 */
constexpr size_t MIN_BLOCK_BYTES = 32 << 10;
constexpr size_t MAX_BLOCK_BYTES = 256 << 10;
constexpr int CUT_BITS = 13;

/* The elements of the large arrays are multiples of this size, so data shifts by such multiples. */
constexpr size_t CUT_ALIGNMENT = 4;

/* From its low bits on, an id holds the checksum, the length, and a count of collisions. */
#define LENGTH_SHIFT 32
#define COLLISION ((int64)1 << 52)

/*
 * Content-defined chunking: a block ends where a hash of the last 8 bytes has a certain value.
 * After an insertion or a deletion, the cuts therefore soon fall where they fell before.
 */
static size_t find_block_end(const unsigned char *data, size_t bytes)
{
    size_t max_bytes = Min(bytes, MAX_BLOCK_BYTES);

    for (size_t end = MIN_BLOCK_BYTES; end < max_bytes; end += CUT_ALIGNMENT) {
        uint64 window;

        memcpy(&window, data + end - sizeof window, sizeof window);
        if (window * UINT64CONST(0x9e3779b97f4a7c15) >> (64 - CUT_BITS) == 1)
            return end;
    }
    return max_bytes;
}

static int64 compute_base_id(const void *data, size_t bytes)
{
    pg_crc32c checksum;

    INIT_CRC32C(checksum);
    COMP_CRC32C(checksum, data, bytes);
    FIN_CRC32C(checksum);
    return (int64)bytes << LENGTH_SHIFT | checksum;
}

size_t block_get_size(int64 id)
{
    return (size_t)(id & (COLLISION - 1)) >> LENGTH_SHIFT;
}

static bytea *find_block(const char *model, int64 id, Snapshot snapshot)
{
    TableScan scan;

    tables_scan(&scan, "blocks", (TableKey){.model = model, .block = id}, snapshot);

    bytea *data = tables_next(&scan) ? DatumGetByteaPCopy(scan.values[BLOCKS_DATA]) : NULL;

    tables_end(&scan);
    return data;
}

bytea *block_read(const char *model, int64 id, Snapshot snapshot)
{
    bytea *data = find_block(model, id, snapshot);
    size_t bytes = data ? VARSIZE(data) - VARHDRSZ : 0;

    if (bytes == 0 || bytes != block_get_size(id) ||
        compute_base_id(VARDATA(data), bytes) != (id & (COLLISION - 1)))
        return NULL;
    return data;
}

/* Plans the INSERT once, since planning takes about as long as storing a block. */
typedef struct {
    const char *model;
    SavedRole saved_role;
    SPIPlanPtr insert;
    Datum model_value;
    bytea *buffer;
} BlockWriter;

static BlockWriter open_writer(const char *model, size_t max_bytes)
{
    BlockWriter writer = {.model = model, .saved_role = role_enter(tables_owner())};

    SPI_connect();
    writer.insert =
        SPI_prepare_cursor("INSERT INTO dpt_private.blocks VALUES ($1, $2, $3)", 3,
                           (Oid[]){TEXTOID, INT8OID, BYTEAOID}, CURSOR_OPT_GENERIC_PLAN);
    if (!writer.insert)
        elog(ERROR, "could not plan the INSERT of blocks: %s", SPI_result_code_string(SPI_result));
    writer.model_value = CStringGetTextDatum(model);
    writer.buffer = palloc(VARHDRSZ + max_bytes);
    return writer;
}

static void close_writer(const BlockWriter *writer)
{
    SPI_finish();
    role_leave(writer->saved_role);
}

static int64 write_block(const BlockWriter *writer, const unsigned char *data, size_t bytes)
{
    int64 id = compute_base_id(data, bytes);

    /* Only equal bytes are shared, so neither a collision nor a damaged block does harm. */
    for (bytea *stored; (stored = find_block(writer->model, id, GetTransactionSnapshot()));
         id += COLLISION) {
        bool equal =
            VARSIZE(stored) - VARHDRSZ == bytes && memcmp(VARDATA(stored), data, bytes) == 0;

        pfree(stored);
        if (equal)
            return id;
    }
    SET_VARSIZE(writer->buffer, VARHDRSZ + bytes);
    memcpy(VARDATA(writer->buffer), data, bytes);

    Datum values[] = {writer->model_value, Int64GetDatum(id), PointerGetDatum(writer->buffer)};
    int status = SPI_execute_plan(writer->insert, values, nullptr, false, 0);

    if (status < 0)
        elog(ERROR, "could not insert a block: %s", SPI_result_code_string(status));
    return id;
}

int64 block_store(const char *model, const unsigned char *data, size_t bytes)
{
    BlockWriter writer = open_writer(model, bytes);
    int64 id = write_block(&writer, data, bytes);

    close_writer(&writer);
    return id;
}

int64 *blocks_store_all(const char *model, const unsigned char *data, size_t bytes, size_t *count)
{
    int64 *ids = NEW(int64, bytes / MIN_BLOCK_BYTES + 1);
    BlockWriter writer = open_writer(model, MAX_BLOCK_BYTES);

    *count = 0;
    for (size_t offset = 0, block_bytes; offset < bytes; offset += block_bytes) {
        CHECK_FOR_INTERRUPTS();
        block_bytes = find_block_end(data + offset, bytes - offset);
        ids[(*count)++] = write_block(&writer, data + offset, block_bytes);
    }
    close_writer(&writer);
    return ids;
}

/* Unlike NOT IN, EXCEPT stays linear when the lists exceed work_mem. */
#define DELETE_UNUSED_AMONG(candidates)                                                            \
    "DELETE FROM dpt_private.blocks WHERE model = $1 AND block = ANY (ARRAY(" candidates           \
    " EXCEPT SELECT unnest(blocks) FROM dpt_private.parts WHERE model = $1))"

void blocks_collect(const char *model)
{
    TABLES_RUN(DELETE_UNUSED_AMONG("SELECT block FROM dpt_private.blocks WHERE model = $1"), model);
}

void blocks_delete_unused(const char *model, Datum ids)
{
    (void)tables_run_typed(DELETE_UNUSED_AMONG("SELECT unnest($2)"), 2,
                           (Oid[]){TEXTOID, INT8ARRAYOID},
                           (Datum[]){CStringGetTextDatum(model), ids}, nullptr);
}
