/* Serving: filters, candidates, newcomers, explanations and damaged models. */
#include <string.h>

#include "check.h"
#include "market.h"
#include "ranker/eval/evaluate.h"
#include "ranker/merchandising.h"
#include "ranker/selection.h"
#include "retrievers/embeddings/ivf.h"
#include "util/host.h"
#include "util/random.h"

#define USERS 2100u
#define AISLES 80u
#define ITEMS (AISLES * AISLE_ITEMS)
#define K 10u
#define MAX_HISTORY_EVENTS 512u

static History history;
static Ranker *ranker;
static Scored everything[ITEMS + 1];

/* Scores every item that passes into `everything`, best first. */
static uint32_t rank_everything(Ranker *model, const UserContext *context,
                                const Restrictions *restrictions)
{
    item_filter_set(&model->filter, context, restrictions);
    item_filter_list(&model->filter, everything);
    ranker_set_user(model, context);
    score_items(model, everything, model->filter.count);
    return top_sort(everything, model->filter.count, ITEMS);
}

static bool same_lists(const Ranked *top, const Scored *expected, uint32_t count)
{
    for (uint32_t n = 0; n < count; n++)
        if (top[n].item != expected[n].item || top[n].score != expected[n].score)
            return false;
    return true;
}

static bool lists(const Ranked *top, uint32_t count, uint32_t item)
{
    while (count > 0 && top[count - 1].item != item)
        count--;
    return count > 0;
}

static void test_selection(void)
{
    bool right = true;

    for (uint32_t count = 0; count < 700; count += 1 + count / 8)
        for (uint32_t k = 0; k <= count + 1; k += 1 + k / 2) {
            /* Seven scores, so ties abound: item n belongs at place n. */
            for (uint32_t n = 0; n < count; n++) {
                uint32_t other = random_below(count, n, n + 1);
                uint32_t level = n * 7 / count;

                everything[n] = everything[other];
                everything[other] = (Scored){n, 3.0f - (float)level};
            }
            max_simd_level = k % (SIMD_AVX512 + 1);
            right &= top_sort(everything, count, k) == MIN(k, count);
            for (uint32_t n = 0; n < MIN(k, count); n++)
                right &= everything[n].item == n;
        }
    max_simd_level = SIMD_AVX512;
    check(right, "the top k is exact, and ties break by item");
}

/* A third of the scores are zero, and `tie_count` of the others share each value. */
static bool collects_best_scores(uint32_t count, uint32_t k, uint32_t tie_count)
{
    static uint32_t items[ITEMS];
    float scores[ITEMS + SCORE_BLOCK_SIZE] = {};
    uint32_t positive_count = 0, reaching_count = 0;
    float min_score = INFINITY;
    bool is_right = true;

    for (uint32_t n = 0; n < count; n++) {
        uint32_t level = n * 7919 % count / tie_count;

        items[n] = count - n;
        scores[n] = n % 3 == 2 ? 0 : exp2f((float)level / 16);
        positive_count += scores[n] > 0;
    }

    uint32_t result_count = top_collect(items, scores, count, k, everything);

    for (uint32_t n = 0; n < result_count; n++) {
        is_right &= everything[n].score == scores[count - everything[n].item];
        min_score = MIN(everything[n].score, min_score);
    }
    for (uint32_t n = 0; n < count; n++)
        reaching_count += scores[n] >= min_score;
    return is_right && min_score > 0 && result_count == reaching_count &&
           result_count >= MIN(k, positive_count) && result_count <= k + k / 2 + tie_count;
}

static void test_collection(void)
{
    bool is_right = true;

    for (uint32_t count = 0; count < 700; count += 1 + count / 4)
        for (uint32_t k = 1; k <= count + 1; k += 1 + k / 2) {
            max_simd_level = k % (SIMD_AVX512 + 1);
            is_right &= collects_best_scores(count, k, 1) && collects_best_scores(count, k, 50);
        }
    max_simd_level = SIMD_AVX512;
    check(is_right, "top_collect returns the best k positive scores, and few others");
}

