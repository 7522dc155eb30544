#include "postgres.h"

#include "pg/api/call_site.h"
#include "pg/api/item_arguments.h"
#include "pg/compat.h"
#include "pg/source/id_datum.h"
#include "ranker/profile.h"
#include "util/bitset.h"
#include "util/host.h"

#define SORT_NAME sort_items
#define SORT_TYPE uint32
#include "util/sort.h"

typedef struct {
    pg_uuid_t cache_id;
    ArrayType *ids; /* a copy of the version's last argument `among`, or nullptr */
    ItemList items;
} AmongCacheEntry;

ItemList parse_item_list(const Request *request, Argument argument, MemoryContext context)
{
    ArrayType *ids = DatumGetArrayTypeP(get_value(request, argument));
    const IdTable *table = &request->loaded->names.items;
    size_t count = ArrayGetNItems(ARR_NDIM(ids), ARR_DIMS(ids));
    uint32 *items = MemoryContextAlloc(context, count * sizeof *items);

    if (request->form == ID_INTEGER && table->kind == ID_INTEGER && !ARR_HASNULL(ids)) {
        ids_find_integers(table, (int64 *)((char *)ids + ARR_OVERHEAD_NONULLS(ARR_NDIM(ids))),
                          count, items);
        return (ItemList){items, count};
    }

    ArrayIterator iterator = array_create_iterator(ids, 0, nullptr);
    Datum id;
    bool is_null;

    for (size_t n = 0; array_iterate(iterator, &id, &is_null); n++) {
        host_allow_cancel_at(n);
        items[n] = is_null ? ID_UNKNOWN : get_item_number(request, id);
    }
    return (ItemList){items, count};
}

static AmongCacheEntry *get_among_cache_entry(const Request *request)
{
    CallSite *site = get_call_site(request->fcinfo);
    ListCell *cell;

    foreach (cell, site->among_cache)
        if (cache_id_equal(&((AmongCacheEntry *)lfirst(cell))->cache_id,
                           &request->loaded->cache_id))
            return lfirst(cell);

    MemoryContext caller = MemoryContextSwitchTo(request->fcinfo->flinfo->fn_mcxt);
    AmongCacheEntry *entry = NEW(AmongCacheEntry, 1);

    entry->cache_id = request->loaded->cache_id;
    site->among_cache = lappend(site->among_cache, entry);
    MemoryContextSwitchTo(caller);
    return entry;
}

/* A batch passes the same long list for every user, and comparing is cheaper than looking up. */
const ItemList *parse_among(const Request *request)
{
    ArrayType *ids = DatumGetArrayTypeP(get_value(request, ARGUMENT_AMONG));
    AmongCacheEntry *entry = get_among_cache_entry(request);
    MemoryContext context = request->fcinfo->flinfo->fn_mcxt;

    if (entry->ids && VARSIZE(entry->ids) == VARSIZE(ids) &&
        memcmp(entry->ids, ids, VARSIZE(ids)) == 0)
        return &entry->items;
    host_free(entry->ids);
    host_free(entry->items.items);
    *entry = (AmongCacheEntry){.cache_id = entry->cache_id};
    entry->items = parse_item_list(request, ARGUMENT_AMONG, context);
    entry->ids = memcpy(MemoryContextAlloc(context, VARSIZE(ids)), ids, VARSIZE(ids));
    return &entry->items;
}

ItemList parse_basket(const Request *request)
{
    ItemList given = parse_item_list(request, ARGUMENT_BASKET, CurrentMemoryContext);
    uint64_t *seen = NEW(uint64_t, bitset_words(request->loaded->names.items.count));
    uint32 *items = NEW(uint32, given.count);
    size_t count = 0;

    for (size_t n = given.count; n-- > 0;)
        if (given.items[n] != ID_UNKNOWN && !bitset_has(seen, given.items[n])) {
            bitset_add(seen, given.items[n]);
            items[count++] = given.items[n];
        }
    sort_items(items, Min(count, MAX_BASKET_EVENTS), 0);
    return (ItemList){items, count};
}
