/* Reductions of fp32, and the extremes of integers of up to 32 bits. */
#include "ukernels/reduction/scalar_reduce.h"

#include "ukernels/elementwise/integer.h"
#include "ukernels/reduction/reduce.h"
#include "ukernels/reduction/search.h"

ACL_INLINE void reduce_vector(reduction kind, int rows, bool first, const char *p, int64_t stride,
                              float *out, int64_t count) {
    vf32 x = rows == 1 ? term(kind, p, count) : two_terms(kind, p, stride, count);
    if (rows == 4) x = merge(kind, x, two_terms(kind, p + 2 * stride, stride, count));
    v_store_some(out, merge(kind, x, first ? neutral(kind) : v_load_some(out, count)), count);
}

ACL_INLINE void reduce_rows(reduction kind, int rows, int64_t row, acl_reduce_block b) {
    const char *p = b.src + row * b.stride;
    float *out = b.dst;
    int64_t c = 0;
    for (; c + v_lanes() <= b.columns; c += v_lanes())
        reduce_vector(kind, rows, row == 0, p + 4 * c, b.stride, out + c, V_ALL);
    if (c < b.columns)
        reduce_vector(kind, rows, row == 0, p + 4 * c, b.stride, out + c, b.columns - c);
}

ACL_INLINE void reduce(reduction kind, acl_reduce_block b) {
    if (b.along) {
        for (int64_t c = 0; c < b.columns; c++)
            ((float *)b.dst)[c] = reduce_run(kind, (const fp32 *)(b.src + c * b.stride), b.length);
        return;
    }
    int64_t row = 0;
    for (; row + 4 <= b.length; row += 4) reduce_rows(kind, 4, row, b);
    for (; row < b.length; row++) reduce_rows(kind, 1, row, b);
}

static void fp32_reduce_sum(const acl_reduce_block *b) { reduce(SUM, *b); }
static void fp32_reduce_sum_of_squares(const acl_reduce_block *b) { reduce(SQUARES, *b); }
static void fp32_reduce_prod(const acl_reduce_block *b) { reduce(PRODUCT, *b); }
static void fp32_reduce_min(const acl_reduce_block *b) { reduce(LEAST, *b); }
static void fp32_reduce_max(const acl_reduce_block *b) { reduce(GREATEST, *b); }

#define DEFINE(T, U) EXTREMES_DEFINE(T, 1) SCALAR_FIND(T, find) ARG_DEFINE(T)
#define ROWS(T, U) EXTREMES_ROWS(T, sizeof(T) * 0.4f) ARG_ROWS(T, 2)

ARG_REDUCTIONS(fp32)
NARROW_INTEGERS(DEFINE)
ACL_TABLE(TOTALS_ROWS(fp32, 1.5f) EXTREMES_ROWS(fp32, 1.5f) ARG_ROWS(fp32, 2)
              NARROW_INTEGERS(ROWS));
