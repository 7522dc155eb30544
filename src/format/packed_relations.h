/*
 * The stored form of uncut relation graphs, about a tenth the size of their matrices. The graph of
 * users is symmetric, and the incoming graph is the outgoing one transposed. So each pair of nodes
 * is stored once, in the row of the lower node, as counts from which the weights follow.
 *
 * A row is a sequence of LEB128 numbers, padded with zeros to a multiple of four bytes. Each pair
 * has the distance from the previous column (at first from the row itself), and then
 *
 *   users           the number of items that they share
 *   items           Cnt(row→column) and Cnt(column→row); without times, only one of the two
 *
 * A distance of zero ends the row, so a row that an erasure has zeroed is empty.
 */
#ifndef DPT_FORMAT_PACKED_RELATIONS_H
#define DPT_FORMAT_PACKED_RELATIONS_H

#include "format/relations.h"

constexpr size_t PACKED_ROW_ALIGNMENT = 4;
constexpr size_t MAX_VARINT_BYTES = 5;

/* The arrays of one graph. */
typedef struct {
    ArchiveName start;      /* [rows + 1] offsets, in units of PACKED_ROW_ALIGNMENT */
    ArchiveName rows;       /* the bytes */
    ArchiveName edge_count; /* a uint64_t: of the user graph, or of the outgoing graph */
    ArchiveName degrees;    /* [users] each user's number of items; only for the user graph */
} PackedGraphNames;

PackedGraphNames get_packed_graph_names(uint32_t behavior, GraphSide side);

/* Returns the end of what it wrote. */
static inline uint8_t *write_varint(uint8_t *output, uint32_t value)
{
    for (; value >= 0x80; value >>= 7)
        *output++ = (uint8_t)(value | 0x80);
    *output++ = (uint8_t)value;
    return output;
}

/* Allocates and sets the side's members of `relations`. Fails if the arrays are damaged. */
void unpack_relations(const Archive *archive, Shape shape, uint32_t behavior, GraphSide side,
                      Relations *relations);

#endif
