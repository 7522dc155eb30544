#include "train/ranker/replay.h"

#include <omp.h>

#include "format/configuration.h"
#include "retrievers/segments/train/segment_fit.h"
#include "train/data/history_build.h"
#include "train/ranker/calibration.h"
#include "train/ranker/constants.h"
#include "train/ranker/fit.h"

/* A higher limit finds old habits, and slows the lists of active users. */
#define MAX_HISTORY_EVENTS 512u

/* Twice as many candidates hold more of the items with the top scores, but no more purchases. */
#define LINK_CANDIDATE_COUNT 120u

/* Twice as many links give no better NDCG, and slow every call. */
#define MAX_LINKS_VISITED 1200u

/* Passes over the examples before the backtest, and then over all of them. */
#define FIRST_EPOCHS 2
#define FINAL_EPOCHS 3

/* With a single period, one in this many of its users is kept for the backtest. */
#define USERS_PER_TESTED_USER 6u

/* A calibrated user costs about half as much time as a query. */
#define QUERIES_PER_CALIBRATED_USER 4u

/* The periods hold about half of the purchases, and each of those is in at most five queries. */
#define QUERIES_PER_PURCHASE 3u

/* Up to this size, a log gets as many queries as the option "cases" says. */
constexpr double UNSCALED_EVENT_COUNT = 1e6;

static uint32_t count_replay_queries(size_t event_count, int cases)
{
    return (uint32_t)(cases * pow(fmax((double)event_count / UNSCALED_EVENT_COUNT, 1), 0.25));
}

typedef struct {
    IndexSource source;
    const Split *split;
    const Options *options;
    uint32_t periods;
    uint32_t max_queries;
    Fitting *fitting;
    Example *examples;
    uint32_t count;
    Replay result;
} ReplayState;

/* Measures only the events before the first cutoff, and returns the prior weights. */
static Weights *measure_log(ReplayState *run)
{
    RankerConstants *constants = &run->source.constants;
    History clean =
        history_omit(&run->split->seen, (Omission){.behaviors = constants->noisy, .reloads = true});
    uint32_t is_learned = run->options->similarity == SIMILARITY_LEARNED;
    const Configuration *configuration =
        get_configuration(&(RankerConstants){.learned = is_learned});
    bool has_links = configuration->retrievers & RETRIEVER_BIT(RETRIEVER_links);
    double conversions[LIMIT_BEHAVIORS];

    *constants =
        (RankerConstants){.learned = is_learned,
                          .max_history_events = MAX_HISTORY_EVENTS,
                          .link_candidate_count = LINK_CANDIDATE_COUNT,
                          .links = has_links ? (uint32_t)run->options->links : 0,
                          .max_links_visited = MAX_LINKS_VISITED,
                          .noisy = constants->noisy,
                          .no_interest = run->split->negative.no_interest,
                          .rejections = run->split->negative.rejections,
                          .stored_user_vectors = configuration->scores_by_stored_vectors,
                          .trend_for_anonymous_users = configuration->scores_by_stored_vectors,
                          .strict_reasons = 1,
                          .likeness_by_attributes = 1,
                          .fades_later_trends = 1};
    measure_time_scales(&clean, constants);
    measure_behaviors(&run->split->seen, constants, conversions);
    history_free(&clean);
    return create_prior_weights(constants, run->split->seen.shape.behaviors, conversions);
}

/* Moves the queries of the backtest to the front, and returns how many they are. */
static uint32_t choose_tested_queries(const ReplayState *run, Period *period)
{
    uint32_t count = 0;

    if (run->periods > 1 || !is_network_fitted(&run->source.constants))
        return period->count;
    if (run->split->marks)
        return run->split->validation_count;
    for (ReplayQuery *next = period->queries; next < period->queries + period->count; next++)
        if (next->user % USERS_PER_TESTED_USER == 0) {
            ReplayQuery moved = period->queries[count];

            period->queries[count++] = *next;
            *next = moved;
        }
    return count;
}

static void add_examples(ReplayState *run, const RankerModel *index, const Period *period,
                         uint32_t first, uint32_t end)
{
    if (!is_network_fitted(&index->constants))
        return;
    build_examples(index, period, period->queries + first, end - first, run->examples + run->count);
    run->count += end - first;
}

static void fit_all_examples(ReplayState *run, RankerModel *index, const Period *period)
{
    Weights *weights = run->result.weights = NEW(Weights, 1);

    run_fitting(run->fitting, run->examples, run->count, FINAL_EPOCHS, weights);
    index->network = view_network(weights);
    if (is_network_fitted(&index->constants))
        calibrate(index, period, run->max_queries / QUERIES_PER_CALIBRATED_USER,
                  run->result.constants.calibration);
}

static void replay_period(ReplayState *run, uint32_t number)
{
    const Split *split = run->split;
    IndexSource past = run->source;
    Network network = view_network(run->result.weights);

    past.history = split->marks ? &split->seen : past.history;

    double cutoff_time = split->marks ? INFINITY : split->cuts.times[number];
    RankerModel index = index_build(&past, cutoff_time, &network);
    Period period = open_period(run->source.history, split, number, &index,
                                past.attributes ? past.attributes->listed : NULL,
                                run->max_queries / run->periods, (uint64_t)run->options->seed);
    bool is_last = number + 1 == run->periods;
    uint32_t tested_count = is_last ? choose_tested_queries(run, &period) : 0;

    add_examples(run, &index, &period, tested_count, period.count);
    if (is_last) {
        Weights *first = NEW(Weights, 1);

        run_fitting(run->fitting, run->examples, run->count, FIRST_EPOCHS, first);
        add_examples(run, &index, &period, 0, tested_count);
        network = view_network(first);
        index_set_network(&index, &network);
        run->result.backtests = run_backtests(&index, &period, tested_count);
        fit_all_examples(run, &index, &period);
        run->result.segment_weights = fit_segment_weights(
            &(SegmentInput){past.history, past.junk, cutoff_time, &past.users}, &index, &period);
        host_free(first);
    }
    free_period(&period);
    index_free(&index);
}

Replay run_replay(IndexSource source, const Split *split, const Options *options)
{
    uint32_t max_queries = count_replay_queries(history_size(source.history), options->cases);
    ReplayState run = {.max_queries = max_queries,
                       .source = source,
                       .split = split,
                       .options = options,
                       .periods = MAX(split->cuts.periods, 1),
                       .examples = NEW(Example, max_queries)};
    Weights *prior = measure_log(&run);

    run.result = (Replay){.constants = run.source.constants, .weights = prior};
    run.fitting = create_fitting(prior, &run.source.constants, source.history->shape.behaviors,
                                 (uint64_t)options->seed);
    for (uint32_t number = 0; number < run.periods; number++)
        replay_period(&run, number);
    free_fitting(run.fitting);
    free_examples(run.examples, run.count);
    host_free(prior);
    return run.result;
}

size_t estimate_replay_memory(Shape shape, size_t events, size_t purchases, size_t stride,
                              const Options *options)
{
    int threads = omp_get_max_threads();
    size_t per_thread = sizeof(Ranker) + shape.items * (size_t)12 + ((size_t)2 << 20);

    return index_memory(shape, events, stride, threads) + threads * per_thread +
           MIN(count_replay_queries(events, options->cases), QUERIES_PER_PURCHASE * purchases) *
               EXAMPLE_BYTES;
}
