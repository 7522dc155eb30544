/* The trainer's side of the ranker: links, the loss, and logs at the extremes. */
#include <omp.h>
#include <string.h>

#include "check.h"
#include "market.h"
#include "train/data/history_stats.h"
#include "train/ranker/constants.h"
#include "train/ranker/loss.h"
#include "train/relations/link_graph.h"
#include "util/host.h"
#include "util/random.h"

static LinkGraph graph_of(const History *history, uint32_t behaviors)
{
    RankerModel model = {.constants.links = LIMIT_LINKS, .end = history_end(history)};

    measure_time_scales(history, &model.constants);
    return link_graph_build(history, behaviors, &model, NULL);
}

/* 0 where there is no such link. */
static float measure(const LinkGraph *graph, uint32_t from, uint32_t to, int element)
{
    for (uint32_t n = graph->start[from]; n < graph->start[from + 1]; n++)
        if (graph->links[n].item == to)
            return powf((float)graph->links[n].measures[element] / 255, 4);
    return 0;
}

static bool is_near(float value, float expected)
{
    return fabsf(value - expected) < 0.02f * expected;
}

static void test_links(void)
{
    /* Item 0 has four users. Three of them went on to item 1, which has no others. */
    const Row rows[] = {{0, {1, 0, VIEW}}, {0, {2, 1, VIEW}}, {1, {1, 0, VIEW}}, {1, {2, 0, BUY}},
                        {1, {3, 1, VIEW}}, {2, {1, 0, VIEW}}, {2, {2, 1, VIEW}}, {3, {1, 0, BUY}},
                        {3, {2, 2, BUY}},  {4, {1, 3, BUY}}};
    History history = history_of_rows(5, 4, rows, LENGTH(rows));
    LinkGraph all = graph_of(&history, UINT32_MAX);
    LinkGraph bought = graph_of(&history, BOUGHT);

    check(all.start[1] == 2 && all.links[0].item == 1 && all.start[4] == 4,
          "items link to those that share a user, strongest first, and not to themselves");
    check(is_near(measure(&all, 0, 1, LINK_CONFIDENCE), 0.3f * 2 / 4) &&
              is_near(measure(&all, 0, 1, LINK_TWIN), 9.0f / 12 * 3 / 5),
          "the measures count each shared user once");
    check(measure(&all, 0, 1, LINK_NEXT) > 0 && measure(&all, 1, 0, LINK_NEXT) == 0,
          "one of them knows which item came first");
    check(measure(&all, 0, 1, LINK_LATELY) > 5 * measure(&all, 1, 0, LINK_LATELY),
          "and another which is recent");
    check(bought.start[4] == 2 && measure(&bought, 0, 2, LINK_STRENGTH) > 0,
          "the graph of purchases ignores the views");
    link_graph_free(&all);
    link_graph_free(&bought);
    history_free(&history);
}

static void test_hubs(void)
{
    const uint32_t users = 20000, items = 5000;
    Row *rows = NEW(Row, 2 * (size_t)users + items);
    size_t count = 0;

    /* User 0 views everything. Everybody views item 0, and every other one item 1 with it. */
    for (uint32_t item = 0; item < items; item++)
        rows[count++] = (Row){0, {item, item, VIEW}};
    for (uint32_t user = 1; user < users; user++) {
        rows[count++] = (Row){user, {1, 0, VIEW}};
        rows[count++] = (Row){user, {2, 1 + random_below(4, user, 2), VIEW}};
    }

    History history = history_of_rows(users, items, rows, count);
    LinkGraph graph = graph_of(&history, UINT32_MAX);

    check(fabsf(measure(&graph, 0, 1, LINK_CONFIDENCE) / 0.3f - 0.5f) < 0.06f,
          "a sample of a hub's users gives its true shares");
    check(measure(&graph, 2000, 2001, LINK_STRENGTH) > 0 &&
              measure(&graph, 2000, 2100, LINK_STRENGTH) == 0,
          "a crawler links only what it met at about the same time");
    link_graph_free(&graph);
    history_free(&history);
    host_free(rows);
}

