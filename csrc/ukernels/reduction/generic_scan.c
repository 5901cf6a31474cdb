/* Cumulative products and log-sum-exps, in order and in the elements' own type. A nonzero scalar
 * `a` puts the result for no elements before each. */
#include <math.h>

#include "core/types.h"
#include "loops/axis.h"

#define MULTIPLY(a, b) ((a) * (b))

ACL_INLINE double log_add_exp(double a, double b) {
    if (a == b) return a + M_LN2; /* Also for two infinities. */
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

#define DEFINE(token, T, name, join, identity, cycles)                                             \
    static void token##_##name(const acl_axis_block *b) {                                          \
        const int64_t lead = b->scalars->a != 0, length = b->length, inner = b->inner;             \
        const int64_t columns = b->columns;                                                        \
        for (int64_t slice = 0; slice < b->slices; slice++) {                                      \
            const T *x = (const T *)b->src + slice * length * inner;                               \
            T *out = (T *)b->dst + (slice * (length + lead) + lead) * inner;                       \
            for (int64_t c = 0; lead && c < columns; c++) out[c - inner] = identity;               \
            if (inner == 1) {                                                                      \
                T total = identity;                                                                \
                for (int64_t i = 0; i < length; i++) out[i] = total = join(total, x[i]);           \
                continue;                                                                          \
            }                                                                                      \
            if (length) memcpy(out, x, columns * sizeof(T));                                       \
            for (int64_t row = inner; row < length * inner; row += inner) {                        \
                ACL_VECTORIZE                                                                      \
                for (int64_t c = row; c < row + columns; c++) out[c] = join(out[c - inner], x[c]); \
            }                                                                                      \
        }                                                                                          \
    }
#define ROW(token, T, name, join, identity, cycles)                                                \
    ACL_ROW(token, name, token##_##name, .cost = cycles)
#define SCANS(X)                                                                                   \
    X(fp32, float, cumulative_prod, MULTIPLY, 1, 16)                                               \
    X(fp64, double, cumulative_prod, MULTIPLY, 1, 20)                                              \
    X(u64, uint64_t, cumulative_prod, MULTIPLY, 1, 20)                                             \
    X(fp64, double, cumulative_log_sum_exp, log_add_exp, -INFINITY, 600)

SCANS(DEFINE)
ACL_TABLE(SCANS(ROW));
