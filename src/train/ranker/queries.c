#include "train/ranker/queries.h"

#include <omp.h>

#include "ranker/profile.h"
#include "retrievers/popularity/train/item_features.h"
#include "train/data/history_stats.h"
#include "train/ranker/orders.h"
#include "util/random.h"

/* Each kind's fraction of a period's queries, where the log has that many. */
static const double kind_fractions[REPLAY_KIND_COUNT] = {0.32, 0.30, 0.04, 0.06, 0.03, 0.25};

/* More orders give a small log more queries, but overweight its frequent buyers. */
#define ORDERS_PER_USER 4u
#define MAX_BASKET_SIZE 5u

#define SORT_NAME sort_items
#define SORT_TYPE uint32_t
#include "util/sort.h"

/* Keeps the queries with the highest priorities. A priority's `item` is its query's index. */
typedef struct {
    ReplayQuery *queries;
    Scored *priorities;
    uint32_t count;
    uint32_t max_count;
} Reservoir;

static void shrink_reservoir(Reservoir *reservoir)
{
    ReplayQuery *kept = NEW(ReplayQuery, 2 * (size_t)reservoir->max_count + 1);

    reservoir->count = top_sort(reservoir->priorities, reservoir->count, reservoir->max_count);
    for (uint32_t n = 0; n < reservoir->count; n++) {
        kept[n] = reservoir->queries[reservoir->priorities[n].item];
        reservoir->priorities[n].item = n;
    }
    host_free(reservoir->queries);
    reservoir->queries = kept;
}

static void append_query(Reservoir *reservoir, ReplayQuery query, float priority)
{
    if (reservoir->count > 2 * reservoir->max_count)
        shrink_reservoir(reservoir);
    reservoir->priorities[reservoir->count] = (Scored){reservoir->count, priority};
    reservoir->queries[reservoir->count++] = query;
}

/* A query of a higher `rank` is kept only if all queries of lower ranks are. */
static void offer_query(Reservoir *reservoirs, ReplayQuery offered, uint32_t rank, uint64_t key)
{
    offered.key = random_bits(random_bits(key, offered.kind), offered.first);
    append_query(&reservoirs[offered.kind], offered,
                 random_unit(offered.key, UINT32_MAX) - (float)rank);
}

static void offer_user(const Period *period, uint32_t user, double gap, uint64_t key,
                       Reservoir *reservoirs)
{
    const History *history = period->history;
    uint32_t first = history_after(history, user, period->split->cuts.times[period->number]);
    uint32_t end = history_after(history, user, period->split->cuts.times[period->number + 1]);
    uint32_t orders = 0;

    for (Order order = {.end = first};
         (order = order_next(history, order.end, end, gap)).purchases > 0;)
        orders++;
    if (orders == 0)
        return;
    if (first > history->start[user])
        offer_query(reservoirs, (ReplayQuery){REPLAY_AHEAD, user, first, end, 0}, 0, key);

    uint32_t index = random_below(key, user, orders);

    for (Order order = {.end = first};
         (order = order_next(history, order.end, end, gap)).purchases > 0;) {
        bool has_past =
            history->events[history->start[user]].time < history->events[order.first].time;
        bool is_tied = order.first > first &&
                       history->events[order.first - 1].time == history->events[order.first].time;
        uint32_t rank = index++ % orders;

        /* Where times are dates, only this kind of query has events of the same session. */
        if (rank < ORDERS_PER_USER && (order.purchases > 1 || is_tied)) {
            uint32_t hidden = order.first + random_below(key, order.first, order.end - order.first);

            while (history->events[hidden].behavior != history->shape.target)
                hidden++;
            offer_query(reservoirs, (ReplayQuery){REPLAY_DISCOVERY, user, hidden, hidden + 1, 0},
                        rank, key);
        }
        for (ReplayKind kind = REPLAY_LIVE; rank < ORDERS_PER_USER && kind <= REPLAY_ANONYMOUS;
             kind++) {
            bool has_basket = kind == REPLAY_BASKET || kind == REPLAY_ANONYMOUS_BASKET;

            /* Users without earlier events are preferred for anonymous queries. */
            if ((has_past || kind > REPLAY_BASKET) && (order.purchases > 1 || !has_basket))
                offer_query(reservoirs, (ReplayQuery){kind, user, order.first, order.end, 0},
                            rank + (kind == REPLAY_ANONYMOUS && has_past), key);
        }
    }
}

/* Each order of a shared account is that of another anonymous buyer. */
static void offer_anonymous_orders(const Period *period, uint32_t user, uint64_t key,
                                   Reservoir *reservoirs)
{
    const History *history = period->history;
    const double *cutoff_times = period->split->cuts.times + period->number;
    uint32_t end = history_after(history, user, cutoff_times[1]);

    for (Order order = {.end = history_after(history, user, cutoff_times[0])};
         (order = order_next(history, order.end, end, 0)).purchases > 0;) {
        offer_query(reservoirs, (ReplayQuery){REPLAY_ANONYMOUS, user, order.first, order.end, 0}, 0,
                    key);
        if (order.purchases > 1)
            offer_query(reservoirs,
                        (ReplayQuery){REPLAY_ANONYMOUS_BASKET, user, order.first, order.end, 0}, 0,
                        key);
    }
}

