/* The user neighbors that versions of release 0.2.0 store, and the number of links. */
#include "check.h"
#include "format/erase.h"
#include "market.h"
#include "ranker/scoring.h"
#include "train/ranker/constants.h"
#include "train/ranker/index.h"
#include "util/host.h"

enum {
    ASKER,
    TWIN,
    ACQUAINTANCE,
    STRANGER,
    USERS
};

enum {
    SHARED,
    ALSO_SHARED,
    RELOADED,
    CARTED,
    BOUGHT_EARLY,
    BOUGHT_LATE,
    ELSEWHERE,
    ITEMS
};

static const Row rows[] = {{ASKER, {1, SHARED, VIEW}},          {ASKER, {2, ALSO_SHARED, VIEW}},
                           {ASKER, {3, SHARED, BUY}},           {TWIN, {1, SHARED, VIEW}},
                           {TWIN, {2, ALSO_SHARED, VIEW}},      {TWIN, {3, SHARED, BUY}},
                           {TWIN, {4, BOUGHT_EARLY, BUY}},      {TWIN, {5, CARTED, CART}},
                           {TWIN, {90, BOUGHT_LATE, BUY}},      {ACQUAINTANCE, {1, SHARED, VIEW}},
                           {ACQUAINTANCE, {2, RELOADED, VIEW}}, {ACQUAINTANCE, {3, RELOADED, VIEW}},
                           {STRANGER, {1, ELSEWHERE, BUY}}};

static History history;
static const Neighbors neighbors[USERS] = {
    [ASKER] = {{{TWIN, 1 + 1 / 3.0f}, {ACQUAINTANCE, 1 / 3.0f}}},
    [TWIN] = {{{ASKER, 1 + 1 / 3.0f}, {ACQUAINTANCE, 1 / 3.0f}}},
    [ACQUAINTANCE] = {{{ASKER, 1 / 3.0f}, {TWIN, 1 / 3.0f}}}};
static const bool nobody[USERS];

static bool is(Neighbor neighbor, uint32_t user, float weight)
{
    return neighbor.user == user && fabsf(neighbor.weight - weight) < 1e-6f;
}

/* The sums over the neighbors for each item, from before their logarithms. */
static void sum_for(const UserContext *context, uint32_t no_interest, Float8 sums[ITEMS])
{
    static const float vectors[ITEMS][16];
    IndexSource source = {
        .history = &history,
        .junk = nobody,
        .options = &(Options){},
        .constants = {.learned = 1, .max_history_events = 10, .no_interest = no_interest},
        .vectors = {.dim = 16, .stride = 16, .users = *vectors, .items = *vectors}};
    Scored list[ITEMS];
    FeatureColumn column;

    measure_time_scales(&history, &source.constants);

    open_retriever_states(&source, nullptr);

    RankerModel model = index_build(&source, INFINITY, &(Network){0});

    close_retriever_states(&source, nullptr);

    Ranker *ranker = ranker_new(&model);

    ranker->model.neighbors = (NeighborGraph){.of_user = neighbors, .history = history};
    for (uint32_t item = 0; item < ITEMS; item++)
        list[item].item = item;
    ranker_set_user(ranker, context);
    open_item_batch(ranker, list, ITEMS);
    column.present = 0;
    if (ranker->batch.groups & GROUP_BIT(GROUP_neighbor_events))
        compute_feature_column(ranker, GROUP_neighbor_events, 0, ITEMS, &column);
    for (uint32_t item = 0; item < ITEMS; item++) {
        Float8 logs = column.present >> item & 1 ? column.values[item] : (Float8){};

        sums[item] = (Float8)(__builtin_convertvector(logs * 0x1p23f, Int32x8) + 0x3f800000) - 1;
    }
    ranker_free(ranker);
    index_free(&model);
}

