/* Depthwise convolution of one row. A block of neighbouring outputs stays in registers, so each
 * input is loaded once for all the outputs that it reaches, and their sums hide each other's
 * latency. Every form adds an output's taps in the same order and skips those in the padding, so
 * the choice of form never shows in a result. */
#include "loops/depthwise.h"

#include "simd/accumulate.h"
#include "ukernels/product/flat_convolution.h"

enum { LONGEST_BLOCK = 8 };
/* Two rows of outputs share most of their inputs. That takes 32 registers, which Arm has better use
 * for. */
#if defined(ACL_TARGET_IS_avx512)
enum { ROWS = 2 };
#else
enum { ROWS = 1 };
#endif
#define EACH_OUTPUT(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
#define EACH_TAP(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6)

/* All constants. A width of 0 stands for any width, stride and dilation. A block is `outputs`
 * pixels of one or two vectors of channels. */
typedef struct {
    int width, stride, outputs, vectors;
    bool is_pair; /* Of rows, each of one vector. */
    bool at_edge; /* For any width: whether inputs and outputs may lie past the ends of the row. */
} form;

/* Two vectors take 16 registers for sums, 2 for inputs and 2 for each tap of a kernel row. */
ACL_INLINE int vectors_for(int width) {
#if defined(__aarch64__)
    return width <= 5 ? 2 : 1;
#else
    return (void)width, 1;
#endif
}

ACL_INLINE vf32 pick(int tap, vf32 w0, vf32 w1, vf32 w2, vf32 w3, vf32 w4, vf32 w5, vf32 w6) {
    switch (tap) {
#define CASE(t)                                                                                    \
    case t: return w##t;
        EACH_TAP(CASE)
    default: __builtin_unreachable();
    }
}

ACL_INLINE void load_pair(form f, const char *p, int64_t count, vf32 *first, vf32 *second) {
    *first = v_load_some(p, count);
    *second = f.vectors == 2 ? v_load((const fp32 *)p + v_lanes()) : *first;
}

/* Hides a pointer's origin, or GCC would work out every address beforehand and spill them. */
ACL_INLINE const char *opaque(const char *pointer) {
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}

/* On Arm, the step past a block's last pixel vanishes. On AVX2 the code was faster with it. */
ACL_INLINE const char *next_pixel(const char *pixel, int64_t stride, bool is_last) {
#if defined(__aarch64__)
    if (is_last) return pixel;
#endif
    return (void)is_last, opaque(pixel + stride);
}

/* Where a block lies in its row. */
typedef struct {
    const char *src;
    char *dst;
    int64_t left, room, outputs_left; /* The first input's index, and the inputs from there on. */
    bool clamps;
} place;

