/* The mean and variance of a row, without the cancellation that a large mean would bring. */
#pragma once

#include "ukernels/reduction/rows.h"

/* The mean is center + drift, where the drift is small beside the deviation. */
typedef struct {
    float center, drift, variance;
} v_moments;

/* The sums of x - center and of its square. */
ACL_INLINE void v_row_sums(vstorage storage, const void *x, int64_t length, float center,
                           double *sum, double *squares) {
    const int64_t lanes = v_lanes();
    const vf32 shift = v_set(center);
    *sum = *squares = 0;
    for (int64_t i = 0; i < length;) {
        const int64_t end = acl_min(length, i + V_SUM_BLOCK);
        vf32 s0 = v_zero(), s1 = s0, s2 = s0, s3 = s0, q0 = s0, q1 = s0, q2 = s0, q3 = s0;
#define V_ADD_DEVIATION(v, at, count)                                                              \
    {                                                                                              \
        const vf32 d = v_keep(v_sub(v_load_as(storage, x, at, count), shift), count, v_zero());    \
        s##v = v_add(s##v, d), q##v = v_fma(d, d, q##v);                                           \
    }
        for (; i + 4 * lanes <= end; i += 4 * lanes) {
            V_ADD_DEVIATION(0, i, V_ALL)
            V_ADD_DEVIATION(1, i + lanes, V_ALL)
            V_ADD_DEVIATION(2, i + 2 * lanes, V_ALL)
            V_ADD_DEVIATION(3, i + 3 * lanes, V_ALL)
        }
        for (; i + lanes <= end; i += lanes) V_ADD_DEVIATION(0, i, V_ALL)
        if (i < end) V_ADD_DEVIATION(1, i, end - i)
        i = end;
        *sum += v_reduce_add(v_add(v_add(s0, s1), v_add(s2, s3)));
        *squares += v_reduce_add(v_add(v_add(q0, q1), v_add(q2, q3)));
    }
}

ACL_INLINE float v_row_squares(vstorage storage, const void *x, int64_t length) {
    double sum, squares;
    v_row_sums(storage, x, length, 0, &sum, &squares);
    return (float)squares;
}

/* One pass about zero does for most rows. Where the mean outweighs the deviation, the sums are
 * taken again about that mean. */
ACL_INLINE v_moments v_row_moments(vstorage storage, const void *x, int64_t length) {
    const double share = 1.0 / (double)length;
    float center = 0;
    for (int attempt = 0;; attempt++) {
        double sum, squares;
        v_row_sums(storage, x, length, center, &sum, &squares);
        const double drift = sum * share, variance = squares * share - drift * drift;
        if (attempt == 2 || (drift * drift <= variance && variance < INFINITY))
            return (v_moments){center, (float)drift, variance < 0 ? 0 : (float)variance};
        center += (float)drift;
    }
}
