#include "format/csr.h"

#include <math.h>

#include "format/limits.h"
#include "util/host.h"

Csr csr_new(uint32_t rows, uint32_t columns)
{
    return (Csr){.rows = rows, .columns = columns, .start = NEW(uint32_t, (size_t)rows + 1)};
}

void csr_check_edge_count(uint64_t edge_count)
{
    if (edge_count > LIMIT_GRAPH_EDGES)
        host_fail(SQLSTATE_PAST_LIMIT, "Lower the option \"neighbors\".",
                  "a graph would have at least %llu edges, and the limit is %u",
                  (unsigned long long)edge_count, LIMIT_GRAPH_EDGES);
}

void csr_reserve(Csr *matrix)
{
    uint64_t edges = 0;

    for (uint32_t row = 0; row < matrix->rows; row++) {
        edges += matrix->start[row + 1];
        matrix->start[row + 1] = (uint32_t)edges;
    }
    csr_check_edge_count(edges);
    matrix->column = NEW(uint32_t, edges);
    matrix->weight = NEW(float, edges);
}

void csr_free(Csr *matrix)
{
    host_free(matrix->start);
    host_free(matrix->column);
    host_free(matrix->weight);
    *matrix = (Csr){0};
}

void csr_put(FILE *file, const char *name, const Csr *matrix)
{
    size_t edges = csr_edges(matrix);

    archive_put(file, archive_name("%s.start", name).text, matrix->start, sizeof(uint32_t),
                (size_t)matrix->rows + 1);
    archive_put(file, archive_name("%s.column", name).text, matrix->column, sizeof(uint32_t),
                edges);
    archive_put(file, archive_name("%s.weight", name).text, matrix->weight, sizeof(float), edges);
}

Csr csr_view(const Archive *archive, const char *name, uint32_t rows, uint32_t columns)
{
    Csr matrix = {.rows = rows, .columns = columns};

    matrix.start = (uint32_t *)archive_exact(archive, archive_name("%s.start", name).text,
                                             sizeof(uint32_t), (size_t)rows + 1);
    matrix.column = (uint32_t *)archive_exact(archive, archive_name("%s.column", name).text,
                                              sizeof(uint32_t), csr_edges(&matrix));
    matrix.weight = (float *)archive_exact(archive, archive_name("%s.weight", name).text,
                                           sizeof(float), csr_edges(&matrix));
    return matrix;
}

void csr_check_starts(const uint32_t *start, uint32_t rows)
{
    bool valid = start[0] == 0;

    for (uint32_t row = 0; row < rows; row++)
        valid &= start[row] <= start[row + 1];
    if (!valid)
        archive_corrupt("row offsets");
}

void csr_check(const Csr *matrix)
{
    bool valid = true;

    csr_check_starts(matrix->start, matrix->rows);
    for (uint32_t row = 0; row < matrix->rows; row++) {
        host_allow_cancel_at(row);
        for (size_t edge = matrix->start[row]; edge < matrix->start[row + 1]; edge++)
            valid &=
                (matrix->column[edge] < matrix->columns) & (isfinite(matrix->weight[edge]) != 0);
    }
    if (!valid)
        archive_corrupt("graph edge");
}
