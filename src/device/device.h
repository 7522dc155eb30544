/* The model's handle on a device: memory by arena, and copies that raise the device's faults. */
#ifndef DPT_DEVICE_DEVICE_H
#define DPT_DEVICE_DEVICE_H

#include "device/interface.h"
#include "format/csr.h"

typedef struct ArenaBlock ArenaBlock;

/* Device memory that is released together. */
typedef struct {
    const Device *device;
    ArenaBlock *blocks;
} Arena;

/* Zeroed. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
float *arena_matrix(Arena *arena, size_t rows, size_t width);
void *arena_upload(Arena *arena, const void *host, size_t count, size_t size);

/* Has room only where the device would use it. */
Rounding arena_rounding(Arena *arena, uint32_t rows, int width);

/* These take over memory from host_alloc; the CPU keeps it where it is. */
void *arena_adopt(Arena *arena, void *host, size_t count, size_t size);
Sparse arena_adopt_csr(Arena *arena, Csr matrix);

void arena_release(Arena *arena);

void device_copy(const Device *device, void *to, const void *from, size_t bytes);
float device_read(const Device *device, const float *value);

/* A copy in memory from host_alloc. */
float *device_download(const Device *device, const float *from, size_t count);

void device_zero(const Device *device, float *matrix, size_t rows, size_t width);
void device_map(const Device *device, Kernel kernel, const void *arguments, uint32_t rows,
                int width);
void device_reduce(const Device *device, Kernel kernel, const void *arguments, uint32_t rows,
                   int width, float *sums, int sum_count);

#endif
