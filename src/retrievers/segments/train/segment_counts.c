#include "retrievers/segments/train/segment_counts.h"

#include "ranker/scoring.h"
#include "retrievers/segments/serve.h"

#define SORT_NAME sort_tokens
#define SORT_TYPE uint32_t
#include "util/sort.h"

/* Only a user's newest items count, so that no account dominates its segments. */
constexpr uint32_t MAX_ITEMS_PER_USER = 256;
/* Enough to fill a page behind a narrow filter. */
constexpr uint32_t MAX_CANDIDATES_PER_SEGMENT = 2048;
/* A larger segment cannot differ from the whole, and would dilute the dispersion of its field. */
constexpr double MAX_FRACTION = 0.95;
/* In standard deviations of the test statistic under independence. */
constexpr float MIN_Z_SCORE = 3;
constexpr double MIN_PRIOR_COUNT = 0.5;
constexpr double MAX_PRIOR_COUNT = 1e6;

typedef struct {
    const SegmentInput *input;
    Csr item_users;         /* without weights */
    float *fractions;       /* [tokens] as in Segment */
    uint32_t *token_fields; /* [tokens] */

    /* Set by count_item_tokens. */
    uint32_t *counts; /* [tokens] */
    uint32_t *tokens; /* those whose count is not zero */
    uint32_t token_count;
} Counter;

/* How much the lifts of one field's segments vary beyond chance. */
typedef struct {
    double lift_variance;
    double z_score;
} Dispersion;

HistoryAttributes open_history_attributes(const Archive *names)
{
    if (!names || user_attributes_view(names).field_count == 0)
        return (HistoryAttributes){};

    Names view = names_view(names);
    const IdTable *described = &view.user_attributes.tables[ATTRIBUTES_TRAINED].users;
    uint32_t *rows = NEW(uint32_t, view.users.count);

    names_check(&view);
    for (uint32_t user = 0; user < view.users.count; user++)
        rows[user] = described->count > 0 && !ids_erased(&view.users, user)
                         ? ids_find(described, ids_get(&view.users, user))
                         : ID_UNKNOWN;
    return (HistoryAttributes){view.user_attributes, rows};
}

/* `marks` has an entry for each item, which is set to user + 1 for those that are listed. */
static uint32_t list_user_items(const SegmentInput *input, uint32_t ignored_behaviors,
                                uint32_t user, uint32_t *marks, uint32_t *items)
{
    const History *history = input->history;
    uint32_t count = 0;

    if (input->is_outlier[user])
        return 0;
    for (uint32_t n = history_after(history, user, input->cutoff_time);
         n-- > history->start[user] && count < MAX_ITEMS_PER_USER;) {
        Event event = history->events[n];

        if (!(ignored_behaviors >> event.behavior & 1) && marks[event.item] != user + 1) {
            marks[event.item] = user + 1;
            items[count++] = event.item;
        }
    }
    return count;
}

static Csr build_item_users(const SegmentInput *input, const RankerModel *model)
{
    uint32_t ignored_behaviors = model->constants.noisy | model->constants.no_interest;
    Csr matrix = csr_new(model->shape.items, input->history->shape.users);
    uint32_t *marks = NEW(uint32_t, matrix.rows);
    uint32_t items[MAX_ITEMS_PER_USER];

    for (uint32_t user = 0; user < matrix.columns; user++)
        for (uint32_t n = list_user_items(input, ignored_behaviors, user, marks, items); n-- > 0;)
            matrix.start[items[n]]++;
    /* Each start is the end of its row at first, and moves back as the row fills. */
    for (uint32_t item = 0; item < matrix.rows; item++) {
        matrix.start[item + 1] += matrix.start[item];
        marks[item] = 0;
    }
    matrix.column = NEW(uint32_t, csr_edges(&matrix));
    for (uint32_t user = 0; user < matrix.columns; user++)
        for (uint32_t n = list_user_items(input, ignored_behaviors, user, marks, items); n-- > 0;)
            matrix.column[--matrix.start[items[n]]] = user;
    host_free(marks);
    return matrix;
}

static float *compute_fractions(const HistoryAttributes *users, const Csr *item_users)
{
    uint32_t token_count = users->attributes.token_count;
    uint32_t *item_counts = NEW(uint32_t, item_users->columns);
    uint32_t *user_counts = NEW(uint32_t, token_count);
    uint32_t *pair_counts = NEW(uint32_t, token_count);
    float *fractions = NEW(float, token_count);

    for (uint32_t edge = 0; edge < csr_edges(item_users); edge++)
        item_counts[item_users->column[edge]]++;
    for (uint32_t user = 0; user < item_users->columns; user++) {
        AttributeRow row = get_user_attributes(users, user);

        for (uint32_t n = 0; n < row.count; n++) {
            user_counts[row.tokens[n]] += item_counts[user] > 0;
            pair_counts[row.tokens[n]] += item_counts[user];
        }
    }
    for (uint32_t token = NULL_TOKEN + 1; token < token_count; token++)
        if (user_counts[token] >= MIN_TOKEN_USERS &&
            pair_counts[token] <= MAX_FRACTION * csr_edges(item_users))
            fractions[token] = (float)pair_counts[token] / (float)csr_edges(item_users);
    host_free(item_counts);
    host_free(user_counts);
    host_free(pair_counts);
    return fractions;
}

