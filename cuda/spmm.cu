/*
 * Sparse × dense. A team of threads sums one row, four columns to a thread. Degrees are very
 * skewed, so a first kernel sums every aligned run of CHUNK edges that lies within one row, and the
 * row's team adds those sums in order. No team has much to do, and nothing needs atomics.
 */
#include "device/kernel/fold.h"
#include "runtime.cuh"

constexpr uint32_t CHUNK = 128;

/* Loads in flight per thread. */
constexpr int DEPTH = 4;

struct Place {
    size_t task;
    int column;
};

/* Teams narrow with the width, and wider rows are cut into strips along the grid's y. */
template <int TEAM> __device__ static Place place_of_thread()
{
    return {thread_number() / TEAM,
            static_cast<int>((blockIdx.y * TEAM + threadIdx.x % TEAM) * VEC_WIDTH)};
}

__device__ static Vec load(const float *row, int column)
{
    float4 value = __ldg(reinterpret_cast<const float4 *>(row + column));

    return {{value.x, value.y, value.z, value.w}};
}

__device__ static Vec sum_edges(const Spmm &p, uint32_t first, uint32_t end, int column)
{
    Vec sum = vec_zero();

    for (uint32_t edge = first; edge < end; edge += DEPTH) {
        float weight[DEPTH];
        uint32_t source[DEPTH];
        Vec value[DEPTH];

#pragma unroll
        for (int n = 0; n < DEPTH; n++) {
            bool present = edge + n < end;

            weight[n] =
                present ? weight_unless_hidden(__ldg(p.matrix.weight + edge + n), p.hidden) : 0;
            source[n] = present ? __ldg(p.matrix.column + edge + n) : 0;
        }
#pragma unroll
        for (int n = 0; n < DEPTH; n++)
            value[n] = weight[n] != 0 ? load(ROW(p.in, source[n], p.width), column) : vec_zero();
#pragma unroll
        for (int n = 0; n < DEPTH; n++)
            sum += weight[n] * value[n];
    }
    return sum;
}

__device__ static uint32_t end_of_row_with(const Sparse &matrix, uint32_t edge)
{
    uint32_t row = 0;

    for (uint32_t size = matrix.rows; size > 1; size -= size / 2)
        row += __ldg(matrix.start + row + size / 2) <= edge ? size / 2 : 0;
    return matrix.start[row + 1];
}

template <int TEAM> __global__ static void sum_chunks(Spmm p, float *chunks)
{
    Place at = place_of_thread<TEAM>();

    if (at.task >= p.matrix.edges / CHUNK || at.column >= p.width)
        return;

    uint32_t first = at.task * CHUNK;

    if (end_of_row_with(p.matrix, first) >= first + CHUNK)
        AT(ROW(chunks, at.task, p.width), at.column) =
            sum_edges(p, first, first + CHUNK, at.column);
}

template <int TEAM> __global__ static void sum_rows(Spmm p, const float *chunks)
{
    Place at = place_of_thread<TEAM>();

    if (at.task >= p.matrix.rows || at.column >= p.width)
        return;

    uint32_t first = p.matrix.start[at.task];
    uint32_t end = p.matrix.start[at.task + 1];
    uint32_t first_chunk = (first + CHUNK - 1) / CHUNK;
    uint32_t end_chunk = end / CHUNK;
    float *out = ROW(p.out, at.task, p.width);

    if (first == end && p.accumulate)
        return;

    Vec sum = p.accumulate ? AT(out, at.column) : vec_zero();

    if (first_chunk < end_chunk) {
        sum += sum_edges(p, first, first_chunk * CHUNK, at.column);
#pragma unroll DEPTH
        for (uint32_t chunk = first_chunk; chunk < end_chunk; chunk++)
            sum += load(ROW(chunks, chunk, p.width), at.column);
        first = end_chunk * CHUNK;
    }
    AT(out, at.column) = sum + sum_edges(p, first, end, at.column);
}

template <int TEAM> static void multiply(const Spmm &p)
{
    static Scratch scratch;
    size_t chunk_count = p.matrix.edges / CHUNK;
    float *chunks = scratch.reserve<float>(chunk_count * p.width);
    unsigned strips = (p.width + TEAM * VEC_WIDTH - 1) / (TEAM * VEC_WIDTH);

    launch(sum_chunks<TEAM>, dim3(blocks_for(chunk_count * TEAM), strips), p, chunks);
    launch(sum_rows<TEAM>, dim3(blocks_for(size_t{p.matrix.rows} * TEAM), strips), p, chunks);
}

void cuda_spmm(const Spmm *product)
{
    if (product->width <= 4 * VEC_WIDTH)
        multiply<4>(*product);
    else if (product->width <= 8 * VEC_WIDTH)
        multiply<8>(*product);
    else
        multiply<16>(*product);
}
