/* Quantized elementwise operators. Each is dequantize, one fp32 operation, and quantize. */
#include "loops/qmap.h"

#include "simd/bytes.h"

typedef enum { QUANTIZE, DEQUANTIZE, ADD, SUBTRACT, MULTIPLY } operation;

enum { VECTORS = 4 };

#if defined(__AVX2__) || defined(__aarch64__)
enum { FMA_IS_FUSED = true };
#else
enum { FMA_IS_FUSED = false };
#endif

/* A byte's sign is a run-time choice, which costs less than a version for each mixture. The byte
 * becomes the last digits of the float 2^23. */
ACL_INLINE vf32 dequantized(const char *p, acl_qoperand q) {
    const int flip = q.is_signed ? 0x80 : 0;
    const vf32 raised = v_from_bits(vi_xor(vb_load(p, false), vi_set(0x4b000000 | flip)));
    return v_mul(v_sub(raised, v_set(0x1p23f + (float)(q.zero_point + flip))), v_set(q.scale));
}

/* Scales with which no step of a corrected product overflows, or loses digits that matter. */
ACL_INLINE bool is_moderate(float scale) { return scale > 0x1p-30f && scale < 0x1p30f; }

/* A product with the reciprocal, corrected by its exact remainder, is faster than a division. It
 * equals the quotient around each half up to 255.5, for every one of the 2^23 significands. */
ACL_INLINE vf32 in_steps(vf32 x, float scale, bool divides) {
    if (divides) {
        x = v_div(x, v_set(scale));
        return v_select(v_equal(x, x), x, v_zero());
    }
    const vf32 reciprocal = v_set(1 / scale), estimate = v_mul(x, reciprocal);
    return v_fma(v_fma(estimate, v_set(-scale), x), reciprocal, estimate);
}

ACL_INLINE vf32 compute(operation op, bool divides, const char *a, const char *b, int vector,
                        acl_qmap_params p) {
    const int64_t i = vector * v_lanes();
    if (op == QUANTIZE) {
        vf32 x = v_load((const fp32 *)a + i);
        if (!divides)
            x = v_clamp(v_select(v_equal(x, x), x, v_zero()), v_set(-0x1p40f), v_set(0x1p40f));
        return in_steps(x, p.dst.scale, divides);
    }
    const vf32 x = dequantized(a + i, p.a);
    if (op == DEQUANTIZE) return x;
    const vf32 y = dequantized(b + i, p.b);
    return in_steps(op == ADD        ? v_add(x, y)
                    : op == SUBTRACT ? v_sub(x, y)
                                     : v_mul(x, y),
                    p.dst.scale, divides);
}

ACL_INLINE void map_vectors(operation op, bool divides, const char *a, const char *b, char *dst,
                            acl_qmap_params p) {
    const vf32 y0 = compute(op, divides, a, b, 0, p), y1 = compute(op, divides, a, b, 1, p);
    const vf32 y2 = compute(op, divides, a, b, 2, p), y3 = compute(op, divides, a, b, 3, p);
    const int64_t lanes = v_lanes();
    if (op == DEQUANTIZE) {
        fp32 *values = (fp32 *)dst;
        v_store(values, y0), v_store(values + lanes, y1);
        v_store(values + 2 * lanes, y2), v_store(values + 3 * lanes, y3);
        return;
    }
    const int flip = p.dst.is_signed ? 0x80 : 0;
    vb_round_pairs(dst, dst + 2 * lanes, y0, y1, y2, y3,
                   (vrange){p.dst.zero_point + flip, p.low + flip, p.high + flip, flip});
}

ACL_INLINE void map(operation op, bool divides, int64_t count, const char *a, const char *b,
                    char *dst, acl_qmap_params p) {
    const int64_t step = VECTORS * v_lanes();
    const int64_t a_size = op == QUANTIZE ? 4 : 1, dst_size = op == DEQUANTIZE ? 4 : 1;
    int64_t i = 0;
    for (; i + step <= count; i += step)
        map_vectors(op, divides, a + i * a_size, op >= ADD ? b + i : NULL, dst + i * dst_size, p);
    if (i == count) return;
    char staged[3][VECTORS * V_MAX_LANES * sizeof(float)] = {{0}};
    memcpy(staged[0], a + i * a_size, (count - i) * a_size);
    if (op >= ADD) memcpy(staged[1], b + i, count - i);
    map_vectors(op, divides, staged[0], staged[1], staged[2], p);
    memcpy(dst + i * dst_size, staged[2], (count - i) * dst_size);
}

#ifdef ACL_TARGET_IS_avx512
/* Of the low byte in each 16-bit lane. The permutations move words, so they fetch a pair of
 * entries. */
