/* Sorts lists of distinct nodes, in time that is linear in the list. */
#ifndef DPT_TRAIN_RELATIONS_NODE_SORT_H
#define DPT_TRAIN_RELATIONS_NODE_SORT_H

#include <stdint.h>

/* All bits are clear between lists. */
typedef struct {
    uint64_t *marks;   /* a bit per node */
    uint64_t *summary; /* a bit per word of the marks */
    uint32_t summary_words;
} NodeSorter;

NodeSorter node_sorter_new(uint32_t nodes);
void node_sorter_free(NodeSorter *sorter);

void sort_nodes(const NodeSorter *sorter, uint32_t *list, uint32_t count);

#endif
