/* The user × item matrices R_b, in which repeated events count once. */
#ifndef DPT_TRAIN_EMBED_GRAPH_INTERACTIONS_H
#define DPT_TRAIN_EMBED_GRAPH_INTERACTIONS_H

#include "device/kernel/fold.h"
#include "format/csr.h"
#include "format/history.h"
#include "format/limits.h"

typedef struct {
    Shape shape;
    Csr of[LIMIT_BEHAVIORS];
} Interactions;

typedef struct {
    bool shared_degrees; /* D sums over all behaviors; otherwise each has its own */
    float smoothing;     /* added to every degree */
    float scale;
    Folds folds;
} Normalization;

/* An edge weighs (1 + k / 4)^-recency, where k edges of its row are newer, up to 1,023. */
Interactions interactions_build(const History *history, double recency);

/* The same from the matrices of build_edges_by_behavior, which it takes over. */
Interactions interactions_from_edges(Shape shape, const Csr *edges, double recency);

/* Makes each matrix scale · D_U^-½ R_b D_I^-½, and marks the folds. Degrees sum the weights. */
void interactions_normalize(Interactions *interactions, const Normalization *normalization);

/* The sum over the behaviors whose bits are set. */
Csr interactions_sum(const Interactions *interactions, uint32_t behaviors);

size_t interactions_edges(const Interactions *interactions, uint32_t behaviors);

void interactions_free(Interactions *interactions);

#endif
