/* The features of each item that come from the events of all users. */
#ifndef DPT_RETRIEVERS_POPULARITY_TRAIN_ITEM_FEATURES_H
#define DPT_RETRIEVERS_POPULARITY_TRAIN_ITEM_FEATURES_H

#include "format/ranker_model.h"

/* Sets TABLE_COUNTS, TABLE_SALES and TABLE_LIFE, as of the model's end. */
void measure_items(const History *history, RankerModel *model);

size_t item_features_memory(Shape shape);

#endif
