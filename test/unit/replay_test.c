/* Replay: what a case may see, and what the fitted ranker learns of time and of behaviors. */
#include <string.h>

#include "check.h"
#include "market.h"
#include "retrievers/tokens/train/item_tokens.h"
#include "train/ranker/examples.h"
#include "util/random.h"

#define USERS 900u
#define AISLES 12u
#define ITEMS (AISLES * AISLE_ITEMS)
#define K 10u

static History history;

/* The margins of backtests depend on the number of queries. */
constexpr char MANY_CASES[] = "cases=15000";

static float score_of(Ranker *ranker, UserContext context, uint32_t item)
{
    Ranked top = {.score = -INFINITY};

    ranker_recommend(ranker, &context, &(Restrictions){.among = &(ItemList){&item, 1}}, 1, &top);
    return top.score;
}

static float score_after(Ranker *ranker, const Event *events, uint32_t count, uint32_t item)
{
    return score_of(ranker, (UserContext){.user = NO_USER, .events = events, .count = count}, item);
}

/* The purchases among the first 2,000 events of the log stand for one large order. */
static void test_large_order(const RankerModel *model, const Period *period)
{
    ReplayQuery query = {.kind = REPLAY_ANONYMOUS, .end = 2000};
    LabeledQuery labeled = open_labeled_query(period, &query);
    Example *example = NEW(Example, 1);
    uint32_t listable_count = 0;
    float weight_sum = 0;

    build_examples(model, period, &query, 1, example);
    for (size_t n = 0; n < labeled.bought.count; n++)
        listable_count += item_filter_passes(&period->listable, labeled.bought.items[n]);
    for (uint32_t row = 0; row < example->positives; row++)
        weight_sum += example->weights[row];
    check(example->positives > K && example->positives < listable_count &&
              fabsf(weight_sum - (float)listable_count) < 0.01f,
          "%u positives stand for all %u purchases of a large order", example->positives,
          listable_count);
    free_examples(example, 1);
    free_labeled_query(&labeled);
}

static void test_cases(const RankerModel *model)
{
    Options options = toy_options("");
    Split split = split_choose(&history, (NegativeBehaviors){0}, &options);
    Period period = open_period(&history, &split, 1, model, NULL, 1000, 1);
    uint32_t kinds = 0, leaks = 0, outside = 0;

    for (const ReplayQuery *query = period.queries; query < period.queries + period.count;
         query++) {
        LabeledQuery labeled = open_labeled_query(&period, query);
        UserContext context = labeled.context;

        kinds |= 1u << query->kind;
        if (context.count > 0)
            leaks += context.events[context.count - 1].time >
                     (query->kind == REPLAY_AHEAD ? split.cuts.times[1] : context.time);
        for (uint32_t n = 0; query->kind != REPLAY_AHEAD && n < context.count; n++)
            leaks += query->kind == REPLAY_DISCOVERY
                         ? context.events[n].item == labeled.bought.items[0]
                         : context.events[n].time == context.time;
        for (size_t n = 0; n < context.basket.count * labeled.bought.count; n++)
            leaks += context.basket.items[n % context.basket.count] ==
                     labeled.bought.items[n / context.basket.count];
        outside += history.events[query->first].time <= split.cuts.times[1] ||
                   history.events[query->end - 1].time > split.cuts.times[2];
        free_labeled_query(&labeled);
    }
    check(kinds == (1u << REPLAY_KIND_COUNT) - 1, "a period has cases of every kind");
    check(outside == 0 && leaks == 0, "their purchases lie in it, and are out of their sight");
    test_large_order(model, &period);
    free_period(&period);
    split_free(&split);
}

static void test_backtests(const Published *model)
{
    static const char *const tasks[] = {DEFAULT_TASK, "new to you", "next order",
                                        "often bought together"};

    for (size_t n = 0; n < LENGTH(tasks); n++) {
        Backtest own = backtest_of(model, tasks[n], "dpt");
        Backtest popular = backtest_of(model, tasks[n], "popular");

        check(own.ndcg - own.margin > popular.ndcg + popular.margin && own.margin > 0,
              "%s: NDCG %.3f is clearly above the best sellers' %.3f", tasks[n], own.ndcg,
              popular.ndcg);
    }
}

/* Where the last period's purchases are random, nothing can have learned them. */
static void test_no_leak(void)
{
    Cuts cuts = choose_cuts(&history);
    History changed = {.shape = history.shape,
                       .start = history.start,
                       .events = NEW(Event, history_size(&history))};
    Published model;

    for (uint32_t n = 0; n < history_size(&history); n++) {
        changed.events[n] = history.events[n];
        if (history.events[n].time > cuts.times[cuts.periods - 1])
            changed.events[n].item = random_below(5, n, ITEMS);
    }
    market_publish(&model, &changed, (MarketSetup){.settings = MANY_CASES});
    check(backtest_of(&model, "with repeats", "dpt").hit_rate < 2.5 * K / ITEMS,
          "a random future is predicted no better than by chance");
    published_free(&model);
    host_free(changed.events);
}

static void test_clock(Ranker *ranker)
{
    double end = ranker->model.end;
    Event cart = {end, 7, CART};
    UserContext soon = {
        .user = NO_USER, .events = &cart, .count = 1, .has_time = true, .time = end + 1};
    UserContext late = soon;

    late.time = end + 1e5;
    check(score_of(ranker, soon, 7) - score_of(ranker, soon, 8) >
              score_of(ranker, late, 7) - score_of(ranker, late, 8) + 1,
          "a fresh cart leads by more than an old one");
}

