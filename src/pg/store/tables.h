/* The tables in dpt_private. Reads are direct scans, which serving can afford; writes are SQL. */
#ifndef DPT_PG_STORE_TABLES_H
#define DPT_PG_STORE_TABLES_H

#include "access/genam.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "util/host.h"

#define TABLES_SCHEMA "dpt_private"

/* The leading columns of each table, as the install script orders them. */
enum {
    MODELS_MODEL,
    MODELS_GUARD,
    MODELS_ACTIVE_VERSION,
    MODELS_SOURCE_SCHEMA,
    MODELS_SOURCE_NAME,
    MODELS_SOURCE_OID,
    MODELS_SOURCE_OID_ERA,
    MODELS_USER_COLUMN,
    MODELS_ITEM_COLUMN,
    MODELS_BEHAVIOR_COLUMN,
    MODELS_TIME_COLUMN,
    MODELS_TARGET,
    MODELS_OPTIONS,
    MODELS_LAST_VERSION,
    MODELS_BEHAVIORS,
    MODELS_DEFINED_BY,
    MODELS_HAS_ROW_SECURITY
};

enum {
    VERSIONS_MODEL,
    VERSIONS_VERSION,
    VERSIONS_CACHE_ID,
    VERSIONS_STATE,
    VERSIONS_STAGE,
    VERSIONS_OPTIONS,
    VERSIONS_PRESET_REVISION,
    VERSIONS_STARTED_AT = 13,
    VERSIONS_REFRESH_OF = 17
};

enum {
    PARTS_MODEL,
    PARTS_VERSION,
    PARTS_PART,
    PARTS_BYTES,
    PARTS_CHECKSUM,
    PARTS_BLOCKS
};

enum {
    BLOCKS_MODEL,
    BLOCKS_BLOCK,
    BLOCKS_DATA
};

enum {
    CHUNKS_MODEL,
    CHUNKS_VERSION,
    CHUNKS_PART,
    CHUNKS_CHUNK,
    CHUNKS_PART_BYTES,
    CHUNKS_CHECKSUM,
    CHUNKS_DATA
};

/* A prefix of a table's primary key; NULL or zero ends it. */
typedef struct {
    const char *model;
    int version;
    const char *part;
    int64 block; /* in place of the version, for the table of blocks */
} TableKey;

#define TABLES_MOST_COLUMNS 24

typedef struct {
    Relation table;
    Snapshot snapshot;
    SysScanDesc scan;
    HeapTuple row;
    Datum values[TABLES_MOST_COLUMNS];
    bool nulls[TABLES_MOST_COLUMNS];
} TableScan;

Oid tables_schema(void);
Oid tables_owner(void);

/*
 * Yields rows in the order of the key. Their values last until the next row. It fails until ALTER
 * EXTENSION dpt UPDATE has been run, so open the model before reading a call's newer arguments.
 */
void tables_scan(TableScan *scan, const char *table, TableKey key, Snapshot snapshot);
bool tables_next(TableScan *scan);
char *tables_text(const TableScan *scan, int column);
void tables_end(TableScan *scan);

/* Runs SQL as the extension's owner, and returns the first value of its result or NULL. */
char *tables_run_typed(const char *sql, int count, Oid *types, Datum *values, const char *nulls);
char *tables_run_texts(const char *sql, const char *const *texts, int count);

/* The arguments become the text parameters $1, $2 and so on; NULL is NULL. */
#define TABLES_RUN(sql, ...)                                                                       \
    tables_run_texts(sql, (const char *[]){__VA_ARGS__}, LENGTH(((const char *[]){__VA_ARGS__})))

static inline char *number_text(int64 number)
{
    return psprintf(INT64_FORMAT, number);
}

/* Fails on a standby and in a read-only transaction. */
void tables_require_read_write(const char *function);

/* Also fails where a write could stop a logical subscriber. */
void tables_require_writable(const char *function);

#endif
