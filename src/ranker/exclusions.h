/* Removes from the ranker's filter what the user rejected, and purchases that are not due. */
#ifndef DPT_RANKER_EXCLUSIONS_H
#define DPT_RANKER_EXCLUSIONS_H

#include "ranker/scoring.h"

/* In all of these, `variants` is as in Restrictions, and an item's variants are blocked with it. */

void block_product(Ranker *ranker, const ColumnIndex *variants, uint32_t item);
void block_products(Ranker *ranker, const ColumnIndex *variants, ItemList items);

/* Only a later sign of interest in an item takes its rejection back. */
void block_basket_and_rejections(Ranker *ranker, const UserContext *context,
                                 const ColumnIndex *variants);

/* `ranker->profile` must be set for the context, since it holds the user's habits. */
void block_purchases(Ranker *ranker, const UserContext *context, Exclusion exclusion,
                     const ColumnIndex *variants);

#endif
