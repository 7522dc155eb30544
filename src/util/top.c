/*
 * Selection bisects the range of scores and counts. That is more passes than a quickselect makes,
 * but they are vector code, and have no branch that the scores could mislead.
 */
#include "util/top.h"

#include <float.h>
#include <string.h>

#include "util/host.h"
#include "util/simd.h"

/* Up to this many entries are sorted by counting, for each, the better ones. */
#define FEW_ENTRIES 256u

/* Up to this many are sorted faster than the best of them are selected. */
#define SORTED_WHOLE 48u

#define BLOCK_ENTRIES 16u

/* Turns a float's bits into an integer of the same order, or back. -0 becomes 0. */
static inline int32_t ordered(int32_t bits)
{
    return bits < 0 ? INT32_MIN - bits : bits;
}

static inline int32_t level_of(float score)
{
    int32_t bits;

    memcpy(&bits, &score, sizeof bits);
    return ordered(bits);
}

static inline float score_at(int32_t level)
{
    int32_t bits = ordered(level);
    float score;

    memcpy(&score, &bits, sizeof score);
    return score;
}

/* The order of the entries as one integer, which is total even for NaN. */
static inline int64_t merit(Scored entry)
{
    return level_of(entry.score) * (INT64_C(1) << 32) + (uint32_t)~entry.item;
}

static inline bool scored_before(const Scored *a, const Scored *b, int unused)
{
    (void)unused;
    return merit(*a) > merit(*b);
}

#define SORT_NAME sort_scored
#define SORT_TYPE Scored
#define SORT_CONTEXT int
#define SORT_BEFORE scored_before
#include "util/sort.h"

/* Compares the items too, and ignores what that counts: it is faster than picking the scores. */
SIMD_INLINE size_t count_reaching(const Scored *list, size_t count, float bar)
{
    typedef float Half __attribute__((may_alias));
    const Half *halves = (const Half *)list;
    uint32_t sums[2 * BLOCK_ENTRIES] = {0};
    uint32_t reaching = 0;
    size_t n = 0;

    for (; n + BLOCK_ENTRIES <= count; n += BLOCK_ENTRIES)
        for (size_t half = 0; half < LENGTH(sums); half++)
            sums[half] += halves[2 * n + half] >= bar;
    for (; n < count; n++)
        reaching += list[n].score >= bar;
    for (uint32_t half = 0; half < LENGTH(sums); half++)
        reaching += sums[half] & -(half & 1);
    return reaching;
}

/* Moves the entries that reach the bar to the front, and returns how many they are. */
SIMD_INLINE size_t promote(Scored *list, size_t count, float bar)
{
    size_t place = 0;

    for (size_t first = 0; first < count; first += UINT8_MAX) {
        size_t size = MIN(count - first, UINT8_MAX);
        uint8_t reaching[UINT8_MAX] = {0};
        size_t found = 0;

#pragma GCC unroll 4
        for (size_t n = 0; n < size; n++) {
            reaching[found] = (uint8_t)n;
            found += list[first + n].score >= bar;
        }
        for (size_t n = 0; n < found; n++) {
            Scored moved = list[first + reaching[n]];

            list[first + reaching[n]] = list[place];
            list[place++] = moved;
        }
    }
    return place;
}

/* Few entries tie as a rule, but all may. Their items then stand in for the scores. */
static void select_tied(Scored *list, size_t count, size_t k)
{
    uint32_t last = 0;
    size_t place = 0;

    for (uint32_t bit = 1u << 31; bit > 0; bit >>= 1) {
        size_t below = 0;

        for (size_t n = 0; n < count; n++)
            below += list[n].item < (last | bit);
        last |= below < k ? bit : 0;
    }
    for (size_t n = 0; n < count; n++)
        if (list[n].item <= last) {
            Scored moved = list[n];

            list[n] = list[place];
            list[place++] = moved;
        }
}

SIMD_INLINE void select_best_simd(Scored *list, size_t count, size_t k)
{
    int32_t low = INT32_MAX;
    int32_t high = INT32_MIN;
    size_t reaching = count; /* the level `low` */

    for (size_t n = 0; n < count; n++) {
        int32_t level = level_of(list[n].score);

        low = MIN(level, low);
        high = MAX(level, high);
    }
    while (low < high && reaching > k) {
        int32_t middle = (int32_t)(((int64_t)low + high + 1) >> 1);
        size_t found = count_reaching(list, count, score_at(middle));

        high = found < k ? middle - 1 : high;
        low = found < k ? low : middle;
        reaching = found < k ? reaching : found;
    }
    count = promote(list, count, score_at(low));
    if (count > k) {
        size_t above = promote(list, count, score_at(low + 1));

        if (above < k)
            select_tied(list + above, count - above, k - above);
    }
}

SIMD_DISPATCH(select_best, (Scored * list, size_t count, size_t k), (list, count, k))

