/* Winograd's transforms of inputs and outputs, a vector of channels at a time. */
#include "loops/winograd.h"

#include "simd/simd.h"

/* F(4, 3) interpolates at 0, +-A, +-B and infinity. These points give about a third of the error
 * of the usual 1 and 2, and their powers are exact. acl/kernels/winograd.py has them too. */
#define A 0.625f
#define B 1.5f

enum { MOST = ACL_WINOGRAD_LARGEST_SIDE };

ACL_INLINE vf32 plus_times(vf32 x, float factor, vf32 y) { return v_fma(y, v_set(factor), x); }

/* Transforms one line of inputs, and stores it with a stride. */
ACL_INLINE void spread(int side, vf32 d0, vf32 d1, vf32 d2, vf32 d3, vf32 d4, vf32 d5, float *out,
                       int64_t stride) {
    if (side == 4) {
        v_store(out, v_sub(d0, d2));
        v_store(out + stride, v_add(d1, d2));
        v_store(out + 2 * stride, v_sub(d2, d1));
        v_store(out + 3 * stride, v_sub(d3, d1));
        return;
    }
    const vf32 even_a = plus_times(d4, -B * B, d2), odd_a = plus_times(d3, -B * B, d1);
    const vf32 even_b = plus_times(d4, -A * A, d2), odd_b = plus_times(d3, -A * A, d1);
    v_store(out, plus_times(even_a, -A * A, plus_times(d2, -B * B, d0)));
    v_store(out + stride, plus_times(even_a, A, odd_a));
    v_store(out + 2 * stride, plus_times(even_a, -A, odd_a));
    v_store(out + 3 * stride, plus_times(even_b, B, odd_b));
    v_store(out + 4 * stride, plus_times(even_b, -B, odd_b));
    v_store(out + 5 * stride, plus_times(plus_times(d5, -B * B, d3), -A * A, odd_a));
}

#define SIX(F) F(0), F(1), F(2), F(3), F(4), F(5)

ACL_INLINE void transform_input(int side, const acl_winograd_tile *t, int64_t channel,
                                int64_t count) {
    _Alignas(64) float half_done[MOST][MOST][V_MAX_LANES];
    float *const *pixels = t->pixels, *planes = t->planes + channel;
    const int64_t stride = t->plane_stride;
    ACL_UNROLL
    for (int x = 0; x < side; x++) {
#define PIXEL(y) y < side ? v_load_some(pixels[y * side + x] + channel, count) : v_zero()
        spread(side, SIX(PIXEL), half_done[0][x], MOST * V_MAX_LANES);
    }
#pragma GCC unroll 1
    for (int y = 0; y < side; y++, planes += side * stride) {
#define HALF_DONE(x) x < side ? v_load(half_done[y][x]) : v_zero()
        spread(side, SIX(HALF_DONE), planes, stride);
    }
}

/* Transforms one line of sums into side - 2 outputs. */
ACL_INLINE void gather(int side, vf32 m0, vf32 m1, vf32 m2, vf32 m3, vf32 m4, vf32 m5, vf32 *y0,
                       vf32 *y1, vf32 *y2, vf32 *y3) {
    const vf32 even_a = v_add(m1, m2), odd_a = v_sub(m1, m2);
    const vf32 even_b = v_add(m3, m4), odd_b = v_sub(m3, m4);
    *y0 = side == 4 ? v_add(m0, even_a) : v_add(v_add(m0, even_a), even_b);
    *y1 = side == 4 ? v_add(odd_a, m3) : plus_times(v_mul(odd_a, v_set(A)), B, odd_b);
    *y2 = plus_times(v_mul(even_a, v_set(A * A)), B * B, even_b);
    *y3 = plus_times(plus_times(m5, A * A * A, odd_a), B * B * B, odd_b);
}

ACL_INLINE void finish(const acl_winograd_tile *t, int pixel, vf32 y, vf32 bias, int64_t channel,
                       int64_t count) {
    if (!t->pixels[pixel]) return;
    y = v_add(y, bias);
    if (t->addends) y = v_add(y, v_load_some(t->addends[pixel] + channel, count));
    v_store_some(t->pixels[pixel] + channel, v_clamp(y, v_set(t->low), v_set(t->high)), count);
}

ACL_INLINE void transform_output(int side, const acl_winograd_tile *t, int64_t channel,
                                 int64_t count) {
    _Alignas(64) float half_done[MOST - 2][MOST][V_MAX_LANES];
    const int m = side - 2;
    const float *planes = t->planes + channel;
    const int64_t stride = t->plane_stride;
    vf32 y0, y1, y2, y3;
#pragma GCC unroll 1
    for (int x = 0; x < side; x++, planes += stride) {
#define SUM(y) y < side ? v_load_some(planes + y * side * stride, count) : v_zero()
        gather(side, SIX(SUM), &y0, &y1, &y2, &y3);
        v_store(half_done[0][x], y0), v_store(half_done[1][x], y1);
        if (m == 4) v_store(half_done[2][x], y2), v_store(half_done[3][x], y3);
    }
    const vf32 bias = t->bias ? v_load_some(t->bias + channel, count) : v_zero();
    ACL_UNROLL
    for (int y = 0; y < m; y++) {
        gather(side, SIX(HALF_DONE), &y0, &y1, &y2, &y3);
        finish(t, y * m, y0, bias, channel, count);
        finish(t, y * m + 1, y1, bias, channel, count);
        if (m == 4) finish(t, y * m + 2, y2, bias, channel, count);
        if (m == 4) finish(t, y * m + 3, y3, bias, channel, count);
    }
}

typedef void (*transform)(int, const acl_winograd_tile *, int64_t, int64_t);

ACL_INLINE void over_channels(transform apply, int side, const acl_winograd_tile *tile) {
    const acl_winograd_tile t = *tile; /* So that the stores cannot be thought to change it. */
    int64_t channel = 0;
    for (; channel + v_lanes() <= t.channels; channel += v_lanes()) apply(side, &t, channel, V_ALL);
    if (channel < t.channels) apply(side, &t, channel, t.channels - channel);
}

static void winograd_input(const acl_winograd_tile *tile) {
    if (tile->side == 4)
        over_channels(transform_input, 4, tile);
    else
        over_channels(transform_input, 6, tile);
}

static void winograd_output(const acl_winograd_tile *tile) {
    if (tile->side == 4)
        over_channels(transform_output, 4, tile);
    else
        over_channels(transform_output, 6, tile);
}

/* The costs are for each position of a tile. */
ACL_TABLE(ACL_ROW(fp32, winograd_input, winograd_input, .layout = "nhwc", .cost = 4)
              ACL_ROW(fp32, winograd_output, winograd_output, .layout = "nhwc", .cost = 4));
