/* Winograd's transforms of inputs and outputs, a vector of channels at a time. */
#include "ukernels/product/winograd_tile.h"

#define A ACL_WINOGRAD_NEAR
#define B ACL_WINOGRAD_FAR

/* A tile is 36 named vectors, since SVE's cannot sit in an array. Those outside a smaller tile
 * vanish. */
#define EACH_LINE(F) F(0) F(1) F(2) F(3) F(4) F(5)
#define ALONG(F, line) F(line, 0) F(line, 1) F(line, 2) F(line, 3) F(line, 4) F(line, 5)
#define DECLARE(y, x) vf32 d##y##x = v_zero();
#define DECLARE_ROW(y) ALONG(DECLARE, y)
#define ROW(y) &d##y##0, &d##y##1, &d##y##2, &d##y##3, &d##y##4, &d##y##5
#define COLUMN(x) &d0##x, &d1##x, &d2##x, &d3##x, &d4##x, &d5##x

/* Transforms one line of inputs. NEON's FMA overwrites its addend, so in this order the last use of
 * a value is as the addend wherever it can be. */
ACL_INLINE void spread(int side, vf32 *d0, vf32 *d1, vf32 *d2, vf32 *d3, vf32 *d4, vf32 *d5) {
    if (side == 4) {
        const vf32 sum = v_add(*d1, *d2);
        *d0 = v_sub(*d0, *d2), *d3 = v_sub(*d3, *d1), *d2 = v_sub(*d2, *d1);
        *d1 = sum;
        return;
    }
    const vf32 last = plus_times(*d5, -A * A, *d3);
    const vf32 odd_a = plus_times(*d3, -B * B, *d1), odd_b = plus_times(*d3, -A * A, *d1);
    const vf32 even_a = plus_times(*d4, -B * B, *d2), even_b = plus_times(*d4, -A * A, *d2);
    *d0 = plus_times(even_a, -A * A, plus_times(*d2, -B * B, *d0));
    *d1 = plus_times(even_a, A, odd_a), *d2 = plus_times(even_a, -A, odd_a);
    *d3 = plus_times(even_b, B, odd_b), *d4 = plus_times(even_b, -B, odd_b);
    *d5 = plus_times(last, -B * B, odd_b);
}

/* Rows [first, end) of the transform. The loads and sums that only other rows need vanish. */
ACL_INLINE void transform_input_rows(int side, int first, int end, const acl_winograd_tile *t,
                                     int64_t channel, int64_t count, float **plane) {
    EACH_LINE(DECLARE_ROW)
#define LOAD_PIXEL(x, y)                                                                           \
    if (y < side) d##y##x = v_load_some(t->pixels[y * side + x] + channel, count);
#define SPREAD_COLUMN(x)                                                                           \
    if (x < side) {                                                                                \
        ALONG(LOAD_PIXEL, x)                                                                       \
        spread(side, COLUMN(x));                                                                   \
    }
    EACH_LINE(SPREAD_COLUMN)
#define STORE_PLANE(y, x)                                                                          \
    if (x < side) v_store(*plane, d##y##x), *plane = next_plane(*plane, t->plane_stride);
#define SPREAD_ROW(y)                                                                              \
    if (y >= first && y < end) {                                                                   \
        spread(side, ROW(y));                                                                      \
        ALONG(STORE_PLANE, y)                                                                      \
    }
    EACH_LINE(SPREAD_ROW)
}

/* 36 values outnumber the registers. The halves of the larger tile share loads, but no sums. */
ACL_INLINE void transform_input(int side, const acl_winograd_tile *t, int64_t channel,
                                int64_t count) {
    float *plane = t->planes + channel;
    transform_input_rows(side, 0, side == 4 ? 4 : 3, t, channel, count, &plane);
    if (side == 6) transform_input_rows(side, 3, 6, t, channel, count, &plane);
}

/* Transforms one line of sums into side - 2 outputs, which replace the first of them. */
ACL_INLINE void gather(int side, vf32 *m0, vf32 *m1, vf32 *m2, vf32 *m3, const vf32 *m4,
                       const vf32 *m5) {
    const vf32 even_a = v_add(*m1, *m2), odd_a = v_sub(*m1, *m2);
    if (side == 4) {
        *m0 = v_add(*m0, even_a), *m1 = v_add(odd_a, *m3);
        return;
    }
    const vf32 even_b = v_add(*m3, *m4), odd_b = v_sub(*m3, *m4);
    *m0 = v_add(v_add(*m0, even_a), even_b);
    *m1 = plus_times(v_mul(odd_a, v_set(A)), B, odd_b);
    *m2 = plus_times(v_mul(even_a, v_set(A * A)), B * B, even_b);
    *m3 = plus_times(plus_times(*m5, A * A * A, odd_a), B * B * B, odd_b);
}

ACL_INLINE void transform_output(int side, const acl_winograd_tile *t, int64_t channel,
                                 int64_t count) {
    const int m = side - 2;
    EACH_LINE(DECLARE_ROW)
    float *top = t->planes + channel, *plane;
#define LOAD_SUM(x, y)                                                                             \
    if (y < side) d##y##x = v_load_some(plane, count);                                             \
    if (y < side - 1) plane = next_plane(plane, side * t->plane_stride);
#define GATHER_COLUMN(x)                                                                           \
    if (x < side) {                                                                                \
        plane = top, top = next_plane(top, t->plane_stride);                                       \
        ALONG(LOAD_SUM, x)                                                                         \
        gather(side, COLUMN(x));                                                                   \
    }
    EACH_LINE(GATHER_COLUMN)
    const vf32 bias = t->bias ? v_load_some(t->bias + channel, count) : v_zero();
#define FINISH(y, x)                                                                               \
    if (x < m) finish(t, y *m + x, d##y##x, bias, channel, count);
#define GATHER_ROW(y)                                                                              \
    if (y < m) {                                                                                   \
        gather(side, ROW(y));                                                                      \
        ALONG(FINISH, y)                                                                           \
    }
    EACH_LINE(GATHER_ROW)
}

#define DEFINE(name)                                                                               \
    ACL_NOINLINE void name##_4x4(const acl_winograd_tile *t) {                                     \
        over_channels(transform_##name, 4, t);                                                     \
    }                                                                                              \
    ACL_NOINLINE void name##_6x6(const acl_winograd_tile *t) {                                     \
        over_channels(transform_##name, 6, t);                                                     \
    }                                                                                              \
    static void winograd_##name(const acl_winograd_tile *t) {                                      \
        t->side == 4 ? name##_4x4(t) : name##_6x6(t);                                              \
    }
DEFINE(input)
DEFINE(output)

/* The costs are for each position of a tile. */
ACL_TABLE(ACL_ROW(fp32, winograd_input, winograd_input, .layout = "nhwc", .cost = 4)
              ACL_ROW(fp32, winograd_output, winograd_output, .layout = "nhwc", .cost = 4));
