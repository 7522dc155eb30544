#include "retrievers/embeddings/vector_search.h"
#include "retrievers/row_features.h"

typedef struct {
    Float8 user_vectors[LIMIT_DIM]; /* [column][WEIGH_*] eight means of the history's vectors */
} EmbeddingState;

static Float8 *get_user_vectors(const Ranker *ranker)
{
    return ((EmbeddingState *)ranker->states[RETRIEVER_embeddings])->user_vectors;
}

SIMD_INLINE void average_vectors_simd(const Profile *profile, const Vectors *vectors, Float8 *means)
{
    const float *rows[LENGTH(profile->items)];
    Float8 squares = {};

    for (uint32_t n = 0; n < profile->count; n++) {
        rows[n] = get_item_vector(vectors, profile->items[n].item);
        for (size_t column = 0; column < vectors->stride; column += CACHE_LINE / sizeof(float))
            __builtin_prefetch(rows[n] + column);
    }
    for (uint32_t first = 0; first < vectors->stride; first += SIMD_WIDTH) {
        Float8 sums[SIMD_WIDTH] = {};

        for (uint32_t n = 0; n < profile->count; n++)
            for (uint32_t column = 0; column < SIMD_WIDTH; column++)
                sums[column] += profile->items[n].weights * (rows[n] + first)[column];
        for (uint32_t column = 0; column < SIMD_WIDTH; column++) {
            means[first + column] = sums[column];
            squares += sums[column] * sums[column];
        }
    }
    apply_inverse_sqrt(&squares);
    for (uint32_t column = 0; column < vectors->stride; column++)
        means[column] *= squares;
}

SIMD_DISPATCH(average_vectors, (const Profile *profile, const Vectors *vectors, Float8 *means),
              (profile, vectors, means))

/* An erased user's row is zero, and leaves the mean that an unknown user would have. */
static void use_stored_vector(const Vectors *vectors, uint32_t user, Float8 *means)
{
    const float *vector = get_user_vector(vectors, user);
    bool is_stored = false;

    for (uint32_t column = 0; column < vectors->stride; column++)
        is_stored |= vector[column] != 0;
    for (uint32_t column = 0; is_stored && column < vectors->stride; column++)
        means[column][WEIGH_EVENLY] = vector[column];
}

static void prepare_query(Ranker *ranker, const UserContext *context)
{
    const RankerModel *model = &ranker->model;

    average_vectors(&ranker->profile, &model->embeddings.vectors, get_user_vectors(ranker));
    if (model->constants.stored_user_vectors && context->user < model->shape.users)
        use_stored_vector(&model->embeddings.vectors, context->user, get_user_vectors(ranker));
}

/* An index of the replay may have no clusters; see train/trainer.c. */
static uint32_t get_max_candidates(const Ranker *ranker, uint32_t k)
{
    return ranker->model.embeddings.ivf.count > 0 ? get_max_vector_candidates(ranker, k) : 0;
}

static void retrieve_candidates(Ranker *ranker, CandidateList *list)
{
    if (ranker->model.embeddings.ivf.count > 0)
        retrieve_nearest_items(ranker, &ranker->model.embeddings, get_user_vectors(ranker),
                               &ranker->configuration->query_weights, list);
}

static GroupSet open_batch(Ranker *ranker)
{
    prefetch_first_vectors(ranker, &ranker->model.embeddings.vectors);
    return 0;
}

static void compute_features(const Ranker *ranker, FeatureGroup, uint32_t first, uint32_t count,
                             FeatureColumn *column)
{
    compute_inner_products(ranker, &ranker->model.embeddings.vectors, get_user_vectors(ranker),
                           first, count, column->values);
    column->present = get_row_mask(count);
    for (uint32_t n = 0; ranker->model.constants.unlinked_own_items && n < count; n++)
        column->present ^= (uint64_t)is_unlinked_row(ranker, first + n) << n;
}

static void estimate_influence(Ranker *ranker, uint32_t item, Influence *influences)
{
    estimate_vector_influence(ranker, &ranker->model.embeddings.vectors, item, influences);
}

static void measure_similarities(const RankerModel *model, uint32_t item, Float8 *similarities)
{
    for (uint32_t other = 0; other < model->shape.items; other++) {
        host_allow_cancel_at(other);
        similarities[other][PAIR_AFFINITY] =
            compute_affinity(&model->embeddings.vectors, item, other);
    }
}

const Retriever embeddings_retriever = {
    .state_bytes = sizeof(EmbeddingState),
    .is_personal = true,
    .search_cost = 1.5f,
    .prepare_query = prepare_query,
    .get_max_candidates = get_max_candidates,
    .retrieve = retrieve_candidates,
    .open_batch = open_batch,
    .compute_features = compute_features,
    .estimate_influence = estimate_influence,
    .measure_similarities = measure_similarities,
};
