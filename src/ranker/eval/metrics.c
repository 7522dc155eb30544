#include "ranker/eval/metrics.h"

#include "util/host.h"

Metrics metrics_new(uint32_t items, uint32_t k)
{
    return (Metrics){.k = k, .items = items, .shown = NEW(bool, items)};
}

double discounts(size_t first, size_t end)
{
    double sum = 0;

    for (size_t rank = first; rank < end; rank++)
        sum += 1 / log2((double)rank + 2);
    return sum;
}

static void credit_item(Metrics *metrics, const Scored *list, uint32_t count, float score,
                        double hit_worth, double gain_worth)
{
    uint32_t above = 0;
    uint32_t tied = 0;

    for (uint32_t n = 0; n < count; n++) {
        above += list[n].score > score;
        tied += list[n].score == score;
    }
    if (above >= metrics->k || tied == 0)
        return;

    uint32_t end = MIN(above + tied, metrics->k);

    metrics->hits += hit_worth * (end - above) / tied;
    metrics->gain += gain_worth * discounts(above, end) / tied;
}

void metrics_ranking(Metrics *metrics, Scored *list, uint32_t count, ItemList held_out,
                     double share)
{
    size_t reachable = MIN(held_out.count, metrics->k);
    uint32_t shown = top_select(list, count, metrics->k);

    for (uint32_t n = 0; n < shown; n++) {
        metrics->covered += !metrics->shown[list[n].item];
        metrics->shown[list[n].item] = true;
    }
    if (reachable == 0)
        return;

    double hit_worth = share / (double)reachable;
    double gain_worth = share / discounts(0, reachable);

    for (size_t wanted = 0; wanted < held_out.count; wanted++) {
        host_allow_cancel();
        for (uint32_t n = 0; n < count; n++)
            if (list[n].item == held_out.items[wanted])
                credit_item(metrics, list, count, list[n].score, hit_worth, gain_worth);
    }
}

Quality metrics_end(Metrics *metrics, uint32_t users)
{
    double divisor = MAX(users, 1);

    host_free(metrics->shown);

    /* Rounding may carry a sum of shares just past the whole. */
    return (Quality){users, fmin(metrics->hits / divisor, 1), fmin(metrics->gain / divisor, 1),
                     (double)metrics->covered / metrics->items};
}
