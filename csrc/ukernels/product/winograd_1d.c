/* Winograd's transforms along one axis, a vector of channels at a time. */
#include "loops/winograd_1d.h"

#include "ukernels/product/winograd_tile.h"

/* Inputs meet the coefficients of (x^2 - 1/4) (x^2 - 1) (x^2 - 4), without the factor that vanishes
 * at the position's own point. */
ACL_INLINE vf32 all_factors(vf32 d0, vf32 d2, vf32 d4, vf32 d6) {
    return plus_times(v_sub(d6, d0), 5.25f, v_sub(d2, d4));
}

ACL_INLINE float *store_pair(float *plane, int64_t stride, float point, vf32 even, vf32 odd) {
    v_store(plane, plus_times(odd, point, even));
    v_store(plane = next_plane(plane, stride), plus_times(odd, -point, even));
    return next_plane(plane, stride);
}

ACL_INLINE void transform_input(int side, const acl_winograd_tile *t, int64_t channel,
                                int64_t count) {
    const int lead = side > ACL_AT_ZERO;
#define PIXEL(i) v_load_some(t->pixels[lead + i] + channel, count)
    const vf32 d0 = PIXEL(0), d1 = PIXEL(1), d2 = PIXEL(2), d3 = PIXEL(3), d4 = PIXEL(4),
               d5 = PIXEL(5);
    float *plane = t->planes + channel;
#define STORE_PAIR(point, second, constant)                                                        \
    plane = store_pair(plane, t->plane_stride, point,                                              \
                       plus_times(plus_times(d4, second, d2), constant, d0),                       \
                       plus_times(plus_times(d5, second, d3), constant, d1))
    STORE_PAIR(0.5f, -5, 4);
    STORE_PAIR(1, -4.25f, 1);
    STORE_PAIR(2, -1.25f, 0.25f);
    if (side > ACL_AT_INFINITY) v_store(plane, all_factors(d0, d2, d4, PIXEL(6)));
    if (lead) v_store(plane + t->plane_stride, all_factors(PIXEL(-1), d1, d3, d5));
}

/* Output i takes each position's sum times its point to the power i. */
ACL_INLINE void transform_output(int side, const acl_winograd_tile *t, int64_t channel,
                                 int64_t count) {
#define SUM(position) v_load_some(t->planes + (position) * t->plane_stride + channel, count)
    const vf32 even_half = v_add(SUM(0), SUM(1)), odd_half = v_sub(SUM(0), SUM(1));
    const vf32 even_one = v_add(SUM(2), SUM(3)), odd_one = v_sub(SUM(2), SUM(3));
    const vf32 even_two = v_add(SUM(4), SUM(5)), odd_two = v_sub(SUM(4), SUM(5));
    vf32 y0 = v_add(v_add(even_one, even_half), even_two);
    const vf32 y1 = plus_times(plus_times(odd_one, 0.5f, odd_half), 2, odd_two);
    const vf32 y2 = plus_times(plus_times(even_one, 0.25f, even_half), 4, even_two);
    vf32 y3 = plus_times(plus_times(odd_one, 0.125f, odd_half), 8, odd_two);
    if (side > ACL_AT_INFINITY) y3 = v_add(y3, SUM(ACL_AT_INFINITY));
    if (side > ACL_AT_ZERO) y0 = v_add(y0, SUM(ACL_AT_ZERO));
    const vf32 bias = t->bias ? v_load_some(t->bias + channel, count) : v_zero();
    finish(t, 0, y0, bias, channel, count);
    finish(t, 1, y1, bias, channel, count);
    finish(t, 2, y2, bias, channel, count);
    finish(t, 3, y3, bias, channel, count);
}

ACL_INLINE void for_any_side(transform apply, const acl_winograd_tile *t) {
    if (t->side == 6) over_channels(apply, 6, t);
    if (t->side == 7) over_channels(apply, 7, t);
    if (t->side == 8) over_channels(apply, 8, t);
}

static void inward(const acl_winograd_tile *t) { for_any_side(transform_input, t); }
static void outward(const acl_winograd_tile *t) { for_any_side(transform_output, t); }

/* The costs are for each position of a tile. */
ACL_TABLE(ACL_ROW(fp32, winograd1d_input, inward, .layout = "nhwc", .cost = 3)
              ACL_ROW(fp32, winograd1d_output, outward, .layout = "nhwc", .cost = 3));
