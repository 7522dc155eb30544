#include "train/embed/stages/pretraining.h"

#include "train/data/user_items.h"
#include "train/relations/relation_build.h"
#include "util/host.h"

EncoderPass get_training_pass(const Pretraining *self, int step)
{
    const EmbeddingModel *model = self->objective.model;
    bool hides = model->options->positives == POSITIVES_HIDDEN;

    return (EncoderPass){.hidden = hides ? 1u << (uint32_t)step % self->folds.count : 0,
                         .dropout = (float)model->options->dropout,
                         .dropout_key = model_key(model, "dropout", step),
                         .slots = &self->decoder.readout,
                         .trains = true};
}

static void differentiate(Objective *objective, int step)
{
    Pretraining *self = (Pretraining *)objective;
    const EmbeddingModel *model = objective->model;
    const Readout *readout = &self->encoder.readout;
    uint32_t fold = (uint32_t)step % self->folds.count;
    EncoderPass pass = get_training_pass(self, step);

    decoder_select(&self->decoder, &self->samples[fold]);
    encoder_forward(&self->encoder, &pass);
    readout_forward(model, readout);
    ranking_loss(&self->ranking, readout, fold, step);
    readout_backward(model, readout);
    reconstruction_loss(&self->decoder, step);
    encoder_backward(&self->encoder, &pass);
    decoder_select(&self->decoder, NULL);
}

static const float *represent(Objective *objective)
{
    return encoder_represent(&((Pretraining *)objective)->encoder);
}

static void close_pretraining(Objective *objective)
{
    Pretraining *self = (Pretraining *)objective;

    ranking_free(&self->ranking);
    host_free(self->samples);
    arena_release(&self->training);
}

/* Builds the channels, and leaves the normalized interactions for the batches. */
static Channels build_graphs(const EmbeddingModel *model, const History *history,
                             Interactions *interactions, Folds *folds)
{
    Shape shape = model->shape;
    Csr edges[LIMIT_BEHAVIORS];
    Relations relations[LIMIT_BEHAVIORS];

    build_edges_by_behavior(history, EVERY_BEHAVIOR, edges);
    for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++)
        relations[behavior] =
            relations_build(&edges[behavior], shape.timed, model->options->neighbors);
    *interactions = interactions_from_edges(shape, edges, model->options->recency);
    *folds = ranking_folds(model, "folds", interactions_edges(interactions, EVERY_BEHAVIOR),
                           PRETRAINING_FOLDS);

    Channels channels = encoder_build_channels(model, interactions, relations, *folds);

    for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++)
        relations_free(&relations[behavior]);
    return channels;
}

Pretraining *pretraining_new(EmbeddingModel *model, const History *history, bool trains)
{
    Pretraining *self = NEW(Pretraining, 1);
    Arena *training = &self->training;
    Interactions interactions;
    Channels channels = build_graphs(model, history, &interactions, &self->folds);
    Batches batches =
        trains ? batches_build(&interactions, EVERY_BEHAVIOR, self->folds) : (Batches){};

    interactions_free(&interactions);
    training->device = model->device;
    self->objective = (Objective){.model = model,
                                  .arena = {model->device, NULL},
                                  .parameter_count = 2,
                                  .epoch = self->folds.count,
                                  .differentiate = differentiate,
                                  .represent = represent,
                                  .close = close_pretraining};
    self->encoder =
        encoder_new(&self->objective.arena, trains ? training : nullptr, model, channels);
    if (!trains)
        return self;
    self->samples = pairs_of_folds(training, model, &batches);
    self->decoder = decoder_new(training, &self->encoder, self->samples, self->folds.count, true);
    self->ranking = ranking_new(training, model, batches);
    self->objective.parameters[0] = weights_parameter(model, 0, model->layout.prompt);
    self->objective.parameters[1] =
        (Parameter){model->embeddings, self->encoder.gradients[0], model->nodes, model->width, 1};
    return self;
}
