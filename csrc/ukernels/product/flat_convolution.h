/* Depthwise convolution of pixels that have too few channels to fill a vector, as grey and colour
 * images and sound do. Vectors run along the row, over several pixels. */
#pragma once

#include "loops/depthwise.h"
#include "simd/simd.h"

/* With several channels, each tap's weights are first repeated to fill a vector. */
enum { MOST_REPEATED_TAPS = 81 };

/* The outputs [first, end) have every tap of a kernel row inside the image. */
typedef struct {
    int64_t first, end;
} flat_span;

/* Empty if the row does not suit. */
ACL_INLINE flat_span flat_span_of(const acl_depthwise_row *r) {
    const acl_slide *h = r->horizontal;
    const int64_t pixel = r->channels * (int64_t)sizeof(float);
    const int64_t end = acl_min(h->output, h->input + h->before - (h->kernel - 1) * h->dilation);
    const bool is_dense =
        r->src_pixel_stride == pixel && r->dst_pixel_stride == pixel && r->weight_stride == pixel;
    const bool fits = r->channels == 1 || r->kernel_rows * h->kernel <= MOST_REPEATED_TAPS;
    if (r->channels >= v_lanes() || h->stride != 1 || !is_dense || !fits ||
        (end - h->before) * r->channels < 2 * v_lanes())
        return (flat_span){0, 0};
    return (flat_span){h->before, end};
}

ACL_INLINE vf32 channel_of_each_lane(int64_t channels) {
    float lanes[V_MAX_LANES];
    for (int i = 0; i < V_MAX_LANES; i++) lanes[i] = (float)i;
    const vf32 lane = v_load(lanes), count = v_set((float)channels);
    return v_sub(lane, v_mul(v_floor(v_div(lane, count)), count));
}

ACL_INLINE vf32 repeat_pixel(const fp32 *pixel, int64_t channels, vf32 channel_of_lane) {
    vf32 x = v_set(pixel[0]);
    for (int64_t c = 1; c < channels; c++)
        x = v_select(v_equal(channel_of_lane, v_set((float)c)), v_set(pixel[c]), x);
    return x;
}

#define EACH_VECTOR(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)

/* Vectors that start `step` floats apart. Without `repeated` weights there is one channel. */
ACL_INLINE void convolve_flat_vectors(const acl_depthwise_row *r, int vectors,
                                      const float *repeated, vf32 bias, const fp32 *src, fp32 *dst,
                                      int64_t step, int64_t count) {
    const int64_t taps = r->horizontal->kernel, tap_step = r->horizontal->dilation * r->channels;
    const fp32 *weights = (const fp32 *)r->weights;
#define START(v) vf32 sum##v = bias;
    EACH_VECTOR(START)
    for (int64_t y = 0, tap = 0; y < r->kernel_rows; y++) {
        const fp32 *x = (const fp32 *)((const char *)src + y * r->src_row_stride);
        for (const int64_t end = tap + taps; tap < end; tap++, x += tap_step) {
            const vf32 weight = repeated ? v_load(repeated + tap * v_lanes()) : v_set(weights[tap]);
#define ADD(v)                                                                                     \
    if (v < vectors) sum##v = v_fma(v_load_some(x + v * step, count), weight, sum##v);
            EACH_VECTOR(ADD)
        }
    }
    const vf32 low = v_set(r->low), high = v_set(r->high);
#define FINISH(v)                                                                                  \
    if (v < vectors) v_store_some(dst + v * step, v_clamp(sum##v, low, high), count);
    EACH_VECTOR(FINISH)
#undef START
#undef ADD
#undef FINISH
}

/* Every vector starts at a pixel, so they all take the same weights, and may overlap. */
ACL_INLINE void convolve_flat_span(const acl_depthwise_row *r, flat_span span,
                                   const float *repeated, vf32 bias, int64_t step) {
    const int64_t length = (span.end - span.first) * r->channels;
    const fp32 *src = (const fp32 *)r->src;
    fp32 *dst = (fp32 *)r->dst + span.first * r->channels;
    int64_t i = 0;
    for (; i + 7 * step + v_lanes() <= length; i += 8 * step)
        convolve_flat_vectors(r, 8, repeated, bias, src + i, dst + i, step, V_ALL);
    for (; i + step + v_lanes() <= length; i += 2 * step)
        convolve_flat_vectors(r, 2, repeated, bias, src + i, dst + i, step, V_ALL);
    for (; i < length; i += step)
        convolve_flat_vectors(r, 1, repeated, bias, src + i, dst + i, step,
                              acl_min(step, length - i));
}

ACL_NOINLINE void convolve_flat(const acl_depthwise_row *r, flat_span span) {
    float repeated[MOST_REPEATED_TAPS * V_MAX_LANES];
    const int64_t channels = r->channels;
    const vf32 order = channel_of_each_lane(channels);
    const vf32 bias = r->bias ? repeat_pixel((const fp32 *)r->bias, channels, order) : v_zero();
    if (channels == 1) {
        convolve_flat_span(r, span, NULL, bias, v_lanes());
        return;
    }
    for (int64_t tap = 0; tap < r->kernel_rows * r->horizontal->kernel; tap++)
        v_store(repeated + tap * v_lanes(),
                repeat_pixel((const fp32 *)r->weights + tap * channels, channels, order));
    convolve_flat_span(r, span, repeated, bias, v_lanes() - v_lanes() % channels);
}
