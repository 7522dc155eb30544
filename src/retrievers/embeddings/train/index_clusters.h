/* The clusters of a VectorIndex whose vectors are set. The items' trends in `model` boost them. */
#ifndef DPT_RETRIEVERS_EMBEDDINGS_TRAIN_INDEX_CLUSTERS_H
#define DPT_RETRIEVERS_EMBEDDINGS_TRAIN_INDEX_CLUSTERS_H

#include "train/ranker/index_update.h"

/* The clusters of one cutoff, from which k-means starts at the next. */
typedef struct {
    const char *name; /* of its array in a checkpoint */
    uint32_t item_count;
    uint32_t *assignments; /* [item_count], or nullptr before the first cutoff */
} ClusterState;

/* For a RetrieverTrainer's open_state and close_state. `checkpoint` may be nullptr. */
ClusterState open_cluster_state(const Archive *checkpoint, const char *name, uint32_t item_count);
void close_cluster_state(ClusterState *state, FILE *checkpoint);

/* Without `state`, k-means starts from evenly spaced items. */
void build_clusters(const RankerModel *model, VectorIndex *index, ClusterState *state);

/* Gives the items that are not stale their trained rows again, so that a refresh stores few. */
void restore_trained_vectors(const IndexUpdate *update, const Vectors *trained, Vectors *vectors);

/* Keeps the trained clusters, and puts the items that have moved into `moved_ivf` if they are few.
 */
void update_clusters(const IndexUpdate *update, const VectorIndex *trained,
                     const RankerModel *model, VectorIndex *index);

void free_clusters(VectorIndex *index);

#endif
