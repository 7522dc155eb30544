/* Products of a sparse and a dense matrix. */
#include "device/cpu/cpu.h"
#include "device/cpu/operations.h"
#include "device/kernel/fold.h"
#include "util/host.h"
#include "util/simd.h"

constexpr size_t PREFETCH_BYTES = 4096;
constexpr size_t MIN_LONG_ROW_EDGES = 24;
constexpr int LINE_FLOATS = CACHE_LINE / sizeof(float);
constexpr int MAX_STRIP_SIZE = 8 * VEC_WIDTH;

/* Columns of a sparse product. Once inlined, a constant `size` keeps the sums in registers. */
typedef struct {
    int offset;
    int size;
    uint32_t width; /* of a whole row */
    bool rounded;
    const float
        *fold_factors; /* [FOLD_MASK + 1]: 0 for a hidden fold, and else 1. NULL hides none. */
} Strip;

/* Two rounded Vecs: the first in the high halves, and the second in the low ones. */
typedef uint32_t Packed __attribute__((vector_size(sizeof(Vec)), aligned(4)));

#define HIGH_HALF 0xffff0000u
#define HALF_STEP 0x8000u

SIMD_INLINE void round_block_simd(const float *values, size_t count, uint32_t *rounded)
{
    const Packed *from = (const Packed *)values;

    for (size_t n = 0; n < count / 2 / VEC_WIDTH; n++)
        ((Packed *)rounded)[n] =
            ((from[2 * n] + HALF_STEP) & HIGH_HALF) | (from[2 * n + 1] + HALF_STEP) >> 16;
}

SIMD_DISPATCH(round_block, (const float *values, size_t count, uint32_t *rounded),
              (values, count, rounded))

void round_to_bfloat16(const float *values, size_t count, uint32_t *rounded)
{
    constexpr size_t BLOCK_SIZE = 1 << 15;

#pragma omp parallel for if (count > 4 * BLOCK_SIZE)
    for (size_t first = 0; first < count; first += BLOCK_SIZE)
        round_block(values + first, MIN(BLOCK_SIZE, count - first), rounded + first / 2);
}

SIMD_INLINE void expand_block_simd(const uint32_t *rounded, size_t count, float *values)
{
    for (size_t n = 0; n < count / 2 / VEC_WIDTH; n++) {
        Packed both = ((const Packed *)rounded)[n];

        AT(values, 2 * n * VEC_WIDTH) = (Vec)(both & HIGH_HALF);
        AT(values, (2 * n + 1) * VEC_WIDTH) = (Vec)(both << 16);
    }
}

SIMD_DISPATCH(expand_block, (const uint32_t *rounded, size_t count, float *values),
              (rounded, count, values))

void expand_bfloat16(const uint32_t *rounded, size_t count, float *values)
{
    expand_block(rounded, count, values);
}

SIMD_INLINE void add_edge(const Spmm *product, Strip strip, size_t edge, size_t prefetch_distance,
                          Vec *sums)
{
    int floats_per_word = strip.rounded ? 2 : 1;
    uint32_t width = strip.width / floats_per_word;
    const float *in = (strip.rounded ? (const float *)product->rounding.room : product->in) +
                      strip.offset / floats_per_word;
    const float *ahead = ROW(in, product->matrix.column[edge + prefetch_distance], width);
    const float *from = ROW(in, product->matrix.column[edge], width);
    float weight = product->matrix.weight[edge];

    if (strip.fold_factors)
        weight *= strip.fold_factors[fold_of_weight(product->matrix.weight + edge)];
    for (int line = 0; line < strip.size / floats_per_word; line += LINE_FLOATS)
        __builtin_prefetch(ahead + line);
    EACH_VEC (k, strip.size / floats_per_word)
        if (strip.rounded) {
            Packed both = *(const Packed *)(from + k);

            sums[2 * k / VEC_WIDTH] += weight * (Vec)(both & HIGH_HALF);
            sums[2 * k / VEC_WIDTH + 1] += weight * (Vec)(both << 16);
        } else {
            sums[k / VEC_WIDTH] += weight * AT(from, k);
        }
}

