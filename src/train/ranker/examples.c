/*
 * The items fall into three pools, and each pool into three strata: its best candidates, its other
 * candidates, and the rest. Each row's offset undoes the sampling, so that a softmax over the rows
 * fits the same scores as one over all items would.
 */
#include "train/ranker/examples.h"

#include <string.h>

#include "ranker/candidates.h"
#include "ranker/eval/metrics.h"
#include "util/copy.h"
#include "util/random.h"

#define EXAMPLE_K 10u

typedef enum {
    POOL_HISTORY,
    POOL_UNTOUCHED,
    POOL_NEW,
    POOL_COUNT
} Pool;

enum {
    STRATUM_BEST,
    STRATUM_OTHER,
    STRATUM_REST,
    STRATA
};

typedef struct {
    uint32_t best; /* how many candidates are in the first stratum */
    uint32_t positives;
    uint32_t negatives[STRATA];
} PoolQuota;

/* In each table, the rows add up to COLUMN_ROWS. */
static const PoolQuota quotas_with_new_purchase[POOL_COUNT] = {
    {10, 4, {7, 5, 0}}, {24, 5, {11, 13, 4}}, {12, 2, {6, 5, 2}}};

/* A uniform sample of the new items suffices here, which frees rows for more positives. */
static const PoolQuota quotas_without_new_purchase[POOL_COUNT] = {
    {10, 10, {7, 5, 0}}, {24, 12, {11, 13, 4}}, {0, 0, {0, 0, 2}}};

typedef struct {
    uint32_t item;
    float offset;
    float weight;
} Row;

typedef struct {
    Ranker *ranker;
    const ItemFilter *pools; /* [POOL_COUNT] the items that can be in each, whoever asks */
    Scored *list;            /* capacity for any candidates */
    const PoolQuota *quotas; /* [POOL_COUNT] */
    ItemList bought;
    uint64_t key;
    uint64_t draws;
    Row positives[COLUMN_ROWS];
    Row negatives[COLUMN_ROWS];
    uint32_t positive_count;
    uint32_t negative_count;

    /* The purchases in the pool at hand, and an even sample of them. */
    uint32_t purchase_count;
    Row *sample;
} ExampleBuilder;

static bool is_bought(const ExampleBuilder *builder, uint32_t item)
{
    const uint32_t *items = builder->bought.items;
    size_t count = builder->bought.count;

    for (; count > 1; count -= count / 2)
        items += items[count / 2] <= item ? count / 2 : 0;
    return *items == item;
}

static void offer_positive(ExampleBuilder *builder, Pool pool, uint32_t item, float offset)
{
    uint32_t index =
        builder->purchase_count < builder->quotas[pool].positives
            ? builder->purchase_count
            : random_below(builder->key, builder->draws++, builder->purchase_count + 1);

    builder->purchase_count++;
    if (index < builder->quotas[pool].positives)
        builder->sample[index] = (Row){item, offset, 1};
}

static float compute_stratum_offset(uint32_t size, uint32_t sampled_count)
{
    return sampled_count > 0 ? logf((float)size / (float)sampled_count) : 0;
}

static void draw_candidates(ExampleBuilder *builder, Pool pool, Scored *list, uint32_t size,
                            uint32_t quota)
{
    uint32_t remaining = size;

    for (uint32_t n = size; n-- > 0;)
        if (is_bought(builder, list[n].item)) {
            Scored bought = list[n];

            list[n] = list[--remaining];
            list[remaining] = bought;
        }

    uint32_t sampled_count = MIN(remaining, quota);
    float offset = compute_stratum_offset(remaining, sampled_count);

    for (uint32_t n = remaining; n < size; n++)
        offer_positive(builder, pool, list[n].item, offset);
    for (; sampled_count > 0; sampled_count--) {
        uint32_t drawn = random_below(builder->key, builder->draws++, remaining);

        builder->negatives[builder->negative_count++] = (Row){list[drawn].item, offset, 0};
        list[drawn] = list[--remaining];
    }
}

