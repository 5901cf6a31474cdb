/* From the positions of a block of points to their taps, whatever gave the positions and whatever
 * the type of the pixels. */
#pragma once

#include "loops/sample.h"
#include "simd/real.h"

enum { BLOCK = ACL_SAMPLE_BLOCK };

/* Row t has tap t of each point: its offset in elements, or INT32_MIN in a constant border, and its
 * weight. A position that is NaN has weights that are. `points` is a multiple of the lanes. */
typedef struct {
    int64_t points, count;
    int32_t (*offsets)[BLOCK];
    real (*weights)[BLOCK];
} point_taps;

ACL_INLINE vreal clamped(vreal x, int64_t size) {
    return v_clamp(x, v_set(0), v_set((real)(size - 1)));
}

/* Where a border other than a constant one finds the value of a position. */
ACL_INLINE vreal folded(int border, vreal x, int64_t size) {
    if (border == ACL_BORDER_NEAREST) return clamped(x, size);
    const bool about_edges = border == ACL_BORDER_MIRROR;
    const vreal margin = v_set(about_edges ? 0.5f : 0);
    const vreal period = v_set((real)(2 * acl_max(1, size - !about_edges)));
    const vreal distance = v_abs(v_add(x, margin));
    const vreal rest = v_sub(distance, v_mul(v_floor(v_div(distance, period)), period));
    return clamped(v_sub(v_min(rest, v_sub(period, rest)), margin), size);
}

/* Not fused, so that bytes come out the same on every instruction set. */
ACL_INLINE vreal horner(vreal sum, vreal x, real addend) {
    return v_add(v_mul(sum, x), v_set(addend));
}

/* Keys's kernel with a = -0.75, at distances up to 1 and from 1 to 2. */
ACL_INLINE vreal near_cubic(vreal d) {
    return horner(v_mul(horner(v_set(1.25f), d, -2.25f), d), d, 1);
}
ACL_INLINE vreal far_cubic(vreal d) {
    return horner(horner(horner(v_set(-0.75f), d, 3.75f), d, -6), d, 3);
}

ACL_INLINE vreal weight_of(int method, int tap, vreal share) {
    const vreal distance = tap < method / 2 ? share : v_sub(v_set(1), share);
    if (method == ACL_SAMPLE_LINEAR) return tap ? share : v_sub(v_set(1), share);
    return tap == 1 || tap == 2 ? near_cubic(distance) : far_cubic(v_add(distance, v_set(1)));
}

ACL_INLINE void taps_along(int method, const acl_sampler *sampler, int64_t size, int64_t points,
                           const real *positions, real (*indices)[BLOCK], real (*weights)[BLOCK]) {
    const int border = sampler->border;
    const bool folds_position = border != ACL_BORDER_CONSTANT && sampler->folds_position;
    const int tap_border = folds_position ? ACL_BORDER_NEAREST : border;
    for (int64_t i = 0; i < points; i += v_lanes()) {
        vreal x = v_load(positions + i);
        if (folds_position) x = folded(border, x, size);
        const vreal low = method == ACL_SAMPLE_NEAREST ? v_round(x) : v_floor(x);
        ACL_UNROLL
        for (int tap = 0; tap < method; tap++) {
            vreal index = v_add(low, v_set((real)(tap - (method == ACL_SAMPLE_CUBIC))));
            if (border != ACL_BORDER_CONSTANT) index = folded(tap_border, index, size);
            v_store(indices[tap] + i,
                    v_select(v_equal(index, clamped(index, size)), index, v_set(-1)));
            v_store(weights[tap] + i, method == ACL_SAMPLE_NEAREST
                                          ? v_select(v_equal(index, index), v_set(1), index)
                                          : weight_of(method, tap, v_sub(x, low)));
        }
    }
}

/* One tap for each point, at the first pixel and with a weight of 1. */
ACL_INLINE point_taps start_taps(int64_t points, void *offsets, void *weights) {
    const point_taps taps = {acl_ceil_div(points, v_lanes()) * v_lanes(), 1, offsets, weights};
    for (int64_t i = 0; i < taps.points; i++) taps.offsets[0][i] = 0, taps.weights[0][i] = 1;
    return taps;
}

/* Spreads each tap along one more axis. There are `taps->points` positions, in pixels. */
static inline void spread_taps(point_taps *taps, const acl_sampler *sampler, int axis,
                               const real *positions) {
    _Alignas(ACL_CACHE_LINE) real indices[ACL_SAMPLE_CUBIC][BLOCK],
        weights[ACL_SAMPLE_CUBIC][BLOCK];
    const int64_t size = sampler->axis[axis].size, points = taps->points, count = taps->count;
    const int32_t stride = (int32_t)sampler->axis[axis].stride;
    if (sampler->method == ACL_SAMPLE_NEAREST)
        taps_along(ACL_SAMPLE_NEAREST, sampler, size, points, positions, indices, weights);
    else if (sampler->method == ACL_SAMPLE_LINEAR)
        taps_along(ACL_SAMPLE_LINEAR, sampler, size, points, positions, indices, weights);
    else
        taps_along(ACL_SAMPLE_CUBIC, sampler, size, points, positions, indices, weights);
    /* Backwards, since the first rows are read to the end. */
    for (int64_t row = sampler->method * count - 1; row >= 0; row--) {
        const int64_t old = row % count, tap = row / count;
        const int32_t *old_offsets = taps->offsets[old];
        const real *old_weights = taps->weights[old];
        int32_t *new_offsets = taps->offsets[row];
        real *new_weights = taps->weights[row];
        ACL_VECTORIZE
        for (int64_t i = 0; i < points; i++) {
            const int32_t index = (int32_t)indices[tap][i], before = old_offsets[i];
            new_offsets[i] = (before | index) < 0 ? INT32_MIN : before + index * stride;
            new_weights[i] = old_weights[i] * weights[tap][i];
        }
    }
    taps->count *= sampler->method;
}
