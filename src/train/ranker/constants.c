#include "train/ranker/constants.h"

#include "train/data/history_stats.h"
#include "util/host.h"
#include "util/top.h"

/* The weight of DEFAULT_CONVERSION, in pairs of a user and an item. */
#define PRIOR_PAIRS 10.0

/* Low enough to put a rated item below the untouched ones. */
#define LEAST_CHANCE 1e-4

/* A behavior shows intent when it converts this much better than the others together. */
#define INTENT_LIFT 1.3

/* Quantiles make the scales free of the unit of time. */
void measure_time_scales(const History *history, RankerConstants *constants)
{
    TimeSample gaps = sample_gaps(history);
    TimeSample times = sample_times(history, EVERY_BEHAVIOR);

    constants->short_time_scale = quantile(gaps, 0.25) / 4;
    constants->medium_time_scale = quantile(gaps, 0.75);
    constants->long_time_scale = (quantile(times, 0.95) - quantile(times, 0.05)) / 2;
    if (!isnormal(constants->short_time_scale))
        constants->short_time_scale = constants->medium_time_scale =
            isnormal(constants->long_time_scale) ? constants->long_time_scale / 100 : 1;
    if (!isnormal(constants->long_time_scale))
        constants->long_time_scale = constants->medium_time_scale;
    host_free(gaps.values);
    host_free(times.values);
}

/* `waiting` has, for each item, the behaviors of the user that no purchase has followed yet. */
static void count_user(const History *history, uint32_t user, uint32_t *waiting, uint64_t *pairs,
                       uint64_t *converted)
{
    const Event *first = history->events + history->start[user];
    const Event *end = history->events + history->start[user + 1];

    for (const Event *event = first; event < end; event++) {
        uint32_t *open = &waiting[event->item];

        for (; event->behavior == history->shape.target && *open; *open &= *open - 1)
            converted[__builtin_ctz(*open)]++;
        pairs[event->behavior] += !(*open >> event->behavior & 1);
        *open |= 1u << event->behavior;
    }
    for (const Event *event = first; event < end; event++)
        waiting[event->item] = 0;
}

static double conversion(uint64_t converted, uint64_t pairs)
{
    return ((double)converted + PRIOR_PAIRS * DEFAULT_CONVERSION) / ((double)pairs + PRIOR_PAIRS);
}

/*
 * With star ratings, no behavior ever leads to the target. A shop that is too small to be fitted
 * learns that here: this is the chance that so many pairs went without a purchase by bad luck.
 */
static double chance_of_any_conversion(uint64_t converted, uint64_t pairs)
{
    return converted > 0 ? 1 : fmax(pow(1 - DEFAULT_CONVERSION, (double)pairs), LEAST_CHANCE);
}

void measure_behaviors(const History *history, RankerConstants *constants, double *conversions)
{
    Shape shape = history->shape;
    uint64_t pairs[LIMIT_BEHAVIORS] = {0};
    uint64_t converted[LIMIT_BEHAVIORS] = {0};
    uint64_t all_pairs = 0;
    uint64_t all_converted = 0;
    Scored by_pairs[LIMIT_BEHAVIORS];
    uint32_t count = 0;

#pragma omp parallel reduction(+ : pairs, converted)
    {
        uint32_t *waiting = NEW(uint32_t, shape.items);

#pragma omp for schedule(dynamic, 256)
        for (uint32_t user = 0; user < shape.users; user++)
            count_user(history, user, waiting, pairs, converted);
        host_free(waiting);
    }
    for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++) {
        conversions[behavior] = conversion(converted[behavior], pairs[behavior]);
        if (behavior == shape.target)
            continue;
        all_pairs += pairs[behavior];
        all_converted += converted[behavior];
        by_pairs[count++] = (Scored){behavior, (float)pairs[behavior]};
    }
    top_sort(by_pairs, count, count);
    for (uint32_t n = 0, intents = 0; n < count; n++) {
        uint32_t behavior = by_pairs[n].item;
        double others =
            conversion(all_converted - converted[behavior], all_pairs - pairs[behavior]);
        bool intent = pairs[behavior] > 0 && conversions[behavior] > INTENT_LIFT * others;

        conversions[behavior] *= chance_of_any_conversion(all_converted, all_pairs);
        constants->behavior_class[behavior] = !intent          ? CLASS_BROWSING
                                              : intents++ == 0 ? CLASS_INTENT
                                                               : CLASS_OTHER_INTENT;
        constants->behavior_feature_index[behavior] = (uint8_t)MIN(n + 1, SIMD_WIDTH - 1);
    }
}