static void test_events(void)
{
    UserContext asker = get_user_context(&history, ASKER);
    Float8 sums[ITEMS];

    sum_for(&asker, 0, sums);
    check(sums[BOUGHT_LATE][NEIGHBORS_BOUGHT] == sums[BOUGHT_EARLY][NEIGHBORS_BOUGHT] &&
              sums[BOUGHT_LATE][NEIGHBORS_BOUGHT_LATELY] >
                  2 * sums[BOUGHT_EARLY][NEIGHBORS_BOUGHT_LATELY],
          "what a neighbor bought lately counts most");
    check(sums[CARTED][NEIGHBORS_TOUCHED] > 0 && sums[CARTED][NEIGHBORS_BOUGHT] == 0 &&
              sums[ELSEWHERE][NEIGHBORS_TOUCHED] == 0,
          "other events count apart, and those of strangers not at all");
    check(sums[SHARED][NEIGHBORS_COUNT] == 2 && sums[RELOADED][NEIGHBORS_COUNT] == 1,
          "each neighbor counts once for an item");

    float by_rank = sums[BOUGHT_EARLY][NEIGHBORS_BY_RANK];

    sum_for(&asker, 1u << CART, sums);
    check(sums[CARTED][NEIGHBORS_TOUCHED] == 0 && sums[BOUGHT_EARLY][NEIGHBORS_BY_RANK] > by_rank,
          "an event that shows no interest does not count, and pushes no other back");
    sum_for(&(UserContext){.user = ASKER}, 0, sums);
    check(sums[BOUGHT_LATE][NEIGHBORS_TOUCHED] == 0,
          "a user whose events are gone has no neighbors");
}

static void test_erasure(const char *name)
{
    ToyPart before, after;

    toy_part_begin(&before);
    archive_put(before.file, name, neighbors, sizeof *neighbors, USERS);
    toy_part_end(&before);
    toy_part_begin(&after);
    erase_from_arrays(after.file, &before.archive,
                      &(Erasure){history, (bool[USERS]){[TWIN] = true}});
    toy_part_end(&after);

    const Neighbors *left = archive_exact(&after.archive, name, sizeof *left, USERS);

    check(is(left[TWIN].nearest[0], 0, 0) && is(left[ASKER].nearest[0], ACQUAINTANCE, 1 / 3.0f) &&
              is(left[ASKER].nearest[1], 0, 0),
          "%s: an erased user has no neighbors, and is nobody's", name);
    toy_part_free(&before);
    toy_part_free(&after);
}

static void test_link_count(const History *market, const char *settings, uint32_t expected)
{
    Published published;
    Ranked top[5];
    uint32_t most = 0;

    market_publish(&published, market, (MarketSetup){.settings = settings});

    LinkGraph graph = published.ranker->model.links.graphs[GRAPH_TOUCHED];

    for (uint32_t item = 0; graph.start && item < market->shape.items; item++)
        most = MAX(graph.start[item + 1] - graph.start[item], most);
    check(most == expected, "%s: an item has up to %u links", settings, most);
    check(ranker_similar(published.ranker, 0, &(Restrictions){0}, LENGTH(top), top) ==
                  LENGTH(top) &&
              aisle_of(top[0].item) == 0,
          "%s: its similar items are from its aisle", settings);
    published_free(&published);
}

static void test_new_version_has_no_neighbors(const History *market)
{
    Published published;

    market_publish(&published, market, (MarketSetup){.settings = "cases=300"});

    const RankerModel *model = &published.ranker->model;

    check(model->network.linear[GROUP_link_sum] && !model->network.linear[GROUP_neighbor_events] &&
              !model->neighbors.of_user,
          "a new version has neither neighbors nor weights for them");
    published_free(&published);
}

int main(void)
{
    History market = market_history(300, 4);

    history = history_of_rows(USERS, ITEMS, rows, LENGTH(rows));
    test_events();
    test_erasure(NEIGHBORS_ARRAY);
    test_erasure(SEEN_NEIGHBORS_ARRAY);
    test_new_version_has_no_neighbors(&market);
    test_link_count(&market, "neighbors=0 cases=100", 0);
    test_link_count(&market, "neighbors=0 links=32 cases=100", 32);
    test_link_count(&market, "preset=fast cases=100", 24);
    history_free(&history);
    history_free(&market);
    return check_done();
}
