#include "device/cpu/cpu.h"

#include "device/blas.h"
#include "device/cpu/operations.h"
#include "util/host.h"

constexpr size_t COPY_BLOCK_BYTES = 1 << 20;

static size_t get_free_bytes(void)
{
    return SIZE_MAX;
}

static void *allocate_memory(size_t bytes)
{
    return host_alloc(bytes, 1);
}

static void release_memory(void *memory)
{
    host_free(memory);
}

static void copy_memory(void *to, const void *from, size_t bytes)
{
#pragma omp parallel for if (bytes > COPY_BLOCK_BYTES)
    for (size_t offset = 0; offset < bytes; offset += COPY_BLOCK_BYTES)
        memcpy((char *)to + offset, (const char *)from + offset,
               MIN(COPY_BLOCK_BYTES, bytes - offset));
}

static void zero_memory(void *memory, size_t bytes)
{
#pragma omp parallel for if (bytes > COPY_BLOCK_BYTES)
    for (size_t offset = 0; offset < bytes; offset += COPY_BLOCK_BYTES)
        memset((char *)memory + offset, 0, MIN(COPY_BLOCK_BYTES, bytes - offset));
}

const Device *get_cpu_device(void)
{
    static const Fault no_fault;
    static const Device cpu = {.name = "cpu",
                               .is_host = true,
                               .scored_rows = 2048,
                               .fault = &no_fault,
                               .free_bytes = get_free_bytes,
                               .allocate = allocate_memory,
                               .release = release_memory,
                               .copy = copy_memory,
                               .zero = zero_memory,
                               .gemm = cpu_multiply_dense,
                               .spmm = cpu_multiply_sparse,
                               .scatter = cpu_scatter_rows,
                               .map = cpu_map_rows};

    blas_stop_threads();
    return &cpu;
}
