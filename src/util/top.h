/* The choice of the best of distinct scored items. Equal scores go to the lower item number. */
#ifndef DPT_UTIL_TOP_H
#define DPT_UTIL_TOP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t item;
    float score;
} Scored;

/* Moves the best k to the front, in no order, and returns how many that is. */
uint32_t top_select(Scored *list, size_t count, uint32_t k);

/* The same, best first. */
uint32_t top_sort(Scored *list, size_t count, uint32_t k);

constexpr uint32_t SCORE_BLOCK_SIZE = 32;

/*
 * Writes the entries whose scores reach some positive threshold to `list`, and returns their count.
 * They are k or a few more, or all positive ones if those are fewer. No score may be negative, and
 * zeros must fill `scores` up to a multiple of SCORE_BLOCK_SIZE.
 */
uint32_t top_collect(const uint32_t *items, const float *scores, uint32_t count, uint32_t k,
                     Scored *list);

/* The best k of the entries offered one by one. They pile up, and the bar rises when it is full. */
typedef struct {
    Scored *list; /* [top_stream_room(k)] */
    uint32_t count;
    uint32_t k;
    Scored bar;
} TopStream;

/* More room would trim less often, but raise the bar later. */
static inline size_t top_stream_room(uint32_t k)
{
    return 2 * (size_t)k + 12;
}

/* Only scores above `floor` are kept, and k must not be 0. */
static inline TopStream top_stream_begin(Scored *list, uint32_t k, float floor)
{
    return (TopStream){list, 0, k, {0, floor}};
}

static inline void top_stream_offer(TopStream *stream, Scored entry)
{
    if (entry.score < stream->bar.score)
        return;
    stream->list[stream->count] = entry;
    stream->count += (entry.score > stream->bar.score) | (entry.item < stream->bar.item);
    if (stream->count == top_stream_room(stream->k)) {
        stream->count = top_sort(stream->list, stream->count, stream->k);
        stream->bar = stream->list[stream->k - 1];
    }
}

/* Leaves the best first in the list, and returns how many they are. */
static inline uint32_t top_stream_end(const TopStream *stream)
{
    return top_sort(stream->list, stream->count, stream->k);
}

#endif