ACL_INLINE __m512i look_up_in_words(__m512i x, const __m512i table[4]) {
    const __m512i place = _mm512_srli_epi16(x, 1);
    const __m512i pair =
        _mm512_mask_blend_epi16(_mm512_test_epi16_mask(x, _mm512_set1_epi16(128)),
                                _mm512_permutex2var_epi16(table[0], place, table[1]),
                                _mm512_permutex2var_epi16(table[2], place, table[3]));
    return _mm512_mask_srli_epi16(pair, _mm512_test_epi16_mask(x, _mm512_set1_epi16(1)), pair, 8);
}
#elif defined(__aarch64__)
#include "simd/neon_intrinsics.h" /* SVE looks up in one vector only. */
#endif

/* `table` has an entry for each bit pattern of the source. */
static void lookup(int64_t count, const char *src, const char *table, char *dst,
                   const acl_qmap_params *p) {
    int64_t i = 0;
#if defined(ACL_TARGET_IS_avx2)
    /* Each shuffle serves sixteen entries, and gives zero for an index that saturates past them. */
    for (; p->a.size == 1 && p->dst.size == 1 && i + 32 <= count; i += 32) {
        vi32 index = vb_load_sums(src + i), found = vi_set(0);
        ACL_UNROLL
        for (int first = 0; first < 256; first += 16) {
            const vi32 entries =
                _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + first)));
            found |= _mm256_shuffle_epi8(entries, _mm256_adds_epu8(index, vi_set(0x70707070)));
            index = _mm256_sub_epi8(index, vi_set(0x10101010));
            __asm__("" : "+x"(index), "+x"(found)); /* Or all sixteen are worked out first. */
        }
        vb_store_sums(dst + i, found);
    }
#elif defined(__aarch64__)
    if (p->a.size == 1 && p->dst.size == 1) {
        const u8 *bytes = (const u8 *)table;
        const uint8x16x4_t t0 = vld1q_u8_x4(bytes), t1 = vld1q_u8_x4(bytes + 64);
        const uint8x16x4_t t2 = vld1q_u8_x4(bytes + 128), t3 = vld1q_u8_x4(bytes + 192);
        for (; i + 16 <= count; i += 16) {
            const uint8x16_t x = vld1q_u8((const u8 *)src + i);
            const uint8x16_t low = vqtbx4q_u8(vqtbl4q_u8(t0, x), t1, x ^ vdupq_n_u8(64));
            const uint8x16_t high =
                vqtbx4q_u8(vqtbl4q_u8(t2, x ^ vdupq_n_u8(128)), t3, x ^ vdupq_n_u8(192));
            vst1q_u8((u8 *)dst + i, low | high);
        }
    }
#elif defined(ACL_TARGET_IS_avx512)
    if (p->a.size == 1 && p->dst.size == 1) {
        __m512i words[4];
        memcpy(words, table, sizeof words);
        for (; i + 64 <= count; i += 64) {
            const __m512i x = _mm512_loadu_si512(src + i), even = look_up_in_words(x, words);
            const __m512i odd = look_up_in_words(_mm512_srli_epi16(x, 8), words);
            _mm512_storeu_si512(dst + i, _mm512_mask_blend_epi8(0xAAAAAAAAAAAAAAAA, even,
                                                                _mm512_slli_epi16(odd, 8)));
        }
    }
#endif
#define LOOK_UP(From, To)                                                                          \
    if (p->a.size == sizeof(From) && p->dst.size == sizeof(To))                                    \
    _Pragma("GCC unroll 8") for (; i < count; i++)((To *)dst)[i] =                                 \
        ((const To *)table)[((const From *)src)[i]]
    LOOK_UP(u8, u8);
    LOOK_UP(u8, u16);
    LOOK_UP(u8, u32);
    LOOK_UP(u16, u8);
    LOOK_UP(u16, u16);
    LOOK_UP(u16, u32);
}

ACL_INLINE bool can_multiply(operation op, const acl_qmap_params *p) {
    return FMA_IS_FUSED && is_moderate(p->dst.scale) &&
           (op == QUANTIZE || (is_moderate(p->a.scale) && is_moderate(p->b.scale)));
}

#define OPERATIONS(X)                                                                              \
    X(quantize, QUANTIZE, 4)                                                                       \
    X(dequantize, DEQUANTIZE, 2)                                                                   \
    X(add, ADD, 5)                                                                                 \
    X(sub, SUBTRACT, 5)                                                                            \
    X(mul, MULTIPLY, 5)
#define DEFINE(name, op, cycles)                                                                   \
    static void name(int64_t count, const char *a, const char *b, char *dst,                       \
                     const acl_qmap_params *params) {                                              \
        if (op == DEQUANTIZE || can_multiply(op, params))                                          \
            map(op, false, count, a, b, dst, *params);                                             \
        else                                                                                       \
            map(op, true, count, a, b, dst, *params);                                              \
    }
#define ROW(name, op, cycles) ACL_ROW(qs8, name, name, .cost = cycles)

OPERATIONS(DEFINE)
ACL_TABLE(OPERATIONS(ROW) ACL_ROW(qs8, lookup, lookup, .cost = 8));
