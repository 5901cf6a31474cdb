/* Making arithmetic sequences, and checking indices. */
#include "core/types.h"
#include "loops/indexing.h"

/* Positions within a piece are 32-bit, which every vector unit can convert. */
enum { PIECE = 1 << 20 };

#define SEQUENCE(T, element)                                                                       \
    static void T##_arange(int64_t first, int64_t end, void *dst,                                  \
                           const acl_sequence_params *params) {                                    \
        const acl_sequence_params p = *params;                                                     \
        for (; first < end; first += PIECE) {                                                      \
            const int32_t count = (int32_t)acl_min(PIECE, end - first);                            \
            T *out = (T *)dst + first;                                                             \
            for (int32_t i = 0; i < count; i++) out[i] = (T)(element);                             \
        }                                                                                          \
    }

SEQUENCE(fp32, p.start + ((double)first + i) * p.step)
SEQUENCE(fp64, p.start + ((double)first + i) * p.step)
SEQUENCE(u64, p.whole_start + (first + i) * p.whole_step)

/* The top bit is set if any index lies outside lowest..highest. */
ACL_INLINE uint64_t misses(const char *indices, int64_t count, int64_t step, uint64_t lowest,
                           uint64_t highest) {
    uint64_t signs = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        const uint64_t index = *(const u64 *)(indices + i * step);
        signs |= (index - lowest) | (highest - index);
    }
    return signs;
}

static int s64_check_indices(const acl_index_block *b) {
    const int64_t step = b->indices.column_stride;
    uint64_t signs = 0;
    for (int64_t plane = 0; plane < b->planes; plane++) {
        const char *indices = b->indices.data + plane * b->indices_plane_stride;
        for (int64_t row = 0; row < b->rows; row++, indices += b->indices.row_stride)
            signs |= step == 8 ? misses(indices, b->columns, 8, b->lowest, b->length - 1)
                               : misses(indices, b->columns, step, b->lowest, b->length - 1);
    }
    return (int)(signs >> 63);
}

#define ROW(T, name, cycles) ACL_ROW(T, name, T##_##name, .cost = cycles)
ACL_TABLE(ROW(fp32, arange, 4) ROW(fp64, arange, 4) ROW(u64, arange, 4) ROW(s64, check_indices, 3));
