/* Counts relation graphs that keep every edge, and writes them as format/packed_relations.h says.
 */
#ifndef DPT_TRAIN_RELATIONS_UNCUT_GRAPHS_H
#define DPT_TRAIN_RELATIONS_UNCUT_GRAPHS_H

#include "format/csr.h"

/* `by_user` is the behavior's matrix from train/data/user_items.h, and `timed` is as in Shape. */
void write_uncut_graphs(FILE *file, uint32_t behavior, const Csr *by_user, bool timed);

#endif
