/* Adds one tap of a sliding window, at a block of its positions, to an image. */
#include "loops/col2im.h"

#include "core/types.h"

#define DEFINE(token, T)                                                                           \
    static void token##_col2im(const acl_col2im_block *block, const void *src, int64_t from,       \
                               void *dst, int64_t to) {                                            \
        const acl_col2im_block b = *block;                                                         \
        T nothing = (T) - 0.0; /* Added to the gaps, so that whole vectors can be stored. */       \
        __asm__("" : "+m"(nothing));                                                               \
        const T gap = nothing;                                                                     \
        for (int64_t row = 0; row < b.rows; row++) {                                               \
            const T *restrict x = (const T *)src + from + row * b.src_row;                         \
            T *restrict out = (T *)dst + to + row * b.dst_row;                                     \
            if (b.step == 1) {                                                                     \
                for (int64_t i = 0; i < b.length; i++) out[i] += x[i];                             \
                continue;                                                                          \
            }                                                                                      \
            int64_t i = 0;                                                                         \
            if (b.step == 2)                                                                       \
                for (; i < b.length - 1; i++) out[2 * i] += x[i], out[2 * i + 1] += gap;           \
            _Pragma("GCC unroll 4") for (; i < b.length; i++) out[i * b.step] += x[i];             \
        }                                                                                          \
    }
#define ROW(token, T) ACL_ROW(token, col2im, token##_col2im, .cost = 6)
#define TYPES(X)                                                                                   \
    X(fp32, float)                                                                                 \
    X(fp64, double)                                                                                \
    X(u64, uint64_t)

TYPES(DEFINE)
ACL_TABLE(TYPES(ROW));
