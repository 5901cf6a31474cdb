/* The integer tile on the dot product instruction, which sums four bytes in each lane. */
#include "simd/bytes.h"

/* 20 sums, 5 vectors of a and 4 of b. */
enum { ROWS = 5, VECTORS = 4, STEP = 4, LEFT_SIZE = 1 };

#if defined(ACL_TARGET_IS_sve)
typedef svint8_t vleft, vright;
#define LOAD_LEFT(a) svld1rq_s8(svptrue_b8(), a)
#define LOAD_STEP(a) svld1rq_s8(svptrue_pat_b8(SV_VL4), (const s8 *)(a))
#define LOAD_RIGHT(b) svld1_s8(svptrue_b8(), b)
#define DOT(n) __asm__ volatile("sdot %0.s, %1.b, %2.b[" #n "]" : "+w"(sum) : "w"(b), "y"(a))
#else
typedef int8x16_t vleft, vright;
#define LOAD_LEFT vld1q_s8
/* Intrinsics would spend an instruction on the other lanes, which are not used. */
ACL_INLINE vleft load_word(const void *a) {
    vleft word;
    __asm__("ldr %s0, %1" : "=w"(word) : "m"(*(const u32 *)a));
    return word;
}
#define LOAD_STEP load_word
#define LOAD_RIGHT vld1q_s8
#define LOAD_RIGHTS(b) vld1q_s8_x4((const s8 *)(b))
#define DOT(n) __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #n "]" : "+w"(sum) : "w"(b), "w"(a))
#endif

ACL_INLINE vleft load_left(const void *a) { return LOAD_LEFT(a); }
ACL_INLINE vright load_right(const void *b, int size) { return (void)size, LOAD_RIGHT(b); }
/* With the intrinsic, GCC copies sums between registers, and each copy takes a multiply's slot. */
ACL_INLINE vi32 accumulate(vi32 sum, vright b, vleft a, int lane) {
    if (lane == 0) DOT(0);
    if (lane == 1) DOT(1);
    if (lane == 2) DOT(2);
    if (lane == 3) DOT(3);
    return sum;
}

#include "ukernels/gemm/integer_tile.h"

DEFINE_TILE(qgemm, 1)
IF_IN_ORDER(DEFINE_TILE_FOR(qgemm, a55, 1, ACL_CORTEX_A55))
#define ROW(function, ...) ACL_ROW(qs8, gemm, function, .cost = 0.25f, TILE_FIELDS, __VA_ARGS__)
ACL_TABLE(ROW(qgemm, .variant = "dot")
              IF_IN_ORDER(ROW(qgemm_a55, .variant = "dot_a55", .core = ACL_CORTEX_A55)));
