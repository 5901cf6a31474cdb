/* Packing of 8-bit weights. */
#include "loops/qpack.h"

/* Each column's depth is contiguous, as in the weights of a layer. */
ACL_INLINE void pack_by_columns(acl_qpacking p, int step, int64_t steps, s32 *sums) {
    for (int64_t x = 0; x < p.columns; x++) {
        const char *column = p.source + x * p.column_stride;
        for (int64_t i = 0; i < steps; i++) {
            uint64_t run = 0;
            memcpy(&run, column + i * step, step);
            run ^= p.flip * UINT64_C(0x0101010101010101);
            memcpy(p.packed + (i * p.panel.width + x) * step, &run, step);
        }
        uint32_t sum = 0;
        for (int64_t k = 0; k < steps * step; k++) sum += (s8)(column[k] ^ p.flip);
        sums[x] = (int32_t)sum;
    }
}

/* Each step of depth is contiguous, as in the right side of a matmul. */
ACL_INLINE void pack_by_rows(acl_qpacking p, int step, int64_t steps, s32 *sums) {
    for (int64_t i = 0; i < steps; i++) {
        const char *rows = p.source + i * step * p.depth_stride;
        s8 *packed = (s8 *)p.packed + i * step * p.panel.width;
        ACL_VECTORIZE
        for (int64_t x = 0; x < p.columns; x++) {
            int16_t sum = 0;
            ACL_UNROLL
            for (int k = 0; k < step; k++)
                sum += packed[x * step + k] = (s8)(rows[k * p.depth_stride + x] ^ p.flip);
            sums[x] += sum;
        }
    }
}

ACL_INLINE void pack(acl_qpacking p, int step) {
    const int64_t width = p.panel.width, bytes = acl_ceil_div(p.panel.depth, step) * step * width;
    s32 *sums = (s32 *)(p.packed + bytes), *zero_points = sums + width;
    const int64_t steps = p.depth_stride == 1 || p.column_stride == 1 ? p.panel.depth / step : 0;
    const int64_t filled = p.columns == width ? steps * step * width : 0;
    memset(p.packed + filled, 0, bytes - filled + 2 * width * sizeof(s32));
    if (p.depth_stride == 1)
        pack_by_columns(p, step, steps, sums);
    else
        pack_by_rows(p, step, steps, sums);
    for (int64_t x = 0; x < p.columns; x++) {
        zero_points[x] = (s8)(p.zero_points[x] ^ p.flip);
        for (int64_t k = steps * step; k < p.panel.depth; k++) {
            const s8 value = (s8)(p.source[x * p.column_stride + k * p.depth_stride] ^ p.flip);
            p.packed[(k / step * width + x) * step + k % step] = value;
            sums[x] += value;
        }
    }
}

static void pack_weights(const acl_qpacking *packing) {
    switch (packing->panel.step) {
    case 1: pack(*packing, 1); break;
    case 2: pack(*packing, 2); break;
    case 4: pack(*packing, 4); break;
    default: pack(*packing, 8);
    }
}

ACL_TABLE(ACL_ROW(qs8, pack_weights, pack_weights, .cost = 6));
