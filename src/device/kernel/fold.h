/*
 * Each user–item pair belongs to a fold, and a training step hides its fold from the graph. An
 * edge carries its fold in the four lowest bits of its weight: that moves the weight by under two
 * millionths, survives transposition and costs the sparse products no further stream to read.
 */
#ifndef DPT_DEVICE_KERNEL_FOLD_H
#define DPT_DEVICE_KERNEL_FOLD_H

#include <string.h>

#include "util/random.h"

#define FOLD_MASK 15u
#define FOLD_NEVER_HIDDEN FOLD_MASK

typedef struct {
    uint64_t key;
    uint32_t count; /* at most FOLD_NEVER_HIDDEN, if any is to be hidden */
} Folds;

static inline uint32_t fold_of(Folds folds, uint32_t user, uint32_t item)
{
    return random_below(folds.key, (uint64_t)user << 32 | item, folds.count);
}

static inline float weight_in_fold(float weight, uint32_t fold)
{
    uint32_t bits;

    memcpy(&bits, &weight, sizeof bits);
    bits = (bits & ~FOLD_MASK) | (fold & FOLD_MASK);
    memcpy(&weight, &bits, sizeof bits);
    return weight;
}

PORTABLE uint32_t fold_of_weight(const float *weight)
{
    uint32_t bits;

    memcpy(&bits, weight, sizeof bits);
    return bits & FOLD_MASK;
}

/* `hidden` has a bit for each hidden fold. */
PORTABLE float weight_unless_hidden(float weight, uint32_t hidden)
{
    return hidden >> fold_of_weight(&weight) & 1u ? 0.0f : weight;
}

#endif
