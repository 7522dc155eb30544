/* AdamW on one matrix of parameters, for the embeddings' stages and for the ranker. */
#ifndef DPT_DEVICE_ADAMW_H
#define DPT_DEVICE_ADAMW_H

#include "device/device.h"

typedef struct {
    double beta1;
    double beta2;
    double epsilon;
    double weight_decay;
} AdamSettings;

typedef struct {
    const Device *device;
    AdamSettings settings;
    uint32_t rows;
    int width;
    float *mean;   /* [rows × width] */
    float *square; /* [rows × width] */
} AdamW;

/* The width must be a multiple of ROW_ALIGNMENT. The moments live in the arena. */
AdamW adamw_new(Arena *arena, AdamSettings settings, uint32_t rows, int width);

/* Moves `value` [rows × width] against `gradient`. Steps count from zero. */
void adamw_step(const AdamW *adam, float *value, const float *gradient, double rate, int step);

#endif
