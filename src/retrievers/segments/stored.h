/*
 * What the users of each segment prefer. A segment is the users who have one token of
 * format/user_attributes.h. Its lift for an item is
 *
 *     (count + prior_count) / (expected count + prior_count)
 *
 * where `count` of the item's users are in the segment. The weighted log lifts add to the score.
 */
#ifndef DPT_RETRIEVERS_SEGMENTS_STORED_H
#define DPT_RETRIEVERS_SEGMENTS_STORED_H

#include "format/csr.h"
#include "util/simd.h"

/* The lifts are fitted after the network, so they are no features of it. */
#define SEGMENT_GROUPS(GROUP)

/* The most informative fields each get one index of a Float8 vector. */
constexpr uint32_t MAX_SEGMENT_FIELDS = SIMD_WIDTH;

/* The L2 regularization of the fields' weights, in purchases. */
constexpr double SEGMENT_RIDGE = 4;

/*
 * The weights solve (hessian + SEGMENT_RIDGE I) w = moments. Each call solves this for the fields
 * that its user has, so that a country counts for more when the city is unknown.
 */
typedef struct {
    uint32_t field_count; /* 0 if no field predicts purchases */
    uint32_t fields[MAX_SEGMENT_FIELDS];
    float hessian[MAX_SEGMENT_FIELDS][MAX_SEGMENT_FIELDS]; /* the lower triangle */
    float moments[MAX_SEGMENT_FIELDS];
    float half_weight_item_count; /* the number of items in a history that halves the weights */
} SegmentWeights;

typedef struct {
    float fraction;       /* of all pairs of user and item; 0 for a segment that is not used */
    uint32_t field_index; /* into SegmentWeights.fields */
} Segment;

/* All zero for a model without one. A refresh keeps it as it was trained. */
typedef struct {
    SegmentWeights weights;
    Float8 prior_counts;      /* by field index */
    const Segment *segments;  /* [counts.columns] by token */
    const float *user_counts; /* [counts.rows] by item */
    Csr counts;               /* items × tokens; rows sorted */
    Csr candidates;           /* tokens × items, by descending score for an anonymous user */
} SegmentModel;

void segment_weights_put(FILE *file, const SegmentWeights *weights);
SegmentWeights segment_weights_view(const Archive *archive);

#endif
