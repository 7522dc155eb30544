/*
 * Which retrievers find the best items differs from log to log, and most candidates never reach a
 * list. For a sample of queries, this file runs the full search, and records which of the best
 * items each retriever finds with each fraction of its search. It then lowers the fractions
 * greedily while the NDCG that the network expects falls by at most 1%. That needs no
 * purchases, so it runs on the index that serves.
 */
#include "train/ranker/search_tuning.h"

#include "ranker/candidates.h"
#include "util/random.h"

static constexpr float LEVEL_FRACTIONS[] = {1, 0.6f, 0.4f, 0.25f, 0.125f, 0};
constexpr uint32_t LEVEL_COUNT = LENGTH(LEVEL_FRACTIONS);

typedef struct {
    double max_loss; /* a fraction of the expected NDCG */
    uint32_t max_level;
} Tolerance;

/*
 * Where the user's own items are listed, later purchases show less loss than expected, and
 * elsewhere up to twice as much. Unless those items can fill the list, no retriever is turned off,
 * since the sample can lack the users who depend on it.
 */
static Tolerance get_tolerance(QueryClass class)
{
    bool lists_history = class == QUERY_SOME_HISTORY || class == QUERY_LONG_HISTORY;

    return (Tolerance){lists_history ? 0.01 : 0.005,
                       class == QUERY_LONG_HISTORY ? LEVEL_COUNT - 1 : LEVEL_COUNT - 2};
}

/* A step that loses more than this for each candidate that it saves is not worth taking. */
constexpr double MAX_LOSS_PER_CANDIDATE = 0.01 / 50;

constexpr uint32_t SAMPLED_USER_COUNT = 1200;
constexpr uint32_t USERS_PER_BASKET = 7;
constexpr uint32_t MAX_BASKET_SIZE = 3;

/* Half of the lists have none of the user's items. The others are as by default, or have all. */
static constexpr Exclusion EXCLUSIONS[] = {
    {.undue_purchases = true}, {.behaviors = EVERY_BEHAVIOR}, {}, {.behaviors = EVERY_BEHAVIOR}};

/* A class with fewer queries keeps the full search. */
constexpr uint32_t MIN_CLASS_SIZE = 48;

/* Items below this rank of the full search count as having no gain. */
constexpr uint32_t BEST_ITEM_COUNT = 32;

/* 1 / log₂(rank + 2) */
static constexpr float RANK_DISCOUNTS[TUNED_LIST_LENGTH] = {1,      0.631f, 0.5f,   0.431f, 0.387f,
                                                            0.356f, 0.333f, 0.315f, 0.301f, 0.289f};

typedef struct {
    QueryClass class;            /* QUERY_CLASS_COUNT for a query that searches nothing */
    float odds[BEST_ITEM_COUNT]; /* of the best items, relative to the first */
    uint32_t found_ranks[RETRIEVER_COUNT][LEVEL_COUNT]; /* a bit for each of the best items */
    uint32_t candidate_counts[RETRIEVER_COUNT][LEVEL_COUNT];
} Observation;

/* The expected discounted gain of the list that the best items in `found_ranks` make. */
static double compute_gain(const Observation *observation, uint32_t found_ranks)
{
    double gain = 0;

    for (uint32_t rank = 0; found_ranks && rank < TUNED_LIST_LENGTH; rank++) {
        gain += observation->odds[__builtin_ctz(found_ranks)] * RANK_DISCOUNTS[rank];
        found_ranks &= found_ranks - 1;
    }
    return gain;
}

static void unblock_items(ItemFilter *filter, const Scored *items, uint32_t count)
{
    for (uint32_t n = 0; n < count; n++)
        item_filter_admit(filter, items[n].item);
}

