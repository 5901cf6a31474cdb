/* The loop under every vectorised elementwise operator. It owns unrolling and the tail. */
#pragma once

#include "loops/elementwise.h"
#include "simd/narrow.h"

/* An operator takes its tensors first; the scalars a and b fill the remaining places. */
typedef vf32 (*v_operator)(vf32, vf32, vf32);
#define V_OPERATOR(name, x, y, z)                                                                  \
    ACL_INLINE vf32 op_##name(vf32 x, __attribute__((unused)) vf32 y,                              \
                              __attribute__((unused)) vf32 z)

/* What becomes of an operator's result: a float like its inputs, a bool from v_flags, or a u8. */
typedef enum { V_FLOATS, V_FLAGS, V_PIXELS } v_output;

typedef struct {
    v_operator apply;
    int inputs;
    vstorage storage;
    v_output output;
    bool cheap; /* Bound by loads and stores, which are then worth aligning. */
    /* Optional, for one input: a shorter way, which agrees with `apply` while |size| <= limit.
     * One test serves the whole unrolled loop. */
    v_operator usual, size;
    float limit;
} v_mapping;

/* A repeated source is read from a few vectors of copies: its mask takes every index to 0. */
typedef struct {
    const void *data[3];
    int64_t masks[3];
    float a, b;
} v_sources;

enum { V_UNROLL = 4 };
/* Elements from which a result is stored past the cache: 16 MB. */
enum { V_STREAMED = 4000000 };

ACL_INLINE void v_repeat(vstorage storage, const void *element, float *copies) {
    const uint32_t bits =
        storage == V_FP32 ? *(const u32 *)element : *(const u16 *)element * 0x10001u;
    ACL_UNROLL
    for (int vector = 0; vector < V_UNROLL; vector++)
        v_store(copies + vector * v_lanes(), v_from_bits(vi_set((int32_t)bits)));
}

ACL_INLINE vf32 v_map_source(v_mapping m, v_sources s, int source, int64_t i, int vector,
                             int64_t count) {
    const char *group =
        (const char *)s.data[source] + (i & s.masks[source]) * v_storage_size(m.storage);
    return v_load_as(m.storage, group, vector * v_lanes(), count);
}

ACL_INLINE bool v_is_usual(v_mapping m, vf32 squared_size) {
    return __builtin_expect(!vm_any(vm_not(v_less_equal(squared_size, v_set(m.limit * m.limit)))),
                            1);
}

ACL_INLINE vf32 v_map_one(v_mapping m, v_sources s, int64_t i, int vector, int64_t count) {
    const vf32 x = v_map_source(m, s, 0, i, vector, count);
    if (m.usual) {
        const vf32 size = m.size(x, v_set(s.a), v_set(s.b));
        if (v_is_usual(m, v_mul(size, size))) return m.usual(x, v_set(s.a), v_set(s.b));
    }
    if (m.inputs == 1) return m.apply(x, v_set(s.a), v_set(s.b));
    const vf32 y = v_map_source(m, s, 1, i, vector, count);
    return m.apply(x, y, m.inputs == 2 ? v_set(s.a) : v_map_source(m, s, 2, i, vector, count));
}

ACL_INLINE void v_map_store(v_mapping m, void *dst, int64_t i, vf32 y, int64_t count) {
    if (m.output == V_FLAGS) v_store_flags(dst, i, y, count);
    if (m.output == V_PIXELS) v_store_as(V_U8, dst, i, v_pixels(y), count);
    if (m.output == V_FLOATS) v_store_as(m.storage, dst, i, y, count);
}

ACL_INLINE void v_map_store_four(v_mapping m, void *dst, int64_t i, vf32 y0, vf32 y1, vf32 y2,
                                 vf32 y3) {
    if (m.output == V_FLAGS) v_store_four_flags((uint8_t *)dst + i, y0, y1, y2, y3);
    if (m.output == V_PIXELS) v_store_four_pixels((uint8_t *)dst + i, y0, y1, y2, y3);
    if (m.output != V_FLOATS) return;
    v_store_as(m.storage, dst, i, y0, V_ALL);
    v_store_as(m.storage, dst, i + v_lanes(), y1, V_ALL);
    v_store_as(m.storage, dst, i + 2 * v_lanes(), y2, V_ALL);
    v_store_as(m.storage, dst, i + 3 * v_lanes(), y3, V_ALL);
}

ACL_INLINE void v_map_four(v_mapping m, v_sources s, void *dst, int64_t i) {
    if (!m.usual) {
        const vf32 y0 = v_map_one(m, s, i, 0, V_ALL), y1 = v_map_one(m, s, i, 1, V_ALL);
        const vf32 y2 = v_map_one(m, s, i, 2, V_ALL), y3 = v_map_one(m, s, i, 3, V_ALL);
        v_map_store_four(m, dst, i, y0, y1, y2, y3);
        return;
    }
    const vf32 x0 = v_map_source(m, s, 0, i, 0, V_ALL), x1 = v_map_source(m, s, 0, i, 1, V_ALL);
    const vf32 x2 = v_map_source(m, s, 0, i, 2, V_ALL), x3 = v_map_source(m, s, 0, i, 3, V_ALL);
    const vf32 a = v_set(s.a), b = v_set(s.b);
    const vf32 s0 = m.size(x0, a, b), s1 = m.size(x1, a, b), s2 = m.size(x2, a, b),
               s3 = m.size(x3, a, b);
    if (v_is_usual(m, v_fma(s3, s3, v_fma(s2, s2, v_fma(s1, s1, v_mul(s0, s0)))))) {
        v_map_store_four(m, dst, i, m.usual(x0, a, b), m.usual(x1, a, b), m.usual(x2, a, b),
                         m.usual(x3, a, b));
        return;
    }
#pragma GCC unroll 1
    for (int vector = 0; vector < V_UNROLL; vector++)
        v_map_store(m, dst, i + vector * v_lanes(), v_map_one(m, s, i, vector, V_ALL), V_ALL);
}

