/* Casts to and from fp32. */
#include "ukernels/elementwise/cast.h"

#include "ukernels/elementwise/map.h"

ACL_INLINE void convert(vstorage from, vstorage to, int64_t count, const void *src, void *dst) {
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + v_lanes() <= count; i += v_lanes())
        v_store_as(to, dst, i, v_load_as(from, src, i, V_ALL), V_ALL);
    if (i < count) v_store_as(to, dst, i, v_load_as(from, src, i, count - i), count - i);
}

static void fp16_to_fp32(int64_t count, const void *const *src, void *dst, const acl_scalars *s) {
    (void)s;
    convert(V_FP16, V_FP32, count, src[0], dst);
}

static void fp16_from_fp32(int64_t count, const void *const *src, void *dst, const acl_scalars *s) {
    (void)s;
    convert(V_FP32, V_FP16, count, src[0], dst);
}

V_OPERATOR(same, x, a, b) { return x; }
V_OPERATOR(whole, x, a, b) { return v_from_bits(v_to_int(x)); }
V_OPERATOR(nonzero, x, a, b) { return v_flags(vm_not(v_equal(x, v_zero()))); }

/* Written out for speed, since these are the commonest types. */
V_DEFINE_UKERNEL(u8_from_fp32, .apply = op_same, .inputs = 1, .output = V_PIXELS, .cheap = true)
V_DEFINE_UKERNEL(s32_from_fp32, .apply = op_whole, .inputs = 1, .cheap = true)
V_DEFINE_UKERNEL(bool_from_fp32, .apply = op_nonzero, .inputs = 1, .output = V_FLAGS, .cheap = true)

#define DEFINE(T, U) CAST_DEFINE(T, fp32, FLOAT_TO_INTEGER(float, T))
#define ROWS(T, U) CAST_ROWS(T, fp32)

SCALAR_MAP(u8_to_fp32, 1, u8, u8, fp32, x)
CLAMPING_CAST_DEFINE(s8, fp32)
CLAMPING_CAST_DEFINE(u16, fp32)
CLAMPING_CAST_DEFINE(s16, fp32)
DEFINE(u32, u32)
SCALAR_MAP(s32_to_fp32, 1, s32, s32, fp32, x)
DEFINE(u64, u64)
CAST_DEFINE(fp64, fp32, x)

#if defined(__x86_64__)
/* x86 converts 64-bit integers one by one, so blocks whose values fit go through 32 bits. */
enum { BLOCK = 256 };

#define BY_BLOCKS(name, In, Out, is_large, general)                                                \
    SCALAR_RUN(name##_general, 1, In, In, Out, general)                                            \
    static void name##_run(int64_t count, const void *const *src, void *dst,                       \
                           const acl_scalars *s) {                                                 \
        for (int64_t first = 0; first < count; first += BLOCK) {                                   \
            const In *xs = (const In *)src[0] + first;                                             \
            Out *out = (Out *)dst + first;                                                         \
            const int64_t length = acl_min(BLOCK, count - first);                                  \
            __typeof__(is_large(xs[0])) large = 0;                                                 \
            for (int64_t i = 0; i < length; i++) large |= is_large(xs[i]);                         \
            if (large) name##_general_run(length, (const void *[]){xs}, out, s);                   \
            for (int64_t i = 0; i < (large ? 0 : length); i++) out[i] = (Out)(int32_t)xs[i];       \
        }                                                                                          \
    }                                                                                              \
    SCALAR_UKERNEL(name, 1, In, In, Out)
#define LARGE_INTEGER(x) (((uint64_t)(x) + 0x80000000u) >> 32)
#define LARGE_FLOAT(x) (-!(fabsf(x) < 0x1p31f))

BY_BLOCKS(s64_to_fp32, s64, fp32, LARGE_INTEGER, x)
BY_BLOCKS(s64_from_fp32, fp32, s64, LARGE_FLOAT, FLOAT_TO_INTEGER(float, s64))
#else
DEFINE(s64, u64)
#endif

ACL_TABLE(NARROW_INTEGERS(ROWS) WIDE_INTEGERS(ROWS) CAST_ROWS(fp16, fp32) CAST_ROWS(fp64, fp32)
              BOOL_CAST_ROW(fp32));
