/*
 * The row kernels of the sequence encoder. A row is one window of events, unless a comment says
 * otherwise. Serving runs the forward kernels on a single row.
 */
#ifndef DPT_DEVICE_KERNEL_SEQUENCE_H
#define DPT_DEVICE_KERNEL_SEQUENCE_H

#include "device/kernel/vec.h"
#include "format/sequence_shape.h"

/* AdamW moves all parameters at one rate, and the attention needs to move further. */
constexpr float ATTENTION_GAIN = 4;

/* Logits are clamped to this size, which keeps their exponentials from overflow and denormals. */
constexpr float MAX_LOGIT = 30;

/* Only so many events of a window pass a gradient to their items. Older ones have little weight. */
constexpr int DIFFERENTIATED_EVENTS = 8;

KERNEL float exponentiate_logit(float logit)
{
    logit = logit < -MAX_LOGIT ? -MAX_LOGIT : logit;
    return quick_exp(logit > MAX_LOGIT ? MAX_LOGIT : logit);
}

typedef struct {
    const EventWindow *windows;
    const float *attention; /* [MEAN_COUNT × INPUT_STRIDE] */
    const float *vectors;   /* [items × width] */
    float *weights;         /* [rows × MEAN_COUNT × WINDOW_EVENTS] */
    float *means;           /* [rows × MEAN_COUNT × width], before they are scaled to unit length */

    const float *mean_gradient;
    float *logit_gradient; /* as `weights` */
    float *event_gradient; /* [rows × DIFFERENTIATED_EVENTS × width] */
    uint32_t row_count;    /* for prefetching; may be 0 */
} WindowArgs;

/* The items of the next row's window, whose vectors a row prefetches. */
typedef struct {
    const uint32_t *items;
    int count;
} NextItems;

KERNEL NextItems get_next_items(const WindowArgs *a, uint32_t row)
{
    NextItems next = {};

    if (row + 1 < a->row_count) {
        next.items = a->windows[row + 1].items;
        next.count = a->windows[row + 1].count;
    }
    return next;
}

KERNEL void prefetch_remaining_items(const WindowArgs *a, NextItems next, int first, int width)
{
    for (uint32_t event = (uint32_t)first; event < (uint32_t)next.count; event++)
        prefetch_row(ROW(a->vectors, next.items[event], width), width);
}

/* The weights need no denominator, since each mean is scaled to unit length. */
KERNEL void weigh_events_forward(const WindowArgs *a, uint32_t row, int width, float *sums)
{
    const EventWindow *window = a->windows + row;

    (void)width;
    (void)sums;
    for (int mean = 0; mean < MEAN_COUNT; mean++) {
        float *weights = ROW(a->weights, (size_t)row * MEAN_COUNT + mean, WINDOW_EVENTS);

        EACH_VEC (k, window->count) {
            Vec logits = vec_zero();

            for (int input = 0; input < INPUT_COUNT; input++)
                logits += a->attention[mean * INPUT_STRIDE + input] * AT(window->inputs[input], k);
            AT(weights, k) = ATTENTION_GAIN * logits;
            SET_ELEMENTS(AT(weights, k), exponentiate_logit(weights[k + element]));
        }
    }
}

/* Sums the gradient of the attention. */
KERNEL void weigh_events_backward(const WindowArgs *a, uint32_t row, int width, float *sums)
{
    const EventWindow *window = a->windows + row;

    (void)width;
    for (int mean = 0; mean < MEAN_COUNT; mean++)
        for (int input = 0; input < INPUT_COUNT; input++) {
            float sum =
                row_dot(ROW(a->logit_gradient, (size_t)row * MEAN_COUNT + mean, WINDOW_EVENTS),
                        window->inputs[input], WINDOW_EVENTS);

            if (VEC_LEADER)
                sums[mean * INPUT_STRIDE + input] += ATTENTION_GAIN * sum;
        }
}

