/* The queries that a shop would have made in one period, with what was then really bought. */
#ifndef DPT_TRAIN_RANKER_QUERIES_H
#define DPT_TRAIN_RANKER_QUERIES_H

#include "ranker/item_filter.h"
#include "train/data/split.h"

typedef enum {
    REPLAY_AHEAD,            /* at the cutoff, for the whole period */
    REPLAY_LIVE,             /* just before an order */
    REPLAY_BASKET,           /* with a part of an order, for the rest */
    REPLAY_ANONYMOUS_BASKET, /* the same without the user's events */
    REPLAY_ANONYMOUS,        /* for an order, without any events */
    REPLAY_DISCOVERY, /* for one purchase, with all else up to its time but nothing of its item */
    REPLAY_KIND_COUNT
} ReplayKind;

typedef struct {
    ReplayKind kind;
    uint32_t user;
    uint32_t first; /* the purchases are among these events of the history */
    uint32_t end;
    uint64_t key; /* for its random choices */
} ReplayQuery;

/* The time after one cutoff, or all that a split by user holds out. */
typedef struct {
    const History *history;
    const Split *split;
    uint32_t number;
    ItemFilter known;     /* the items that a model trained at the cutoff would have had */
    ItemFilter listable;  /* those of them that it could have listed */
    ItemFilter unseen;    /* those of the listable ones that only the catalog knew */
    ReplayQuery *queries; /* in a random order */
    uint32_t count;
} Period;

/* Draws up to `max_count` queries. `listed` is that of the catalog, or NULL. */
Period open_period(const History *history, const Split *split, uint32_t number,
                   const RankerModel *index, const uint8_t *listed, uint32_t max_count,
                   uint64_t seed);
void free_period(Period *period);

/* A query as the ranker takes it. */
typedef struct {
    UserContext context;
    ItemList bought; /* distinct, rising; they may be unknown */
} LabeledQuery;

LabeledQuery open_labeled_query(const Period *period, const ReplayQuery *query);
void free_labeled_query(LabeledQuery *labeled);

#endif
