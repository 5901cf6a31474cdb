/* One row of an 8-bit depthwise convolution, on a dot product of four bytes.
 *
 * A `stack` has a lane for each of a few channels, whose bytes come from three rows of the image.
 * The fourth byte has a weight of zero. */
#include "loops/qdepthwise.h"
#include "loops/qgemm.h"
#include "ukernels/product/finish.h"

#if defined(__AVX2__)

enum { CHANNELS = V_MAX_LANES, PARTS = 1 };
typedef struct {
    vi32 part[PARTS];
} stack;

ACL_INLINE __m128i transposing(void) {
    return _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
}

#if defined(ACL_TARGET_IS_avx512)
#define DOT "vpdpbusd"
ACL_INLINE stack load_stack(const void *a, const void *b, const void *c, vi32 flip) {
    vi32 rows = _mm512_broadcast_i32x4(_mm_loadu_si128(a));
    rows = _mm512_inserti32x4(rows, _mm_loadu_si128(b), 1);
    rows = _mm512_inserti32x4(rows, _mm_loadu_si128(c), 2);
    const vi32 order = _mm512_broadcast_i32x4(transposing());
    return (stack){{_mm512_shuffle_epi8(v_bytes_in_order(vi_xor(rows, flip)), order)}};
}
#else
#define DOT "%{vex%} vpdpbusd"
ACL_INLINE stack load_stack(const void *a, const void *b, const void *c, vi32 flip) {
    const vi32 two = _mm256_blend_epi32(_mm256_set1_epi64x(*(const s64 *)a),
                                        _mm256_set1_epi64x(*(const s64 *)b), 0x0c);
    const vi32 rows = _mm256_blend_epi32(two, _mm256_set1_epi64x(*(const s64 *)c), 0x30);
    const vi32 halves =
        _mm256_permutevar8x32_epi32(rows, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
    const vi32 order = _mm256_broadcastsi128_si256(transposing());
    return (stack){{_mm256_shuffle_epi8(vi_xor(halves, flip), order)}};
}
#endif

ACL_INLINE vi32 dot(vi32 sum, vi32 values, vi32 weights) {
    __asm__(DOT " %2, %1, %0" : "+v"(sum) : "v"(values), "v"(weights));
    return sum;
}

#else

enum { CHANNELS = 8, PARTS = 2 };
typedef struct {
    vi32 part[PARTS];
} stack;

/* Given intrinsics, GCC joins the zips into table look-ups, whose registers it fills by way of the
 * stack. */
ACL_INLINE vi32 zip_eight(const void *a, const void *b) {
    vi32 pairs;
    __asm__("zip1 %0.16b, %1.16b, %2.16b" : "=w"(pairs) : "w"(vld1_s8(a)), "w"(vld1_s8(b)));
    return pairs;
}

ACL_INLINE stack load_stack(const void *a, const void *b, const void *c, vi32 flip) {
    const int8x16_t even = vreinterpretq_s8_s32(vi_xor(zip_eight(a, c), flip));
    const int8x16_t odd = vreinterpretq_s8_s32(vi_xor(zip_eight(b, b), flip));
    return (stack){
        {vreinterpretq_s32_s8(vzip1q_s8(even, odd)), vreinterpretq_s32_s8(vzip2q_s8(even, odd))}};
}

ACL_INLINE vi32 dot(vi32 sum, vi32 values, vi32 weights) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(values), "w"(weights));
    return sum;
}

#endif

enum { WIDEST = 5, LANES = CHANNELS / PARTS };

#define EACH_PART _Pragma("GCC unroll 2") for (int i = 0; i < PARTS; i++)

/* Three rows of the kernel. One that is padding reads another row, and has its weights masked. */
typedef struct {
    const char *rows[ACL_STACKED_ROWS], *weights;
    int32_t mask;
} rows_of_taps;

/* In place of a form of finish. */
enum { KEEPS_SUMS = -1 };

typedef struct {
    acl_qfinish finish;
    vf32 high_bias[PARTS], multipliers[PARTS];
} output;

