/*
 * An index is a RankerModel that every retriever's trainer has built from the events up to a cutoff
 * time. The replay builds one for each of its cutoffs. A training ends with one for all events,
 * which is stored and serves, and a refresh builds another.
 */
#ifndef DPT_TRAIN_RANKER_INDEX_H
#define DPT_TRAIN_RANKER_INDEX_H

#include "device/device.h"
#include "format/catalog.h"
#include "protocol/options.h"
#include "retrievers/segments/train/segment_counts.h"
#include "train/ranker/index_update.h"

/* What all indexes of a run share. */
typedef struct {
    const History *history;
    const bool *junk; /* [users] the outliers, whose events are left out */
    RankerConstants constants;
    Vectors vectors;
    double trained_until; /* the vectors were trained on no later event */

    const ItemAttributes *attributes; /* NULL without a catalog */
    TokenIndex tokens;                /* from item_tokens_build */
    double time_unit;                 /* in seconds; 0 when the times are not of the calendar */

    HistoryAttributes users;

    /* A refresh has none of these four. */
    const Options *options;
    const Device *device;
    uint32_t cutoff_count;         /* of the replay */
    void *states[RETRIEVER_COUNT]; /* see RetrieverTrainer.open_state */

    const IndexUpdate *update; /* NULL unless it is a refresh */
} IndexSource;

/* These enclose the calls of index_build in one step of a training. */
void open_retriever_states(IndexSource *source, const Archive *checkpoint);
void close_retriever_states(IndexSource *source, FILE *checkpoint);

/* The model borrows the network, and the source's history, user vectors and tokens. */
RankerModel index_build(const IndexSource *source, double until, const Network *network);
void index_free(RankerModel *model);

/* Gives the model another network, and orders its items by that. */
void index_set_network(RankerModel *model, const Network *network);

/* The peak memory of index_build in bytes, including its result. */
size_t index_memory(Shape shape, size_t events, size_t stride, int threads);

#endif
