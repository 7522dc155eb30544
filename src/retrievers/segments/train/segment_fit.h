/*
 * Fits how much users' attributes add to the scores of a finished network. The network never sees
 * them, so attributes that predict nothing leave every list exactly as it is without them.
 */
#ifndef DPT_RETRIEVERS_SEGMENTS_TRAIN_SEGMENT_FIT_H
#define DPT_RETRIEVERS_SEGMENTS_TRAIN_SEGMENT_FIT_H

#include "retrievers/segments/train/segment_counts.h"
#include "train/ranker/queries.h"

/* `input` and `index` end at the cutoff time at which the period begins. */
SegmentWeights fit_segment_weights(const SegmentInput *input, const RankerModel *index,
                                   const Period *period);

#endif
