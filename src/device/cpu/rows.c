/* The operations on whole rows: the kernels of device/kernel, and scattered sums. */
#include "device/cpu/cpu.h"
#include "device/cpu/operations.h"
#include "util/host.h"
#include "util/shard.h"
#include "util/simd.h"

constexpr uint32_t MAX_PARTIAL_SUMS = 512;
constexpr uint32_t SCATTER_PREFETCH_DISTANCE = 24;

void add_partial_sums(float *total, const float *partials, uint32_t count, size_t size,
                      size_t stride)
{
    constexpr size_t BLOCK_SIZE = 256;

#pragma omp parallel for if (count * size > 100'000)
    for (size_t first = 0; first < size; first += BLOCK_SIZE)
        for (uint32_t part = 0; part < count; part++)
            for (size_t n = first; n < MIN(first + BLOCK_SIZE, size); n++)
                total[n] += partials[part * stride + n];
}

/* Defines map_NAME, which runs a kernel on the rows [first, end). */
#define DEFINE_MAP_LOOP(name, Args)                                                                \
    SIMD_INLINE void map_##name##_simd(const Map *map, uint32_t first, uint32_t end, float *sums)  \
    {                                                                                              \
        const Args arguments = *(const Args *)map->arguments;                                      \
        const int width = map->width;                                                              \
                                                                                                   \
        if (width == DEFAULT_WIDTH)                                                                \
            for (uint32_t row = first; row < end; row++)                                           \
                name(&arguments, row, DEFAULT_WIDTH, sums);                                        \
        else                                                                                       \
            for (uint32_t row = first; row < end; row++)                                           \
                name(&arguments, row, width, sums);                                                \
    }                                                                                              \
    SIMD_DISPATCH(map_##name, (const Map *map, uint32_t first, uint32_t end, float *sums),         \
                  (map, first, end, sums))
#define MAP_LOOP_NAME(name, Args) map_##name,

EACH_KERNEL(DEFINE_MAP_LOOP)

void cpu_map_rows(const Map *map)
{
    static typeof(map_select_rows) *const loops[KERNEL_COUNT] = {EACH_KERNEL(MAP_LOOP_NAME)};
    uint32_t block_rows = MAX(MIN_BLOCK_ROWS, count_blocks(map->rows, MAX_PARTIAL_SUMS));
    uint32_t block_count = count_blocks(map->rows, block_rows);
    /* Padded, so that no two blocks write to one cache line. */
    size_t stride = map->sums ? (size_t)map->sum_count / 16 * 16 + 32 : 0;
    float *partials = map->sums ? NEW(float, block_count *stride) : nullptr;

#pragma omp parallel for schedule(dynamic) if (block_count > 1)
    for (uint32_t block = 0; block < block_count; block++)
        loops[map->kernel](map, block * block_rows, MIN((block + 1) * block_rows, map->rows),
                           partials ? partials + block * stride : nullptr);
    if (map->sums)
        add_partial_sums(map->sums, partials, block_count, (size_t)map->sum_count, stride);
    host_free(partials);
}

SIMD_INLINE void scatter_to_shard_simd(const Scatter *shared, Shard shard)
{
    const Scatter scatter = *shared;

    for (uint32_t n = 0; n < scatter.count; n++) {
        uint32_t ahead = MIN(n + SCATTER_PREFETCH_DISTANCE, scatter.count - 1);

        if (is_in_shard(shard, scatter.to[ahead]))
            prefetch_row(ROW(scatter.out, scatter.to[ahead], scatter.width), scatter.width);
        if (!is_in_shard(shard, scatter.to[n]))
            continue;

        const float *from = ROW(scatter.in, scatter.from ? scatter.from[n] : n, scatter.width);
        float *to = ROW(scatter.out, scatter.to[n], scatter.width);
        float weight = scatter.weight ? scatter.weight[n] : 1.0f;

        EACH_VEC (k, scatter.width)
            AT(to, k) += weight * AT(from, k);
    }
}

SIMD_DISPATCH(scatter_to_shard, (const Scatter *scatter, Shard shard), (scatter, shard))

/* Each thread reads the whole list and adds to its own rows, so each row keeps the list's order. */
void cpu_scatter_rows(const Scatter *scatter)
{
    uint32_t min_row = UINT32_MAX;
    uint32_t max_row = 0;

    for (uint32_t n = 0; n < scatter->count; n++) {
        min_row = MIN(min_row, scatter->to[n]);
        max_row = MAX(max_row, scatter->to[n]);
    }
#pragma omp parallel if (scatter->count > 1024)
    {
        Shard shard = get_thread_shard(max_row - min_row);

        shard.first += min_row;
        scatter_to_shard(scatter, shard);
    }
}
