/* Counts, up to a cutoff time, how many users of each segment showed interest in each item. */
#ifndef DPT_RETRIEVERS_SEGMENTS_TRAIN_SEGMENT_COUNTS_H
#define DPT_RETRIEVERS_SEGMENTS_TRAIN_SEGMENT_COUNTS_H

#include "format/names.h"
#include "format/ranker_model.h"

/* The attributes of the history's users. All zero without a table of users. */
typedef struct {
    UserAttributes attributes;
    const uint32_t *rows; /* [users] into the trained table, or ID_UNKNOWN */
} HistoryAttributes;

/* `names` is the part "ids", or nullptr. The caller frees `rows`. */
HistoryAttributes open_history_attributes(const Archive *names);

static inline AttributeRow get_user_attributes(const HistoryAttributes *users, uint32_t user)
{
    return get_attribute_row(&users->attributes, ATTRIBUTES_TRAINED, users->rows[user]);
}

typedef struct {
    const History *history;
    const bool *is_outlier; /* [users] */
    double cutoff_time;
    const HistoryAttributes *users;
} SegmentInput;

/*
 * Builds the segments of weights->fields. If `weights` is nullptr, it selects the fields whose
 * segments differ most significantly, if any do, and gives each the weight 1.
 */
SegmentModel count_segments(const SegmentInput *input, const RankerModel *model,
                            const SegmentWeights *weights);

/* Sets the candidates of model->segments, by the scores of the model's network. */
void rank_segment_candidates(RankerModel *model);

void free_segment_model(SegmentModel *segments);

#endif
