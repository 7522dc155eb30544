/* The update of AdamW (Loshchilov and Hutter, 2019). device/adamw.h computes its arguments. */
#ifndef DPT_DEVICE_KERNEL_ADAMW_H
#define DPT_DEVICE_KERNEL_ADAMW_H

#include "device/kernel/vec.h"

typedef struct {
    float *value;
    const float *gradient;
    float *mean;
    float *square;
    float beta1;
    float beta2;
    float epsilon;
    float decay;       /* 1 − rate · weight decay */
    float mean_rate;   /* rate / (1 − β₁^t) */
    float square_bias; /* 1 / (1 − β₂^t) */
} AdamArgs;

KERNEL void adamw_update(const AdamArgs *a, uint32_t row, int width, float *sums)
{
    (void)sums;
    EACH_VEC (k, width) {
        size_t at = (size_t)row * width + k;
        Vec gradient = AT(a->gradient, at);
        Vec root;

        AT(a->mean, at) = a->beta1 * AT(a->mean, at) + (1.0f - a->beta1) * gradient;
        AT(a->square, at) = a->beta2 * AT(a->square, at) + (1.0f - a->beta2) * gradient * gradient;
        SET_ELEMENTS(root, sqrtf(a->square_bias * a->square[at + element]));
        AT(a->value, at) =
            a->decay * AT(a->value, at) - a->mean_rate * AT(a->mean, at) / (root + a->epsilon);
    }
}

#endif
