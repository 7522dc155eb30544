/*
 * Both fits maximize the likelihood of a query's purchases under a softmax over its candidates. The
 * first finds the fields' weights for users without events, and the second how fast they fade.
 */
#include "retrievers/segments/train/segment_fit.h"

#include "ranker/candidates.h"
#include "retrievers/segments/serve.h"
#include "util/regression.h"

constexpr uint32_t MAX_QUERIES = 4000;
/* The k for which candidates are gathered. An anonymous user has few sources of them. */
constexpr uint32_t ANONYMOUS_K = 60;
constexpr uint32_t HISTORY_K = 10;

constexpr int NEWTON_STEP_COUNT = 12;
/* The Wald statistic must exceed the number of fields by this much. */
constexpr double MIN_SIGNIFICANCE = 4;

/* half_weight_item_count is 2 to a power in this range, with a normal prior on the power. */
constexpr int MIN_FADE_EXPONENT = -3;
constexpr int FADE_COUNT = 9;
constexpr double PRIOR_FADE_EXPONENT = 1;
constexpr double PRIOR_FADE_VARIANCE = 4;

/* The log lifts, and then the network's score, whose coefficient corrects its temperature. */
constexpr int FEATURE_COUNT = MAX_SEGMENT_FIELDS + 1;
constexpr int SCORE_FEATURE = MAX_SEGMENT_FIELDS;

typedef struct {
    float features[FEATURE_COUNT];
    float purchase_weight;
} Candidate;

typedef struct {
    Candidate *candidates; /* nullptr unless one of them was bought */
    uint32_t count;
    float purchase_weight; /* their sum */
    uint32_t history_item_count;
    Float8 field_weights;
} Query;

typedef struct {
    const SegmentInput *input;
    const Period *period;
    RankerModel model;
    const ReplayQuery **cases;
    uint32_t case_count;
} SegmentFit;

static bool contains_item(ItemList sorted, uint32_t item)
{
    for (; sorted.count > 1; sorted.count -= sorted.count / 2)
        sorted.items += sorted.items[sorted.count / 2] <= item ? sorted.count / 2 : 0;
    return sorted.count > 0 && *sorted.items == item;
}

static Query describe_candidates(Ranker *ranker, const SegmentQuery *segments, Scored *list,
                                 uint32_t count, ItemList bought)
{
    const SegmentModel *model = &ranker->model.segments;
    uint32_t purchase_count = 0;

    for (uint32_t n = 0; n < count; n++)
        purchase_count += contains_item(bought, list[n].item);
    if (purchase_count == 0)
        return (Query){};

    /* The purchases of one query are correlated. */
    Query query = {NEW(Candidate, count), count, sqrtf((float)purchase_count),
                   ranker->profile.count, segments->weights};

    score_items(ranker, list, count);
    for (uint32_t n = 0; n < count; n++) {
        Candidate *candidate = &query.candidates[n];

        for (const AttributeToken *token = segments->tokens;
             token < segments->tokens + segments->token_count; token++)
            candidate->features[model->segments[*token].field_index] +=
                compute_log_lift(model, list[n].item, *token);
        candidate->features[SCORE_FEATURE] = list[n].score;
        if (contains_item(bought, list[n].item))
            candidate->purchase_weight = 1 / query.purchase_weight;
    }
    return query;
}

/* The counts include the user's own items, which an anonymous query must not benefit from. */
static void block_counted_items(const SegmentInput *input, uint32_t user, ItemFilter *filter)
{
    const History *history = input->history;
    uint32_t end = history_after(history, user, input->cutoff_time);

    for (uint32_t n = history->start[user]; n < end; n++)
        item_filter_block(filter, history->events[n].item);
}

