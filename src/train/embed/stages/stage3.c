/* Stage 3 tunes the prompt, and writes the vectors of the stage that validated best. */
#include "train/embed/initialization.h"
#include "train/embed/stages/denoised_graph.h"
#include "util/host.h"

/* h on the host, through the encoder of the best stage. */
static float *best_vectors(const StageRun *run, EventSet events)
{
    const EmbeddingModel *model = &run->model;
    uint32_t stage = run->best.stage;

    if (stage == 1)
        return model_read_nodes(model, run->job->stage1,
                                events == EVENTS_SEEN ? "seen_vector" : "vector");

    Arena arena = {model->device, NULL};
    History clean = build_denoised_history(run, events);
    Interactions interactions = interactions_build(&clean, model->options->recency);
    Propagation propagation = propagation_new(&arena, model, &interactions, (Folds){0, 1});
    Readout readout =
        readout_new(&arena, model, model->shape.users, model->shape.items, READOUT_FORWARD);
    PropagationPass pass = propagation_pass(
        &arena, model, &readout, stage == 3 ? model->options->prompt : PROMPT_NONE, false);

    history_free(&clean);
    interactions_free(&interactions);
    propagation_forward(&propagation, &pass);
    readout_forward(model, &readout);

    float *h = run_download(run, readout.h);

    arena_release(&arena);
    return h;
}

void tune_prompt(StageRun *run)
{
    const StageInput *job = run->job;

    run_resume(run, job->stage2);
    initialize_prompt(&run->model);
    if (job->options->prompt != PROMPT_NONE)
        run_tune(run, 3, prompting_new);
    if (!run->vectors)
        run->vectors = best_vectors(run, EVENTS_SEEN);

    float *final = best_vectors(run, EVENTS_ALL);

    model_put_nodes(job->output, &run->model, "seen_vector", run->vectors);
    model_put_nodes(job->output, &run->model, "vector", final);
    archive_put(job->output, "noisy", &run->best.noisy, sizeof run->best.noisy, 1);
    host_free(final);
}
