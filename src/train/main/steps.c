/*
 *   STEP     reads                                    writes
 *   graphs   events                                   history, graphs
 *   stage1   history, graphs                          stage1
 *   stage2   history, stage1                          stage2
 *   stage3   history, stage1, stage2                  vectors
 *   ranker   history, stage1, vectors, catalog, ids   weights
 *   index    the same, and weights                    stage3, the part that serves
 *
 *   join     events, trained.history                  history
 *   refresh  history, catalog, trained.history,       stage3
 *            trained.stage3
 *
 * The steps of one process share the history, the split and the memory estimate. The first step
 * that needs one of them loads or computes it, so a process can begin at any step.
 */
#include "train/main/steps.h"

#include "device/cuda_loader.h"
#include "protocol/report.h"
#include "train/data/history_build.h"
#include "train/data/history_join.h"
#include "train/embed/stages/stages.h"
#include "train/main/device_choice.h"
#include "train/main/memory.h"
#include "train/main/parts.h"
#include "train/ranker/publish.h"
#include "train/relations/relation_build.h"
#include "util/host.h"

constexpr int MAX_STEP_INPUTS = 8;

/* What the part "history" holds. */
typedef struct {
    History history;
    NegativeBehaviors negative;
    double time_unit;
} StoredLog;

typedef struct {
    const RunRequest *request;
    Step step;
    Archive inputs[MAX_STEP_INPUTS]; /* mapped until the step ends */
    int input_count;

    /* Each is zero until a step needs it. */
    Archive history_part;
    StoredLog log;
    MemoryEstimate estimate;
    Split split;
    const Device *encoder_device;
} Run;

static const Archive *open_input(Run *run, const char *name)
{
    Archive *input = &run->inputs[run->input_count++];

    *input = part_open(run->request->directory, name);
    return input;
}

static const Archive *open_optional_input(Run *run, const char *name)
{
    return part_exists(run->request->directory, name) ? open_input(run, name) : nullptr;
}

static StoredLog view_log(const Archive *part)
{
    const NegativeBehaviors *negative =
        archive_optional(part, "behaviors.negative", sizeof *negative, 1);
    const double *time_unit = archive_optional(part, "time.unit", sizeof *time_unit, 1);
    StoredLog log = {history_view(part), negative ? *negative : (NegativeBehaviors){},
                     time_unit ? *time_unit : 0};

    history_check(&log.history);
    return log;
}

/* The history stays a mapped file, which the kernel can reclaim, unlike a copy on the heap. */
static const StoredLog *get_log(Run *run)
{
    if (!run->history_part.data) {
        run->history_part = part_open(run->request->directory, "history");
        run->log = view_log(&run->history_part);
    }
    return &run->log;
}

static const MemoryEstimate *get_estimate(Run *run, const History *history)
{
    if (run->estimate.host_bytes == 0)
        run->estimate = memory_estimate(history, &run->request->options);
    return &run->estimate;
}

static Split *get_split(Run *run)
{
    const StoredLog *log = get_log(run);
    const Options *options = &run->request->options;

    if (!run->split.cases)
        run->split = run->step == STEP_STAGE1 ? split_choose(&log->history, log->negative, options)
                                              : split_open(open_input(run, "stage1"), &log->history,
                                                           log->negative, options);
    return &run->split;
}

static void copy_optional_array(FILE *file, const Archive *from, const char *name, size_t size)
{
    archive_put_optional(file, name, archive_optional(from, name, size, 1), size, 1);
}

static void write_history(const Run *run, const History *history, const Archive *events)
{
    FILE *file = part_create(run->request->directory, "history");

    history_put(file, history);
    copy_optional_array(file, events, "behaviors.negative", sizeof(NegativeBehaviors));
    copy_optional_array(file, events, "time.unit", sizeof(double));
    part_finish(file);
}

static void build_graphs(Run *run)
{
    const RunRequest *request = run->request;
    const Archive *events = open_input(run, "events");
    History history = history_build(events);
    const MemoryEstimate *estimate = get_estimate(run, &history);
    bool may_use_gpu = request->options.device != DEVICE_CPU && cuda_installed();

    /* Only now, so that the error states the whole need. The caller has held as many events. */
    memory_limit_to(request->memory_limit,
                    may_use_gpu ? estimate->host_bytes : estimate->cpu_bytes);
    write_history(run, &history, events);

    FILE *file = part_create(request->directory, "graphs");

    relations_build_all(file, &history, request->options.neighbors);
    part_finish(file);
    history_free(&history);
}