static bool has_lower_key(const ReplayQuery *a, const ReplayQuery *b, int unused)
{
    (void)unused;
    return a->key < b->key;
}

#define SORT_NAME sort_queries
#define SORT_TYPE ReplayQuery
#define SORT_CONTEXT int
#define SORT_BEFORE has_lower_key
#include "util/sort.h"

static void create_reservoirs(Reservoir *reservoirs, uint32_t max_count)
{
    for (ReplayKind kind = 0; kind < REPLAY_KIND_COUNT; kind++) {
        uint32_t quota = (uint32_t)(kind_fractions[kind] * max_count);

        reservoirs[kind] = (Reservoir){NEW(ReplayQuery, 2 * (size_t)quota + 1),
                                       NEW(Scored, 2 * (size_t)quota + 1), 0, quota};
    }
}

/* Frees `source`. */
static void merge_reservoir(Reservoir *target, const Reservoir *source)
{
    for (uint32_t n = 0; n < source->count; n++)
        append_query(target, source->queries[n], source->priorities[n].score);
    host_free(source->queries);
    host_free(source->priorities);
}

/* Slices of users are merged in order, so the thread count does not change which of tied queries
 * stay. */
static void draw_replayed_queries(Period *period, double gap, uint32_t max_count, uint64_t key)
{
    size_t user_count = period->history->shape.users;
    size_t slice_count = (size_t)omp_get_max_threads();
    Reservoir reservoirs[REPLAY_KIND_COUNT];

    create_reservoirs(reservoirs, max_count);
#pragma omp parallel for ordered
    for (size_t slice = 0; slice < slice_count; slice++) {
        Reservoir slice_reservoirs[REPLAY_KIND_COUNT];

        create_reservoirs(slice_reservoirs, max_count);
        for (uint32_t user = user_count * slice / slice_count;
             user < user_count * (slice + 1) / slice_count; user++)
            if (period->split->junk[user])
                offer_anonymous_orders(period, user, key, slice_reservoirs);
            else
                offer_user(period, user, gap, key, slice_reservoirs);
#pragma omp ordered
        for (ReplayKind kind = 0; kind < REPLAY_KIND_COUNT; kind++)
            merge_reservoir(&reservoirs[kind], &slice_reservoirs[kind]);
    }
    period->queries = NEW(ReplayQuery, max_count);
    for (Reservoir *reservoir = reservoirs; reservoir < reservoirs + REPLAY_KIND_COUNT;
         reservoir++) {
        shrink_reservoir(reservoir);
        for (uint32_t n = 0; n < reservoir->count; n++)
            period->queries[period->count++] = reservoir->queries[n];
        host_free(reservoir->queries);
        host_free(reservoir->priorities);
    }
    sort_queries(period->queries, period->count, 0);
}

/* One query in so many of a split by user comes without events. */
#define ANONYMOUS_ODDS 32u

static void list_held_out_queries(Period *period, uint64_t key)
{
    const Split *split = period->split;

    period->queries = NEW(ReplayQuery, split->count);
    for (const HeldOut *held_out = split->cases; held_out < split->cases + split->count;
         held_out++) {
        uint32_t event = period->history->start[held_out->user];
        ReplayKind kind = held_out->discovery ? REPLAY_DISCOVERY : REPLAY_AHEAD;

        while (split->marks[event] < MARK_HELD_OUT)
            event++;
        if (period->count >= split->validation_count && period->count % ANONYMOUS_ODDS == 0)
            kind = REPLAY_ANONYMOUS;
        period->queries[period->count++] =
            (ReplayQuery){kind, held_out->user, event, event + 1, random_bits(key, event)};
    }
}

/*
 * A catalog has no history. An item without events is taken to have been in it at the cutoff,
 * unless its first event comes only after the period.
 */
