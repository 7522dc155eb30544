/* The graphs against their definitions, computed pair by pair. */
#include <omp.h>

#include "check.h"
#include "format/packed_relations.h"
#include "toy.h"
#include "train/data/history_build.h"
#include "train/data/history_stats.h"
#include "train/data/sparse.h"
#include "train/data/user_items.h"
#include "train/embed/graph/batches.h"
#include "train/embed/graph/screening.h"
#include "train/relations/relation_build.h"
#include "util/host.h"

#define USERS 150
#define ITEMS 140
#define BEHAVIOR 1

typedef struct {
    uint32_t count;
    float weight;
} Expected;

/* The time of each user's first event on each item, or NaN. */
static double first[USERS][ITEMS];
static Expected expected[USERS][USERS];

static void find_first_events(const History *history)
{
    for (uint32_t user = 0; user < USERS; user++) {
        for (uint32_t item = 0; item < ITEMS; item++)
            first[user][item] = NAN;
        for (uint32_t n = history->start[user]; n < history->start[user + 1]; n++) {
            Event event = history->events[n];

            if (event.behavior == BEHAVIOR)
                first[user][event.item] = fmin(first[user][event.item], event.time);
        }
    }
}

static void expect_jaccard(void)
{
    for (uint32_t u = 0; u < USERS; u++)
        for (uint32_t v = 0; v < USERS; v++) {
            uint32_t both = 0;
            uint32_t either = 0;

            for (uint32_t item = 0; u != v && item < ITEMS; item++) {
                both += !isnan(first[u][item]) && !isnan(first[v][item]);
                either += !isnan(first[u][item]) || !isnan(first[v][item]);
            }
            expected[u][v] = (Expected){both, both ? (float)both / (float)either : 0};
        }
}

static uint32_t count_ordered(uint32_t i, uint32_t j, bool timed)
{
    uint32_t count = 0;

    for (uint32_t user = 0; i != j && user < USERS; user++)
        count += timed ? first[user][i] < first[user][j] : first[user][i] == first[user][j];
    return count;
}

static void expect_order(bool outgoing, bool timed)
{
    for (uint32_t i = 0; i < ITEMS; i++)
        for (uint32_t j = 0; j < ITEMS; j++) {
            uint32_t count = outgoing ? count_ordered(i, j, timed) : count_ordered(j, i, timed);
            uint32_t all = count_ordered(i, j, timed) + count_ordered(j, i, timed);

            expected[i][j] = (Expected){count, count ? (float)count / (float)all : 0};
        }
}

static bool is_kept(const Expected *row, uint32_t columns, uint32_t column, bool by_weight,
                    int neighbors)
{
    int ahead = 0;

    for (uint32_t other = 0; other < columns; other++) {
        float lead = by_weight ? row[other].weight - row[column].weight
                               : (float)row[other].count - (float)row[column].count;

        ahead += lead > 0 || (lead == 0 && other < column);
    }
    return row[column].count > 0 && (neighbors == ALL_NEIGHBORS || ahead < neighbors);
}

static bool is_expected(const Csr *graph, const uint32_t *counts, bool by_weight, int neighbors)
{
    uint32_t edge = 0;

    for (uint32_t row = 0; row < graph->rows; row++) {
        for (uint32_t column = 0; column < graph->columns; column++) {
            if (!is_kept(expected[row], graph->columns, column, by_weight, neighbors))
                continue;
            if (edge == graph->start[row + 1] || graph->column[edge] != column ||
                graph->weight[edge] != expected[row][column].weight ||
                (counts && counts[edge] != expected[row][column].count))
                return false;
            edge++;
        }
        if (edge != graph->start[row + 1])
            return false;
    }
    return (edge > 0) == (neighbors != 0);
}

static Relations build_relations(const History *history, uint32_t behavior, int neighbors)
{
    Csr edges = build_behavior_edges(history, behavior);
    Relations relations = relations_build(&edges, history->shape.timed, neighbors);

    csr_free(&edges);
    return relations;
}

