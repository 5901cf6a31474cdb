/* Gathers the windows of an 8-bit image as the rows of a matrix, for the integer tiles. */
#include "loops/qgemm.h"

#if defined(ACL_TARGET_IS_avx2)
#include <immintrin.h>

/* Converts 16 bytes, or the first 8 if `is_half`. */
ACL_INLINE void convert(char *dst, const void *src, bool is_half, int size, int flip,
                        int zero_point) {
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

ACL_INLINE void convert(char *dst, const void *src, bool is_half, int size, int flip,
                        int zero_point) {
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
ACL_INLINE char *copy_run(char *dst, const char *src, int64_t count, int size, int flip,
                          int zero_point) {
    if (count >= 16) {
        for (int64_t i = 0; i < count - 16; i += 16)
            convert(dst + i * size, src + i, false, size, flip, zero_point);
        convert(dst + (count - 16) * size, src + count - 16, false, size, flip, zero_point);
    } else if (count >= 8) {
        convert(dst, src, true, size, flip, zero_point);
        convert(dst + (count - 8) * size, src + count - 8, true, size, flip, zero_point);
    } else {
        uint64_t bytes = 0;
        for (int64_t i = count; i > 0; i--) bytes = bytes << 8 | (u8)src[i - 1];
        convert(dst, &bytes, true, size, flip, zero_point);
    }
    return dst + count * size;
}

/* The tests of `count` look needless, but each lets the compiler drop those of copy_run. */
ACL_INLINE void copy_runs(char *dst, const char *src, int64_t runs, int64_t stride, int64_t count,
                          int size, acl_qrows r) {
#define COPY                                                                                       \
    for (; runs > 0; runs--, src += stride)                                                        \
    dst = copy_run(dst, src, count, size, r.flip, r.zero_point)
    if (count >= 8 && count < 16)
        COPY;
    else if (count > 16 && count <= 32)
        COPY;
    else
        COPY;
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

ACL_INLINE void gather(acl_qrows r, const char *images, int64_t first, int64_t count, char *staged,
                       int size) {
    const acl_slide v = r.vertical, h = r.horizontal;
    const int64_t line = first / h.output, tap_stride = h.dilation * r.image.pixel;
    int64_t x = first % h.output, y = line % v.output;
    const char *image = images + line / v.output * r.image.image;
    if (v.kernel * h.kernel == 1 && v.before + v.after + h.before + h.after == 0 &&
        x + count <= h.output) {
        const char *src = image + y * v.stride * r.image.row + x * h.stride * r.image.pixel;
        for (; count > 0; count--, staged += r.staged_stride, src += h.stride * r.image.pixel)
            copy_run(staged, src, r.depth, size, r.flip, r.zero_point);
        return;
    }
    for (; count > 0; count--, staged += r.staged_stride) {
        const acl_taps taps = acl_taps_at(&h, x);
        const int64_t inside = taps.end - taps.first;
        const char *left = image + taps.origin * r.image.pixel + taps.first * tap_stride;
        const int64_t top = y * v.stride - v.before, row_step = v.dilation * r.image.row;
        const bool is_plain = inside == h.kernel && tap_stride == r.depth && top >= 0 &&
                              top + (v.kernel - 1) * v.dilation < v.input;
        char *dst = staged;
        if (is_plain)
            copy_runs(dst, left + top * r.image.row, v.kernel, row_step, inside * r.depth, size, r);
        for (int64_t ky = 0, row = top; !is_plain && ky < v.kernel; ky++, row += v.dilation) {
            if ((uint64_t)row >= (uint64_t)v.input) {
                dst = pad_run(dst, h.kernel * r.depth, size, r.zero_point);
                continue;
            }
            const char *src = left + row * r.image.row;
            dst = pad_run(dst, taps.first * r.depth, size, r.zero_point);
            if (tap_stride == r.depth)
                dst = copy_run(dst, src, inside * r.depth, size, r.flip, r.zero_point);
            else
                for (int64_t tap = 0; tap < inside; tap++, src += tap_stride)
                    dst = copy_run(dst, src, r.depth, size, r.flip, r.zero_point);
            dst = pad_run(dst, (h.kernel - taps.end) * r.depth, size, r.zero_point);
        }
        if (++x < h.output) continue;
        x = 0;
        if (++y == v.output) y = 0, image += r.image.image;
    }
}

static void gather_windows(const acl_qrows *rows, const char *images, int64_t first, int64_t count,
                           char *staged) {
#if defined(__aarch64__) || defined(__AVX2__)
    if (rows->left_size == 1) {
        gather(*rows, images, first, count, staged, 1);
        return;
    }
#endif
    gather(*rows, images, first, count, staged, 2);
}

ACL_TABLE(ACL_ROW(qs8, gather_windows, gather_windows, .cost = 0.7f));
