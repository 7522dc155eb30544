#include "ranker/exclusions.h"

#include <math.h>

#include "util/host.h"

/* So many purchases of an item by one user show a habit, even if no other user repeats it. */
constexpr float MIN_HABIT_PURCHASES = 3;

/* Items whose slots are not zero stay in the filter. */
void block_product(Ranker *ranker, const ColumnIndex *variants, uint32_t item)
{
    item_filter_block(&ranker->filter, item);
    if (!variants)
        return;

    NumberLists products = variants->values_of_item;
    NumberLists items = variants->items_of_value;

    host_allow_cancel();
    for (uint32_t n = products.start[item]; n < products.start[item + 1]; n++) {
        uint32_t product = products.numbers[n];

        for (uint32_t index = items.start[product]; index < items.start[product + 1]; index++)
            if (!ranker->slots[items.numbers[index]])
                item_filter_block(&ranker->filter, items.numbers[index]);
    }
}

void block_products(Ranker *ranker, const ColumnIndex *variants, ItemList items)
{
    for (size_t n = 0; n < items.count; n++)
        block_product(ranker, variants, items.items[n]);
}

void block_basket_and_rejections(Ranker *ranker, const UserContext *context,
                                 const ColumnIndex *variants)
{
    const RankerConstants *constants = &ranker->model.constants;
    const Event *events = context->events;
    uint32_t later = context->count; /* the events from here on have marked their items */

    block_products(ranker, variants, context->basket);
    for (uint32_t n = context->count; constants->rejections && n-- > 0;) {
        if (!(constants->rejections >> events[n].behavior & 1))
            continue;
        for (; events[later - 1].time > events[n].time; later--)
            ranker->slots[events[later - 1].item] |=
                !(constants->no_interest >> events[later - 1].behavior & 1);
        if (!ranker->slots[events[n].item])
            block_product(ranker, variants, events[n].item);
    }
    for (; later < context->count; later++)
        ranker->slots[events[later].item] = 0;
}

static bool is_due_by_habit(const RankerConstants *constants, const HistoryItem *item)
{
    Distance newest = item->newest_purchase;
    Distance oldest = item->oldest_purchase;

    if (item->orders < MIN_HABIT_PURCHASES ||
        oldest.orders - newest.orders + 1 < MIN_HABIT_PURCHASES)
        return false;

    float mean_gap = (oldest.age - newest.age) / (item->orders - 1);

    return mean_gap * constants->short_time_scale > min_repurchase_gap(constants) &&
           newest.age >= MAX_DUE_FRACTION * mean_gap;
}

/* A purchase without a time has no known age, so it is never due. */
static bool is_due(Repurchases repurchases, Event purchase, double now)
{
    return repurchases.delays && purchase.item < repurchases.item_count &&
           purchase.time != NO_TIME && repurchases.delays[purchase.item] != NEVER_REPURCHASED &&
           now - purchase.time >= repurchases.delays[purchase.item];
}

static void block_undue_purchases(Ranker *ranker, const UserContext *context,
                                  const ColumnIndex *variants)
{
    const RankerModel *model = &ranker->model;
    const HistoryItem *items = ranker->profile.items;
    /* A version without repurchase delays excludes every purchase. */
    uint32_t item_count = model->history.repurchases.delays ? ranker->profile.count : 0;
    double now = context->has_time ? context->time : model->end;

    if (context->count > 0)
        now = fmax(now, context->events[context->count - 1].time);
    for (uint32_t n = 0; n < item_count; n++)
        ranker->slots[items[n].item] = is_due_by_habit(&model->constants, &items[n]);
    for (uint32_t n = 0; n < context->count; n++) {
        Event event = context->events[n];

        if (event.behavior == model->shape.target && !ranker->slots[event.item] &&
            !is_due(model->history.repurchases, event, now))
            block_product(ranker, variants, event.item);
    }
    for (uint32_t n = 0; n < item_count; n++)
        ranker->slots[items[n].item] = 0;
}

void block_purchases(Ranker *ranker, const UserContext *context, Exclusion exclusion,
                     const ColumnIndex *variants)
{
    uint32_t target = ranker->model.shape.target;

    if (exclusion.undue_purchases)
        block_undue_purchases(ranker, context, variants);
    else if (exclusion.behaviors >> target & 1)
        for (uint32_t n = 0; n < context->count; n++)
            if (context->events[n].behavior == target)
                block_product(ranker, variants, context->events[n].item);
}