static void test_agreement(Ranker *model, const Restrictions *restrictions, const char *what)
{
    const uint32_t users = 30;
    uint32_t shared = 0, most_scored = 0;

    for (uint32_t user = 0; user < users; user++) {
        UserContext context = get_user_context(&history, user);
        Ranked top[K];
        uint32_t count = ranker_recommend(model, &context, restrictions, K, top);

        most_scored = MAX(score_candidates(model, K, SEARCH_TUNED, everything, NULL), most_scored);
        rank_everything(model, &context, restrictions);
        for (uint32_t n = 0; n < K; n++)
            shared += lists(top, count, everything[n].item);
    }
    check(shared * 100 >= 99 * users * K && most_scored < model->filter.count / 2,
          "%s: at most %u candidates hold %u of the %u best items", what, most_scored, shared,
          users * K);
}

/* The discounted gain that the scores predict, with `base_score` as the odds 1. */
static double compute_expected_gain(const Ranked *top, float base_score)
{
    double gain = 0;

    for (uint32_t rank = 0; rank < K; rank++)
        gain += expf(top[rank].score - base_score) / log2(rank + 2);
    return gain;
}

static bool are_pages_equal(const Ranked *first, const Ranked *second)
{
    for (uint32_t rank = 0; rank < K; rank++)
        if (first[rank].item != second[rank].item || first[rank].score != second[rank].score)
            return false;
    return true;
}

static void test_tuned_search(const ItemList *category)
{
    constexpr uint32_t USER_COUNT = 100;
    const Restrictions untouched = {.exclusion.behaviors = EVERY_BEHAVIOR};
    const Restrictions filtered = {.among = category};
    Ranker *full = ranker_new(&ranker->model);
    uint32_t tuned_count = 0, full_count = 0, equal_filtered_count = 0, equal_page_count = 0;
    double gain_ratio = 0;

    full->model.search_fractions.is_tuned = false;
    for (uint32_t user = 0; user < USER_COUNT; user++) {
        UserContext context = get_user_context(&history, user);
        Restrictions second_page = {.exclusion = untouched.exclusion, .rules.skip = K / 2};
        Ranked actual[3 * K], expected[K];

        ranker_recommend(ranker, &context, &untouched, 3 * K, actual);
        ranker_recommend(ranker, &context, &second_page, K, expected);
        equal_page_count += are_pages_equal(actual + K / 2, expected);
        ranker_recommend(full, &context, &untouched, K, expected);
        gain_ratio += compute_expected_gain(actual, expected[0].score) /
                      compute_expected_gain(expected, expected[0].score) / USER_COUNT;
        ranker_begin_list(ranker, &context, &untouched);
        tuned_count += score_candidates(ranker, K, SEARCH_TUNED, everything, nullptr);
        full_count += score_candidates(ranker, K, SEARCH_FULL, everything, nullptr);
        ranker_recommend(ranker, &context, &filtered, K, actual);
        ranker_recommend(full, &context, &filtered, K, expected);
        equal_filtered_count += are_pages_equal(actual, expected);
    }
    check(2 * tuned_count < full_count && gain_ratio > 0.99,
          "the tuned search scores %u of %u candidates, and keeps %.4f of the expected NDCG",
          tuned_count, full_count, gain_ratio);
    check(equal_page_count == USER_COUNT, "its pages are slices of one list");
    check(equal_filtered_count == USER_COUNT, "behind a narrow filter, the search is full");
    ranker_free(full);
}

/* Who has touched far more than k items is mostly served from those and the strongest links. */
static void test_own_items_settle(void)
{
    uint32_t shared = 0, settled = 0;
    Network fitted = ranker->model.network;
    Weights *prior = create_prior_weights(&ranker->model.constants, 0, NULL);

    /* This shop has taught the fitted network that only the newest view matters. */
    prior->of[GROUP_own_weights].linear[WEIGH_EVENLY] += 3;
    ranker->model.network = view_network(prior);
    for (uint32_t aisle = 0; aisle < AISLES; aisle++) {
        Event events[6 * K];
        UserContext context = {.user = NO_USER, .events = events, .count = LENGTH(events)};
        Ranked top[K];

        for (uint32_t n = 0; n < LENGTH(events); n++)
            events[n] = (Event){ranker->model.end + n, aisle * AISLE_ITEMS + n % (3 * K),
                                n < 3 * K ? VIEW : CART};
        ranker_recommend(ranker, &context, &(Restrictions){0}, K, top);
        settled += score_candidates(ranker, K, SEARCH_TUNED, everything, NULL) < 10 * K;
        rank_everything(ranker, &context, &(Restrictions){0});
        shared += same_lists(top, everything, K);
    }
    check(settled > AISLES / 2 && shared == AISLES,
          "own items settle %u lists early, and %u of %u lists are exact", settled, shared, AISLES);
    ranker->model.network = fitted;
    host_free(prior);
}

