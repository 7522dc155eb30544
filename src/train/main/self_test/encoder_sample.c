#include "train/main/self_test/encoder_sample.h"

#include "device/cpu/cpu.h"

constexpr uint32_t SAMPLE_ROWS = 2 * GROUP_ROWS;

SequencePass differentiate_sample_encoder(Arena *arena, const History *history, int width)
{
    const Device *device = arena->device;
    uint32_t item_count = history->shape.items;
    uint32_t parameter_rows = (uint32_t)get_encoder_layout(width).count / ROW_ALIGNMENT;
    RankerConstants constants = {
        .short_time_scale = 1, .medium_time_scale = 5, .long_time_scale = 25};
    Arena host_arena = {.device = get_cpu_device()};
    SequencePass pass = allocate_sequence_pass(arena, width, item_count, SAMPLE_ROWS);
    SequenceBatch batch = allocate_batch(&host_arena, SAMPLE_ROWS);

    for (uint32_t behavior = 0; behavior < history->shape.behaviors; behavior++)
        if (behavior != history->shape.target)
            constants.behavior_class[behavior] = behavior == 0 ? CLASS_BROWSING : CLASS_INTENT;

    Sampler sampler = open_sampler(history, &constants);

    draw_sequence_batch(&sampler, 1, &batch);
    upload_batch(device, &batch, &pass.batch);
    close_sampler(&sampler);
    arena_release(&host_arena);
    pass.parameters = arena_matrix(arena, parameter_rows, ROW_ALIGNMENT);
    pass.vectors = arena_matrix(arena, item_count, width);
    device_map(device, KERNEL_add_noise, &(NoiseArgs){1, ROW_ALIGNMENT, 0.2f, pass.parameters},
               parameter_rows, ROW_ALIGNMENT);
    device_map(device, KERNEL_add_noise,
               &(NoiseArgs){2, width, sqrtf(3.0f / (float)width), pass.vectors}, item_count, width);
    differentiate_encoder(&pass);
    return pass;
}