static Query build_query(const SegmentFit *fit, const ReplayQuery *source, bool is_anonymous,
                         Ranker *ranker, Scored *list)
{
    LabeledQuery labeled = open_labeled_query(fit->period, source);
    UserContext context = is_anonymous ? (UserContext){.user = NO_USER} : labeled.context;
    const SegmentModel *model = &fit->model.segments;
    uint32_t k = is_anonymous ? ANONYMOUS_K : HISTORY_K;
    SegmentQuery segments;
    Query query = {};

    item_filter_copy(&ranker->filter, &fit->period->listable);
    if (is_anonymous)
        block_counted_items(fit->input, source->user, &ranker->filter);
    ranker_set_user(ranker, &context);
    prepare_segment_query(&segments, model, get_user_attributes(fit->input->users, source->user),
                          ranker->profile.count);
    if (segments.token_count > 0) {
        CandidateList candidates = {
            .items = list, .count = gather_candidates(ranker, k, list), .k = k};

        retrieve_segment_candidates(&segments, model, &ranker->filter, &candidates);
        query = describe_candidates(ranker, &segments, list, candidates.count, labeled.bought);
    }
    free_labeled_query(&labeled);
    return query;
}

static Query *build_queries(const SegmentFit *fit, bool is_anonymous)
{
    Query *queries = NEW(Query, fit->case_count);

#pragma omp parallel
    {
        Ranker *ranker = ranker_new(&fit->model);
        Scored *list = NEW(Scored, (size_t)fit->model.shape.items + 1);

#pragma omp for schedule(dynamic, 16)
        for (uint32_t n = 0; n < fit->case_count; n++)
            queries[n] = build_query(fit, fit->cases[n], is_anonymous, ranker, list);
        host_free(list);
        ranker_free(ranker);
    }
    return queries;
}

static void free_queries(Query *queries, uint32_t count)
{
    for (uint32_t n = 0; n < count; n++)
        host_free(queries[n].candidates);
    host_free(queries);
}

static float multiply_features(const float *features, const float *coefficients)
{
    float sum = 0;

    for (int n = 0; n < FEATURE_COUNT; n++)
        sum += coefficients[n] * features[n];
    return sum;
}

static double compute_logit(const Candidate *candidate, const float *coefficients)
{
    return candidate->features[SCORE_FEATURE] +
           multiply_features(candidate->features, coefficients);
}

static double compute_log_partition(const Query *query, const float *coefficients)
{
    double max = -INFINITY;
    double sum = 0;

    for (uint32_t n = 0; n < query->count; n++)
        max = MAX(compute_logit(&query->candidates[n], coefficients), max);
    for (uint32_t n = 0; n < query->count; n++)
        sum += exp(compute_logit(&query->candidates[n], coefficients) - max);
    return max + log(sum);
}

/* Adds the query's part of the equations whose solution is the next Newton iterate. */
static void add_newton_terms(const Query *query, const float *coefficients, Regression *system)
{
    double log_partition = compute_log_partition(query, coefficients);
    double *probabilities = NEW(double, query->count);
    double mean[FEATURE_COUNT] = {};

    for (uint32_t n = 0; n < query->count; n++) {
        probabilities[n] = exp(compute_logit(&query->candidates[n], coefficients) - log_partition);
        for (int index = 0; index < FEATURE_COUNT; index++)
            mean[index] += probabilities[n] * query->candidates[n].features[index];
    }
    for (uint32_t n = 0; n < query->count; n++) {
        float centered[FEATURE_COUNT];

        for (int index = 0; index < FEATURE_COUNT; index++) {
            centered[index] = (float)(query->candidates[n].features[index] - mean[index]);
            system->moments[index] += query->candidates[n].purchase_weight * centered[index];
        }
        regression_add(system, centered, multiply_features(centered, coefficients),
                       query->purchase_weight * probabilities[n]);
    }
    host_free(probabilities);
}

/* Leaves the last Hessian in `system`. A step is at most 1 long, since a full one can diverge. */
static void maximize_likelihood(const Query *queries, uint32_t count, float *coefficients,
                                Regression *system)
{
    for (int step = 0; step < NEWTON_STEP_COUNT; step++) {
        float next[FEATURE_COUNT] = {};
        float length = 0;

        *system = (Regression){.count = FEATURE_COUNT};
        for (const Query *query = queries; query < queries + count; query++)
            if (query->candidates)
                add_newton_terms(query, coefficients, system);
        regression_solve(system, SEGMENT_RIDGE, next);
        for (int n = 0; n < FEATURE_COUNT; n++)
            length = fmaxf(fabsf(next[n] - coefficients[n]), length);
        for (int n = 0; n < FEATURE_COUNT; n++)
            coefficients[n] += (next[n] - coefficients[n]) / fmaxf(length, 1);
        if (length < 0.01f)
            return;
    }
}

