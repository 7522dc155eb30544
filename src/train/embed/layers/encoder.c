#include "train/embed/layers/encoder.h"

#include "device/cpu/cpu.h"
#include "train/data/sparse.h"
#include "train/embed/graph/channels.h"
#include "util/host.h"

/* A tile's messages fit into a core's own cache. */
constexpr uint32_t TILE_NODES = 192;

/* Each slice of tiles sums its own gradients, so that the thread count changes no sum. */
constexpr uint32_t MAX_SLICES = 256;
constexpr size_t MAX_SLICE_GRADIENT_FLOATS = 1 << 23;

/* One layer of a pass. Only a backward pass has the gradients. */
typedef struct {
    const Encoder *encoder;
    const EncoderPass *pass;
    int layer;
    float *output_gradient;
    float *input_gradient;
} LayerPass;

/* The nodes [first_node, end_node). Each buffer begins with the tile's first channel or item. */
typedef struct {
    uint32_t first_node;
    uint32_t end_node;
    uint32_t first_channel;
    uint32_t channel_count;
    float *messages;
    float *queries;
    float *query_gradient;
    float *gate_gradients;     /* [SIDES × GATE_SIZE] */
    float *attention_gradient; /* [width × 2 width] */
} Tile;

static bool is_tiled(const Encoder *encoder)
{
    return encoder->rounded_input.room != nullptr;
}

static uint32_t count_max_tile_channels(const Channels *channels, uint32_t node_count)
{
    uint32_t max_count = 0;

    for (uint32_t node = 0; node < node_count; node += TILE_NODES)
        max_count = MAX(max_count, channels->first[MIN(node + TILE_NODES, node_count)] -
                                       channels->first[node]);
    return max_count;
}

static void upload_channels(Encoder *encoder, Arena *arena, Arena *backward, Channels channels)
{
    uint32_t node_count = encoder->model->nodes;

    if (backward)
        encoder->scatter = arena_adopt_csr(backward, csr_transpose(&channels.matrix));
    encoder->max_tile_channels = count_max_tile_channels(&channels, node_count);
    encoder->first_channel =
        arena_adopt(arena, channels.first, (size_t)node_count + 1, sizeof(uint32_t));
    encoder->kind = arena_adopt(arena, channels.kind, channels.matrix.rows, sizeof(uint8_t));
    encoder->gather = arena_adopt_csr(arena, channels.matrix);
}

static void allocate_messages(Encoder *encoder, Arena *arena, Arena *backward)
{
    const EmbeddingModel *model = encoder->model;
    int layers = model->options->layers;
    size_t bytes = (size_t)encoder->gather.rows * model->width * (is_tiled(encoder) ? 2 : 4);
    size_t spare_bytes =
        model->device->is_host ? SPARE_BYTES_FOR_MESSAGES : model->device->free_bytes() / 3;

    encoder->keeps_messages = backward && (layers - 1) * bytes <= spare_bytes;
    if (is_tiled(encoder) && !backward)
        return;
    for (int layer = 0; layer < layers; layer++)
        encoder->messages[layer] =
            layer > 0 && !encoder->keeps_messages
                ? encoder->messages[0]
                : arena_alloc(is_tiled(encoder) ? backward : arena, bytes, 1);
    if (is_tiled(encoder) || !encoder->has_attention)
        return;
    encoder->queries = arena_matrix(arena, model->shape.items, 2 * (size_t)model->width);
    if (backward)
        encoder->query_gradient =
            arena_matrix(backward, model->shape.items, 2 * (size_t)model->width);
}

