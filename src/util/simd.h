/* Eight floats at once, in portable C, with copies for AVX2 and AVX-512 chosen at run time. */
#ifndef DPT_UTIL_SIMD_H
#define DPT_UTIL_SIMD_H

#include <stdbool.h>
#include <stdint.h>

#include "util/host.h"

#define SIMD_WIDTH 8
/* PostgreSQL's allocator does not align to vectors, so these types must not assume it. */
typedef float Float8 __attribute__((vector_size(4 * SIMD_WIDTH), aligned(4), may_alias));
typedef int32_t Int32x8 __attribute__((vector_size(4 * SIMD_WIDTH), aligned(4), may_alias));

/* A pointer to elements that are given as for an array, so by their names too. */
#define FLOAT8_OF(...) ((const Float8 *)(const float[SIMD_WIDTH]){__VA_ARGS__})

/* Helpers take pointers: how vectors are passed by value depends on the instruction set. */
#define SIMD_INLINE static inline __attribute__((always_inline))

typedef enum {
    SIMD_PORTABLE,
    SIMD_AVX2,
    SIMD_AVX512
} SimdLevel;

/* The tests lower it, to run the narrower copies on any machine. */
extern SimdLevel max_simd_level;

#ifdef __x86_64__
#define FOR_AVX2 __attribute__((target("avx2,fma")))
#define FOR_AVX512 __attribute__((target("avx512f,avx512vl,avx512dq,avx512bw,avx2,fma")))
#define CPU_HAS(feature) __builtin_cpu_supports(feature)
#else
#define FOR_AVX2
#define FOR_AVX512
#define CPU_HAS(feature) false
#endif

/* AVX-512 lowers the clock of the processors that lack VBMI2, so they get the copies for AVX2. */
static inline SimdLevel get_simd_level(void)
{
    if (max_simd_level >= SIMD_AVX512 && CPU_HAS("avx512vl") && CPU_HAS("avx512dq") &&
        CPU_HAS("avx512bw") && CPU_HAS("avx512vbmi2"))
        return SIMD_AVX512;
    if (max_simd_level >= SIMD_AVX2 && CPU_HAS("avx2") && CPU_HAS("fma"))
        return SIMD_AVX2;
    return SIMD_PORTABLE;
}

/* Defines `static void name`, which runs the SIMD_INLINE function name_simd at get_simd_level().
 * `parameters` is that function's parameter list, and `arguments` has the parameters' names. Both
 * are in parentheses. */
#define SIMD_DISPATCH(name, parameters, arguments)                                                 \
    FOR_AVX512 static void name##_avx512 parameters                                                \
    {                                                                                              \
        name##_simd arguments;                                                                     \
    }                                                                                              \
    FOR_AVX2 static void name##_avx2 parameters                                                    \
    {                                                                                              \
        name##_simd arguments;                                                                     \
    }                                                                                              \
    static void name##_portable parameters                                                         \
    {                                                                                              \
        name##_simd arguments;                                                                     \
    }                                                                                              \
    static void name parameters                                                                    \
    {                                                                                              \
        SimdLevel level = get_simd_level();                                                        \
                                                                                                   \
        if (level == SIMD_AVX512)                                                                  \
            name##_avx512 arguments;                                                               \
        else if (level == SIMD_AVX2)                                                               \
            name##_avx2 arguments;                                                                 \
        else                                                                                       \
            name##_portable arguments;                                                             \
    }

SIMD_INLINE void apply_relu(Float8 *x)
{
    *x = (Float8)((Int32x8)*x & ~((Int32x8)*x >> 31));
}

/* For elements that are not negative, whose bits compare as integers do. */
SIMD_INLINE void apply_max(Float8 *x, const Float8 *floor)
{
    Int32x8 excess = (Int32x8)*floor - (Int32x8)*x;

    *x = (Float8)((Int32x8)*x + (excess & ~(excess >> 31)));
}

/* log2(1 + x), exact at powers of two and linear between them, which is all that an input needs. */
SIMD_INLINE void approximate_log2(Float8 *x)
{
    *x = __builtin_convertvector((Int32x8)(*x + 1.0f) - 0x3f800000, Float8) * 0x1p-23f;
}

/* 1 / √x, or 0 for a element that is too small to invert. */
SIMD_INLINE void apply_inverse_sqrt(Float8 *x)
{
    for (int element = 0; element < SIMD_WIDTH; element++)
        (*x)[element] = (*x)[element] > 1e-30f ? 1 / __builtin_sqrtf((*x)[element]) : 0;
}

SIMD_INLINE float sum_float8(const Float8 *x)
{
    return (((*x)[0] + (*x)[4]) + ((*x)[2] + (*x)[6])) +
           (((*x)[1] + (*x)[5]) + ((*x)[3] + (*x)[7]));
}

#endif
