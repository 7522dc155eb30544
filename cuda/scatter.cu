/* A scatter becomes a sparse product, through a stable sort by destination. */
#include <cub/device/device_radix_sort.cuh>

#include "runtime.cuh"

__global__ static void number_entries(uint32_t count, uint32_t *order)
{
    size_t n = thread_number();

    if (n < count)
        order[n] = n;
}

__global__ static void list_edges(Scatter s, const uint32_t *order, uint32_t *column, float *weight)
{
    size_t n = thread_number();

    if (n >= s.count)
        return;
    column[n] = s.from ? s.from[order[n]] : order[n];
    weight[n] = s.weight ? s.weight[order[n]] : 1.0f;
}

__global__ static void find_starts(Scatter s, const uint32_t *sorted, uint32_t *start)
{
    size_t row = thread_number();
    uint32_t low = 0;
    uint32_t high = s.count;

    if (row > s.out_rows)
        return;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (sorted[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    start[row] = low;
}

static void sort_by_destination(const Scatter &s, const uint32_t *numbers, uint32_t *sorted,
                                uint32_t *order)
{
    static Scratch scratch;
    int key_bits = 32 - __builtin_clz(s.out_rows);
    size_t bytes = 0;
    auto sort = [&](void *space) {
        return cub::DeviceRadixSort::SortPairs(space, bytes, s.to, sorted, numbers, order, s.count,
                                               0, key_bits);
    };

    /* Without space, CUB only says how much it needs. */
    check(sort(nullptr), "sizing a sort");

    void *space = scratch.reserve<char>(bytes);

    if (healthy())
        check(sort(space), "sorting");
}

void cuda_scatter(const Scatter *scatter)
{
    static Scratch index_scratch, weight_scratch;
    const Scatter &s = *scatter;
    size_t count = s.count;
    uint32_t *column = index_scratch.reserve<uint32_t>(3 * count + s.out_rows + 1);
    float *weight = weight_scratch.reserve<float>(count);

    if (!healthy() || count == 0)
        return;

    uint32_t *sorted = column + count;
    uint32_t *order = sorted + count;
    uint32_t *start = order + count;
    Spmm product = {{s.out_rows, s.count, start, column, weight}, 0, s.width, s.in, s.out, true};

    launch(number_entries, blocks_for(count), s.count, column);
    sort_by_destination(s, column, sorted, order);
    launch(list_edges, blocks_for(count), s, order, column, weight);
    launch(find_starts, blocks_for(size_t{s.out_rows} + 1), s, sorted, start);
    cuda_spmm(&product);
}
