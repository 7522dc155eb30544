/* Builds each behavior's relation graphs among users and among items. */
#ifndef DPT_TRAIN_RELATIONS_RELATION_BUILD_H
#define DPT_TRAIN_RELATIONS_RELATION_BUILD_H

#include "format/relations.h"

/*
 * A cut graph counts at most this many pairs, so hubs cannot make it quadratic. The largest hubs
 * are sampled down to one common size until the pairs fit.
 */
#define BASE_PAIR_BUDGET 32000000u
#define PAIRS_PER_EDGE 24u
#define EDGES_AT_FULL_RATE 4000000u
#define PAIRS_PER_FURTHER_EDGE 8u

/* Fewer neighbors get proportionally fewer pairs for each edge. */
constexpr uint32_t NEIGHBORS_AT_FULL_RATE = 10;

/*
 * `by_user` is one behavior's matrix from train/data/user_items.h, and `timed` is as in Shape.
 * Keeps `neighbors` edges per node, or all of them for ALL_NEIGHBORS.
 */
Relations relations_build(const Csr *by_user, bool timed, int neighbors);

/* The same with another BASE_PAIR_BUDGET, so that a test can sample a small input. */
Relations relations_build_with_budget(const Csr *by_user, bool timed, int neighbors,
                                      uint64_t base_pair_count);

/* Builds and writes those of every behavior, one at a time. */
void relations_build_all(FILE *file, const History *history, int neighbors);

#endif
