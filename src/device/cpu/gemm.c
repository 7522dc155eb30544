/* Dense products: blocks of rows on our own threads, each by OpenBLAS or by the loops here. */
#include "device/blas.h"
#include "device/cpu/cpu.h"
#include "device/cpu/operations.h"
#include "util/host.h"
#include "util/simd.h"

/* Blocks have half as many rows where they would be too few for the threads of a large host. */
constexpr uint32_t BLOCK_ROWS = 240;
constexpr uint32_t MIN_BLOCK_COUNT = 16;

constexpr uint32_t MAX_PARTIAL_PRODUCTS = 128;

/*
 * OpenBLAS's AVX2 code first copies both factors and clears the result. Up to this inner dimension
 * that takes as long as the arithmetic, so multiply_short is faster: it copies only b.
 */
constexpr uint32_t MAX_SHORT_DEPTH = 256;

/* A tile's sums, a row of b and a value of a fill 15 of the 16 registers. */
constexpr uint32_t TILE_ROWS = 6;
constexpr uint32_t TILE_VECS = 2;
constexpr uint32_t TILE_COLUMNS = TILE_VECS * VEC_WIDTH;

/* `panel` is [k × TILE_COLUMNS], the columns of b from `column` on. `row_count` is a constant. */
SIMD_INLINE void multiply_tile(const Gemm *product, const float *panel, uint32_t row,
                               uint32_t column, uint32_t row_count)
{
    size_t row_stride = product->a_transposed ? 1 : product->k;
    size_t depth_stride = product->a_transposed ? product->m : 1;
    const float *a = product->a + row * row_stride;
    Vec sums[TILE_ROWS][TILE_VECS] = {};

#pragma GCC unroll 4
    for (size_t depth = 0; depth < product->k; depth++)
        for (size_t r = 0; r < row_count; r++)
            for (size_t v = 0; v < TILE_VECS; v++)
                sums[r][v] += a[r * row_stride + depth * depth_stride] *
                              AT(ROW(panel, depth, TILE_COLUMNS), v * VEC_WIDTH);
#pragma GCC unroll 6
    for (size_t r = 0; r < row_count; r++)
#pragma GCC unroll 2
        for (size_t v = 0; v < TILE_VECS; v++) {
            Vec *c = &AT(ROW(product->c, row + r, product->n) + column, v * VEC_WIDTH);

            *c = product->accumulate ? *c + sums[r][v] : sums[r][v];
        }
}

SIMD_INLINE void copy_panel(const Gemm *product, uint32_t column, float *panel)
{
    for (size_t depth = 0; depth < product->k; depth++)
        if (product->b_transposed)
            for (size_t n = 0; n < TILE_COLUMNS; n++)
                ROW(panel, depth, TILE_COLUMNS)[n] = ROW(product->b, column + n, product->k)[depth];
        else
            memcpy(ROW(panel, depth, TILE_COLUMNS), ROW(product->b, depth, product->n) + column,
                   sizeof(float[TILE_COLUMNS]));
}

SIMD_INLINE void multiply_short_simd(const Gemm *shared, uint32_t first_row, uint32_t end_row)
{
    const Gemm product = *shared;
    alignas(CACHE_LINE) float panel[MAX_SHORT_DEPTH * TILE_COLUMNS];

    for (uint32_t column = 0; column < product.n; column += TILE_COLUMNS) {
        uint32_t row = first_row;

        copy_panel(&product, column, panel);
        for (; row + TILE_ROWS <= end_row; row += TILE_ROWS)
            multiply_tile(&product, panel, row, column, TILE_ROWS);
        for (; row + 2 <= end_row; row += 2)
            multiply_tile(&product, panel, row, column, 2);
        if (row < end_row)
            multiply_tile(&product, panel, row, column, 1);
    }
}

SIMD_DISPATCH(multiply_short, (const Gemm *product, uint32_t first_row, uint32_t end_row),
              (product, first_row, end_row))

