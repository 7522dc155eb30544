#include <string.h>

#include "device/kernel/rows.h"
#include "device/kernel/sequence.h"
#include "retrievers/embeddings/vector_search.h"
#include "retrievers/sequence/window.h"

/* SEQUENCE_NEXT_IN_SESSION halves so many order gaps after the user's newest event. */
constexpr double SESSION_ORDER_GAPS = 4;

typedef struct {
    Float8 queries[LIMIT_DIM]; /* [column][feature] */
    EventWindow window;
    float weights[MEAN_COUNT * WINDOW_EVENTS];
    float means[MEAN_COUNT * LIMIT_DIM];
    float window_vectors[WINDOW_EVENTS * LIMIT_DIM];
} SequenceState;

static SequenceState *get_state(const Ranker *ranker)
{
    return ranker->states[RETRIEVER_sequence];
}

/* The similarity to an item does not read the encoder's features. */
static bool uses_encoder(const Ranker *ranker)
{
    return ranker->model.sequence.parameters && ranker->network;
}

static bool has_queries(const Ranker *ranker)
{
    return uses_encoder(ranker) && get_state(ranker)->window.count > 0;
}

/* The kernels read one array of vectors, while a refreshed version has two. */
SIMD_INLINE void gather_window_vectors(const Vectors *vectors, SequenceState *state)
{
    int width = (int)vectors->stride;

    for (int event = 0; event < state->window.count; event++) {
        const float *vector = get_item_vector(vectors, state->window.items[event]);

        EACH_VEC (k, width)
            AT(ROW(state->window_vectors, event, width), k) = AT(vector, k);
        state->window.items[event] = (uint32_t)event;
    }
}

/*
 * result [width] += row [depth] · matrix [depth × width], where `depth` is a multiple of
 * SIMD_WIDTH. The matrix is seldom in the second-level cache, so it is read in the order of its
 * addresses.
 */
SIMD_INLINE void add_row_product(const float *row, const float *matrix, int depth, int width,
                                 float *restrict result)
{
    for (int first = 0; first < depth; first += SIMD_WIDTH)
        EACH_VEC (k, width) {
            Vec sum = AT(result, k);

            for (int n = first; n < first + SIMD_WIDTH; n++)
                sum += row[n] * AT(ROW(matrix, n, width), k);
            AT(result, k) = sum;
        }
}

SIMD_INLINE void compute_means(const SequenceModel *model, SequenceState *state)
{
    int width = (int)model->index.vectors.stride;
    float inverse_lengths[MEAN_COUNT];
    WindowArgs window = {.windows = &state->window,
                         .attention = model->parameters + get_encoder_layout(width).attention,
                         .vectors = state->window_vectors,
                         .weights = state->weights,
                         .means = state->means};
    ActivateArgs unit = {.unit = true, .rows = state->means, .inverse_length = inverse_lengths};

    gather_window_vectors(&model->index.vectors, state);
    weigh_events_forward(&window, 0, width, nullptr);
    average_events_forward(&window, 0, width, nullptr);
    for (uint32_t mean = 0; mean < MEAN_COUNT; mean++)
        activate_forward(&unit, mean, width, nullptr);
}

SIMD_INLINE void set_query(SequenceState *state, int feature, const float *query, float weight,
                           int width)
{
    for (int column = 0; column < width; column++)
        state->queries[column][feature] = weight * query[column];
}

