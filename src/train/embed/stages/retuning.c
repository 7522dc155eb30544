/* Stage 2's objective. The layer rows are constant, so no step needs a sparse product. */
#include "train/embed/stages/tuning.h"
#include "util/host.h"

typedef struct {
    Tuning tuning;
    Readout whole; /* shares all but its layers with the tuning's */
} Retuning;

static void differentiate(Objective *objective, int step)
{
    const Tuning *tuning = (Tuning *)objective;

    readout_forward(objective->model, &tuning->readout);
    tuning_loss(tuning, step);
    readout_backward(objective->model, &tuning->readout);
}

static const float *represent(Objective *objective)
{
    const Retuning *self = (Retuning *)objective;

    readout_forward(objective->model, &self->whole);
    return self->whole.h;
}

static void fill_layers(Tuning *tuning, const Readout *readout, View view)
{
    PropagationPass pass = propagation_pass(&tuning->objective.arena, tuning->objective.model,
                                            readout, PROMPT_NONE, false);

    pass.hidden = tuning->hidden[view];
    propagation_forward(&tuning->propagation, &pass);
}

Tuning *retuning_new(EmbeddingModel *model, const History *denoised)
{
    Retuning *self = NEW(Retuning, 1);
    Tuning *tuning = &self->tuning;

    tuning_init(tuning, model, denoised, EVERY_BEHAVIOR);
    fill_layers(tuning, &tuning->readout, VIEW_TRAINING);
    self->whole = tuning->readout;
    if (tuning->hidden[VIEW_TRAINING]) {
        for (int layer = 0; layer < model->options->layers; layer++)
            self->whole.layers[layer] =
                arena_matrix(&tuning->objective.arena, model->nodes, model->width);
        fill_layers(tuning, &self->whole, VIEW_WHOLE);
    }
    tuning->objective.parameters[0] =
        weights_parameter(model, model->layout.readout[0][0], model->layout.prompt);
    tuning->objective.differentiate = differentiate;
    tuning->objective.represent = represent;
    return tuning;
}
