/* One row of an 8-bit depthwise convolution. */
#include "loops/qdepthwise.h"

#include "simd/accumulate.h"
#include "simd/bytes.h"

#define EACH_OUTPUT(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6)

ACL_INLINE int64_t block_size(void) { return ACL_BLOCK_VECTORS * v_lanes(); }

ACL_INLINE void convert_row(const acl_qdepthwise_row *r, const char *src, float *dst,
                            bool is_signed, bool is_whole) {
    const int64_t lanes = v_lanes(), stride = r->src_pixel_stride, channels = r->channels;
    const vi32 zero_point = vi_set(r->zero_point);
    char staged[V_MAX_LANES] = {0};
    for (int64_t x = r->horizontal->input; x > 0; x--, src += stride, dst += block_size()) {
        ACL_UNROLL
        for (int i = 0; i < ACL_BLOCK_VECTORS; i++) {
            const int64_t left = is_whole ? lanes : channels - i * lanes;
            if (left <= 0) break;
            if (left < lanes) vb_copy_few(staged, src + i * lanes, left);
            const vi32 values = vb_load(left < lanes ? staged : src + i * lanes, is_signed);
            v_store(dst + i * lanes, v_from_int(vi_sub(values, zero_point)));
        }
    }
}

/* One vector of channels. A width of 0 stands for any width, stride and dilation; otherwise both
 * are constants, and the compiler loads each input once for all the outputs that it reaches. */
ACL_INLINE void convolve(const acl_qdepthwise_row *r, int width, int stride, int64_t channel) {
    const acl_slide *h = r->horizontal;
    const int64_t block = block_size(), step = (width ? stride : h->stride) * block;
    const int64_t taps = width ? width : h->kernel, tap_step = (width ? 1 : h->dilation) * block;
    const int64_t kernel_rows = r->kernel_rows, outputs = h->output;
    const float *const *rows = r->rows, *first_weights = (const float *)r->weights + channel;
    const vi32 offset = vb_load_sums(r->offsets + channel);
    int32_t *sums = r->sums + channel;
    for (int64_t x = 0; x < outputs; x += ACL_BLOCK_OUTPUTS, sums += ACL_BLOCK_OUTPUTS * block) {
#define DECLARE(o) vf32 sum##o = v_zero();
        EACH_OUTPUT(DECLARE)
        const float *weights = first_weights;
        for (int64_t ky = 0; ky < kernel_rows; ky++, weights += taps * block) {
            const float *row = rows[ky] + x * step + channel;
            if (width) {
                ACL_UNROLL
                for (int i = 0; i < (ACL_BLOCK_OUTPUTS - 1) * stride + width; i++) {
                    const vf32 input = v_load(row + i * block);
#define ADD_INPUT(o)                                                                               \
    if (i >= o * stride && i < o * stride + width)                                                 \
        v_accumulate(&sum##o, input, v_load(weights + (i - o * stride) * block));
                    EACH_OUTPUT(ADD_INPUT)
                }
            }
            for (int64_t kx = 0; !width && kx < taps; kx++, row += tap_step) {
#define ADD_TAP(o) sum##o = v_fma(v_load(row + o * step), v_load(weights + kx * block), sum##o);
                EACH_OUTPUT(ADD_TAP)
            }
        }
#define STORE(o) vb_store_sums(sums + o * block, vi_add(vb_whole(sum##o), offset));
        EACH_OUTPUT(STORE)
    }
}

#define DEFINE(width, step)                                                                        \
    ACL_NOINLINE void depthwise_##width##_##step(const acl_qdepthwise_row *r) {                    \
        for (int64_t channel = 0; channel < r->channels; channel += v_lanes())                     \
            convolve(r, width, step, channel);                                                     \
    }
ACL_DEPTHWISE_SHAPES(DEFINE)
DEFINE(0, 0)

static void depthwise(const acl_qdepthwise_row *r) {
    const bool is_whole = r->channels == block_size();
    for (int64_t i = 0; i < r->new_rows; i++) {
        if (is_whole && r->is_signed)
            convert_row(r, r->sources[i], r->targets[i], true, true);
        else if (is_whole)
            convert_row(r, r->sources[i], r->targets[i], false, true);
        else
            convert_row(r, r->sources[i], r->targets[i], r->is_signed, false);
    }
    const acl_slide *h = r->horizontal;
#define TRY(width, step)                                                                           \
    if (h->kernel == width && h->stride == step && h->dilation == 1) {                             \
        depthwise_##width##_##step(r);                                                             \
        return;                                                                                    \
    }
    ACL_DEPTHWISE_SHAPES(TRY)
    depthwise_0_0(r);
}

ACL_TABLE(ACL_ROW(qs8, depthwise, depthwise, .layout = "nhwc", .cost = 0.9f,
                  .tile_vectors = ACL_BLOCK_VECTORS));