static Counter create_counter(const SegmentInput *input, const RankerModel *model)
{
    const UserAttributes *attributes = &input->users->attributes;
    Counter counter = {.input = input,
                       .item_users = build_item_users(input, model),
                       .token_fields = NEW(uint32_t, attributes->token_count),
                       .counts = NEW(uint32_t, attributes->token_count),
                       .tokens = NEW(uint32_t, attributes->token_count)};

    counter.fractions = compute_fractions(input->users, &counter.item_users);
    for (uint32_t field = 0; field < attributes->field_count; field++)
        for (uint32_t n = 0; n < attributes->fields[field].token_count; n++)
            counter.token_fields[attributes->fields[field].first_token + n] = field;
    return counter;
}

/* Skips the tokens whose fraction is zero. */
static void count_item_tokens(Counter *counter, uint32_t item)
{
    const Csr *item_users = &counter->item_users;

    while (counter->token_count > 0)
        counter->counts[counter->tokens[--counter->token_count]] = 0;
    for (uint32_t edge = item_users->start[item]; edge < item_users->start[item + 1]; edge++) {
        AttributeRow row = get_user_attributes(counter->input->users, item_users->column[edge]);

        for (uint32_t n = 0; n < row.count; n++)
            if (counter->fractions[row.tokens[n]] > 0 && counter->counts[row.tokens[n]]++ == 0)
                counter->tokens[counter->token_count++] = row.tokens[n];
    }
}

/*
 * The method of moments, on pairs of distinct users. For an item with n users, c of whom are in a
 * segment of fraction f, c (c - 1) / (n f) - 2 c (n - 1) / n + (n - 1) f has the expectation
 * (n - 1) f (lift - 1)². Under independence its variance is about 2 (1 - f)² (n - 1) / n.
 */
static void estimate_dispersions(Counter *counter, Dispersion *dispersions)
{
    const UserAttributes *attributes = &counter->input->users->attributes;
    double statistics[LIMIT_ATTRIBUTE_FIELDS] = {};
    double total_weight = 0;
    double total_variance = 0;

    for (uint32_t item = 0; item < counter->item_users.rows; item++) {
        double user_count = csr_degree(&counter->item_users, item);

        if (user_count < 2)
            continue;
        total_weight += user_count - 1;
        total_variance += 2 * (user_count - 1) / user_count;
        count_item_tokens(counter, item);
        for (uint32_t n = 0; n < counter->token_count; n++) {
            uint32_t token = counter->tokens[n];
            double count = counter->counts[token];

            statistics[counter->token_fields[token]] +=
                count * ((count - 1) / counter->fractions[token] - 2 * (user_count - 1)) /
                user_count;
        }
    }
    for (uint32_t field = 0; field < attributes->field_count; field++) {
        const float *fractions = counter->fractions + attributes->fields[field].first_token;
        double coverage = 0;
        double degrees_of_freedom = 0;

        for (uint32_t n = 0; n < attributes->fields[field].token_count; n++) {
            coverage += fractions[n];
            degrees_of_freedom += fractions[n] > 0 ? 1 - fractions[n] : 0;
        }

        double statistic = statistics[field] + total_weight * coverage;

        dispersions[field] =
            (Dispersion){statistic / fmax(total_weight * coverage, 1),
                         statistic / sqrt(total_variance * degrees_of_freedom + 1)};
    }
}

static SegmentWeights select_fields(const Dispersion *dispersions, uint32_t field_count)
{
    Scored fields[LIMIT_ATTRIBUTE_FIELDS];
    SegmentWeights weights = {.half_weight_item_count = 1};

    for (uint32_t field = 0; field < field_count; field++)
        if (dispersions[field].z_score >= MIN_Z_SCORE)
            fields[weights.field_count++] = (Scored){field, (float)dispersions[field].z_score};
    weights.field_count = top_sort(fields, weights.field_count, MAX_SEGMENT_FIELDS);
    for (uint32_t index = 0; index < weights.field_count; index++) {
        weights.fields[index] = fields[index].item;
        weights.moments[index] = (float)SEGMENT_RIDGE;
    }
    return weights;
}

/* Also makes the counter skip the tokens of other fields. */
static Segment *build_segments(Counter *counter, const SegmentWeights *weights)
{
    uint32_t token_count = counter->input->users->attributes.token_count;
    Segment *segments = NEW(Segment, token_count);

    for (uint32_t token = 0; token < token_count; token++) {
        for (uint32_t index = 0; index < weights->field_count; index++)
            if (weights->fields[index] == counter->token_fields[token])
                segments[token] = (Segment){counter->fractions[token], index};
        counter->fractions[token] = segments[token].fraction;
    }
    return segments;
}

