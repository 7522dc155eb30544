#include "retrievers/sequence/train/gradient.h"

#include "util/host.h"

SequenceBatch allocate_batch(Arena *arena, uint32_t rows)
{
    return (SequenceBatch){rows, arena_alloc(arena, rows, sizeof(EventWindow)),
                           arena_alloc(arena, rows, sizeof(uint32_t)),
                           arena_alloc(arena, rows, sizeof(uint32_t)),
                           arena_alloc(arena, rows, sizeof(uint32_t[DIFFERENTIATED_EVENTS]))};
}

void upload_batch(const Device *device, const SequenceBatch *batch, const SequenceBatch *uploaded)
{
    size_t index_bytes = batch->rows * sizeof(uint32_t);

    device_copy(device, uploaded->windows, batch->windows, batch->rows * sizeof(EventWindow));
    device_copy(device, uploaded->predictions, batch->predictions, index_bytes);
    device_copy(device, uploaded->targets, batch->targets, index_bytes);
    device_copy(device, uploaded->newest_items, batch->newest_items,
                index_bytes * DIFFERENTIATED_EVENTS);
}

SequencePass allocate_sequence_pass(Arena *arena, int width, uint32_t item_count, uint32_t rows)
{
    size_t mean_rows = (size_t)rows * MEAN_COUNT;

    return (SequencePass){
        .device = arena->device,
        .width = width,
        .item_count = item_count,
        .batch = allocate_batch(arena, rows),
        .parameter_gradient = arena_matrix(arena, 1, get_encoder_layout(width).count),
        .vector_gradient = arena_matrix(arena, item_count, width),
        .loss = arena_matrix(arena, 1, 1),
        .weights = arena_matrix(arena, mean_rows, WINDOW_EVENTS),
        .logit_gradient = arena_matrix(arena, mean_rows, WINDOW_EVENTS),
        .means = arena_matrix(arena, mean_rows, width),
        .inverse_lengths = arena_matrix(arena, mean_rows, 1),
        .mean_gradient = arena_matrix(arena, mean_rows, width),
        .hidden = arena_matrix(arena, rows, width),
        .hidden_gradient = arena_matrix(arena, rows, width),
        .queries = arena_matrix(arena, rows, width),
        .query_gradient = arena_matrix(arena, rows, width),
        .targets = arena_matrix(arena, rows, width),
        .target_gradient = arena_matrix(arena, rows, width),
        .scores = arena_matrix(arena, rows, GROUP_ROWS),
        .event_gradient = arena_matrix(arena, (size_t)rows * DIFFERENTIATED_EVENTS, width)};
}

size_t count_sequence_pass_bytes(int width, uint32_t item_count, uint32_t rows)
{
    size_t row_floats = 2 * (size_t)MEAN_COUNT * (WINDOW_EVENTS + width + 1) + GROUP_ROWS +
                        (6 + (size_t)DIFFERENTIATED_EVENTS) * (width + 1);

    return rows * (sizeof(EventWindow) + row_floats * sizeof(float)) +
           (get_encoder_layout(width).count + (size_t)item_count * width) * sizeof(float);
}

static WindowArgs get_window_arguments(const SequencePass *pass)
{
    return (WindowArgs){
        pass->batch.windows,  pass->parameters + get_encoder_layout(pass->width).attention,
        pass->vectors,        pass->weights,
        pass->means,          pass->mean_gradient,
        pass->logit_gradient, pass->event_gradient,
        pass->batch.rows};
}

static MixArgs get_mix_arguments(const SequencePass *pass)
{
    return (MixArgs){pass->batch.predictions,
                     pass->parameters + get_encoder_layout(pass->width).mix,
                     pass->means,
                     pass->queries,
                     pass->query_gradient,
                     pass->mean_gradient};
}

static void compute_means_forward(const SequencePass *pass)
{
    WindowArgs window = get_window_arguments(pass);
    ActivateArgs unit = {true, pass->means, pass->inverse_lengths, nullptr};

    device_map(pass->device, KERNEL_weigh_events_forward, &window, pass->batch.rows, pass->width);
    device_map(pass->device, KERNEL_average_events_forward, &window, pass->batch.rows, pass->width);
    device_map(pass->device, KERNEL_activate_forward, &unit, pass->batch.rows * MEAN_COUNT,
               pass->width);
}

static void compute_means_backward(const SequencePass *pass)
{
    const Device *device = pass->device;
    uint32_t rows = pass->batch.rows;
    WindowArgs window = get_window_arguments(pass);
    ActivateArgs unit = {true, pass->means, pass->inverse_lengths, pass->mean_gradient};

    device_map(device, KERNEL_activate_backward, &unit, rows * MEAN_COUNT, pass->width);
    device_map(device, KERNEL_average_events_backward, &window, rows, pass->width);
    device_reduce(device, KERNEL_weigh_events_backward, &window, rows, pass->width,
                  pass->parameter_gradient + get_encoder_layout(pass->width).attention,
                  MEAN_COUNT * INPUT_STRIDE);
    device->scatter(&(Scatter){.count = rows * DIFFERENTIATED_EVENTS,
                               .to = pass->batch.newest_items,
                               .width = pass->width,
                               .in = pass->event_gradient,
                               .out = pass->vector_gradient,
                               .out_rows = pass->item_count});
}

