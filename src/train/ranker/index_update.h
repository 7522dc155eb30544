/*
 * What an index reuses from the trained one that it refreshes. Links and vectors are computed
 * anew only for items whose events have changed noticeably, which saves time and keeps the
 * version's overlay small.
 */
#ifndef DPT_TRAIN_RANKER_INDEX_UPDATE_H
#define DPT_TRAIN_RANKER_INDEX_UPDATE_H

#include "format/ranker_model.h"

typedef struct {
    RankerModel trained;
    /* Each is [items of the new index], and true for a new item. */
    bool *changed;       /* an event was added or removed */
    bool *stale;         /* enough of them were, or the item has none and other tokens */
    bool *stale_sales;   /* the same for the purchases */
    bool keeps_features; /* of the items that have not changed */
} IndexUpdate;

/* `tokens` are those of the current catalog. */
IndexUpdate index_update_new(const RankerModel *trained, const History *before, const History *now,
                             const TokenIndex *tokens);
void index_update_free(IndexUpdate *update);

/* The trained vectors in new arrays of the given shape, with zeros for new users and items. */
Vectors copy_trained_vectors(const IndexUpdate *update, Shape shape);

/* Without a fitted ranker the trained vectors are the scores, so only new items get one. */
void fold_in_new_items(const IndexUpdate *update, const History *history, Vectors vectors);

/* Gives each new user the direction of the sum of that user's items. */
void fold_in_new_users(const IndexUpdate *update, const History *history, Vectors vectors);

#endif
