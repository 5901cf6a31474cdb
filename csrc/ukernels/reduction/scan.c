/* Cumulative sums. A nonzero scalar `a` puts a zero before each. fp32 is added up in float64. */
#include "core/types.h"
#include "loops/axis.h"

enum { COLUMNS = 512 };

/* Adds rows of fp32 to their totals, and returns how many columns it did. On Arm the compiler's own
 * loop does as well; for AVX2 it would convert half vectors. */
#if defined(ACL_TARGET_IS_avx2)
#include <immintrin.h>

ACL_INLINE int64_t scan_fours(int rows, const void *x, void *out, void *totals, int64_t columns,
                              int64_t inner) {
    int64_t c = 0;
    for (; c + 4 <= columns; c += 4) {
        __m256d total = _mm256_loadu_pd((double *)totals + c);
        ACL_UNROLL
        for (int r = 0; r < rows; r++) {
            total = _mm256_add_pd(total,
                                  _mm256_cvtps_pd(_mm_loadu_ps((const float *)x + r * inner + c)));
            _mm_storeu_ps((float *)out + r * inner + c, _mm256_cvtpd_ps(total));
        }
        _mm256_storeu_pd((double *)totals + c, total);
    }
    return c;
}
#else
#define scan_fours(...) 0
#endif

/* Along a contiguous axis, only one addition in four waits for the running total. */
#define SCAN(T, Total)                                                                             \
    ACL_INLINE void T##_scan_run(const T *restrict x, T *restrict out, int64_t length) {           \
        Total total = -(Total)0;                                                                   \
        int64_t i = 0;                                                                             \
        for (; sizeof(T) == 4 && i + 4 <= length; i += 4) {                                        \
            const Total one = x[i], two = one + x[i + 1], three = two + x[i + 2];                  \
            out[i] = (T)(total + one), out[i + 1] = (T)(total + two);                              \
            out[i + 2] = (T)(total + three);                                                       \
            out[i + 3] = (T)(total += three + x[i + 3]);                                           \
        }                                                                                          \
        for (; i < length; i++) out[i] = (T)(total += x[i]);                                       \
    }                                                                                              \
    ACL_INLINE void T##_scan_rows(int rows, const T *x, T *out, Total *totals, int64_t columns,    \
                                  int64_t inner) {                                                 \
        const int64_t done =                                                                       \
            sizeof(T) == 4 ? scan_fours(rows, x, out, totals, columns, inner) : 0;                 \
        ACL_VECTORIZE                                                                              \
        for (int64_t c = done; c < columns; c++) {                                                 \
            Total total = totals[c];                                                               \
            ACL_UNROLL                                                                             \
            for (int r = 0; r < rows; r++) out[r * inner + c] = (T)(total += x[r * inner + c]);    \
            totals[c] = total;                                                                     \
        }                                                                                          \
    }                                                                                              \
    ACL_INLINE void T##_scan_columns(const T *x, T *out, int64_t length, int64_t columns,          \
                                     int64_t inner) {                                              \
        _Alignas(32) Total totals[COLUMNS];                                                        \
        for (int64_t c = 0; c < columns; c++) totals[c] = -(Total)0;                               \
        int64_t i = 0;                                                                             \
        for (; i + 4 <= length; i += 4, x += 4 * inner, out += 4 * inner)                          \
            T##_scan_rows(4, x, out, totals, columns, inner);                                      \
        for (; i < length; i++, x += inner, out += inner)                                          \
            T##_scan_rows(1, x, out, totals, columns, inner);                                      \
    }                                                                                              \
    ACL_INLINE void T##_scan_short(int length, const acl_axis_block *b) {                          \
        const T *restrict x = (const T *)b->src;                                                   \
        T *restrict out = (T *)b->dst;                                                             \
        for (int64_t i = 0, end = b->slices * length; i < end; i += length)                        \
            T##_scan_run(x + i, out + i, length);                                                  \
    }                                                                                              \
    static void T##_scan(const acl_axis_block *b) {                                                \
        const int64_t lead = b->scalars->a != 0, length = b->length, inner = b->inner;             \
        if (inner == 1 && !lead && length >= 2 && length <= 4) {                                   \
            if (length == 2) T##_scan_short(2, b);                                                 \
            if (length == 3) T##_scan_short(3, b);                                                 \
            if (length == 4) T##_scan_short(4, b);                                                 \
            return;                                                                                \
        }                                                                                          \
        for (int64_t slice = 0; slice < b->slices; slice++) {                                      \
            const T *x = (const T *)b->src + slice * length * inner;                               \
            T *out = (T *)b->dst + (slice * (length + lead) + lead) * inner;                       \
            if (lead) memset(out - inner, 0, b->columns * sizeof(T));                              \
            if (inner == 1) T##_scan_run(x, out, length);                                          \
            for (int64_t c = 0; inner > 1 && c < b->columns; c += COLUMNS)                         \
                T##_scan_columns(x + c, out + c, length, acl_min(COLUMNS, b->columns - c), inner); \
        }                                                                                          \
    }

SCAN(fp32, double)
SCAN(fp64, double)
SCAN(u64, uint64_t)
ACL_TABLE(ACL_ROW(fp32, cumulative_sum, fp32_scan, .cost = 12)
              ACL_ROW(fp64, cumulative_sum, fp64_scan, .cost = 24)
                  ACL_ROW(u64, cumulative_sum, u64_scan, .cost = 10));
