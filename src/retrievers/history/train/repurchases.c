#include "retrievers/history/train/repurchases.h"

#include <float.h>
#include <math.h>

#include "util/copy.h"
#include "util/host.h"
#include "util/shard.h"

/* The fraction of an item's buyers who must have bought it again. Phones stay below it. */
constexpr double MIN_REPEAT_RATE = 0.04;
/* The weight, in buyers, of the repeat rate of similar items. */
constexpr double PRIOR_BUYERS = 5;
/* The weight, in repeat buyers, of the gaps of similar items. */
constexpr double PRIOR_REPEAT_BUYERS = 2;
/* A token with fewer buyers on its other items is no evidence. */
constexpr double MIN_TOKEN_BUYERS = 30;
/* The delay lies this many standard deviations below the mean logarithm of the gaps. */
constexpr double DELAY_DEVIATIONS = 2;

/* Each user counts once, with the mean over that user's gaps between purchases. */
typedef struct {
    double buyers;
    double repeat_buyers;
    double log_gaps;
    double squared_log_gaps;
} RepeatTotals;

/* The purchases of one item by one user. */
typedef struct {
    bool has_purchase;
    bool is_returned; /* so that the next purchase is a replacement */
    uint32_t gap_count;
    double last_purchase_time;
    double log_gaps;
    double squared_log_gaps;
} PurchaseSeries;

static void add_purchase(PurchaseSeries *series, double time, double min_gap)
{
    double gap = time - series->last_purchase_time;

    if (series->has_purchase && !series->is_returned && isfinite(gap)) {
        if (gap <= min_gap)
            return;
        series->gap_count++;
        series->log_gaps += log(gap);
        series->squared_log_gaps += log(gap) * log(gap);
    }
    series->has_purchase = true;
    series->is_returned = false;
    series->last_purchase_time = time;
}

static void add_series(RepeatTotals *totals, const PurchaseSeries *series)
{
    totals->buyers += series->has_purchase;
    if (series->gap_count == 0)
        return;
    totals->repeat_buyers++;
    totals->log_gaps += series->log_gaps / series->gap_count;
    totals->squared_log_gaps += series->squared_log_gaps / series->gap_count;
}

static void count_shard(const History *history, const bool *outlier_users, const RankerModel *model,
                        Shard shard, RepeatTotals *totals)
{
    uint32_t behaviors = 1u << history->shape.target | model->constants.rejections;
    double min_gap = min_repurchase_gap(&model->constants);
    PurchaseSeries *series = NEW(PurchaseSeries, shard.count);
    uint32_t *user_items = NEW(uint32_t, shard.count);

    for (uint32_t user = 0; user < history->shape.users; user++) {
        uint32_t end = outlier_users[user] ? 0 : history_after(history, user, model->end);
        uint32_t item_count = 0;

        for (uint32_t n = history->start[user]; n < end; n++) {
            Event event = history->events[n];

            if (!(behaviors >> event.behavior & 1) || !is_in_shard(shard, event.item))
                continue;

            PurchaseSeries *item_series = &series[event.item - shard.first];

            if (event.behavior != history->shape.target) {
                item_series->is_returned = item_series->has_purchase;
                continue;
            }
            if (!item_series->has_purchase)
                user_items[item_count++] = event.item;
            add_purchase(item_series, event.time, min_gap);
        }
        for (const uint32_t *item = user_items; item < user_items + item_count; item++) {
            add_series(&totals[*item], &series[*item - shard.first]);
            series[*item - shard.first] = (PurchaseSeries){};
        }
    }
    host_free(series);
    host_free(user_items);
}

static void add_totals(RepeatTotals *sum, const RepeatTotals *term, double factor)
{
    sum->buyers += factor * term->buyers;
    sum->repeat_buyers += factor * term->repeat_buyers;
    sum->log_gaps += factor * term->log_gaps;
    sum->squared_log_gaps += factor * term->squared_log_gaps;
}

/*
 * The totals of the other items of the item's token with the lowest repeat rate, or zeros. The
 * lowest, since a brand or a color joins phones with coffee, and only the category separates them.
 */
static RepeatTotals find_similar_totals(const Csr *tokens, const RepeatTotals *by_token,
                                        uint32_t item, const RepeatTotals *item_totals)
{
    RepeatTotals lowest = {};

    if (!tokens->start)
        return lowest;
    for (uint32_t n = tokens->start[item]; n < tokens->start[item + 1]; n++) {
        RepeatTotals others = by_token[tokens->column[n]];

        add_totals(&others, item_totals, -1);
        if (others.buyers >= MIN_TOKEN_BUYERS &&
            others.repeat_buyers * lowest.buyers <= lowest.repeat_buyers * others.buyers)
            lowest = others;
    }
    return lowest;
}

static float estimate_delay(RepeatTotals item, RepeatTotals similar, const RepeatTotals *shop)
{
    double prior_rate = similar.repeat_buyers / fmax(similar.buyers, 1);
    /* One repeat buyer may be an accident, so the first does not count. */
    double repeat_buyers = fmax(item.repeat_buyers - 1, 0) + PRIOR_BUYERS * prior_rate;

    if (repeat_buyers < MIN_REPEAT_RATE * (item.buyers + PRIOR_BUYERS))
        return NEVER_REPURCHASED;
    add_totals(&similar, shop, 1 / shop->repeat_buyers);
    add_totals(&item, &similar, PRIOR_REPEAT_BUYERS / similar.repeat_buyers);

    double mean = item.log_gaps / item.repeat_buyers;
    double deviation = sqrt(fmax(item.squared_log_gaps / item.repeat_buyers - mean * mean, 0));
    double delay = fmin(exp(mean - DELAY_DEVIATIONS * deviation), MAX_DUE_FRACTION * exp(mean));

    return (float)fmin(fmax(delay, FLT_MIN), FLT_MAX);
}

Repurchases estimate_repurchases(const History *history, const bool *outlier_users,
                                 const RankerModel *model)
{
    uint32_t item_count = history->shape.items;
    const Csr *tokens = &model->tokens.of_item;
    RepeatTotals *by_item = NEW(RepeatTotals, item_count);
    RepeatTotals *by_token = NEW(RepeatTotals, tokens->columns);
    RepeatTotals shop = {};
    float *delays = NEW(float, item_count);

#pragma omp parallel
    count_shard(history, outlier_users, model, get_thread_shard(item_count), by_item);
    for (uint32_t item = 0; item < item_count; item++)
        add_totals(&shop, &by_item[item], 1);
    for (uint32_t item = 0; item < tokens->rows; item++)
        for (uint32_t n = tokens->start[item]; n < tokens->start[item + 1]; n++)
            add_totals(&by_token[tokens->column[n]], &by_item[item], 1);
#pragma omp parallel for
    for (uint32_t item = 0; item < item_count; item++)
        delays[item] = estimate_delay(
            by_item[item], find_similar_totals(tokens, by_token, item, &by_item[item]), &shop);
    host_free(by_item);
    host_free(by_token);
    return (Repurchases){delays, item_count};
}

Repurchases copy_repurchases(Repurchases repurchases)
{
    if (repurchases.delays)
        repurchases.delays = copy_array(repurchases.delays, repurchases.item_count, sizeof(float));
    return repurchases;
}
