/* Max, average and L2 pooling of one row. */
#include "loops/pool.h"

#include "simd/addresses.h"
#include "simd/simd.h"

typedef enum { MAX, AVERAGE, L2 } pooling;

typedef struct {
    const char *first;
    int64_t rows, columns, row_stride, column_stride;
    float divisor;
    char *dst;
} patch;

ACL_INLINE vf32 include(pooling kind, vf32 total, vf32 x) {
    return kind == MAX ? v_max(total, x) : kind == L2 ? v_fma(x, x, total) : v_add(total, x);
}

ACL_INLINE vf32 conclude(pooling kind, vf32 total, float divisor) {
    return kind == MAX ? total : kind == L2 ? v_sqrt(total) : v_div(total, v_set(divisor));
}

#define EACH_VECTOR(F) F(0) F(1) F(2) F(3)

/* Each row is summed apart, which keeps the error of a large window small. */
ACL_INLINE void pool_channels(pooling kind, vstorage storage, patch p, int64_t rows,
                              int64_t columns, int64_t channel, int vectors, int64_t count) {
    const vf32 empty = v_set(kind == MAX ? -INFINITY : 0);
#define DECLARE(v) vf32 total##v = empty;
    EACH_VECTOR(DECLARE)
    for (int64_t y = 0; y < rows; y++) {
#define START(v) vf32 row##v = kind == MAX ? total##v : empty;
        EACH_VECTOR(START)
        const char *pixel = p.first + y * p.row_stride + channel * v_storage_size(storage);
        int64_t left = columns;
        if (kind == AVERAGE && left > 0) {
#define FIRST(v)                                                                                   \
    if (v < vectors) row##v = v_load_as(storage, pixel, v * v_lanes(), count);
            KEEP_AS_IS(pixel);
            EACH_VECTOR(FIRST)
            left--, pixel += p.column_stride;
        }
        for (; left > 0; left--, pixel += p.column_stride) {
            KEEP_AS_IS(pixel);
#define INCLUDE(v)                                                                                 \
    if (v < vectors)                                                                               \
        row##v = include(kind, row##v, v_load_as(storage, pixel, v * v_lanes(), count));
            EACH_VECTOR(INCLUDE)
        }
#define MERGE(v) total##v = kind == MAX ? row##v : v_add(total##v, row##v);
        EACH_VECTOR(MERGE)
    }
#define STORE(v)                                                                                   \
    if (v < vectors)                                                                               \
        v_store_as(storage, p.dst, channel + v * v_lanes(), conclude(kind, total##v, p.divisor),   \
                   count);
    EACH_VECTOR(STORE)
}

ACL_INLINE void pool_row(pooling kind, vstorage storage, const acl_pool_row *r) {
    const acl_slide h = *r->horizontal;
    const int64_t lanes = v_lanes(), channels = r->channels;
    for (int64_t x = 0; x < h.output; x++) {
        const acl_taps taps = acl_taps_at(&h, x);
        const patch p = {
            .first = r->src + (taps.origin + taps.first * h.dilation) * r->src_pixel_stride,
            .rows = r->kernel_rows,
            .columns = taps.end - taps.first,
            .row_stride = r->src_row_stride,
            .column_stride = r->src_pixel_stride * h.dilation,
            .divisor = (float)(r->counted_rows * acl_counted_taps(&h, taps, r->count_padding)),
            .dst = r->dst + x * r->dst_pixel_stride,
        };
        int64_t c = 0;
        /* With constant sides, the loops over the usual windows are unrolled. */
        ACL_UNROLL
        for (int side = 2; side <= 3; side++)
            if (p.rows == side && p.columns == side)
                for (; c + 4 * lanes <= channels; c += 4 * lanes)
                    pool_channels(kind, storage, p, side, side, c, 4, V_ALL);
        for (; c + 4 * lanes <= channels; c += 4 * lanes)
            pool_channels(kind, storage, p, p.rows, p.columns, c, 4, V_ALL);
        for (; c + lanes <= channels; c += lanes)
            pool_channels(kind, storage, p, p.rows, p.columns, c, 1, V_ALL);
        if (c < channels) pool_channels(kind, storage, p, p.rows, p.columns, c, 1, channels - c);
    }
}

#define KINDS(X)                                                                                   \
    X(max_pool, MAX)                                                                               \
    X(avg_pool, AVERAGE)                                                                           \
    X(l2_pool, L2)
#define DEFINE(name, kind)                                                                         \
    static void fp32_##name(const acl_pool_row *row) { pool_row(kind, V_FP32, row); }              \
    static void fp16_##name(const acl_pool_row *row) { pool_row(kind, V_FP16, row); }
#define ROWS(name, kind)                                                                           \
    ACL_ROW(fp32, name, fp32_##name, .layout = "nhwc", .cost = 1.5f)                               \
    ACL_ROW(fp16, name, fp16_##name, .layout = "nhwc", .cost = 1.5f)

KINDS(DEFINE)
ACL_TABLE(KINDS(ROWS));
