/* The loop under every vectorised elementwise operator. It owns unrolling and the tail. */
#ifndef ACL_SIMD_MAP_H
#define ACL_SIMD_MAP_H

#include "loops/elementwise.h"
#include "simd/flags.h"

/* An operator takes its tensors first; the scalars a and b fill the remaining places. */
typedef vf32 (*v_operator)(vf32, vf32, vf32);
#define V_OPERATOR(name, x, y, z)                                                                  \
    ACL_INLINE vf32 op_##name(vf32 x, __attribute__((unused)) vf32 y,                              \
                              __attribute__((unused)) vf32 z)

/* A repeated source is read from a few vectors of copies: its mask takes every index to 0. */
typedef struct {
    v_operator apply;
    int inputs;
    vstorage storage;
    const void *src[3];
    int64_t masks[3];
} v_mapping;

enum { V_UNROLL = 4 };

ACL_INLINE vf32 v_map_source(v_mapping m, int source, int64_t i, int vector, int64_t count) {
    const char *group =
        (const char *)m.src[source] + (i & m.masks[source]) * v_storage_size(m.storage);
    return v_load_as(m.storage, group, vector * v_lanes(), count);
}

ACL_INLINE vf32 v_map_one(v_mapping m, int64_t i, int vector, int64_t count, vf32 a, vf32 b) {
    const vf32 x = v_map_source(m, 0, i, vector, count);
    if (m.inputs == 1) return m.apply(x, a, b);
    const vf32 y = v_map_source(m, 1, i, vector, count);
    return m.apply(x, y, m.inputs == 2 ? a : v_map_source(m, 2, i, vector, count));
}

/* Elements from which a result is stored past the cache: 16 MB. */
enum { V_STREAMED = 1 << 22 };

ACL_INLINE void v_repeat(vstorage storage, const void *element, float *copies) {
    const uint32_t bits =
        storage == V_FP32 ? *(const u32 *)element : *(const u16 *)element * 0x10001u;
    ACL_UNROLL
    for (int vector = 0; vector < V_UNROLL; vector++)
        v_store(copies + vector * v_lanes(), v_from_bits(vi_set((int32_t)bits)));
}

ACL_INLINE void v_map_store(bool flags, vstorage storage, void *dst, int64_t i, vf32 y,
                            int64_t count) {
    if (flags)
        v_store_flags(dst, i, y, count);
    else
        v_store_as(storage, dst, i, y, count);
}

/* With `flags`, the operator returns v_flags, and the destination is bool. */
ACL_INLINE void v_map_to(bool flags, v_operator apply, int inputs, vstorage storage, bool cheap,
                         int64_t count, const void *const *src, void *dst,
                         const acl_scalars *scalars) {
    v_mapping m = {.apply = apply, .inputs = inputs, .storage = storage};
    _Alignas(32) float copies[3][V_UNROLL * V_MAX_LANES];
    ACL_UNROLL
    for (int source = 0; source < inputs; source++) {
        const bool repeated = inputs > 1 && scalars->repeated >> source & 1;
        if (repeated) v_repeat(storage, src[source], copies[source]);
        m.src[source] = repeated ? copies[source] : src[source];
        m.masks[source] = repeated ? 0 : -1;
    }
    const vf32 a = v_set((float)scalars->a), b = v_set((float)scalars->b);
    const int64_t lanes = v_lanes();
    int64_t i = 0;
    if (cheap && storage == V_FP32 && count >= 16 * lanes) {
        /* NumPy aligns to 16 bytes only, and a store across two cache lines costs double. */
        i = (int64_t)(-(uintptr_t)(flags ? src[!m.masks[0]] : dst) / sizeof(float)) & (lanes - 1);
        if (i) v_map_store(flags, storage, dst, 0, v_map_one(m, 0, 0, i, a, b), i);
    }
#if defined(ACL_TARGET_IS_avx2)
    /* A result this large leaves the cache anyway, and a plain store would first read each line.
     * Arm cores notice such a stream by themselves. */
    if (cheap && inputs == 2 && storage == V_FP32 && !flags && count >= V_STREAMED &&
        (uintptr_t)dst % sizeof(float) == 0 && dst != src[0] && dst != src[1]) {
        for (; i + lanes <= count; i += lanes)
            _mm256_stream_ps((float *)dst + i, v_map_one(m, i, 0, V_ALL, a, b));
        _mm_sfence();
    }
#endif
    for (; i + V_UNROLL * lanes <= count; i += V_UNROLL * lanes) {
        const vf32 y0 = v_map_one(m, i, 0, V_ALL, a, b), y1 = v_map_one(m, i, 1, V_ALL, a, b);
        const vf32 y2 = v_map_one(m, i, 2, V_ALL, a, b), y3 = v_map_one(m, i, 3, V_ALL, a, b);
        if (flags) {
            v_store_four_flags((uint8_t *)dst + i, y0, y1, y2, y3);
            continue;
        }
        v_store_as(storage, dst, i, y0, V_ALL);
        v_store_as(storage, dst, i + lanes, y1, V_ALL);
        v_store_as(storage, dst, i + 2 * lanes, y2, V_ALL);
        v_store_as(storage, dst, i + 3 * lanes, y3, V_ALL);
    }
    for (; i + lanes <= count; i += lanes)
        v_map_store(flags, storage, dst, i, v_map_one(m, i, 0, V_ALL, a, b), V_ALL);
    if (i < count)
        v_map_store(flags, storage, dst, i, v_map_one(m, i, 0, count - i, a, b), count - i);
}

ACL_INLINE void v_map(v_operator apply, int inputs, vstorage storage, bool cheap, int64_t count,
                      const void *const *src, void *dst, const acl_scalars *scalars) {
    v_map_to(false, apply, inputs, storage, cheap, count, src, dst, scalars);
}

/* Operators up to this cost are bound by loads and stores, which are worth aligning. */
#define V_CHEAP_COST 4

/* Both take an entry of a file's operator list: (name, number of tensors, cost). */
#define V_DEFINE_UKERNELS(name, inputs, cycles)                                                    \
    static void fp32_##name(int64_t n, const void *const *src, void *dst, const acl_scalars *s) {  \
        v_map(op_##name, inputs, V_FP32, cycles <= V_CHEAP_COST, n, src, dst, s);                  \
    }                                                                                              \
    static void fp16_##name(int64_t n, const void *const *src, void *dst, const acl_scalars *s) {  \
        v_map(op_##name, inputs, V_FP16, cycles <= V_CHEAP_COST, n, src, dst, s);                  \
    }
#define V_ROWS(name, inputs, cycles)                                                               \
    ACL_ROW(fp32, name, fp32_##name, .cost = cycles)                                               \
    ACL_ROW(fp16, name, fp16_##name, .cost = cycles)

#endif