/* Returns false if the lifts predict the period's purchases no better than chance. */
static bool fit_field_weights(const SegmentFit *fit, SegmentWeights *weights)
{
    Query *queries = build_queries(fit, true);
    float coefficients[FEATURE_COUNT] = {};
    double wald_statistic = 0;
    Regression system;

    maximize_likelihood(queries, fit->case_count, coefficients, &system);
    free_queries(queries, fit->case_count);

    /* Serving keeps the network's score as it is, which gives the same order. */
    double slope = fmax(1 + coefficients[SCORE_FEATURE], 0.5);

    for (uint32_t row = 0; row < weights->field_count; row++) {
        double product = 0;

        for (uint32_t column = 0; column < weights->field_count; column++) {
            weights->hessian[row][column] = (float)system.products[row][column];
            product += system.products[MAX(row, column)][MIN(row, column)] * coefficients[column];
        }
        wald_statistic += fmaxf(coefficients[row], 0) * product;
        weights->moments[row] = (float)((product + SEGMENT_RIDGE * coefficients[row]) / slope);
    }
    return wald_statistic >= weights->field_count + MIN_SIGNIFICANCE;
}

static double compute_faded_likelihood(const Query *query, float half_weight_item_count)
{
    float coefficients[FEATURE_COUNT] = {};

    *(Float8 *)coefficients =
        query->field_weights *
        compute_segment_strength(half_weight_item_count, query->history_item_count);

    double likelihood = -query->purchase_weight * compute_log_partition(query, coefficients);

    for (uint32_t n = 0; n < query->count; n++)
        likelihood += query->candidates[n].purchase_weight *
                      compute_logit(&query->candidates[n], coefficients);
    return likelihood;
}

static float fit_fade(const SegmentFit *fit)
{
    Query *queries = build_queries(fit, false);
    double best_posterior = -INFINITY;
    float best = 1;

    for (int exponent = MIN_FADE_EXPONENT; exponent < MIN_FADE_EXPONENT + FADE_COUNT; exponent++) {
        double posterior = -pow(exponent - PRIOR_FADE_EXPONENT, 2) / (2 * PRIOR_FADE_VARIANCE);

        for (const Query *query = queries; query < queries + fit->case_count; query++)
            if (query->candidates)
                posterior += compute_faded_likelihood(query, ldexpf(1, exponent));
        if (posterior > best_posterior) {
            best_posterior = posterior;
            best = ldexpf(1, exponent);
        }
    }
    free_queries(queries, fit->case_count);
    return best;
}

static void select_cases(SegmentFit *fit)
{
    const Period *period = fit->period;

    fit->cases = NEW(const ReplayQuery *, MAX_QUERIES);
    for (const ReplayQuery *next = period->queries;
         next < period->queries + period->count && fit->case_count < MAX_QUERIES; next++)
        if (next->kind != REPLAY_BASKET && next->kind != REPLAY_ANONYMOUS_BASKET &&
            !fit->input->is_outlier[next->user] &&
            fit->input->users->rows[next->user] != ID_UNKNOWN)
            fit->cases[fit->case_count++] = next;
}

SegmentWeights fit_segment_weights(const SegmentInput *input, const RankerModel *index,
                                   const Period *period)
{
    SegmentFit fit = {.input = input, .period = period, .model = *index};

    fit.model.segments = count_segments(input, index, nullptr);
    rank_segment_candidates(&fit.model);

    SegmentWeights weights = fit.model.segments.weights;

    if (weights.field_count == 0)
        return weights;
    select_cases(&fit);
    if (fit_field_weights(&fit, &weights)) {
        fit.model.segments.weights = weights;
        weights.half_weight_item_count = fit_fade(&fit);
    } else {
        weights = (SegmentWeights){};
    }
    host_free(fit.cases);
    free_segment_model(&fit.model.segments);
    return weights;
}
