#include "train/main/self_test/stage_kernels.h"

#include "device/adamw.h"
#include "device/cpu/cpu.h"
#include "device/offload.h"
#include "train/embed/early_stopping.h"
#include "train/embed/initialization.h"
#include "train/embed/stages/denoise.h"
#include "train/embed/stages/pretraining.h"
#include "train/embed/stages/tuning.h"
#include "train/main/memory_estimate.h"
#include "train/main/self_test/encoder_sample.h"
#include "train/main/self_test/sample.h"
#include "train/main/self_test/task_results.h"
#include "util/host.h"

/* The most popular item has over 256 users, so the GPU sums its row in chunks. */
static const Shape sample_shape = {
    .users = 600, .items = 60, .behaviors = 2, .target = 1, .timed = 1};
constexpr uint32_t MAX_USER_EVENTS = 12;
constexpr uint32_t QUERY_COUNT = 100;

/* Relative. Rounding gives about 1e-6, but a value that rounds across ReLU's kink gives more. */
constexpr double TOLERANCE = 0.01;

typedef struct {
    float *values; /* on the host */
    size_t count;
} Output;

typedef struct {
    Output outputs[8];
    int count;
} Outputs;

static void append_output(Outputs *outputs, const Device *device, const float *values, size_t count)
{
    outputs->outputs[outputs->count++] = (Output){device_download(device, values, count), count};
}

static float *allocate_noise(Arena *arena, uint64_t key, uint32_t rows, int width)
{
    float *matrix = arena_matrix(arena, rows, width);

    device_map(arena->device, KERNEL_add_noise, &(NoiseArgs){key, width, 1.0f, matrix}, rows,
               width);
    return matrix;
}

/*
 * The spectral start's wider product, and AdamW. Both get exact inputs: singular vectors have no
 * fixed sign, and AdamW amplifies the rounding error of a gradient near zero.
 */
static void run_isolated_kernels(const Device *device, int width, const History *history,
                                 Outputs *outputs)
{
    Arena arena = {device, nullptr};
    uint32_t nodes = history->shape.users + history->shape.items;
    Interactions interactions = interactions_build(history, 0);

    interactions_normalize(&interactions, &(Normalization){true, 0, 1.0f, {0, 1}});

    Bipartite graph = bipartite_upload(&arena, &interactions, EVERY_BEHAVIOR);
    float *noise = allocate_noise(&arena, 1, nodes, width);
    float *product = arena_matrix(&arena, nodes, width);
    AdamW adam = adamw_new(&arena, (AdamSettings){0.9f, 0.99f, 1e-8f, 0.1f}, nodes, width);

    bipartite_multiply(device, &graph, (Spmm){.width = width, .in = noise, .out = product});
    append_output(outputs, device, product, (size_t)nodes * width);
    for (int step = 0; step < 2; step++)
        adamw_step(&adam, product, noise, 0.1, step);
    append_output(outputs, device, product, (size_t)nodes * width);
    interactions_free(&interactions);
    arena_release(&arena);
}

static void run_validation(Objective *objective, Outputs *outputs)
{
    const EmbeddingModel *model = objective->model;
    Arena arena = {model->device, nullptr};
    HeldOut queries[QUERY_COUNT];

    for (uint32_t n = 0; n < QUERY_COUNT; n++)
        queries[n] = (HeldOut){n, n % model->shape.items, true};

    EarlyStopping stopping =
        early_stopping_new(&arena, model, &(Split){.cases = queries, .count = QUERY_COUNT});
    const float *vectors = objective->represent(objective);

    append_output(outputs, model->device, vectors, (size_t)model->nodes * model->width);
    (void)early_stopping_score(&stopping, vectors);
    append_output(outputs, model->device, stopping.gain, 1);
    arena_release(&arena);
}

Objective *create_stage_objective(EmbeddingModel *model, const History *history, int stage)
{
    if (stage > 1)
        return &(stage == 2 ? retuning_new : prompting_new)(model, history)->objective;
    return &pretraining_new(model, history, true)->objective;
}

