/* Copies of arrays, in memory from host_alloc. */
#ifndef DPT_UTIL_COPY_H
#define DPT_UTIL_COPY_H

#include <string.h>

#include "util/host.h"

/* Returns `padded_count` elements of `size` bytes: the `count` of `data`, and then zeros. */
[[nodiscard]] static inline void *copy_padded_array(const void *data, size_t count,
                                                    size_t padded_count, size_t size)
{
    return memcpy(host_alloc(padded_count, size), data, count * size);
}

[[nodiscard]] static inline void *copy_array(const void *data, size_t count, size_t size)
{
    return copy_padded_array(data, count, count, size);
}

#endif
