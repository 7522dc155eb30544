/* A network's weights in one block, as fitting changes them. */
#ifndef DPT_TRAIN_RANKER_WEIGHTS_H
#define DPT_TRAIN_RANKER_WEIGHTS_H

#include "format/ranker_weights.h"

/* Padded, so that every part starts on a cache line. */
typedef struct {
    HiddenWeights hidden;
    Float8 linear;
    Float8 unused;
} GroupWeights;

typedef struct {
    float bias[HIDDEN_UNITS];
    float output[HIDDEN_UNITS];
    GroupWeights of[GROUP_COUNT];
} Weights;

/* A view of the parts that are not all zero. */
Network view_network(const Weights *weights);

/* Sensible linear weights for any shop, from which fitting starts. See measure_behaviors. */
Weights *create_prior_weights(const RankerConstants *constants, uint32_t behaviors,
                              const double *conversions);

#endif
