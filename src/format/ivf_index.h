/* An inverted-file index of the items' vectors: clusters, and 8-bit codes of their members. */
#ifndef DPT_FORMAT_IVF_INDEX_H
#define DPT_FORMAT_IVF_INDEX_H

#include "util/simd.h"

#define CODE_BLOCK_ROWS 8u
#define MOST_CLUSTERS 4096u

/*
 * Codes lie in blocks of eight rows: this head, then the rows' first four columns, row after row,
 * then the next four, and so on.
 */
typedef struct {
    Float8 scales;
    Float8 boosts;
} BlockHead;

static inline size_t code_block_size(uint32_t stride)
{
    return sizeof(BlockHead) + (size_t)CODE_BLOCK_ROWS * stride;
}

static inline uint32_t code_block_count(uint32_t rows)
{
    return (rows + CODE_BLOCK_ROWS - 1) / CODE_BLOCK_ROWS;
}

static inline size_t codes_size(uint32_t rows, uint32_t stride)
{
    return code_block_count(rows) * code_block_size(stride);
}

typedef struct {
    uint32_t count;
    const uint32_t *start;   /* [count + 1], into members */
    const uint32_t *members; /* distinct items */
    const uint8_t *centers;  /* codes of count rows */
    const uint8_t *codes;    /* of the members, in their order */
} IvfIndex;

static inline uint32_t ivf_count_members(const IvfIndex *index)
{
    return index->count > 0 ? index->start[index->count] : 0;
}

#endif
