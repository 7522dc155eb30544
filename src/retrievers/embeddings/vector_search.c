#include "retrievers/embeddings/vector_search.h"

#include <string.h>

#include "retrievers/embeddings/ivf.h"

/* So many items share each load of the queries. */
constexpr uint32_t TILE_ROWS = 8;

uint32_t get_max_vector_candidates(const Ranker *ranker, uint32_t k)
{
    return 2 * k + (ranker->configuration->has_wide_search
                        ? 64
                        : ranker->model.constants.link_candidate_count * 17 / 25);
}

static double get_scan_budget(const Ranker *ranker, uint32_t k)
{
    uint32_t item_count = ranker->model.shape.items;
    uint32_t unfiltered = ranker->configuration->has_wide_search
                              ? MAX(65536 + 2 * k, item_count / 8)
                              : 16 * (uint32_t)sqrtf((float)item_count) + 16 * k;

    return fmin(unfiltered * sqrt(get_filter_ratio(&ranker->filter)), item_count);
}

/* Merges the best k moved items into `best`, which can hold them too with outdated scores. */
static uint32_t merge_moved_items(Ranker *ranker, const VectorIndex *index, const float *query,
                                  double scan_budget, uint32_t k, Scored *best, uint32_t count)
{
    double fraction = (double)ivf_count_members(&index->moved_ivf) / ranker->model.shape.items;
    Scored *merged = NEW(Scored, 2 * (size_t)k);
    uint32_t moved_count =
        ivf_search(&index->moved_ivf, query, index->vectors.stride, &ranker->filter,
                   (uint32_t)(scan_budget * sqrt(fraction)), k, merged);
    uint32_t merged_count = moved_count;

    for (uint32_t n = 0; n < moved_count; n++)
        ranker->slots[merged[n].item] = 1;
    for (uint32_t n = 0; n < count; n++)
        if (!ranker->slots[best[n].item])
            merged[merged_count++] = best[n];
    for (uint32_t n = 0; n < moved_count; n++)
        ranker->slots[merged[n].item] = 0;
    count = top_select(merged, merged_count, k);
    memcpy(best, merged, count * sizeof *best);
    host_free(merged);
    return count;
}

void retrieve_nearest_items(Ranker *ranker, const VectorIndex *index, const Float8 *queries,
                            const Float8 *query_weights, CandidateList *list)
{
    uint32_t max_count = scale_to_search(list, get_max_vector_candidates(ranker, list->k));
    double scan_budget = list->search_fraction * get_scan_budget(ranker, list->k);
    Scored *best = list->items + list->count;
    float query[LIMIT_DIM];

    for (uint32_t column = 0; column < index->vectors.stride; column++) {
        Float8 terms = queries[column] * *query_weights;

        query[column] = sum_float8(&terms);
    }

    uint32_t count = ivf_search(&index->ivf, query, index->vectors.stride, &ranker->filter,
                                (uint32_t)scan_budget, max_count, best);

    if (index->moved_ivf.count > 0)
        count = merge_moved_items(ranker, index, query, scan_budget, max_count, best, count);
    accept_candidates(list, &ranker->filter, count);
}

/* The cache lines of a tile's vectors, and of its popularity features, which are read next. */
typedef struct {
    const void *lines[TILE_ROWS * (LIMIT_DIM * sizeof(float) / CACHE_LINE + TABLE_COUNT)];
    size_t count;
} TileLines;

SIMD_INLINE void list_tile_lines(const Ranker *ranker, const Vectors *vectors, uint32_t first,
                                 TileLines *result)
{
    const PopularityModel *popularity = &ranker->model.popularity;
    size_t count = 0;

    for (uint32_t row = first; row < MIN(first + TILE_ROWS, ranker->batch.count); row++) {
        uint32_t item = ranker->batch.list[row].item;
        const float *vector = get_item_vector(vectors, item);

        for (size_t column = 0; column < vectors->stride; column += CACHE_LINE / sizeof(float))
            result->lines[count++] = vector + column;
        for (ItemTable table = 0; table < TABLE_COUNT; table++)
            if (popularity->tables[table])
                result->lines[count++] = get_item_features(popularity, table, item);
    }
    result->count = count;
}

void prefetch_first_vectors(const Ranker *ranker, const Vectors *vectors)
{
    for (uint32_t first = 0; first < 2 * TILE_ROWS; first += TILE_ROWS) {
        TileLines tile;

        list_tile_lines(ranker, vectors, first, &tile);
        for (size_t line = 0; line < tile.count; line++)
            __builtin_prefetch(tile.lines[line]);
    }
}

/* It also prefetches a later tile, a line at a time, since the processor drops a burst. */
SIMD_INLINE void multiply_tile(const Ranker *ranker, Vectors vectors, const Float8 *queries,
                               uint32_t first, uint32_t count, Float8 *values)
{
    const float *rows[TILE_ROWS];
    Float8 sums[TILE_ROWS] = {};
    TileLines later;

    list_tile_lines(ranker, &vectors, first + 2 * TILE_ROWS, &later);
    for (uint32_t n = 0; n < TILE_ROWS; n++)
        rows[n] = get_item_vector(&vectors, ranker->batch.list[first + MIN(n, count - 1)].item);
    for (size_t column = 0; column < vectors.stride; column++) {
        if (column < later.count)
            __builtin_prefetch(later.lines[column]);
        for (uint32_t n = 0; n < TILE_ROWS; n++)
            sums[n] += queries[column] * rows[n][column];
    }
    for (size_t line = vectors.stride; line < later.count; line++)
        __builtin_prefetch(later.lines[line]);
    for (uint32_t n = 0; n < TILE_ROWS; n++)
        values[MIN(n, count - 1)] = sums[n];
}

SIMD_INLINE void multiply_tiles_simd(const Ranker *restrict ranker, const Vectors *vectors,
                                     const Float8 *queries, uint32_t first, uint32_t count,
                                     Float8 *restrict products)
{
    for (uint32_t n = 0; n < count; n += TILE_ROWS)
        multiply_tile(ranker, *vectors, queries, first + n, MIN(count - n, TILE_ROWS),
                      products + n);
}

SIMD_DISPATCH(multiply_tiles,
              (const Ranker *ranker, const Vectors *vectors, const Float8 *queries, uint32_t first,
               uint32_t count, Float8 *products),
              (ranker, vectors, queries, first, count, products))

void compute_inner_products(const Ranker *ranker, const Vectors *vectors, const Float8 *queries,
                            uint32_t first, uint32_t count, Float8 *products)
{
    multiply_tiles(ranker, vectors, queries, first, count, products);
}

float compute_affinity(const Vectors *vectors, uint32_t first, uint32_t second)
{
    size_t stride = vectors->stride;
    const float *a = get_item_vector(vectors, first);
    const float *b = get_item_vector(vectors, second);
    float sum = 0;

#pragma omp simd reduction(+ : sum)
    for (size_t column = 0; column < stride; column++)
        sum += a[column] * b[column];
    return sum;
}

void estimate_vector_influence(const Ranker *ranker, const Vectors *vectors, uint32_t item,
                               Influence *influences)
{
    const Profile *profile = &ranker->profile;
    float squares[MAX_PROFILE_EVENTS];

    for (uint32_t n = 0; n < profile->count; n++) {
        float affinity = compute_affinity(vectors, item, profile->items[n].item);

        squares[n] = affinity > 0 ? affinity * affinity : 0;
    }
    add_influence(profile, squares, 1, NEGLIGIBLE_SUM, influences);
}