static void test_exploration(void)
{
    constexpr uint32_t USER_COUNT = 30;
    const Restrictions restrictions = {.exclusion.behaviors = BOUGHT};
    uint64_t *rare_items = find_rare_items(&ranker->model);
    uint32_t equal_list_count = 0, rare_count = 0;
    double odds_ratio = 0;

    for (uint32_t user = 0; user < USER_COUNT; user++) {
        UserContext context = get_user_context(&history, user);
        Ranked explored[EXPLORATION_BLOCK_SIZE], actual[K], expected[K];
        double odds = 0, best_odds = 0;

        ranker_begin_list(ranker, &context, &restrictions);
        select_exploration_items(ranker, &restrictions.rules, rare_items, LENGTH(explored),
                                 explored);
        select_recommendations(ranker, &restrictions.rules, K, actual);
        ranker_recommend(ranker, &context, &restrictions, K, expected);
        equal_list_count += are_pages_equal(actual, expected);
        rank_everything(ranker, &context,
                        &(Restrictions){.exclusion.behaviors = BOUGHT, .allowed = rare_items});
        for (uint32_t n = 0; n < LENGTH(explored); n++) {
            rare_count += bitset_has(rare_items, explored[n].item);
            odds += expf(explored[n].score);
            best_odds += expf(everything[n].score);
        }
        odds_ratio += odds / best_odds / USER_COUNT;
    }
    check(rare_count == USER_COUNT * EXPLORATION_BLOCK_SIZE && odds_ratio > 0.95,
          "exploration finds rare items with %.3f of the odds of the best ones", odds_ratio);
    check(equal_list_count == USER_COUNT,
          "it leaves the query and the filter for the ordinary list");
    host_free(rare_items);
}

static void test_far_category(void)
{
    const RankerModel *model = &ranker->model;
    uint32_t aisle[AISLE_ITEMS];

    for (uint32_t n = 0; n < AISLE_ITEMS; n++)
        aisle[n] = ITEMS - 1 - n;
    item_filter_set(&ranker->filter, &(UserContext){0},
                    &(Restrictions){.among = &(ItemList){aisle, AISLE_ITEMS}});
    check(ivf_search(&model->embeddings.ivf, model->embeddings.vectors.items,
                     model->embeddings.vectors.stride, &ranker->filter, 1, K, everything) == K,
          "the search for near items goes on until it meets those that pass");
}

static void test_filters(void)
{
    UserContext context = get_user_context(&history, 0);
    UserContext nobody = {.user = NO_USER};
    static Ranked top[ITEMS];
    static uint32_t among[ITEMS];
    uint32_t count = rank_everything(ranker, &context, &(Restrictions){0});

    for (uint32_t n = 0; n < count; n++)
        among[n] = everything[count - 1 - n].item;
    check(ranker_recommend(ranker, &context, &(Restrictions){.among = &(ItemList){among, 12}}, K,
                           top) == K &&
              same_lists(top, everything + count - 12, K),
          "among the 12 worst items come the best 10 of those");
    check(ranker_recommend(ranker, &context, &(Restrictions){.among = &(ItemList){among, 2000}},
                           900, top) == 900,
          "a long list among the worse half is full");
    check(ranker_recommend(ranker, &context, &(Restrictions){0}, INT32_MAX, top) == ITEMS &&
              same_lists(top, everything, K),
          "a huge k lists every item, and begins as a short list does");
    check(ranker_recommend(ranker, &context, &(Restrictions){0}, 0, top) == 0 &&
              ranker_recommend(ranker, &context, &(Restrictions){.among = &(ItemList){0}}, K,
                               top) == 0,
          "k = 0 and an empty among give nothing");

    const uint32_t repeated[] = {5, 9, 5, ITEMS, NO_ITEM, 9, 7};
    Restrictions both = {.among = &(ItemList){repeated, LENGTH(repeated)},
                         .exclude = {repeated + 3, 3}};

    check(ranker_recommend(ranker, &context, &both, K, top) == 2 && top[0].item + top[1].item == 12,
          "repeats and unknown items in a filter do no harm");

    ranker_recommend(ranker, &nobody, &(Restrictions){0}, 1, top);

    uint32_t best = top[0].item;

    rank_everything(ranker, &nobody, &(Restrictions){.exclude = {&best, 1}});
    check(ranker_recommend(ranker, &nobody, &(Restrictions){.exclude = {&best, 1}}, K, top) == K &&
              same_lists(top, everything, K) && !lists(top, K, best) &&
              strcmp(top[0].reason, "popular") == 0,
          "a visitor without events gets the trend, less what is excluded");
}

