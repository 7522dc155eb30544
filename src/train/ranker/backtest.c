/*
 * The baselines are small linear networks over the ranker's own features. Where one has several
 * settings, it is credited with the one that did best, which errs in its favor.
 */
#include "train/ranker/backtest.h"

#include <string.h>

#include "protocol/report.h"
#include "ranker/candidates.h"
#include "ranker/eval/metrics.h"
#include "retrievers/popularity/train/item_features.h"

#define BACKTEST_K 10u

/* For each placement. A query costs about two calls of dpt_recommend. */
#define MAX_QUERIES 1500u

/* The arguments of dpt_recommend that the manual gives for a task. */
typedef enum {
    CALL_DEFAULT,
    CALL_WITH_REPEATS, /* exclude_behaviors => '{}' */
    CALL_UNTOUCHED,    /* exclude_behaviors => '{*}' */
    CALL_PURCHASED,    /* among_behaviors => '{buy}' */
    CALL_NEW_ITEMS     /* among => the items without events */
} CallKind;

static const struct {
    const char *name;
    ReplayKind kind;
    CallKind call;
} placements[] = {
    {DEFAULT_TASK, REPLAY_AHEAD, CALL_DEFAULT},
    {"with repeats", REPLAY_AHEAD, CALL_WITH_REPEATS},
    {"new to you", REPLAY_AHEAD, CALL_UNTOUCHED},
    {"new to you", REPLAY_DISCOVERY, CALL_UNTOUCHED},
    {"buy it again", REPLAY_AHEAD, CALL_PURCHASED},
    {"new items", REPLAY_AHEAD, CALL_NEW_ITEMS},
    {"next order", REPLAY_LIVE, CALL_DEFAULT},
    {"complete your basket", REPLAY_BASKET, CALL_DEFAULT},
    {"often bought together", REPLAY_ANONYMOUS_BASKET, CALL_DEFAULT},
    {"trending", REPLAY_ANONYMOUS, CALL_DEFAULT},
};

#define LINEAR(group, ...) [GROUP_##group] = FLOAT8_OF(__VA_ARGS__)
#define TIE_BREAK LINEAR(item_counts, [COUNT_TREND] = 1e-3f)

/* The settings of one method stand together. The first is the model's own network. */
static const struct {
    const char *method;
    Network network;
} methods[] = {
    {"dpt", {0}},
    {"popular", {.linear = {TIE_BREAK}}},
    {"popular", {.linear = {LINEAR(item_sales, [SALES_BUYERS] = 1), TIE_BREAK}}},
    {"popular", {.linear = {LINEAR(item_sales, [SALES_BUYERS_MEDIUM] = 1), TIE_BREAK}}},
    {"own_history",
     {.linear = {LINEAR(own_weights, [WEIGH_EVENLY] = 1, [WEIGH_BY_COUNT] = 1), TIE_BREAK}}},
    {"own_history",
     {.linear =
          {LINEAR(own_weights, [WEIGH_EVENLY] = 1, [WEIGH_BY_RANK] = 10, [WEIGH_BY_COUNT] = 0.1f),
           TIE_BREAK}}},
    {"own_history",
     {.linear = {LINEAR(own_weights, [WEIGH_EVENLY] = 1),
                 LINEAR(own_recency, [RECENCY_FADED_MEDIUM] = 1), TIE_BREAK}}},
    {"item_knn",
     {.linear = {LINEAR(link_strength, [WEIGH_BY_COUNT] = 1),
                 LINEAR(basket_sum, [LINK_STRENGTH] = 10), TIE_BREAK}}},
    {"item_knn",
     {.linear = {LINEAR(link_strength, [WEIGH_BY_RANK] = 1),
                 LINEAR(token_cosine, [WEIGH_BY_COUNT] = 1), TIE_BREAK}}},
};

#define METHOD_COUNT LENGTH(methods)

typedef struct {
    float hit_rate[METHOD_COUNT];
    float ndcg[METHOD_COUNT];
    bool is_counted;
} Outcome;

