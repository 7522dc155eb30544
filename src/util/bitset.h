/* Sets of small numbers, one bit each. The bits past the last number are zero. */
#ifndef DPT_UTIL_BITSET_H
#define DPT_UTIL_BITSET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t bitset_words(uint32_t size)
{
    return (size_t)size / 64 + 1;
}

static inline bool bitset_has(const uint64_t *set, uint32_t number)
{
    return set[number / 64] >> (number % 64) & 1;
}

static inline void bitset_add(uint64_t *set, uint32_t number)
{
    set[number / 64] |= UINT64_C(1) << (number % 64);
}

static inline void bitset_flip(uint64_t *set, uint32_t number)
{
    set[number / 64] ^= UINT64_C(1) << (number % 64);
}

/* Clears the bits past the last number. */
static inline void bitset_trim(uint64_t *set, uint32_t size)
{
    set[size / 64] &= (UINT64_C(1) << (size % 64)) - 1;
}

/* Each of these changes the first set. */
void bitset_intersect(uint64_t *set, const uint64_t *other, uint32_t size);
void bitset_unite(uint64_t *set, const uint64_t *other, uint32_t size);
void bitset_subtract(uint64_t *set, const uint64_t *other, uint32_t size);
void bitset_toggle(uint64_t *set, const uint64_t *other, uint32_t size);
void bitset_invert(uint64_t *set, uint32_t size);

uint32_t bitset_count(const uint64_t *set, uint32_t size);

/* Empties `set` into `numbers`, in ascending order. Returns their count. */
uint32_t bitset_drain(uint64_t *set, uint32_t size, uint32_t *numbers);

#endif