ACL_INLINE output output_for(const acl_qfinish *finish, int form, int64_t channel) {
    output out = {0};
    if (form == KEEPS_SUMS) return out;
    out.finish = *finish;
    EACH_PART {
        out.multipliers[i] = v_load(finish->multipliers + channel + i * LANES);
        if (form == ACL_FINISH_BIASED)
            out.high_bias[i] = v_load(finish->high_bias + channel + i * LANES);
    }
    return out;
}

/* Given a stack of sums instead, GCC 12 keeps the columns in memory. */
ACL_INLINE void store_bytes(output out, int form, char *dst, vi32 low, vi32 high) {
#if defined(__aarch64__)
    finish_two(out.finish, form, dst, scale_sums(form, low, out.high_bias[0], out.multipliers[0]),
               scale_sums(form, high, out.high_bias[1], out.multipliers[1]));
#else
    (void)out, (void)form, (void)dst, (void)low, (void)high;
#endif
}

/* Each column is stacked once, and stays in registers for all the outputs that it reaches. */
ACL_INLINE void convolve(const acl_qdepthwise_row *r, rows_of_taps taps, int64_t channel, int width,
                         int stride, bool flips, bool adds, int form) {
    const int64_t step = r->src_pixel_stride, block = r->block, input = r->horizontal->input;
    const vi32 flip = vi_set(flips ? (int32_t)0x80808080 : 0);
    const vi32 padding = vi_xor(vi_set((int32_t)((u8)r->zero_point * 0x01010101u)), flip);
    stack weights[WIDEST], columns[WIDEST], start;
    EACH_PART {
        vi32 excess = vi_set(0);
        ACL_UNROLL
        for (int kx = 0; kx < width; kx++) {
            const char *p = taps.weights + (kx * r->all_channels + channel + i * LANES) * 4;
            weights[kx].part[i] = vi_and(vb_load_sums(p), vi_set(taps.mask));
            excess = dot(excess, padding, weights[kx].part[i]);
        }
        start.part[i] =
            vi_sub(adds ? vi_set(0) : vb_load_sums(r->offsets + channel + i * LANES), excess);
    }
    int64_t x = -r->horizontal->before, at = channel + x * step;
#define NEXT_COLUMN(kx, is_inside)                                                                 \
    if (is_inside || __builtin_expect((uint64_t)x++ < (uint64_t)input, 1))                         \
        columns[kx] = load_stack(taps.rows[0] + at, taps.rows[1] + at, taps.rows[2] + at, flip);   \
    else                                                                                           \
        EACH_PART columns[kx].part[i] = padding;                                                   \
    at += step;                                                                                    \
    __asm__("" : "+r"(at), "+r"(x)); /* Or each unrolled column gets pointers of its own. */
    ACL_UNROLL
    for (int kx = 0; kx < width - stride; kx++) {
        NEXT_COLUMN(kx, false)
    }
    int32_t *sums = r->sums + channel;
    const bool finishes = form != KEEPS_SUMS;
    char *dst = finishes ? r->dst + channel : (char *)sums;
    const int64_t dst_step = finishes ? r->all_channels : block * (int64_t)sizeof *sums;
    const char *const end = dst + r->horizontal->output * dst_step;
    /* Columns before this are in the image and have an output, so their rounds check neither. */
    const int64_t plain_end = acl_min(input, x + r->horizontal->output * stride);
    const output out = output_for(r->finish, form, channel);
    /* After `width` outputs, the columns are back in the registers where they began. */
#define ROUND(is_inside)                                                                           \
    ACL_UNROLL                                                                                     \
    for (int first = 0; first < width * stride; first += stride) {                                 \
        ACL_UNROLL                                                                                 \
        for (int kx = width - stride; kx < width; kx++) {                                          \
            NEXT_COLUMN((first + kx) % width, is_inside)                                           \
        }                                                                                          \
        vi32 previous, sum = start.part[0];                                                        \
        EACH_PART {                                                                                \
            previous = sum, sum = start.part[i];                                                   \
            if (adds) sum = vi_add(sum, vb_load_sums((finishes ? sums : (s32 *)dst) + i * LANES)); \
            ACL_UNROLL                                                                             \
            for (int kx = 0; kx < width; kx++)                                                     \
                sum = dot(sum, columns[(first + kx) % width].part[i], weights[kx].part[i]);        \
            if (!finishes) vb_store_sums((s32 *)dst + i * LANES, sum);                             \
        }                                                                                          \
        if (finishes) store_bytes(out, form, dst, previous, sum);                                  \
        sums += block, dst += dst_step;                                                            \
        if (!is_inside && dst == end) return;                                                      \
        __asm__("" : "+r"(dst));                                                                   \
    }
    for (;;) {
        if (finishes && x >= 0) {
            for (; x + width * stride <= plain_end; x += width * stride) ROUND(true)
            if (dst == end) return;
        }
        ROUND(false)
    }
}