Encoder encoder_new(Arena *arena, Arena *backward, const EmbeddingModel *model, Channels channels)
{
    Shape shape = model->shape;
    Encoder encoder = {.model = model, .has_attention = channels.has_item_relations};

    upload_channels(&encoder, arena, backward, channels);
    encoder.zeros = arena_matrix(arena, 1, model->width);
    encoder.slot_of = arena_alloc(arena, (size_t)model->nodes * shape.behaviors, sizeof(uint32_t));
    encoder.readout = readout_new(arena, model, shape.users, shape.items, READOUT_FORWARD);
    if (backward)
        encoder.readout.gradient = arena_matrix(backward, model->nodes, model->width);
    encoder.gradients[0] = encoder.readout.h;
    encoder.gradients[1] = encoder.readout.layers[model->options->layers - 1];
    encoder.rounded_input = arena_rounding(arena, model->nodes, model->width);
    allocate_messages(&encoder, arena, backward);
    return encoder;
}

Channels encoder_build_channels(const EmbeddingModel *model, Interactions *interactions,
                                const Relations *relations, Folds folds)
{
    bool shared = model->options->degrees == DEGREES_SHARED;
    float scale = shared ? (float)model->shape.behaviors : 1;

    /* With shared degrees, the mean over behaviors is Â. */
    interactions_normalize(interactions, &(Normalization){shared, 0, scale, folds});
    return channels_build(interactions, relations);
}

static const float *get_layer_input(const LayerPass *context)
{
    const Encoder *encoder = context->encoder;

    return context->layer == 0 ? encoder->model->embeddings
                               : encoder->readout.layers[context->layer - 1];
}

typedef struct {
    uint32_t first;
    uint32_t count;
} NodeRange;

static NodeRange get_side_nodes(const EmbeddingModel *model, const Tile *tile, Side side)
{
    uint32_t first_item = MIN(MAX(model->shape.users, tile->first_node), tile->end_node);

    return side == SIDE_USERS ? (NodeRange){tile->first_node, first_item - tile->first_node}
                              : (NodeRange){first_item, tile->end_node - first_item};
}

static uint32_t *get_stored_messages(const LayerPass *context, const Tile *tile)
{
    return ROW((uint32_t *)context->encoder->messages[context->layer], tile->first_channel,
               context->encoder->model->width / 2);
}

/* Every graph times the layer's input. */
static void compute_messages(const LayerPass *context, const Tile *tile)
{
    const Encoder *encoder = context->encoder;
    Sparse rows = encoder->gather;

    rows.start += tile->first_channel;
    rows.rows = tile->channel_count;
    encoder->model->device->spmm(&(Spmm){.matrix = rows,
                                         .hidden = context->pass->hidden,
                                         .width = encoder->model->width,
                                         .in = get_layer_input(context),
                                         .out = tile->messages,
                                         .rounding.room = encoder->rounded_input.room});
}

/* vᵀ W_k, for the items' attention. */
static void queries_forward(const LayerPass *context, const Tile *tile)
{
    const EmbeddingModel *model = context->encoder->model;
    NodeRange items = get_side_nodes(model, tile, SIDE_ITEMS);

    if (context->encoder->has_attention && items.count > 0)
        model->device->gemm(&(Gemm){.m = items.count,
                                    .n = 2 * model->width,
                                    .k = model->width,
                                    .a = ROW(get_layer_input(context), items.first, model->width),
                                    .b = model->weights + model->layout.attention[context->layer],
                                    .c = tile->queries});
}

static void queries_backward(const LayerPass *context, const Tile *tile)
{
    const EmbeddingModel *model = context->encoder->model;
    NodeRange items = get_side_nodes(model, tile, SIDE_ITEMS);

    if (!context->encoder->has_attention || items.count == 0)
        return;
    model->device->gemm(&(Gemm){.m = model->width,
                                .n = 2 * model->width,
                                .k = items.count,
                                .a = ROW(get_layer_input(context), items.first, model->width),
                                .a_transposed = true,
                                .b = tile->query_gradient,
                                .c = tile->attention_gradient,
                                .accumulate = true});
    model->device->gemm(&(Gemm){.m = items.count,
                                .n = model->width,
                                .k = 2 * model->width,
                                .a = tile->query_gradient,
                                .b = model->weights + model->layout.attention[context->layer],
                                .b_transposed = true,
                                .c = ROW(context->input_gradient, items.first, model->width),
                                .accumulate = true});
}

