/* A user × item matrix on the device, applied in both directions. */
#ifndef DPT_TRAIN_EMBED_LAYERS_BIPARTITE_H
#define DPT_TRAIN_EMBED_LAYERS_BIPARTITE_H

#include "device/device.h"
#include "train/embed/graph/interactions.h"

typedef struct {
    Sparse by_user;
    Sparse by_item;
} Bipartite;

/* The sum over the behaviors whose bits are set. */
Bipartite bipartite_upload(Arena *arena, const Interactions *interactions, uint32_t behaviors);

/* Users get R · items and items get Rᵀ · users. `product` names all but the matrix. */
void bipartite_multiply(const Device *device, const Bipartite *graph, Spmm product);

#endif
