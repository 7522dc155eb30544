#include "retrievers/embeddings/train/fold_in.h"

#include <string.h>

#include "device/kernel/vec.h"
#include "train/data/history_stats.h"
#include "train/data/sparse.h"
#include "util/host.h"
#include "util/shard.h"
#include "util/top.h"

/* The weight of the tokens' prediction, in events. It matters most for items with few events. */
#define ATTRIBUTE_WEIGHT 1.0f

/* Shrinks a token's effect toward zero, with the weight of this many items with one event. */
#define TOKEN_SHRINKAGE 10.0f

/* Columns that one thread fits at a time. Every stride is a multiple. */
#define COLUMN_BLOCK 16u

constexpr uint32_t USER_BLOCK = 16'384;
constexpr size_t PREFETCH_EVENTS = 16;

typedef struct {
    const History *history;
    double trained_until;
    size_t stride;
    const float *rows; /* of unit length */
    float *sums;
    float *weights; /* [items] the number of events in each sum */
} FoldInState;

SIMD_INLINE void add_row(float *restrict sum, const float *restrict row, float weight,
                         size_t stride)
{
    for (size_t column = 0; column < stride; column++)
        sum[column] += weight * row[column];
}

SIMD_INLINE float get_inverse_length(const float *row, size_t stride)
{
    float squares = 0;

#pragma omp simd reduction(+ : squares)
    for (size_t column = 0; column < stride; column++)
        squares += row[column] * row[column];
    return squares > 1e-6f ? 1 / sqrtf(squares) : 0;
}

static void normalize_rows(float *rows, uint32_t count, size_t stride)
{
#pragma omp parallel for
    for (uint32_t n = 0; n < count; n++) {
        float scale = get_inverse_length(rows + n * stride, stride);

        for (size_t column = 0; column < stride; column++)
            rows[n * stride + column] *= scale;
    }
}

/* A user's vector is the normalized mean of the user's items. */
typedef struct {
    float *sums;   /* [USER_BLOCK × stride] */
    float *scales; /* [USER_BLOCK]; 0 for a user without new events */
    uint32_t first_user;
    uint32_t user_count;
} UserBlock;

SIMD_INLINE void sum_user_items_simd(const FoldInState *state, const UserBlock *block,
                                     uint32_t index)
{
    const History *history = state->history;
    const Event *first = history->events + history->start[block->first_user + index];
    const Event *end = history->events + history->start[block->first_user + index + 1];
    size_t stride = state->stride;
    const Event *last = history->events + MAX(history_size(history), 1) - 1;
    float *sum = block->sums + index * stride;

    block->scales[index] = 0;
    if (first == end || end[-1].time <= state->trained_until)
        return;
    memset(sum, 0, stride * sizeof *sum);
    for (const Event *event = first; event < end; event++) {
        prefetch_row(state->rows + MIN(event + PREFETCH_EVENTS, last)->item * stride, (int)stride);
        add_row(sum, state->rows + event->item * stride, 1, stride);
    }
    block->scales[index] = get_inverse_length(sum, stride);
}

SIMD_DISPATCH(sum_user_items, (const FoldInState *state, const UserBlock *block, uint32_t index),
              (state, block, index))

/* Adds each user's vector to those items of the user's new events that are in `shard`. */
SIMD_INLINE void add_user_vectors_simd(const FoldInState *state, const UserBlock *block,
                                       Shard shard)
{
    const History *history = state->history;
    size_t stride = state->stride;

    for (uint32_t index = 0; index < block->user_count; index++) {
        const Event *first = history->events + history->start[block->first_user + index];
        const Event *end = history->events + history->start[block->first_user + index + 1];
        float scale = block->scales[index];

        for (; scale > 0 && end > first && end[-1].time > state->trained_until; end--)
            if (is_in_shard(shard, end[-1].item)) {
                add_row(state->sums + end[-1].item * stride, block->sums + index * stride, scale,
                        stride);
                state->weights[end[-1].item]++;
            }
    }
}

SIMD_DISPATCH(add_user_vectors, (const FoldInState *state, const UserBlock *block, Shard shard),
              (state, block, shard))

