/* The features of each item that come from the catalog: mostly, how items like it are selling. */
#ifndef DPT_RETRIEVERS_POPULARITY_TRAIN_ATTRIBUTE_FEATURES_H
#define DPT_RETRIEVERS_POPULARITY_TRAIN_ATTRIBUTE_FEATURES_H

#include "format/catalog.h"
#include "format/ranker_model.h"

/* TABLE_ATTRIBUTES, from the model's other tables and its tokens. `now` is its end in Unix time. */
Float8 *measure_attributes(const RankerModel *model, const ItemAttributes *attributes, double now);

#endif
