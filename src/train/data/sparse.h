/* Rearranging sparse matrices, in parallel and with the same result at any thread count. */
#ifndef DPT_TRAIN_DATA_SPARSE_H
#define DPT_TRAIN_DATA_SPARSE_H

#include "format/csr.h"

/*
 * The middle step of a counting sort whose input is cut into slices. It replaces each entry of
 * `counts` [slice_count × key_count] by the sum over the earlier slices, and sets totals[key].
 */
void accumulate_slice_counts(uint32_t *counts, uint32_t slice_count, size_t key_count,
                             uint32_t *totals);

/* Each row of the result is sorted by column. */
Csr csr_transpose(const Csr *matrix);

/* The sum of matrices of one shape. An entry that several hold stays several entries. */
Csr csr_join(const Csr *const *parts, uint32_t count);

/*
 * For rows with unused capacity. compact_rows moves the first degrees[row] entries of
 * each row together, in an array with `size` bytes an entry. compute_row_starts then makes `start`
 * agree.
 */
void compact_rows(void *array, size_t size, const uint32_t *start, const uint32_t *degrees,
                  uint32_t rows);
void compute_row_starts(uint32_t *start, const uint32_t *degrees, uint32_t rows);

#endif