/* From the items that still pass the filter. */
static void draw_rest(ExampleBuilder *builder, Pool pool)
{
    ItemFilter *filter = &builder->ranker->filter;
    uint32_t quota = builder->quotas[pool].negatives[STRATUM_REST];
    float offset = compute_stratum_offset(filter->count, MIN(filter->count, quota));

    for (const uint32_t *item = builder->bought.items;
         item < builder->bought.items + builder->bought.count; item++)
        if (item_filter_passes(filter, *item)) {
            offer_positive(builder, pool, *item, offset);
            item_filter_block(filter, *item);
        }
    for (uint32_t n = MIN(filter->count, quota); n > 0; n--)
        builder->negatives[builder->negative_count++] =
            (Row){item_filter_draw(filter, builder->key, &builder->draws), offset, 0};
}

static void draw_pool(ExampleBuilder *builder, Pool pool, Scored *list, uint32_t count)
{
    uint32_t best = top_select(list, count, builder->quotas[pool].best);

    builder->purchase_count = 0;
    builder->sample = builder->positives + builder->positive_count;
    draw_candidates(builder, pool, list, best, builder->quotas[pool].negatives[STRATUM_BEST]);
    draw_candidates(builder, pool, list + best, count - best,
                    builder->quotas[pool].negatives[STRATUM_OTHER]);
    if (pool != POOL_HISTORY)
        draw_rest(builder, pool);

    uint32_t sampled_count = MIN(builder->purchase_count, builder->quotas[pool].positives);

    for (uint32_t n = 0; n < sampled_count; n++)
        builder->sample[n].weight = (float)builder->purchase_count / (float)sampled_count;
    builder->positive_count += sampled_count;
}

static bool has_passing_item(const ItemFilter *filter, ItemList items)
{
    for (size_t n = 0; n < items.count; n++)
        if (item_filter_passes(filter, items.items[n]))
            return true;
    return false;
}

static void draw_rows(ExampleBuilder *builder, const UserContext *context, bool discovery)
{
    Ranker *ranker = builder->ranker;
    Scored *list = builder->list;

    item_filter_copy(&ranker->filter, &builder->pools[POOL_HISTORY]);
    ranker_set_user(ranker, context);

    /* Rejected items and the basket are gone from the filter now, and stay out of every pool. */
    ItemFilter allowed = item_filter_new(ranker->filter.items);
    uint32_t history_count = gather_history_items(ranker, EXAMPLE_K, list).count;

    for (uint32_t n = 0; discovery && n < context->count; n++)
        item_filter_block(&ranker->filter, context->events[n].item);
    item_filter_copy(&allowed, &ranker->filter);
    for (Pool pool = POOL_UNTOUCHED; pool < POOL_COUNT; pool++) {
        if (pool == POOL_NEW && builder->pools[pool].count == 0)
            break;
        item_filter_copy(&ranker->filter, &allowed);
        item_filter_keep(&ranker->filter, builder->pools[pool].words);

        uint32_t count = builder->quotas[pool].best > 0
                             ? gather_candidates(ranker, EXAMPLE_K, list + history_count)
                             : 0;

        score_items(ranker, list, history_count + count);
        if (pool == POOL_UNTOUCHED && !discovery)
            draw_pool(builder, POOL_HISTORY, list, history_count);
        draw_pool(builder, pool, list + history_count, count);
        history_count = 0;
    }
    item_filter_free(&allowed);
}

static void pack_column(const Ranker *ranker, FeatureGroup group, Example *example, size_t *packed)
{
    FeatureColumn column;

    compute_feature_column(ranker, group, 0,
                           group_subject(group) == ABOUT_USER ? 1 : ranker->batch.count, &column);
    if (column.present)
        example->columns[example->column_count++] = (ExampleColumn){column.present, group};
    for (uint64_t rows = column.present; rows; rows &= rows - 1) {
        Float8 steps = column.values[__builtin_ctzll(rows)] / FEATURE_STEP;

        for (int element = 0; element < SIMD_WIDTH; element++)
            steps[element] = MIN(MAX(steps[element], INT16_MIN), INT16_MAX);
        example->values[(*packed)++] =
            __builtin_convertvector(__builtin_convertvector(steps, Int32x8), Int16x8);
    }
}

