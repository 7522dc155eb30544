/* Edges for the decoder, as pairs of slots. */
#ifndef DPT_TRAIN_EMBED_LAYERS_PAIRS_H
#define DPT_TRAIN_EMBED_LAYERS_PAIRS_H

#include "train/embed/graph/batches.h"
#include "train/embed/model.h"

typedef struct {
    uint32_t count;
    uint32_t slot_count[SIDES];
    const Pair *pairs;
    const Slot *slots;            /* those of users first */
    const PairRange *of_behavior; /* [behaviors], in a sample */
} Pairs;

/* For each fold, the sample of its edges that the decoder trains on. The array is from host_alloc.
 */
Pairs *pairs_of_folds(Arena *arena, const EmbeddingModel *model, const Batches *batches);

/* One pair per event, in their order. Those of the target are placeholders. */
Pairs pairs_of_events(Arena *arena, const EmbeddingModel *model, const History *history);

#endif
