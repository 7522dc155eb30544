#include "ranker/scoring.h"
#include "retrievers/popularity/train/attribute_features.h"
#include "retrievers/popularity/train/item_features.h"
#include "train/data/history_stats.h"
#include "train/ranker/retriever_trainer.h"

/* The features from the catalog are logarithms, which are kept while they differ by less. */
constexpr float ATTRIBUTE_TOLERANCE = 0.125f;

/* Restores the trained rows of unchanged items, where they are within `tolerance` of the new. */
static void restore_trained_rows(const IndexUpdate *update, ItemTable table, float tolerance,
                                 RankerModel *model)
{
    if (!update || !update->keeps_features || !update->trained.popularity.tables[table])
        return;

    const Float8 *trained = update->trained.popularity.tables[table];
    Float8 *rows = (Float8 *)model->popularity.tables[table];

    for (uint32_t item = 0; item < update->trained.shape.items; item++) {
        bool is_kept = !update->changed[item];

        for (int feature = 0; feature < SIMD_WIDTH; feature++)
            is_kept &= fabsf(rows[item][feature] - trained[item][feature]) <= tolerance;
        if (is_kept)
            rows[item] = trained[item];
    }
}

static void update_part(const TrainingInput *input, const IndexUpdate *update, RankerModel *model)
{
    const IndexSource *source = input->source;

    model->popularity.purchases = count_by_item(input->history, 1u << model->shape.target);
    measure_items(input->history, model);
    for (ItemTable table = 0; table < TABLE_ATTRIBUTES; table++)
        restore_trained_rows(update, table, INFINITY, model);
    if (!source->attributes)
        return;
    model->popularity.tables[TABLE_ATTRIBUTES] = measure_attributes(
        model, source->attributes, source->time_unit > 0 ? model->end * source->time_unit : NAN);
    restore_trained_rows(update, TABLE_ATTRIBUTES, ATTRIBUTE_TOLERANCE, model);
}

static void fit_part(const TrainingInput *input, RankerModel *model)
{
    update_part(input, nullptr, model);
}

/* Orders all items as the model ranks them for an anonymous user. */
static void apply_network(const IndexUpdate *, RankerModel *model)
{
    uint32_t item_count = model->shape.items;
    Ranker *ranker = ranker_new(model);
    Scored *list = NEW(Scored, item_count);
    uint32_t *ranking = NEW(uint32_t, item_count);

    for (uint32_t item = 0; item < item_count; item++)
        list[item].item = item;
    ranker_set_user(ranker, &(UserContext){.user = NO_USER});
    score_items(ranker, list, item_count);
    top_sort(list, item_count, item_count);
    for (uint32_t n = 0; n < item_count; n++)
        ranking[n] = list[n].item;
    host_free(list);
    ranker_free(ranker);
    host_free(model->popularity.trending);
    model->popularity.trending = ranking;
}

static void free_part(RankerModel *model)
{
    for (ItemTable table = 0; table < TABLE_COUNT; table++)
        host_free(model->popularity.tables[table]);
    host_free(model->popularity.purchases);
    host_free(model->popularity.trending);
}

const RetrieverTrainer popularity_trainer = {
    .fit = fit_part, .update = update_part, .apply_network = apply_network, .free = free_part};
