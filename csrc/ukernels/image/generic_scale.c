/* Nearest-neighbour resizing, which only moves pixels. */
#include "loops/scale.h"

#include "core/memory.h"

ACL_INLINE void gather_pixels(int64_t size, const acl_scale_band *b, const char *src, char *dst) {
    const acl_span *columns = b->columns;
    const int64_t width = b->params->dst_width;
#pragma GCC unroll 4
    for (int64_t x = 0; x < width; x++) memcpy(dst + x * size, src + columns[x].first * size, size);
}

static void scale_nearest(const acl_scale_band *b) {
    const acl_scale_params *p = b->params;
    const int64_t size = p->channels * p->src.channel;
    for (int64_t y = b->first_row; y < b->end_row; y++) {
        const char *src = b->src + b->rows[y].first * p->src.row;
        char *dst = b->dst + y * p->dst.row;
        if (y > b->first_row && b->rows[y].first == b->rows[y - 1].first) {
            acl_copy_bytes(dst, dst - p->dst.row, p->dst_width * size);
            continue;
        }
        switch (size) {
#define CASE(bytes)                                                                                \
    case bytes: gather_pixels(bytes, b, src, dst); break;
            CASE(1)
            CASE(2)
            CASE(3)
            CASE(4)
            CASE(6)
            CASE(8)
            CASE(12)
            CASE(16)
        default: gather_pixels(size, b, src, dst);
        }
    }
}

ACL_TABLE(ACL_ROW(x8, scale, scale_nearest, .layout = "nhwc", .cost = 16));
