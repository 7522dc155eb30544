/*
 * Enumerates co-occurring pairs, one node at a time. Two nodes of one side of a bipartite graph
 * co-occur at each node of the other side, called a hub, that is adjacent to both. The relation
 * graphs and the links all come from this enumeration, and differ in what a pair adds to its sums.
 */
#ifndef DPT_TRAIN_RELATIONS_COOCCURRENCE_H
#define DPT_TRAIN_RELATIONS_COOCCURRENCE_H

#include "device/tasks.h"
#include "format/csr.h"
#include "util/host.h"

constexpr uint32_t ALL_HUBS = UINT32_MAX;

typedef struct {
    const Csr *hubs;    /* nodes × hubs */
    const Csr *members; /* its transpose */
    bool positioned;    /* a weight of `hubs` is the node's position among that hub's members */
    uint32_t window;    /* a node pairs with at most this many members of a hub */
    uint32_t max_hubs;  /* and only at an evenly spaced sample of this many of its hubs */
} PairInput;

/* The largest window, at least `min_window`, that yields at most `max_pairs` pairs in all. */
uint32_t choose_window(const Csr *members, uint64_t max_pairs, uint32_t min_window);

/* An upper bound on the number of nodes that co-occur with `node`, clamped to `max_degree`. */
uint32_t bound_neighbor_count(const PairInput *input, uint32_t node, uint32_t max_degree);

/* The same pairs, for a task. */
PairSource get_pair_source(const PairInput *input, uint32_t max_degree);

/* How long one core would count the pairs, from a sample of the nodes. */
double estimate_counting_seconds(const PairInput *input);

/* The members that a node pairs with at one hub, as edges of `members`. */
typedef struct {
    uint32_t hub;
    uint32_t node_edge; /* the edge of the node itself */
    uint32_t begin;
    uint32_t end;
} Window;

/* Iterates over a node's sampled hubs. `edge` and `stride` have HUB_STRIDE_BITS fraction bits. */
typedef struct {
    uint32_t node;
    uint32_t remaining_hubs;
    uint64_t edge;
    uint64_t stride;
} HubIterator;

/* All that counting reads about another node, so that a pair costs one cache miss. */
typedef struct {
    uint32_t stamp; /* first_stamp + the node's slot; less than first_stamp if it has none */
    uint32_t degree;
} NodeEntry;

constexpr uint32_t BATCH_PAIRS = 2048;
constexpr uint32_t BATCH_WINDOWS = 256;
constexpr uint32_t ENTRY_PREFETCH_DISTANCE = 32;

/*
 * One thread's sparse accumulator. Each node that co-occurs with the current node gets a slot, in
 * the order of first occurrence. Slot 0 is the current node's own.
 */
typedef struct {
    PairInput input;
    NodeEntry *entries; /* [nodes] */
    uint32_t first_stamp;

    uint32_t slot_count;
    uint32_t *nodes;   /* [slots] */
    uint32_t *degrees; /* [slots] the node's number of hubs */
    void *sums;        /* [slots × sum_size] zero in a new slot; the caller adds to them */
    size_t sum_size;

    HubIterator iterator;
    Window remainder; /* of a window that did not fit into the last batch */

    /* The current batch: its windows, and the slots of their members in the same order. */
    uint32_t window_count;
    uint32_t pair_count;
    Window windows[BATCH_WINDOWS];
    uint32_t pair_slots[BATCH_PAIRS + ENTRY_PREFETCH_DISTANCE];
} PairCounter;

/* The largest slot_count, and one more for a write that is discarded. */
size_t get_slot_capacity(uint32_t node_count, uint32_t window, uint32_t max_hubs);

PairCounter *create_pair_counter(const PairInput *input, size_t sum_size);
void free_pair_counter(PairCounter *counter);

/* Discards all slots, and makes `node` the current node. */
void reset_pair_counter(PairCounter *counter, uint32_t node);

/*
 * Loads the current node's next batch, or returns false after the last. It prefetches the batch's
 * elements of `edge_data`, which has `element_size` bytes for each edge of `members`.
 */
bool load_pair_batch(PairCounter *counter, const void *edge_data, size_t element_size);

/* Makes `node` the current node, and counts all its pairs into sums of the type PairCount. */
void count_shared_hubs(PairCounter *counter, uint32_t node);

/* `node` must co-occur with the current node. */
static inline uint32_t get_slot(const PairCounter *counter, uint32_t node)
{
    return counter->entries[node].stamp - counter->first_stamp;
}

#endif
