/*
 * step_time DIRECTORY cpu|cuda [OPTION=VALUE ...]
 *
 * Times the training steps on the history in DIRECTORY, and prints "name<TAB>value" lines. Each
 * time is a median. Bandwidth counts bytes read and written; a sparse product is charged for its
 * index, one row per edge, at the size that it reads, and its result.
 */
#include <omp.h>
#include <stdlib.h>

#include "../../unit/toy.h"
#include "device/cpu/cpu.h"
#include "device/cuda_loader.h"
#include "protocol/report.h"
#include "train/embed/initialization.h"
#include "train/embed/optimizer.h"
#include "train/embed/stages/pretraining.h"
#include "train/embed/stages/tuning.h"
#include "train/main/parts.h"
#include "util/clock.h"
#include "util/host.h"

#define REPEATS 7
#define COPY_BYTES ((size_t)1 << 29)

typedef struct {
    const EmbeddingModel *model;
    Objective *objective;
    Optimizer optimizer;
    Spmm product;
    float *buffers[2];
} Work;

static void take_step(Work *work, int repeat)
{
    objective_differentiate(work->objective, repeat);
    optimizer_update(&work->optimizer, repeat);
}

static void multiply(Work *work, int repeat)
{
    (void)repeat;
    work->model->device->spmm(&work->product);
}

static void copy_buffer(Work *work, int repeat)
{
    device_copy(work->model->device, work->buffers[repeat % 2], work->buffers[1 - repeat % 2],
                COPY_BYTES);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The first two runs warm up. Reading a value waits for the device. */
static double median_seconds(void (*run)(Work *, int), Work *work)
{
    double seconds[2 + REPEATS];

    for (int repeat = 0; repeat < 2 + REPEATS; repeat++) {
        double started = clock_seconds();

        run(work, repeat);
        device_read(work->model->device, work->model->loss);
        seconds[repeat] = clock_seconds() - started;
    }
    qsort(seconds + 2, REPEATS, sizeof(double), compare_times);
    return seconds[2 + REPEATS / 2];
}

static void time_product(Work *work, const char *name, Spmm product)
{
    Sparse matrix = product.matrix;
    double row_bytes = (double)sizeof(float) * product.width;
    double edge_bytes = 8 + (product.rounding.room ? row_bytes / 2 : row_bytes);

    work->product = product;

    double seconds = median_seconds(multiply, work);
    double bytes = matrix.edges * edge_bytes + matrix.rows * (4 + row_bytes);

    printf("%s_edges\t%u\n%s_seconds\t%.6g\n", name, matrix.edges, name, seconds);
    printf("%s_bytes_per_second\t%.6g\n", name, bytes / seconds);
}

static void time_stage(EmbeddingModel *model, const History *history, int stage)
{
    Objective *objective = toy_objective(model, history, stage);
    Work work = {.model = model,
                 .objective = objective,
                 .optimizer = optimizer_new(&objective->arena, objective, 2 + REPEATS)};
    double seconds = median_seconds(take_step, &work);
    /* An epoch has every edge as a positive once, though tuning may use a single fold. */
    Folds folds = stage == 1 ? ((Pretraining *)objective)->folds : ((Tuning *)objective)->folds;

    printf("stage%d_step_seconds\t%.6g\n", stage, seconds);
    printf("stage%d_epoch_seconds\t%.6g\n", stage, seconds * folds.count);
    if (stage == 1) {
        const Pretraining *pretraining = (Pretraining *)objective;
        const Encoder *encoder = &pretraining->encoder;

        printf("positives\t%u\n", pretraining->ranking.batches.fold_edge[1]);
        printf("negatives\t%d\n", SHARED_NEGATIVES);
        printf("decoder_samples\t%u\n", pretraining->samples[0].count);

        Arena *arena = &objective->arena;
        float *messages = arena_matrix(arena, encoder->gather.rows, model->width);

        time_product(&work, "forward_product",
                     (Spmm){encoder->gather, 0, model->width, model->embeddings, messages, false,
                            arena_rounding(arena, model->nodes, model->width)});
        time_product(&work, "backward_product",
                     (Spmm){encoder->scatter, 0, model->width, messages, encoder->gradients[0],
                            false, arena_rounding(arena, encoder->gather.rows, model->width)});
    }
    objective_free(objective);
}

static void time_memory(EmbeddingModel *model)
{
    Arena arena = {model->device, NULL};
    Work work = {.model = model};

    for (size_t n = 0; n < LENGTH(work.buffers); n++) {
        work.buffers[n] = arena_alloc(&arena, COPY_BYTES, 1);
        device_map(model->device, KERNEL_add_noise, &(NoiseArgs){n, 256, 1.0f, work.buffers[n]},
                   COPY_BYTES / 1024, 256);
    }
    printf("copy_bytes_per_second\t%.6g\n", 2.0 * COPY_BYTES / median_seconds(copy_buffer, &work));
    arena_release(&arena);
}

int main(int count, char **arguments)
{
    char settings[200] = "";
    Fault reason = {.text = "usage: step_time DIRECTORY cpu|cuda [OPTION=VALUE ...]"};
    const Device *device = NULL;

    report_to(stderr);
    if (count >= 3)
        device = strcmp(arguments[2], "cuda") == 0 ? cuda_load(&reason) : get_cpu_device();
    if (!device)
        host_fail(SQLSTATE_DEVICE, "", "%s", reason.text);
    for (int n = 3; n < count; n++)
        (void)snprintf(strchr(settings, '\0'), sizeof settings - strlen(settings), "%s ",
                       arguments[n]);

    Options options = toy_options(settings);
    Archive stored = part_open(arguments[1], "history");
    History history = history_view(&stored);
    EmbeddingModel model = model_new(device, &options, history.shape);

    if (options.threads > 0)
        omp_set_num_threads(options.threads);
    initialize_model(&model, &history);
    initialize_prompt(&model);
    for (int stage = 1; stage <= 3; stage++)
        time_stage(&model, &history, stage);
    time_memory(&model);
    model_free(&model);
    return 0;
}
