/*
 * All graphs of the encoder stacked into one matrix, so that a layer is one sparse product. Only
 * channels with edges get a row, so a rare behavior costs next to nothing.
 */
#ifndef DPT_TRAIN_EMBED_GRAPH_CHANNELS_H
#define DPT_TRAIN_EMBED_GRAPH_CHANNELS_H

#include "device/kernel/channel.h"
#include "format/relations.h"
#include "train/embed/graph/interactions.h"

typedef struct {
    uint32_t *first; /* [nodes + 1]: each node's channels, in the order of their kinds */
    uint8_t *kind;   /* [channels] */
    Csr matrix;      /* channels × nodes; an item's interactions are sorted by user */
    bool has_item_relations;
} Channels;

/* Takes normalized interactions, and normalizes each row of the relations to sum to 1. */
Channels channels_build(const Interactions *interactions, const Relations *relations);

#endif