static void fold_users(const FoldInState *state)
{
    Shape shape = state->history->shape;
    UserBlock block = {.sums = NEW(float, USER_BLOCK * state->stride),
                       .scales = NEW(float, USER_BLOCK)};

    for (; block.first_user < shape.users; block.first_user += USER_BLOCK) {
        block.user_count = MIN(shape.users - block.first_user, USER_BLOCK);
#pragma omp parallel
        {
#pragma omp for schedule(dynamic, 64)
            for (uint32_t index = 0; index < block.user_count; index++)
                sum_user_items(state, &block, index);
            add_user_vectors(state, &block, get_thread_shard(shape.items));
        }
    }
    host_free(block.sums);
    host_free(block.scales);
}

/* Adds the items' weighted mean residual to their predictions, in COLUMN_BLOCK columns. */
static void fit_token(const float *rows, float *predictions, const float *weights, size_t stride,
                      const uint32_t *items, uint32_t count)
{
    float effect[COLUMN_BLOCK] = {0};
    float total = TOKEN_SHRINKAGE;

    for (uint32_t n = 0; n < count; n++) {
        /* A best seller counts only a little more. */
        float weight = sqrtf(weights[items[n]]);

        add_row(effect, rows + items[n] * stride, weight, COLUMN_BLOCK);
        add_row(effect, predictions + items[n] * stride, -weight, COLUMN_BLOCK);
        total += weight;
    }
    for (uint32_t n = 0; n < count; n++)
        add_row(predictions + items[n] * stride, effect, 1 / total, COLUMN_BLOCK);
}

/*
 * Predicts each row as a sum of its tokens' effects, by one pass of backfitting. The most common
 * token goes first, so a color or a price range gets no credit for what the category explains.
 */
static float *predict_from_tokens(const float *rows, const float *weights, const Csr *tokens,
                                  size_t stride)
{
    Csr items = csr_transpose(tokens);
    Scored *order = NEW(Scored, items.rows);
    float *predictions = NEW(float, tokens->rows *stride);

    for (uint32_t token = 0; token < items.rows; token++)
        order[token] = (Scored){token, (float)csr_degree(&items, token)};
    top_sort(order, items.rows, items.rows);
#pragma omp parallel for
    for (size_t first = 0; first < stride; first += COLUMN_BLOCK)
        for (const Scored *token = order; token < order + items.rows; token++)
            fit_token(rows + first, predictions + first, weights, stride,
                      items.column + items.start[token->item], csr_degree(&items, token->item));
    host_free(order);
    csr_free(&items);
    return predictions;
}

static void blend_attributes(float *rows, const float *weights, const Csr *tokens, size_t stride)
{
    float *predictions = predict_from_tokens(rows, weights, tokens, stride);

#pragma omp parallel for
    for (uint32_t item = 0; item < tokens->rows; item++) {
        const float *prediction = predictions + item * stride;
        float *row = rows + item * stride;

        for (size_t column = 0; column < stride; column++)
            row[column] *= weights[item];
        add_row(row, prediction, ATTRIBUTE_WEIGHT * get_inverse_length(prediction, stride), stride);
    }
    normalize_rows(rows, tokens->rows, stride);
    host_free(predictions);
}

static void start_from_trained(FoldInState *state, Vectors trained, const uint32_t *trained_counts)
{
    const History *history = state->history;

    state->sums = NEW(float, history->shape.items * state->stride);
    state->weights = NEW(float, history->shape.items);
#pragma omp parallel for
    for (uint32_t item = 0; item < history->shape.items; item++) {
        const float *row = trained.items + item * state->stride;

        state->weights[item] = (float)trained_counts[item];
        add_row(state->sums + item * state->stride, row,
                state->weights[item] * get_inverse_length(row, state->stride), state->stride);
    }
}

float *fold_in(Vectors trained, double trained_until, const History *history, const Csr *tokens)
{
    uint32_t items = history->shape.items;
    FoldInState state = {history, trained_until, trained.stride, NULL, NULL, NULL};
    uint32_t *trained_counts = count_by_item_until(history, EVERY_BEHAVIOR, trained_until);

    /* The first of two rounds gives the rows from which the users' vectors are summed. */
    for (int round = history_end(history) > trained_until ? 0 : 1; round < 2; round++) {
        state.rows = state.sums;
        start_from_trained(&state, trained, trained_counts);
        if (state.rows)
            fold_users(&state);
        normalize_rows(state.sums, items, state.stride);
        if (tokens)
            blend_attributes(state.sums, state.weights, tokens, state.stride);
        host_free(state.rows);
        host_free(state.weights);
    }
    host_free(trained_counts);
    return state.sums;
}
