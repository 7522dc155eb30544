/*
 * The objectives of stages 2 and 3, on frozen embeddings and the denoised graph. Where positives
 * are hidden, one fold stays hidden throughout and is every step's batch, so that the rows which
 * the parameters do not change are computed once.
 */
#ifndef DPT_TRAIN_EMBED_STAGES_TUNING_H
#define DPT_TRAIN_EMBED_STAGES_TUNING_H

#include "train/embed/layers/loss.h"
#include "train/embed/layers/propagation.h"
#include "train/embed/objective.h"

/* The graph as training sees it, and whole. They are one where nothing is hidden. */
typedef enum {
    VIEW_TRAINING,
    VIEW_WHOLE,
    VIEWS
} View;

typedef struct {
    Objective objective;
    Folds folds;
    uint32_t hidden[VIEWS];
    Propagation propagation;
    RankingLoss ranking;
    Readout readout;
} Tuning;

/*
 * Sets up all but the objective's parameters and passes. `behaviors` gives the positives. If the
 * option tune_steps is 0, the objective can only represent.
 */
void tuning_init(Tuning *tuning, EmbeddingModel *model, const History *denoised,
                 uint32_t behaviors);

/* Adds the step's ranking loss on readout.h, and sets readout.gradient. */
void tuning_loss(const Tuning *tuning, int step);

/* Stage 2 trains W_U and W_I on all behaviors. Free either with objective_free. */
Tuning *retuning_new(EmbeddingModel *model, const History *denoised);

/* Stage 3 trains the prompt on the target. */
Tuning *prompting_new(EmbeddingModel *model, const History *denoised);

#endif
