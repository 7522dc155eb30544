#include "retrievers/embeddings/ivf.h"

#include <string.h>

#include "format/limits.h"
#include "util/host.h"
#include "util/simd.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define CODE_ZERO 128
#define CODE_PEAK 127

/* Two products of a code and a query byte must fit the 16 bits of AVX2's multiply-add. */
#define QUERY_PEAK 63

/* Rows per call of a scan, which returns a bit for each that reaches the bar. */
#define SCAN_ROWS 64u

/* A search piles up this many times the rows that it wants, and then raises its bar. */
#define PILE 4u

typedef struct {
    int8_t values[LIMIT_DIM];
    uint32_t stride;
    float scale;
    int32_t offset; /* what CODE_ZERO adds to every product */
} Query;

static size_t code_place(uint32_t row, uint32_t column)
{
    return sizeof(BlockHead) + ((size_t)(column / 4) * CODE_BLOCK_ROWS + row) * 4 + column % 4;
}

/* Rounds to whole numbers in [-peak, peak], and returns the size of one step. */
static float quantize(const float *vector, uint32_t stride, int peak, int8_t *values)
{
    float largest = 0;

    for (uint32_t n = 0; n < stride; n++)
        largest = MAX(fabsf(vector[n]), largest);
    for (uint32_t n = 0; n < stride; n++) {
        float share = vector[n] / largest;

        values[n] = (int8_t)(fabsf(share) <= 1 ? share * peak + copysignf(0.5f, share) : 0);
    }
    return largest / (float)peak;
}

void codes_set(uint8_t *codes, uint32_t row, const float *vector, uint32_t stride, float boost)
{
    uint8_t *block = codes + row / CODE_BLOCK_ROWS * code_block_size(stride);
    int8_t values[LIMIT_DIM];
    float scale = quantize(vector, stride, CODE_PEAK, values);

    row %= CODE_BLOCK_ROWS;
    memcpy(block + offsetof(BlockHead, scales) + row * sizeof scale, &scale, sizeof scale);
    memcpy(block + offsetof(BlockHead, boosts) + row * sizeof boost, &boost, sizeof boost);
    for (uint32_t column = 0; column < stride; column++)
        block[code_place(row, column)] = (uint8_t)(values[column] + CODE_ZERO);
}

static uint64_t scan_portable(const uint8_t *block, uint32_t blocks, const Query *query, float bar,
                              float *scores)
{
    uint64_t reached = 0;

    for (uint32_t n = 0; n < blocks; n++, block += code_block_size(query->stride))
        for (uint32_t row = 0; row < CODE_BLOCK_ROWS; row++, scores++) {
            const BlockHead *head = (const BlockHead *)block;
            int32_t sum = -query->offset;

            for (uint32_t column = 0; column < query->stride; column++)
                sum += block[code_place(row, column)] * query->values[column];
            *scores = (float)sum * query->scale * head->scales[row] + head->boosts[row];
            reached |= (uint64_t)(*scores >= bar) << (n * CODE_BLOCK_ROWS + row);
        }
    return reached;
}

#ifdef __x86_64__
FOR_AVX2 static uint64_t scan_avx2(const uint8_t *block, uint32_t blocks, const Query *query,
                                   float bar, float *scores)
{
    uint64_t reached = 0;

    for (size_t n = 0; n < blocks; n++, block += code_block_size(query->stride)) {
        const BlockHead *head = (const BlockHead *)block;
        const __m256i *codes = (const __m256i *)(head + 1);
        __m256i sums = _mm256_set1_epi32(-query->offset);

#pragma GCC unroll 4
        for (uint32_t column = 0; column < query->stride; column += 4) {
            int32_t four;

            memcpy(&four, query->values + column, sizeof four);

            __m256i pairs =
                _mm256_maddubs_epi16(_mm256_loadu_si256(codes++), _mm256_set1_epi32(four));

            sums = _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
        }

        __m256 eight = _mm256_cvtepi32_ps(sums) * query->scale * head->scales + head->boosts;
        uint64_t bits = _mm256_movemask_ps(_mm256_cmp_ps(eight, _mm256_set1_ps(bar), _CMP_GE_OQ));

        _mm256_storeu_ps(scores + n * CODE_BLOCK_ROWS, eight);
        reached |= bits << n * CODE_BLOCK_ROWS;
    }
    return reached;
}
#else
#define scan_avx2 scan_portable
#endif

