/* Attention's two products for a few queries, which read each key and value once, where it lies.
 * They are bound by memory, so each fetches the rows that the other will read next. */
#pragma once

#include "simd/sums.h"
#include "ukernels/reduction/rows.h"

/* Each query has four sums and one operand in registers. */
#if defined(ACL_TARGET_IS_avx512) || defined(__aarch64__)
enum { DIRECT_ROWS = 4 };
#else
enum { DIRECT_ROWS = 3 };
#endif

/* Rows of floats, or of keys or values. The stride is in bytes. */
typedef struct {
    char *first;
    int64_t stride, count, length;
} direct_rows;

ACL_INLINE float *floats_at(direct_rows rows, int64_t row) {
    return (float *)(rows.first + row * rows.stride);
}

/* Into L2, which on Zen 4 and 5 keeps more lines in flight than L1 does. */
ACL_INLINE void fetch_bytes(const char *start, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i += ACL_CACHE_LINE) __builtin_prefetch(start + i, 0, 2);
}

/* SVE vectors cannot sit in arrays, so each query's sums have names. */
#define EACH_QUERY(F) F(0) F(1) F(2) F(3)
#define NEW_SUMS(r) vf32 a##r = v_zero(), b##r = a##r, c##r = a##r, d##r = a##r;

/* Each row of scores is written to a multiple of four. */
ACL_INLINE void score_rows(int rows, vstorage storage, direct_rows queries, direct_rows keys,
                           direct_rows scores, direct_rows fetched) {
    const int64_t last = keys.count - 1, size = v_storage_size(storage);
    for (int64_t j = 0; j <= last; j += 4) {
        const void *k0 = floats_at(keys, j), *k1 = floats_at(keys, acl_min(j + 1, last));
        const void *k2 = floats_at(keys, acl_min(j + 2, last));
        const void *k3 = floats_at(keys, acl_min(j + 3, last));
        for (int64_t row = j; row < acl_min(j + 4, fetched.count); row++)
            fetch_bytes(fetched.first + row * fetched.stride, fetched.length * size);
        EACH_QUERY(NEW_SUMS)
#define SCORE(r)                                                                                   \
    if (r < rows) {                                                                                \
        const vf32 q = v_load_some(floats_at(queries, r) + i, lanes);                              \
        a##r = v_fma(q, x0, a##r), b##r = v_fma(q, x1, b##r);                                      \
        c##r = v_fma(q, x2, c##r), d##r = v_fma(q, x3, d##r);                                      \
    }
        V_FOR_EACH(i, lanes, keys.length, {
            const vf32 x0 = v_load_as(storage, k0, i, lanes), x1 = v_load_as(storage, k1, i, lanes);
            const vf32 x2 = v_load_as(storage, k2, i, lanes), x3 = v_load_as(storage, k3, i, lanes);
            EACH_QUERY(SCORE)
        });
#define STORE_SCORES(r)                                                                            \
    if (r < rows) v_store_four_sums(floats_at(scores, r) + j, a##r, b##r, c##r, d##r);
        EACH_QUERY(STORE_SCORES)
    }
}

ACL_INLINE void add_into(float *out, vf32 sum, int64_t lanes) {
    v_store_some(out, v_add(sum, v_load_some(out, lanes)), lanes);
}

/* From `column` on: four whole vectors if `is_wide`, or else one of so many lanes. */
ACL_INLINE void blend_columns(int rows, vstorage storage, bool is_wide, int64_t lanes,
                              int64_t column, direct_rows weights, direct_rows values,
                              direct_rows out, direct_rows fetched) {
    const int64_t n = v_lanes(), size = v_storage_size(storage);
    EACH_QUERY(NEW_SUMS)
    for (int64_t j = 0; j < values.count; j++) {
        const char *value = values.first + j * values.stride + column * size;
        if (j < fetched.count)
            fetch_bytes(fetched.first + j * fetched.stride + column * size,
                        (is_wide ? 4 : 1) * n * size);
        const vf32 x0 = v_load_as(storage, value, 0, lanes);
        const vf32 x1 = is_wide ? v_load_as(storage, value, n, V_ALL) : x0;
        const vf32 x2 = is_wide ? v_load_as(storage, value, 2 * n, V_ALL) : x0;
        const vf32 x3 = is_wide ? v_load_as(storage, value, 3 * n, V_ALL) : x0;
#define BLEND(r)                                                                                   \
    if (r < rows) {                                                                                \
        const vf32 w = v_set(floats_at(weights, r)[j]);                                            \
        a##r = v_fma(x0, w, a##r), b##r = v_fma(x1, w, b##r);                                      \
        c##r = v_fma(x2, w, c##r), d##r = v_fma(x3, w, d##r);                                      \
    }
        EACH_QUERY(BLEND)
    }
#define STORE_BLEND(r)                                                                             \
    if (r < rows) {                                                                                \
        float *sums = floats_at(out, r) + column;                                                  \
        add_into(sums, a##r, lanes);                                                               \
        if (is_wide) add_into(sums + n, b##r, V_ALL);                                              \
        if (is_wide) add_into(sums + 2 * n, c##r, V_ALL);                                          \
        if (is_wide) add_into(sums + 3 * n, d##r, V_ALL);                                          \
    }
    EACH_QUERY(STORE_BLEND)
}

ACL_INLINE void blend_rows(int rows, vstorage storage, direct_rows weights, direct_rows values,
                           direct_rows out, direct_rows fetched) {
    const int64_t n = v_lanes(), length = values.length;
    int64_t column = 0;
    for (; column + 4 * n <= length; column += 4 * n)
        blend_columns(rows, storage, true, V_ALL, column, weights, values, out, fetched);
    for (; column + n <= length; column += n)
        blend_columns(rows, storage, false, V_ALL, column, weights, values, out, fetched);
    if (column < length)
        blend_columns(rows, storage, false, length - column, column, weights, values, out, fetched);
}

/* Makes the number of rows and the storage constants. */
#define FOR_ROWS(rows, F, ...)                                                                     \
    switch (rows) {                                                                                \
    case 1: F(1, __VA_ARGS__); break;                                                              \
    case 2: F(2, __VA_ARGS__); break;                                                              \
    case 3: F(3, __VA_ARGS__); break;                                                              \
    default: F(DIRECT_ROWS, __VA_ARGS__);                                                          \
    }

static void score_directly(bool is_half, direct_rows queries, direct_rows keys, direct_rows scores,
                           direct_rows fetched) {
    if (is_half) {
        FOR_ROWS(queries.count, score_rows, V_FP16, queries, keys, scores, fetched)
    } else {
        FOR_ROWS(queries.count, score_rows, V_FP32, queries, keys, scores, fetched)
    }
}

/* Adds the weighted values to `out`. */
static void blend_directly(bool is_half, direct_rows weights, direct_rows values, direct_rows out,
                           direct_rows fetched) {
    if (is_half) {
        FOR_ROWS(out.count, blend_rows, V_FP16, weights, values, out, fetched)
    } else {
        FOR_ROWS(out.count, blend_rows, V_FP32, weights, values, out, fetched)
    }
}
