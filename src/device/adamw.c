#include "device/adamw.h"

AdamW adamw_new(Arena *arena, AdamSettings settings, uint32_t rows, int width)
{
    AdamW adam = {arena->device, settings, rows, width, NULL, NULL};

    adam.mean = arena_matrix(arena, rows, width);
    adam.square = arena_matrix(arena, rows, width);
    return adam;
}

void adamw_step(const AdamW *adam, float *value, const float *gradient, double rate, int step)
{
    AdamSettings settings = adam->settings;
    AdamArgs arguments = {.value = value,
                          .gradient = gradient,
                          .mean = adam->mean,
                          .square = adam->square,
                          .beta1 = (float)settings.beta1,
                          .beta2 = (float)settings.beta2,
                          .epsilon = (float)settings.epsilon,
                          .decay = (float)(1 - rate * settings.weight_decay),
                          .mean_rate = (float)(rate / (1 - pow(settings.beta1, step + 1))),
                          .square_bias = (float)(1 / (1 - pow(settings.beta2, step + 1)))};

    device_map(adam->device, KERNEL_adamw_update, &arguments, adam->rows, adam->width);
}
