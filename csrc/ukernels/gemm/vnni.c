/* The integer tile on VNNI, which sums four unsigned bytes of a times signed ones of b in each
 * lane. */
#include "simd/bytes.h"

/* 12 sums keep two multipliers busy, and a wider panel would stand half empty in narrow layers. */
enum { ROWS = 6, VECTORS = 2, STEP = 4, LEFT_SIZE = 1 };
typedef const char *vleft;
typedef vi32 vright;

#if defined(ACL_TARGET_IS_avx512)
#define DOT "vpdpbusd"
#define PANELS 2 /* 24 sums take 10 loads, where twice 12 take 16. */
#else
#define DOT "%{vex%} vpdpbusd"
#endif

ACL_INLINE vleft load_left(const char *a) { return a; }
ACL_INLINE vright load_right(const void *b, int size) { return (void)size, vb_load_sums(b); }
/* With the intrinsic, GCC copies sums between registers. */
ACL_INLINE vi32 accumulate(vi32 sum, vright b, vleft a, int lane) {
    __asm__ volatile(DOT " %2, %1, %0" : "+v"(sum) : "v"(vi_set(((const s32 *)a)[lane])), "v"(b));
    return sum;
}

#include "ukernels/gemm/integer_tile.h"

DEFINE_TILE(qgemm, 1)
ACL_TABLE(ACL_ROW(qs8, gemm, qgemm, .variant = "vnni", .cost = 1.1f / V_MAX_LANES, TILE_FIELDS));
