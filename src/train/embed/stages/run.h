/* What the three stages share while one of them runs. */
#ifndef DPT_TRAIN_EMBED_STAGES_RUN_H
#define DPT_TRAIN_EMBED_STAGES_RUN_H

#include "train/embed/stages/stages.h"
#include "train/embed/stages/tuning.h"

/* What each stage hands to the next, beside the parameters. */
typedef struct {
    uint32_t stage; /* whose vectors validated best so far */
    uint32_t noisy; /* a bit for each behavior that is noise as a whole */
    double score;   /* of those vectors, as early stopping measures it */
} BestStage;

typedef struct {
    const StageInput *job;
    EmbeddingModel model;
    const Split *split;
    BestStage best;
    float *vectors; /* h of split.seen, on the host, if this stage's are the best */
} StageRun;

/* A host copy of a matrix with a row per node. Fails if training diverged. */
float *run_download(const StageRun *run, const float *matrix);

/* Trains, and takes the result unless it validates worse than the best so far. */
void run_train(StageRun *run, Objective *objective, uint32_t stage, int steps);

/* Trains an objective of tuning.h on G′. */
void run_tune(StageRun *run, uint32_t stage,
              Tuning *(*tuning_new)(EmbeddingModel *, const History *));

/* Writes the weights and the best stage, or reads those of the stage before and the embeddings. */
void run_save(const StageRun *run);
void run_resume(StageRun *run, const Archive *previous);

void encode_and_denoise(StageRun *run);
void retune_readout(StageRun *run);
void tune_prompt(StageRun *run);

#endif
