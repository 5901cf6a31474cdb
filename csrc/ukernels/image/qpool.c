/* Max pooling of bytes. */
#include "loops/pool.h"
#include "simd/addresses.h"
#include "simd/planes.h"

/* In bytes. */
enum { NARROW = 8, PIECE = 4096 };

ACL_INLINE void raise_to(u8 *largest, const u8 *values, int64_t count, u8 flip) {
    ACL_VECTORIZE
    for (int64_t i = 0; i < count; i++) {
        const u8 value = values[i] ^ flip;
        largest[i] = value > largest[i] ? value : largest[i];
    }
}

/* For pixels that are shorter than a vector. */
ACL_INLINE void pool_channels(const acl_pool_row *r, const char *first, int64_t columns, u8 *dst,
                              int64_t count, u8 flip) {
    u8 largest[P_MAX_LANES] = {0};
    const int64_t column_stride = r->src_pixel_stride * r->horizontal->dilation;
    for (int64_t y = 0; y < r->kernel_rows; y++) {
        const u8 *pixel = (const u8 *)first + y * r->src_row_stride;
        for (int64_t x = 0; x < columns; x++, pixel += column_stride)
            raise_to(largest, pixel, count, flip);
    }
    ACL_VECTORIZE
    for (int64_t i = 0; i < count; i++) dst[i] = largest[i] ^ flip;
}

#define EACH_VECTOR(F) F(0) F(1) F(2) F(3)

