#include "train/embed/optimizer.h"

/* The values of the paper on Adam. */
#define BETA2 0.999f
#define EPSILON 1e-8f

/* The share of the learning rate at which the linear schedule ends. */
#define LAST_RATE 0.2

#define CYCLE_PEAK 5.0
#define CYCLE_EPOCHS 10.0

Optimizer optimizer_new(Arena *arena, const Objective *objective, int steps)
{
    const Options *options = objective->model->options;
    AdamSettings settings = {options->momentum, BETA2, EPSILON, options->weight_decay};
    Optimizer optimizer = {.objective = objective, .steps = steps};

    for (int n = 0; n < objective->parameter_count; n++) {
        const Parameter *parameter = &objective->parameters[n];

        optimizer.of_parameter[n] =
            adamw_new(arena, settings, (uint32_t)parameter->rows, parameter->width);
    }
    return optimizer;
}

/* The cycle is a triangle from the learning rate up to CYCLE_PEAK times that. */
static double rate_at(const Optimizer *optimizer, int step)
{
    const Objective *objective = optimizer->objective;
    const Options *options = objective->model->options;
    double phase = fmod(step / (CYCLE_EPOCHS * objective->epoch), 1.0);

    if (options->schedule == SCHEDULE_LINEAR)
        return options->learning_rate * (1 - (1 - LAST_RATE) * step / optimizer->steps);
    return options->learning_rate * (CYCLE_PEAK - (CYCLE_PEAK - 1) * fabs(2 * phase - 1));
}

void optimizer_update(const Optimizer *optimizer, int step)
{
    const Objective *objective = optimizer->objective;

    for (int n = 0; n < objective->parameter_count; n++) {
        const Parameter *parameter = &objective->parameters[n];

        adamw_step(&optimizer->of_parameter[n], parameter->value, parameter->gradient,
                   parameter->rate * rate_at(optimizer, step), step);
    }
}
