/*
 * The history as user × item matrices, in which a user's events on one item make one edge. Each
 * row is in the order of time, and a weight is the number of the row's edges that are earlier.
 * `behaviors` has one bit for each behavior to include.
 */
#ifndef DPT_TRAIN_DATA_USER_ITEMS_H
#define DPT_TRAIN_DATA_USER_ITEMS_H

#include "format/csr.h"
#include "format/history.h"

/* Sets matrices[b] for each included behavior b. An edge has the time of its first event. */
void build_edges_by_behavior(const History *history, uint32_t behaviors, Csr *matrices);

/* The same for one behavior. */
Csr build_behavior_edges(const History *history, uint32_t behavior);

/* One matrix for all included behaviors. `*times` gets the time of each edge's last event. */
Csr build_merged_edges(const History *history, uint32_t behaviors, double **times);

#endif