ACL_INLINE rows_of_taps rows_from(const acl_qdepthwise_row *r, int64_t first, int width) {
    const int64_t stack_bytes = width * r->all_channels * 4;
    rows_of_taps taps = {.weights =
                             (const char *)r->weights + first / ACL_STACKED_ROWS * stack_bytes};
    ACL_UNROLL
    for (int i = 0; i < ACL_STACKED_ROWS; i++) {
        const char *row = first + i < r->kernel_rows ? r->sources[first + i] : NULL;
        taps.rows[i] = row ? row : r->any_source;
        taps.mask |= row ? 0xff << 8 * i : 0;
    }
    return taps;
}

/* The last channels overlap those before, so they must go through all the rows by themselves. */
ACL_INLINE void convolve_row(acl_qdepthwise_row r, int width, int stride, bool flips, int form) {
    const acl_slide horizontal = *r.horizontal;
    r.horizontal = &horizontal; /* Copies, which no store of a sum could change. */
    if (form != KEEPS_SUMS) r.kernel_rows = width;
    const int64_t height = r.kernel_rows;
    const rows_of_taps top = rows_from(&r, 0, width);
    for (int64_t next = 0; next < r.channels; next += CHANNELS) {
        const int64_t channel = acl_min(next, r.channels - CHANNELS);
        convolve(&r, top, channel, width, stride, flips, false,
                 width > ACL_STACKED_ROWS ? KEEPS_SUMS : form);
        for (int64_t ky = ACL_STACKED_ROWS; ky < height; ky += ACL_STACKED_ROWS)
            convolve(&r, rows_from(&r, ky, width), channel, width, stride, flips, true, form);
    }
}

#define DEFINE_FORM(width, step, name, form)                                                       \
    ACL_NOINLINE void name##_##width##_##step(const acl_qdepthwise_row *r) {                       \
        if ((int)form != ACL_FINISH_PLAIN && r->is_signed == !ACL_STAGED_FLIP)                     \
            convolve_row(*r, width, step, true, form);                                             \
        else                                                                                       \
            convolve_row(*r, width, step, false, form);                                            \
    }
#if defined(__aarch64__)
#define EACH_FORM(F, x...)                                                                         \
    F(x, stacked, KEEPS_SUMS)                                                                      \
    F(x, plain, ACL_FINISH_PLAIN) F(x, bounded, ACL_FINISH_BOUNDED) F(x, biased, ACL_FINISH_BIASED)
#else
#define EACH_FORM(F, x...) F(x, stacked, KEEPS_SUMS)
#endif
#define DEFINE(width, step) EACH_FORM(DEFINE_FORM, width, step)
ACL_DEPTHWISE_SHAPES(DEFINE)

static void depthwise(const acl_qdepthwise_row *r) {
    const int wanted = r->finish ? r->finish->form : KEEPS_SUMS;
#define TRY_FORM(width, step, name, form)                                                          \
    if (r->horizontal->kernel == width && r->horizontal->stride == step && wanted == form) {       \
        name##_##width##_##step(r);                                                                \
        return;                                                                                    \
    }
#define TRY(width, step) EACH_FORM(TRY_FORM, width, step)
    ACL_DEPTHWISE_SHAPES(TRY)
}

ACL_TABLE(ACL_ROW(qs8, stacked_depthwise, depthwise, .layout = "nhwc", .cost = 0.4f));
