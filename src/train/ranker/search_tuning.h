/* Chooses how much of its search each retriever needs, for one index and its fitted network. */
#ifndef DPT_TRAIN_RANKER_SEARCH_TUNING_H
#define DPT_TRAIN_RANKER_SEARCH_TUNING_H

#include "format/ranker_model.h"

/* The queries are a sample of the users of `history`, except those marked in `is_outlier`. */
SearchFractions tune_search_fractions(const RankerModel *model, const History *history,
                                      const bool *is_outlier);

#endif
