/* Samples an image of floats at listed coordinates. */
#pragma once

#include "ukernels/image/point_taps.h"

enum { MOST_TAPS = ACL_SAMPLE_CUBIC * ACL_SAMPLE_CUBIC * ACL_SAMPLE_CUBIC };

ACL_INLINE void blend_channels(int64_t taps, const real *const *pixels, const real *weights,
                               real *dst, int64_t channel, int64_t count) {
    vreal sum = v_mul(v_load_some(pixels[0] + channel, count), v_set(weights[0]));
    for (int64_t t = 1; t < taps; t++)
        sum = v_fma(v_load_some(pixels[t] + channel, count), v_set(weights[t * BLOCK]), sum);
    v_store_some(dst + channel, sum, count);
}

/* Vectors run along the channels of a pixel. */
ACL_INLINE void blend_pixels(int64_t count, point_taps taps, int64_t points, int64_t channels,
                             const real *src, const real *fill, real *dst, int64_t dst_stride) {
    const int64_t whole = channels - channels % v_lanes();
    for (int64_t i = 0; i < points; i++, dst += dst_stride) {
        const real *pixels[MOST_TAPS], *weights = (const real *)taps.weights + i;
        int64_t t = 0;
        do pixels[t] = taps.offsets[t][i] < 0 ? fill : src + taps.offsets[t][i];
        while (++t < count);
        for (int64_t c = 0; c < whole; c += v_lanes())
            blend_channels(count, pixels, weights, dst, c, V_ALL);
        if (whole < channels) blend_channels(count, pixels, weights, dst, whole, channels - whole);
    }
}

/* Vectors run along the points of one channel. */
ACL_INLINE void blend_plane(int64_t count, point_taps taps, int64_t points, const real *src,
                            real fill, real *dst) {
    for (int64_t i = 0; i < points; i += v_lanes()) {
        vreal sum =
            v_mul(v_gather(src, taps.offsets[0] + i, v_set(fill)), v_load(taps.weights[0] + i));
        for (int64_t t = 1; t < count; t++)
            sum = v_fma(v_gather(src, taps.offsets[t] + i, v_set(fill)),
                        v_load(taps.weights[t] + i), sum);
        v_store_some(dst + i, sum, i + v_lanes() <= points ? V_ALL : points - i);
    }
}

ACL_INLINE void blend(int64_t count, point_taps taps, int64_t points, const acl_sample_params *p,
                      const real *src, const real *fill, real *dst) {
    if (!p->by_planes)
        blend_pixels(count, taps, points, p->channels, src, fill, dst, p->dst_point_stride);
    for (int64_t c = 0; p->by_planes && c < p->channels; c++)
        blend_plane(count, taps, points, src + c * p->src_channel_stride, fill[c],
                    dst + c * p->dst_channel_stride);
}

ACL_INLINE void read_positions(const acl_sampled_axis *axis, const real *restrict coordinates,
                               int64_t stride, int64_t points, real *restrict positions) {
    const real lead = (real)axis->lead, scale = (real)axis->scale, shift = (real)axis->shift;
    for (int64_t i = 0; i < points; i++)
        positions[i] = (coordinates[i * stride] + lead) * scale + shift;
}

static void sample(const acl_sample_params *p, const acl_sample_run *run) {
    const int64_t stride = p->coordinates_point_stride;
    for (int64_t first = run->first; first < run->end; first += BLOCK) {
        const int64_t points = acl_min(BLOCK, run->end - first);
        point_taps taps = start_taps(points, run->offsets, run->weights);
        for (int64_t i = 0; run->gains && i < points; i++)
            taps.weights[0][i] = ((const real *)run->gains)[(first + i) * p->gains_point_stride];
        _Alignas(ACL_CACHE_LINE) real positions[BLOCK];
        for (int64_t i = points; i < taps.points; i++) positions[i] = 0;
        for (int a = 0; a < p->sampler.axes; a++) {
            const acl_sampled_axis *axis = &p->sampler.axis[a];
            const real *given =
                (const real *)run->coordinates + first * stride + a * p->coordinate_stride;
            if (stride == 2)
                read_positions(axis, given, 2, points, positions);
            else
                read_positions(axis, given, stride, points, positions);
            spread_taps(&taps, &p->sampler, a, positions);
        }
        real *dst = (real *)run->dst + first * p->dst_point_stride;
        if (taps.count == 4)
            blend(4, taps, points, p, run->src, run->fill, dst);
        else
            blend(taps.count, taps, points, p, run->src, run->fill, dst);
    }
}
