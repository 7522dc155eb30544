/* Stage 3's objective. The prompt changes every layer, so each step goes through them and back. */
#include "train/embed/stages/tuning.h"
#include "util/host.h"

typedef struct {
    Tuning tuning;
    PropagationPass pass;
} Prompting;

static void forward(Prompting *self, View view)
{
    Tuning *tuning = &self->tuning;

    self->pass.hidden = tuning->hidden[view];
    propagation_forward(&tuning->propagation, &self->pass);
    readout_forward(tuning->objective.model, &tuning->readout);
}

static void differentiate(Objective *objective, int step)
{
    Prompting *self = (Prompting *)objective;
    const Tuning *tuning = &self->tuning;

    forward(self, VIEW_TRAINING);
    tuning_loss(tuning, step);
    activation_backward(objective->model, &tuning->readout);
    propagation_backward(&tuning->propagation, &self->pass, &tuning->readout);
}

static const float *represent(Objective *objective)
{
    Prompting *self = (Prompting *)objective;

    forward(self, VIEW_WHOLE);
    return self->tuning.readout.h;
}

Tuning *prompting_new(EmbeddingModel *model, const History *denoised)
{
    Prompting *self = NEW(Prompting, 1);
    Tuning *tuning = &self->tuning;

    tuning_init(tuning, model, denoised, 1u << model->shape.target);
    self->pass = propagation_pass(&tuning->objective.arena, model, &tuning->readout,
                                  model->options->prompt, true);
    tuning->objective.parameters[0] =
        weights_parameter(model, model->layout.prompt, model->layout.size);
    tuning->objective.differentiate = differentiate;
    tuning->objective.represent = represent;
    return tuning;
}
