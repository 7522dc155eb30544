/*
 * The bytes of a model, in blocks that all its versions share. A block's id comes from its content,
 * so storing what is there already writes nothing.
 */
#ifndef DPT_PG_STORE_BLOCKS_H
#define DPT_PG_STORE_BLOCKS_H

#include "utils/snapshot.h"

/* Returns the id. The caller holds the model's lock. */
int64 block_store(const char *model, const unsigned char *data, size_t bytes);

/* Cuts the data into blocks and stores each. Returns their `*count` ids, in order. */
int64 *blocks_store_all(const char *model, const unsigned char *data, size_t bytes, size_t *count);

size_t block_get_size(int64 id);

/* NULL when the block is missing or damaged. */
bytea *block_read(const char *model, int64 id, Snapshot snapshot);

/* Deletes the blocks that no part names. */
void blocks_collect(const char *model);

/* The same among the ids of a bigint[]. */
void blocks_delete_unused(const char *model, Datum ids);

#endif
