/* What the kernels on block-quantized panels share: reading headers, and finishing results. */
#pragma once

#include "loops/block_gemm.h"
#include "simd/bytes.h"

/* Zips or unzips vectors by pairs of floats, for the tiles that pair rows. None is for x86. */
#if defined(ACL_TARGET_IS_sve)
#define ON_HALVES(op, a, b) svreinterpret_f32(sv##op(svreinterpret_u64(a), svreinterpret_u64(b)))
#elif defined(__aarch64__)
#define ON_HALVES(op, a, b)                                                                        \
    vreinterpretq_f32_u64(v##op##q_u64(vreinterpretq_u64_f32(a), vreinterpretq_u64_f32(b)))
#else
#define ON_HALVES(op, a, b) ((void)(b), a)
#endif

/* A vector of scales or zero points, each of `size` bytes. */
ACL_INLINE vf32 load_terms(const char *terms, int64_t size, int64_t vector) {
    return size == sizeof(float) ? v_load(terms + vector * v_lanes() * sizeof(float))
                                 : v_load_fp16(terms + vector * v_lanes() * sizeof(fp16));
}

/* Stores whatever part of a vector lies inside c. */
ACL_INLINE void finish_vector(const acl_block_tile *t, int64_t row, int64_t column, vf32 y) {
    const acl_epilogue *e = &t->epilogue;
    if (column >= t->columns || row >= t->rows) return;
    const int64_t count = t->columns - column >= v_lanes() ? V_ALL : t->columns - column;
    const int64_t offset = column * sizeof(float);
    if (e->bias) y = v_add(y, v_load_some((const char *)e->bias + offset, count));
    if (e->addend)
        y = v_add(y, v_load_some((const char *)e->addend + row * e->addend_stride + offset, count));
    v_store_some(t->c + row * t->c_stride + offset, v_clamp(y, v_set(e->low), v_set(e->high)),
                 count);
}

/* The lines of `bytes` bytes, well before they are read. */
ACL_INLINE void fetch_ahead(const char *b, int64_t bytes) {
    for (int64_t line = 0; line < bytes; line += ACL_CACHE_LINE)
        __builtin_prefetch(b + ACL_BLOCK_LOOKAHEAD + line);
}