static void fill_counts(Counter *counter, SegmentModel *segments)
{
    Csr counts = csr_new(counter->item_users.rows, counter->input->users->attributes.token_count);
    float *user_counts = NEW(float, counts.rows);

    for (uint32_t item = 0; item < counts.rows; item++) {
        count_item_tokens(counter, item);
        counts.start[item + 1] = counter->token_count;
        user_counts[item] = (float)csr_degree(&counter->item_users, item);
    }
    csr_reserve(&counts);
    for (uint32_t item = 0; item < counts.rows; item++) {
        count_item_tokens(counter, item);
        sort_tokens(counter->tokens, counter->token_count, 0);
        for (uint32_t n = 0; n < counter->token_count; n++) {
            counts.column[counts.start[item] + n] = counter->tokens[n];
            counts.weight[counts.start[item] + n] = (float)counter->counts[counter->tokens[n]];
        }
    }
    segments->counts = counts;
    segments->user_counts = user_counts;
}

static Scored *score_for_anonymous_user(const RankerModel *model)
{
    Ranker *ranker = ranker_new(model);
    Scored *scores = NEW(Scored, model->shape.items);

    for (uint32_t item = 0; item < model->shape.items; item++)
        scores[item].item = item;
    ranker_set_user(ranker, &(UserContext){.user = NO_USER});
    score_items(ranker, scores, model->shape.items);
    ranker_free(ranker);
    return scores;
}

static void offer_item(const SegmentModel *segments, Scored entry, TopStream *streams)
{
    const Csr *counts = &segments->counts;

    for (uint32_t edge = counts->start[entry.item]; edge < counts->start[entry.item + 1]; edge++) {
        AttributeToken token = (AttributeToken)counts->column[edge];
        float log_lift = compute_log_lift(segments, entry.item, token);

        if (log_lift > 0)
            top_stream_offer(&streams[token], (Scored){entry.item, entry.score + log_lift});
    }
}

static Csr rank_candidates(const SegmentModel *segments, const RankerModel *model)
{
    const Csr *counts = &segments->counts;
    Csr candidates = csr_new(counts->columns, counts->rows);
    TopStream *streams = NEW(TopStream, candidates.rows);
    Scored *scores = score_for_anonymous_user(model);

    for (uint32_t edge = 0; edge < csr_edges(counts); edge++)
        streams[counts->column[edge]].k++;
    for (uint32_t token = 0; token < candidates.rows; token++) {
        uint32_t k = MIN(streams[token].k + 1, MAX_CANDIDATES_PER_SEGMENT);

        streams[token] = top_stream_begin(NEW(Scored, top_stream_room(k)), k, -INFINITY);
    }
    for (uint32_t item = 0; item < counts->rows; item++)
        offer_item(segments, scores[item], streams);
    for (uint32_t token = 0; token < candidates.rows; token++)
        candidates.start[token + 1] = top_stream_end(&streams[token]);
    csr_reserve(&candidates);
    for (uint32_t token = 0; token < candidates.rows; token++) {
        for (uint32_t n = 0; n < csr_degree(&candidates, token); n++)
            candidates.column[candidates.start[token] + n] = streams[token].list[n].item;
        host_free(streams[token].list);
    }
    host_free(streams);
    host_free(scores);
    return candidates;
}

SegmentModel count_segments(const SegmentInput *input, const RankerModel *model,
                            const SegmentWeights *weights)
{
    if (!input->users->rows || (weights && weights->field_count == 0))
        return (SegmentModel){};

    Counter counter = create_counter(input, model);
    Dispersion dispersions[LIMIT_ATTRIBUTE_FIELDS] = {};

    estimate_dispersions(&counter, dispersions);

    SegmentModel segments = {
        .weights =
            weights ? *weights : select_fields(dispersions, input->users->attributes.field_count)};

    /* The posterior mean of a lift with a gamma prior of that variance. */
    for (uint32_t index = 0; index < MAX_SEGMENT_FIELDS; index++) {
        double variance = dispersions[segments.weights.fields[index]].lift_variance;

        segments.prior_counts[index] =
            (float)fmax(1 / fmax(variance, 1 / MAX_PRIOR_COUNT), MIN_PRIOR_COUNT);
    }
    if (segments.weights.field_count > 0) {
        segments.segments = build_segments(&counter, &segments.weights);
        fill_counts(&counter, &segments);
    }
    csr_free(&counter.item_users);
    host_free(counter.fractions);
    host_free(counter.token_fields);
    host_free(counter.counts);
    host_free(counter.tokens);
    return segments;
}

void rank_segment_candidates(RankerModel *model)
{
    if (model->segments.weights.field_count == 0)
        return;

    Csr candidates = rank_candidates(&model->segments, model);

    csr_free(&model->segments.candidates);
    model->segments.candidates = candidates;
}

void free_segment_model(SegmentModel *segments)
{
    host_free(segments->segments);
    host_free(segments->user_counts);
    csr_free(&segments->counts);
    csr_free(&segments->candidates);
}
