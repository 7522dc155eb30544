#include "train/embed/initialization.h"

#include "train/embed/spectral.h"
#include "util/host.h"

static float xavier_bound(size_t fan_in, size_t fan_out)
{
    return sqrtf(6.0f / (float)(fan_in + fan_out));
}

/* Fills rows × dim values, whose rows lie `stride` apart, within ±bound. */
static void fill_uniform(const EmbeddingModel *model, float *weights, size_t offset, int rows,
                         size_t stride, float bound)
{
    uint64_t key = model_key(model, "weights", 0);

    for (int row = 0; row < rows; row++)
        for (int column = 0; column < model->options->dim; column++) {
            size_t at = offset + row * stride + column;

            weights[at] = bound * (2.0f * random_unit(key, at) - 1.0f);
        }
}

static void start_layers(const EmbeddingModel *model, float *weights)
{
    size_t dim = model->options->dim;
    size_t width = model->width;

    for (int layer = 0; layer < model->options->layers; layer++) {
        for (Side side = 0; side < SIDES; side++) {
            size_t gate = model->layout.gate[layer][side];
            float *scalars = weights + gate + GATE_SCALARS(width);

            fill_uniform(model, weights, gate, 2, width, xavier_bound(2 * dim, 1));
            scalars[GATE_BIAS] = 1.0f;
            scalars[CONVOLUTION_NEIGHBORS] = 0.5f;
            scalars[CONVOLUTION_SELF] = (float)model->options->self_weight;
        }
        fill_uniform(model, weights, model->layout.attention[layer], 2 * (int)dim, width,
                     xavier_bound(dim, dim));
    }
}

static void start_behaviors(const EmbeddingModel *model, float *weights)
{
    uint32_t behaviors = model->shape.behaviors;
    int dim = model->options->dim;

    if (model->options->decoder == DECODER_RANK_ONE) {
        fill_uniform(model, weights, model->layout.behaviors, (int)behaviors, model->width,
                     xavier_bound(behaviors, dim));
        return;
    }
    for (uint32_t behavior = 0; behavior < behaviors; behavior++)
        for (int k = 0; k < dim; k++)
            ROW(weights + model->layout.behaviors, behavior, model->width)[k] = 1.0f;
}

/* The unit readout starts as the mean of the layers. */
static void start_projections(const EmbeddingModel *model, float *weights)
{
    int layers = model->options->layers;
    int dim = model->options->dim;
    size_t width = model->width;

    for (Side side = 0; side < SIDES; side++)
        for (int layer = 0; layer < layers; layer++) {
            size_t offset = model->layout.readout[side][layer];

            memset(weights + offset, 0, width * width * sizeof(float));
            if (model->options->readout == READOUT_UNIT)
                for (int k = 0; k < dim; k++)
                    weights[offset + k * width + k] = 1.0f / (float)layers;
            else
                fill_uniform(model, weights, offset, dim, width,
                             xavier_bound((size_t)layers * dim, dim));
        }
}

/* A projection has no direction at zero, so it starts as the paper's prompts do. */
static void start_prompt_vector(const EmbeddingModel *model, float *weights)
{
    float *prompt = weights + model->layout.prompt;
    uint32_t behaviors = model->shape.behaviors;

    memset(prompt, 0, model->width * sizeof(float));
    prompt[model->width + CONCAT_ROW] = prompt[model->width + CONCAT_PROMPT] = 1.0f;
    if (model->options->decoder == DECODER_DIAGONAL && model->options->prompt != PROMPT_PROJECTION)
        return;
    for (uint32_t behavior = 0; behavior < behaviors; behavior++)
        for (int k = 0; k < model->width; k++)
            prompt[k] += ROW(weights + model->layout.behaviors, behavior, model->width)[k] /
                         (float)behaviors;
}

static void edit_weights(EmbeddingModel *model, void (*edit)(const EmbeddingModel *, float *))
{
    float *weights = device_download(model->device, model->weights, model->layout.size);

    edit(model, weights);
    device_copy(model->device, model->weights, weights, model->layout.size * sizeof(float));
    host_free(weights);
}

static void start_table(EmbeddingModel *model, const char *name, uint32_t first, uint32_t rows)
{
    NoiseArgs noise = {model_key(model, name, 0), model->options->dim,
                       xavier_bound(rows, model->options->dim),
                       ROW(model->embeddings, first, model->width)};

    device_map(model->device, KERNEL_add_noise, &noise, rows, model->width);
}

void initialize_model(EmbeddingModel *model, const History *history)
{
    if (model->options->initialization == INITIALIZATION_SPECTRAL) {
        spectral_start(model, history);
    } else {
        start_table(model, "users", 0, model->shape.users);
        start_table(model, "items", model->shape.users, model->shape.items);
    }
    edit_weights(model, start_layers);
    edit_weights(model, start_behaviors);
    initialize_readout(model);
}

void initialize_readout(EmbeddingModel *model)
{
    edit_weights(model, start_projections);
}

void initialize_prompt(EmbeddingModel *model)
{
    edit_weights(model, start_prompt_vector);
}
