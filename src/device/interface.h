/*
 * What a device does for the model. Matrices are row-major floats in the device's memory, and each
 * result is a fixed function of the inputs: no order of summation depends on timing or threads.
 */
#ifndef DPT_DEVICE_INTERFACE_H
#define DPT_DEVICE_INTERFACE_H

#include "device/kernel/kernels.h"

/* c [m × n] = a [m × k] · b [k × n], where a and b may be stored transposed. */
typedef struct {
    uint32_t m, n, k;
    const float *a;
    bool a_transposed;
    const float *b;
    bool b_transposed;
    float *c;
    bool accumulate;
    uint32_t batch; /* if set, this many products, with the matrices of each after the last's */
} Gemm;

typedef struct {
    uint32_t rows;
    uint32_t edges;
    const uint32_t *start;
    const uint32_t *column;
    const float *weight;
} Sparse;

/*
 * Lets the CPU round a product's input to bfloat16, which halves what each edge reads. The sums
 * stay in single precision. The width must be a multiple of this, unless the room is NULL.
 */
#define ROUNDED_ALIGNMENT 32

typedef struct {
    uint32_t rows;  /* of the input; 0 if `room` already holds it rounded */
    uint32_t *room; /* [rows × width / 2] */
} Rounding;

/* out [rows × width] = matrix · in, without the edges of the hidden folds. */
typedef struct {
    Sparse matrix;
    uint32_t hidden;
    int width;
    const float *in;
    float *out;
    bool accumulate;
    Rounding rounding;
} Spmm;

/* out[to[n]] += weight[n] · in[from[n]]. Without `from` it is n, and without `weight` it is 1. */
typedef struct {
    uint32_t count;
    const uint32_t *to;
    const uint32_t *from;
    const float *weight;
    int width;
    const float *in;
    float *out;
    uint32_t out_rows;
} Scatter;

/* Runs a kernel on each row, and adds the kernel's sums to sums [sum_count]. */
typedef struct {
    Kernel kernel;
    const void *arguments;
    uint32_t rows;
    int width;
    float *sums;
    int sum_count;
} Map;

typedef struct {
    bool exhausted; /* of memory */
    char text[200]; /* empty while all is well */
} Fault;

typedef struct OffloadTask OffloadTask; /* see tasks.h */

typedef struct {
    const char *name;
    bool is_host;         /* it works on the host's own memory */
    uint32_t scored_rows; /* how many rows of scores are best held at once */

    /* The first failure. Operations may run later, so it is current only after a copy. */
    const Fault *fault;

    size_t (*free_bytes)(void);
    void *(*allocate)(size_t bytes); /* zeroed; NULL after a fault */
    void (*release)(void *memory);
    void (*copy)(void *to, const void *from, size_t bytes); /* either may be on the host */
    void (*zero)(void *memory, size_t bytes);

    void (*gemm)(const Gemm *product);
    void (*spmm)(const Spmm *product);
    void (*scatter)(const Scatter *scatter);
    void (*map)(const Map *map);

    /* NULL on the CPU. Returns false and sets `failure`; a lack of memory leaves no fault. */
    bool (*run_task)(const OffloadTask *task, Fault *failure);
} Device;

#define GPU_SCORED_ROWS (1u << 17)

/* From this size on, several threads move a copy between the host and the GPU. */
constexpr size_t MIN_STAGED_BYTES = 8 << 20;

/*
 * The CUDA library's one export. It returns a device whose fault says why, if it cannot be used.
 * The number in the name changes with this interface, a task or a kernel's arguments.
 */
#define CUDA_ENTRY_POINT dpt_cuda_device_8
typedef const Device *CudaEntryPoint(void);

#endif
