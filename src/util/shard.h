/*
 * Divides rows among the threads, for loops that scatter into them. Each thread reads all of the
 * input in order and keeps what falls into its shard: reading is cheap beside the scattered writes,
 * and no sum depends on the number of threads. Only for code built with OpenMP.
 */
#ifndef DPT_UTIL_SHARD_H
#define DPT_UTIL_SHARD_H

#include <omp.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t first;
    uint32_t count;
} Shard;

static inline Shard get_thread_shard(uint32_t row_count)
{
    uint32_t count = row_count / (uint32_t)omp_get_num_threads() + 1;

    return (Shard){count * (uint32_t)omp_get_thread_num(), count};
}

static inline bool is_in_shard(Shard shard, uint32_t row)
{
    return row - shard.first < shard.count;
}

#endif
