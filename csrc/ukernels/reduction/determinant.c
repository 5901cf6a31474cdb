/* Determinants, by elimination with partial pivoting in float64. Each slice is a matrix whose side
 * is the scalar `a`, and the first list in scratch has room for one. */
#include <math.h>

#include "core/types.h"
#include "loops/axis.h"

/* Columns are eliminated so many at a time, so that the rest is read and written less often. */
enum { PANEL = 4 };

/* Subtracts from the end of a row its multiples of the panel's first `count` rows. */
ACL_INLINE void subtract_rows(int64_t count, double *row, const double *panel, int64_t n,
                              int64_t first, int64_t end) {
    double factors[PANEL];
    for (int64_t k = 0; k < count; k++) factors[k] = row[first + k];
    ACL_VECTORIZE
    for (int64_t j = end; j < n; j++) {
        double x = row[j];
        for (int64_t k = 0; k < count; k++) x -= factors[k] * panel[k * n + j];
        row[j] = x;
    }
}

ACL_INLINE void swap(double *restrict a, double *restrict b, int64_t count) {
    for (int64_t j = 0; j < count; j++) {
        const double x = a[j];
        a[j] = b[j], b[j] = x;
    }
}

static double eliminate(double *m, int64_t n) {
    double product = 1;
    int exponent = 0; /* Kept apart, so that only the result can overflow. */
    for (int64_t first = 0; first < n; first += PANEL) {
        const int64_t end = acl_min(first + PANEL, n);
        for (int64_t k = first; k < end; k++) {
            double *top = m + k * n, *best = top, largest = fabs(top[k]);
            for (double *row = top + n; row < m + n * n; row += n) {
                const double size = fabs(row[k]);
                best = size > largest ? row : best, largest = size > largest ? size : largest;
            }
            if (best != top) swap(top + first, best + first, n - first);
            double pivot = top[k];
            if (pivot == 0) return product * 0 + 0;
            for (double *row = top + n; row < m + n * n; row += n) {
                const double factor = row[k] /= pivot;
                for (int64_t j = 1; j < PANEL; j++) /* A fixed count, so that it is unrolled. */
                    if (k + j < end) row[k + j] -= factor * top[k + j];
            }
            const double size = fabs(product * pivot);
            if (!(size > 1e-200 && size < 1e200) && isfinite(product) && isfinite(pivot)) {
                int a, b;
                product = frexp(product, &a), pivot = frexp(pivot, &b), exponent += a + b;
            }
            product *= best == top ? pivot : -pivot;
        }
        for (int64_t i = first + 1; end < n && i < end; i++)
            subtract_rows(i - first, m + i * n, m + first * n, n, first, end);
        for (int64_t i = end; i < n; i++)
            subtract_rows(PANEL, m + i * n, m + first * n, n, first, end);
    }
    return exponent ? ldexp(product, exponent) : product;
}

#define DEFINE(token, T)                                                                           \
    static void token##_determinant(const acl_axis_block *b) {                                     \
        double *m = b->ranking;                                                                    \
        for (int64_t slice = 0; slice < b->slices; slice++) {                                      \
            const T *x = (const T *)b->src + slice * b->length;                                    \
            int has_nan = 0;                                                                       \
            for (int64_t i = 0; i < b->length; i++) m[i] = x[i], has_nan |= x[i] != x[i];          \
            ((T *)b->dst)[slice] = has_nan ? NAN : (T)eliminate(m, (int64_t)b->scalars->a);        \
        }                                                                                          \
    }
#define ROW(token, T) ACL_ROW(token, determinant, token##_determinant, .cost = 64)
#define TYPES(X)                                                                                   \
    X(fp32, float)                                                                                 \
    X(fp64, double)

TYPES(DEFINE)
ACL_TABLE(TYPES(ROW));
