/*
 * The common subset of C and CUDA in which the row kernels are written. A row is a multiple of 16
 * floats wide. On the CPU one thread walks it a register at a time; on the GPU a team of threads
 * does, four floats each, and every thread of the team computes the row's scalars for itself. A
 * kernel therefore touches only the floats of its own Vec, and guards scalar sums with VEC_LEADER.
 */
#ifndef DPT_DEVICE_KERNEL_VEC_H
#define DPT_DEVICE_KERNEL_VEC_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ROW_ALIGNMENT 16

#ifdef __CUDACC__

#define KERNEL static __device__ __forceinline__
#define VEC_WIDTH 4
#define TEAM_SIZE 16
#define VEC_LEADER (threadIdx.x % TEAM_SIZE == 0)
#define EACH_VEC(k, width)                                                                         \
    for (int k = threadIdx.x % TEAM_SIZE * VEC_WIDTH; k < (width); k += TEAM_SIZE * VEC_WIDTH)

struct __align__(16) Vec {
    float element[VEC_WIDTH];
    __device__ float &operator[](int n)
    {
        return element[n];
    }
};

#define VEC_OPERATOR(op)                                                                           \
    KERNEL Vec operator op(Vec a, Vec b)                                                           \
    {                                                                                              \
        return {{a[0] op b[0], a[1] op b[1], a[2] op b[2], a[3] op b[3]}};                         \
    }                                                                                              \
    KERNEL Vec operator op(float a, Vec b)                                                         \
    {                                                                                              \
        return Vec                                                                                 \
        {                                                                                          \
            {                                                                                      \
                a, a, a, a                                                                         \
            }                                                                                      \
        }                                                                                          \
        op b;                                                                                      \
    }                                                                                              \
    KERNEL Vec operator op(Vec a, float b)                                                         \
    {                                                                                              \
        return a op Vec{{b, b, b, b}};                                                             \
    }                                                                                              \
    KERNEL void operator op## = (Vec & a, Vec b)                                                   \
    {                                                                                              \
        a = a op b;                                                                                \
    }

VEC_OPERATOR(+)
VEC_OPERATOR(-)
VEC_OPERATOR(*)
VEC_OPERATOR(/)

KERNEL float vec_sum(Vec a)
{
    unsigned team = 0xffffu << (threadIdx.x & TEAM_SIZE);
    float sum = (a[0] + a[1]) + (a[2] + a[3]);

    for (int distance = TEAM_SIZE / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(team, sum, distance);
    return sum;
}

KERNEL void sum_four_vecs(const Vec *vecs, float *sums)
{
    for (int n = 0; n < 4; n++)
        sums[n] = vec_sum(vecs[n]);
}

#else

#define KERNEL static inline __attribute__((always_inline))
#define VEC_WIDTH 8
#define VEC_LEADER true
/* NOLINTNEXTLINE(bugprone-macro-parentheses): k is declared here */
#define EACH_VEC(k, width) for (int k = 0; (k) < (width); (k) += VEC_WIDTH)

typedef float Vec __attribute__((vector_size(4 * VEC_WIDTH), aligned(4)));

KERNEL float vec_sum(Vec a)
{
    typedef float Four __attribute__((vector_size(16)));
    Four four = (Four){a[0], a[1], a[2], a[3]} + (Four){a[4], a[5], a[6], a[7]};

    return (four[0] + four[2]) + (four[1] + four[3]);
}

KERNEL Vec add_adjacent_elements(Vec a, Vec b)
{
    return __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) +
           __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
}

/* vec_sum of four at once, in half the instructions. */
KERNEL void sum_four_vecs(const Vec *vecs, float *sums)
{
    Vec halves = add_adjacent_elements(add_adjacent_elements(vecs[0], vecs[1]),
                                       add_adjacent_elements(vecs[2], vecs[3]));

    for (int n = 0; n < 4; n++)
        sums[n] = halves[n] + halves[n + 4];
}

#endif

/* The Vec of a row at column k. */
#define AT(row, k) (*(Vec *)((row) + (k)))
#define ROW(matrix, row, width) ((matrix) + (size_t)(row) * (width))

/* Sets each element of `result` to an expression in `element`; compilers turn it into vector code.
 */
#define SET_ELEMENTS(result, expression)                                                           \
    do {                                                                                           \
        float elements_[VEC_WIDTH] __attribute__((aligned(16)));                                   \
        SIMD_LOOP for (int element = 0; element < VEC_WIDTH; element++) elements_[element] =       \
            (expression);                                                                          \
        (result) = AT(elements_, 0);                                                               \
    } while (0)

#ifdef __CUDACC__
#define SIMD_LOOP _Pragma("unroll")
#else
#define SIMD_LOOP _Pragma("omp simd")
#endif

KERNEL Vec vec_zero(void)
{
    Vec zero = {0};

    return zero;
}

/* On the CPU, a gather waits for one cache miss after another unless it prefetches. */
KERNEL void prefetch_row(const float *row, int width)
{
#ifndef __CUDACC__
    for (int k = 0; k < width; k += ROW_ALIGNMENT)
        __builtin_prefetch(row + k);
#endif
}

KERNEL float row_dot(const float *a, const float *b, int width)
{
    Vec sum = vec_zero();

    EACH_VEC (k, width)
        sum += AT(a, k) * AT(b, k);
    return vec_sum(sum);
}

/* Within 2e-7 of e^x for |x| ≤ 80, and clamped beyond. Unlike expf, it vectorizes. */
KERNEL float quick_exp(float x)
{
    x = x < -80.0f ? -80.0f : x;
    x = x > 80.0f ? 80.0f : x;

    /* Adding 1.5 · 2^23 rounds to a whole number, which then stands in the low bits. */
    float shifted = x * 1.44269504f + 12582912.0f;
    float whole = shifted - 12582912.0f;
    float r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
    float low = 1.0f + r + r * r * (1.0f / 2 + r * (1.0f / 6));
    float high = 1.0f / 24 + r * (1.0f / 120) + r * r * (1.0f / 720);
    uint32_t bits;
    float power;

    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127u) << 23;
    memcpy(&power, &bits, sizeof bits);
    return power * (low + r * r * (r * r) * high);
}

KERNEL float sigmoid(float x)
{
    return 1.0f / (1.0f + quick_exp(-x));
}

/* −log σ(−x) */
KERNEL float softplus(float x)
{
    return x > 20.0f ? x : log1pf(quick_exp(x));
}

#endif
