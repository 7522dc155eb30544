/* Scores edges with the trained decoder, to find the noise. */
#ifndef DPT_TRAIN_EMBED_STAGES_DENOISE_H
#define DPT_TRAIN_EMBED_STAGES_DENOISE_H

#include "train/embed/layers/encoder.h"

/*
 * p for each event of the history, in memory from host_alloc. It is 0 for the target. Where
 * training hid its positives, each edge is scored while hidden, or it would be its own evidence.
 * Each pass through the encoder hides and scores `folds_per_pass` folds.
 */
float *compute_edge_probabilities(const Encoder *encoder, Folds folds, uint32_t folds_per_pass,
                                  const History *history);

#endif