/* The best rows so far. Those that reach the bar pile up, and the bar rises when they are many. */
typedef struct {
    Query query;
    Scored *list;
    uint32_t count;
    uint32_t k;
    float bar;
} Search;

/*
 * Lists those of the rows [begin, end) that reach the bar, under the numbers that `members` gives
 * them, if the filter lets those through. Without members, all are listed under their own numbers.
 */
static void scan_rows(Search *search, const uint8_t *codes, uint32_t begin, uint32_t end,
                      const uint32_t *members, const ItemFilter *filter)
{
    for (uint32_t first = begin - begin % CODE_BLOCK_ROWS; first < end; first += SCAN_ROWS) {
        uint32_t rows = MIN(SCAN_ROWS, end - first);
        uint32_t count = search->count;
        float scores[SCAN_ROWS];
        uint64_t reached = (get_simd_level() >= SIMD_AVX2 ? scan_avx2 : scan_portable)(
            codes + codes_size(first, search->query.stride), code_block_count(rows), &search->query,
            search->bar, scores);

        reached &= UINT64_MAX >> (SCAN_ROWS - rows) & UINT64_MAX << (MAX(begin, first) - first);
        for (; reached; reached &= reached - 1) {
            uint32_t row = (uint32_t)__builtin_ctzll(reached);
            uint32_t item = members ? members[first + row] : first + row;

            search->list[count] = (Scored){item, scores[row]};
            count += !members || item_filter_passes(filter, item);
        }
        search->count = count;
        if (count > PILE * search->k) {
            search->count = top_select(search->list, count, search->k);
            search->bar = INFINITY;
            for (uint32_t n = 0; n < search->count; n++)
                search->bar = MIN(search->list[n].score, search->bar);
        }
    }
}

static Search search_new(const Query *query, uint32_t k, size_t room)
{
    return (Search){*query, NEW(Scored, room + SCAN_ROWS), 0, k, -INFINITY};
}

/* Scans the best `wanted` of the clusters that are left, and takes them off the list. */
static void scan_best(Search *items, const IvfIndex *clusters, const ItemFilter *filter,
                      Scored **left, uint32_t *left_count, uint32_t wanted)
{
    uint32_t chosen = top_select(*left, *left_count, wanted);

    /* The best clusters go first, to raise the bar early. */
    top_select(*left, chosen, chosen / 8);
    for (const Scored *center = *left; center < *left + chosen; center++)
        scan_rows(items, clusters->codes, clusters->start[center->item],
                  clusters->start[center->item + 1], clusters->members, filter);
    *left += chosen;
    *left_count -= chosen;
}

uint32_t ivf_search(const IvfIndex *clusters, const float *vector, uint32_t stride,
                    const ItemFilter *filter, uint32_t effort, uint32_t k, Scored *best)
{
    Query query = {.stride = stride};

    if (ivf_count_members(clusters) == 0)
        return 0;
    query.scale = quantize(vector, stride, QUERY_PEAK, query.values);
    for (uint32_t n = 0; n < stride; n++)
        query.offset += CODE_ZERO * query.values[n];

    uint32_t wanted =
        (uint32_t)((uint64_t)effort * clusters->count / ivf_count_members(clusters) + 1);
    Search centers = search_new(&query, clusters->count, clusters->count);
    Search items = search_new(&query, k, PILE * (size_t)k);
    Scored *left = centers.list;

    scan_rows(&centers, clusters->centers, 0, clusters->count, NULL, NULL);

    /* A category's items may all lie far from the query. A risen bar shows that enough were met. */
    do
        scan_best(&items, clusters, filter, &left, &centers.count, wanted);
    while (centers.count > 0 && items.bar == -INFINITY);
    k = top_select(items.list, items.count, k);
    memcpy(best, items.list, k * sizeof *best);
    host_free(centers.list);
    host_free(items.list);
    return k;
}
