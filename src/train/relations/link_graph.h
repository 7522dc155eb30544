/* Builds the ranker's relation graphs: the links between items that the same users interacted with.
 */
#ifndef DPT_TRAIN_RELATIONS_LINK_GRAPH_H
#define DPT_TRAIN_RELATIONS_LINK_GRAPH_H

#include "format/ranker_model.h"

/*
 * Counts only the events of these behaviors, one bit each. The model gives the scales of time and
 * the number of links. Only the items in `selected` get links, or all if it is nullptr.
 */
LinkGraph link_graph_build(const History *history, uint32_t behaviors, const RankerModel *model,
                           const bool *selected);
void link_graph_free(LinkGraph *graph);

/* The peak memory in bytes for building the three graphs in sequence. */
size_t link_graph_memory(Shape shape, size_t events, int threads);

#endif
