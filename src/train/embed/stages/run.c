#include "train/embed/stages/run.h"

#include "format/limits.h"
#include "train/data/history_build.h"
#include "train/embed/stages/denoised_graph.h"
#include "train/embed/training_loop.h"
#include "util/host.h"

float *run_download(const StageRun *run, const float *matrix)
{
    size_t count = (size_t)run->model.nodes * run->model.width;
    float *copy = device_download(run->model.device, matrix, count);
    int sound = 1;

#pragma omp parallel for simd reduction(& : sound)
    for (size_t n = 0; n < count; n++)
        sound &= fabsf(copy[n]) < LIMIT_MAGNITUDE;
    if (!sound)
        host_fail(SQLSTATE_DIVERGED, "Lower the option \"learning_rate\".", "training diverged");
    return copy;
}

void run_train(StageRun *run, Objective *objective, uint32_t stage, int steps)
{
    Validation validation = training_loop(objective, run->split, steps);
    float *vectors = run_download(run, validation.h);

    if (validation.score < run->best.score) {
        host_free(vectors);
        return;
    }
    run->best = (BestStage){stage, run->best.noisy, validation.score};
    run->vectors = vectors;
}

void run_tune(StageRun *run, uint32_t stage,
              Tuning *(*tuning_new)(EmbeddingModel *, const History *))
{
    if (run->job->options->tune_steps == 0)
        return;

    History seen = build_denoised_history(run, EVENTS_SEEN);
    Tuning *tuning = tuning_new(&run->model, &seen);

    history_free(&seen);
    run_train(run, &tuning->objective, stage, run->job->options->tune_steps);
    objective_free(&tuning->objective);
}

void run_save(const StageRun *run)
{
    model_put_weights(run->job->output, &run->model);
    archive_put(run->job->output, "standing", &run->best, sizeof(BestStage), 1);
}

void run_resume(StageRun *run, const Archive *previous)
{
    model_load_embeddings(&run->model, run->job->stage1);
    model_load_weights(&run->model, previous);
    run->best = *(const BestStage *)archive_exact(previous, "standing", sizeof(BestStage), 1);
}