/* Computes the rows [first_row, end_row) of c, on one thread. */
static void multiply_rows(const Gemm *g, uint32_t first_row, uint32_t end_row)
{
    /* With AVX-512, OpenBLAS has its own code for small matrices. */
    if (get_simd_level() == SIMD_AVX2 && g->k <= MAX_SHORT_DEPTH && g->n % TILE_COLUMNS == 0) {
        multiply_short(g, first_row, end_row);
        return;
    }
    SERIAL_BLAS(cblas_sgemm(
        CblasRowMajor, g->a_transposed ? CblasTrans : CblasNoTrans,
        g->b_transposed ? CblasTrans : CblasNoTrans, (int)(end_row - first_row), (int)g->n,
        (int)g->k, 1.0f, ROW(g->a, first_row, g->a_transposed ? 1 : g->k),
        (int)(g->a_transposed ? g->m : g->k), g->b, (int)(g->b_transposed ? g->k : g->n),
        g->accumulate ? 1.0f : 0.0f, ROW(g->c, first_row, g->n), (int)g->n));
}

/* Adds the terms [first, end) of the inner dimension of aᵀ b to `sums`, in cache-sized blocks. */
static void add_depth_range(const Gemm *product, uint32_t first, uint32_t end, float *sums)
{
    constexpr uint32_t BLOCK_DEPTH = 128;

    for (; first < end; first += BLOCK_DEPTH) {
        Gemm block = *product;

        block.k = MIN(BLOCK_DEPTH, end - first);
        block.a = ROW(product->a, first, product->m);
        block.b = ROW(product->b, first, product->n);
        block.c = sums;
        block.accumulate = true;
        multiply_rows(&block, 0, block.m);
    }
}

/* aᵀ b, with a long inner dimension and a small result. */
static void multiply_by_depth(const Gemm *product)
{
    constexpr uint32_t MIN_PART_DEPTH = 192;
    constexpr size_t MAX_PARTIAL_FLOATS = 1 << 22;
    size_t size = (size_t)product->m * product->n;
    uint32_t max_parts = MIN(MAX_PARTIAL_PRODUCTS, MAX_PARTIAL_FLOATS / MAX(size, 1) + 1);
    uint32_t depth = MAX(count_blocks(product->k, max_parts), MIN_PART_DEPTH);
    uint32_t part_count = count_blocks(product->k, depth);
    float *partials = NEW(float, part_count *size);

#pragma omp parallel for schedule(dynamic) if (part_count > 1)
    for (uint32_t part = 0; part < part_count; part++)
        add_depth_range(product, part * depth, MIN((part + 1) * depth, product->k),
                        partials + part * size);
    if (!product->accumulate)
        memset(product->c, 0, size * sizeof(float));
    add_partial_sums(product->c, partials, part_count, size, size);
    host_free(partials);
}

/* Blocks of equal size, in whole tiles. */
static uint32_t choose_block_rows(uint32_t row_count, size_t batch)
{
    uint32_t block_count = MAX(count_blocks(row_count, BLOCK_ROWS), 1);

    if (block_count > 1 && batch * block_count < MIN_BLOCK_COUNT)
        block_count *= 2;
    return MAX(count_blocks(count_blocks(row_count, block_count), TILE_ROWS), 1) * TILE_ROWS;
}

void cpu_multiply_dense(const Gemm *product)
{
    if (product->a_transposed && product->batch == 0) {
        multiply_by_depth(product);
        return;
    }

    size_t batch = MAX(product->batch, 1);
    uint32_t block_rows = choose_block_rows(product->m, batch);
    uint32_t block_count = count_blocks(product->m, block_rows);

#pragma omp parallel for schedule(dynamic) if (batch * block_count > 1)
    for (size_t block = 0; block < batch * block_count; block++) {
        size_t index = block / block_count;
        uint32_t first_row = block % block_count * block_rows;
        Gemm matrices = *product;

        matrices.a += index * product->m * product->k;
        matrices.b += index * product->k * product->n;
        matrices.c += index * product->m * product->n;
        multiply_rows(&matrices, first_row, MIN(first_row + block_rows, product->m));
    }
}
