#include "train/main/self_test/task_results.h"

#include <stdlib.h>

#include "device/offload.h"
#include "train/data/history_stats.h"
#include "train/data/user_items.h"
#include "train/main/self_test/sample.h"
#include "train/relations/link_graph.h"
#include "train/relations/relation_build.h"
#include "util/host.h"

/* The most popular item has over LINK_MAX_USERS users. */
static const Shape sample_shape = {
    .users = 1600, .items = 200, .behaviors = 2, .target = 1, .timed = 1};
constexpr uint32_t MAX_USER_EVENTS = 16;
constexpr size_t SAMPLE_BATCH_SIZE = 60'000;
constexpr int NEIGHBOR_COUNT = 5;
constexpr uint32_t LINK_COUNT = 12;

/* Rounding may swap two links with nearly equal scores. */
constexpr double MAX_SWAPPED_FRACTION = 0.005;

typedef struct {
    const Device *device;
    size_t batch_size;
    Fault *failure;
    int task_count; /* that the device has finished */
} TaskTest;

static TaskTest current_test;

static bool run_tested_task(const OffloadTask *task)
{
    OffloadTask batched = *task;

    batched.batch_size = current_test.batch_size;

    bool succeeded = current_test.device->run_task(&batched, current_test.failure);

    current_test.task_count += succeeded;
    return succeeded;
}

static bool are_matrices_equal(const Csr *a, const Csr *b)
{
    return memcmp(a->start, b->start, ((size_t)a->rows + 1) * sizeof *a->start) == 0 &&
           memcmp(a->column, b->column, csr_edges(a) * sizeof *a->column) == 0 &&
           memcmp(a->weight, b->weight, csr_edges(a) * sizeof *a->weight) == 0;
}

static bool compare_relations(const History *history)
{
    Csr edges = build_behavior_edges(history, 0);
    Relations expected =
        relations_build_with_budget(&edges, history->shape.timed, NEIGHBOR_COUNT, 0);

    offload_set_handler(run_tested_task);

    Relations actual = relations_build_with_budget(&edges, history->shape.timed, NEIGHBOR_COUNT, 0);
    bool equal = are_matrices_equal(&actual.users, &expected.users) &&
                 are_matrices_equal(&actual.incoming, &expected.incoming) &&
                 are_matrices_equal(&actual.outgoing, &expected.outgoing) &&
                 memcmp(actual.outgoing_count, expected.outgoing_count,
                        csr_edges(&expected.outgoing) * sizeof(uint32_t)) == 0;

    relations_free(&actual);
    relations_free(&expected);
    csr_free(&edges);
    return equal;
}

static bool are_links_close(Link a, Link b)
{
    bool close = a.item == b.item;

    for (int n = 0; n < LINK_MEASURE_COUNT; n++)
        close &= abs(a.measures[n] - b.measures[n]) <= 1;
    return close;
}

static bool compare_links(const History *history)
{
    uint32_t items = history->shape.items;
    RankerModel model = {.constants = {.short_time_scale = 1,
                                       .medium_time_scale = 6,
                                       .long_time_scale = 40,
                                       .links = LINK_COUNT},
                         .end = history_end(history)};
    LinkGraph expected = link_graph_build(history, EVERY_BEHAVIOR, &model, nullptr);

    offload_set_handler(run_tested_task);

    LinkGraph actual = link_graph_build(history, EVERY_BEHAVIOR, &model, nullptr);
    bool same_degrees =
        memcmp(actual.start, expected.start, ((size_t)items + 1) * sizeof(uint32_t)) == 0;
    uint32_t link_count = expected.start[items];
    uint32_t mismatch_count = 0;

    for (uint32_t n = 0; same_degrees && n < link_count; n++)
        mismatch_count += !are_links_close(actual.links[n], expected.links[n]);
    link_graph_free(&actual);
    link_graph_free(&expected);
    return same_degrees && mismatch_count <= MAX_SWAPPED_FRACTION * link_count;
}

/* One random row for each user, and one center for each item. */
static bool compare_clusters(const History *history)
{
    constexpr uint32_t WIDTH = 32;
    uint32_t row_count = history->shape.users;
    uint32_t center_count = history->shape.items;
    size_t value_count = ((size_t)row_count + center_count) * WIDTH;
    float *rows = NEW(float, value_count);
    const float *centers = ROW(rows, row_count, WIDTH);
    uint32_t *nearest = NEW(uint32_t, row_count);

    for (size_t n = 0; n < value_count; n++)
        rows[n] = random_unit(1, n) - 0.5f;

    bool agrees = run_tested_task(
        &(OffloadTask){.kind = TASK_CLUSTERS,
                       .clusters = {rows, row_count, centers, center_count, WIDTH, nearest}});

    for (uint32_t row = 0; agrees && row < row_count; row++) {
        const float *vector = ROW(rows, row, WIDTH);
        float score = nearest[row] < center_count
                          ? row_dot(vector, ROW(centers, nearest[row], WIDTH), WIDTH)
                          : -INFINITY;

        for (uint32_t center = 0; center < center_count; center++)
            agrees &= row_dot(vector, ROW(centers, center, WIDTH), WIDTH) <= score + 1e-5f;
    }
    host_free(rows);
    host_free(nearest);
    return agrees;
}

bool verify_task_on(const Device *device, TaskKind kind, const History *history, size_t batch_size,
                    Fault *failure)
{
    static bool (*const comparisons[TASK_KIND_COUNT])(const History *) = {
        [TASK_RELATIONS] = compare_relations,
        [TASK_LINKS] = compare_links,
        [TASK_CLUSTERS] = compare_clusters};
    TaskHandler *handler = offload_set_handler(nullptr);

    *failure = (Fault){};
    current_test = (TaskTest){device, batch_size, failure, 0};

    bool agrees = comparisons[kind](history);

    offload_set_handler(handler);
    /* The CPU redoes a task that failed, and would then agree with itself. */
    return agrees && current_test.task_count > 0 && failure->text[0] == '\0';
}

bool verify_task(const Device *device, TaskKind kind, Fault *failure)
{
    History history = generate_sample_history(sample_shape, MAX_USER_EVENTS);
    bool agrees = verify_task_on(device, kind, &history, SAMPLE_BATCH_SIZE, failure);

    history_free(&history);
    return agrees;
}
