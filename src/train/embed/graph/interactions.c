#include "train/embed/graph/interactions.h"

#include <math.h>
#include <omp.h>

#include "train/data/sparse.h"
#include "train/data/user_items.h"
#include "util/host.h"

/* Weights are summed as integers of this unit, so that the thread count changes no sum. */
constexpr double WEIGHT_UNIT = 0x1p-32;
constexpr size_t PREFETCH_EDGES = 24;

static void weigh_by_recency(Csr *matrix, double recency)
{
    float near_end[1024];

    for (size_t later = 0; later < LENGTH(near_end); later++)
        near_end[later] = (float)pow(1 + (double)later / 4, -recency);
#pragma omp parallel for schedule(dynamic, 512)
    for (uint32_t user = 0; user < matrix->rows; user++) {
        uint32_t end = matrix->start[user + 1];
        uint32_t later = 0;
        float place = -1;

        for (uint32_t edge = end; edge-- > matrix->start[user];) {
            if (matrix->weight[edge] != place)
                later = end - 1 - edge;
            place = matrix->weight[edge];
            matrix->weight[edge] = near_end[MIN(later, LENGTH(near_end) - 1)];
        }
    }
}

Interactions interactions_from_edges(Shape shape, const Csr *edges, double recency)
{
    Interactions interactions = {.shape = shape};

    for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++) {
        interactions.of[behavior] = edges[behavior];
        weigh_by_recency(&interactions.of[behavior], recency);
    }
    return interactions;
}

Interactions interactions_build(const History *history, double recency)
{
    Csr edges[LIMIT_BEHAVIORS];

    build_edges_by_behavior(history, EVERY_BEHAVIOR, edges);
    return interactions_from_edges(history->shape, edges, recency);
}

static void add_slice_weights(const Csr *matrix, size_t slice, size_t slice_count, int64_t *sums)
{
    size_t edge_count = csr_edges(matrix);

    for (size_t edge = edge_count * slice / slice_count,
                end = edge_count * (slice + 1) / slice_count;
         edge < end; edge++) {
        __builtin_prefetch(&sums[matrix->column[MIN(edge + PREFETCH_EDGES, end - 1)]], 1);
        sums[matrix->column[edge]] += (int64_t)(matrix->weight[edge] / WEIGHT_UNIT);
    }
}

/* The column sums of the sum of the matrices. Weights are at most 1. */
static float *sum_item_weights(const Csr *matrices, uint32_t count)
{
    size_t item_count = matrices->columns;
    size_t edge_count = 0;

    for (uint32_t n = 0; n < count; n++)
        edge_count += csr_edges(&matrices[n]);

    /* The slices' tables must not outweigh the edges. */
    size_t slice_count = MIN((size_t)omp_get_max_threads(), edge_count / MAX(item_count, 1) + 1);
    int64_t *tables = NEW(int64_t, slice_count *item_count);
    float *sums = NEW(float, item_count);

#pragma omp parallel for
    for (size_t slice = 0; slice < slice_count; slice++)
        for (uint32_t n = 0; n < count; n++)
            add_slice_weights(&matrices[n], slice, slice_count, tables + slice * item_count);
#pragma omp parallel for
    for (size_t item = 0; item < item_count; item++) {
        int64_t sum = 0;

        for (size_t slice = 0; slice < slice_count; slice++)
            sum += tables[slice * item_count + item];
        sums[item] = (float)((double)sum * WEIGHT_UNIT);
    }
    host_free(tables);
    return sums;
}

/* Normalizes `count` matrices by the degrees of their sum. */
static void normalize_together(Csr *matrices, uint32_t count, const Normalization *normalization)
{
    float *item_degree = sum_item_weights(matrices, count);

#pragma omp parallel for schedule(dynamic, 512)
    for (uint32_t user = 0; user < matrices->rows; user++) {
        double user_degree = normalization->smoothing;

        for (const Csr *matrix = matrices; matrix < matrices + count; matrix++)
            for (uint32_t edge = matrix->start[user]; edge < matrix->start[user + 1]; edge++)
                user_degree += matrix->weight[edge];
        for (const Csr *matrix = matrices; matrix < matrices + count; matrix++)
            for (uint32_t edge = matrix->start[user]; edge < matrix->start[user + 1]; edge++) {
                uint32_t item = matrix->column[edge];
                size_t ahead = MIN(edge + PREFETCH_EDGES, csr_edges(matrix) - 1);
                float degrees =
                    (float)(user_degree * (item_degree[item] + normalization->smoothing));

                __builtin_prefetch(&item_degree[matrix->column[ahead]]);
                matrix->weight[edge] =
                    weight_in_fold(normalization->scale * matrix->weight[edge] / sqrtf(degrees),
                                   fold_of(normalization->folds, user, item));
            }
    }
    host_free(item_degree);
}

void interactions_normalize(Interactions *interactions, const Normalization *normalization)
{
    uint32_t behaviors = interactions->shape.behaviors;
    uint32_t together = normalization->shared_degrees ? behaviors : 1;

    for (uint32_t first = 0; first < behaviors; first += together)
        normalize_together(interactions->of + first, together, normalization);
}

Csr interactions_sum(const Interactions *interactions, uint32_t behaviors)
{
    Csr empty = csr_new(interactions->shape.users, interactions->shape.items);
    const Csr *parts[LIMIT_BEHAVIORS + 1] = {&empty};
    uint32_t count = 1;

    csr_reserve(&empty);
    for (uint32_t behavior = 0; behavior < interactions->shape.behaviors; behavior++)
        if (behaviors >> behavior & 1)
            parts[count++] = &interactions->of[behavior];

    Csr sum = csr_join(parts, count);

    csr_free(&empty);
    return sum;
}

size_t interactions_edges(const Interactions *interactions, uint32_t behaviors)
{
    size_t edges = 0;

    for (uint32_t behavior = 0; behavior < interactions->shape.behaviors; behavior++)
        if (behaviors >> behavior & 1)
            edges += csr_edges(&interactions->of[behavior]);
    return edges;
}

void interactions_free(Interactions *interactions)
{
    for (uint32_t behavior = 0; behavior < interactions->shape.behaviors; behavior++)
        csr_free(&interactions->of[behavior]);
}
