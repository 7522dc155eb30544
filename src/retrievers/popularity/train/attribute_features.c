#include "retrievers/popularity/train/attribute_features.h"

#include "retrievers/popularity/train/item_features.h"
#include "retrievers/tokens/train/item_tokens.h"
#include "util/host.h"

/* The first five are means over the other items that share a token, and then over the tokens. */
enum {
    ALIKE_TREND,
    ALIKE_FAST_USERS,
    ALIKE_AGE,
    ALIKE_REPEATS,
    ALIKE_COUNT,
    ALIKE_BEST_TREND = ALIKE_COUNT, /* of the token where that is highest */
    ALIKE_ITEMS,                    /* how many with events share a token */
    FIRST_AMOUNT,
    LAUNCH_AGE
};

/* A token's means start from the shop's, with the weight of so many items. */
#define PRIOR_ITEMS 2.0f

#define DAY_SECONDS 86400

/* With a 1 in the element ALIKE_ITEMS; all zero for an item without events. */
static void own_values(const RankerModel *model, uint32_t item, Float8 *values)
{
    const Float8 *counts = &model->popularity.tables[TABLE_COUNTS][item];
    const Float8 *life = &model->popularity.tables[TABLE_LIFE][item];

    *values = (Float8){(*counts)[COUNT_TREND],
                       (*counts)[COUNT_USERS_FAST],
                       (*life)[LIFE_AGE],
                       (*life)[LIFE_REPEATS],
                       0,
                       1} *
              (1 - (*life)[LIFE_NEW]);
}

static void describe_item(const RankerModel *model, uint32_t item, const Float8 *sums,
                          const Float8 *usual, Float8 *features)
{
    const Csr *rows = &model->tokens.of_item;
    float best = 0;
    Float8 own;

    own_values(model, item, &own);
    *features = csr_degree(rows, item) == 0 ? *usual : (Float8){0};
    for (uint32_t n = rows->start[item]; n < rows->start[item + 1]; n++) {
        Float8 others = sums[rows->column[n]] - own + *usual * PRIOR_ITEMS;
        Float8 means = others / others[ALIKE_ITEMS];

        means[ALIKE_ITEMS] = log2f(others[ALIKE_ITEMS]);
        *features += means * (rows->weight[n] * rows->weight[n]);
        best = MAX(means[ALIKE_TREND], best);
    }
    (*features)[ALIKE_BEST_TREND] = best;
}

/* Without a time, an item counts as a year old. */
static float launch_age(double now, double launch)
{
    double days = isfinite(now - launch) ? (now - launch) / DAY_SECONDS : 365;

    return (float)log2(1 + fmin(fmax(days, 0), 365));
}

Float8 *measure_attributes(const RankerModel *model, const ItemAttributes *attributes, double now)
{
    const Csr *rows = &model->tokens.of_item;
    Float8 *sums = NEW(Float8, rows->columns);
    Float8 *features = NEW(Float8, rows->rows);
    float *quantiles =
        attributes->amount_count > 0 ? amount_quantiles(attributes->amounts, rows->rows) : NULL;
    /* In a parallel region, clang assumes that a captured vector has its natural alignment. */
    alignas(sizeof(Float8)) Float8 usual = *FLOAT8_OF([ALIKE_ITEMS] = 1);

    for (uint32_t item = 0; item < rows->rows; item++) {
        Float8 own;

        own_values(model, item, &own);
        usual += own;
        for (uint32_t n = rows->start[item]; n < rows->start[item + 1]; n++)
            sums[rows->column[n]] += own;
    }
    usual /= usual[ALIKE_ITEMS];
#pragma omp parallel for
    for (uint32_t item = 0; item < rows->rows; item++) {
        describe_item(model, item, sums, &usual, &features[item]);
        if (quantiles)
            features[item][FIRST_AMOUNT] = 4 * (isnan(quantiles[item]) ? 0.5f : quantiles[item]);
        if (attributes->launch_times)
            features[item][LAUNCH_AGE] = launch_age(now, attributes->launch_times[item]);
    }
    host_free(sums);
    host_free(quantiles);
    return features;
}