static Relations store_and_read(const History *history, int neighbors, ToyPart *part)
{
    toy_part_begin(part);
    relations_build_all(part->file, history, neighbors);
    toy_part_end(part);
    return relations_read(&part->archive, history->shape, BEHAVIOR, BOTH_GRAPH_SIDES);
}

static void check_relations(bool timed, int neighbors, bool is_stored)
{
    ToyPart part;
    History history = toy_history((Shape){USERS, ITEMS, 2, 0, timed}, 12, 5);
    Relations relations = is_stored ? store_and_read(&history, neighbors, &part)
                                    : build_relations(&history, BEHAVIOR, neighbors);
    const char *times = timed ? "with" : "without";

    find_first_events(&history);
    expect_jaccard();
    check(is_expected(&relations.users, NULL, true, neighbors),
          "the user graph, %s time, cut to %d", times, neighbors);
    expect_order(true, timed);
    check(is_expected(&relations.outgoing, relations.outgoing_count, false, neighbors),
          "the outgoing graph, %s time, cut to %d", times, neighbors);
    expect_order(false, timed);
    check(is_expected(&relations.incoming, NULL, false, neighbors),
          "the incoming graph, %s time, cut to %d", times, neighbors);
    if (is_stored) {
        check(relations_count_edges(&part.archive, history.shape, BEHAVIOR, GRAPH_OF_USERS) ==
                      csr_edges(&relations.users) &&
                  relations_count_edges(&part.archive, history.shape, BEHAVIOR, GRAPH_OF_ITEMS) ==
                      csr_edges(&relations.outgoing),
              "those were read from an archive, which also has their sizes");
        toy_part_free(&part);
    }
    relations_free(&relations);
    history_free(&history);
}

typedef struct {
    const Archive *archive;
    Shape shape;
} StoredGraphs;

static void read_stored_graphs(void *argument)
{
    const StoredGraphs *stored = argument;
    Relations relations =
        relations_read(stored->archive, stored->shape, BEHAVIOR, BOTH_GRAPH_SIDES);

    relations_free(&relations);
}

static void check_damaged_packed_graphs(const History *history)
{
    ToyPart part;
    Relations whole = store_and_read(history, ALL_NEIGHBORS, &part);
    PackedGraphNames names = get_packed_graph_names(BEHAVIOR, GRAPH_OF_USERS);
    uint8_t *rows = (uint8_t *)archive_find(&part.archive, names.rows.text).data;
    const uint32_t *start = archive_find(&part.archive, names.start.text).data;

    memset(rows, 0, start[1] * PACKED_ROW_ALIGNMENT);

    Relations erased = relations_read(&part.archive, history->shape, BEHAVIOR, GRAPH_OF_USERS);

    check(csr_degree(&whole.users, 0) > 0 && csr_degree(&erased.users, 0) == 0 &&
              csr_edges(&erased.users) == csr_edges(&whole.users) - 2 * csr_degree(&whole.users, 0),
          "a zeroed packed row loses its pairs, and no others");
    write_varint(rows, USERS);
    check(check_raises(SQLSTATE_CORRUPT, read_stored_graphs,
                       &(StoredGraphs){&part.archive, history->shape}),
          "a packed column past the last user is an error");
    relations_free(&erased);
    relations_free(&whole);
    toy_part_free(&part);
}

/* One user who touched every item in turn: 72 million pairs, were they all looked at. */
static void check_crawler(void)
{
    const uint32_t items = 8500;
    History history = {
        .shape = {1, items, 1, 0, 1}, .start = NEW(uint32_t, 2), .events = NEW(Event, items)};

    history.start[1] = items;
    for (uint32_t n = 0; n < items; n++)
        history.events[n] = (Event){n, n, 0};

    uint32_t sample =
        (BASE_PAIR_BUDGET + items * PAIRS_PER_EDGE * 2 / NEIGHBORS_AT_FULL_RATE) / items;
    Relations relations = build_relations(&history, 0, 2);
    uint32_t earliest = relations.incoming.column[relations.incoming.start[items / 2]];

    check(earliest == items / 2 - sample / 2,
          "a hub is sampled down to the budget, from the events nearest in time");
    check(csr_edges(&relations.outgoing) == 2 * items - 3, "every item still gets its neighbors");
    relations_free(&relations);
    history_free(&history);
}

