/* Stage 1's objective: the ranking loss on h, plus the decoder's cross-entropy on h_b. */
#ifndef DPT_TRAIN_EMBED_STAGES_PRETRAINING_H
#define DPT_TRAIN_EMBED_STAGES_PRETRAINING_H

#include "train/embed/layers/decoder.h"
#include "train/embed/layers/loss.h"
#include "train/embed/objective.h"

/* A step hides one fold in this many. */
#define PRETRAINING_FOLDS 12u

typedef struct {
    Objective objective;
    Arena training; /* all but the encoder's forward pass; may be released early */
    Folds folds;
    Encoder encoder;
    RankingLoss ranking;
    Decoder decoder;
    Pairs *samples; /* [folds]: the edges that the decoder trains on */
} Pretraining;

/* Without `trains`, the objective can only represent. Free the result with objective_free. */
Pretraining *pretraining_new(EmbeddingModel *model, const History *history, bool trains);

/* The folds that a step hides, and its dropout. */
EncoderPass get_training_pass(const Pretraining *self, int step);

#endif