KERNEL void average_events_forward(const WindowArgs *a, uint32_t row, int width, float *sums)
{
    const EventWindow *window = a->windows + row;
    NextItems next = get_next_items(a, row);
    const float *weights = ROW(a->weights, row, (size_t)MEAN_COUNT * WINDOW_EVENTS);

    (void)sums;
    EACH_VEC (k, width) {
        Vec totals[MEAN_COUNT] = {};

        for (int event = 0; event < window->count; event++) {
            Vec vector = AT(ROW(a->vectors, window->items[event], width), k);

            if (event < next.count)
                prefetch_row(ROW(a->vectors, next.items[event], width) + k, VEC_WIDTH);
            for (int mean = 0; mean < MEAN_COUNT; mean++)
                totals[mean] += weights[mean * WINDOW_EVENTS + event] * vector;
        }
        for (int mean = 0; mean < MEAN_COUNT; mean++)
            AT(ROW(a->means, (size_t)row * MEAN_COUNT + mean, width), k) = totals[mean];
    }
    prefetch_remaining_items(a, next, window->count, width);
}

static_assert(MEAN_COUNT == 4, "sum_four_vecs sums one product for each mean");

KERNEL void average_events_backward(const WindowArgs *a, uint32_t row, int width, float *sums)
{
    const EventWindow *window = a->windows + row;
    NextItems next = get_next_items(a, row);
    const float *weights = ROW(a->weights, row, (size_t)MEAN_COUNT * WINDOW_EVENTS);
    const float *mean_gradient = ROW(a->mean_gradient, row, (size_t)MEAN_COUNT * width);
    float *logit_gradient = ROW(a->logit_gradient, row, (size_t)MEAN_COUNT * WINDOW_EVENTS);

    (void)sums;
    for (int event = 0; event < window->count; event++) {
        const float *vector = ROW(a->vectors, window->items[event], width);
        Vec products[MEAN_COUNT] = {};
        float product_sums[MEAN_COUNT];

        if (event < next.count)
            prefetch_row(ROW(a->vectors, next.items[event], width), width);
        EACH_VEC (k, width)
            for (int mean = 0; mean < MEAN_COUNT; mean++)
                products[mean] += AT(ROW(mean_gradient, mean, width), k) * AT(vector, k);
        sum_four_vecs(products, product_sums);
        for (int mean = 0; VEC_LEADER && mean < MEAN_COUNT; mean++)
            logit_gradient[mean * WINDOW_EVENTS + event] =
                weights[mean * WINDOW_EVENTS + event] * product_sums[mean];
    }
    prefetch_remaining_items(a, next, window->count, width);
    for (int mean = 0; VEC_LEADER && mean < MEAN_COUNT; mean++)
        for (int event = window->count; event < WINDOW_EVENTS; event++)
            logit_gradient[mean * WINDOW_EVENTS + event] = 0;
    EACH_VEC (k, width) {
        Vec totals[DIFFERENTIATED_EVENTS] = {};

        for (int mean = 0; mean < MEAN_COUNT; mean++)
            for (int event = 0; event < DIFFERENTIATED_EVENTS; event++)
                totals[event] +=
                    weights[mean * WINDOW_EVENTS + event] * AT(ROW(mean_gradient, mean, width), k);
        for (int event = 0; event < DIFFERENTIATED_EVENTS; event++)
            AT(ROW(a->event_gradient, (size_t)row * DIFFERENTIATED_EVENTS + event, width), k) =
                event < window->count ? totals[event] : vec_zero();
    }
}

typedef struct {
    const uint32_t *predictions;
    const float *mix;   /* [PREDICTION_COUNT × MEAN_COUNT] */
    const float *means; /* [rows × MEAN_COUNT × width], of unit length */
    float *queries;     /* [rows × width] */

    const float *query_gradient;
    float *mean_gradient;
} MixArgs;

