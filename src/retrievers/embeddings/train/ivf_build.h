/* Groups the items' vectors by k-means, for ivf_search. */
#ifndef DPT_RETRIEVERS_EMBEDDINGS_TRAIN_IVF_BUILD_H
#define DPT_RETRIEVERS_EMBEDDINGS_TRAIN_IVF_BUILD_H

#include "retrievers/embeddings/ivf.h"

/*
 * Unless `assignments` is nullptr, `*assignments` gets each item's cluster, and the caller frees
 * it. If it holds those of an earlier call with as many items, k-means starts from them.
 */
IvfIndex ivf_build(Vectors vectors, uint32_t items, const float *boosts, uint32_t **assignments);

/* Keeps the former clusters, and finds one for each moved item. All new items count as moved. */
IvfIndex ivf_update(Vectors vectors, uint32_t items, const float *boosts, const IvfIndex *previous,
                    const bool *moved);

void ivf_free(IvfIndex *clusters);

#endif
