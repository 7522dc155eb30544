/*
 * Stage 1: encode and denoise. It trains on the seen part of the history, and then encodes and
 * scores twice: "seen" arrays for validation, into which no held-out event may leak, and the
 * others, from the whole history, for the model that serves.
 */
#include "protocol/report.h"
#include "train/data/history_build.h"
#include "train/embed/graph/screening.h"
#include "train/embed/initialization.h"
#include "train/embed/stages/denoised_graph.h"
#include "train/embed/stages/pretraining.h"
#include "train/relations/relation_build.h"
#include "util/host.h"

static void write_nodes(const StageRun *run, const char *name, const float *on_device)
{
    float *copy = run_download(run, on_device);

    model_put_nodes(run->job->output, &run->model, name, copy);
    host_free(copy);
}

/* Frees `probabilities`. */
static void write_probabilities(const StageRun *run, const char *name, float *probabilities)
{
    archive_put(run->job->output, name, probabilities, sizeof(float),
                history_size(run->job->history));
    host_free(probabilities);
}

static Folds train_on_seen(StageRun *run)
{
    EmbeddingModel *model = &run->model;
    Split *split = run->job->split;
    const History *seen = &split->seen;
    History without_noise = {};

    if (run->best.noisy) {
        without_noise = history_omit(seen, (Omission){.behaviors = run->best.noisy});
        seen = &without_noise;
    }
    initialize_model(model, seen);

    Pretraining *pretraining = pretraining_new(model, seen, model->options->steps > 0);
    Folds folds = pretraining->folds;

    history_free(&without_noise);
    /* The training loop is the peak of a run's memory, and this copy is quickly made again. */
    history_free(&split->seen);
    run_train(run, &pretraining->objective, 1, model->options->steps);
    arena_release(&pretraining->training);
    model_put_nodes(run->job->output, model, "seen_vector", run->vectors);
    host_free(run->vectors);
    run->vectors = nullptr;
    split->seen = history_omit(run->job->history, get_unseen_events(split));
    if (model->options->tune_steps > 0)
        write_probabilities(run, "event.seen_probability",
                            score_events(run, &pretraining->encoder, folds, EVENTS_SEEN));
    objective_free(&pretraining->objective);
    return folds;
}

static void encode_whole(const StageRun *run, Folds folds)
{
    const EmbeddingModel *model = &run->model;
    Arena arena = {model->device, NULL};
    uint32_t excluded = run->best.noisy | run->split->negative.no_interest;
    History whole = history_omit(run->job->history,
                                 (Omission){.behaviors = excluded, .users = run->split->junk});
    Interactions interactions = interactions_build(&whole, model->options->recency);
    Relations relations[LIMIT_BEHAVIORS];

    history_free(&whole);
    for (uint32_t behavior = 0; behavior < model->shape.behaviors; behavior++)
        relations[behavior] =
            excluded >> behavior & 1
                ? relations_build(&interactions.of[behavior], false, 0)
                : relations_read(run->job->graphs, model->shape, behavior, BOTH_GRAPH_SIDES);

    Channels channels = encoder_build_channels(model, &interactions, relations, folds);

    interactions_free(&interactions);
    for (uint32_t behavior = 0; behavior < model->shape.behaviors; behavior++)
        relations_free(&relations[behavior]);

    Encoder encoder = encoder_new(&arena, nullptr, model, channels);

    write_nodes(run, "vector", encoder_represent(&encoder));
    write_probabilities(run, "event.probability", score_events(run, &encoder, folds, EVENTS_ALL));
    arena_release(&arena);
}

void encode_and_denoise(StageRun *run)
{
    const Options *options = run->job->options;
    float threshold = (float)(0.5 - options->delta);

    if (options->screening && threshold > 0)
        run->best.noisy = noisy_behaviors(&run->split->seen);
    if (run->best.noisy)
        report_notice(
            "left out of the graph as unrelated to purchases: %d of the behaviors (see dpt_noise)",
            __builtin_popcount(run->best.noisy));
    encode_whole(run, train_on_seen(run));
    write_nodes(run, "embedding", run->model.embeddings);
    archive_put(run->job->output, "threshold", &threshold, sizeof threshold, 1);
    split_put(run->job->output, run->split, run->job->history);
    run_save(run);
}