static bool same_history(const History *a, const History *b)
{
    return memcmp(a->start, b->start, (a->shape.users + 1) * sizeof(uint32_t)) == 0 &&
           memcmp((const char *)a->events, (const char *)b->events,
                  history_size(a) * sizeof(Event)) == 0;
}

static void check_shuffled_input(const History *history)
{
    size_t size = history_size(history);
    uint32_t *users = NEW(uint32_t, 2 * size);
    Event *events = NEW(Event, 2 * size);
    ToyPart part;

    /* Each event twice, at places that a prime scatters. */
    for (uint32_t user = 0; user < history->shape.users; user++)
        for (size_t n = history->start[user] * (size_t)2; n < history->start[user + 1] * (size_t)2;
             n++) {
            users[n * 1000003 % (2 * size)] = user;
            events[n * 1000003 % (2 * size)] = history->events[n / 2];
        }
    toy_part_begin(&part);
    events_put(part.file, history->shape, users, events, 2 * size);
    toy_part_end(&part);

    History built = history_build(&part.archive);

    check(same_history(&built, history), "shuffled and doubled rows give the same history");
    history_free(&built);
    toy_part_free(&part);
    host_free(users);
    host_free(events);
}

static void check_denoising(const History *history)
{
    float *probability = NEW(float, history_size(history));
    uint32_t kept = 0;
    bool only_kept = true;

    for (uint32_t n = 0; n < history_size(history); n++) {
        probability[n] = history->events[n].item % 2 ? 0.5f : 0.49f;
        kept += history->events[n].item % 2 || history->events[n].behavior == history->shape.target;
    }

    History clean =
        history_omit(history, (Omission){.probabilities = probability, .min_probability = 0.5f});

    for (uint32_t n = 0; n < history_size(&clean); n++)
        only_kept &= clean.events[n].item % 2 || clean.events[n].behavior == history->shape.target;
    check(only_kept && history_size(&clean) == kept,
          "denoising drops the auxiliary edges below the threshold, and no others");
    history_free(&clean);
    host_free(probability);
}

static void batches_free(Batches *batches)
{
    host_free(batches->fold_edge);
    host_free(batches->fold_group);
    host_free(batches->group_edge);
    host_free(batches->group_user);
    host_free(batches->user);
    host_free(batches->item);
    host_free(batches->behavior);
}

static void check_batches(const History *history)
{
    Interactions interactions = interactions_build(history, 0);
    Folds folds = {7, 2};
    Batches batches = batches_build(&interactions, EVERY_BEHAVIOR, folds);
    uint32_t largest = 0;
    bool right = true;

    for (uint32_t fold = 0; fold < folds.count; fold++)
        for (uint32_t group = batches.fold_group[fold]; group < batches.fold_group[fold + 1];
             group++) {
            largest = MAX(largest, batches.group_edge[group + 1] - batches.group_edge[group]);
            for (uint32_t n = batches.group_edge[group]; n < batches.group_edge[group + 1]; n++)
                right &= batches.user[n] == batches.group_user[group] &&
                         fold_of(folds, batches.user[n], batches.item[n] - USERS) == fold;
        }
    check(batches.fold_edge[folds.count] == interactions_edges(&interactions, EVERY_BEHAVIOR),
          "the batches hold every edge");
    check(right && largest == GROUP_SIZE, "a group is a bounded run of one user in one fold");
    batches_free(&batches);
    interactions_free(&interactions);
}

