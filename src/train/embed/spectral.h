/* Starts the embeddings at the leading singular vectors of Â, without the first. */
#ifndef DPT_TRAIN_EMBED_SPECTRAL_H
#define DPT_TRAIN_EMBED_SPECTRAL_H

#include "train/embed/model.h"

void spectral_start(EmbeddingModel *model, const History *history);

/* An orthonormal basis of the leading right singular vectors of Â, in the host's memory. */
typedef struct {
    int width;
    float *items;             /* [items × width] */
    float leading[LIMIT_DIM]; /* `items` times this is the first singular vector */
} SpectralBasis;

/*
 * Runs `rounds` of subspace iteration from `basis->items`, each with two products by ÂᵀÂ. The basis
 * turns as little as it can, so what was learned on an earlier one still applies.
 */
void refine_spectral_basis(const Device *device, const History *history, int rounds,
                           SpectralBasis *basis);

#endif
