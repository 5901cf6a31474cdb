/* Gathers the windows of an 8-bit image as the rows of a matrix, for the integer tiles. */
#include "loops/qgemm.h"

#if defined(ACL_TARGET_IS_avx2)
#include <immintrin.h>

/* The most bytes that `convert` takes at once. */
ACL_INLINE int widest(int size) { return 32 / size; }

/* Converts `count` bytes: 8, 16 or the widest. */
ACL_INLINE void convert(char *dst, const void *src, int count, int size, int flip, int zero_point) {
    if (count == 32) {
        _mm256_storeu_si256(
            (void *)dst, _mm256_xor_si256(_mm256_loadu_si256(src), _mm256_set1_epi8((char)flip)));
        return;
    }
    const bool is_half = count == 8;
    const __m128i bytes = _mm_xor_si128(is_half ? _mm_loadl_epi64(src) : _mm_loadu_si128(src),
                                        _mm_set1_epi8((char)flip));
    if (size == 1 && is_half) _mm_storel_epi64((void *)dst, bytes);
    if (size == 1 && !is_half) _mm_storeu_si128((void *)dst, bytes);
    if (size == 1) return;
    const __m256i words =
        _mm256_sub_epi16(_mm256_cvtepu8_epi16(bytes), _mm256_set1_epi16((short)zero_point));
    if (is_half)
        _mm_storeu_si128((void *)dst, _mm256_castsi256_si128(words));
    else
        _mm256_storeu_si256((void *)dst, words);
}
#else
#include "simd/neon_intrinsics.h"

ACL_INLINE int widest(int size) { return (void)size, 16; }

ACL_INLINE void convert(char *dst, const void *src, int count, int size, int flip, int zero_point) {
    const bool is_half = count == 8;
    uint8x16_t bytes = is_half ? vcombine_u8(vld1_u8(src), vdup_n_u8(0)) : vld1q_u8(src);
    bytes = veorq_u8(bytes, vdupq_n_u8((u8)(size == 1 ? flip ^ ACL_STAGED_FLIP : flip)));
    const uint8x8_t zero = vdup_n_u8((u8)zero_point);
    if (size == 1 && is_half) vst1_u8((u8 *)dst, vget_low_u8(bytes));
    if (size == 1 && !is_half) vst1q_u8((u8 *)dst, bytes);
    if (size == 1) return;
    vst1q_u8((u8 *)dst, vreinterpretq_u8_u16(vsubl_u8(vget_low_u8(bytes), zero)));
    if (!is_half)
        vst1q_u8((u8 *)dst + 16, vreinterpretq_u8_u16(vsubl_u8(vget_high_u8(bytes), zero)));
}
#endif

/* The last piece overlaps the one before, so that nothing past the run is read. */
ACL_INLINE void copy_pieces(char *dst, const char *src, int64_t count, int piece, int size,
                            acl_qrows r) {
    for (int64_t i = 0; i < count - piece; i += piece)
        convert(dst + i * size, src + i, piece, size, r.flip, r.zero_point);
    convert(dst + (count - piece) * size, src + count - piece, piece, size, r.flip, r.zero_point);
}

ACL_INLINE char *copy_run(char *dst, const char *src, int64_t count, int size, acl_qrows r) {
    if (count >= widest(size)) {
        copy_pieces(dst, src, count, widest(size), size, r);
    } else if (count >= 8) {
        copy_pieces(dst, src, count, 8, size, r);
    } else {
        uint64_t bytes = 0;
        for (int64_t i = count; i > 0; i--) bytes = bytes << 8 | (u8)src[i - 1];
        convert(dst, &bytes, 8, size, r.flip, r.zero_point);
    }
    return dst + count * size;
}

/* Writes up to 15 bytes too many, which whatever follows overwrites. */
ACL_INLINE char *pad_run(char *dst, int64_t count, int size, int zero_point) {
    const uint64_t filler =
        size == 1 ? (zero_point ^ ACL_STAGED_FLIP) * UINT64_C(0x0101010101010101) : 0;
    char *const end = dst + count * size;
    for (; dst < end; dst += 16) {
        ((u64 *)dst)[0] = ((u64 *)dst)[1] = filler;
        __asm__("" : "+r"(dst)); /* Or the compiler makes it a call. */
    }
    return end;
}

/* Any window, at a border too. */
ACL_INLINE void gather_window(acl_qrows r, const char *image, int64_t top, int64_t x, char *dst,
                              int size) {
    const acl_slide v = r.vertical, h = r.horizontal;
    const acl_taps taps = acl_taps_at(&h, x);
    const int64_t inside = taps.end - taps.first, tap_stride = h.dilation * r.image.pixel;
    const char *left = image + taps.origin * r.image.pixel + taps.first * tap_stride;
    for (int64_t ky = 0, row = top; ky < v.kernel; ky++, row += v.dilation) {
        if ((uint64_t)row >= (uint64_t)v.input) {
            dst = pad_run(dst, h.kernel * r.depth, size, r.zero_point);
            continue;
        }
        const char *src = left + row * r.image.row;
        dst = pad_run(dst, taps.first * r.depth, size, r.zero_point);
        if (tap_stride == r.depth)
            dst = copy_run(dst, src, inside * r.depth, size, r);
        else
            for (int64_t tap = 0; tap < inside; tap++, src += tap_stride)
                dst = copy_run(dst, src, r.depth, size, r);
        dst = pad_run(dst, (h.kernel - taps.end) * r.depth, size, r.zero_point);
    }
}