static void compute_queries_forward(const SequencePass *pass)
{
    const Device *device = pass->device;
    uint32_t rows = pass->batch.rows;
    uint32_t width = (uint32_t)pass->width;
    EncoderLayout layout = get_encoder_layout(width);
    SelectArgs prompts = {pass->batch.predictions, pass->parameters + layout.prompts, pass->hidden};
    MixArgs mix = get_mix_arguments(pass);

    device_map(device, KERNEL_select_rows, &prompts, rows, pass->width);
    device->gemm(&(Gemm){.m = rows,
                         .n = width,
                         .k = MEAN_COUNT * width,
                         .a = pass->means,
                         .b = pass->parameters + layout.hidden_weights,
                         .c = pass->hidden,
                         .accumulate = true});
    device_map(device, KERNEL_activate_forward, &(ActivateArgs){.rows = pass->hidden}, rows,
               pass->width);
    device_map(device, KERNEL_mix_means_forward, &mix, rows, pass->width);
    device->gemm(&(Gemm){.m = rows,
                         .n = width,
                         .k = width,
                         .a = pass->hidden,
                         .b = pass->parameters + layout.output_weights,
                         .c = pass->queries,
                         .accumulate = true});
}

/* For output = input [rows × depth] · the weights at `offset`, sets the gradients of both factors.
 */
static void compute_layer_backward(const SequencePass *pass, size_t offset, uint32_t depth,
                                   const float *input, const float *output_gradient,
                                   float *input_gradient)
{
    uint32_t rows = pass->batch.rows;
    uint32_t width = (uint32_t)pass->width;

    pass->device->gemm(&(Gemm){.m = depth,
                               .n = width,
                               .k = rows,
                               .a = input,
                               .a_transposed = true,
                               .b = output_gradient,
                               .c = pass->parameter_gradient + offset});
    pass->device->gemm(&(Gemm){.m = rows,
                               .n = depth,
                               .k = width,
                               .a = output_gradient,
                               .b = pass->parameters + offset,
                               .b_transposed = true,
                               .c = input_gradient});
}

static void compute_queries_backward(const SequencePass *pass)
{
    const Device *device = pass->device;
    uint32_t rows = pass->batch.rows;
    uint32_t width = (uint32_t)pass->width;
    EncoderLayout layout = get_encoder_layout(width);
    MixArgs mix = get_mix_arguments(pass);

    compute_layer_backward(pass, layout.output_weights, width, pass->hidden, pass->query_gradient,
                           pass->hidden_gradient);
    device_map(device, KERNEL_activate_backward,
               &(ActivateArgs){.rows = pass->hidden, .gradient = pass->hidden_gradient}, rows,
               pass->width);
    device->scatter(&(Scatter){.count = rows,
                               .to = pass->batch.predictions,
                               .width = pass->width,
                               .in = pass->hidden_gradient,
                               .out = pass->parameter_gradient + layout.prompts,
                               .out_rows = PREDICTION_COUNT});
    compute_layer_backward(pass, layout.hidden_weights, MEAN_COUNT * width, pass->means,
                           pass->hidden_gradient, pass->mean_gradient);
    device_reduce(device, KERNEL_mix_means_backward, &mix, rows, pass->width,
                  pass->parameter_gradient + layout.mix, PREDICTION_COUNT * MEAN_COUNT);
}

/* Sets `loss` and `query_gradient`, and adds the targets' gradient to `vector_gradient`. */
static void differentiate_loss(const SequencePass *pass)
{
    const Device *device = pass->device;
    uint32_t rows = pass->batch.rows;
    uint32_t width = (uint32_t)pass->width;
    uint32_t groups = rows / GROUP_ROWS;

    device_map(device, KERNEL_select_rows,
               &(SelectArgs){pass->batch.targets, pass->vectors, pass->targets}, rows, pass->width);
    device->gemm(&(Gemm){.m = GROUP_ROWS,
                         .n = GROUP_ROWS,
                         .k = width,
                         .a = pass->queries,
                         .b = pass->targets,
                         .b_transposed = true,
                         .c = pass->scores,
                         .batch = groups});
    device_reduce(device, KERNEL_group_softmax_loss, &(GroupSoftmaxArgs){pass->scores, SCORE_SCALE},
                  rows, GROUP_ROWS, pass->loss, 1);
    device->gemm(&(Gemm){.m = GROUP_ROWS,
                         .n = width,
                         .k = GROUP_ROWS,
                         .a = pass->scores,
                         .b = pass->targets,
                         .c = pass->query_gradient,
                         .batch = groups});
    device->gemm(&(Gemm){.m = GROUP_ROWS,
                         .n = width,
                         .k = GROUP_ROWS,
                         .a = pass->scores,
                         .a_transposed = true,
                         .b = pass->queries,
                         .c = pass->target_gradient,
                         .batch = groups});
    device->scatter(&(Scatter){.count = rows,
                               .to = pass->batch.targets,
                               .width = pass->width,
                               .in = pass->target_gradient,
                               .out = pass->vector_gradient,
                               .out_rows = pass->item_count});
}

void differentiate_encoder(const SequencePass *pass)
{
    device_zero(pass->device, pass->loss, 1, 1);
    device_zero(pass->device, pass->parameter_gradient, 1,
                get_encoder_layout(pass->width).hidden_weights);
    compute_means_forward(pass);
    compute_queries_forward(pass);
    differentiate_loss(pass);
    compute_queries_backward(pass);
    compute_means_backward(pass);
}
