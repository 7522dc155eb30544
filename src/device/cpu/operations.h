/*
 * The CPU's implementations of the operations in device/interface.h. Each divides its rows into
 * blocks that depend on the job alone, never on the thread count, so that sums keep their order.
 */
#ifndef DPT_DEVICE_CPU_OPERATIONS_H
#define DPT_DEVICE_CPU_OPERATIONS_H

#include "device/interface.h"

/* Rows of the default width get loops of their own, which the compiler unrolls. */
constexpr int DEFAULT_WIDTH = 32;

constexpr uint32_t MIN_BLOCK_ROWS = 128;

static inline uint32_t count_blocks(uint32_t row_count, uint32_t block_rows)
{
    return (uint32_t)(((uint64_t)row_count + block_rows - 1) / block_rows);
}

void cpu_multiply_dense(const Gemm *product);
void cpu_multiply_sparse(const Spmm *product);
void cpu_scatter_rows(const Scatter *scatter);
void cpu_map_rows(const Map *map);

#endif
