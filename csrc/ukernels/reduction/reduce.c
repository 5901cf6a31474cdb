/* Reductions of fp32, and the extremes of integers of up to 32 bits. */
#include "ukernels/reduction/scalar_reduce.h"

#include "ukernels/elementwise/integer.h"
#include "ukernels/reduction/reduce.h"
#include "ukernels/reduction/search.h"

/* Up to so many columns, each vector of them goes down all the rows in a register. */
enum { NARROW_BLOCK = 64 };

ACL_INLINE vf32 terms(reduction kind, int rows, const char *p, int64_t stride, int64_t count) {
    const vf32 x = rows == 1 ? term(kind, p, count) : two_terms(kind, p, stride, count);
    return rows == 4 ? merge(kind, x, two_terms(kind, p + 2 * stride, stride, count)) : x;
}

ACL_INLINE void reduce_vector(reduction kind, int rows, bool first, const char *p, int64_t stride,
                              float *out, int64_t count) {
    const vf32 before = first ? neutral(kind) : v_load_some(out, count);
    v_store_some(out, merge(kind, terms(kind, rows, p, stride, count), before), count);
}

/* In the order of reduce_rows, since threads may cut a wide block into narrow ones. */
ACL_INLINE void reduce_down(reduction kind, acl_reduce_block b, int64_t column, int64_t count) {
    const char *p = b.src + 4 * column;
    vf32 total = neutral(kind);
    int64_t left = b.length;
    for (; left >= 4; left -= 4, p += 4 * b.stride)
        total = merge(kind, terms(kind, 4, p, b.stride, count), total);
    for (; left > 0; left--, p += b.stride) total = merge(kind, term(kind, p, count), total);
    v_store_some((float *)b.dst + column, total, count);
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

ACL_INLINE void reduce_once(reduction kind, acl_reduce_block b) {
    if (b.along) {
        for (int64_t c = 0; c < b.columns; c++)
            ((float *)b.dst)[c] = reduce_run(kind, (const fp32 *)(b.src + c * b.stride), b.length);
        return;
    }
    int64_t row = 0;
    for (; row + 4 <= b.length; row += 4) reduce_rows(kind, 4, row, b);
    for (; row < b.length; row++) reduce_rows(kind, 1, row, b);
}

/* Runs a statement for each vector of a narrow block's columns, and of its repeats. */
#define FOR_EACH_NARROW(b, column, count, statement)                                               \
    do {                                                                                           \
        int64_t column = 0;                                                                        \
        for (const int64_t count = V_ALL; column + v_lanes() <= b.columns; column += v_lanes())    \
            statement;                                                                             \
        const int64_t count = b.columns - column;                                                  \
        if (count) statement;                                                                      \
    } while (acl_repeat_reduction(&b, sizeof(float)))

ACL_INLINE bool is_narrow(acl_reduce_block b) { return !b.along && b.columns <= NARROW_BLOCK; }

ACL_INLINE void reduce(reduction kind, acl_reduce_block b) {
    if (is_narrow(b)) {
        FOR_EACH_NARROW(b, column, count, reduce_down(kind, b, column, count));
        return;
    }
    do reduce_once(kind, b);
    while (acl_repeat_reduction(&b, sizeof(float)));
}

ARG_REDUCTIONS(fp32)

ACL_INLINE void search(reduction kind, acl_reduce_block b) {
    if (is_narrow(b)) {
        FOR_EACH_NARROW(b, column, count, fp32_arg_down(kind, b, column, count));
        return;
    }
    do kind == LEAST ? fp32_argmin_once(b) : fp32_argmax_once(b);
    while (acl_repeat_reduction(&b, sizeof(float)));
}

static void fp32_argmin(const acl_reduce_block *b) { search(LEAST, *b); }
static void fp32_argmax(const acl_reduce_block *b) { search(GREATEST, *b); }
static void fp32_reduce_sum(const acl_reduce_block *b) { reduce(SUM, *b); }
static void fp32_reduce_sum_of_squares(const acl_reduce_block *b) { reduce(SQUARES, *b); }
static void fp32_reduce_prod(const acl_reduce_block *b) { reduce(PRODUCT, *b); }
static void fp32_reduce_min(const acl_reduce_block *b) { reduce(LEAST, *b); }
static void fp32_reduce_max(const acl_reduce_block *b) { reduce(GREATEST, *b); }

#define DEFINE(T, U) EXTREMES_DEFINE(T, 1) SCALAR_FIND(T, find) ARG_DEFINE(T)
#define ROWS(T, U) EXTREMES_ROWS(T, sizeof(T) * 0.4f) ARG_ROWS(T, 2)

NARROW_INTEGERS(DEFINE)
ACL_TABLE(TOTALS_ROWS(fp32, 1.5f) EXTREMES_ROWS(fp32, 1.5f) ARG_ROWS(fp32, 2)
              NARROW_INTEGERS(ROWS));