/* Maps whole vectors from element `i`, and returns where they end. */
ACL_INLINE int64_t v_map_vectors(v_mapping m, v_sources s, void *dst, int64_t i, int64_t count) {
    const int64_t lanes = v_lanes();
#if defined(__AVX2__)
    /* A result this large leaves the cache anyway, and a plain store would first read each line.
     * Arm cores notice such a stream by themselves. */
    if (m.cheap && m.inputs == 2 && m.storage == V_FP32 && m.output == V_FLOATS &&
        count >= V_STREAMED && (uintptr_t)dst % sizeof(float) == 0 && dst != s.data[0] &&
        dst != s.data[1]) {
        for (; i + lanes <= count; i += lanes)
            v_stream((float *)dst + i, v_map_one(m, s, i, 0, V_ALL));
        _mm_sfence();
    }
#endif
    for (; i + V_UNROLL * lanes <= count; i += V_UNROLL * lanes) v_map_four(m, s, dst, i);
    for (; i + lanes <= count; i += lanes)
        v_map_store(m, dst, i, v_map_one(m, s, i, 0, V_ALL), V_ALL);
    return i;
}

ACL_INLINE void v_map(v_mapping m, int64_t count, const void *const *src, void *dst,
                      const acl_scalars *scalars) {
    v_sources s = {0};
    if (m.output == V_FLOATS && scalars)
        s.a = (float)scalars->a, s.b = (float)scalars->b; /* A cast has none. */
    _Alignas(64) float copies[3][V_UNROLL * V_MAX_LANES];
    ACL_UNROLL
    for (int source = 0; source < m.inputs; source++) {
        const bool repeated = m.inputs > 1 && scalars->repeated >> source & 1;
        if (repeated) v_repeat(m.storage, src[source], copies[source]);
        s.data[source] = repeated ? copies[source] : src[source];
        s.masks[source] = repeated ? 0 : -1;
    }
    const int64_t lanes = v_lanes();
    if (m.cheap && count >= lanes) {
        /* NumPy aligns to 16 bytes only, and a store across two cache lines costs double. So the
         * first and last vectors overlap aligned ones. Each is read before dst, which may be a
         * source, changes under it. */
        const uintptr_t widest = (uintptr_t)(m.output == V_FLOATS ? dst : src[!s.masks[0]]);
        const int64_t aligned = 1 + (int64_t)(~widest / v_storage_size(m.storage) & (lanes - 1));
        const int64_t end = count - lanes;
        const vf32 first = v_map_one(m, s, 0, 0, V_ALL);
        const int64_t i = acl_min(v_map_vectors(m, s, dst, aligned, end), end);
        const vf32 next = v_map_one(m, s, i, 0, V_ALL), last = v_map_one(m, s, end, 0, V_ALL);
        v_map_store(m, dst, 0, first, V_ALL);
        v_map_store(m, dst, i, next, V_ALL);
        v_map_store(m, dst, end, last, V_ALL);
        return;
    }
    const int64_t i = m.cheap ? 0 : v_map_vectors(m, s, dst, 0, count);
    if (i < count) v_map_store(m, dst, i, v_map_one(m, s, i, 0, count - i), count - i);
}

/* The highest cost of an operator that is bound by loads and stores. With AVX-512, exp is. */
#if defined(ACL_TARGET_IS_avx512)
#define V_CHEAP_COST 8
#else
#define V_CHEAP_COST 4
#endif

#define V_DEFINE_UKERNEL(name, ...)                                                                \
    static void name(int64_t n, const void *const *src, void *dst, const acl_scalars *s) {         \
        v_map((v_mapping){__VA_ARGS__}, n, src, dst, s);                                           \
    }

/* Both take an entry of a file's operator list: (name, number of tensors, cost), and then any
 * further fields of its mapping. */
#define V_DEFINE_UKERNELS(name, tensors, cycles, ...)                                              \
    V_DEFINE_UKERNEL(fp32_##name, .apply = op_##name, .inputs = tensors, .storage = V_FP32,        \
                     .cheap = cycles <= V_CHEAP_COST, __VA_ARGS__)                                 \
    V_DEFINE_UKERNEL(fp16_##name, .apply = op_##name, .inputs = tensors, .storage = V_FP16,        \
                     .cheap = cycles <= V_CHEAP_COST, __VA_ARGS__)
#define V_ROWS(name, tensors, cycles, ...)                                                         \
    ACL_ROW(fp32, name, fp32_##name, .cost = cycles)                                               \
    ACL_ROW(fp16, name, fp16_##name, .cost = cycles)