static void test_crawler(void)
{
    const uint32_t count = 1000000, bought = 3;
    Event *events = NEW(Event, count);
    UserContext crawler = {.user = NO_USER, .events = events, .count = count};
    UserContext lately = {.user = NO_USER,
                          .events = events + count - MAX_HISTORY_EVENTS,
                          .count = MAX_HISTORY_EVENTS};
    static Ranked top[ITEMS];

    for (uint32_t n = 0; n < count; n++)
        events[n] = (Event){n, n % ITEMS, n == bought ? BUY : VIEW};
    rank_everything(ranker, &lately, &(Restrictions){0});
    check(ranker_recommend(ranker, &crawler, &(Restrictions){0}, ITEMS, top) == ITEMS &&
              same_lists(top, everything, K),
          "of a million events, only the newest count toward the scores");
    check(ranker_recommend(ranker, &crawler, &(Restrictions){.exclusion.behaviors = BOUGHT}, ITEMS,
                           top) == ITEMS - 1 &&
              !lists(top, ITEMS - 1, bought),
          "yet the oldest purchase is left out");
    for (uint32_t n = 0; n < ITEMS; n++)
        events[n] = (Event){n, n, BUY};
    check(ranker_recommend(ranker, &crawler, &(Restrictions){.exclusion.behaviors = BOUGHT}, K,
                           top) == 0,
          "who bought the whole catalog gets nothing");
    host_free(events);
}

static uint32_t count_in_aisle(const Ranked *top, uint32_t count, uint32_t aisle)
{
    uint32_t found = 0;

    for (uint32_t n = 0; n < count; n++)
        found += aisle_of(top[n].item) == aisle && strcmp(top[n].reason, "similar") == 0;
    return found;
}

static void test_newcomers(void)
{
    const uint32_t camping = 7, tent = camping * AISLE_ITEMS + 20, coffee = 40 * AISLE_ITEMS + 45;
    const Event tents[] = {{1, tent, VIEW}, {2, tent + 1, VIEW}, {3, tent + 2, VIEW}};
    Event weeks[11];
    Ranked top[K];
    uint32_t count =
        ranker_recommend(ranker, &(UserContext){.user = NO_USER, .events = tents, .count = 3},
                         &(Restrictions){.exclusion.behaviors = UINT32_MAX}, K, top);

    check(count_in_aisle(top, count, camping) == K, "three tents lead to camping items");
    count = ranker_similar(ranker, tent, &(Restrictions){0}, K, top);
    check(count_in_aisle(top, count, camping) == K && !lists(top, K, tent),
          "and so does one, as similar items");
    for (uint32_t n = 0; n < LENGTH(weeks); n++)
        weeks[n] = n < 8 ? (Event){3e4 * n, coffee, BUY} : (Event){3e4 * n, tent + n, VIEW};
    ranker_recommend(ranker,
                     &(UserContext){.user = NO_USER, .events = weeks, .count = LENGTH(weeks)},
                     &(Restrictions){0}, K, top);
    check(lists(top, 4, coffee) && strcmp(top[0].reason, "history") == 0,
          "a weekly coffee buyer gets coffee");
}

