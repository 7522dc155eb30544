#include "train/embed/objective.h"

#include "util/host.h"

Parameter weights_parameter(const EmbeddingModel *model, size_t first, size_t end)
{
    return (Parameter){model->weights + first, model->gradients + first,
                       (end - first) / ROW_ALIGNMENT, ROW_ALIGNMENT, model->options->weight_rate};
}

void objective_differentiate(Objective *objective, int step)
{
    const EmbeddingModel *model = objective->model;

    device_zero(model->device, model->loss, 1, 1);
    device_zero(model->device, model->gradients, 1, model->layout.size);
    objective->differentiate(objective, step);
}

void objective_free(Objective *objective)
{
    objective->close(objective);
    arena_release(&objective->arena);
    host_free(objective);
}
