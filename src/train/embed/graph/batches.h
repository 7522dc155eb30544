/* The training edges, split into folds. Each step trains on one fold. */
#ifndef DPT_TRAIN_EMBED_GRAPH_BATCHES_H
#define DPT_TRAIN_EMBED_GRAPH_BATCHES_H

#include "train/embed/graph/interactions.h"

/* A longer run of one user's edges is split, so that no row of work is large. */
#define GROUP_SIZE 32u

/* Within a fold, edges are sorted by user. A group is a run of edges of one user. */
typedef struct {
    uint32_t folds;
    uint32_t *fold_edge;  /* [folds + 1] */
    uint32_t *fold_group; /* [folds + 1] */
    uint32_t *group_edge; /* [groups + 1] */
    uint32_t *group_user; /* [groups] */
    uint32_t *user;       /* [edges] */
    uint32_t *item;       /* [edges], as a node */
    uint8_t *behavior;    /* [edges] */
} Batches;

/* `behaviors` has a bit for each behavior to include. */
Batches batches_build(const Interactions *interactions, uint32_t behaviors, Folds folds);

#endif
