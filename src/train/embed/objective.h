/* What a stage minimizes, in the form that the training loop, the gradient checks and the timings
 * use. */
#ifndef DPT_TRAIN_EMBED_OBJECTIVE_H
#define DPT_TRAIN_EMBED_OBJECTIVE_H

#include "train/embed/model.h"

/* The weights, and in stage 1 the embeddings. */
#define MOST_PARAMETERS 2

typedef struct {
    float *value;
    const float *gradient;
    size_t rows;
    int width;
    double rate; /* as a share of the learning rate */
} Parameter;

/* The first member of each stage's own struct. */
typedef struct Objective Objective;

struct Objective {
    EmbeddingModel *model;
    Arena arena;
    Parameter parameters[MOST_PARAMETERS];
    int parameter_count;
    uint32_t epoch; /* the steps in one pass over the positives */

    /* Adds the step's loss to model->loss, and leaves the gradients where the parameters say. */
    void (*differentiate)(Objective *objective, int step);

    /* h [nodes × width] at the current parameters, with nothing hidden. */
    const float *(*represent)(Objective *objective);

    void (*close)(Objective *objective);
};

/* The model's weights from `first` up to `end`. */
Parameter weights_parameter(const EmbeddingModel *model, size_t first, size_t end);

/* Clears the loss and the gradients, and computes those of the step. */
void objective_differentiate(Objective *objective, int step);

void objective_free(Objective *objective);

#endif
