#include "train/data/sparse.h"

#include <omp.h>
#include <string.h>

#include "util/host.h"

/* The first row of a slice, for slices with about equally many edges. */
static uint32_t find_slice_start(const Csr *matrix, uint32_t slice, uint32_t slice_count)
{
    uint64_t edge = (uint64_t)csr_edges(matrix) * slice / slice_count;
    uint32_t low = 0;
    uint32_t high = matrix->rows;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (matrix->start[middle] < edge)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void accumulate_slice_counts(uint32_t *counts, uint32_t slice_count, size_t key_count,
                             uint32_t *totals)
{
#pragma omp parallel for
    for (size_t key = 0; key < key_count; key++) {
        uint32_t total = 0;

        for (uint32_t slice = 0; slice < slice_count; slice++) {
            uint32_t count = counts[slice * key_count + key];

            counts[slice * key_count + key] = total;
            total += count;
        }
        totals[key] = total;
    }
}

/* `next` has the next index of each row of the transpose. */
[[gnu::always_inline]] static inline void
prefetch_later_edges(const Csr *matrix, size_t edge, const uint32_t *next, const Csr *transpose)
{
    constexpr size_t DISTANCE = 16;

    if (edge + 2 * DISTANCE >= csr_edges(matrix))
        return;

    uint32_t index = next[matrix->column[edge + DISTANCE]];

    __builtin_prefetch(&next[matrix->column[edge + 2 * DISTANCE]], 1);
    __builtin_prefetch(&transpose->column[index], 1);
    __builtin_prefetch(&transpose->weight[index], 1);
}

Csr csr_transpose(const Csr *matrix)
{
    size_t columns = matrix->columns;
    /* Each slice counts into a table of its own, and the tables must not outweigh the matrix. */
    uint32_t slice_count =
        MIN((uint32_t)omp_get_max_threads(), csr_edges(matrix) / MAX(columns, 1) + 1);
    uint32_t *cursors = NEW(uint32_t, slice_count *columns);
    Csr result = csr_new(matrix->columns, matrix->rows);

#pragma omp parallel for
    for (uint32_t slice = 0; slice < slice_count; slice++) {
        uint32_t end = matrix->start[find_slice_start(matrix, slice + 1, slice_count)];

        for (uint32_t edge = matrix->start[find_slice_start(matrix, slice, slice_count)];
             edge < end; edge++)
            cursors[slice * columns + matrix->column[edge]]++;
    }
    accumulate_slice_counts(cursors, slice_count, columns, result.start + 1);
    csr_reserve(&result);
#pragma omp parallel for
    for (uint32_t slice = 0; slice < slice_count; slice++) {
        uint32_t *next = cursors + slice * columns;
        uint32_t end = find_slice_start(matrix, slice + 1, slice_count);

        for (size_t column = 0; column < columns; column++)
            next[column] += result.start[column];
        for (uint32_t row = find_slice_start(matrix, slice, slice_count); row < end; row++)
            for (uint32_t edge = matrix->start[row]; edge < matrix->start[row + 1]; edge++) {
                uint32_t index = next[matrix->column[edge]]++;

                prefetch_later_edges(matrix, edge, next, &result);
                result.column[index] = row;
                result.weight[index] = matrix->weight[edge];
            }
    }
    host_free(cursors);
    return result;
}

Csr csr_join(const Csr *const *parts, uint32_t count)
{
    Csr result = csr_new(parts[0]->rows, parts[0]->columns);

    for (uint32_t part = 0; part < count; part++)
        for (uint32_t row = 0; row < result.rows; row++)
            result.start[row + 1] += csr_degree(parts[part], row);
    csr_reserve(&result);
#pragma omp parallel for schedule(dynamic, 1024)
    for (uint32_t row = 0; row < result.rows; row++) {
        uint32_t index = result.start[row];

        for (uint32_t part = 0; part < count; part++) {
            const Csr *from = parts[part];
            uint32_t degree = csr_degree(from, row);

            memcpy(result.column + index, from->column + from->start[row],
                   degree * sizeof(uint32_t));
            memcpy(result.weight + index, from->weight + from->start[row], degree * sizeof(float));
            index += degree;
        }
    }
    return result;
}

void compact_rows(void *array, size_t size, const uint32_t *start, const uint32_t *degrees,
                  uint32_t rows)
{
    size_t end = 0;

    for (uint32_t row = 0; row < rows; end += degrees[row++])
        if (start[row] != end)
            memmove((char *)array + end * size, (char *)array + start[row] * size,
                    degrees[row] * size);
}

void compute_row_starts(uint32_t *start, const uint32_t *degrees, uint32_t rows)
{
    for (uint32_t row = 0; row < rows; row++)
        start[row + 1] = start[row] + degrees[row];
}