static Restrictions get_restrictions(CallKind call, const Period *period,
                                     const uint32_t *purchase_bit)
{
    return (Restrictions){
        .exclusion = {.behaviors = call == CALL_UNTOUCHED ? EVERY_BEHAVIOR : 0,
                      .undue_purchases = call == CALL_DEFAULT || call == CALL_NEW_ITEMS},
        .among_behaviors = call == CALL_PURCHASED ? purchase_bit : nullptr,
        .allowed = call == CALL_NEW_ITEMS ? period->unseen.words : period->listable.words};
}

/* A call that is restricted to one kind of item expects only the purchases of that kind. */
static ItemList select_expected_items(Ranker *ranker, const LabeledQuery *labeled, CallKind call,
                                      Restrictions restrictions)
{
    uint32_t *expected = NEW(uint32_t, labeled->bought.count);
    bool expects_all = call == CALL_DEFAULT || call == CALL_WITH_REPEATS;
    size_t count = 0;

    if (call != CALL_NEW_ITEMS)
        restrictions.allowed = nullptr;
    item_filter_set(&ranker->filter, &labeled->context, &restrictions);
    for (size_t n = 0; n < labeled->bought.count; n++)
        if (expects_all || item_filter_passes(&ranker->filter, labeled->bought.items[n]))
            expected[count++] = labeled->bought.items[n];
    return (ItemList){expected, count};
}

static void score_list(Scored *list, uint32_t count, ItemList expected, float *hit_rate,
                       float *ndcg)
{
    size_t reachable = MIN(expected.count, BACKTEST_K);

    count = top_sort(list, count, BACKTEST_K);
    for (uint32_t rank = 0; rank < count; rank++)
        for (size_t n = 0; n < expected.count; n++)
            if (expected.items[n] == list[rank].item) {
                *hit_rate += 1 / (float)reachable;
                *ndcg += (float)(discounts(rank, rank + 1) / discounts(0, reachable));
            }
}

static Network create_baseline_network(size_t method_index)
{
    Network network = methods[method_index].network;

    for (FeatureGroup group = 0; group < GROUP_COUNT; group++)
        network.groups |= network.linear[group] ? GROUP_BIT(group) : 0;
    return network;
}

/* The baselines rank the model's candidates, which hold the best of each. */
static void evaluate_baselines(Ranker *ranker, const Network *networks, Scored *list,
                               ItemList expected, Outcome *outcome)
{
    uint32_t count = gather_candidates(ranker, BACKTEST_K, list);
    Scored *scores = NEW(Scored, METHOD_COUNT * count);

    for (uint32_t first = 0; first < count; first += SCORE_BATCH) {
        open_item_batch(ranker, list + first, MIN(SCORE_BATCH, count - first));
        for (size_t n = 1; n < METHOD_COUNT; n++)
            network_score(&networks[n], ranker, scores + n * count + first, nullptr);
    }
    for (size_t n = 1; n < METHOD_COUNT; n++) {
        for (uint32_t row = 0; row < count; row++)
            scores[n * count + row].item = list[row].item;
        score_list(scores + n * count, count, expected, &outcome->hit_rate[n], &outcome->ndcg[n]);
    }
    host_free(scores);
}

/* Through the entry point of dpt_recommend, so that the score is that of the documented call. */
static void evaluate_model(Ranker *ranker, const UserContext *context,
                           const Restrictions *restrictions, ItemList expected, Outcome *outcome)
{
    Ranked top[BACKTEST_K];
    Scored list[BACKTEST_K];
    uint32_t count = ranker_recommend(ranker, context, restrictions, BACKTEST_K, top);

    for (uint32_t rank = 0; rank < count; rank++)
        list[rank] = (Scored){top[rank].item, -(float)rank};
    score_list(list, count, expected, &outcome->hit_rate[0], &outcome->ndcg[0]);
}

static void evaluate_query(Ranker *ranker, const Network *networks, const Period *period,
                           const ReplayQuery *query, size_t placement, Scored *list,
                           Outcome *outcome)
{
    LabeledQuery labeled = open_labeled_query(period, query);
    uint32_t purchase_bit = 1u << ranker->model.shape.target;
    CallKind call = placements[placement].call;
    Restrictions restrictions = get_restrictions(call, period, &purchase_bit);
    ItemList expected = select_expected_items(ranker, &labeled, call, restrictions);

    outcome->is_counted = expected.count > 0;
    if (outcome->is_counted) {
        evaluate_model(ranker, &labeled.context, &restrictions, expected, outcome);
        ranker_begin_list(ranker, &labeled.context, &restrictions);
        evaluate_baselines(ranker, networks, list, expected, outcome);
    }
    host_free(expected.items);
    free_labeled_query(&labeled);
}

