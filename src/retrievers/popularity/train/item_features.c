#include "retrievers/popularity/train/item_features.h"

#include "device/kernel/vec.h"
#include "util/host.h"
#include "util/shard.h"

/* Four half-lives at once: none, and about 1/8, 1/40 and 1/200 of the log. */
typedef float DecayVector __attribute__((vector_size(16), aligned(4)));

enum {
    EVER,
    SLOW,
    MEDIUM,
    FAST,
    HALF_LIVES
};

static const DecayVector halvings_per_long_scale = {0, 4, 20, 100};

/* An item of average popularity gets the logarithm of this. Higher ones tell rare items apart. */
#define AVERAGE_ITEM 4.0

/* Each fraction is smoothed toward that of the next longer half-life, with this weight. */
#define PRIOR_WEIGHT 30.0

/* An item's rates are smoothed toward those of all items, with the weight of this many users. */
#define PRIOR_USERS 5.0

/* The unit and the upper limit of the age features, in long time scales. */
#define AGE_UNIT 0.01
#define MAX_AGE 1.0

constexpr uint32_t PREFETCH_EVENTS = 16;

enum {
    SUM_USERS,
    SUM_INTENTS,
    SUM_BUYERS,
    SUM_FIRST_BUYERS,
    SUM_OUTRIGHT,
    SUM_LIGHT,
    SUM_COUNT
};

/* Doubles, since a float stops counting at 16 million. */
typedef struct {
    double sums[SUM_COUNT][HALF_LIVES];
    double repeaters;
    double log_gaps;                   /* of each repeater's mean time between purchases */
    double first, last, last_purchase; /* ages in long time scales */
} ItemTotals;

/* What one user did with one item. Ages are in long time scales, or infinite if absent. */
typedef struct {
    uint32_t item;
    uint32_t purchases;
    float first, last, last_intent, first_purchase, last_purchase;
    bool outright;
} Interaction;

typedef struct {
    const History *history;
    const RankerModel *model;
    ItemTotals *totals;
} ItemCounter;

/* 2^-x, exact at whole numbers and linear between them. */
static void add_decayed(double *sums, float age, float weight)
{
    typedef int32_t Bits __attribute__((vector_size(16)));

    if (age == INFINITY)
        return;

    DecayVector halvings = halvings_per_long_scale * age;

    for (int n = 0; n < HALF_LIVES; n++)
        halvings[n] = MIN(halvings[n], 100);

    DecayVector decayed =
        (DecayVector) __builtin_convertvector((127 - halvings) * 0x1p23f, Bits) * weight;

    for (int n = 0; n < HALF_LIVES; n++)
        sums[n] += decayed[n];
}

static void add_interaction(const ItemCounter *counter, const Interaction *interaction,
                            float user_weight)
{
    const RankerConstants *constants = &counter->model->constants;
    ItemTotals *total = &counter->totals[interaction->item];

    add_decayed(total->sums[SUM_USERS], interaction->last, 1);
    add_decayed(total->sums[SUM_INTENTS], interaction->last_intent, 1);
    total->first = MAX(interaction->first, total->first);
    total->last = MIN(interaction->last, total->last);
    if (interaction->purchases == 0)
        return;
    add_decayed(total->sums[SUM_BUYERS], interaction->last_purchase, 1);
    add_decayed(total->sums[SUM_FIRST_BUYERS], interaction->first_purchase, 1);
    add_decayed(total->sums[SUM_OUTRIGHT], interaction->first_purchase, interaction->outright);
    add_decayed(total->sums[SUM_LIGHT], interaction->last_purchase, user_weight);
    total->last_purchase = MIN(interaction->last_purchase, total->last_purchase);
    if (interaction->purchases > 1) {
        double gap = (interaction->first_purchase - interaction->last_purchase) /
                     (double)(interaction->purchases - 1);

        total->repeaters++;
        total->log_gaps +=
            log2(1 + fmin(gap * constants->long_time_scale / constants->short_time_scale, 1e9));
    }
}

