/* Kernels on plain rows: selection, noise and the readout's activation. */
#ifndef DPT_DEVICE_KERNEL_ROWS_H
#define DPT_DEVICE_KERNEL_ROWS_H

#include "device/kernel/vec.h"
#include "util/random.h"

typedef struct {
    const uint32_t *index;
    const float *from;
    float *to;
} SelectArgs;

KERNEL void select_rows(const SelectArgs *a, uint32_t row, int width, float *sums)
{
    (void)sums;
    EACH_VEC (k, width)
        AT(ROW(a->to, row, width), k) = AT(ROW(a->from, a->index[row], width), k);
}

typedef struct {
    uint64_t key;
    int columns; /* the padding beyond stays as it is */
    float bound;
    float *rows;
} NoiseArgs;

KERNEL void add_noise(const NoiseArgs *a, uint32_t row, int width, float *sums)
{
    (void)sums;
    EACH_VEC (k, width) {
        Vec noise;

        SET_ELEMENTS(
            noise,
            k + element >= a->columns
                ? 0.0f
                : 2.0f * random_unit(a->key, (uint64_t)row << 16 | (uint32_t)(k + element)) - 1.0f);
        AT(ROW(a->rows, row, width), k) += a->bound * noise;
    }
}

/* A shorter row counts as empty: it stays zero and passes no gradient. */
#define LEAST_LENGTH 1e-9f

typedef struct {
    bool unit; /* scale to unit length, or else ReLU */
    float *rows;
    float *inverse_length; /* [rows] */
    float *gradient;
} ActivateArgs;

KERNEL void activate_forward(const ActivateArgs *a, uint32_t row, int width, float *sums)
{
    float *h = ROW(a->rows, row, width);

    (void)sums;
    if (!a->unit) {
        EACH_VEC (k, width)
            SET_ELEMENTS(AT(h, k), h[k + element] < 0.0f ? 0.0f : h[k + element]);
        return;
    }

    float length = sqrtf(row_dot(h, h, width));
    float inverse = length < LEAST_LENGTH ? 0.0f : 1.0f / length;

    EACH_VEC (k, width)
        AT(h, k) = inverse * AT(h, k);
    if (VEC_LEADER)
        a->inverse_length[row] = inverse;
}

KERNEL void activate_backward(const ActivateArgs *a, uint32_t row, int width, float *sums)
{
    const float *h = ROW(a->rows, row, width);
    float *gradient = ROW(a->gradient, row, width);

    (void)sums;
    if (!a->unit) {
        EACH_VEC (k, width)
            SET_ELEMENTS(AT(gradient, k), h[k + element] > 0.0f ? gradient[k + element] : 0.0f);
        return;
    }

    float along = row_dot(h, gradient, width);

    EACH_VEC (k, width)
        AT(gradient, k) = a->inverse_length[row] * (AT(gradient, k) - along * AT(h, k));
}

#endif
