/* Conversion between formats of 8-bit pixels. */
#include "simd/planes.h"

/* A frame is larger than L2, and the hardware's own prefetching stops at each page. In bytes. */
enum { LOOKAHEAD = 2048 };

ACL_INLINE vshorts gray_of(acl_color k, vshorts a, vshorts b, vshorts c) {
    return p_add(p_add(p_shorts(k.bias), p_scaled(a, k.factors[0])),
                 p_add(p_scaled(b, k.factors[1]), p_scaled(c, k.factors[2])));
}

/* An even pixel and the odd one after it have the same chroma. */
ACL_INLINE void decode(acl_color k, vplane luma, vshorts first, vshorts second, vplane *a,
                       vplane *b, vplane *c) {
    luma = p_max(luma, p_set((u8)k.black));
    const vshorts even = p_add(p_scaled(p_even(luma), k.factors[0]), p_shorts(k.bias));
    const vshorts odd = p_add(p_scaled(p_odd(luma), k.factors[0]), p_shorts(k.bias));
    const vshorts to_a = p_scaled(first, k.factors[1]), to_c = p_scaled(second, k.factors[4]);
    const vshorts to_b = p_add(p_scaled(first, k.factors[2]), p_scaled(second, k.factors[3]));
    *a = p_join(p_add(even, to_a), p_add(odd, to_a));
    *b = p_join(p_add(even, to_b), p_add(odd, to_b));
    *c = p_join(p_add(even, to_c), p_add(odd, to_c));
}

ACL_INLINE void convert_vector(acl_color k, const u8 *const src[3], u8 *dst, int64_t i) {
    const u8 *const pixels = src[0] + acl_bytes_in_row(k.packing, i);
    vplane a, b, c, alpha = p_set(255);
    if (k.packing == ACL_TRIPLES || k.packing == ACL_QUADS) {
        k.packing == ACL_TRIPLES ? p_load3(pixels, &a, &b, &c)
                                 : p_load4(pixels, &a, &b, &c, &alpha);
        if (k.channels == 1)
            a = p_join(gray_of(k, p_even(a), p_even(b), p_even(c)),
                       gray_of(k, p_odd(a), p_odd(b), p_odd(c)));
    } else {
        a = b = c = p_load(pixels);
        if (k.packing == ACL_YUYV) p_load2(pixels, &a, &b);
        if (k.packing == ACL_CHROMA_PAIRS) b = p_load(src[1] + i);
        if (k.channels > 1 && k.packing == ACL_CHROMA_PLANES)
            decode(k, a, p_load_half(src[1] + i / 2), p_load_half(src[2] + i / 2), &a, &b, &c);
        else if (k.channels > 1 && k.packing != ACL_GRAY)
            decode(k, a, p_even(b), p_odd(b), &a, &b, &c);
    }
    if (k.channels == 1) p_store(dst + i, a);
    if (k.channels == 3) p_store3(dst + 3 * i, k.swaps ? c : a, b, k.swaps ? a : c);
    if (k.channels == 4) p_store4(dst + 4 * i, k.swaps ? c : a, b, k.swaps ? a : c, alpha);
}

/* For a row of at least one vector. The last overlaps the one before. */
ACL_INLINE void convert_vectors(acl_color k, int channels, bool swaps, const u8 *const rows[3],
                                u8 *dst, int64_t width) {
    const u8 *const src[3] = {rows[0], rows[1], rows[2]};
    const int64_t last = width - p_lanes();
    k.channels = channels, k.swaps = swaps;
    for (int64_t next = 0; next < width; next += p_lanes()) {
        const int64_t i = acl_min(next, last);
        for (int64_t at = 0; at < acl_bytes_in_row(k.packing, p_lanes()); at += ACL_CACHE_LINE)
            __builtin_prefetch(src[0] + acl_bytes_in_row(k.packing, i) + at + LOOKAHEAD);
        for (int64_t at = 0; at < channels * p_lanes(); at += ACL_CACHE_LINE)
            __builtin_prefetch(dst + channels * i + at + LOOKAHEAD, 1);
        convert_vector(k, src, dst, i);
    }
}

ACL_INLINE void convert_from(int packing, acl_color k, const u8 *const src[3], u8 *dst,
                             int64_t width) {
    k.packing = packing;
    if (k.channels == 1)
        convert_vectors(k, 1, false, src, dst, width);
    else if (k.swaps && packing != ACL_GRAY)
        k.channels == 3 ? convert_vectors(k, 3, true, src, dst, width)
                        : convert_vectors(k, 4, true, src, dst, width);
    else
        k.channels == 3 ? convert_vectors(k, 3, false, src, dst, width)
                        : convert_vectors(k, 4, false, src, dst, width);
}

ACL_NOINLINE void convert_wide(const acl_color *k, const u8 *const src[3], u8 *dst, int64_t width) {
    switch (k->packing) {
    case ACL_GRAY: convert_from(ACL_GRAY, *k, src, dst, width); break;
    case ACL_YUYV: convert_from(ACL_YUYV, *k, src, dst, width); break;
    case ACL_TRIPLES: convert_from(ACL_TRIPLES, *k, src, dst, width); break;
    case ACL_QUADS: convert_from(ACL_QUADS, *k, src, dst, width); break;
    case ACL_CHROMA_PAIRS: convert_from(ACL_CHROMA_PAIRS, *k, src, dst, width); break;
    default: convert_from(ACL_CHROMA_PLANES, *k, src, dst, width);
    }
}

static void convert_color(const acl_color *k, const u8 *const src[3], u8 *dst, int64_t width) {
    if (width >= p_lanes()) {
        convert_wide(k, src, dst, width);
        return;
    }
    u8 pixels[4 * P_MAX_LANES] = {0}, chroma[2][P_MAX_LANES] = {{0}}, result[4 * P_MAX_LANES];
    memcpy(pixels, src[0], acl_bytes_in_row(k->packing, width));
    if (src[1]) memcpy(chroma[0], src[1], src[2] ? width / 2 : width);
    if (src[2]) memcpy(chroma[1], src[2], width / 2);
    convert_wide(k, (const u8 *[]){pixels, chroma[0], chroma[1]}, result, p_lanes());
    memcpy(dst, result, width * k->channels);
}

ACL_TABLE(ACL_ROW(u8, convert_color, convert_color, .cost = 5));
