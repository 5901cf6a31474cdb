/* The integer transforms of Winograd's F(2x2, 3x3). */
#include "loops/qwinograd.h"

#include "simd/bytes.h"

#if defined(ACL_TARGET_IS_sve)
ACL_TABLE(); /* The dot product is faster. */
#else

ACL_INLINE void transform_line(int16_t *d, int step) {
    const int16_t d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
    d[0] = d0 - d2, d[step] = d1 + d2, d[2 * step] = d2 - d1, d[3 * step] = d1 - d3;
}

static void transform_tiles(char *tiles, int64_t count, int64_t stride, int64_t channels) {
    for (; count > 0; count--, tiles += stride) {
        int16_t *values = (int16_t *)tiles;
#pragma GCC ivdep
        for (int64_t c = 0; c < channels; c++) {
            int16_t d[ACL_POSITIONS];
            ACL_UNROLL
            for (int i = 0; i < ACL_POSITIONS; i++) d[i] = values[i * channels + c];
            ACL_UNROLL
            for (int i = 0; i < 4; i++) transform_line(d + i, 4);
            ACL_UNROLL
            for (int i = 0; i < 4; i++) transform_line(d + 4 * i, 1);
            ACL_UNROLL
            for (int i = 0; i < ACL_POSITIONS; i++) values[i * channels + c] = d[i];
        }
    }
}

ACL_INLINE void combine(vi32 m0, vi32 m1, vi32 m2, vi32 m3, vi32 *first, vi32 *second) {
    *first = vi_add(vi_add(m0, m1), m2), *second = vi_sub(vi_sub(m1, m2), m3);
}

static void transform_sums(const int32_t *sums, int32_t *pixels, const int32_t *offsets,
                           int64_t count, int64_t capacity, int64_t columns) {
    const int64_t plane = capacity * columns;
    for (; count > 0; count--, sums += columns, pixels += 2 * columns) {
        for (int64_t c = 0; c < columns; c += v_lanes()) {
            vi32 rows[2][4], left, right;
            ACL_UNROLL
            for (int x = 0; x < 4; x++) {
                const int32_t *m = sums + x * plane + c;
                combine(vb_load_sums(m), vb_load_sums(m + 4 * plane), vb_load_sums(m + 8 * plane),
                        vb_load_sums(m + 12 * plane), &rows[0][x], &rows[1][x]);
            }
            const vi32 offset = vb_load_sums(offsets + c);
            ACL_UNROLL
            for (int y = 0; y < 2; y++) {
                combine(rows[y][0], rows[y][1], rows[y][2], rows[y][3], &left, &right);
                int32_t *pixel = pixels + 2 * y * plane + c;
                vb_store_sums(pixel, vi_add(vi_shift_right(left, 2), offset));
                vb_store_sums(pixel + columns, vi_add(vi_shift_right(right, 2), offset));
            }
        }
    }
}

ACL_TABLE(ACL_ROW(qs16, transform_tiles, transform_tiles, .cost = 1)
              ACL_ROW(qs16, transform_sums, transform_sums, .cost = 1));
#endif
