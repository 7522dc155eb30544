#include "format/configuration.h"

#include <math.h>

/* The query's weights and the boost are those of a typical fitted network. */
static const Configuration learned = {
    .retrievers = RETRIEVER_BIT(RETRIEVER_COUNT) - 1,
    .uses_noisy_events = true,
    .query_weights = {0.3f, 0.4f, 0.1f, 0, 0, 0.1f, 0.1f, 0},
    .popularity_boost = 0.06f,
    .folds_in_events = true,
};

static const Float8 first_feature = {1};
static const Network affinity_network = {GROUP_BIT(GROUP_affinity),
                                         .linear = {[GROUP_affinity] = &first_feature}};

static const Configuration inner_product = {
    .retrievers = RETRIEVER_BIT(RETRIEVER_history) | RETRIEVER_BIT(RETRIEVER_embeddings) |
                  RETRIEVER_BIT(RETRIEVER_segments),
    .fixed_network = &affinity_network,
    .query_weights = {1},
    .scores_by_stored_vectors = true,
    .has_wide_search = true,
};

const Configuration *get_configuration(const RankerConstants *constants)
{
    return constants->learned ? &learned : &inner_product;
}

/*
 * A sequence encoder finds a user's candidates better than the embeddings do. Few links pass a
 * narrow filter, so there both search. The fewer items pass, the fewer candidates hold the best.
 */
float get_max_search_fraction(const RankerModel *model, RetrieverId id, double filter_ratio)
{
    constexpr double NARROW_FILTER_RATIO = 2;
    constexpr double MAX_FULL_SEARCH_RATIO = 3;
    constexpr double MIN_FRACTION = 0.25;

    if (!model->sequence.parameters || (id != RETRIEVER_embeddings && id != RETRIEVER_sequence))
        return 1;
    if (filter_ratio < NARROW_FILTER_RATIO)
        return id == RETRIEVER_sequence ? 1 : 0;
    return (float)fmax(fmin(MAX_FULL_SEARCH_RATIO / filter_ratio, 1), MIN_FRACTION);
}