static void fill_at_random(void *floats, size_t bytes, float width, uint64_t key)
{
    for (size_t n = 0; n < bytes / sizeof(float); n++)
        ((float *)floats)[n] = width * (random_unit(key, n) - 0.5f);
}

/* Two purchases among five rows, in two tasks. Some rows lack some groups. */
static void test_gradient(void)
{
    static Weights weights, gradient, differences, unused;
    ExampleColumn columns[] = {{1, GROUP_user_weights},
                               {0x1f, GROUP_affinity},
                               {0x0d, GROUP_link_sum},
                               {0x06, GROUP_own_weights}};
    Int16x8 values[11];
    Example example = {5,
                       2,
                       .task_rows = {0x1f, 0, 0x19},
                       .task_weights = {0.6f, 0, 1},
                       .weights = {1, 2},
                       .columns = columns,
                       .column_count = LENGTH(columns),
                       .values = values};
    const size_t count =
        (offsetof(Weights, of) + sizeof(GroupWeights[GROUP_affinity + 1])) / sizeof(float);
    const float step = 2e-3f;
    float *all = (float *)&weights;

    fill_at_random(&weights, sizeof weights, 0.6f, 1);
    fill_at_random(example.offsets, sizeof example.offsets, 2, 3);
    for (size_t n = 0; n < LENGTH(values) * SIMD_WIDTH; n++)
        values[n / SIMD_WIDTH][n % SIMD_WIDTH] = (int16_t)((int)random_below(2, n, 2048) - 1024);

    Network network = view_network(&weights);

    differentiate_example(&network, &example, &gradient);
    for (size_t n = 0; n < count; n++) {
        all[n] += step;
        ((float *)&differences)[n] =
            differentiate_example(&network, &example, &unused) / (2 * step);
        all[n] -= 2 * step;
        ((float *)&differences)[n] -=
            differentiate_example(&network, &example, &unused) / (2 * step);
        all[n] += step;
    }
    check(relative_error((float *)&gradient, (float *)&differences, count) < 0.01,
          "the gradient agrees with finite differences");
}

static void test_fitting(void)
{
    History history = market_history(700, 20);
    Published one, three, plain;

    omp_set_num_threads(3);
    market_publish(&three, &history, (MarketSetup){0});
    omp_set_num_threads(1);
    market_publish(&one, &history, (MarketSetup){0});
    market_publish(&plain, &history, (MarketSetup){.settings = "similarity=inner_product"});
    check(one.part.size == three.part.size &&
              memcmp(one.part.data, three.part.data, one.part.size) == 0,
          "one thread and three publish the same bytes");
    check(one.ranker->model.network.bias && !plain.ranker->model.network.bias,
          "only a learned ranker gets a hidden layer");
    published_free(&one);
    published_free(&three);
    published_free(&plain);
    history_free(&history);
}

static void test_noisy_behavior(void)
{
    History history = market_history(40, 4);
    Event events[2000] = {{0, 0, BUY}};
    UserContext buried = {.user = NO_USER, .events = events, .count = LENGTH(events)};
    Restrictions untouched = {.exclusion.behaviors = UINT32_MAX};
    Published model;
    Ranked top;
    Evidence evidence;

    for (uint32_t n = 1; n < LENGTH(events); n++)
        events[n] = (Event){n, AISLE_ITEMS + n % 20, VIEW};
    market_publish(&model, &history, (MarketSetup){.noisy = 1u << VIEW});
    ranker_recommend(model.ranker, &buried, &untouched, 1, &top);
    check(aisle_of(top.item) == 0 &&
              ranker_explain(model.ranker, &buried, top.item, nullptr, 1, &evidence) == 1 &&
              evidence.event == 0,
          "a purchase still leads and explains the list under 2,000 noisy views");
    buried.count = 1;
    check(ranker_explain(model.ranker, &buried, top.item, nullptr, 1, &evidence) == 1 &&
              evidence.gain > 0,
          "a newcomer's only event explains it too");
    published_free(&model);

    market_publish(&model, &history,
                   (MarketSetup){"similarity=inner_product", .noisy = 1u << VIEW});
    ranker_recommend(model.ranker,
                     &(UserContext){.user = NO_USER, .events = events + 1, .count = 5},
                     &(Restrictions){0}, 1, &top);
    check(top.item == model.ranker->model.popularity.trending[0] && top.score > 0,
          "under the inner product, noisy views alone get the trend");
    published_free(&model);
    history_free(&history);
}

