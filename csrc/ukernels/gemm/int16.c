/* The integer tile of CPUs without a dot product: 16-bit multiplies, which cannot saturate. */
#include "simd/bytes.h"

#if defined(ACL_TARGET_IS_sve)
ACL_TABLE(); /* Every SVE CPU has the dot product. */
#else
#if defined(__AVX2__)

/* 12 sums, 2 vectors of b, a broadcast and a product fill AVX2's 16 registers. */
enum { ROWS = 6, VECTORS = 2, STEP = 2, LEFT_SIZE = 2 };
typedef const char *vleft;
typedef vi32 vright;

ACL_INLINE vleft load_left(const char *a) { return a; }
#if defined(ACL_TARGET_IS_avx512)
#define PANELS 2
ACL_INLINE vright widened(const void *b) { return _mm512_cvtepi8_epi16(_mm256_loadu_si256(b)); }
#else
ACL_INLINE vright widened(const void *b) { return _mm256_cvtepi8_epi16(_mm_loadu_si128(b)); }
#endif
ACL_INLINE vright load_right(const void *b, int size) {
    return size == 2 ? vb_load_sums(b) : widened(b);
}
/* Given the intrinsics, GCC reassociates the sums and then spills them. */
ACL_INLINE vi32 accumulate(vi32 sum, vright b, vleft a, int lane) {
    vi32 product;
    __asm__("vpmaddwd %[a], %[b], %[product]\n\tvpaddd %[product], %[sum], %[sum]"
            : [sum] "+v"(sum), [product] "=&v"(product)
            : [a] "v"(v_set(((const fp32 *)a)[lane])), [b] "v"(b));
    return sum;
}

#else

#if defined(__aarch64__)
enum { ROWS = 5, VECTORS = 4, STEP = 1, LEFT_SIZE = 2 };
#else
enum { ROWS = 4, VECTORS = 2, STEP = 1, LEFT_SIZE = 2 }; /* SSE has 16 registers. */
#endif
typedef int16x8_t vleft;
typedef int16x4_t vright;

ACL_INLINE vleft load_left(const void *a) { return vreinterpretq_s16_s8(vld1q_s8(a)); }
ACL_INLINE vright load_right(const void *b, int size) {
    return size == 2 ? vreinterpret_s16_s8(vld1_s8(b)) : vget_low_s16(vmovl_s8(vld1_s8(b)));
}
ACL_INLINE vi32 accumulate(vi32 sum, vright b, vleft a, int lane) {
    switch (lane) {
#define CASE(n)                                                                                    \
    case n: return vmlal_laneq_s16(sum, b, a, n);
        CASE(0)
        CASE(1)
        CASE(2)
        CASE(3)
        CASE(4)
        CASE(5)
        CASE(6)
        CASE(7)
#undef CASE
    default: __builtin_unreachable();
    }
}

#endif

#include "ukernels/gemm/integer_tile.h"

DEFINE_TILE(qgemm, 1)
DEFINE_TILE(winograd, 2) /* Transformed weights need 16 bits. */
IF_IN_ORDER(DEFINE_TILE_FOR(qgemm, a53, 1, ACL_CORTEX_A53))
IF_IN_ORDER(DEFINE_TILE_FOR(winograd, a53, 2, ACL_CORTEX_A53))
#define ROW(type, function, ...)                                                                   \
    ACL_ROW(type, gemm, function, .cost = 0.35f, TILE_FIELDS, __VA_ARGS__)
#define ROWS_OF(type, function)                                                                    \
    ROW(type, function, .core = 0)                                                                 \
    IF_IN_ORDER(ROW(type, function##_a53, .variant = "a53", .core = ACL_CORTEX_A53))
ACL_TABLE(ROWS_OF(qs8, qgemm) ROWS_OF(qs16, winograd));
#endif
