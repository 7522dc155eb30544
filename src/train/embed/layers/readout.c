#include "train/embed/layers/readout.h"

Readout readout_new(Arena *arena, const EmbeddingModel *model, uint32_t users, uint32_t items,
                    ReadoutUse use)
{
    Readout readout = {.rows = {users, items}};
    uint32_t rows = readout_rows(&readout);

    for (int layer = 0; layer < model->options->layers; layer++)
        readout.layers[layer] = layer > 0 && use == READOUT_BY_LAYER
                                    ? readout.layers[0]
                                    : arena_matrix(arena, rows, model->width);
    readout.h = arena_matrix(arena, rows, model->width);
    readout.inverse_length = arena_matrix(arena, rows, 1);
    readout.gradient = use == READOUT_TRAINS ? arena_matrix(arena, rows, model->width) : NULL;
    return readout;
}

static size_t side_offset(const EmbeddingModel *model, const Readout *readout, Side side)
{
    return side == SIDE_USERS ? 0 : (size_t)readout->rows[SIDE_USERS] * model->width;
}

void projection_forward(const EmbeddingModel *model, const Readout *readout, int layer)
{
    for (Side side = 0; side < SIDES; side++) {
        size_t at = side_offset(model, readout, side);

        model->device->gemm(&(Gemm){.m = readout->rows[side],
                                    .n = model->width,
                                    .k = model->width,
                                    .a = readout->layers[layer] + at,
                                    .b = model->weights + model->layout.readout[side][layer],
                                    .c = readout->h + at,
                                    .accumulate = layer > 0});
    }
}

static void activate(const EmbeddingModel *model, const Readout *readout, Kernel kernel)
{
    ActivateArgs arguments = {model->options->readout == READOUT_UNIT, readout->h,
                              readout->inverse_length, readout->gradient};

    device_map(model->device, kernel, &arguments, readout_rows(readout), model->width);
}

void activation_forward(const EmbeddingModel *model, const Readout *readout)
{
    activate(model, readout, KERNEL_activate_forward);
}

void activation_backward(const EmbeddingModel *model, const Readout *readout)
{
    activate(model, readout, KERNEL_activate_backward);
}

void readout_forward(const EmbeddingModel *model, const Readout *readout)
{
    for (int layer = 0; layer < model->options->layers; layer++)
        projection_forward(model, readout, layer);
    activation_forward(model, readout);
}

void readout_backward(const EmbeddingModel *model, const Readout *readout)
{
    activation_backward(model, readout);
    for (Side side = 0; side < SIDES; side++) {
        size_t at = side_offset(model, readout, side);

        for (int layer = 0; layer < model->options->layers; layer++)
            model->device->gemm(&(Gemm){.m = model->width,
                                        .n = model->width,
                                        .k = readout->rows[side],
                                        .a = readout->layers[layer] + at,
                                        .a_transposed = true,
                                        .b = readout->gradient + at,
                                        .c = model->gradients + model->layout.readout[side][layer],
                                        .accumulate = true});
    }
}

void readout_layer_gradient(const EmbeddingModel *model, const Readout *readout, int layer,
                            float *gradient, bool accumulate)
{
    for (Side side = 0; side < SIDES; side++) {
        size_t at = side_offset(model, readout, side);

        model->device->gemm(&(Gemm){.m = readout->rows[side],
                                    .n = model->width,
                                    .k = model->width,
                                    .a = readout->gradient + at,
                                    .b = model->weights + model->layout.readout[side][layer],
                                    .b_transposed = true,
                                    .c = gradient + at,
                                    .accumulate = accumulate});
    }
}