/* The same for whole vectors of channels. */
ACL_INLINE void pool_wide(const acl_pool_row *r, const char *first, int64_t columns, u8 *dst,
                          int vectors, u8 flip) {
    const int64_t column_stride = r->src_pixel_stride * r->horizontal->dilation;
#define DECLARE(v) vplane largest##v = p_set(0);
    EACH_VECTOR(DECLARE)
    for (int64_t y = r->kernel_rows; y > 0; y--, first += r->src_row_stride) {
        const u8 *pixel = (const u8 *)first;
        for (int64_t x = 0; x < columns; x++, pixel += column_stride) {
            KEEP_AS_IS(pixel);
#define RAISE(v)                                                                                   \
    if (v < vectors) largest##v = p_max(largest##v, p_flip(p_load(pixel + v * p_lanes()), flip));
            EACH_VECTOR(RAISE)
        }
    }
#define STORE(v)                                                                                   \
    if (v < vectors) p_store(dst + v * p_lanes(), p_flip(largest##v, flip));
    EACH_VECTOR(STORE)
}

ACL_INLINE void pool_pixel(const acl_pool_row *r, const char *first, int64_t columns, u8 *dst,
                           u8 flip) {
    const int64_t lanes = p_lanes(), channels = r->channels;
    int64_t c = 0;
    for (; c + 4 * lanes <= channels; c += 4 * lanes)
        pool_wide(r, first + c, columns, dst + c, 4, flip);
    /* The last vector overlaps the one before. */
    for (; c < channels; c += lanes) {
        const int64_t at = acl_min(c, channels - lanes);
        pool_wide(r, first + at, columns, dst + at, 1, flip);
    }
}

/* The greatest of `taps` runs that lie `step` apart. The last vector overlaps the one before. */
ACL_INLINE void pool_vectors(const u8 *src, int64_t taps, int64_t step, int64_t length, u8 *dst,
                             u8 flip_before, u8 flip_after, const u8 *needed_next) {
    for (int64_t next = 0; next < length; next += p_lanes()) {
        const int64_t at = acl_min(next, length - p_lanes());
        vplane largest = p_flip(p_load(src + at), flip_before);
        for (int64_t t = 1; t < taps; t++)
            largest = p_max(largest, p_flip(p_load(src + at + t * step), flip_before));
        p_store(dst + at, p_flip(largest, flip_after));
        __builtin_prefetch(needed_next + at, 0, 2);
    }
}

ACL_INLINE void pool_runs(const u8 *src, int64_t taps, int64_t step, int64_t length, u8 *dst,
                          u8 flip_before, u8 flip_after, const u8 *needed_next) {
    if (length < p_lanes() || !taps) {
        for (int64_t i = 0; i < length; i++) {
            u8 largest = 0;
            for (int64_t t = 0; t < taps; t++)
                raise_to(&largest, src + i + t * step, 1, flip_before);
            dst[i] = largest ^ flip_after;
        }
    } else if (taps == 3) {
        pool_vectors(src, 3, step, length, dst, flip_before, flip_after, needed_next);
    } else {
        pool_vectors(src, taps, step, length, dst, flip_before, flip_after, needed_next);
    }
}

/* For narrow pixels, a piece of a row is one run: down the columns, and then along it. */
ACL_INLINE void pool_narrow_row(const acl_pool_row *r, u8 flip) {
    const acl_slide h = *r->horizontal;
    const int64_t channels = r->channels, reach = (h.kernel - 1) * h.dilation + 1;
    const int64_t most = (PIECE / channels - reach) / h.stride + 1;
    _Alignas(ACL_CACHE_LINE) u8 columns[PIECE], windows[PIECE];
    for (int64_t x = 0; x < h.output; x += most) {
        const int64_t count = acl_min(most, h.output - x), starts = (count - 1) * h.stride + 1;
        const int64_t origin = x * h.stride - h.before, span = starts + reach - 1;
        const int64_t first = acl_max(0, -origin), end = acl_min(span, h.input - origin);
        u8 *const dst = (u8 *)r->dst + x * channels;
        memset(columns, 0, first * channels);
        memset(columns + end * channels, 0, (span - end) * channels);
        /* The first pass fetches for the second, and the second for the next row's first. */
        const u8 *const src = (const u8 *)r->src + (origin + first) * channels;
        pool_runs(src, r->kernel_rows, r->src_row_stride, (end - first) * channels,
                  columns + first * channels, flip, 0, dst);
        pool_runs(columns, h.kernel, h.dilation * channels, starts * channels,
                  h.stride == 1 ? dst : windows, 0, flip, src + r->kernel_rows * r->src_row_stride);
        if (h.stride == 2 && channels == 1)
            for (int64_t i = 0; i < count; i++) dst[i] = windows[2 * i];
        else if (h.stride == 2)
            for (int64_t c = 0; c < channels; c++)
                for (int64_t i = c; i < count * channels; i += channels)
                    dst[i] = windows[2 * i - c];
    }
}

ACL_INLINE void pool_row(const acl_pool_row *row, u8 flip) {
    /* Copies, which the stores cannot be thought to change. */
    const acl_slide slide = *row->horizontal, *h = &slide;
    acl_pool_row copy = *row, *r = &copy;
    r->horizontal = h;
    if (r->channels < NARROW && r->src_pixel_stride == r->channels &&
        r->dst_pixel_stride == r->channels && h->stride <= 2 &&
        (h->kernel - 1) * h->dilation < ACL_LONGEST_PLANAR_SIDE) {
        pool_narrow_row(r, flip);
        return;
    }
    for (int64_t x = 0; x < r->horizontal->output; x++) {
        const acl_taps taps = acl_taps_at(r->horizontal, x);
        const char *first =
            r->src + (taps.origin + taps.first * r->horizontal->dilation) * r->src_pixel_stride;
        u8 *dst = (u8 *)r->dst + x * r->dst_pixel_stride;
        if (r->channels < p_lanes())
            pool_channels(r, first, taps.end - taps.first, dst, r->channels, flip);
        else if (taps.end - taps.first == 3)
            pool_pixel(r, first, 3, dst, flip);
        else
            pool_pixel(r, first, taps.end - taps.first, dst, flip);
    }
}

static void u8_max_pool(const acl_pool_row *row) { pool_row(row, 0); }
static void s8_max_pool(const acl_pool_row *row) { pool_row(row, 0x80); }

ACL_TABLE(ACL_ROW(u8, max_pool, u8_max_pool, .layout = "nhwc", .cost = 0.5f)
              ACL_ROW(s8, max_pool, s8_max_pool, .layout = "nhwc", .cost = 0.5f));
