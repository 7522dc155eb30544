/*
 * Runs the shared row kernels, a team of threads to a row. For a reduction each team takes a fixed
 * set of rows and sums into memory of its own, and the teams' sums are added in a fixed order.
 */
#include <algorithm>

#include "runtime.cuh"

constexpr unsigned TEAMS_PER_BLOCK = BLOCK_THREADS / TEAM_SIZE;
constexpr unsigned MOST_REDUCING_BLOCKS = 2048;

/* The teams' sums are added this many at a time, in rounds. */
constexpr unsigned FAN_IN = 128;

template <typename Args, void KERNEL_FUNCTION(const Args *, uint32_t, int, float *)>
__global__ __launch_bounds__(BLOCK_THREADS) static void map_rows(
    const __grid_constant__ Args arguments, uint32_t rows, int width, float *partials, int stride)
{
    size_t team = thread_number() / TEAM_SIZE;

    for (size_t row = team; row < rows; row += size_t{gridDim.x} * TEAMS_PER_BLOCK)
        KERNEL_FUNCTION(&arguments, row, width, ROW(partials, team, stride));
}

/* Row blockIdx.y of `totals` gets the sum of its FAN_IN rows of `partials`. */
__global__ static void add_partials(const float *partials, unsigned count, int stride, int columns,
                                    float *totals)
{
    size_t column = thread_number();
    unsigned first = blockIdx.y * FAN_IN;
    float sum = 0;

    if (column >= columns)
        return;
#pragma unroll 16
    for (unsigned part = first; part < min(first + FAN_IN, count); part++)
        sum += ROW(partials, part, stride)[column];
    ROW(totals, blockIdx.y, stride)[column] += sum;
}

static void run_kernel(const Map &map, unsigned blocks, float *partials, int stride)
{
#define LAUNCH_CASE(name, Args)                                                                    \
    case KERNEL_##name:                                                                            \
        launch(map_rows<Args, name>, blocks, *static_cast<const Args *>(map.arguments), map.rows,  \
               map.width, partials, stride);                                                       \
        break;

    switch (map.kernel) {
        EACH_KERNEL(LAUNCH_CASE)
    default:
        record_fault("launching a kernel", "an unknown kernel", false);
    }
}

void cuda_map(const Map *map)
{
    static_assert(MOST_REDUCING_BLOCKS * TEAMS_PER_BLOCK <= FAN_IN * FAN_IN, "two rounds suffice");
    static Scratch scratch;
    unsigned blocks = blocks_for(size_t{map->rows} * TEAM_SIZE);

    if (!map->sums) {
        run_kernel(*map, blocks, nullptr, 0);
        return;
    }
    blocks = std::min(blocks, MOST_REDUCING_BLOCKS);

    unsigned teams = blocks * TEAMS_PER_BLOCK;
    unsigned groups = (teams + FAN_IN - 1) / FAN_IN;
    int stride = (map->sum_count + VEC_WIDTH - 1) / VEC_WIDTH * VEC_WIDTH;
    size_t floats = size_t{teams + groups} * stride;
    float *partials = scratch.reserve<float>(floats);

    if (!healthy() ||
        !check(cudaMemsetAsync(partials, 0, floats * sizeof(float)), "clearing memory"))
        return;

    float *grouped = ROW(partials, teams, stride);
    unsigned across = blocks_for(map->sum_count);

    run_kernel(*map, blocks, partials, stride);
    launch(add_partials, dim3(across, groups), partials, teams, stride, map->sum_count, grouped);
    launch(add_partials, dim3(across, 1), grouped, groups, stride, map->sum_count, map->sums);
}
