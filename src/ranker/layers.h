/* The network's forward pass over columns of features, for serving and for fitting. */
#ifndef DPT_RANKER_LAYERS_H
#define DPT_RANKER_LAYERS_H

#include <string.h>

#include "ranker/features.h"

/* One item's sums so far, for one block of hidden units. */
typedef struct {
    _Alignas(CACHE_LINE) float units[HIDDEN_UNITS];
} UnitSums;

typedef struct {
    UnitSums hidden[MAX_HIDDEN_BLOCKS][COLUMN_ROWS];
    Float8 linear[COLUMN_ROWS];
} ColumnSums;

/* In Float8, since sanitizers keep the compiler from vectorizing a loop over floats. */
SIMD_INLINE void add_hidden(const float *restrict weights, const float *restrict values,
                            float *restrict units)
{
    constexpr size_t PARTS = HIDDEN_UNITS / SIMD_WIDTH;

#pragma GCC unroll PARTS
    for (size_t part = 0; part < PARTS; part++) {
        Float8 sum = ((Float8 *)units)[part];

#pragma GCC unroll 8
        for (size_t element = 0; element < SIMD_WIDTH; element++)
            sum += ((const Float8 *)weights)[element * PARTS + part] * values[element];
        ((Float8 *)units)[part] = sum;
    }
}

/* Most items lack most groups. Taking one group at a time keeps its weights in registers. */
SIMD_INLINE void add_column(const Network *restrict network, FeatureGroup group,
                            const FeatureColumn *restrict column, ColumnSums *restrict sums)
{
    Float8 linear = *network->linear[group];
    const HiddenWeights *hidden = network->hidden[group];

    for (uint64_t rows = column->present; !hidden && rows; rows &= rows - 1)
        sums->linear[__builtin_ctzll(rows)] += linear * column->values[__builtin_ctzll(rows)];
    if (!hidden)
        return;
    for (uint64_t rows = column->present; rows; rows &= rows - 1) {
        int row = __builtin_ctzll(rows);

        sums->linear[row] += linear * column->values[row];
        add_hidden((const float *)hidden, (const float *)&column->values[row],
                   sums->hidden[0][row].units);
    }
    for (uint32_t block = 1; block < network->block_count; block++)
        for (uint64_t rows = column->present; rows; rows &= rows - 1)
            add_hidden((const float *)(hidden + block),
                       (const float *)&column->values[__builtin_ctzll(rows)],
                       sums->hidden[block][__builtin_ctzll(rows)].units);
}

SIMD_INLINE float output_of(const Network *network, const ColumnSums *sums, uint32_t row)
{
    Float8 total = sums->linear[row];

    for (size_t block = 0; block < network->block_count; block++)
        for (size_t part = 0; part < HIDDEN_UNITS / SIMD_WIDTH; part++) {
            Float8 units = ((const Float8 *)sums->hidden[block][row].units)[part];

            apply_relu(&units);
            total += units * ((const Float8 *)(network->output + block * HIDDEN_UNITS))[part];
        }
    return sum_float8(&total);
}

/* Sets row 0 to the sums before any feature. */
SIMD_INLINE void start_row(const Network *network, ColumnSums *sums)
{
    sums->linear[0] = (Float8){0};
    for (size_t block = 0; block < network->block_count; block++)
        memcpy(&sums->hidden[block][0], network->bias + block * HIDDEN_UNITS, sizeof(UnitSums));
}

/* Copies row 0 of `source` to the first `row_count` rows of `sums`, which may be `source`. */
SIMD_INLINE void broadcast_row(const Network *network, const ColumnSums *source, uint32_t row_count,
                               ColumnSums *sums)
{
    Float8 linear = source->linear[0];

    for (uint32_t row = 0; row < row_count; row++)
        sums->linear[row] = linear;
    for (size_t block = 0; block < network->block_count; block++) {
        UnitSums hidden = source->hidden[block][0];

        for (uint32_t row = 0; row < row_count; row++)
            sums->hidden[block][row] = hidden;
    }
}

#endif
