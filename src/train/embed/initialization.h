/* The starting values of the parameters. */
#ifndef DPT_TRAIN_EMBED_INITIALIZATION_H
#define DPT_TRAIN_EMBED_INITIALIZATION_H

#include "train/embed/model.h"

/* Everything that stage 1 trains. */
void initialize_model(EmbeddingModel *model, const History *history);

/* W_U and W_I, afresh. */
void initialize_readout(EmbeddingModel *model);

void initialize_prompt(EmbeddingModel *model);

#endif