/* Fills `best` from the full search, and returns the count. */
static uint32_t find_best_items(Ranker *ranker, Scored *buffer, Scored *best,
                                Observation *observation)
{
    uint32_t count = gather_candidates(ranker, TUNED_LIST_LENGTH, buffer);

    unblock_items(&ranker->filter, buffer, count);
    score_items(ranker, buffer, count);
    count = top_sort(buffer, count, BEST_ITEM_COUNT);
    for (uint32_t rank = 0; rank < count; rank++) {
        best[rank] = buffer[rank];
        observation->odds[rank] = expf(buffer[rank].score - buffer[0].score);
    }
    return count;
}

/* Returns a bit for each entry of `best` that is a candidate, and therefore blocked. */
static uint32_t find_listed_ranks(const ItemFilter *filter, const Scored *best, uint32_t best_count)
{
    uint32_t ranks = 0;

    for (uint32_t rank = 0; rank < best_count; rank++)
        ranks |= (uint32_t)!item_filter_passes(filter, best[rank].item) << rank;
    return ranks;
}

/* In a real list a retriever skips the items of those before it, so it finds at least these. */
static void observe_query(Ranker *ranker, const UserContext *context, Exclusion exclusion,
                          Scored *buffer, Observation *observation)
{
    Scored best[BEST_ITEM_COUNT];

    observation->class = QUERY_CLASS_COUNT;
    ranker_begin_list(ranker, context, &(Restrictions){.exclusion = exclusion});
    if (ranker->is_anonymous || candidates_cover_all(ranker, TUNED_LIST_LENGTH))
        return;

    uint32_t best_count = find_best_items(ranker, buffer, best, observation);

    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        for (uint32_t level = 0; level < LEVEL_COUNT; level++) {
            CandidateList list = {.items = buffer, .k = TUNED_LIST_LENGTH};

            run_retriever(ranker, id, LEVEL_FRACTIONS[level], &list);
            observation->found_ranks[id][level] =
                find_listed_ranks(&ranker->filter, best, best_count);
            observation->candidate_counts[id][level] = list.count;
            unblock_items(&ranker->filter, buffer, list.count);
        }
    observation->class =
        classify_query(ranker, observation->candidate_counts[RETRIEVER_history][0]);
}

/* Makes the user's newest distinct items the basket of an anonymous user. */
static UserContext make_basket_query(const UserContext *user, uint32_t size, uint32_t *items)
{
    uint32_t count = 0;

    for (uint32_t n = user->count; n-- > 0 && count < size;) {
        bool is_new = true;

        for (uint32_t index = 0; index < count; index++)
            is_new &= items[index] != user->events[n].item;
        if (is_new)
            items[count++] = user->events[n].item;
    }
    return (UserContext){.user = NO_USER, .basket = {items, count}};
}

static void observe_users(const RankerModel *model, const History *history, const uint32_t *users,
                          uint32_t user_count, Observation *observations)
{
#pragma omp parallel
    {
        Ranker *ranker = ranker_new(model);
        Scored *buffer = NEW(Scored, (size_t)model->shape.items + 1);

        /* The sampled sessions stand for current ones. */
        ranker->model.constants.fades_later_trends = 0;
#pragma omp for schedule(dynamic, 16)
        for (uint32_t n = 0; n < user_count; n++) {
            UserContext context = get_user_context(history, users[n]);
            uint32_t basket[MAX_BASKET_SIZE];

            /* Every other list is for the time of the user's last event, as during a session. */
            context.time = context.events[context.count - 1].time;
            context.has_time = n % 2 == 1 && context.time != NO_TIME;
            if (n % USERS_PER_BASKET == 0)
                context =
                    make_basket_query(&context, 1 + n / USERS_PER_BASKET % MAX_BASKET_SIZE, basket);
            observe_query(ranker, &context, EXCLUSIONS[n / 2 % LENGTH(EXCLUSIONS)], buffer,
                          &observations[n]);
        }
        host_free(buffer);
        ranker_free(ranker);
    }
}

