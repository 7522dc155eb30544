#include "train/embed/layers/propagation.h"

Propagation propagation_new(Arena *arena, const EmbeddingModel *model, Interactions *interactions,
                            Folds folds)
{
    bool shared = model->options->degrees == DEGREES_SHARED;
    uint32_t target = 1u << model->shape.target;
    float scale = shared ? 1.0f : 1.0f / (float)model->shape.behaviors;

    interactions_normalize(interactions, &(Normalization){shared, 0, scale, folds});
    return (Propagation){model, bipartite_upload(arena, interactions, ~target),
                         bipartite_upload(arena, interactions, target),
                         arena_rounding(arena, model->nodes, model->width)};
}

PropagationPass propagation_pass(Arena *arena, const EmbeddingModel *model, const Readout *readout,
                                 int form, bool trains)
{
    PropagationPass pass = {.layers = readout->layers, .form = form};

    for (int layer = 0; form != PROMPT_NONE && layer < model->options->layers; layer++)
        pass.targets[layer] = layer == 0 || trains ? arena_matrix(arena, model->nodes, model->width)
                                                   : pass.targets[0];
    return pass;
}

static bool is_prompted(const EmbeddingModel *model, const PropagationPass *pass, int layer)
{
    return pass->form != PROMPT_NONE && (layer == 0 || model->options->prompt_depth == PROMPT_DEEP);
}

static PromptArgs prompt_arguments(const EmbeddingModel *model, const PropagationPass *pass,
                                   int layer)
{
    static const PromptOperator operators[PROMPT_NONE + 1] = {[PROMPT_ADD] = OPERATOR_ADD,
                                                              [PROMPT_CONCAT] = OPERATOR_CONCAT,
                                                              [PROMPT_PROJECTION] =
                                                                  OPERATOR_PROJECTION};

    return (PromptArgs){operators[pass->form], model->weights + model->layout.prompt,
                        1.0f / (float)model->shape.behaviors, pass->targets[layer],
                        pass->layers[layer]};
}

static void multiply(const Propagation *propagation, const PropagationPass *pass,
                     const Bipartite *graph, const float *in, float *out, bool accumulate)
{
    bipartite_multiply(propagation->model->device, graph,
                       (Spmm){.hidden = pass->hidden,
                              .width = propagation->model->width,
                              .in = in,
                              .out = out,
                              .accumulate = accumulate,
                              .rounding = propagation->rounding});
}

void propagation_forward(const Propagation *propagation, const PropagationPass *pass)
{
    const EmbeddingModel *model = propagation->model;

    for (int layer = 0; layer < model->options->layers; layer++) {
        const float *input = layer == 0 ? model->embeddings : pass->layers[layer - 1];
        bool prompted = is_prompted(model, pass, layer);
        PromptArgs prompt = prompt_arguments(model, pass, layer);

        multiply(propagation, pass, &propagation->auxiliary, input, prompt.mean, false);
        multiply(propagation, pass, &propagation->target, input,
                 prompted ? prompt.target : prompt.mean, !prompted);
        if (prompted)
            device_map(model->device, KERNEL_prompt_forward, &prompt, model->nodes, model->width);
    }
}

/* Over all nodes, each matrix is its own transpose. */
void propagation_backward(const Propagation *propagation, const PropagationPass *pass,
                          const Readout *readout)
{
    const EmbeddingModel *model = propagation->model;
    int last = model->options->layers - 1;

    for (int layer = last; layer >= 0; layer--) {
        bool prompted = is_prompted(model, pass, layer);
        PromptArgs prompt = prompt_arguments(model, pass, layer);

        readout_layer_gradient(model, readout, layer, prompt.mean, layer < last);
        if (prompted)
            device_reduce(model->device, KERNEL_prompt_backward, &prompt, model->nodes,
                          model->width, model->gradients + model->layout.prompt,
                          PROMPT_SIZE(model->width));
        if (layer == 0)
            break;
        multiply(propagation, pass, &propagation->auxiliary, prompt.mean, pass->layers[layer - 1],
                 false);
        multiply(propagation, pass, &propagation->target, prompted ? prompt.target : prompt.mean,
                 pass->layers[layer - 1], true);
    }
}
