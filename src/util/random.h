/*
 * Counter-based random numbers. A draw depends only on its key and counter, so neither the thread
 * count nor the device changes it. Compiles as C and as CUDA.
 */
#ifndef DPT_UTIL_RANDOM_H
#define DPT_UTIL_RANDOM_H

#include <stdint.h>

#ifdef __CUDACC__
#define PORTABLE static inline __host__ __device__
#else
#define PORTABLE static inline
#endif

/* SplitMix64's output function. The result also serves as the key of a further stream. */
PORTABLE uint64_t random_bits(uint64_t key, uint64_t counter)
{
    uint64_t bits = key + (counter + 1) * 0x9e3779b97f4a7c15u;

    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

/* In [0, bound). */
PORTABLE uint32_t random_below(uint64_t key, uint64_t counter, uint32_t bound)
{
    return (uint32_t)(((random_bits(key, counter) >> 32) * bound) >> 32);
}

/* In [0, 1). */
PORTABLE float random_unit(uint64_t key, uint64_t counter)
{
    return (float)(random_bits(key, counter) >> 40) / 16777216.0f;
}

/* A key of its own for each purpose that a seed serves. */
static inline uint64_t random_key(uint64_t seed, const char *purpose)
{
    for (; *purpose; purpose++)
        seed = random_bits(seed, (unsigned char)*purpose);
    return seed;
}

#endif
