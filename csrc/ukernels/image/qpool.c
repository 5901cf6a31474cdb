/* Max pooling of bytes. */
#include "core/types.h"
#include "loops/pool.h"

enum { RUN = 32 };

/* With a constant `count` the running maximum stays in registers. */
ACL_INLINE void pool_channels(const acl_pool_row *r, const char *first, int64_t columns, u8 *dst,
                              int64_t count, u8 flip) {
    u8 largest[RUN] = {0};
    const int64_t column_stride = r->src_pixel_stride * r->horizontal->dilation;
    for (int64_t y = 0; y < r->kernel_rows; y++) {
        const u8 *pixel = (const u8 *)first + y * r->src_row_stride;
        for (int64_t x = 0; x < columns; x++, pixel += column_stride) {
            ACL_VECTORIZE
            for (int64_t i = 0; i < count; i++) {
                const u8 value = pixel[i] ^ flip;
                largest[i] = value > largest[i] ? value : largest[i];
            }
        }
    }
    ACL_VECTORIZE
    for (int64_t i = 0; i < count; i++) dst[i] = largest[i] ^ flip;
}

ACL_INLINE void pool_row(const acl_pool_row *r, u8 flip) {
    for (int64_t x = 0; x < r->horizontal->output; x++) {
        const acl_taps taps = acl_taps_at(r->horizontal, x);
        const char *first =
            r->src + (taps.origin + taps.first * r->horizontal->dilation) * r->src_pixel_stride;
        u8 *dst = (u8 *)r->dst + x * r->dst_pixel_stride;
        int64_t c = 0;
        for (; c + RUN <= r->channels; c += RUN)
            pool_channels(r, first + c, taps.end - taps.first, dst + c, RUN, flip);
        if (c < r->channels)
            pool_channels(r, first + c, taps.end - taps.first, dst + c, r->channels - c, flip);
    }
}

static void u8_max_pool(const acl_pool_row *row) { pool_row(row, 0); }
static void s8_max_pool(const acl_pool_row *row) { pool_row(row, 0x80); }

ACL_TABLE(ACL_ROW(u8, max_pool, u8_max_pool, .layout = "nhwc", .cost = 0.5f)
              ACL_ROW(s8, max_pool, s8_max_pool, .layout = "nhwc", .cost = 0.5f));