static void list_items(Period *period, const RankerModel *index, const uint8_t *listed)
{
    const History *history = period->history;
    const Cuts *cuts = &period->split->cuts;
    uint32_t *earlier_counts =
        count_by_item_until(history, EVERY_BEHAVIOR, cuts->times[period->number]);
    uint32_t *counts_at_end =
        listed ? count_by_item_until(history, EVERY_BEHAVIOR, cuts->times[period->number + 1])
               : nullptr;
    uint32_t *total_counts = listed ? count_by_item(history, EVERY_BEHAVIOR) : nullptr;

    period->known = item_filter_new(history->shape.items);
    period->unseen = item_filter_new(history->shape.items);
    period->listable = item_filter_new(history->shape.items);
    for (uint32_t item = 0; item < history->shape.items; item++) {
        bool existed = cuts->periods == 0 || earlier_counts[item] > 0;
        bool in_catalog = listed && listed[item] &&
                          (existed || counts_at_end[item] > 0 || total_counts[item] == 0);

        if (existed || in_catalog)
            item_filter_admit(&period->known, item);
        /* What has left the catalog by now was in it while it sold. */
        if (in_catalog ||
            (existed && (!listed || index->popularity.tables[TABLE_LIFE][item][LIFE_NEW] == 0)))
            item_filter_admit(&period->listable, item);
        if (in_catalog && index->popularity.tables[TABLE_LIFE][item][LIFE_NEW] > 0)
            item_filter_admit(&period->unseen, item);
    }
    host_free(earlier_counts);
    host_free(counts_at_end);
    host_free(total_counts);
}

Period open_period(const History *history, const Split *split, uint32_t number,
                   const RankerModel *index, const uint8_t *listed, uint32_t max_count,
                   uint64_t seed)
{
    Period period = {.history = history, .split = split, .number = number};
    uint64_t key = random_bits(random_key(seed, "cases"), number);

    list_items(&period, index, listed);
    if (split->marks)
        list_held_out_queries(&period, key);
    else
        draw_replayed_queries(&period, order_gap(&index->constants), max_count, key);
    return period;
}

void free_period(Period *period)
{
    item_filter_free(&period->known);
    item_filter_free(&period->listable);
    item_filter_free(&period->unseen);
    host_free(period->queries);
}

static ItemList list_purchases(const History *history, const ReplayQuery *query)
{
    uint32_t *items = NEW(uint32_t, query->end - query->first);
    size_t count = 0;
    size_t distinct = 0;

    for (uint32_t n = query->first; n < query->end; n++)
        if (history->events[n].behavior == history->shape.target)
            items[count++] = history->events[n].item;
    sort_items(items, count, 0);
    for (size_t n = 0; n < count; n++)
        if (n == 0 || items[n] != items[n - 1])
            items[distinct++] = items[n];
    return (ItemList){items, distinct};
}

/* Moves some of the purchases into the basket. As in serving, unknown ones are lost. */
static void fill_basket(const Period *period, uint64_t key, LabeledQuery *labeled)
{
    uint32_t *bought = (uint32_t *)labeled->bought.items;
    uint32_t *basket = NEW(uint32_t, MAX_BASKET_SIZE);
    size_t left = labeled->bought.count;

    labeled->context.basket.items = basket;
    for (uint32_t n = 1 + random_below(key, 0, MAX_BASKET_SIZE); n > 0 && left > 1; n--) {
        uint32_t drawn = random_below(key, n, (uint32_t)left);

        if (item_filter_passes(&period->known, bought[drawn]))
            basket[labeled->context.basket.count++] = bought[drawn];
        bought[drawn] = bought[--left];
    }
    sort_items(bought, left, 0);
    labeled->bought.count = left;
}

static bool is_seen(const Period *period, const ReplayQuery *query, double now, uint32_t n)
{
    Event event = period->history->events[n];

    if (period->split->marks)
        return period->split->marks[n] == MARK_SEEN;
    if (query->kind == REPLAY_DISCOVERY)
        return event.time <= now && event.item != period->history->events[query->first].item;
    return query->kind == REPLAY_AHEAD ? event.time <= now : event.time < now;
}

/* The events that serving would have seen. */
static void copy_past(const Period *period, const ReplayQuery *query, UserContext *context)
{
    const History *history = period->history;
    uint32_t first = history->start[query->user];
    uint32_t end = history->start[query->user + 1];
    Event *events = NEW(Event, end - first);

    for (uint32_t n = first; n < end; n++)
        if (is_seen(period, query, context->time, n) &&
            item_filter_passes(&period->known, history->events[n].item))
            events[context->count++] = history->events[n];
    context->events = events;
    context->user = query->user;
}

LabeledQuery open_labeled_query(const Period *period, const ReplayQuery *query)
{
    bool at_cut = query->kind == REPLAY_AHEAD && !period->split->marks;
    LabeledQuery labeled = {{.user = NO_USER,
                             .has_time = true,
                             .time = at_cut ? period->split->cuts.times[period->number]
                                            : period->history->events[query->first].time},
                            list_purchases(period->history, query)};

    if (query->kind != REPLAY_ANONYMOUS_BASKET && query->kind != REPLAY_ANONYMOUS)
        copy_past(period, query, &labeled.context);
    if (query->kind == REPLAY_BASKET || query->kind == REPLAY_ANONYMOUS_BASKET)
        fill_basket(period, random_key(query->key, "basket"), &labeled);
    return labeled;
}

void free_labeled_query(LabeledQuery *labeled)
{
    host_free(labeled->context.events);
    host_free(labeled->context.basket.items);
    host_free(labeled->bought.items);
}
