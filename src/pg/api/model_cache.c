#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/access/invalidation.h"
#include "pg/api/model_cache.h"
#include "pg/compat.h"
#include "pg/source/scan.h"
#include "pg/store/model_memo.h"
#include "pg/store/tables.h"

/* Identifies a heap tuple until its table's next relcache invalidation. */
typedef struct {
    Oid table;
    RelFileLocator file;
    Buffer buffer; /* last held the tuple's page; invalid if the table is no heap */
    ItemPointerData tid;
    TransactionId xmin;
} TupleLocation;

typedef struct {
    Version *version;
    TupleLocation location;
} CachedVersion;

struct ModelCacheEntry {
    char name[MODEL_NAME_SIZE];
    MemoryContext context; /* holds all that the members point to */
    bool is_valid;         /* false after an error, so that the next call frees what it left */
    uint64 invalidation_count;

    Model *model;
    TupleLocation location;
    List *versions;     /* of CachedVersion; an experiment alternates among several */
    bool lacks_catalog; /* a trigger updates the model's row when this changes */
};

/* The tuple must have been read in this transaction. */
static TupleLocation locate_tuple(const char *table_name, ItemPointerData tid, TransactionId xmin)
{
    Relation table = table_open(get_relname_relid(table_name, tables_schema()), AccessShareLock);
    TupleLocation location = {RelationGetRelid(table), get_file_locator(table), InvalidBuffer, tid,
                              xmin};

    if (table->rd_tableam == GetHeapamTableAmRoutine()) {
        location.buffer = ReadBuffer(table, ItemPointerGetBlockNumber(&tid));
        ReleaseBuffer(location.buffer);
    }
    table_close(table, NoLock);
    return location;
}

/* It reads no page from disk, since a vacuum may have truncated the table. */
static bool is_tuple_visible(const ModelCacheEntry *entry, const TupleLocation *location)
{
    HeapTupleData tuple = {.t_self = location->tid, .t_tableOid = location->table};
    OffsetNumber offset = ItemPointerGetOffsetNumber(&tuple.t_self);
    bool is_visible = false;

    LockRelationOid(location->table, AccessShareLock);
    if (entry->invalidation_count != invalidation_get_count() || !BufferIsValid(location->buffer) ||
        !ReadRecentBuffer(location->file, MAIN_FORKNUM, ItemPointerGetBlockNumber(&tuple.t_self),
                          location->buffer))
        return false;
    LockBuffer(location->buffer, BUFFER_LOCK_SHARE);

    Page page = BufferGetPage(location->buffer);

    if (offset >= FirstOffsetNumber && offset <= PageGetMaxOffsetNumber(page) &&
        ItemIdIsNormal(PageGetItemId(page, offset))) {
        tuple.t_data = (HeapTupleHeader)PageGetItem(page, PageGetItemId(page, offset));
        tuple.t_len = ItemIdGetLength(PageGetItemId(page, offset));
        is_visible = HeapTupleHeaderGetRawXmin(tuple.t_data) == location->xmin &&
                     HeapTupleSatisfiesVisibility(&tuple, GetActiveSnapshot(), location->buffer);
    }
    UnlockReleaseBuffer(location->buffer);
    return is_visible;
}

/* A serializable transaction needs the predicate locks that the scans take. */
static bool is_entry_current(const ModelCacheEntry *entry, const char *name)
{
    ListCell *cell;

    /* The entry's key is truncated, so a longer name can lead here. */
    if (!entry->is_valid || strcmp(entry->model->name, name) != 0 || IsolationIsSerializable() ||
        !is_tuple_visible(entry, &entry->location))
        return false;
    foreach (cell, entry->versions) {
        const CachedVersion *cached = lfirst(cell);

        if (!is_tuple_visible(entry, &cached->location) ||
            (cached->version->is_uncommitted &&
             !TransactionIdIsCurrentTransactionId(cached->location.xmin)))
            return false;
    }
    return true;
}

static void read_model(ModelCacheEntry *entry, const char *name, Access access)
{
    entry->is_valid = false;
    if (!entry->context)
        entry->context =
            AllocSetContextCreate(TopMemoryContext, "dpt model rows", ALLOCSET_SMALL_SIZES);
    MemoryContextReset(entry->context);

    MemoryContext caller = MemoryContextSwitchTo(entry->context);

    entry->invalidation_count = invalidation_get_count();
    entry->model = model_open(name, access, AS_OF_QUERY);
    entry->location = locate_tuple("models", entry->model->row_place, entry->model->row_xmin);
    entry->versions = NIL;
    entry->lacks_catalog = false;
    entry->is_valid = true;
    MemoryContextSwitchTo(caller);
}

static void release_entry(void *entry)
{
    if (((ModelCacheEntry *)entry)->context)
        MemoryContextDelete(((ModelCacheEntry *)entry)->context);
}

ModelCacheEntry *open_model_cache_entry(const char *name, Access access)
{
    static ModelMemo cache = {"dpt model cache", sizeof(ModelCacheEntry), .release = release_entry};

    /* A call from within a source would free the rows of the call that reads the source. */
    scan_forbid_reentry();

    ModelCacheEntry *entry = model_memo_entry(&cache, name);

    /* A change of the guard's owner is a relcache invalidation, so `guard` is current too. */
    if (is_entry_current(entry, name))
        model_require(entry->model, name, access);
    else
        read_model(entry, name, access);
    return entry;
}

const Model *get_cached_model(const ModelCacheEntry *entry)
{
    return entry->model;
}

const Version *open_cached_version(ModelCacheEntry *entry, int number)
{
    ListCell *cell;

    foreach (cell, entry->versions) {
        const Version *version = ((const CachedVersion *)lfirst(cell))->version;

        if (version->number == (number ? number : entry->model->active_version))
            return version;
    }
    entry->is_valid = false;

    MemoryContext caller = MemoryContextSwitchTo(entry->context);
    CachedVersion *cached = NEW(CachedVersion, 1);

    cached->version = version_ready(entry->model, number);
    cached->location =
        locate_tuple("versions", cached->version->row_tid, cached->version->row_xmin);
    entry->versions = lappend(entry->versions, cached);
    entry->is_valid = true;
    MemoryContextSwitchTo(caller);
    return cached->version;
}

/* An existing definition is read again, since it must be current once its table is locked. */
const CatalogDefinition *find_cached_catalog(ModelCacheEntry *entry)
{
    const CatalogDefinition *catalog =
        entry->lacks_catalog ? nullptr : catalog_find_and_lock(entry->model);

    entry->lacks_catalog = !catalog;
    return catalog;
}
