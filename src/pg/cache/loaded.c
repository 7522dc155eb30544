#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "pg/cache/loaded.h"
#include "pg/source/id_datum.h"
#include "pg/source/scan.h"
#include "pg/source/scope.h"
#include "pg/source/time_survey.h"

/*
 * A connection keeps versions open up to this much private memory. Each counts for a least size,
 * which also holds the mappings far below the kernel's limit of 65,530.
 */
#define KEPT_BYTES ((size_t)64 << 20)
#define LEAST_BYTES_PER_VERSION ((size_t)16 << 10)

/* So many stay whatever their size, since a private copy is slow to load. */
#define FEWEST_KEPT 8

/* The most recently used comes first. */
static dlist_head kept = DLIST_STATIC_INIT(kept);

typedef struct {
    pg_uuid_t cache_id;
    LoadedVersion *loaded;
    bool in_use;
} KeptEntry;

static HTAB *kept_by_id(void)
{
    static HTAB *table;

    if (!table)
        table =
            hash_create("dpt models", 16,
                        &(HASHCTL){.keysize = sizeof(pg_uuid_t), .entrysize = sizeof(KeptEntry)},
                        HASH_ELEM | HASH_BLOBS);
    return table;
}

/* It belongs to the current memory context at first, so that an error frees and unmaps it. */
static LoadedVersion *load(const Version *version)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "dpt model", ALLOCSET_START_SMALL_SIZES);
    LoadedVersion *loaded = MemoryContextAllocZero(context, sizeof *loaded);
    const VersionFiles *files = &loaded->files;

    loaded->cache_id = version->cache_id;
    loaded->row_xmin = version->row_xmin;
    loaded->edit_count = version->edit_count;
    loaded->context = context;
    version_files_open(&loaded->files, version, context);

    MemoryContext caller = MemoryContextSwitchTo(context);
    History trained_history = history_view(&files->archives[PART_HISTORY]);

    loaded->names = names_view(version_files_get(files, PART_IDS));
    loaded->history = history_view(version_files_get(files, PART_HISTORY));
    time_survey_guess(&trained_history, &loaded->names);
    loaded->ranker = ranker_model_view(version_files_get(files, PART_RANKER));
    ranker_model_use_history(&loaded->ranker, &loaded->history);
    loaded->has_catalog = files->archives[PART_CATALOG].data != nullptr;
    if (loaded->has_catalog)
        loaded->catalog =
            catalog_index_view(version_files_get(files, PART_CATALOG), loaded->names.items.count);
    MemoryContextSwitchTo(caller);
    return loaded;
}

static KeptEntry *kept_entry(const pg_uuid_t *cache_id, HASHACTION action)
{
    return hash_search(kept_by_id(), cache_id, action, NULL);
}

static void keep(LoadedVersion *loaded)
{
    *kept_entry(&loaded->cache_id, HASH_ENTER) = (KeptEntry){loaded->cache_id, loaded, false};
    dlist_push_head(&kept, &loaded->link);
    MemoryContextSetParent(loaded->context, TopMemoryContext);
}

static void release(LoadedVersion *loaded)
{
    (void)kept_entry(&loaded->cache_id, HASH_REMOVE);
    dlist_delete(&loaded->link);
    MemoryContextDelete(loaded->context);
}

static void mark_those_in_use(void)
{
    List *ids = cache_ids_in_use();
    ListCell *cell;

    foreach (cell, ids) {
        KeptEntry *entry = kept_entry(lfirst(cell), HASH_FIND);

        if (entry)
            entry->in_use = true;
    }
    list_free_deep(ids);
}

void loaded_release_retired(void)
{
    dlist_mutable_iter iterator;
    size_t bytes = 0;
    int count = 0;

    scan_forbid_reentry();
    if (!dlist_is_empty(&kept))
        mark_those_in_use();
    dlist_foreach_modify (iterator, &kept) {
        LoadedVersion *loaded = dlist_container(LoadedVersion, link, iterator.cur);
        KeptEntry *entry = kept_entry(&loaded->cache_id, HASH_FIND);

        if (entry->in_use) {
            bytes += Max(MemoryContextMemAllocated(loaded->context, true), LEAST_BYTES_PER_VERSION);
            count++;
        }
        if (!entry->in_use || (bytes > KEPT_BYTES && count >= FEWEST_KEPT))
            release(loaded);
        else
            entry->in_use = false;
    }
}

static const LoadedVersion *find_or_load(const Version *version)
{
    scan_forbid_reentry();

    const KeptEntry *entry = kept_entry(&version->cache_id, HASH_FIND);

    if (entry && entry->loaded->row_xmin == version->row_xmin &&
        entry->loaded->edit_count == version->edit_count) {
        dlist_move_head(&kept, &entry->loaded->link);
        return entry->loaded;
    }
    if (entry)
        release(entry->loaded);
    loaded_release_retired();

    /* A query over many models would otherwise hold what each loading left behind. */
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "dpt loading", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    LoadedVersion *loaded = load(version);

    keep(loaded);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    return loaded;
}

const LoadedVersion *loaded_open(const Version *version)
{
    const LoadedVersion *loaded = find_or_load(version);

    scope_require(version->model, &loaded->names.scope);
    return loaded;
}

void loaded_prewarm(const Version *version)
{
    (void)find_or_load(version);
}

UserContext loaded_user_context(const LoadedVersion *loaded, IdKind kind, Datum user)
{
    uint32 number = id_number(&loaded->names, &loaded->names.users, kind, user);

    return number == ID_UNKNOWN ? (UserContext){.user = NO_USER}
                                : get_user_context(&loaded->history, number);
}
