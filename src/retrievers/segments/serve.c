#include "retrievers/segments/serve.h"

#include <math.h>

#include "util/regression.h"

/* A calibrated lift has the weight 1. More makes up for a prior count that is too cautious. */
constexpr float MAX_FIELD_WEIGHT = 3;

/* Each of a user's segments gives so many candidates more than k, before they fade. */
constexpr uint32_t EXTRA_CANDIDATE_COUNT = 10;
/* With more segments than this, they divide the candidates among them. */
constexpr uint32_t MAX_FULL_SEGMENT_COUNT = 4;

constexpr uint32_t SEARCH_WIDTH = 32;

static void solve_weights(SegmentQuery *query, const SegmentWeights *fitted, const bool *has_field)
{
    Regression system; /* too large to zero in each call */
    uint32_t indexes[MAX_SEGMENT_FIELDS];
    float solution[MAX_SEGMENT_FIELDS] = {};

    system.count = 0;
    for (uint32_t index = 0; index < fitted->field_count; index++)
        if (has_field[index])
            indexes[system.count++] = index;
    for (int row = 0; row < system.count; row++) {
        system.moments[row] = fitted->moments[indexes[row]];
        for (int column = 0; column <= row; column++)
            system.products[row][column] = fitted->hessian[indexes[row]][indexes[column]];
    }
    regression_solve(&system, SEGMENT_RIDGE, solution);
    for (int row = 0; row < system.count; row++)
        query->weights[indexes[row]] = fminf(fmaxf(solution[row], 0), MAX_FIELD_WEIGHT);
}

void prepare_segment_query(SegmentQuery *query, const SegmentModel *model, AttributeRow attributes,
                           uint32_t history_item_count)
{
    bool has_field[MAX_SEGMENT_FIELDS] = {};

    *query = (SegmentQuery){};
    for (uint32_t n = 0; n < attributes.count && query->token_count < LENGTH(query->tokens); n++) {
        AttributeToken token = attributes.tokens[n];

        if (token < model->counts.columns && model->segments[token].fraction > 0) {
            query->tokens[query->token_count++] = token;
            has_field[model->segments[token].field_index] = true;
        }
    }
    if (query->token_count == 0)
        return;
    query->strength =
        compute_segment_strength(model->weights.half_weight_item_count, history_item_count);
    solve_weights(query, &model->weights, has_field);
}

static uint32_t get_candidates_per_segment(const SegmentQuery *query, uint32_t k)
{
    float share = (float)MAX_FULL_SEGMENT_COUNT / MAX(query->token_count, MAX_FULL_SEGMENT_COUNT);

    return (uint32_t)(query->strength * share * (float)(k + EXTRA_CANDIDATE_COUNT));
}

/*
 * Sets the log lifts of up to SEARCH_WIDTH items. Their binary searches advance together and
 * without branches, so that the cache misses overlap.
 */
static void compute_log_lifts(const SegmentModel *model, const Scored *list, uint32_t count,
                              AttributeToken token, float *log_lifts)
{
    const Csr *counts = &model->counts;
    Segment segment = model->segments[token];
    float prior_count = model->prior_counts[segment.field_index];
    uint32_t edges[SEARCH_WIDTH];
    uint32_t lengths[SEARCH_WIDTH];
    uint32_t max_length = 0;

    /* An item past the last row was added by a refresh. */
    for (uint32_t n = 0; n < count; n++) {
        lengths[n] = list[n].item < counts->rows ? csr_degree(counts, list[n].item) : 0;
        edges[n] = lengths[n] > 0 ? counts->start[list[n].item] : 0;
        max_length = MAX(max_length, lengths[n]);
        __builtin_prefetch(model->user_counts + MIN(list[n].item, counts->rows));
    }
    for (; max_length > 1; max_length -= max_length / 2)
        for (uint32_t n = 0; n < count; n++) {
            uint32_t half = lengths[n] / 2;

            edges[n] += half & -(uint32_t)(counts->column[edges[n] + half] <= token);
            lengths[n] -= half;
        }
    for (uint32_t n = 0; n < count; n++)
        log_lifts[n] = lengths[n] > 0
                           ? counts->weight[edges[n]] * (float)(counts->column[edges[n]] == token)
                           : 0;
    for (uint32_t n = 0; n < count; n++)
        if (list[n].item < counts->rows)
            log_lifts[n] =
                logf((log_lifts[n] + prior_count) /
                     (segment.fraction * model->user_counts[list[n].item] + prior_count));
}

float compute_log_lift(const SegmentModel *model, uint32_t item, AttributeToken token)
{
    float log_lift;

    compute_log_lifts(model, &(Scored){.item = item}, 1, token, &log_lift);
    return log_lift;
}

void add_segment_scores(const SegmentQuery *query, const SegmentModel *model, Scored *list,
                        uint32_t count)
{
    for (const AttributeToken *token = query->tokens; token < query->tokens + query->token_count;
         token++) {
        float weight = query->strength * query->weights[model->segments[*token].field_index];

        for (uint32_t first = 0; weight > 0 && first < count; first += SEARCH_WIDTH) {
            uint32_t width = MIN(SEARCH_WIDTH, count - first);
            float log_lifts[SEARCH_WIDTH];

            compute_log_lifts(model, list + first, width, *token, log_lifts);
            for (uint32_t n = 0; n < width; n++)
                list[first + n].score += weight * log_lifts[n];
        }
    }
}

static void prepare_query(Ranker *ranker, const UserContext *context)
{
    prepare_segment_query(ranker->states[RETRIEVER_segments], &ranker->model.segments,
                          context->attributes, ranker->profile.count);
}

static uint32_t get_max_candidates(const Ranker *ranker, uint32_t k)
{
    const SegmentQuery *query = ranker->states[RETRIEVER_segments];

    return query->token_count * get_candidates_per_segment(query, k);
}

void retrieve_segment_candidates(const SegmentQuery *query, const SegmentModel *model,
                                 ItemFilter *filter, CandidateList *list)
{
    for (uint32_t n = 0; n < query->token_count; n++) {
        const uint32_t *start = model->candidates.start + query->tokens[n];
        uint32_t end = list->count + get_candidates_per_segment(query, list->k);

        for (uint32_t edge = start[0]; edge < start[1] && list->count < end; edge++)
            append_candidate(list, filter, model->candidates.column[edge]);
    }
}

static void retrieve_candidates(Ranker *ranker, CandidateList *list)
{
    retrieve_segment_candidates(ranker->states[RETRIEVER_segments], &ranker->model.segments,
                                &ranker->filter, list);
}

static void adjust_scores(const Ranker *ranker, Scored *list, uint32_t count)
{
    add_segment_scores(ranker->states[RETRIEVER_segments], &ranker->model.segments, list, count);
}

const Retriever segments_retriever = {
    .state_bytes = sizeof(SegmentQuery),
    .prepare_query = prepare_query,
    .get_max_candidates = get_max_candidates,
    .retrieve = retrieve_candidates,
    .adjust_scores = adjust_scores,
};
