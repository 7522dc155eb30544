/* AdamW, with a falling or a cyclic rate. */
#ifndef DPT_TRAIN_EMBED_OPTIMIZER_H
#define DPT_TRAIN_EMBED_OPTIMIZER_H

#include "device/adamw.h"
#include "train/embed/objective.h"

typedef struct {
    const Objective *objective;
    int steps;
    AdamW of_parameter[MOST_PARAMETERS];
} Optimizer;

Optimizer optimizer_new(Arena *arena, const Objective *objective, int steps);

/* Steps count from zero. */
void optimizer_update(const Optimizer *optimizer, int step);

#endif
