#include "train/embed/model.h"

#include "device/cpu/cpu.h"
#include "util/host.h"

static size_t carve(Layout *layout, size_t size)
{
    layout->size += size;
    return layout->size - size;
}

static Layout lay_out(int layers, size_t width, size_t behaviors)
{
    Layout layout = {0};

    for (int layer = 0; layer < layers; layer++)
        for (Side side = 0; side < SIDES; side++)
            layout.gate[layer][side] = carve(&layout, GATE_SIZE(width));
    for (int layer = 0; layer < layers; layer++)
        layout.attention[layer] = carve(&layout, width * 2 * width);
    layout.behaviors = carve(&layout, behaviors * width);
    for (Side side = 0; side < SIDES; side++)
        for (int layer = 0; layer < layers; layer++)
            layout.readout[side][layer] = carve(&layout, width * width);
    layout.prompt = carve(&layout, PROMPT_SIZE(width));
    return layout;
}

EmbeddingModel model_new(const Device *device, const Options *options, Shape shape)
{
    EmbeddingModel model = {.device = device,
                            .options = options,
                            .shape = shape,
                            .nodes = shape.users + shape.items,
                            .width = padded_width(options->dim),
                            .arena = {device, NULL}};

    model.layout = lay_out(options->layers, model.width, shape.behaviors);
    model.embeddings = arena_matrix(&model.arena, model.nodes, model.width);
    model.weights = arena_matrix(&model.arena, 1, model.layout.size);
    model.gradients = arena_matrix(&model.arena, 1, model.layout.size);
    model.loss = arena_matrix(&model.arena, 1, 1);
    return model;
}

void model_free(EmbeddingModel *model)
{
    arena_release(&model->arena);
}

uint64_t model_key(const EmbeddingModel *model, const char *purpose, int step)
{
    return random_bits(random_key((uint64_t)model->options->seed, purpose), (uint64_t)step);
}

void model_put_nodes(FILE *file, const EmbeddingModel *model, const char *name,
                     const float *on_host)
{
    size_t row_bytes = model->width * sizeof(float);

    archive_put(file, archive_name("user.%s", name).text, on_host, row_bytes, model->shape.users);
    archive_put(file, archive_name("item.%s", name).text,
                ROW(on_host, model->shape.users, model->width), row_bytes, model->shape.items);
}

/* `matrix` is in the memory of `device`. */
static void copy_nodes(const EmbeddingModel *model, const Archive *archive, const char *name,
                       const Device *device, float *matrix)
{
    Shape shape = model->shape;
    size_t row_bytes = model->width * sizeof(float);

    device_copy(device, matrix,
                archive_exact(archive, archive_name("user.%s", name).text, row_bytes, shape.users),
                row_bytes * shape.users);
    device_copy(device, ROW(matrix, shape.users, model->width),
                archive_exact(archive, archive_name("item.%s", name).text, row_bytes, shape.items),
                row_bytes * shape.items);
}

float *model_read_nodes(const EmbeddingModel *model, const Archive *archive, const char *name)
{
    float *matrix = host_alloc(model->nodes, model->width * sizeof(float));

    copy_nodes(model, archive, name, get_cpu_device(), matrix);
    return matrix;
}

void model_load_embeddings(EmbeddingModel *model, const Archive *archive)
{
    copy_nodes(model, archive, "embedding", model->device, model->embeddings);
}

void model_put_weights(FILE *file, const EmbeddingModel *model)
{
    float *weights = device_download(model->device, model->weights, model->layout.size);

    archive_put(file, "weights", weights, sizeof(float), model->layout.size);
    host_free(weights);
}

void model_load_weights(EmbeddingModel *model, const Archive *archive)
{
    size_t count = model->layout.size;

    device_copy(model->device, model->weights,
                archive_exact(archive, "weights", sizeof(float), count), count * sizeof(float));
}
