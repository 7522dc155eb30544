/*
 * An in-place sort with its comparison inlined, which qsort cannot do. Define these and include
 * the file, once per element type:
 *
 *   SORT_NAME      the function to make: void SORT_NAME(SORT_TYPE *, size_t, SORT_CONTEXT)
 *   SORT_TYPE      the element
 *   SORT_CONTEXT   the type of a value handed on to the comparison
 *   SORT_BEFORE    bool SORT_BEFORE(const SORT_TYPE *, const SORT_TYPE *, SORT_CONTEXT)
 *
 * Without the last two, it sorts numbers in rising order and ignores the context.
 */
#include <stddef.h>

#include "util/random.h"

#ifndef SORT_BEFORE
#define SORT_CONTEXT int
#define SORT_BEFORE(a, b, context) (*(a) < *(b))
#endif

/* Quicksort. Hashed pivots keep ordered and patterned input from being its worst case. */
static void SORT_NAME(SORT_TYPE *values, size_t count, SORT_CONTEXT context)
{
    while (count > 16) {
        SORT_TYPE pivot = values[random_bits(count, 0) % (count - 1)];
        size_t low = 0;
        size_t high = count - 1;

        for (;; low++, high--) {
            while (SORT_BEFORE(&values[low], &pivot, context))
                low++;
            while (SORT_BEFORE(&pivot, &values[high], context))
                high--;
            if (low >= high)
                break;

            SORT_TYPE moved = values[low];

            values[low] = values[high];
            values[high] = moved;
        }

        size_t left = high + 1;

        if (left < count - left) {
            SORT_NAME(values, left, context);
            values += left;
            count -= left;
        } else {
            SORT_NAME(values + left, count - left, context);
            count = left;
        }
    }
    for (size_t next = 1; next < count; next++) {
        SORT_TYPE moved = values[next];
        size_t place = next;

        for (; place > 0 && SORT_BEFORE(&moved, &values[place - 1], context); place--)
            values[place] = values[place - 1];
        values[place] = moved;
    }
}

#undef SORT_NAME
#undef SORT_TYPE
#undef SORT_CONTEXT
#undef SORT_BEFORE