KERNEL void mix_means_forward(const MixArgs *a, uint32_t row, int width, float *sums)
{
    const float *mix = ROW(a->mix, a->predictions[row], MEAN_COUNT);

    (void)sums;
    EACH_VEC (k, width) {
        Vec total = vec_zero();

        for (int mean = 0; mean < MEAN_COUNT; mean++)
            total += mix[mean] * AT(ROW(a->means, (size_t)row * MEAN_COUNT + mean, width), k);
        AT(ROW(a->queries, row, width), k) = total;
    }
}

/* Adds to `mean_gradient`, and sums the gradient of the mix. */
KERNEL void mix_means_backward(const MixArgs *a, uint32_t row, int width, float *sums)
{
    const float *query_gradient = ROW(a->query_gradient, row, width);

    for (int mean = 0; mean < MEAN_COUNT; mean++) {
        size_t mean_row = (size_t)row * MEAN_COUNT + mean;
        uint32_t index = a->predictions[row] * MEAN_COUNT + mean;
        float product = row_dot(query_gradient, ROW(a->means, mean_row, width), width);
        float weight = a->mix[index];

        EACH_VEC (k, width)
            AT(ROW(a->mean_gradient, mean_row, width), k) += weight * AT(query_gradient, k);
        if (VEC_LEADER)
            sums[index] += product;
    }
}

typedef struct {
    float *scores; /* [rows × width], which leaves their gradient */
    float scale;
} GroupSoftmaxArgs;

/*
 * Sums the cross-entropy. Each group of `width` rows has the scores of all of its targets, so row
 * n's own target is in column n % width, and the others are its negatives.
 */
KERNEL void group_softmax_loss(const GroupSoftmaxArgs *a, uint32_t row, int width, float *sums)
{
    float *scores = ROW(a->scores, row, width);
    int own_column = (int)(row % (uint32_t)width);
    Vec total = vec_zero();
    float own = 0;

    EACH_VEC (k, width) {
        SET_ELEMENTS(AT(scores, k), exponentiate_logit(a->scale * scores[k + element]));
        total += AT(scores, k);
    }

    float denominator = vec_sum(total);

    EACH_VEC (k, width) {
        own = k == own_column / VEC_WIDTH * VEC_WIDTH ? scores[own_column] : own;
        AT(scores, k) = a->scale / denominator * AT(scores, k);
        if (k == own_column / VEC_WIDTH * VEC_WIDTH)
            scores[own_column] -= a->scale;
    }
    total = vec_zero();
    total[0] = own;
    own = vec_sum(total);
    if (VEC_LEADER)
        sums[0] += logf(denominator / own);
}

typedef struct {
    float *vectors;  /* of unit length */
    float *gradient; /* which becomes zero */
    float *squares;  /* for each item, the sum of the squared lengths of its gradients */
    float initial_squares;
    float rate;
    const uint32_t *items; /* [item_count] distinct */
    uint32_t item_count;
} AdagradArgs;

/* A row is one of `items`. AdaGrad, with one rate for the vector, which returns to unit length. */
KERNEL void update_unit_vector(const AdagradArgs *a, uint32_t row, int width, float *sums)
{
    uint32_t item = a->items[row];
    uint32_t later_item = a->items[row + 4 < a->item_count ? row + 4 : row];
    float *vector = ROW(a->vectors, item, width);
    float *gradient = ROW(a->gradient, item, width);
    float former_squares = a->squares[item];
    float square = row_dot(gradient, gradient, width);

    (void)sums;
    prefetch_row(ROW(a->vectors, later_item, width), width);
    prefetch_row(ROW(a->gradient, later_item, width), width);
    if (square == 0)
        return;

    float step = a->rate / sqrtf(a->initial_squares + former_squares + square);

    EACH_VEC (k, width) {
        AT(vector, k) = AT(vector, k) - step * AT(gradient, k);
        AT(gradient, k) = vec_zero();
    }

    float inverse_length = 1 / sqrtf(row_dot(vector, vector, width) + 1e-12f);

    EACH_VEC (k, width)
        AT(vector, k) = inverse_length * AT(vector, k);
    if (VEC_LEADER)
        a->squares[item] = former_squares + square;
}

#endif
