/* The serving half of the evidence from users' attributes. See retrievers/segments/stored.h. */
#ifndef DPT_RETRIEVERS_SEGMENTS_SERVE_H
#define DPT_RETRIEVERS_SEGMENTS_SERVE_H

#include "format/user_attributes.h"
#include "retrievers/retriever.h"
#include "retrievers/segments/stored.h"

/* A user's segments. A query without tokens leaves the scores and the candidates unchanged. */
typedef struct {
    Float8 weights; /* by field index */
    float strength; /* from 1 for a user without events toward 0 */
    uint32_t token_count;
    AttributeToken tokens[MAX_SEGMENT_FIELDS * LIMIT_FIELD_SLOTS];
} SegmentQuery;

static inline float compute_segment_strength(float half_weight_item_count,
                                             uint32_t history_item_count)
{
    return half_weight_item_count / (half_weight_item_count + (float)history_item_count);
}

void prepare_segment_query(SegmentQuery *query, const SegmentModel *model, AttributeRow attributes,
                           uint32_t history_item_count);

void retrieve_segment_candidates(const SegmentQuery *query, const SegmentModel *model,
                                 ItemFilter *filter, CandidateList *list);

/* The token's segment must have a fraction above zero. */
float compute_log_lift(const SegmentModel *model, uint32_t item, AttributeToken token);

void add_segment_scores(const SegmentQuery *query, const SegmentModel *model, Scored *list,
                        uint32_t count);

#endif