/* A uniform sample of the users with events, without replacement. Returns its size. */
static uint32_t sample_users(const History *history, const bool *is_outlier, uint32_t *users)
{
    uint64_t key = random_key(0, "search tuning");
    uint32_t eligible_count = 0;

    for (uint32_t user = 0; user < history->shape.users; user++) {
        if (is_outlier[user] || get_user_events(history, user).count == 0)
            continue;

        uint32_t index = eligible_count < SAMPLED_USER_COUNT
                             ? eligible_count
                             : random_below(key, user, eligible_count + 1);

        eligible_count++;
        if (index < SAMPLED_USER_COUNT)
            users[index] = user;
    }
    return MIN(eligible_count, SAMPLED_USER_COUNT);
}

/* Means over the queries of one class. */
typedef struct {
    uint32_t query_count;
    double loss;
    double cost; /* in scored candidates */
} Outcome;

static Outcome evaluate_levels(const Observation *observations, uint32_t count, QueryClass class,
                               const uint32_t levels[RETRIEVER_COUNT])
{
    Outcome outcome = {};

    for (const Observation *query = observations; query < observations + count; query++) {
        uint32_t found_ranks = 0;
        uint32_t full_ranks = 0;

        if (query->class != class)
            continue;
        for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++) {
            found_ranks |= query->found_ranks[id][levels[id]];
            full_ranks |= query->found_ranks[id][0];
            outcome.cost +=
                (double)query->candidate_counts[id][levels[id]] * (1 + retrievers[id]->search_cost);
        }
        /* Each query has the same weight, so that confident lists do not hide the others' loss. */
        if (found_ranks != full_ranks)
            outcome.loss += 1 - compute_gain(query, found_ranks) / compute_gain(query, full_ranks);
        outcome.query_count++;
    }
    outcome.loss /= MAX(outcome.query_count, 1);
    outcome.cost /= MAX(outcome.query_count, 1);
    return outcome;
}

/* Each step lowers the retriever that loses least for the cost that it saves. */
static void choose_levels(const Observation *observations, uint32_t count, QueryClass class,
                          uint32_t levels[RETRIEVER_COUNT])
{
    Tolerance tolerance = get_tolerance(class);
    Outcome current = evaluate_levels(observations, count, class, levels);

    while (current.query_count >= MIN_CLASS_SIZE) {
        RetrieverId best_id = RETRIEVER_COUNT;
        double best_rate = MAX_LOSS_PER_CANDIDATE;

        for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++) {
            if (levels[id] == tolerance.max_level)
                continue;
            levels[id]++;

            Outcome next = evaluate_levels(observations, count, class, levels);
            double saving = current.cost - next.cost;

            levels[id]--;
            if (saving > 0 && next.loss <= tolerance.max_loss &&
                (next.loss - current.loss) / saving < best_rate) {
                best_id = id;
                best_rate = (next.loss - current.loss) / saving;
            }
        }
        if (best_id == RETRIEVER_COUNT)
            return;
        levels[best_id]++;
        current = evaluate_levels(observations, count, class, levels);
    }
}

SearchFractions tune_search_fractions(const RankerModel *model, const History *history,
                                      const bool *is_outlier)
{
    SearchFractions fractions = {};
    uint32_t users[SAMPLED_USER_COUNT];

    /* The scores of a fixed network are not log odds. */
    if (get_configuration(&model->constants)->fixed_network)
        return fractions;

    uint32_t count = sample_users(history, is_outlier, users);
    Observation *observations = NEW(Observation, count);

    observe_users(model, history, users, count, observations);
    fractions.is_tuned = true;
    for (QueryClass class = 0; class < QUERY_CLASS_COUNT; class++) {
        uint32_t levels[RETRIEVER_COUNT] = {};

        choose_levels(observations, count, class, levels);
        for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
            fractions.values[id][class] = LEVEL_FRACTIONS[levels[id]];
    }
    host_free(observations);
    return fractions;
}
