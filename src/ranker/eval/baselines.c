#include "ranker/eval/baselines.h"

#include "util/host.h"

/* Above any count of purchases, and a power of two so that its multiples are exact floats. */
#define OWN_LEVEL_SCORE 0x1p32f

typedef struct {
    double latest;
    uint32_t events;
    uint32_t item;
} OwnItem;

static inline bool own_before(const OwnItem *a, const OwnItem *b, int unused)
{
    (void)unused;
    return a->latest != b->latest ? a->latest < b->latest : a->events < b->events;
}

#define SORT_NAME sort_own
#define SORT_TYPE OwnItem
#define SORT_CONTEXT int
#define SORT_BEFORE own_before
#include "util/sort.h"

Baselines baselines_new(const RankerModel *model)
{
    uint32_t items = model->shape.items;
    Baselines baselines = {
        items, model, NEW(Scored, items), NEW(uint32_t, items), NEW(uint32_t, items), 0};

    for (uint32_t item = 0; item < items; item++)
        baselines.best_sellers[item] =
            (Scored){item, (float)get_purchase_count(&model->popularity, item)};
    top_sort(baselines.best_sellers, items, items);
    return baselines;
}

void baselines_free(Baselines *baselines)
{
    host_free(baselines->best_sellers);
    host_free(baselines->own_level);
    host_free(baselines->own_items);
}

void baselines_visit(Baselines *baselines, const UserContext *context)
{
    OwnItem *own = NEW(OwnItem, MIN(context->count, baselines->items));
    uint32_t *level = baselines->own_level;
    uint32_t count = 0;

    for (uint32_t n = 0; n < baselines->own_count; n++)
        level[baselines->own_items[n]] = 0;

    /* Until the sort, an item's level is its place in `own`, from one. */
    for (uint32_t n = context->count; n-- > 0;) {
        Event event = context->events[n];

        if (level[event.item] == 0) {
            own[count] = (OwnItem){event.time, 0, event.item};
            level[event.item] = ++count;
        }
        own[level[event.item] - 1].events++;
    }
    sort_own(own, count, 0);
    for (uint32_t n = 0, next = 0; n < count; n++) {
        next += n == 0 || own_before(&own[n - 1], &own[n], 0);
        level[own[n].item] = next;
        baselines->own_items[n] = own[n].item;
    }
    baselines->own_count = count;
    host_free(own);
}

static bool is_own(const Baselines *baselines, Method method, uint32_t item)
{
    return method == METHOD_OWN_HISTORY && baselines->own_level[item] > 0;
}

void baselines_score(const Baselines *baselines, Method method, Scored *list, uint32_t count)
{
    for (Scored *entry = list; entry < list + count; entry++)
        entry->score = is_own(baselines, method, entry->item)
                           ? OWN_LEVEL_SCORE * (float)baselines->own_level[entry->item]
                           : (float)get_purchase_count(&baselines->model->popularity, entry->item);
}

uint32_t baselines_rank(const Baselines *baselines, Method method, const ItemFilter *filter,
                        uint32_t k, Scored *list)
{
    uint32_t count = 0;
    float lowest = INFINITY;

    for (uint32_t n = 0; method == METHOD_OWN_HISTORY && n < baselines->own_count; n++)
        if (item_filter_passes(filter, baselines->own_items[n]))
            list[count++].item = baselines->own_items[n];
    for (uint32_t n = 0; n < baselines->items; n++) {
        Scored next = baselines->best_sellers[n];

        if (count >= k && next.score < lowest)
            break;
        if (item_filter_passes(filter, next.item) && !is_own(baselines, method, next.item)) {
            list[count++] = next;
            lowest = next.score;
        }
    }
    baselines_score(baselines, method, list, count);
    return count;
}