static Backtest summarize_outcomes(const Outcome *outcomes, uint32_t count, size_t placement,
                                   size_t method_index)
{
    Backtest result = {placements[placement].name, methods[method_index].method, 0, 0, 0, 0};
    double squares = 0;

    for (const Outcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
        result.users += outcome->is_counted;
        result.hit_rate += outcome->hit_rate[method_index];
        result.ndcg += outcome->ndcg[method_index];
        squares += outcome->ndcg[method_index] * outcome->ndcg[method_index];
    }

    double users = MAX(result.users, 1);

    result.hit_rate = fmin(result.hit_rate / users, 1);
    result.ndcg = fmin(result.ndcg / users, 1);
    /* One more hit keeps a run of misses from passing for certainty. */
    result.margin = 1.96 * sqrt(fmax(squares + 1 - users * result.ndcg * result.ndcg, 0)) / users;
    return result;
}

static uint32_t evaluate_placement(const RankerModel *model, const Period *period,
                                   const ReplayQuery **queries, uint32_t count, size_t placement,
                                   Backtest *results)
{
    Outcome *outcomes = NEW(Outcome, count);
    Network networks[METHOD_COUNT];
    bool has_links =
        get_configuration(&model->constants)->retrievers & RETRIEVER_BIT(RETRIEVER_links);
    uint32_t result_count = 0;

    for (size_t n = 0; n < METHOD_COUNT; n++)
        networks[n] = create_baseline_network(n);
#pragma omp parallel
    {
        Ranker *ranker = ranker_new(model);
        Scored *list = NEW(Scored, (size_t)model->shape.items + 1);

#pragma omp for schedule(dynamic, 16)
        for (uint32_t n = 0; n < count; n++)
            evaluate_query(ranker, networks, period, queries[n], placement, list, &outcomes[n]);
        host_free(list);
        ranker_free(ranker);
    }
    for (size_t n = 0; n < METHOD_COUNT; n++) {
        Backtest result = summarize_outcomes(outcomes, count, placement, n);

        if (result.users == 0 || (!has_links && networks[n].linear[GROUP_link_strength]))
            continue;
        if (result_count == 0 || strcmp(results[result_count - 1].method, result.method) != 0)
            results[result_count++] = result;
        else if (result.ndcg > results[result_count - 1].ndcg)
            results[result_count - 1] = result;
    }
    host_free(outcomes);
    return result_count;
}

Backtests run_backtests(const RankerModel *model, const Period *period, uint32_t count)
{
    const ReplayQuery *queries[MAX_QUERIES];
    Backtests results = {0};

    for (size_t placement = 0; placement < LENGTH(placements); placement++) {
        uint32_t query_count = 0;
        bool is_discovery = placements[placement].kind == REPLAY_DISCOVERY;

        /* A split by user has no next period, so it evaluates untouched items by discovery. */
        if (placements[placement].call == CALL_UNTOUCHED && is_discovery == !period->split->marks)
            continue;
        for (uint32_t n = 0; n < count && query_count < MAX_QUERIES; n++)
            if (period->queries[n].kind == placements[placement].kind)
                queries[query_count++] = &period->queries[n];
        results.count += evaluate_placement(model, period, queries, query_count, placement,
                                            results.rows + results.count);
    }
    return results;
}

void report_backtests(const Backtests *backtests)
{
    for (const Backtest *row = backtests->rows; row < backtests->rows + backtests->count; row++) {
        report_backtest(row->task, row->method, row->users, row->hit_rate, row->ndcg, row->margin);
        if (strcmp(row->task, DEFAULT_TASK) == 0 && strcmp(row->method, "item_knn") != 0)
            report_metric(row->method, row->users, row->hit_rate, row->ndcg);
    }
}
