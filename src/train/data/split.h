/*
 * What training hides from the stages, so that the ranker can be fitted and judged on purchases
 * that no vector has met. That is all after a cut in time or, where the log cannot be cut, the last
 * purchase of some users.
 */
#ifndef DPT_TRAIN_DATA_SPLIT_H
#define DPT_TRAIN_DATA_SPLIT_H

#include "protocol/options.h"
#include "train/data/cuts.h"
#include "train/data/history_build.h"

/* What a split by user makes of an event. */
typedef enum {
    MARK_SEEN,
    MARK_HIDDEN,
    MARK_HELD_OUT,
    MARK_DISCOVERY /* held out, with all of the user's other events on the item hidden */
} Mark;

typedef struct {
    uint32_t user;
    uint32_t item;
    bool discovery; /* the user has no seen event on the item */
} HeldOut;

typedef struct {
    Cuts cuts;
    const uint8_t *marks; /* [events] when there are no cuts */
    NegativeBehaviors negative;
    bool *junk;   /* [users] see accounts.h */
    History seen; /* all that the stages may learn from; of the same shape */

    /* Hidden purchases in a random order, at most one per user. The first ones only validate. */
    HeldOut *cases;
    uint32_t count;
    uint32_t validation_count;
} Split;

Split split_choose(const History *history, NegativeBehaviors negative, const Options *options);

/* The events that no stage learns from, and those and the hidden ones, which `seen` lacks. */
Omission get_ignored_events(const Split *split);
Omission get_unseen_events(const Split *split);

/* A split is stored with stage 1, so that it stays the same when a user is erased. */
void split_put(FILE *file, const Split *split, const History *history);
Split split_open(const Archive *stage1, const History *history, NegativeBehaviors negative,
                 const Options *options);

void split_free(Split *split);

#endif
