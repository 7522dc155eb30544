#include "retrievers/popularity/serve.h"

#include "retrievers/row_features.h"

/*
 * Trends are measured at the end of the model's history, and say little about a list for a much
 * earlier time. They fade out between these distances, in long time scales.
 */
constexpr double FADE_START = 0.1;
constexpr double FADE_END = 0.3;

/* LIFE_AGE of an item that is some months old, and LIFE_IDLE of one that sells every day or two. */
constexpr float ESTABLISHED_AGE = 6;
constexpr float ACTIVE_IDLE_TIME = 1;

typedef struct {
    float trend_fade; /* from 0, which keeps the stored features, to 1 */
} PopularityState;

static PopularityState *get_state(const Ranker *ranker)
{
    return ranker->states[RETRIEVER_popularity];
}

/* An anonymous user's list follows the stored order of `trending`, so it keeps the trends. */
static void prepare_query(Ranker *ranker, const UserContext *context)
{
    const RankerModel *model = &ranker->model;
    double distance = (model->end - context->time) / model->constants.long_time_scale;
    bool is_faded = model->constants.fades_later_trends && context->has_time &&
                    ranker->profile.count > 0 && distance > FADE_START &&
                    model->popularity.tables[TABLE_SALES];

    get_state(ranker)->trend_fade =
        is_faded ? (float)fmin((distance - FADE_START) / (FADE_END - FADE_START), 1) : 0;
}

/* The features that the item would have if its demand had been constant. */
SIMD_INLINE void compute_steady_features(const PopularityModel *model, ItemTable table,
                                         uint32_t item, Float8 *features)
{
    float buyers = (*get_item_features(model, TABLE_SALES, item))[SALES_BUYERS];

    if (table == TABLE_COUNTS) {
        (*features)[COUNT_TREND] = buyers;
        for (int index = COUNT_USERS_SLOW; index <= COUNT_USERS_FAST; index++)
            (*features)[index] = (*features)[COUNT_USERS];
    } else if (table == TABLE_SALES) {
        *features = (Float8){} + buyers;
    } else if (table == TABLE_LIFE && (*features)[LIFE_NEW] == 0) {
        (*features)[LIFE_AGE] = ESTABLISHED_AGE;
        (*features)[LIFE_IDLE] = (*features)[LIFE_UNSOLD] = ACTIVE_IDLE_TIME;
    }
}

/* For an unknown user, only the items with events can leave the stored order. */
static uint32_t get_max_candidates(const Ranker *ranker, uint32_t k)
{
    return ranker->is_anonymous ? k + 1 + ranker->profile.count_with_ignored : k + 30;
}

void fill_with_popular_items(Ranker *ranker, CandidateList *list, uint32_t min_count)
{
    PermutationCursor trending = open_trending_items(&ranker->model.popularity);

    for (uint32_t n = 0; n < ranker->model.shape.items && list->count < min_count; n++)
        append_candidate(list, &ranker->filter, permutation_read_next(&trending));
}

static void retrieve_candidates(Ranker *ranker, CandidateList *list)
{
    fill_with_popular_items(
        ranker, list, list->count + scale_to_search(list, get_max_candidates(ranker, list->k)));
}

static GroupSet open_batch(Ranker *ranker)
{
    GroupSet zero_groups = 0;

    for (ItemTable table = 0; table < TABLE_COUNT; table++)
        if (!ranker->model.popularity.tables[table])
            zero_groups |= GROUP_BIT(GROUP_item_counts + table);
    return zero_groups;
}

SIMD_INLINE void compute_features_simd(const Ranker *restrict ranker, FeatureGroup group,
                                       uint32_t first, uint32_t count,
                                       FeatureColumn *restrict column)
{
    float trend_fade = get_state(ranker)->trend_fade;

    for (uint32_t n = 0; n < count; n++)
        column->values[n] = *get_item_features(&ranker->model.popularity, group - GROUP_item_counts,
                                               ranker->batch.list[first + n].item);
    for (uint32_t n = 0; trend_fade > 0 && n < count; n++) {
        Float8 steady = column->values[n];

        compute_steady_features(&ranker->model.popularity, group - GROUP_item_counts,
                                ranker->batch.list[first + n].item, &steady);
        column->values[n] += trend_fade * (steady - column->values[n]);
    }
    column->present = get_row_mask(count);
}

DISPATCH_COMPUTE_FEATURES(compute_features)

const Retriever popularity_retriever = {
    .state_bytes = sizeof(PopularityState),
    .prepare_query = prepare_query,
    .get_max_candidates = get_max_candidates,
    .retrieve = retrieve_candidates,
    .open_batch = open_batch,
    .compute_features = compute_features,
};
