/* Trains the encoder's parameters with AdamW, and its item vectors with AdaGrad. */
#ifndef DPT_RETRIEVERS_SEQUENCE_TRAIN_OPTIMIZATION_H
#define DPT_RETRIEVERS_SEQUENCE_TRAIN_OPTIMIZATION_H

#include "retrievers/sequence/train/gradient.h"

typedef struct {
    const Device *device;
    int width;
    uint32_t batch_rows; /* a multiple of GROUP_ROWS */
    int step_count;
    uint64_t key;
} EncoderSchedule;

/* The caller frees them. At first, a query is a mix of the means, and the network adds nothing. */
float *initialize_encoder_parameters(int width, uint64_t key);

/* Updates `parameters` and `vectors` [items × width], which are in the host's memory. */
void optimize_encoder(const EncoderSchedule *schedule, const Sampler *sampler, float *parameters,
                      float *vectors);

#endif