/* An event without a time is very old, unless none has one. */
static float get_age(const RankerModel *model, double time)
{
    return time < model->end
               ? (float)fmin((model->end - time) / model->constants.long_time_scale, 1000)
               : 0;
}

static void add_event(const RankerModel *model, Interaction *interaction, Event event)
{
    BehaviorClass class = model->constants.behavior_class[event.behavior];
    float age = get_age(model, event.time);

    interaction->last = age;
    if (class >= CLASS_INTENT)
        interaction->last_intent = age;
    if (class != CLASS_TARGET)
        return;
    if (interaction->purchases == 0)
        interaction->first_purchase = age;
    interaction->purchases += interaction->last_purchase - age >
                              order_gap(&model->constants) / model->constants.long_time_scale;
    interaction->last_purchase = age;
}

static void count_shard(const ItemCounter *counter, Shard shard)
{
    const History *history = counter->history;
    uint32_t *interaction_indexes = NEW(uint32_t, shard.count);
    Interaction *interactions = NEW(Interaction, shard.count);

    for (uint32_t user = 0; user < history->shape.users; user++) {
        uint32_t events = history->start[user + 1] - history->start[user];
        uint32_t count = 0;

        for (uint32_t n = history->start[user]; n < history->start[user + 1]; n++) {
            Event event = history->events[n];
            uint32_t later_item =
                history->events[MIN(n + PREFETCH_EVENTS, history_size(history) - 1)].item;

            __builtin_prefetch(&interaction_indexes[MIN(later_item - shard.first, shard.count)]);
            if (!is_in_shard(shard, event.item))
                continue;
            if (interaction_indexes[event.item - shard.first] == 0) {
                prefetch_row((const float *)&counter->totals[event.item],
                             sizeof(ItemTotals) / sizeof(float));
                interactions[count] = (Interaction){
                    event.item, 0,        get_age(counter->model, event.time),    0, INFINITY,
                    INFINITY,   INFINITY, event.behavior == history->shape.target};
                interaction_indexes[event.item - shard.first] = ++count;
            }
            add_event(counter->model,
                      &interactions[interaction_indexes[event.item - shard.first] - 1], event);
        }
        for (uint32_t n = 0; n < count; n++) {
            add_interaction(counter, &interactions[n], 1 / sqrtf((float)events));
            interaction_indexes[interactions[n].item - shard.first] = 0;
        }
    }
    host_free(interaction_indexes);
    host_free(interactions);
}

/* The sums over all items, and how many of them have an event. */
static ItemTotals sum_shop_totals(const ItemTotals *totals, uint32_t items, double *active)
{
    ItemTotals shop = {0};

    for (const ItemTotals *total = totals; total < totals + items; total++) {
        for (int sum = 0; sum < SUM_COUNT; sum++)
            for (int n = 0; n < HALF_LIVES; n++)
                shop.sums[sum][n] += total->sums[sum][n];
        shop.repeaters += total->repeaters;
        shop.log_gaps += total->log_gaps;
        *active += total->sums[SUM_USERS][EVER] > 0;
    }
    return shop;
}

static double smooth_ratio(double part, double whole, double shop_part, double shop_whole,
                           double prior)
{
    return (part + prior * shop_part / (shop_whole + 1e-9)) / (whole + prior);
}

static float get_age_feature(double age)
{
    return (float)(fmin(age, MAX_AGE) / AGE_UNIT);
}

