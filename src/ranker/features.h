/* A batch of items, whose features the retrievers compute one group at a time. */
#ifndef DPT_RANKER_FEATURES_H
#define DPT_RANKER_FEATURES_H

#include "ranker/profile.h"

/* One pass over the query's links serves this many items. */
#define SCORE_BATCH 768u

/* The most rows of one column. With the network's sums they fit the first-level cache. */
#define COLUMN_ROWS 64u

typedef struct {
    const HistoryItem *history_items[1 + SCORE_BATCH]; /* by row plus one */
    GroupSet groups; /* those that may be other than zero for some row */
    const Scored *list;
    uint32_t count;
} ItemBatch;

/* One group's values for some rows of a batch. */
typedef struct {
    Float8 values[COLUMN_ROWS]; /* set only where present */
    uint64_t present;           /* a bit for each row; the others are all zero */
} FeatureColumn;

/* Sets `ranker->batch` to up to SCORE_BATCH distinct items. */
void open_item_batch(Ranker *ranker, const Scored *list, uint32_t count);

/* For the rows [first, first + count). A group about the user needs only one row. */
void compute_feature_column(const Ranker *ranker, FeatureGroup group, uint32_t first,
                            uint32_t count, FeatureColumn *column);

/* The user's events on the item of this row, or nullptr if there are none. */
static inline const HistoryItem *get_history_item(const ItemBatch *batch, uint32_t row)
{
    return batch->history_items[row + 1];
}

/* A bit for each of the first `count` rows, which are at most COLUMN_ROWS. */
static inline uint64_t get_row_mask(uint32_t count)
{
    return count < COLUMN_ROWS ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

#endif
