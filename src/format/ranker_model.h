/* All that the ranker reads: its constants, its network, and the part of each retriever. */
#ifndef DPT_FORMAT_RANKER_MODEL_H
#define DPT_FORMAT_RANKER_MODEL_H

#include "format/ranker_weights.h"
#include "format/search_fractions.h"

#define RETRIEVER_MEMBER(name, Model, ...) Model name;

typedef struct {
    Shape shape;
    RankerConstants constants;
    Network network;
    SearchFractions search_fractions;
    double end; /* the time of the newest event in the index, or NO_TIME */

    RETRIEVERS(RETRIEVER_MEMBER) /* such as `LinkModel links` */
} RankerModel;

void ranker_model_put(FILE *file, const RankerModel *model);

/* A read-only view, in constant time. Only ranker_model_check makes it safe to follow. */
RankerModel ranker_model_view(const Archive *archive);
void ranker_model_check(const RankerModel *model);

/* The check for the view of an overlay, whose base has passed ranker_model_check. */
void ranker_model_check_changes(const RankerModel *model, const RankerModel *checked);

/* The neighbors' events are stored in the history. Until this call, a view ranks without them. */
void ranker_model_use_history(RankerModel *model, const History *history);

#endif
