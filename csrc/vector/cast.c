/* Casts to and from fp32. */
#include "scalar/cast.h"

#include "simd/simd.h"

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

#define DEFINE(T, U) CAST_DEFINE(T, fp32, FLOAT_TO_INTEGER(float, T))
#define ROWS(T, U) CAST_ROWS(T, fp32)

NARROW_INTEGERS(DEFINE)
WIDE_INTEGERS(DEFINE)
CAST_DEFINE(fp64, fp32, x)
BOOL_CAST_DEFINE(fp32)
ACL_TABLE(NARROW_INTEGERS(ROWS) WIDE_INTEGERS(ROWS) CAST_ROWS(fp16, fp32) CAST_ROWS(fp64, fp32)
              BOOL_CAST_ROW(fp32));