/* The carts stand for the behavior in labeled: in this shop, they are followed by purchases. */
static void test_no_interest(void)
{
    const Event events[] = {{1, 3, VIEW}, {2, 3, CART}, {3, 3, VIEW}, {3, 4, CART}, {3, 4, VIEW}};
    Published model;
    uint32_t raised = 0;

    market_publish(&model, &history, (MarketSetup){.negative = {0, 1u << CART}});
    for (uint32_t item = 0; item < ITEMS; item++)
        raised += score_after(model.ranker, events, 2, item) >
                      score_after(model.ranker, events, 1, item) ||
                  score_after(model.ranker, events + 1, 1, item) >
                      score_after(model.ranker, NULL, 0, item);
    check(raised == 0, "a behavior of no interest raises no item, however well it converts");
    published_free(&model);

    market_publish(&model, &history,
                   (MarketSetup){.settings = "cases=100", .negative = {1u << CART, 1u << CART}});
    check(score_after(model.ranker, events, 2, 3) == -INFINITY &&
              score_after(model.ranker, events, 5, 4) == -INFINITY,
          "a rejected item is not listed, even with a view at the same time");
    check(isfinite(score_after(model.ranker, events, 5, 3)), "until the user returns to it");
    published_free(&model);
}

static void test_one_account(void)
{
    Row rows[70];
    Published model;
    Ranked top[K];

    for (uint32_t n = 0; n < LENGTH(rows); n++)
        rows[n] = n < 10 ? (Row){n, {7 * n, 0, BUY}} : (Row){10, {n, 1, BUY}};

    History few = history_of_rows(11, 3, rows, LENGTH(rows));

    market_publish(&model, &few, (MarketSetup){0});
    ranker_recommend(model.ranker, &(UserContext){.user = NO_USER}, &(Restrictions){0}, 1, top);
    check(top[0].item == 0, "ten buyers outvote one buyer's 60 purchases");
    check(ranker_similar(model.ranker, 1, &(Restrictions){0}, K, top) == 0,
          "an item that shares no user has no similar items");
    published_free(&model);
    history_free(&few);
}

/* Each item's one token is its aisle. One more item for each aisle has no events. */
static void test_catalog(void)
{
    enum {
        ALL = ITEMS + AISLES
    };
    static uint32_t start[ALL + 1], column[ALL], added[AISLES];
    static float weight[ALL], prices[ALL];
    static uint8_t listed[ALL], token_column[AISLES];
    ItemAttributes catalog = {
        ALL, listed, {ALL, AISLES, start, column, weight}, token_column, 1, prices, NULL, 0, NULL};
    Event view = {1, 5 * AISLE_ITEMS + 3, VIEW};
    Published model;
    Ranked top[K];

    for (uint32_t item = 0; item < ALL; item++) {
        start[item + 1] = item + 1;
        column[item] = item < ITEMS ? aisle_of(item) : item - ITEMS;
        added[column[item]] = item;
        weight[item] = listed[item] = 1;
        prices[item] = item % 7 ? random_unit(1, item) : NAN;
    }
    market_publish(&model, &history, (MarketSetup){.catalog = &catalog});
    ranker_recommend(model.ranker, &(UserContext){.user = NO_USER, .events = &view, .count = 1},
                     &(Restrictions){.among = &(ItemList){added, AISLES}}, K, top);
    check(top[0].item == ITEMS + 5,
          "of the items without events, that of the user's aisle comes first");
    check(ranker_similar(model.ranker, ITEMS + 5, &(Restrictions){0}, K, top) == K &&
              aisle_of(top[0].item) == 5 && aisle_of(top[K - 1].item) == 5,
          "it has similar items");
    published_free(&model);
}

static void test_embeddings(void)
{
    enum {
        COUNT = 400,
        DIM = 24
    };
    static uint32_t start[COUNT + 1];
    static uint8_t listed[COUNT];
    static float embeddings[COUNT][DIM];
    uint32_t shared[3] = {0};

    /* All point one way, as a language model's do. Items 2n and 2n + 1 are near each other. */
    for (uint32_t item = 0; item < COUNT; item++)
        for (uint32_t n = 0; n < DIM; n++) {
            listed[item] = 1;
            embeddings[item][n] =
                0.1f + 0.1f * random_unit(item / 2, n) + 0.02f * random_unit(COUNT + item, n);
        }

    TokenIndex tokens = item_tokens_build(&(ItemAttributes){COUNT,
                                                            listed,
                                                            {COUNT, 0, start, NULL, NULL},
                                                            .embedding_dim = DIM,
                                                            .embeddings = embeddings[0]});
    const Csr *rows = &tokens.of_item;

    for (uint32_t other = 1; other < 3; other++)
        for (uint32_t n = 0; n < rows->start[1] * csr_degree(rows, other); n++)
            shared[other] += rows->column[n % rows->start[1]] ==
                             rows->column[rows->start[other] + n / rows->start[1]];
    check(shared[1] >= 4 && shared[2] <= 1, "near embeddings share %u tokens, and others %u",
          shared[1], shared[2]);
    item_tokens_free(&tokens);
}

int main(void)
{
    Published model;

    history = market_history(USERS, AISLES);
    market_publish(&model, &history, (MarketSetup){.settings = MANY_CASES});
    test_cases(&model.ranker->model);
    test_backtests(&model);
    test_clock(model.ranker);
    published_free(&model);
    test_no_leak();
    test_no_interest();
    test_one_account();
    test_catalog();
    test_embeddings();
    history_free(&history);
    return check_done();
}
