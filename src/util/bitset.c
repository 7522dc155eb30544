#include "util/bitset.h"

#include "util/simd.h"

void bitset_intersect(uint64_t *set, const uint64_t *other, uint32_t size)
{
    for (size_t word = 0; word < bitset_words(size); word++)
        set[word] &= other[word];
}

void bitset_unite(uint64_t *set, const uint64_t *other, uint32_t size)
{
    for (size_t word = 0; word < bitset_words(size); word++)
        set[word] |= other[word];
}

void bitset_subtract(uint64_t *set, const uint64_t *other, uint32_t size)
{
    for (size_t word = 0; word < bitset_words(size); word++)
        set[word] &= ~other[word];
}

void bitset_toggle(uint64_t *set, const uint64_t *other, uint32_t size)
{
    for (size_t word = 0; word < bitset_words(size); word++)
        set[word] ^= other[word];
}

void bitset_invert(uint64_t *set, uint32_t size)
{
    for (size_t word = 0; word < bitset_words(size); word++)
        set[word] = ~set[word];
    bitset_trim(set, size);
}

SIMD_INLINE void count_bits_simd(const uint64_t *set, size_t words, uint32_t *count)
{
    uint32_t sum = 0;

    for (size_t word = 0; word < words; word++)
        sum += (uint32_t)__builtin_popcountll(set[word]);
    *count = sum;
}

/* Only the copies for newer processors have an instruction that counts bits. */
SIMD_DISPATCH(count_bits, (const uint64_t *set, size_t words, uint32_t *count), (set, words, count))

uint32_t bitset_count(const uint64_t *set, uint32_t size)
{
    uint32_t count;

    count_bits(set, bitset_words(size), &count);
    return count;
}

uint32_t bitset_drain(uint64_t *set, uint32_t size, uint32_t *numbers)
{
    uint32_t count = 0;

    for (uint32_t word = 0; word < bitset_words(size); word++)
        for (; set[word]; set[word] &= set[word] - 1)
            numbers[count++] = 64 * word + (uint32_t)__builtin_ctzll(set[word]);
    return count;
}
