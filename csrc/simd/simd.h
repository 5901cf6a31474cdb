/* The vector vocabulary. Each instruction set's header defines the same names:
 *
 *   vf32, vi32, vmask   a vector of floats, of 32-bit integers, and of comparison results
 *   v_*, vi_*, vm_*     operations on them
 *   vquad               four consecutive floats, each of which v_fma_lane can broadcast
 *
 * The lane count is known only at run time, so no vector may sit in an array or a struct.
 * v_fma is fused except through SIMDe. v_min and v_max return NaN if either input is NaN;
 * v_at_least and v_at_most are cheaper, and may ignore a bound that is NaN.
 * v_to_int truncates and saturates, and NaN gives 0.
 */
#pragma once

#include <math.h>

#include "core/types.h"

#if defined(ACL_TARGET_IS_sve)
#include "simd/sve.h"
#elif defined(ACL_TARGET_IS_avx512)
#include "simd/avx512.h"
#elif defined(ACL_TARGET_IS_avx2)
#include "simd/avx2.h"
#else
#include "simd/neon.h"
#endif

/* A lane count that stands for a whole vector, so that one body serves a loop and its tail. */
#define V_ALL ((int64_t)-1)

/* How values are stored. They are always computed in fp32; a store to u8 rounds and saturates. */
typedef enum { V_FP32, V_FP16, V_U8 } vstorage;

ACL_INLINE vf32 v_zero(void) { return v_set(0.0f); }

ACL_INLINE vf32 v_load_some(const void *p, int64_t count) {
    return count == V_ALL ? v_load(p) : v_load_part(p, count);
}

ACL_INLINE void v_store_some(void *p, vf32 x, int64_t count) {
    if (count == V_ALL)
        v_store(p, x);
    else
        v_store_part(p, x, count);
}

ACL_INLINE int64_t v_storage_size(vstorage storage) {
    return storage == V_FP32 ? 4 : storage == V_FP16 ? 2 : 1;
}

ACL_INLINE vf32 v_load_as(vstorage storage, const void *base, int64_t index, int64_t count) {
    const void *p = (const char *)base + index * v_storage_size(storage);
    if (storage == V_FP32) return v_load_some(p, count);
    fp16 staged[V_MAX_LANES];
    if (count != V_ALL) {
        memset(staged, 0, sizeof staged);
        p = memcpy(staged, p, count * v_storage_size(storage));
    }
    return storage == V_FP16 ? v_load_fp16(p) : v_load_u8(p);
}

ACL_INLINE void v_store_as(vstorage storage, void *base, int64_t index, vf32 x, int64_t count) {
    void *p = (char *)base + index * v_storage_size(storage);
    fp16 staged[V_MAX_LANES];
    if (storage == V_FP32) v_store_some(p, x, count);
    if (storage == V_FP16) v_store_fp16(count == V_ALL ? p : staged, x);
    if (storage == V_U8) v_store_u8(count == V_ALL ? p : staged, x);
    if (storage != V_FP32 && count != V_ALL) memcpy(p, staged, count * v_storage_size(storage));
}

/* Replaces the lanes past `count`, so that a reduction can ignore them. */
ACL_INLINE vf32 v_keep(vf32 x, int64_t count, vf32 filler) {
    return count == V_ALL ? x : v_select(vm_first(count), x, filler);
}

ACL_INLINE vf32 v_clamp(vf32 x, vf32 low, vf32 high) { return v_at_most(v_at_least(x, low), high); }

ACL_INLINE vmask v_is_nan(vf32 x) { return vm_not(v_equal(x, x)); }

ACL_INLINE vf32 v_with_sign_of(vf32 magnitude, vf32 x) {
    return v_from_bits(vi_or(v_bits(magnitude), vi_and(v_bits(x), vi_set(INT32_MIN))));
}
