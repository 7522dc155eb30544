#include "retrievers/sequence/train/optimization.h"

#include "device/adamw.h"
#include "device/cpu/cpu.h"
#include "util/bitset.h"
#include "util/host.h"

constexpr double PARAMETER_RATE = 0.005;
constexpr double VECTOR_RATE = 0.4;
constexpr double WARMUP_STEPS = 5;

/* It keeps an item with few samples near its start. */
constexpr float INITIAL_SQUARES = 1000;

constexpr float INITIAL_HIDDEN_BOUND = 0.3f;

float *initialize_encoder_parameters(int width, uint64_t key)
{
    /* From a mean of the newest event to an even one. The last three are features too. */
    static const float attention[MEAN_COUNT][INPUT_COUNT] = {
        {[INPUT_LOG_RANK] = -3},
        {[INPUT_LOG_RANK] = -0.7f, [INPUT_IS_IN_BASKET] = 1},
        {[INPUT_LOG_AGE] = -0.2f, [INPUT_IS_IN_BASKET] = 1},
        {}};
    EncoderLayout layout = get_encoder_layout(width);
    float *parameters = NEW(float, layout.count);

    for (size_t mean = 0; mean < MEAN_COUNT; mean++)
        for (size_t input = 0; input < INPUT_COUNT; input++)
            parameters[layout.attention + mean * INPUT_STRIDE + input] =
                attention[mean][input] / ATTENTION_GAIN;
    for (size_t index = layout.mix; index < layout.prompts; index++)
        parameters[index] = 1.0f / MEAN_COUNT;
    for (size_t index = layout.hidden_weights; index < layout.output_weights; index++)
        parameters[index] = INITIAL_HIDDEN_BOUND * (2 * random_unit(key, index) - 1);
    return parameters;
}

/* Lists the items that have a gradient, in rising order. `marks` has a clear bit for each item. */
static uint32_t list_batch_items(const SequenceBatch *batch, uint64_t *marks, uint32_t item_count,
                                 uint32_t *items)
{
    for (size_t row = 0; row < batch->rows; row++)
        bitset_add(marks, batch->targets[row]);
    for (size_t n = 0; n < (size_t)batch->rows * DIFFERENTIATED_EVENTS; n++)
        bitset_add(marks, batch->newest_items[n]);
    return bitset_drain(marks, item_count, items);
}

/* The state of AdaGrad, which visits only the items of each batch. */
typedef struct {
    AdagradArgs arguments;
    uint64_t *marks;
    uint32_t *items; /* on the host */
} VectorOptimizer;

static VectorOptimizer create_vector_optimizer(Arena *arena, Arena *host_arena,
                                               const SequencePass *pass)
{
    size_t max_items = (size_t)pass->batch.rows * (DIFFERENTIATED_EVENTS + 1);

    return (VectorOptimizer){
        .arguments = {.vectors = pass->vectors,
                      .gradient = pass->vector_gradient,
                      .squares = arena_matrix(arena, pass->item_count, 1),
                      .initial_squares = INITIAL_SQUARES,
                      .items = arena_alloc(arena, max_items, sizeof(uint32_t))},
        .marks = arena_alloc(host_arena, bitset_words(pass->item_count), sizeof(uint64_t)),
        .items = arena_alloc(host_arena, max_items, sizeof(uint32_t))};
}

static void update_vectors(const VectorOptimizer *optimizer, const SequencePass *pass,
                           const SequenceBatch *batch, double rate)
{
    AdagradArgs arguments = optimizer->arguments;

    arguments.rate = (float)rate;
    arguments.item_count =
        list_batch_items(batch, optimizer->marks, pass->item_count, optimizer->items);
    device_copy(pass->device, (uint32_t *)arguments.items, optimizer->items,
                arguments.item_count * sizeof(uint32_t));
    device_map(pass->device, KERNEL_update_unit_vector, &arguments, arguments.item_count,
               pass->width);
}

void optimize_encoder(const EncoderSchedule *schedule, const Sampler *sampler, float *parameters,
                      float *vectors)
{
    const Device *device = schedule->device;
    uint32_t item_count = sampler->history->shape.items;
    size_t parameter_count = get_encoder_layout(schedule->width).count;
    size_t vector_floats = (size_t)item_count * schedule->width;
    Arena arena = {.device = device};
    Arena host_arena = {.device = get_cpu_device()};
    SequencePass pass =
        allocate_sequence_pass(&arena, schedule->width, item_count, schedule->batch_rows);
    SequenceBatch batch =
        device->is_host ? pass.batch : allocate_batch(&host_arena, schedule->batch_rows);
    AdamW adam = adamw_new(&arena, (AdamSettings){0.9, 0.99, 1e-6, 0},
                           (uint32_t)(parameter_count / ROW_ALIGNMENT), ROW_ALIGNMENT);

    pass.parameters = arena_upload(&arena, parameters, parameter_count, sizeof(float));
    pass.vectors =
        device->is_host ? vectors : arena_upload(&arena, vectors, vector_floats, sizeof(float));

    VectorOptimizer adagrad = create_vector_optimizer(&arena, &host_arena, &pass);

    for (int step = 0; step < schedule->step_count; step++) {
        double rate =
            fmin(1, (step + 1) / WARMUP_STEPS) * (1 - (double)step / schedule->step_count);

        draw_sequence_batch(sampler, random_bits(schedule->key, step), &batch);
        if (!device->is_host)
            upload_batch(device, &batch, &pass.batch);
        differentiate_encoder(&pass);
        adamw_step(&adam, pass.parameters, pass.parameter_gradient, rate * PARAMETER_RATE, step);
        update_vectors(&adagrad, &pass, &batch, rate * VECTOR_RATE);
    }
    device_copy(device, parameters, pass.parameters, parameter_count * sizeof(float));
    if (!device->is_host)
        device_copy(device, vectors, pass.vectors, vector_floats * sizeof(float));
    arena_release(&arena);
    arena_release(&host_arena);
}