static void test_forgetting(Ranker *plain)
{
    UserContext known = get_user_context(&history, USERS - 1);
    UserContext newcomer = {.user = NO_USER, .events = known.events, .count = known.count};
    Vectors vectors = plain->model.embeddings.vectors;
    Restrictions few = {.among = &(ItemList){(uint32_t[K]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, K}};
    Ranked top[K];

    rank_everything(ranker, &(UserContext){.user = NO_USER}, &(Restrictions){0});
    ranker_recommend(ranker, &(UserContext){.user = known.user}, &(Restrictions){0}, K, top);
    check(same_lists(top, everything, K), "a user with no events left is a stranger");
    rank_everything(plain, &newcomer, &few);
    ranker_recommend(plain, &known, &few, K, top);
    check(!same_lists(top, everything, K), "under the inner product, a stored vector counts");
    memset((float *)vectors.users + (size_t)known.user * vectors.stride, 0,
           vectors.stride * sizeof(float));
    ranker_recommend(plain, &known, &few, K, top);
    check(same_lists(top, everything, K), "and a row of zeros is a newcomer's");
}

static void test_explanations(void)
{
    uint32_t cited = 0, wrong = 0;

    for (uint32_t user = 0; user < 20; user++) {
        UserContext context = get_user_context(&history, user);
        Event others[MAX_HISTORY_EVENTS];
        Evidence evidence[3];
        Ranked best, without;

        ranker_recommend(ranker, &context, &(Restrictions){.exclusion.behaviors = BOUGHT}, 1,
                         &best);

        uint32_t count =
            ranker_explain(ranker, &context, best.item, nullptr, LENGTH(evidence), evidence);

        for (uint32_t n = 0; n < count; n++, cited++) {
            for (uint32_t event = 0; event + 1 < context.count; event++)
                others[event] = context.events[event + (event >= evidence[n].event)];
            ranker_recommend(
                ranker, &(UserContext){.user = user, .events = others, .count = context.count - 1},
                &(Restrictions){.among = &(ItemList){&best.item, 1}}, 1, &without);
            wrong += evidence[n].gain <= 0 || evidence[n].gain != best.score - without.score ||
                     evidence[n].gain > evidence[0].gain;
        }
    }
    check(cited >= 40 && wrong == 0, "without each of %u cited events, the score falls by its gain",
          cited);
}

static void test_buried_evidence(void)
{
    Event events[200];
    uint32_t cited = 0;

    for (uint32_t aisle = 0; aisle < 20; aisle++) {
        UserContext context = {.user = NO_USER, .events = events, .count = LENGTH(events)};
        uint32_t related = 10 + 7 * aisle;
        Evidence evidence;

        for (uint32_t n = 0; n < LENGTH(events); n++)
            events[n] = (Event){n, n == related ? aisle * AISLE_ITEMS : ITEMS - 1 - n, VIEW};
        cited +=
            ranker_explain(ranker, &context, aisle * AISLE_ITEMS + 1, nullptr, 1, &evidence) == 1 &&
            evidence.event == related;
    }
    check(cited >= 15, "one related view among 200 is cited first for %u of 20 items", cited);
}

static void test_portable(void)
{
    float worst = 0;

    for (uint32_t user = 0; user < 20; user++) {
        UserContext context = get_user_context(&history, user);
        Ranked top[SIMD_AVX512 + 1][K];

        for (SimdLevel level = SIMD_PORTABLE; level <= SIMD_AVX512; level++) {
            max_simd_level = level;
            ranker_recommend(ranker, &context, &(Restrictions){0}, K, top[level]);
            for (uint32_t n = 0; n < K; n++)
                worst = MAX(fabsf(top[0][n].score - top[level][n].score), worst);
        }
    }
    check(worst < 1e-4f, "every instruction set gives the same scores, within %.1g", worst);
}

static void check_model(void *model)
{
    ranker_model_check(&((Ranker *)model)->model);
}

static void test_damage(void)
{
    const RankerModel *model = &ranker->model;
    const struct {
        const char *what;
        const void *place;
        uint32_t value;
    } harms[] = {
        {"a link past the catalog", &model->links.graphs[GRAPH_TOUCHED].links[3].item, ITEMS},
        {"offsets that fall", &model->links.graphs[GRAPH_BOUGHT].start[1], UINT32_MAX},
        {"an item twice in the trend", &model->popularity.trending[0],
         model->popularity.trending[1]},
        {"a member past the catalog", &model->embeddings.ivf.members[0], ITEMS},
        {"clusters past the codes", &model->embeddings.ivf.start[model->embeddings.ivf.count],
         ITEMS + 64},
        {"a NaN weight", &model->network.bias[0], 0x7fc00000},
        {"a search fraction of 2", &model->search_fractions.values[RETRIEVER_links][0], 0x40000000},
        {"a huge vector", &model->embeddings.vectors.items[0], 0x7f000000},
        {"an unknown class", &model->constants.behavior_class[0], CLASS_COUNT}};

    for (size_t n = 0; n < LENGTH(harms); n++) {
        uint32_t saved;

        memcpy(&saved, harms[n].place, sizeof saved);
        memcpy((void *)harms[n].place, &harms[n].value, sizeof saved);
        check(check_raises(SQLSTATE_CORRUPT, check_model, ranker), "%s is refused", harms[n].what);
        memcpy((void *)harms[n].place, &saved, sizeof saved);
    }
}

/* The number of items whose sales of the newest days differ from those of all time, as the network
 * sees them. */
static uint32_t count_trending_items(double time)
{
    UserContext context = get_user_context(&history, 0);
    Scored list[COLUMN_ROWS];
    FeatureColumn column;
    uint32_t count = 0;

    context.has_time = true;
    context.time = time;
    for (uint32_t item = 0; item < COLUMN_ROWS; item++)
        list[item].item = item;
    ranker_begin_list(ranker, &context, &(Restrictions){});
    open_item_batch(ranker, list, COLUMN_ROWS);
    compute_feature_column(ranker, GROUP_item_sales, 0, COLUMN_ROWS, &column);
    for (uint32_t row = 0; row < COLUMN_ROWS; row++)
        count +=
            fabsf(column.values[row][SALES_BUYERS_FAST] - column.values[row][SALES_BUYERS]) > 1e-4f;
    return count;
}

static void test_past_lists(void)
{
    RankerModel *model = &ranker->model;
    double past = model->end - model->constants.long_time_scale;

    check(count_trending_items(model->end) > 0 && count_trending_items(past) == 0,
          "a list for a past time ignores the trends at the end of the history");
    model->constants.fades_later_trends = 0;
    check(count_trending_items(past) == count_trending_items(model->end),
          "except in a version of an earlier release");
    model->constants.fades_later_trends = 1;
}

int main(void)
{
    static uint32_t every_third[ITEMS / 3], category[ITEMS / 3];
    Published learned, plain;

    history = market_history(USERS, AISLES);
    market_publish(&learned, &history, (MarketSetup){0});
    market_publish(&plain, &history, (MarketSetup){.settings = "similarity=inner_product"});
    ranker = learned.ranker;
    for (uint32_t n = 0; n < LENGTH(every_third); n++)
        every_third[n] = 3 * n;
    test_selection();
    test_collection();
    test_tuned_search(&(ItemList){every_third, LENGTH(every_third) / 2});
    ranker->model.search_fractions.is_tuned = false;
    test_agreement(ranker, &(Restrictions){.exclusion.behaviors = BOUGHT}, "unbought items");
    test_agreement(ranker, &(Restrictions){.exclusion.behaviors = UINT32_MAX}, "untouched items");
    test_agreement(ranker, &(Restrictions){.among = &(ItemList){every_third, LENGTH(every_third)}},
                   "a third of the items");
    test_agreement(plain.ranker, &(Restrictions){0}, "the inner product");
    for (uint32_t n = 0; n < LENGTH(category); n++)
        category[n] = n;
    test_agreement(ranker, &(Restrictions){.among = &(ItemList){category, LENGTH(category)}},
                   "a category");
    test_exploration();
    test_own_items_settle();
    test_far_category();
    test_filters();
    test_past_lists();
    test_crawler();
    test_newcomers();
    test_forgetting(plain.ranker);
    test_explanations();
    test_buried_evidence();
    test_portable();
    test_damage();
    published_free(&learned);
    published_free(&plain);
    history_free(&history);
    return check_done();
}
