/* What a training will need, estimated before anything large is allocated. */
#ifndef DPT_TRAIN_MAIN_MEMORY_ESTIMATE_H
#define DPT_TRAIN_MAIN_MEMORY_ESTIMATE_H

#include "format/history.h"
#include "protocol/options.h"

/* To the choice of a device, the sequence encoder is one more stage. */
constexpr int ENCODER_STAGE = 4;

typedef struct {
    size_t device_bytes;        /* at the peak, in stage 1 or in the encoder */
    size_t host_bytes;          /* at the peak, when the device is a GPU */
    size_t cpu_bytes;           /* at the peak, when the device is the CPU */
    double work[ENCODER_STAGE]; /* of each stage, in floats gathered by sparse products or their
                                   like */
} MemoryEstimate;

MemoryEstimate memory_estimate(const History *history, const Options *options);

#endif