static void train_stage(Run *run)
{
    const RunRequest *request = run->request;
    int stage = step_table[run->step].stage;
    const History *history = &get_log(run)->history;
    const MemoryEstimate *estimate = get_estimate(run, history);
    const Device *device = choose_device(&request->options, estimate, stage);

    memory_limit_to(request->memory_limit,
                    device->is_host ? estimate->cpu_bytes : estimate->host_bytes);

    StageInput input = {.device = device, .options = &request->options, .history = history};

    input.split = get_split(run);
    input.graphs = stage == 1 ? open_input(run, "graphs") : nullptr;
    input.stage1 = stage > 1 ? open_input(run, "stage1") : nullptr;
    input.stage2 = stage > 2 ? open_input(run, "stage2") : nullptr;
    input.output =
        part_create(request->directory, stage == 3 ? "vectors" : step_table[run->step].name);
    run_stage(&input, stage);
    part_finish(input.output);
}

/* What a training and a refresh both index. */
static Trained open_index_input(Run *run)
{
    const StoredLog *log = get_log(run);

    memory_limit_to(run->request->memory_limit, 0);
    return (Trained){.history = &log->history,
                     .negative = log->negative,
                     .time_unit = log->time_unit,
                     .catalog = open_optional_input(run, "catalog")};
}

static const Device *get_encoder_device(Run *run)
{
    if (!run->encoder_device)
        run->encoder_device = choose_device(
            &run->request->options, get_estimate(run, &get_log(run)->history), ENCODER_STAGE);
    return run->encoder_device;
}

static Trained open_stage_results(Run *run)
{
    Trained trained = open_index_input(run);

    trained.options = &run->request->options;
    trained.device = get_encoder_device(run);
    trained.split = get_split(run);
    trained.vectors = open_input(run, "vectors");
    trained.names = open_optional_input(run, "ids");
    return trained;
}

static void fit_ranker(Run *run)
{
    Trained trained = open_stage_results(run);
    FILE *file = part_create(run->request->directory, "weights");
    Backtests backtests;

    publish_weights(file, &trained, &backtests);
    part_finish(file);
    report_backtests(&backtests);
}

static void build_index(Run *run)
{
    Trained trained = open_stage_results(run);
    FILE *file = part_create(run->request->directory, "stage3");

    /* The index is built from all events, and no step follows. */
    history_free(&run->split.seen);
    publish_index(file, &trained, open_input(run, "weights"));
    part_finish(file);
}

static void join_events(Run *run)
{
    const Archive *events = open_input(run, "events");
    const KeptTimes *kept = archive_exact(events, "time.kept", sizeof *kept, 1);
    History trained = view_log(open_input(run, "trained.history")).history;

    memory_limit_to(run->request->memory_limit, 0);

    History recent = history_build(events);
    History history = history_join(&trained, *kept, &recent);

    write_history(run, &history, events);
    history_free(&history);
    history_free(&recent);
}

static void refresh_index(Run *run)
{
    Trained now = open_index_input(run);
    History before = view_log(open_input(run, "trained.history")).history;
    RankerModel trained = ranker_model_view(open_input(run, "trained.stage3"));
    FILE *file = part_create(run->request->directory, "stage3");

    ranker_model_check(&trained);
    publish_refresh(file, &now, &trained, &before);
    part_finish(file);
}

void run_steps(const RunRequest *request)
{
    static void (*const actions[STEP_COUNT])(Run *) = {
        [STEP_GRAPHS] = build_graphs, [STEP_STAGE1] = train_stage,    [STEP_STAGE2] = train_stage,
        [STEP_STAGE3] = train_stage,  [STEP_RANKER] = fit_ranker,     [STEP_INDEX] = build_index,
        [STEP_JOIN] = join_events,    [STEP_REFRESH] = refresh_index,
    };
    Run run = {.request = request};

    for (run.step = request->steps.first; run.step <= request->steps.last; run.step++) {
        actions[run.step](&run);
        while (run.input_count > 0)
            part_close(&run.inputs[--run.input_count]);
        memory_trim();
        report_done(step_table[run.step].name);
    }
    split_free(&run.split);
    part_close(&run.history_part);
}
