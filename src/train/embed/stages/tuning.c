#include "train/embed/stages/tuning.h"

#define TUNING_FOLDS 8u

static void close_tuning(Objective *objective)
{
    ranking_free(&((Tuning *)objective)->ranking);
}

void tuning_init(Tuning *tuning, EmbeddingModel *model, const History *denoised, uint32_t behaviors)
{
    bool hides = model->options->positives == POSITIVES_HIDDEN;
    Arena *arena = &tuning->objective.arena;
    Interactions interactions = interactions_build(denoised, model->options->recency);

    tuning->folds = ranking_folds(model, "tuning folds",
                                  interactions_edges(&interactions, behaviors), TUNING_FOLDS);
    tuning->objective = (Objective){.model = model,
                                    .arena = {model->device, NULL},
                                    .parameter_count = 1,
                                    .epoch = hides ? 1 : tuning->folds.count,
                                    .close = close_tuning};
    tuning->hidden[VIEW_TRAINING] = hides ? 1u : 0;
    tuning->propagation = propagation_new(arena, model, &interactions, tuning->folds);
    tuning->ranking =
        ranking_new(arena, model, batches_build(&interactions, behaviors, tuning->folds));
    interactions_free(&interactions);
    tuning->readout =
        readout_new(arena, model, model->shape.users, model->shape.items, READOUT_TRAINS);
}

void tuning_loss(const Tuning *tuning, int step)
{
    ranking_loss(&tuning->ranking, &tuning->readout, (uint32_t)step % tuning->objective.epoch,
                 step);
}
