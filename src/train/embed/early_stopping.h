/*
 * The score that early stopping follows: NDCG without a cutoff, of held-out discoveries against
 * a fixed sample of items. It is far cheaper than NDCG@10 over the catalog, and less noisy.
 */
#ifndef DPT_TRAIN_EMBED_EARLY_STOPPING_H
#define DPT_TRAIN_EMBED_EARLY_STOPPING_H

#include "train/data/split.h"
#include "train/embed/model.h"

typedef struct {
    const EmbeddingModel *model;
    uint32_t count;
    const uint32_t *user;
    const uint32_t *item;
    uint32_t *negative;
    float *users;
    float *negatives;
    float *scores;
    float *gain;
} EarlyStopping;

/* The split must have validation cases. */
EarlyStopping early_stopping_new(Arena *arena, const EmbeddingModel *model, const Split *split);
double early_stopping_score(const EarlyStopping *stopping, const float *h);

#endif