static void run_layer_kernel(const LayerPass *context, const Tile *tile, Side side)
{
    const Encoder *encoder = context->encoder;
    const EmbeddingModel *model = encoder->model;
    const EncoderPass *pass = context->pass;
    NodeRange nodes = get_side_nodes(model, tile, side);
    size_t gate_size = GATE_SIZE(model->width);
    EncoderArgs arguments = {
        .first_node = nodes.first,
        .behaviors = model->shape.behaviors,
        .first_channel = encoder->first_channel,
        .kind = encoder->kind,
        .first_message = tile->first_channel,
        .messages = tile->messages,
        .zeros = encoder->zeros,
        .input = get_layer_input(context),
        .queries = side == SIDE_ITEMS && encoder->has_attention ? tile->queries : nullptr,
        .gate = model->weights + model->layout.gate[context->layer][side],
        .attention_scale = 1.0f / sqrtf((float)model->options->dim),
        .dropout = pass->dropout,
        .dropout_key = random_bits(pass->dropout_key, (uint64_t)context->layer),
        .slot_of = encoder->slot_of,
        .slot_rows = pass->slots ? pass->slots->layers[context->layer] : nullptr,
        .output = context->input_gradient ? context->output_gradient
                                          : encoder->readout.layers[context->layer],
        .input_gradient = context->input_gradient,
        .query_gradient = tile->query_gradient,
    };

    if (context->input_gradient)
        device_reduce(model->device, KERNEL_encoder_layer_backward, &arguments, nodes.count,
                      model->width, tile->gate_gradients + side * gate_size, (int)gate_size);
    else
        device_map(model->device, KERNEL_encoder_layer_forward, &arguments, nodes.count,
                   model->width);
}

/* Whether the layer's messages last from a training's forward pass to its backward pass. */
static bool stores_messages(const LayerPass *context)
{
    return context->pass->trains &&
           (context->encoder->keeps_messages ||
            context->layer == context->encoder->model->options->layers - 1);
}

/* A backward pass leaves the messages' gradients in their place. */
static void process_tile(const LayerPass *context, const Tile *tile)
{
    bool is_backward = context->input_gradient != nullptr;
    size_t float_count = (size_t)tile->channel_count * context->encoder->model->width;

    if (!is_backward || !stores_messages(context))
        compute_messages(context, tile);
    else if (is_tiled(context->encoder))
        expand_bfloat16(get_stored_messages(context, tile), float_count, tile->messages);
    queries_forward(context, tile);
    for (Side side = 0; side < SIDES; side++)
        run_layer_kernel(context, tile, side);
    if (is_backward)
        queries_backward(context, tile);
    if (is_tiled(context->encoder) && (is_backward || stores_messages(context)))
        round_to_bfloat16(tile->messages, float_count, get_stored_messages(context, tile));
}

/* `tile` has the buffers. */
static void process_slice(const LayerPass *context, Tile tile, uint32_t first_node,
                          uint32_t end_node)
{
    const uint32_t *first_channel = context->encoder->first_channel;

    for (tile.first_node = first_node; tile.first_node < end_node; tile.first_node += TILE_NODES) {
        tile.end_node = MIN(tile.first_node + TILE_NODES, end_node);
        tile.first_channel = first_channel[tile.first_node];
        tile.channel_count = first_channel[tile.end_node] - tile.first_channel;
        process_tile(context, &tile);
    }
}

