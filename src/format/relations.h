/* The relation graphs of one behavior, before normalizing, and their stored form. */
#ifndef DPT_FORMAT_RELATIONS_H
#define DPT_FORMAT_RELATIONS_H

#include "format/csr.h"
#include "format/history.h"

/* Each row is sorted by column. Without time the two item graphs are equal, and may share memory.
 */
typedef struct {
    Csr users;                /* Jaccard similarity */
    Csr incoming;             /* row j, column i: Cnt(i→j) / (Cnt(i→j) + Cnt(j→i)) */
    Csr outgoing;             /* row i, column j: the same weight */
    uint32_t *outgoing_count; /* Cnt(i→j), for each edge of outgoing */
    bool is_view;             /* the arrays belong to an archive */
} Relations;

/* Bits of a set. */
typedef enum {
    GRAPH_OF_USERS = 1,
    GRAPH_OF_ITEMS = 2,
    BOTH_GRAPH_SIDES = GRAPH_OF_USERS | GRAPH_OF_ITEMS
} GraphSide;

/* Writes the matrices as they are. format/packed_relations.h has the other stored form. */
void relations_put(FILE *file, uint32_t behavior, const Relations *relations);

/* Reads and checks the graphs of these sides, in either form. Free them with relations_free. */
Relations relations_read(const Archive *archive, Shape shape, uint32_t behavior, GraphSide sides);

/* Of the user graph or of the outgoing graph, in constant time. */
uint64_t relations_count_edges(const Archive *archive, Shape shape, uint32_t behavior,
                               GraphSide side);

void relations_free(Relations *relations);

#endif
