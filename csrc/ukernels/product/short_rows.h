/* Short rows share a page, and hardware prefetchers lose track of a walk across several at once. */
#pragma once

#include "core/loop.h"

/* In floats, and in rows. On Zen 5 this distance doubles the rate from memory, and only into L2. */
enum { SHORT_ROW = 256, ROWS_AHEAD = 32 };
/* In floats. A smaller matrix is likely to be in a cache, and then fetching only costs. */
enum { LARGE_MATRIX = 1 << 16 };

ACL_INLINE bool fetching_pays(int64_t rows, int64_t floats) {
    return floats <= SHORT_ROW && rows * floats >= LARGE_MATRIX;
}

/* Fetches, in order, the rows that lie some way after these. The stride is in bytes. */
ACL_INLINE void fetch_short_rows(const void *first, int64_t stride, int64_t rows, int64_t floats) {
    const char *row = (const char *)first + ROWS_AHEAD * stride;
    for (; rows > 0; rows--, row += stride)
        for (int64_t i = 0; i < floats; i += ACL_CACHE_LINE / sizeof(float))
            __builtin_prefetch(row + i * sizeof(float), 0, 2);
}