static Outputs run_encoder_kernels(const Device *device, const Options *options,
                                   const History *history)
{
    int width = padded_width(options->sequence_dim);
    EncoderLayout layout = get_encoder_layout(width);
    uint32_t item_count = history->shape.items;
    Arena arena = {.device = device};
    SequencePass pass = differentiate_sample_encoder(&arena, history, width);
    uint32_t *items = NEW(uint32_t, item_count);
    Outputs outputs = {};

    for (uint32_t n = 0; n < item_count; n++)
        items[n] = item_count - 1 - n;

    AdagradArgs adagrad = {.vectors = pass.vectors,
                           .gradient = pass.vector_gradient,
                           .squares = arena_matrix(&arena, item_count, 1),
                           .initial_squares = 1,
                           .rate = 1,
                           .items = arena_adopt(&arena, items, item_count, sizeof *items),
                           .item_count = item_count};

    run_isolated_kernels(device, width, history, &outputs);
    append_output(&outputs, device, pass.loss, 1);
    append_output(&outputs, device, pass.parameter_gradient, layout.mix);
    append_output(&outputs, device, pass.parameter_gradient + layout.mix,
                  layout.hidden_weights - layout.mix);
    append_output(&outputs, device, pass.parameter_gradient, layout.count);
    append_output(&outputs, device, pass.vector_gradient, (size_t)item_count * width);
    device_map(device, KERNEL_update_unit_vector, &adagrad, item_count, width);
    append_output(&outputs, device, pass.vectors, (size_t)item_count * width);
    arena_release(&arena);
    return outputs;
}

static Outputs run_stage_kernels(const Device *device, const Options *options,
                                 const History *history, int stage)
{
    if (stage == ENCODER_STAGE)
        return run_encoder_kernels(device, options, history);

    EmbeddingModel model = model_new(device, options, history->shape);
    Outputs outputs = {};

    initialize_model(&model, history);
    initialize_prompt(&model);
    run_isolated_kernels(device, model.width + ROW_ALIGNMENT, history, &outputs);

    Objective *objective = create_stage_objective(&model, history, stage);

    run_validation(objective, &outputs);
    objective_differentiate(objective, 0);
    append_output(&outputs, device, model.loss, 1);
    for (int n = 0; n < objective->parameter_count; n++) {
        const Parameter *parameter = &objective->parameters[n];

        append_output(&outputs, device, parameter->gradient, parameter->rows * parameter->width);
    }
    if (stage == 1) {
        const Pretraining *pretraining = (Pretraining *)objective;

        outputs.outputs[outputs.count++] =
            (Output){compute_edge_probabilities(&pretraining->encoder, pretraining->folds,
                                                PRETRAINING_FOLDS / 3, history),
                     history_size(history)};
    }
    objective_free(objective);
    model_free(&model);
    return outputs;
}

/* False for NaN. */
static bool is_within_tolerance(Output actual, Output expected)
{
    double squared_error = 0;
    double squared_norm = 0;

    for (size_t n = 0; n < expected.count; n++) {
        double error = (double)actual.values[n] - expected.values[n];

        squared_error += error * error;
        squared_norm += (double)expected.values[n] * expected.values[n];
    }
    return squared_error <= TOLERANCE * TOLERANCE * squared_norm;
}

bool verify_stage_kernels(const Device *device, const Options *options, int stage)
{
    static const Fault no_fault;
    Device tested = *device;
    Device reference = *get_cpu_device();
    Options sample_options = *options;
    History history = generate_sample_history(sample_shape, MAX_USER_EVENTS);
    TaskHandler *handler = offload_set_handler(nullptr);

    /* After a fault the device's operations do nothing, so the run ends without an error. */
    tested.fault = &no_fault;
    /* This turns off the rounding to bfloat16. */
    reference.is_host = false;
    sample_options.tune_steps = 1;
    sample_options.initialization = INITIALIZATION_XAVIER;
    /* The padded width stays. With dim 1 the gradients would be nothing but rounding error. */
    sample_options.dim = MAX(options->dim, ROW_ALIGNMENT);

    Outputs actual = run_stage_kernels(&tested, &sample_options, &history, stage);
    Outputs expected = run_stage_kernels(&reference, &sample_options, &history, stage);
    /* Stage 1 runs this task, and could not go on after a fault in the task's own self-test. */
    bool agrees =
        (stage > 1 || !device->run_task || verify_task(device, TASK_RELATIONS, &(Fault){})) &&
        device->fault->text[0] == '\0';

    for (int n = 0; n < expected.count; n++) {
        agrees &= is_within_tolerance(actual.outputs[n], expected.outputs[n]);
        host_free(actual.outputs[n].values);
        host_free(expected.outputs[n].values);
    }
    offload_set_handler(handler);
    history_free(&history);
    return agrees;
}
