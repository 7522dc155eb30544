/* The CPU as a device: OpenMP threads over SIMD loops and single-threaded OpenBLAS. */
#ifndef DPT_DEVICE_CPU_CPU_H
#define DPT_DEVICE_CPU_CPU_H

#include "device/interface.h"
#include "util/simd.h"

const Device *get_cpu_device(void);

/* Adds `count` arrays of `size` floats, which lie `stride` apart, to `total` in their order. */
void add_partial_sums(float *total, const float *partials, uint32_t count, size_t size,
                      size_t stride);

/* To and from the layout of a Rounding. `count` is a multiple of ROUNDED_ALIGNMENT. */
void round_to_bfloat16(const float *values, size_t count, uint32_t *rounded);
void expand_bfloat16(const uint32_t *rounded, size_t count, float *values);

#endif