SIMD_INLINE void multiply_row(const Spmm *product, Strip strip, uint32_t row)
{
    int vecs = strip.size / VEC_WIDTH;
    /* A narrow row alone would wait for each addition, so long ones keep several sums. */
    int chains = MAX(4 / vecs, 1);
    size_t edge = product->matrix.start[row];
    size_t end = product->matrix.start[row + 1];
    size_t ahead = PREFETCH_BYTES / ((size_t)strip.size * (strip.rounded ? 2 : 4));
    size_t prefetch_distance = end + ahead <= product->matrix.edges ? ahead : 0;
    float *out = ROW(product->out, row, strip.width) + strip.offset;
    Vec sums[MAX_STRIP_SIZE / VEC_WIDTH];

    for (int n = 0; n < chains * vecs; n++)
        sums[n] = vec_zero();
    if (chains > 1 && end - edge >= MIN_LONG_ROW_EDGES) {
        for (; edge + chains <= end; edge += chains)
            for (size_t chain = 0; chain < (size_t)chains; chain++)
                add_edge(product, strip, edge + chain, prefetch_distance, sums + chain * vecs);
        for (int chain = 1; chain < chains; chain++)
            for (int n = 0; n < vecs; n++)
                sums[n] += sums[chain * vecs + n];
    }
    for (; edge < end; edge++)
        add_edge(product, strip, edge, prefetch_distance, sums);
    EACH_VEC (k, strip.size)
        AT(out, k) = product->accumulate ? AT(out, k) + sums[k / VEC_WIDTH] : sums[k / VEC_WIDTH];
}

SIMD_INLINE void multiply_strip(const Spmm *shared, uint32_t first, uint32_t end, Strip strip)
{
    const Spmm product = *shared;
    float fold_factors[FOLD_MASK + 1];

    if (!product.hidden) {
        for (uint32_t row = first; row < end; row++)
            multiply_row(&product, strip, row);
        return;
    }
    for (uint32_t fold = 0; fold <= FOLD_MASK; fold++)
        fold_factors[fold] =
            weight_unless_hidden(weight_in_fold(1, fold), product.hidden) != 0 ? 1.0f : 0.0f;
    strip.fold_factors = fold_factors;
    for (uint32_t row = first; row < end; row++)
        multiply_row(&product, strip, row);
}

SIMD_INLINE void multiply_strips(const Spmm *product, uint32_t first, uint32_t end, int width,
                                 bool rounded)
{
    int min_size = rounded ? ROUNDED_ALIGNMENT : ROW_ALIGNMENT;
    int offset = 0;

    for (; offset + MAX_STRIP_SIZE <= width; offset += MAX_STRIP_SIZE)
        multiply_strip(product, first, end, (Strip){offset, MAX_STRIP_SIZE, width, rounded, NULL});
#pragma GCC unroll 3
    for (int size = MAX_STRIP_SIZE / 2; size >= ROW_ALIGNMENT; size /= 2)
        if (size >= min_size && width & size) {
            multiply_strip(product, first, end, (Strip){offset, size, width, rounded, NULL});
            offset += size;
        }
}

SIMD_INLINE void multiply_rows_simd(const Spmm *product, uint32_t first, uint32_t end)
{
    if (!product->rounding.room)
        multiply_strips(product, first, end, product->width, false);
    else if (product->width == DEFAULT_WIDTH)
        multiply_strips(product, first, end, DEFAULT_WIDTH, true);
    else
        multiply_strips(product, first, end, product->width, true);
}

SIMD_DISPATCH(multiply_rows, (const Spmm *product, uint32_t first, uint32_t end),
              (product, first, end))

void cpu_multiply_sparse(const Spmm *product)
{
    uint32_t row_count = product->matrix.rows;
    uint32_t block_rows = MAX(MIN_BLOCK_ROWS, row_count / 1024);

    round_to_bfloat16(product->in, (size_t)product->rounding.rows * product->width,
                      product->rounding.room);
#pragma omp parallel for schedule(dynamic) if (row_count > block_rows)
    for (uint32_t first = 0; first < row_count; first += block_rows)
        multiply_rows(product, first, first + MIN(block_rows, row_count - first));
}
