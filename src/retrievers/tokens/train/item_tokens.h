/* Turns the attributes of a catalog into weighted tokens, so that all of them compare alike. */
#ifndef DPT_RETRIEVERS_TOKENS_TRAIN_ITEM_TOKENS_H
#define DPT_RETRIEVERS_TOKENS_TRAIN_ITEM_TOKENS_H

#include "format/catalog.h"
#include "format/ranker_model.h"

/* An item keeps its rarest tokens. More describe it better, and slow every score. */
#define ITEM_TOKENS 32u

/* Sets all of the index but `items`, which depends on a history. */
TokenIndex item_tokens_build(const ItemAttributes *attributes);
void item_tokens_free(TokenIndex *tokens);

/* The items of each token, in the order of `ranking`, which holds every item. */
Csr item_tokens_transpose(const Csr *of_item, const uint32_t *ranking);

/* The fraction of the items whose amount is lower, for each item; NaN for NULL. */
float *amount_quantiles(const float *amounts, uint32_t items);

#endif
