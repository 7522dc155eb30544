/* The metrics and the baselines, against values worked out by hand. */
#include "check.h"
#include "market.h"
#include "ranker/eval/metrics.h"
#include "util/host.h"

#define DISCOUNT(rank) (1 / log2((rank) + 1))

static bool is_about(Quality quality, double hit_rate, double ndcg)
{
    return fabs(quality.hit_rate - hit_rate) < 1e-9 && fabs(quality.ndcg - ndcg) < 1e-9;
}

static Quality metrics_of(uint32_t k, ItemList held_out)
{
    Scored list[] = {{0, 9}, {1, 5}, {2, 5}, {3, 5}, {4, 5}, {5, 1}};
    Metrics metrics = metrics_new(10, k);

    metrics_ranking(&metrics, list, LENGTH(list), held_out, 1);
    return metrics_end(&metrics, 1);
}

static void test_tally(void)
{
    const uint32_t items[] = {4, 0, NO_ITEM, 5};
    double tied = (DISCOUNT(2) + DISCOUNT(3)) / 4;

    check(is_about(metrics_of(3, (ItemList){items + 1, 1}), 1, 1), "the first item scores 1");
    check(is_about(metrics_of(5, (ItemList){items + 3, 1}), 0, 0), "an item past k scores 0");
    check(is_about(metrics_of(3, (ItemList){items, 1}), 0.5, tied),
          "four items tied for two places each get their mean");
    check(is_about(metrics_of(3, (ItemList){items, 3}), 1.5 / 3,
                   (1 + tied) / (1 + DISCOUNT(2) + DISCOUNT(3))),
          "several items count against the ideal list, an unknown one as a miss");
    check(metrics_of(3, (ItemList){items, 1}).coverage == 0.3, "coverage counts the top k");
}

static Quality evaluate_one(Ranker *ranker, Method method, UserContext context, uint32_t item,
                            uint32_t k, uint32_t negatives)
{
    Evaluation *evaluation = evaluation_begin(ranker, k, negatives, NULL);
    Quality quality[METHOD_COUNT];

    evaluation_add(evaluation, &context, (ItemList){&item, 1}, (Exclusion){.behaviors = BOUGHT});
    evaluation_end(evaluation, quality);
    return quality[method];
}

static void test_baselines(void)
{
    /* Item 0 sold three times, item 1 twice, items 2 and 3 once, and items 4 to 7 never. */
    const Row rows[] = {{0, {1, 0, BUY}}, {0, {2, 1, BUY}}, {0, {3, 2, BUY}}, {1, {1, 0, BUY}},
                        {1, {2, 1, BUY}}, {1, {3, 3, BUY}}, {2, {1, 0, BUY}}};
    const Event events[] = {{1, 0, BUY}, {2, 7, VIEW}, {3, 5, VIEW}, {3, 6, VIEW}, {3, 6, CART}};
    History history = history_of_rows(3, 8, rows, LENGTH(rows));
    UserContext context = {.user = NO_USER, .events = events, .count = LENGTH(events)};
    Published model;

    market_publish(&model, &history, (MarketSetup){0});
    check(is_about(evaluate_one(model.ranker, METHOD_POPULAR, context, 1, 2, 0), 1, 1),
          "popular ranks by purchases, less what was bought");
    check(is_about(evaluate_one(model.ranker, METHOD_POPULAR, context, 3, 2, 0), 0.5,
                   DISCOUNT(2) / 2),
          "and shares a tie that reaches past k");

    const uint32_t order[] = {6, 5, 7, 1};

    for (uint32_t n = 0; n < LENGTH(order); n++)
        check(is_about(evaluate_one(model.ranker, METHOD_OWN_HISTORY, context, order[n], 4, 0), 1,
                       DISCOUNT(n + 1)),
              "own_history puts item %u in place %u", order[n], n + 1);
    for (uint32_t negatives = 0; negatives < 100; negatives += 99)
        check(is_about(evaluate_one(model.ranker, METHOD_DPT, context, 0, 8, negatives), 0, 0),
              "with %u negatives, an excluded item is a miss", negatives);
    check(is_about(evaluate_one(model.ranker, METHOD_POPULAR, context, 4, 5, 99), 0.5,
                   (DISCOUNT(4) + DISCOUNT(5)) / 4),
          "a sample larger than the catalog is every unbought item, once");
    check(evaluate_one(model.ranker, METHOD_DPT, context, 4, 8, 3).coverage == 0.5,
          "a smaller one has as many items as asked");
    published_free(&model);
    history_free(&history);
}

static void test_wide_tie(void)
{
    History history = history_of_rows(1, 2000, &(Row){0, {1, 0, BUY}}, 1);
    Published model;

    market_publish(&model, &history, (MarketSetup){0});
    check(fabs(evaluate_one(model.ranker, METHOD_DPT, (UserContext){.user = NO_USER}, 1500, 10, 0)
                   .hit_rate -
               9.0 / 1999) < 1e-9,
          "the model's ties count too, also beyond its candidates");
    published_free(&model);
    history_free(&history);
}

static void test_one_scorer(void)
{
    const uint32_t k = 10;
    History history = market_history(400, 30);
    Restrictions unbought = {.exclusion.behaviors = BOUGHT};
    Quality quality[METHOD_COUNT];
    Published model;
    double gain = 0;

    market_publish(&model, &history, (MarketSetup){0});

    Evaluation *evaluation = evaluation_begin(model.ranker, k, 0, NULL);

    for (uint32_t user = 0; user < history.shape.users; user++) {
        UserContext context = get_user_context(&history, user);
        uint32_t item = context.events[context.count - 1].item;
        Ranked top[10];

        context.count /= 2;
        evaluation_add(evaluation, &context, (ItemList){&item, 1},
                       (Exclusion){.behaviors = BOUGHT});
        ranker_recommend(model.ranker, &context, &unbought, k, top);
        for (uint32_t n = 0; n < k; n++)
            gain += top[n].item == item ? DISCOUNT(n + 1) : 0;
    }
    evaluation_end(evaluation, quality);
    check(gain > 0 && fabs(quality[METHOD_DPT].ndcg - gain / history.shape.users) < 1e-9,
          "evaluation scores the lists that are served");
    published_free(&model);
    history_free(&history);
}

int main(void)
{
    test_tally();
    test_baselines();
    test_wide_tie();
    test_one_scorer();
    return check_done();
}
