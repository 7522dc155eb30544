/* The ranking loss on h: a softmax over shared negatives, or BPR. */
#ifndef DPT_TRAIN_EMBED_LAYERS_LOSS_H
#define DPT_TRAIN_EMBED_LAYERS_LOSS_H

#include "train/embed/graph/batches.h"
#include "train/embed/layers/readout.h"

/*
 * Each tile of groups shares negatives of its own. One set for the whole batch costs as much, but
 * pushes a few items hard and the rest not at all.
 */
#define TILE_GROUPS 128u
#define SHARED_NEGATIVES 256u

/* Positives to a step, where they stay in the graph. */
#define BATCH_SIZE 8192u

typedef struct {
    const EmbeddingModel *model;
    Batches batches;    /* on the device, but for the bounds of the folds */
    uint32_t *negative; /* [tiles × SHARED_NEGATIVES], or one per positive */
    float *by_positive; /* the gradient of each positive's score */
    float *by_negative;
    float *negatives, *negative_gradient; /* [tiles at once × SHARED_NEGATIVES × width] */
    float *users, *user_gradient;         /* [groups at once × width] */
    float *scores;                        /* [groups at once × SHARED_NEGATIVES] */
} RankingLoss;

static inline uint32_t tiles_of(uint32_t groups)
{
    return (groups + TILE_GROUPS - 1) / TILE_GROUPS;
}

/* `when_hiding` folds if positives are hidden, and otherwise enough for batches of BATCH_SIZE. */
Folds ranking_folds(const EmbeddingModel *model, const char *purpose, size_t edges,
                    uint32_t when_hiding);

/* Takes over the batches. */
RankingLoss ranking_new(Arena *arena, const EmbeddingModel *model, Batches batches);
void ranking_free(RankingLoss *ranking);

/* Adds the fold's mean loss to the model's, and sets readout->gradient. */
void ranking_loss(const RankingLoss *ranking, const Readout *readout, uint32_t fold, int step);

void draw_negatives(const EmbeddingModel *model, uint64_t key, uint32_t *drawn, uint32_t count);
void select_nodes(const EmbeddingModel *model, const float *h, const uint32_t *nodes,
                  uint32_t count, float *rows);

#endif
