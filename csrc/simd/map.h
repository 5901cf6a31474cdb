/* The loop under every vectorised elementwise operator. It owns unrolling and the tail. */
#ifndef ACL_SIMD_MAP_H
#define ACL_SIMD_MAP_H

#include "loops/elementwise.h"
#include "simd/simd.h"

/* An operator takes its tensors first; the scalars a and b fill the remaining places. */
typedef vf32 (*v_operator)(vf32, vf32, vf32);
#define V_OPERATOR(name, x, y, z)                                                                  \
    ACL_INLINE vf32 op_##name(vf32 x, __attribute__((unused)) vf32 y,                              \
                              __attribute__((unused)) vf32 z)

typedef struct {
    v_operator apply;
    int inputs;
    vstorage storage;
    const void *src[3];
    void *dst;
} v_mapping;

ACL_INLINE vf32 v_map_one(v_mapping m, int64_t i, int64_t count, vf32 a, vf32 b) {
    const vf32 x = v_load_as(m.storage, m.src[0], i, count);
    if (m.inputs == 1) return m.apply(x, a, b);
    const vf32 y = v_load_as(m.storage, m.src[1], i, count);
    return m.apply(x, y, m.inputs == 2 ? a : v_load_as(m.storage, m.src[2], i, count));
}

ACL_INLINE void v_map(v_operator apply, int inputs, vstorage storage, bool cheap, int64_t count,
                      const void *const *src, void *dst, const acl_scalars *scalars) {
    const v_mapping m = {apply,
                         inputs,
                         storage,
                         {src[0], inputs > 1 ? src[1] : NULL, inputs > 2 ? src[2] : NULL},
                         dst};
    const vf32 a = v_set((float)scalars->a), b = v_set((float)scalars->b);
    const int64_t lanes = v_lanes();
    int64_t i = 0;
    if (cheap && storage == V_FP32 && count >= 16 * lanes) {
        /* NumPy aligns to 16 bytes only, and a store across two cache lines costs double. */
        i = (int64_t)(-(uintptr_t)dst / sizeof(float)) & (lanes - 1);
        if (i) v_store_as(storage, dst, 0, v_map_one(m, 0, i, a, b), i);
    }
    for (; cheap && i + 4 * lanes <= count; i += 4 * lanes) {
        const vf32 y0 = v_map_one(m, i, V_ALL, a, b), y1 = v_map_one(m, i + lanes, V_ALL, a, b);
        const vf32 y2 = v_map_one(m, i + 2 * lanes, V_ALL, a, b);
        const vf32 y3 = v_map_one(m, i + 3 * lanes, V_ALL, a, b);
        v_store_as(storage, dst, i, y0, V_ALL);
        v_store_as(storage, dst, i + lanes, y1, V_ALL);
        v_store_as(storage, dst, i + 2 * lanes, y2, V_ALL);
        v_store_as(storage, dst, i + 3 * lanes, y3, V_ALL);
    }
    for (; !cheap && i + 2 * lanes <= count; i += 2 * lanes) {
        const vf32 y0 = v_map_one(m, i, V_ALL, a, b), y1 = v_map_one(m, i + lanes, V_ALL, a, b);
        v_store_as(storage, dst, i, y0, V_ALL);
        v_store_as(storage, dst, i + lanes, y1, V_ALL);
    }
    for (; i + lanes <= count; i += lanes)
        v_store_as(storage, dst, i, v_map_one(m, i, V_ALL, a, b), V_ALL);
    if (i < count) v_store_as(storage, dst, i, v_map_one(m, i, count - i, a, b), count - i);
}

/* Operators up to this cost are bound by loads and stores, and are unrolled further. */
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
