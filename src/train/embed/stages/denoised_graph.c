#include "train/embed/stages/denoised_graph.h"

#include "train/data/history_build.h"
#include "train/embed/graph/screening.h"
#include "train/embed/stages/denoise.h"
#include "train/embed/stages/pretraining.h"
#include "util/host.h"

/*
 * Hiding more folds at once saves passes through the encoder, and makes the probabilities less
 * accurate. Those of the seen events only choose the graph of stages 2 and 3, whose vectors
 * validate no worse for it.
 */
constexpr uint32_t FOLDS_PER_PASS = PRETRAINING_FOLDS / 3;
constexpr uint32_t SEEN_FOLDS_PER_PASS = PRETRAINING_FOLDS / 2;

/* No graph has these events, so the decoder's output for them is meaningless. */
static void zero_excluded_probabilities(const StageRun *run, float *probability)
{
    const History *history = run->job->history;

    for (uint32_t user = 0; user < history->shape.users; user++) {
        uint32_t excluded =
            run->split->junk[user] ? EVERY_BEHAVIOR : run->split->negative.no_interest;

        for (uint32_t n = history->start[user]; excluded && n < history->start[user + 1]; n++)
            if (excluded >> history->events[n].behavior & 1)
                probability[n] = 0;
    }
}

float *score_events(const StageRun *run, const Encoder *encoder, Folds folds, EventSet events)
{
    const History *history = run->job->history;
    float *probabilities = compute_edge_probabilities(
        encoder, folds, events == EVENTS_SEEN ? SEEN_FOLDS_PER_PASS : FOLDS_PER_PASS, history);

    if (run->job->options->screening)
        screen_edges(history, events == EVENTS_SEEN ? &run->split->seen : history, run->best.noisy,
                     probabilities);
    zero_excluded_probabilities(run, probabilities);
    return probabilities;
}

/* Stage 1 does not store these if tune_steps is 0, but a later stage may raise that option. */
static float *rescore_seen_events(const StageRun *run)
{
    const StageInput *job = run->job;
    EmbeddingModel model = model_new(job->device, job->options, job->history->shape);
    History seen = history_omit(&run->split->seen, (Omission){.behaviors = run->best.noisy});

    model_load_embeddings(&model, job->stage1);
    model_load_weights(&model, job->stage1);

    Pretraining *pretraining = pretraining_new(&model, &seen, false);

    history_free(&seen);

    float *probabilities =
        score_events(run, &pretraining->encoder, pretraining->folds, EVENTS_SEEN);

    objective_free(&pretraining->objective);
    model_free(&model);
    return probabilities;
}

History build_denoised_history(const StageRun *run, EventSet events)
{
    const StageInput *job = run->job;
    bool is_seen = events == EVENTS_SEEN;
    const char *name = is_seen ? "event.seen_probability" : "event.probability";
    float *rescored =
        is_seen && !archive_has(job->stage1, name) ? rescore_seen_events(run) : nullptr;
    Omission omission = is_seen ? get_unseen_events(run->split) : get_ignored_events(run->split);

    omission.probabilities =
        rescored ? rescored
                 : archive_exact(job->stage1, name, sizeof(float), history_size(job->history));
    omission.min_probability =
        *(const float *)archive_exact(job->stage1, "threshold", sizeof(float), 1);

    History denoised = history_omit(job->history, omission);

    host_free(rescored);
    return denoised;
}