/* The forward pass of train/gradient.c for one window, with every prompt. */
SIMD_INLINE void encode_window_simd(const SequenceModel *model, bool has_basket,
                                    float session_weight, SequenceState *state)
{
    int width = (int)model->index.vectors.stride;
    EncoderLayout layout = get_encoder_layout(width);
    const float *parameters = model->parameters;
    float unprompted[LIMIT_DIM] = {};
    float hidden[LIMIT_DIM];
    float query[LIMIT_DIM];

    compute_means(model, state);
    add_row_product(state->means, parameters + layout.hidden_weights, MEAN_COUNT * width, width,
                    unprompted);
    memset(state->queries, 0, width * sizeof *state->queries);
    for (uint32_t prediction = 0; prediction < (uint32_t)PREDICT_REST_OF_BASKET + has_basket;
         prediction++) {
        EACH_VEC (k, width)
            AT(hidden, k) =
                AT(unprompted, k) + AT(ROW(parameters + layout.prompts, prediction, width), k);
        activate_forward(&(ActivateArgs){.rows = hidden}, 0, width, nullptr);
        mix_means_forward(&(MixArgs){.predictions = &prediction,
                                     .mix = parameters + layout.mix,
                                     .means = state->means,
                                     .queries = query},
                          0, width, nullptr);
        add_row_product(hidden, parameters + layout.output_weights, width, width, query);
        set_query(state, (int)prediction, query, 1, width);
        if (prediction == PREDICT_NEXT_EVENT)
            set_query(state, SEQUENCE_NEXT_IN_SESSION, query, session_weight, width);
    }
    for (int feature = SEQUENCE_FIRST_MEAN; feature < SIMD_WIDTH; feature++)
        set_query(state, feature, ROW(state->means, MEAN_COUNT - SIMD_WIDTH + feature, width), 1,
                  width);
}

SIMD_DISPATCH(encode_window,
              (const SequenceModel *model, bool has_basket, float session_weight,
               SequenceState *state),
              (model, has_basket, session_weight, state))

static void prepare_query(Ranker *ranker, const UserContext *context)
{
    const RankerModel *model = &ranker->model;
    SequenceState *state = get_state(ranker);

    if (!uses_encoder(ranker))
        return;

    double newest_time =
        fill_event_window(&state->window, &model->constants,
                          (EventSpan){context->events, context->count}, context->basket);
    double now = context->has_time ? context->time : model->end;
    double idle_time = now > newest_time ? now - newest_time : 0;

    if (has_queries(ranker))
        encode_window(
            &model->sequence, context->basket.count > 0,
            (float)(1 / (1 + idle_time / (SESSION_ORDER_GAPS * order_gap(&model->constants)))),
            state);
}

static uint32_t get_max_candidates(const Ranker *ranker, uint32_t k)
{
    return has_queries(ranker) ? get_max_vector_candidates(ranker, k) : 0;
}

static void retrieve_candidates(Ranker *ranker, CandidateList *list)
{
    const VectorIndex *index = &ranker->model.sequence.index;
    const Float8 *queries = get_state(ranker)->queries;
    Float8 weights = *FLOAT8_OF([PREDICT_LATER_PURCHASE] = 1, [PREDICT_REST_OF_BASKET] = 2,
                                [SEQUENCE_NEXT_IN_SESSION] = 2);
    float square = 1e-12f;

    if (get_max_candidates(ranker, list->k) == 0)
        return;
    /* The items' boosts suit a query of unit length. */
    for (uint32_t column = 0; column < index->vectors.stride; column++) {
        Float8 terms = queries[column] * weights;

        square += sum_float8(&terms) * sum_float8(&terms);
    }
    weights /= sqrtf(square);
    retrieve_nearest_items(ranker, index, queries, &weights, list);
}

static GroupSet open_batch(Ranker *ranker)
{
    if (!has_queries(ranker))
        return GROUP_BIT(GROUP_sequence_scores);
    prefetch_first_vectors(ranker, &ranker->model.sequence.index.vectors);
    return 0;
}

static void compute_features(const Ranker *ranker, FeatureGroup, uint32_t first, uint32_t count,
                             FeatureColumn *column)
{
    compute_inner_products(ranker, &ranker->model.sequence.index.vectors,
                           get_state(ranker)->queries, first, count, column->values);
    column->present = get_row_mask(count);
}

static void estimate_influence(Ranker *ranker, uint32_t item, Influence *influences)
{
    if (has_queries(ranker))
        estimate_vector_influence(ranker, &ranker->model.sequence.index.vectors, item, influences);
}

const Retriever sequence_retriever = {
    .state_bytes = sizeof(SequenceState),
    .is_personal = true,
    .search_cost = 2,
    .prepare_query = prepare_query,
    .get_max_candidates = get_max_candidates,
    .retrieve = retrieve_candidates,
    .open_batch = open_batch,
    .compute_features = compute_features,
    .estimate_influence = estimate_influence,
};
