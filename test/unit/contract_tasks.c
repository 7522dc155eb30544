#include "check.h"
#include "contract.h"
#include "device/offload.h"
#include "retrievers/embeddings/train/ivf_build.h"
#include "train/main/self_test/sample.h"
#include "train/main/self_test/task_results.h"
#include "util/host.h"

typedef struct {
    const char *description;
    Shape shape;
    uint32_t max_user_events;
    size_t batch_size;
} TaskInput;

static const TaskInput inputs[] = {
    {"one batch", {300, 200, 2, 1, 1}, 12, 1 << 25},
    {"batches smaller than a node", {60, 40, 2, 1, 1}, 12, 1},
    {"no times", {300, 200, 2, 1, 0}, 12, 5000},
    {"histories longer than the links' window", {30, 3000, 1, 0, 1}, 400, 100'000},
    {"mostly items without events", {20, 5000, 2, 1, 1}, 3, 50},
    {"no events", {5, 4, 1, 0, 1}, 0, 1000},
    {"one item", {9, 1, 1, 0, 1}, 2, 1000},
};

static const char *const task_names[TASK_KIND_COUNT] = {"relations", "links", "clusters"};
static const Device *tested_device;

static bool run_on_device(const OffloadTask *task)
{
    Fault failure = {};

    return tested_device->run_task(task, &failure) || check(false, "a task runs: %s", failure.text);
}

static void check_clustering(const char *name)
{
    constexpr uint32_t ITEM_COUNT = 3000;
    constexpr uint32_t WIDTH = 16;
    float *rows = NEW(float, (size_t)ITEM_COUNT *WIDTH);
    float *boosts = NEW(float, ITEM_COUNT);
    Vectors vectors = {.dim = WIDTH, .stride = WIDTH, .items = rows};

    for (uint32_t n = 0; n < ITEM_COUNT * WIDTH; n++)
        rows[n] = random_unit(7, n) - 0.5f;

    IvfIndex expected = ivf_build(vectors, ITEM_COUNT, boosts, nullptr);

    offload_set_handler(run_on_device);

    IvfIndex actual = ivf_build(vectors, ITEM_COUNT, boosts, nullptr);

    offload_set_handler(nullptr);
    check(actual.count == expected.count &&
              memcmp(actual.members, expected.members, ITEM_COUNT * sizeof(uint32_t)) == 0,
          "%s: k-means finds the CPU's %u clusters", name, expected.count);
    ivf_free(&actual);
    ivf_free(&expected);
    host_free(rows);
    host_free(boosts);
}

static bool run_and_corrupt(const OffloadTask *task, Fault *failure)
{
    bool succeeded = tested_device->run_task(task, failure);

    if (task->kind == TASK_RELATIONS)
        task->relations.outputs[0].weight[0] /= 2;
    else if (task->kind == TASK_CLUSTERS)
        task->clusters.nearest[0] ^= 1;
    for (int n = 0; task->kind == TASK_LINKS && n < 30; n++)
        task->links.links[n].measures[1] ^= 8;
    return succeeded;
}

static bool fail_task(const OffloadTask *, Fault *failure)
{
    *failure = (Fault){.text = "an injected fault"};
    return false;
}

void check_tasks(const Device *device, const char *name)
{
    Fault failure;

    tested_device = device;
    for (TaskKind kind = 0; kind < TASK_KIND_COUNT; kind++) {
        check(verify_task(device, kind, &failure), "%s: %s: the self-test passes", name,
              task_names[kind]);
        check(!verify_task(&(Device){.run_task = run_and_corrupt}, kind, &failure),
              "it fails on a wrong result");
        check(!verify_task(&(Device){.run_task = fail_task}, kind, &failure),
              "it fails when the task does");
        for (const TaskInput *input = inputs; input < inputs + LENGTH(inputs); input++) {
            History history = generate_sample_history(input->shape, input->max_user_events);
            bool agrees = verify_task_on(device, kind, &history, input->batch_size, &failure);

            check(agrees, "%s: %s, %s %s", name, task_names[kind], input->description,
                  failure.text);
            history_free(&history);
        }
    }
    check_clustering(name);
}