/* Windows inside the image, each of `runs` runs. Whole pieces are copied: what they bring in excess
 * is overwritten by the next run. */
ACL_INLINE void copy_windows(acl_qrows r, const char *src, int64_t count, char *staged,
                             int64_t runs, int64_t pieces, int piece, int size) {
    const int64_t step = r.horizontal.stride * r.image.pixel, run = r.horizontal.kernel * r.depth;
    const int64_t row_step = r.vertical.dilation * r.image.row;
    for (; count > 0; count--, src += step, staged += r.staged_stride) {
#pragma GCC unroll 7
        for (int64_t ky = 0; ky < runs; ky++) {
#pragma GCC unroll 2
            for (int64_t i = 0; i < pieces * piece; i += piece)
                convert(staged + (ky * run + i) * size, src + ky * row_step + i, piece, size,
                        r.flip, r.zero_point);
        }
    }
}

/* Short runs would be mostly loop, so the usual first layers and narrow matrices are unrolled. */
ACL_INLINE void gather_inside(acl_qrows r, const char *src, int64_t count, char *staged, int size) {
    const int64_t runs = r.vertical.kernel, run = r.horizontal.kernel * r.depth;
    const int wide = widest(size);
    if (runs == 3 && run <= 16)
        copy_windows(r, src, count, staged, 3, 1, 16, size);
    else if (runs == 7 && run > 16 && run <= 32)
        copy_windows(r, src, count, staged, 7, 32 / wide, wide, size);
    else if (runs == 1 && run <= wide)
        copy_windows(r, src, count, staged, 1, 1, wide, size);
    else
        copy_windows(r, src, count, staged, runs, acl_ceil_div(run, wide), wide, size);
}

/* Apart, so that each loop has the registers to itself. */
#define DEFINE(size)                                                                               \
    ACL_NOINLINE void window_##size(const acl_qrows *r, const char *image, int64_t top, int64_t x, \
                                    char *staged) {                                                \
        gather_window(*r, image, top, x, staged, size);                                            \
    }                                                                                              \
    ACL_NOINLINE void inside_##size(const acl_qrows *r, const char *src, int64_t count,            \
                                    char *staged) {                                                \
        gather_inside(*r, src, count, staged, size);                                               \
    }
DEFINE(1)
DEFINE(2)

static void gather_windows(const acl_qrows *r, const char *images, int64_t first, int64_t count,
                           char *staged) {
    const acl_slide v = r->vertical, h = r->horizontal;
    const int64_t line = first / h.output, pixel = r->image.pixel, step = h.stride * pixel;
    int64_t x = first % h.output, y = line % v.output;
    const char *image = images + line / v.output * r->image.image;
    /* The outputs whose windows are whole runs. The last few that are asked for do not count, since
     * their pieces would reach past the last window. */
    const bool has_runs = step > 0 && (h.kernel == 1 || h.dilation * pixel == r->depth);
    const int64_t room = h.input + h.before - (h.kernel - 1) * h.dilation;
    const int64_t left = acl_ceil_div(h.before, h.stride);
    const int64_t right = has_runs && room > 0 ? acl_ceil_div(room, h.stride) : 0;
    const int64_t excess = -(h.kernel * r->depth) & (widest(r->left_size) - 1);
    const int64_t spare = has_runs && excess ? acl_ceil_div(excess, step) : 0;
    for (; count > 0; x = 0) {
        const int64_t top = y * v.stride - v.before, end = acl_min(h.output, x + count);
        const bool is_inside = top >= 0 && top + (v.kernel - 1) * v.dilation < v.input;
        const int64_t last = is_inside && r->depth ? acl_min(end, right) - spare : 0;
        count -= end - x;
        for (int64_t done; x < end; x += done, staged += done * r->staged_stride) {
            const bool is_plain = x >= left && x < last;
            done = is_plain ? last - x : 1;
            if (is_plain)
                (r->left_size == 1 ? inside_1 : inside_2)(
                    r, image + top * r->image.row + x * step - h.before * pixel, done, staged);
            else
                (r->left_size == 1 ? window_1 : window_2)(r, image, top, x, staged);
        }
        if (++y == v.output) y = 0, image += r->image.image;
    }
}

ACL_TABLE(ACL_ROW(qs8, gather_windows, gather_windows, .cost = 0.7f));
