#include "check.h"
#include "contract.h"
#include "device/cpu/cpu.h"
#include "toy.h"
#include "train/embed/stages/pretraining.h"
#include "util/host.h"

#define STEP 1
#define DEVICE_TOLERANCE 1e-4

/* A loss in floats is coarse, and ReLU has kinks; the PyTorch version gives the finer check. */
#define DIFFERENCE_TOLERANCE 0.03
#define NUDGE 0.02

typedef struct {
    const char *name;
    float *value;
    const float *gradient;
    size_t count;
} Block;

static Block weights_block(const EmbeddingModel *model, const char *name, size_t first, size_t end)
{
    return (Block){name, model->weights + first, model->gradients + first, end - first};
}

static int list_blocks(const Objective *objective, int stage, Block blocks[static 5])
{
    const EmbeddingModel *model = objective->model;
    const Layout *at = &model->layout;

    blocks[0] = stage == 3 ? weights_block(model, "prompt", at->prompt, at->size)
                           : weights_block(model, "readout", at->readout[0][0], at->prompt);
    if (stage > 1)
        return 1;
    blocks[1] = (Block){"embeddings", model->embeddings, objective->parameters[1].gradient,
                        (size_t)model->nodes * model->width};
    blocks[2] = weights_block(model, "gates", 0, at->attention[0]);
    blocks[3] = weights_block(model, "behaviors", at->behaviors, at->readout[0][0]);
    blocks[4] = weights_block(model, "attention", at->attention[0], at->behaviors);
    return model->options->neighbors == 0 ? 4 : 5;
}

static double loss_at(Objective *objective, Block block, const float *origin,
                      const float *direction, double distance)
{
    const EmbeddingModel *model = objective->model;
    float *moved = NEW(float, block.count);

    for (size_t n = 0; n < block.count; n++)
        moved[n] = (float)(origin[n] + distance * direction[n]);
    device_copy(model->device, block.value, moved, block.count * sizeof(float));
    host_free(moved);
    objective_differentiate(objective, STEP);
    return device_read(model->device, model->loss);
}

/* Along the gradient, with its entries scaled at random so that each one counts differently. */
static double difference_error(Objective *objective, Block block)
{
    const Device *device = objective->model->device;
    float *origin = device_download(device, block.value, block.count);
    float *direction = device_download(device, block.gradient, block.count);
    double slope = 0;
    double square = 0;

    for (size_t n = 0; n < block.count; n++) {
        double gradient = direction[n];

        direction[n] *= random_unit(20, n);
        slope += gradient * direction[n];
        square += (double)direction[n] * direction[n];
    }

    /* A flatter direction needs a longer step to rise above rounding. */
    double distance =
        fmin(fmax(2e-4 / slope, 0.1 * NUDGE / sqrt(square)), 10 * NUDGE / sqrt(square));
    double rise = loss_at(objective, block, origin, direction, distance) -
                  loss_at(objective, block, origin, direction, -distance);

    loss_at(objective, block, origin, direction, 0);
    host_free(origin);
    host_free(direction);
    return fabs(rise / (2 * distance * slope) - 1);
}

typedef struct {
    Device device;
    EmbeddingModel model;
    Objective *objective;
    Block blocks[5];
    int count;
} Trial;

static void trial_begin(Trial *trial, const Device *device, const Options *options,
                        const History *history, int stage, bool exact)
{
    trial->device = exact ? get_exact_device(device) : *device;
    trial->model = toy_model(&trial->device, options, history);
    trial->objective = toy_objective(&trial->model, history, stage);
    trial->count = list_blocks(trial->objective, stage, trial->blocks);
    objective_differentiate(trial->objective, STEP);
}

static void trial_end(Trial *trial)
{
    objective_free(trial->objective);
    model_free(&trial->model);
}

static double gradient_error(const Trial *trial, const Trial *reference, int index)
{
    Block block = trial->blocks[index];
    float *gradient = device_download(trial->model.device, block.gradient, block.count);
    double error = relative_error(gradient, reference->blocks[index].gradient, block.count);

    host_free(gradient);
    return error;
}

static void check_case(const Device *device, const char *name, ToyCase toy, const History *history)
{
    Options options = toy_options(toy.settings);
    Trial trial;
    Trial reference;
    SimdLevel tested_level = max_simd_level;

    max_simd_level = SIMD_PORTABLE;
    trial_begin(&reference, get_cpu_device(), &options, history, toy.stage, true);
    max_simd_level = tested_level;
    trial_begin(&trial, device, &options, history, toy.stage, true);
    for (int n = 0; n < trial.count; n++) {
        double apart = gradient_error(&trial, &reference, n);
        double error = difference_error(trial.objective, trial.blocks[n]);

        check(apart < DEVICE_TOLERANCE && error < DIFFERENCE_TOLERANCE,
              "%s: stage %d, %s: the gradient of %s (%.0e from portable, %.0e from differences)",
              name, toy.stage, toy.settings, trial.blocks[n].name, apart, error);
    }
    if (toy.stage == 1) {
        ((Pretraining *)trial.objective)->encoder.keeps_messages = false;
        objective_differentiate(trial.objective, STEP);
        check(gradient_error(&trial, &reference, 1) < DEVICE_TOLERANCE,
              "%s: %s: the same with recomputed messages", name, toy.settings);
    }
    trial_end(&trial);
    trial_end(&reference);
}

/* The nodes make several tiles, of which one has both users and items. */
static void check_rounded(const Device *device, const char *name)
{
    History history = toy_history((Shape){300, 350, 3, 1, 1}, 8, 2);
    Options options = toy_options("dim=32");
    Trial rounded;
    Trial exact;

    trial_begin(&exact, get_cpu_device(), &options, &history, 1, true);
    trial_begin(&rounded, device, &options, &history, 1, false);
    for (int recomputes = 0; recomputes <= 1; recomputes++) {
        double max_error = 0;

        ((Pretraining *)rounded.objective)->encoder.keeps_messages = !recomputes;
        objective_differentiate(rounded.objective, STEP);
        for (int n = 0; n < rounded.count; n++)
            max_error = MAX(gradient_error(&rounded, &exact, n), max_error);
        check(max_error < 0.02 && (max_error > DEVICE_TOLERANCE) == device->is_host,
              "%s: rounding moves the gradients by %.0e, with %s messages", name, max_error,
              recomputes ? "recomputed" : "stored");
    }
    trial_end(&rounded);
    trial_end(&exact);
    history_free(&history);
}

void check_gradients(const Device *device, const char *name)
{
    History history = toy_history((Shape){50, 40, 3, 1, 1}, 8, 1);

    for (size_t n = 0; n < toy_case_count; n++)
        check_case(device, name, toy_cases[n], &history);
    check_rounded(device, name);
    history_free(&history);
}
