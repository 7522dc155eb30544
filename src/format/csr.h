/* A sparse matrix in compressed rows, and its stored form. */
#ifndef DPT_FORMAT_CSR_H
#define DPT_FORMAT_CSR_H

#include <stdint.h>

#include "format/archive.h"

typedef struct {
    uint32_t rows;
    uint32_t columns;
    uint32_t *start; /* [rows + 1] */
    uint32_t *column;
    float *weight;
} Csr;

static inline uint32_t csr_edges(const Csr *matrix)
{
    return matrix->start[matrix->rows];
}

static inline uint32_t csr_degree(const Csr *matrix, uint32_t row)
{
    return matrix->start[row + 1] - matrix->start[row];
}

/* Building takes three steps: csr_new, each row's degree into start[row + 1], csr_reserve. */
Csr csr_new(uint32_t rows, uint32_t columns);
void csr_reserve(Csr *matrix);
void csr_free(Csr *matrix);

/* Fails above LIMIT_GRAPH_EDGES. */
void csr_check_edge_count(uint64_t edge_count);

/* Stored as the arrays NAME.start, NAME.column and NAME.weight. */
void csr_put(FILE *file, const char *name, const Csr *matrix);

/* A read-only view, in constant time. Only csr_check makes it safe to follow its indexes. */
Csr csr_view(const Archive *archive, const char *name, uint32_t rows, uint32_t columns);
void csr_check(const Csr *matrix);

/* Fails unless start[0..rows] rises from zero. */
void csr_check_starts(const uint32_t *start, uint32_t rows);

#endif