static void pack_features(const Ranker *ranker, Example *example)
{
    ExampleColumn columns[GROUP_COUNT];
    Int16x8 values[GROUP_COUNT * COLUMN_ROWS];
    GroupSet groups =
        ranker->batch.groups & (GROUP_BIT(GROUP_BEHAVIOR + ranker->model.shape.behaviors) - 1);
    size_t packed = 0;

    example->columns = columns;
    example->values = values;
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        for (FeatureGroup group = 0; group < GROUP_COUNT; group++)
            if (groups >> group & 1 && group_subject(group) == subject)
                pack_column(ranker, group, example, &packed);
    example->columns = copy_array(columns, example->column_count, sizeof *columns);
    example->values = copy_array(values, packed, sizeof *values);
}

static void assign_tasks(const ExampleBuilder *builder, const ItemBatch *batch, bool discovery,
                         Example *example)
{
    for (uint32_t row = 0; row < example->rows; row++) {
        bool is_history_item = is_history_row(builder->ranker, row);
        bool in_task[TASK_COUNT] = {
            true, !is_history_item || get_history_item(batch, row)->orders == 0, !is_history_item,
            !is_history_item &&
                item_filter_passes(&builder->pools[POOL_NEW], batch->list[row].item)};

        for (Task task = discovery ? TASK_UNTOUCHED : 0; task < TASK_COUNT; task++)
            example->task_rows[task] |= (uint64_t)in_task[task] << row;
    }
    for (Task task = 0; task < TASK_COUNT; task++) {
        float purchases = 0;

        for (uint32_t row = 0; row < example->positives; row++)
            purchases += example->task_rows[task] >> row & 1 ? example->weights[row] : 0;
        if (purchases > 0)
            example->task_weights[task] =
                (float)(1 / discounts(0, MIN((size_t)(purchases + 0.5f), EXAMPLE_K)));
    }
}

static void build_example(ExampleBuilder *builder, const Period *period, const ReplayQuery *query,
                          Example *example)
{
    LabeledQuery labeled = open_labeled_query(period, query);
    Ranker *ranker = builder->ranker;

    builder->bought = labeled.bought;
    builder->key = query->key;
    builder->quotas = has_passing_item(&period->unseen, labeled.bought)
                          ? quotas_with_new_purchase
                          : quotas_without_new_purchase;
    if (has_passing_item(&period->listable, labeled.bought))
        draw_rows(builder, &labeled.context, query->kind == REPLAY_DISCOVERY);
    free_labeled_query(&labeled);
    if (builder->positive_count == 0)
        return;
    example->positives = builder->positive_count;
    example->rows = builder->positive_count + builder->negative_count;
    for (uint32_t n = 0; n < example->rows; n++) {
        Row row = n < example->positives ? builder->positives[n]
                                         : builder->negatives[n - example->positives];

        builder->list[n].item = row.item;
        example->offsets[n] = row.offset;
        example->weights[n] = row.weight;
    }
    open_item_batch(ranker, builder->list, example->rows);
    pack_features(ranker, example);
    assign_tasks(builder, &ranker->batch, query->kind == REPLAY_DISCOVERY, example);
}

void build_examples(const RankerModel *model, const Period *period, const ReplayQuery *queries,
                    uint32_t count, Example *examples)
{
    uint32_t items = model->shape.items;
    ItemFilter pools[POOL_COUNT] = {period->listable, item_filter_new(items), period->unseen};

    for (uint32_t item = 0; item < items; item++)
        if (item_filter_passes(&period->listable, item) &&
            !item_filter_passes(&period->unseen, item))
            item_filter_admit(&pools[POOL_UNTOUCHED], item);
#pragma omp parallel
    {
        Ranker *ranker = ranker_new(model);
        Scored *list = NEW(Scored, (size_t)items + COLUMN_ROWS);

#pragma omp for schedule(dynamic, 16)
        for (uint32_t n = 0; n < count; n++)
            build_example(&(ExampleBuilder){.ranker = ranker, .pools = pools, .list = list}, period,
                          &queries[n], &examples[n]);
        host_free(list);
        ranker_free(ranker);
    }
    item_filter_free(&pools[POOL_UNTOUCHED]);
}

void free_examples(Example *examples, uint32_t count)
{
    for (uint32_t n = 0; n < count; n++) {
        host_free(examples[n].columns);
        host_free(examples[n].values);
    }
    host_free(examples);
}
