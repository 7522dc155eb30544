/*
 * Fits the ranker by replaying time. At each cut it indexes the past, asks what a shop would ask,
 * and learns from what was bought next. The last period is scored before the network meets it.
 */
#ifndef DPT_TRAIN_RANKER_REPLAY_H
#define DPT_TRAIN_RANKER_REPLAY_H

#include "train/ranker/backtest.h"
#include "train/ranker/index.h"
#include "train/ranker/weights.h"

typedef struct {
    RankerConstants constants;
    Weights *weights; /* the caller frees them */
    Backtests backtests;
    SegmentWeights segment_weights;
} Replay;

/* The source's vectors are those of split->seen. Of its constants, only `noisy` is read. */
Replay run_replay(IndexSource source, const Split *split, const Options *options);

/* The most bytes that a replay allocates at once. */
size_t estimate_replay_memory(Shape shape, size_t events, size_t purchases, size_t stride,
                              const Options *options);

#endif
