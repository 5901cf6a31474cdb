/* Depthwise convolution with small kernels. One vector of channels sweeps along a row with its
 * weights in registers: each input is loaded once, and adds to all the outputs still open. */
#ifndef ACL_SIMD_DEPTHWISE_SWEEP_H
#define ACL_SIMD_DEPTHWISE_SWEEP_H

#include "loops/depthwise.h"
#include "simd/simd.h"

enum { SWEEP_WIDEST = 5 };
/* A sweep covers about this many input pixels, whose cache lines then serve the next channels. */
enum { SWEEP_PIXELS = 32 };

/* All constants. */
typedef struct {
    int rows, width, stride;
} sweep_shape;

#define EACH_OPEN(F) F(0) F(1) F(2) F(3) F(4)
#define EACH_KERNEL_ROW(F, x) F(0, x) F(1, x) F(2, x) F(3, x) F(4, x)
#define ROW_OF_WEIGHTS(y) w##y##0, w##y##1, w##y##2, w##y##3, w##y##4

ACL_INLINE vf32 sweep_weight(int tap, vf32 w0, vf32 w1, vf32 w2, vf32 w3, vf32 w4) {
    return tap == 0 ? w0 : tap == 1 ? w1 : tap == 2 ? w2 : tap == 3 ? w3 : w4;
}

/* An input that is `tap` of the oldest open output is an earlier tap of each later one. */
ACL_INLINE void sweep_add(sweep_shape s, int tap, vf32 input, vf32 *sum0, vf32 *sum1, vf32 *sum2,
                          vf32 *sum3, vf32 *sum4, vf32 w0, vf32 w1, vf32 w2, vf32 w3, vf32 w4) {
#define ADD_TO_OPEN(d)                                                                             \
    if (tap >= d * s.stride)                                                                       \
        *sum##d = v_fma(input, sweep_weight(tap - d * s.stride, w0, w1, w2, w3, w4), *sum##d);
    EACH_OPEN(ADD_TO_OPEN)
}

/* Outputs [first, end) of the channels at `offset` bytes. */
ACL_INLINE void sweep(const acl_depthwise_row *r, sweep_shape s, int64_t first, int64_t end,
                      int64_t offset) {
    const int open = (s.width + s.stride - 1) / s.stride;
    const int64_t row_stride = r->src_row_stride, pixel_stride = r->src_pixel_stride;
    const int64_t dst_stride = r->dst_pixel_stride, inputs = r->horizontal->input;
    const vf32 bias = r->bias ? v_load(r->bias + offset) : v_zero();
    const vf32 low = v_set(r->low), high = v_set(r->high);
    const char *weights = r->weights + offset;
#define HOLD_WEIGHT(y, x)                                                                          \
    const vf32 w##y##x =                                                                           \
        y < s.rows && x < s.width ? v_load(weights + (y * s.width + x) * r->weight_stride) : bias;
#define HOLD_WEIGHTS(x) EACH_KERNEL_ROW(HOLD_WEIGHT, x)
    EACH_OPEN(HOLD_WEIGHTS)
    vf32 sum0 = bias, sum1 = bias, sum2 = bias, sum3 = bias, sum4 = bias;

    /* A step takes the last `stride` inputs of one output, and completes it. */
    int64_t output = first - (open - 1);
    int64_t x = output * s.stride - r->horizontal->before + s.width - s.stride;
    const char *pixel = r->src + x * pixel_stride + offset;
    char *dst = r->dst + first * dst_stride + offset;
#define ADD_ROW(y, tap)                                                                            \
    if (y < s.rows)                                                                                \
        sweep_add(s, tap, v_load(pixel + y * row_stride), &sum0, &sum1, &sum2, &sum3, &sum4,       \
                  ROW_OF_WEIGHTS(y));
#define STEP(is_inside, is_stored)                                                                 \
    ACL_UNROLL                                                                                     \
    for (int tap = s.width - s.stride; tap < s.width; tap++, x++, pixel += pixel_stride)           \
        if (is_inside) {                                                                           \
            EACH_KERNEL_ROW(ADD_ROW, tap)                                                          \
        }                                                                                          \
    if (is_stored) v_store(dst, v_clamp(sum0, low, high)), dst += dst_stride;                      \
    sum0 = sum1, sum1 = open > 2 ? sum2 : bias, sum2 = open > 3 ? sum3 : bias;                     \
    sum3 = open > 4 ? sum4 : bias, sum4 = bias, output++;

    while (output < end) {
        if (output >= first && x >= 0) {
#pragma GCC unroll 1
            for (int64_t steps = acl_min(end - output, (inputs - x) / s.stride); steps > 0;
                 steps--) {
                STEP(true, true)
            }
            if (output == end) break;
        }
        STEP((uint64_t)x < (uint64_t)inputs, output >= first)
    }
}

/* Every whole vector of channels. */
ACL_INLINE void sweep_row(const acl_depthwise_row *r, sweep_shape s) {
    const int64_t outputs = r->horizontal->output, step = v_lanes() * sizeof(float);
    const int64_t end = r->channels * sizeof(float) - step;
    const uint32_t sweeps = (uint32_t)acl_ceil_div(outputs * s.stride, SWEEP_PIXELS);
    const int64_t length = sweeps == 1 ? outputs : acl_ceil_div(outputs, sweeps);
    for (int64_t first = 0; first < outputs; first += length)
        for (int64_t offset = 0; offset <= end; offset += step)
            sweep(r, s, first, acl_min(first + length, outputs), offset);
}

#endif
