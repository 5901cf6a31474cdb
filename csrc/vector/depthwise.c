/* Depthwise convolution of one row. A block of neighbouring outputs stays in registers, so each
 * input is loaded once for all the outputs that it reaches. */
#include "loops/depthwise.h"

#include "simd/depthwise_sweep.h"

enum { BLOCK = 8 };
#define EACH_OUTPUT(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
#define EACH_TAP(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6)

/* `width` and `stride` are constants; a width of 0 stands for any width, stride and dilation.
 * At an edge, every input and output is checked against the ends of its row. */
typedef struct {
    int width, stride;
    bool at_edge;
} shape;

ACL_INLINE vf32 load_pixel(const acl_depthwise_row *r, shape s, const char *pixel, int64_t x,
                           int64_t count) {
    if (s.at_edge && (uint64_t)x >= (uint64_t)r->horizontal->input) return v_zero();
    return v_load_some(pixel, count);
}

ACL_INLINE vf32 pick(int tap, vf32 w0, vf32 w1, vf32 w2, vf32 w3, vf32 w4, vf32 w5, vf32 w6) {
    switch (tap) {
#define CASE(t)                                                                                    \
    case t: return w##t;
        EACH_TAP(CASE)
    default: __builtin_unreachable();
    }
}

ACL_INLINE void convolve_block(const acl_depthwise_row *r, shape s, int64_t x, int64_t offset,
                               int64_t count) {
    const acl_slide *h = r->horizontal;
    const int64_t left = x * h->stride - h->before, pixel_stride = r->src_pixel_stride;
    const int64_t weight_stride = r->weight_stride;
    const vf32 bias = r->bias ? v_load_some(r->bias + offset, count) : v_zero();
#define DECLARE(i) vf32 sum##i = bias;
    EACH_OUTPUT(DECLARE)
    const char *row = r->src + left * pixel_stride + offset, *weights = r->weights + offset;
    for (int64_t ky = r->kernel_rows; ky > 0; ky--, row += r->src_row_stride) {
        if (s.width) {
#define LOAD_WEIGHT(t)                                                                             \
    const vf32 w##t = t < s.width ? v_load_some(weights + t * weight_stride, count) : bias;
            EACH_TAP(LOAD_WEIGHT)
            weights += s.width * weight_stride;
            const char *pixel = row;
            ACL_UNROLL
            for (int i = 0; i < (BLOCK - 1) * s.stride + s.width; i++) {
                const vf32 input = load_pixel(r, s, pixel, left + i, count);
                pixel += pixel_stride;
                __asm__("" : "+r"(pixel)); /* One moving pointer, not a spilled offset for each. */
#define ADD_INPUT(o)                                                                               \
    if (i >= o * s.stride && i < o * s.stride + s.width)                                           \
        sum##o = v_fma(input, pick(i - o * s.stride, w0, w1, w2, w3, w4, w5, w6), sum##o);
                EACH_OUTPUT(ADD_INPUT)
            }
        } else {
            for (int64_t kx = 0; kx < h->kernel; kx++, weights += weight_stride) {
                const vf32 weight = v_load_some(weights, count);
#define ADD_TAP(o)                                                                                 \
    {                                                                                              \
        const int64_t i = o * h->stride + kx * h->dilation;                                        \
        sum##o = v_fma(load_pixel(r, s, row + i * pixel_stride, left + i, count), weight, sum##o); \
    }
                EACH_OUTPUT(ADD_TAP)
            }
        }
    }
    const int64_t dst_stride = r->dst_pixel_stride, outputs = h->output - x;
    char *dst = r->dst + x * dst_stride + offset;
    const vf32 low = v_set(r->low), high = v_set(r->high);
#define STORE(o)                                                                                   \
    if (!s.at_edge || o < outputs)                                                                 \
        v_store_some(dst + o * dst_stride, v_clamp(sum##o, low, high), count);
    EACH_OUTPUT(STORE)
}

ACL_INLINE void convolve_row(const acl_depthwise_row *row, int width, int stride) {
    /* Copies, so that the stores cannot be thought to change them. */
    const acl_slide h = *row->horizontal;
    acl_depthwise_row r = *row;
    r.horizontal = &h;
    const int64_t step = v_lanes() * sizeof(float), end = r.channels * sizeof(float) - step;
    for (int64_t x = 0; x < h.output; x += BLOCK) {
        const int64_t left = x * h.stride - h.before;
        const int64_t right = left + (BLOCK - 1) * h.stride + (h.kernel - 1) * h.dilation;
        if (left >= 0 && right < h.input && x + BLOCK <= h.output)
            for (int64_t offset = 0; offset <= end; offset += step)
                convolve_block(&r, (shape){width, stride, false}, x, offset, V_ALL);
        else
            for (int64_t offset = 0; offset <= end; offset += step)
                convolve_block(&r, (shape){width, stride, true}, x, offset, V_ALL);
    }
}

ACL_NOINLINE void depthwise_7_wide(const acl_depthwise_row *row) { convolve_row(row, 7, 1); }
ACL_NOINLINE void depthwise_any(const acl_depthwise_row *row) { convolve_row(row, 0, 0); }

/* (kernel rows inside the image, kernel width, stride) */
#define SWEEPS(F)                                                                                  \
    F(3, 3, 1)                                                                                     \
    F(3, 3, 2)                                                                                     \
    F(2, 3, 1) F(2, 3, 2) F(5, 5, 1) F(5, 5, 2) F(4, 5, 1) F(4, 5, 2) F(3, 5, 1) F(3, 5, 2)
#define DEFINE(rows, width, step)                                                                  \
    ACL_NOINLINE void depthwise_##rows##x##width##_##step(const acl_depthwise_row *row) {          \
        sweep_row(row, (sweep_shape){rows, width, step});                                          \
    }
SWEEPS(DEFINE)

static acl_depthwise_fn for_whole_vectors(const acl_depthwise_row *row) {
    const acl_slide *h = row->horizontal;
    if (h->dilation != 1) return depthwise_any;
#define TRY(rows, width, step)                                                                     \
    if (row->kernel_rows == rows && h->kernel == width && h->stride == step)                       \
        return depthwise_##rows##x##width##_##step;
    SWEEPS(TRY)
    return h->kernel == 7 && h->stride == 1 ? depthwise_7_wide : depthwise_any;
}

static void depthwise_fp32(const acl_depthwise_row *row) {
    const int64_t whole = row->channels / v_lanes() * v_lanes();
    if (whole) for_whole_vectors(row)(row);
    for (int64_t x = 0; whole < row->channels && x < row->horizontal->output; x += BLOCK)
        convolve_block(row, (shape){0, 0, true}, x, whole * sizeof(float), row->channels - whole);
}

ACL_TABLE(ACL_ROW(fp32, depthwise, depthwise_fp32, .layout = "nhwc", .cost = 1));