static void describe_item(const ItemTotals *item_totals, const ItemTotals *shop, double active,
                          Float8 *counts, Float8 *sales, Float8 *life)
{
    float fractions[SUM_COUNT][HALF_LIVES] = {{0}};
    bool is_new = item_totals->sums[SUM_USERS][EVER] == 0;
    float conversions[HALF_LIVES];
    /* One account can dominate a period with few events, so the user count bounds a rise. */
    float max_ratio =
        (float)(item_totals->sums[SUM_USERS][EVER] * item_totals->sums[SUM_USERS][EVER]);

    for (int n = 0; n < HALF_LIVES; n++) {
        double prior_weight = n == EVER ? 1e-9 : PRIOR_WEIGHT;

        for (int sum = 0; sum < SUM_COUNT; sum++) {
            fractions[sum][n] = (float)((AVERAGE_ITEM * active * item_totals->sums[sum][n] +
                                         prior_weight * fractions[sum][MAX(n - 1, 0)]) /
                                        (shop->sums[sum][n] + prior_weight));
            fractions[sum][n] = fminf(fractions[sum][n], max_ratio * fractions[sum][EVER]);
        }
        conversions[n] =
            (float)(32 * smooth_ratio(item_totals->sums[SUM_BUYERS][n],
                                      item_totals->sums[SUM_USERS][n], shop->sums[SUM_BUYERS][n],
                                      shop->sums[SUM_USERS][n], PRIOR_USERS));
    }

    const float *users = fractions[SUM_USERS];
    const float *buyers = fractions[SUM_BUYERS];
    float trend =
        0.05f * buyers[EVER] + 0.3f * buyers[SLOW] + 0.4f * buyers[MEDIUM] + 0.25f * users[MEDIUM];
    double repeats = smooth_ratio(item_totals->repeaters, item_totals->sums[SUM_BUYERS][EVER],
                                  shop->repeaters, shop->sums[SUM_BUYERS][EVER], PRIOR_USERS);

    *counts = (Float8){trend,
                       users[EVER],
                       users[SLOW],
                       users[MEDIUM],
                       users[FAST],
                       fractions[SUM_INTENTS][SLOW],
                       (fractions[SUM_INTENTS][MEDIUM] + fractions[SUM_INTENTS][FAST]) / 2,
                       (float)item_totals->sums[SUM_USERS][EVER]};
    *sales = (Float8){buyers[EVER],
                      buyers[SLOW],
                      buyers[MEDIUM],
                      buyers[FAST],
                      fractions[SUM_FIRST_BUYERS][SLOW],
                      fractions[SUM_FIRST_BUYERS][MEDIUM],
                      fractions[SUM_OUTRIGHT][SLOW],
                      fractions[SUM_LIGHT][MEDIUM]};
    *life = (Float8){get_age_feature(item_totals->first),
                     get_age_feature(is_new ? 0 : item_totals->last),
                     get_age_feature(is_new ? 0 : item_totals->last_purchase),
                     is_new,
                     conversions[EVER],
                     conversions[MEDIUM],
                     (float)(64 * repeats)};
    for (int element = 0; element < SIMD_WIDTH; element++) {
        (*counts)[element] = log2f(1 + (*counts)[element]);
        (*sales)[element] = log2f(1 + (*sales)[element]);
        (*life)[element] = log2f(1 + (*life)[element]);
    }
    (*life)[LIFE_CYCLE] = (float)smooth_ratio(item_totals->log_gaps, item_totals->repeaters,
                                              shop->log_gaps, shop->repeaters, 2);
}

void measure_items(const History *history, RankerModel *model)
{
    uint32_t items = history->shape.items;
    ItemCounter counter = {history, model, NEW(ItemTotals, items)};
    Float8 *counts = NEW(Float8, items);
    Float8 *sales = NEW(Float8, items);
    Float8 *life = NEW(Float8, items);
    double active = 0;

    for (uint32_t item = 0; item < items; item++)
        counter.totals[item].last = counter.totals[item].last_purchase = INFINITY;
#pragma omp parallel
    count_shard(&counter, get_thread_shard(items));

    ItemTotals shop = sum_shop_totals(counter.totals, items, &active);

#pragma omp parallel for
    for (uint32_t item = 0; item < items; item++)
        describe_item(&counter.totals[item], &shop, active, &counts[item], &sales[item],
                      &life[item]);
    host_free(counter.totals);
    model->popularity.tables[TABLE_COUNTS] = counts;
    model->popularity.tables[TABLE_SALES] = sales;
    model->popularity.tables[TABLE_LIFE] = life;
}

size_t item_features_memory(Shape shape)
{
    return shape.items * (sizeof(ItemTotals) + sizeof(Interaction) + sizeof(uint32_t));
}