/* The device's operations run on one thread each here, since the tiles take all threads. */
static void process_tiles(const LayerPass *context, const Tile *whole)
{
    const EmbeddingModel *model = context->encoder->model;
    size_t width = model->width;
    size_t gates_size = SIDES * GATE_SIZE(width);
    size_t stride = context->input_gradient ? gates_size + 2 * width * width : 0;
    uint32_t max_slices = MIN(MAX_SLICES, MAX_SLICE_GRADIENT_FLOATS / MAX(stride, 1));
    uint32_t slice_nodes = (model->nodes / TILE_NODES / max_slices + 1) * TILE_NODES;
    uint32_t slice_count = (model->nodes + slice_nodes - 1) / slice_nodes;
    float *partials = NEW(float, slice_count *stride);

#pragma omp parallel
    {
        Tile tile = {.messages = NEW(float, context->encoder->max_tile_channels *width),
                     .queries = NEW(float, 2 * width * TILE_NODES),
                     .query_gradient = NEW(float, 2 * width * TILE_NODES)};

#pragma omp for schedule(dynamic) nowait
        for (uint32_t slice = 0; slice < slice_count; slice++) {
            tile.gate_gradients = partials + slice * stride;
            tile.attention_gradient = tile.gate_gradients + MIN(gates_size, stride);
            process_slice(context, tile, slice * slice_nodes,
                          MIN((slice + 1) * slice_nodes, model->nodes));
        }
        host_free(tile.messages);
        host_free(tile.queries);
        host_free(tile.query_gradient);
    }
    if (context->input_gradient) {
        add_partial_sums(whole->gate_gradients, partials, slice_count, gates_size, stride);
        add_partial_sums(whole->attention_gradient, partials + gates_size, slice_count,
                         stride - gates_size, stride);
    }
    host_free(partials);
}

static void process_layer(const LayerPass *context)
{
    const Encoder *encoder = context->encoder;
    const EmbeddingModel *model = encoder->model;
    Tile whole = {.end_node = model->nodes,
                  .channel_count = encoder->gather.rows,
                  .messages = encoder->messages[context->layer],
                  .queries = encoder->queries,
                  .query_gradient = encoder->query_gradient,
                  .gate_gradients = model->gradients + model->layout.gate[context->layer][0],
                  .attention_gradient = model->gradients + model->layout.attention[context->layer]};

    if (!is_tiled(encoder)) {
        process_tile(context, &whole);
        return;
    }
    if (!context->input_gradient || !stores_messages(context))
        round_to_bfloat16(get_layer_input(context), (size_t)model->nodes * model->width,
                          encoder->rounded_input.room);
    process_tiles(context, &whole);
}

void encoder_forward(const Encoder *encoder, const EncoderPass *pass)
{
    const EmbeddingModel *model = encoder->model;

    for (int layer = 0; layer < model->options->layers; layer++) {
        process_layer(&(LayerPass){encoder, pass, .layer = layer});
        if (pass->slots)
            projection_forward(model, pass->slots, layer);
    }
}

void encoder_backward(const Encoder *encoder, const EncoderPass *pass)
{
    const EmbeddingModel *model = encoder->model;
    int last = model->options->layers - 1;

    for (int layer = last; layer >= 0; layer--) {
        LayerPass context = {encoder, pass, layer, encoder->gradients[(layer + 1) % 2],
                             encoder->gradients[layer % 2]};

        readout_layer_gradient(model, &encoder->readout, layer, context.output_gradient,
                               layer < last);
        if (pass->slots)
            readout_layer_gradient(model, pass->slots, layer, pass->slots->layers[layer], false);
        process_layer(&context);
        model->device->spmm(
            &(Spmm){.matrix = encoder->scatter,
                    .hidden = pass->hidden,
                    .width = model->width,
                    .in = encoder->messages[layer],
                    .out = context.input_gradient,
                    .accumulate = true,
                    .rounding.room = is_tiled(encoder) ? encoder->messages[layer] : nullptr});
    }
}

const float *encoder_represent(const Encoder *encoder)
{
    encoder_forward(encoder, &(EncoderPass){});
    readout_forward(encoder->model, &encoder->readout);
    return encoder->readout.h;
}