/* An entry's rank is the number of better ones. The padding fills the last vector of entries. */
SIMD_INLINE void sort_few_simd(Scored *list, size_t count)
{
    Scored unsorted[FEW_ENTRIES];
    int32_t levels[FEW_ENTRIES + BLOCK_ENTRIES];
    int32_t items[FEW_ENTRIES + BLOCK_ENTRIES]; /* signed in the same order, as AVX2 compares */
    uint32_t ranks[FEW_ENTRIES];

    for (size_t n = 0; n < count; n++) {
        unsorted[n] = list[n];
        levels[n] = level_of(list[n].score);
        items[n] = (int32_t)(list[n].item ^ 1u << 31);
    }
    memset(levels + count, 0, sizeof(int32_t[BLOCK_ENTRIES]));
    memset(items + count, 0, sizeof(int32_t[BLOCK_ENTRIES]));
#ifndef __clang__ /* which cannot vectorize an outer loop, and warns of it */
#pragma omp simd
#endif
    for (size_t n = 0; n < (count + BLOCK_ENTRIES - 1) / BLOCK_ENTRIES * BLOCK_ENTRIES; n++) {
        uint32_t rank = 0;

        /* No level is INT32_MIN, so the subtraction cannot overflow. */
#pragma GCC unroll 4
        for (size_t other = 0; other < count; other++)
            rank += levels[other] > levels[n] - (items[other] < items[n]);
        ranks[n] = rank;
    }
    for (size_t n = 0; n < count; n++)
        list[ranks[n]] = unsorted[n];
}

SIMD_DISPATCH(sort_few, (Scored * list, size_t count), (list, count))

SIMD_INLINE uint32_t count_scores_reaching(const float *scores, size_t count, float threshold)
{
    uint32_t counts[SCORE_BLOCK_SIZE] = {};
    uint32_t reaching_count = 0;

    for (size_t first = 0; first < count; first += SCORE_BLOCK_SIZE)
        for (size_t n = 0; n < SCORE_BLOCK_SIZE; n++)
            counts[n] += scores[first + n] >= threshold;
    for (size_t n = 0; n < SCORE_BLOCK_SIZE; n++)
        reaching_count += counts[n];
    return reaching_count;
}

/* The threshold lies near the highest score as a rule, so the search descends from there. */
SIMD_INLINE float find_threshold(const float *scores, size_t count, uint32_t k)
{
    constexpr int32_t MAX_LEVEL_STEP = 3 << 23; /* a factor of 8 */
    int32_t low = level_of(FLT_MIN);
    int32_t high = 0;
    size_t reaching_count = count_scores_reaching(scores, count, FLT_MIN); /* the level `low` */

    for (size_t n = 0; n < count; n++) {
        int32_t level;

        memcpy(&level, &scores[n], sizeof level);
        high = MAX(level, high);
    }
    while (low < high && reaching_count > (size_t)k + k / 2) {
        int32_t middle = high - MIN((high - low) / 2, MAX_LEVEL_STEP);
        size_t middle_count = count_scores_reaching(scores, count, score_at(middle));

        high = middle_count < k ? middle - 1 : high;
        low = middle_count < k ? low : middle;
        reaching_count = middle_count < k ? reaching_count : middle_count;
    }
    return score_at(low);
}

SIMD_INLINE void collect_best_simd(const uint32_t *items, const float *scores, size_t count,
                                   uint32_t k, Scored **end)
{
    float threshold = find_threshold(scores, count, k);
    Scored *next = *end;

    for (size_t first = 0; first < count; first += SCORE_BLOCK_SIZE) {
        uint32_t mask = 0;

#pragma omp simd reduction(| : mask)
        for (uint32_t n = 0; n < SCORE_BLOCK_SIZE; n++)
            mask |= (uint32_t)(scores[first + n] >= threshold) << n;
        for (; mask; mask &= mask - 1)
            *next++ =
                (Scored){items[first + __builtin_ctz(mask)], scores[first + __builtin_ctz(mask)]};
    }
    *end = next;
}

SIMD_DISPATCH(collect_best,
              (const uint32_t *items, const float *scores, size_t count, uint32_t k, Scored **end),
              (items, scores, count, k, end))

uint32_t top_collect(const uint32_t *items, const float *scores, uint32_t count, uint32_t k,
                     Scored *list)
{
    Scored *end = list;

    collect_best(items, scores, count, k, &end);
    return (uint32_t)(end - list);
}

uint32_t top_select(Scored *list, size_t count, uint32_t k)
{
    if (k > 0 && k < count)
        select_best(list, count, k);
    return (uint32_t)MIN(count, k);
}

uint32_t top_sort(Scored *list, size_t count, uint32_t k)
{
    if (count > SORTED_WHOLE)
        count = top_select(list, count, k);
    if (count <= FEW_ENTRIES)
        sort_few(list, count);
    else
        sort_scored(list, count, 0);
    return (uint32_t)MIN(count, k);
}
