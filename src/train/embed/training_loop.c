#include "train/embed/training_loop.h"

#include "protocol/report.h"
#include "train/embed/early_stopping.h"
#include "train/embed/optimizer.h"
#include "util/clock.h"
#include "util/host.h"

#define PROGRESS_SECONDS 0.2
#define LEAST_STEPS_BETWEEN_CHECKS 5

/* Checks without a gain before giving up. Small batches and a cyclic rate make a rougher curve. */
#define PATIENCE 2
#define PATIENCE_WHEN_CYCLIC 20

typedef struct {
    Objective *objective;
    EarlyStopping stopping;
    float *values[MOST_PARAMETERS];
    double score;
    const float *latest_h;
    int checks_since;
} Checkpoint;

static void copy_parameters(const Checkpoint *best, bool save)
{
    const Objective *objective = best->objective;

    for (int n = 0; n < objective->parameter_count; n++) {
        const Parameter *p = &objective->parameters[n];

        device_copy(objective->model->device, save ? best->values[n] : p->value,
                    save ? p->value : best->values[n], p->rows * p->width * sizeof(float));
    }
}

static void check_progress(Checkpoint *best)
{
    best->latest_h = best->objective->represent(best->objective);

    double score = early_stopping_score(&best->stopping, best->latest_h);

    best->checks_since++;
    if (score > best->score) {
        best->score = score;
        best->checks_since = 0;
        copy_parameters(best, true);
    }
}

static Checkpoint checkpoint_new(Arena *arena, Objective *objective, const Split *split)
{
    Checkpoint best = {.objective = objective,
                       .stopping = early_stopping_new(arena, objective->model, split),
                       .score = -1};

    for (int n = 0; n < objective->parameter_count; n++)
        best.values[n] =
            arena_matrix(arena, objective->parameters[n].rows, objective->parameters[n].width);
    check_progress(&best);
    return best;
}

static float read_loss(const EmbeddingModel *model, int step)
{
    float loss = device_read(model->device, model->loss);

    if (!isfinite(loss))
        host_fail(SQLSTATE_DIVERGED, "Lower the option \"learning_rate\".",
                  "training diverged at step %d", step + 1);
    return loss;
}

static Validation validate_parameters(Objective *objective, const Split *split)
{
    Validation validation = {.h = objective->represent(objective)};

    if (split->count > 0) {
        Arena arena = {objective->model->device, nullptr};
        EarlyStopping stopping = early_stopping_new(&arena, objective->model, split);

        validation.score = early_stopping_score(&stopping, validation.h);
        arena_release(&arena);
    }
    return validation;
}

Validation training_loop(Objective *objective, const Split *split, int steps)
{
    if (steps == 0)
        return validate_parameters(objective, split);

    const EmbeddingModel *model = objective->model;
    Arena arena = {model->device, NULL};
    Optimizer optimizer = optimizer_new(&arena, objective, steps);
    bool validates = split->count > 0;
    Checkpoint best = validates ? checkpoint_new(&arena, objective, split) : (Checkpoint){0};
    int interval = (int)MAX(objective->epoch, LEAST_STEPS_BETWEEN_CHECKS);
    int patience = model->options->schedule == SCHEDULE_CYCLIC ? PATIENCE_WHEN_CYCLIC : PATIENCE;
    double started = clock_seconds();
    double reported = 0;

    for (int step = 0; step < steps && best.checks_since < patience; step++) {
        int done = step + 1;

        objective_differentiate(objective, step);
        optimizer_update(&optimizer, step);

        float loss = read_loss(model, step);

        if (validates && (done % interval == 0 || done == steps))
            check_progress(&best);

        double now = clock_seconds();

        if (now - reported >= PROGRESS_SECONDS) {
            report_progress(done, steps, loss, (now - started) / done * (steps - done));
            reported = now;
        }
    }
    if (best.checks_since > 0)
        copy_parameters(&best, false);
    arena_release(&arena);
    /* The loop ends with a check, whose pass is still valid if it was the best. */
    if (validates && best.checks_since == 0)
        return (Validation){best.latest_h, best.score};
    return validate_parameters(objective, split);
}