ACL_INLINE void convolve_block(const acl_depthwise_row *r, form f, place at, int64_t offset,
                               int64_t count) {
    static const float no_bias[2 * V_MAX_LANES];
    const acl_slide *h = r->horizontal;
    const int64_t pixel_stride = r->src_pixel_stride, weight_stride = r->weight_stride;
    /* On Arm a copy of a register would take a multiply's slot, and a load does not. */
    const char *bias = r->bias ? r->bias + offset : (const char *)no_bias;
#define DECLARE(o)                                                                                 \
    vf32 first##o, second##o;                                                                      \
    if (o < f.outputs) bias = opaque(bias);                                                        \
    load_pair(f, bias, count, &first##o, &second##o);
    EACH_OUTPUT(DECLARE)

    const char *row = at.src + offset, *weights = r->weights + offset;
    const int inputs = (f.outputs - 1) * f.stride + f.width, margin = f.width / 2;
#define DECLARE_WEIGHT(t) vf32 u##t = v_zero(), w##t = u##t;
    EACH_TAP(DECLARE_WEIGHT)
    /* In a pair, the lower row meets each row of the kernel one row of inputs later. */
#define LOAD_WEIGHT(t)                                                                             \
    if (f.is_pair) w##t = u##t;                                                                    \
    if (t < f.width && feeds_first) {                                                              \
        load_pair(f, weights, count, &u##t, f.is_pair ? &u##t : &w##t);                            \
        weights = opaque(weights + weight_stride);                                                 \
    }
#define ADD_INPUT(o)                                                                               \
    if (o < f.outputs && i >= o * f.stride && i < o * f.stride + f.width) {                        \
        if (feeds_first)                                                                           \
            v_accumulate(&first##o, a, pick(i - o * f.stride, u0, u1, u2, u3, u4, u5, u6));        \
        if (feeds_second)                                                                          \
            v_accumulate(&second##o, b, pick(i - o * f.stride, w0, w1, w2, w3, w4, w5, w6));       \
    }
#define ADD_ROW(to_first, to_second)                                                               \
    {                                                                                              \
        const bool feeds_first = to_first, feeds_second = to_second;                               \
        EACH_TAP(LOAD_WEIGHT)                                                                      \
        const char *pixel = row;                                                                   \
        ACL_UNROLL                                                                                 \
        for (int i = 0; i < inputs; i++, pixel = next_pixel(pixel, pixel_stride, i == inputs)) {   \
            if (i < margin && __builtin_expect(at.left < -i, 0)) continue;                         \
            if (i >= inputs - margin && __builtin_expect(at.room <= i, 0)) continue;               \
            vf32 a, b;                                                                             \
            load_pair(f, pixel, count, &a, &b);                                                    \
            EACH_OUTPUT(ADD_INPUT)                                                                 \
        }                                                                                          \
    }
    if (f.is_pair) {
        ADD_ROW(true, false)
        row += r->src_row_stride;
    }
    for (int64_t rows = r->kernel_rows - f.is_pair; rows > 0; rows--, row += r->src_row_stride) {
        if (f.width) ADD_ROW(true, f.is_pair || f.vectors == 2)
        for (int64_t kx = 0; !f.width && kx < h->kernel; kx++, weights += weight_stride) {
            const vf32 weight = v_load_some(weights, count);
            const int64_t tap = kx * h->dilation;
            const char *pixel = row + tap * pixel_stride;
#define ADD_TAP(o)                                                                                 \
    if (o < f.outputs &&                                                                           \
        (!f.at_edge || (uint64_t)(at.left + tap + o * h->stride) < (uint64_t)h->input))            \
        first##o = v_fma(v_load_some(pixel, count), weight, first##o);                             \
    pixel = opaque(pixel + h->stride * pixel_stride);
            EACH_OUTPUT(ADD_TAP)
        }
    }

    if (f.is_pair) ADD_ROW(false, true)

    char *dst = at.dst + offset;
    const int64_t dst_stride = r->dst_pixel_stride, next_dst_row = r->next_dst_row;
#define STORE(o, FINISH)                                                                           \
    if (o < f.outputs && (!f.at_edge || o < at.outputs_left)) {                                    \
        v_store_some(dst, FINISH(first##o), count);                                                \
        if (f.vectors == 2) v_store((fp32 *)dst + v_lanes(), FINISH(second##o));                   \
        if (f.is_pair) v_store(dst + next_dst_row, FINISH(second##o));                             \
        dst = (char *)next_pixel(dst, dst_stride, o + 1 == f.outputs);                             \
    }
#define CLAMPED(sum) v_clamp(sum, low, high)
#define STORE_CLAMPED(o) STORE(o, CLAMPED)
#define STORE_PLAIN(o) STORE(o, )
    const vf32 low = v_set(r->low), high = v_set(r->high);
    if (__builtin_expect(at.clamps, 1)) {
        EACH_OUTPUT(STORE_CLAMPED)
    } else {
        EACH_OUTPUT(STORE_PLAIN)
    }
}

/* For at least a block's channels. The last block of them overlaps the one before. */
ACL_INLINE void convolve_channels(const acl_depthwise_row *r, form f, place at) {
    const int64_t step = f.vectors * v_lanes() * sizeof(float);
    const int64_t last = r->channels * sizeof(float) - step;
    for (int64_t offset = 0; offset < last + step; offset += step)
        convolve_block(r, f, at, acl_min(offset, last), V_ALL);
}

/* Outputs [x, end), which are whole blocks if the width is fixed. */
ACL_INLINE void convolve_blocks(const acl_depthwise_row *r, form f, int64_t x, int64_t end) {
#if defined(__aarch64__)
    /* Stores cannot be thought to change a copy, so its fields stay in registers. */
    const acl_depthwise_row copy = *r;
    r = &copy;
#endif
    const acl_slide *h = r->horizontal;
    const bool clamps = r->low > -INFINITY || r->high < INFINITY;
    for (; x < end; x += f.outputs) {
        const int64_t left = x * h->stride - h->before;
        const place at = {r->src + left * r->src_pixel_stride,
                          r->dst + x * r->dst_pixel_stride,
                          left,
                          h->input - left,
                          end - x,
                          clamps};
        const int64_t reach = (f.outputs - 1) * h->stride + (h->kernel - 1) * h->dilation;
        const form checked = {.outputs = f.outputs, .vectors = 1, .at_edge = true};
        if (!f.width && r->channels < v_lanes())
            convolve_block(r, checked, at, 0, r->channels);
        else if (!f.width && (left < 0 || reach >= at.room || f.outputs > at.outputs_left))
            convolve_channels(r, checked, at);
        else
            convolve_channels(r, f, at);
    }
}

typedef void (*blocks_fn)(const acl_depthwise_row *, int64_t, int64_t);

/* (kernel width, stride), with a function for each length of block. A width of 2 is a phase of a
 * transposed convolution. */
#define SHAPES(F) F(2, 1) F(3, 1) F(3, 2) F(5, 1) F(5, 2) F(7, 1)
#define LENGTHS(F, width, stride)                                                                  \
    F(width, stride, 1)                                                                            \
    F(width, stride, 2)                                                                            \
    F(width, stride, 3)                                                                            \
    F(width, stride, 4)                                                                            \
    F(width, stride, 5) F(width, stride, 6) F(width, stride, 7) F(width, stride, 8)
#define DEFINE(width, stride, outputs)                                                             \
    static void depthwise_##width##_##stride##_by_##outputs(const acl_depthwise_row *row,          \
                                                            int64_t x, int64_t end) {              \
        if (ROWS == 2 && stride == 1 && row->next_dst_row)                                         \
            convolve_blocks(row, (form){width, stride, outputs, 1, true, false}, x, end);          \
        else                                                                                       \
            convolve_blocks(row, (form){width, stride, outputs, vectors_for(width), false, false}, \
                            x, end);                                                               \
    }
#define DEFINE_SHAPE(width, stride) LENGTHS(DEFINE, width, stride)
SHAPES(DEFINE_SHAPE)

/* The functions for a row, by length of block less one; or NULL. They look for padding only in the
 * half kernel at either end of a block. */
static const blocks_fn *fixed_forms(const acl_depthwise_row *row) {
    const acl_slide *h = row->horizontal;
    const int64_t overhang = (h->output - 1) * h->stride + h->kernel - h->before - h->input;
    if (h->dilation != 1 || acl_max(h->before, overhang) > h->kernel / 2) return NULL;
#define NAME(width, stride, outputs) depthwise_##width##_##stride##_by_##outputs,
#define TRY(width, step)                                                                           \
    if (h->kernel == width && h->stride == step &&                                                 \
        row->channels >= vectors_for(width) * v_lanes()) {                                         \
        static const blocks_fn by_length[] = {LENGTHS(NAME, width, step)};                         \
        return by_length;                                                                          \
    }
    SHAPES(TRY)
    return NULL;
}

ACL_NOINLINE void depthwise_any(const acl_depthwise_row *row, int64_t x, int64_t end) {
    convolve_blocks(row, (form){.outputs = LONGEST_BLOCK, .vectors = 1}, x, end);
}

/* For the pixel or so at either end of a flat span. */
ACL_NOINLINE void depthwise_singly(const acl_depthwise_row *row, int64_t x, int64_t end) {
    convolve_blocks(row, (form){.outputs = 1, .vectors = 1}, x, end);
}

static void depthwise_fp32(const acl_depthwise_row *row) {
    const blocks_fn *by_length = fixed_forms(row);
    if (ROWS == 2 && row->next_dst_row && (!by_length || row->horizontal->stride > 1)) {
        acl_depthwise_row single = *row;
        single.next_dst_row = 0;
        depthwise_fp32(&single);
        single.src += row->src_row_stride, single.dst += row->next_dst_row;
        depthwise_fp32(&single);
        return;
    }
    if (!by_length) {
        const flat_span span = flat_span_of(row);
        if (span.end) depthwise_singly(row, 0, span.first), convolve_flat(row, span);
        (span.end ? depthwise_singly : depthwise_any)(row, span.end, row->horizontal->output);
        return;
    }
    /* The fewest blocks, of lengths that differ by one at most. */
    const int64_t outputs = row->horizontal->output, blocks = acl_ceil_div(outputs, LONGEST_BLOCK);
    const int64_t length = outputs / blocks, in_longer = outputs % blocks * (length + 1);
    if (in_longer) by_length[length](row, 0, in_longer);
    by_length[length - 1](row, in_longer, outputs);
}

ACL_TABLE(ACL_ROW(fp32, depthwise, depthwise_fp32, .layout = "nhwc", .cost = 1, .tile_rows = ROWS));