static void test_tiny(const char *what, uint32_t users, uint32_t items, const Row *rows,
                      size_t count)
{
    History history = history_of_rows(users, items, rows, count);
    UserContext context = get_user_context(&history, 0);
    Published model;
    Ranked top[10];

    market_publish(&model, &history, (MarketSetup){0});

    uint32_t listed =
        ranker_recommend(model.ranker, &context, &(Restrictions){0}, LENGTH(top), top);

    check(listed == MIN(items, LENGTH(top)) && isfinite(top[0].score + top[listed - 1].score) &&
              strcmp(top[0].reason, "history") == 0,
          "%s: a full list of finite scores, led by the user's own item", what);
    published_free(&model);
    history_free(&history);
}

static void test_extremes(void)
{
    const Row three[] = {{0, {1, 0, VIEW}}, {0, {2, 1, BUY}}, {1, {3, 2, BUY}}};
    const Row times[] = {{0, {NO_TIME, 0, VIEW}}, {0, {-1e308, 1, VIEW}}, {0, {0, 2, VIEW}},
                         {0, {1e-320, 0, CART}},  {0, {1e308, 1, BUY}},   {0, {INFINITY, 2, BUY}}};
    static Row once[600];

    test_tiny("three rows", 2, 3, three, 3);
    test_tiny("one user", 1, 2, three, 2);
    test_tiny("absurd times", 1, 3, times, LENGTH(times));
    for (uint32_t n = 0; n < LENGTH(once); n++)
        once[n] = (Row){n / 2, {n, 0, n % 2 ? BUY : VIEW}};
    test_tiny("one item", LENGTH(once) / 2, 1, once, LENGTH(once));
    for (uint32_t n = 0; n < LENGTH(once); n++)
        once[n] = (Row){n, {NO_TIME, n % 30, BUY}};

    History history = history_of_rows(LENGTH(once), 30, once, LENGTH(once));
    UserContext context = get_user_context(&history, 0);
    Published model;
    Ranked top;

    market_publish(&model, &history, (MarketSetup){0});
    check(ranker_recommend(model.ranker, &context, &(Restrictions){0}, 1, &top) == 1 &&
              isfinite(top.score),
          "where everybody bought once, a list has finite scores");
    published_free(&model);
    history_free(&history);
}

static void test_trend(void)
{
    static Row rows[90];
    Published model;
    Ranked top;

    for (uint32_t n = 0; n < LENGTH(rows); n++)
        rows[n] = (Row){n, {n, n >= 60, BUY}};

    History history = history_of_rows(LENGTH(rows), 2, rows, LENGTH(rows));

    market_publish(&model, &history, (MarketSetup){0});
    ranker_recommend(model.ranker, &(UserContext){.user = NO_USER}, &(Restrictions){0}, 1, &top);
    check(top.item == 1, "what sells now beats what sold more before");
    published_free(&model);
    history_free(&history);
}

int main(void)
{
    test_links();
    test_hubs();
    test_gradient();
    test_fitting();
    test_noisy_behavior();
    test_extremes();
    test_trend();
    return check_done();
}