static void check_screening(void)
{
    Shape shape = {1000, 400, 3, 0, 1};
    History history = toy_history(shape, 30, 8);

    check(noisy_behaviors(&history) == 0,
          "behaviors that follow the users' tastes pass the screen");
    for (uint32_t n = 0; n < history_size(&history); n++)
        if (history.events[n].behavior == 2)
            history.events[n].item = random_below(9, n, shape.items);
    check(noisy_behaviors(&history) == 1u << 2, "a behavior on random items does not");

    history.shape.target = history.shape.behaviors++;
    check(noisy_behaviors(&history) == 1u << 2,
          "nor where there are no purchases to compare it with");

    History rest = history_omit(&history, (Omission){.behaviors = 1u << 2});
    Interactions interactions = interactions_build(&rest, 0);

    check(interactions_edges(&interactions, 1u << 2) == 0 &&
              interactions_edges(&interactions, 1u << 1) > 0,
          "and it alone can be left out");
    interactions_free(&interactions);
    history_free(&rest);
    history_free(&history);
}

static void check_screening_with_crawler(void)
{
    const uint32_t views = 300000;
    History shop = toy_history((Shape){300, 400, 2, 0, 1}, 10, 8);
    uint32_t size = history_size(&shop);
    History history = {
        .shape = shop.shape, .start = shop.start, .events = NEW(Event, size + views + 1)};

    /* The last user has no events yet. */
    memcpy(history.events, shop.events, size * sizeof(Event));
    for (uint32_t n = 0; n <= views; n++)
        history.events[size + n] = (Event){n, random_below(9, n, shop.shape.items), n < views};
    history.start[shop.shape.users] += views + 1;
    check(noisy_behaviors(&history) == 0, "one crawler does not make a behavior noise");
    host_free(history.events);
    history_free(&shop);
}

static void check_time(void)
{
    Event events[200] = {{0, 0, 0}, {1, 1, 0}, {1, 2, 0}, {1, 3, 0}, {1, 4, 0}};
    History history = {.shape = {1, 5, 1, 0, 1}, .start = (uint32_t[]){0, 5}, .events = events};
    Interactions interactions = interactions_build(&history, 1);
    const float *weight = interactions.of[0].weight;

    check(weight[0] == 0.5f && weight[1] == 1 && weight[4] == 1,
          "an edge ages by the edges that are strictly newer");
    interactions_free(&interactions);
    history.start[1] = LENGTH(events);
    for (size_t n = 0; n < LENGTH(events); n++)
        events[n].time = n == 0 ? -1e12 : (double)n;

    TimeSample times = sample_times(&history, EVERY_BEHAVIOR), gaps = sample_gaps(&history);

    check(quantile(times, 0.01) == 2 && quantile(gaps, 0.75) == 1,
          "one stray date moves no scale of time");
    host_free(times.values);
    host_free(gaps.values);
}

static void check_corroboration(void)
{
    Event events[] = {{1, 0, 0}, {2, 1, 0}, {3, 2, 0}, {4, 2, 2}, {5, 0, 1}};
    Shape shape = {1, 3, 3, 1, 1};
    History whole = {.shape = shape, .start = (uint32_t[]){0, 5}, .events = events};
    History before_purchase = {.shape = shape, .start = (uint32_t[]){0, 4}, .events = events};
    float p[] = {0.3f, 0.3f, 0.3f, 0.3f, 0.3f};

    screen_edges(&whole, &before_purchase, 1u << 2, p);
    check(p[0] == 0.3f && p[2] == 0.3f && p[3] == 0,
          "neither a held-out purchase nor noise vouches for a view");
    screen_edges(&whole, &whole, 0, p);
    check(p[0] == 1 && p[1] == 0.3f && p[2] == 1, "a second behavior on the same item does");
}

int main(void)
{
    static const int cuts[] = {ALL_NEIGHBORS, 0, 1, 10};
    History history = toy_history((Shape){USERS, ITEMS, 3, 1, 1}, 60, 6);

    omp_set_num_threads(3);
    for (size_t n = 0; n < 4 * LENGTH(cuts); n++)
        check_relations(n % 2, cuts[n / 4], n / 2 % 2);
    check_damaged_packed_graphs(&history);
    check_crawler();
    check_screening();
    check_screening_with_crawler();
    check_time();
    check_corroboration();
    check_shuffled_input(&history);
    check_denoising(&history);
    check_batches(&history);
    history_free(&history);
    return check_done();
}
