/* The means and maxima of the bins of a box. */
#include "ukernels/image/regions.h"

#include "simd/pixel.h"
#include "ukernels/reduction/rows.h"

ACL_INLINE void sum_rows(vstorage storage, const acl_bin_tap *taps, int64_t rows, const char *src,
                         int64_t stride, int64_t length, float *sums) {
    acl_bin_tap two[2]; /* A copy, which no store can change. */
    if (rows == 2) taps = memcpy(two, taps, sizeof two);
    V_FOR_EACH(i, count, length, {
        vf32 sum = v_zero();
        for (const acl_bin_tap *y = taps; y < taps + rows; y++)
            sum = v_fma(v_load_as(storage, src + y->index * stride, i, count),
                        v_set((float)y->weight), sum);
        v_store_some(sums + i, sum, count);
    });
}

/* False unless each bin has two taps at most. One that is missing reads the zeros at `end`. */
static bool pair_taps(const acl_regions_params *p, const acl_bin *bins, int64_t end,
                      acl_tap_pair *pairs) {
    for (int64_t x = 0; x < p->columns; x++) {
        if (bins[x].count > 2 || end * p->channels > INT32_MAX) return false;
        for (int t = 0; t < 2; t++) {
            const acl_bin_tap tap = t < bins[x].count ? bins[x].taps[t] : (acl_bin_tap){end, 0, 0};
            pairs[x].offsets[t] = (int32_t)(tap.index * p->channels);
            pairs[x].weights[t] = (float)tap.weight;
        }
    }
    return true;
}

ACL_INLINE void sum_pairs(const acl_tap_pair *pairs, int64_t columns, int64_t channels,
                          const float *sums, float *results) {
    _Pragma("GCC unroll 4") for (int64_t x = 0; x < columns; x++) {
        vpixel sum = pixel_set(0);
        for (int t = 0; t < 2; t++)
            sum = pixel_fma(pixel_load(sums + pairs[x].offsets[t]), pixel_set(pairs[x].weights[t]),
                            sum);
        pixel_store(results + x * channels, sum);
    }
}

/* A vector of channels would be nearly empty, so the rows under a row of bins are summed first. */
ACL_INLINE void average_narrow_pixels(vstorage storage, const acl_region *r) {
    const acl_regions_params *p = r->params;
    const bin_grid bins = bins_of(false, r);
    const int64_t channels = p->channels, columns = p->columns;
    int64_t first = p->width, end = 0;
    for (const acl_bin *bin = bins.columns; bin < bins.columns + columns; bin++) {
        if (!bin->count) continue;
        first = acl_min(first, bin->taps[0].index);
        end = acl_max(end, bin->taps[bin->count - 1].index + 1);
    }
    first = acl_min(first, end);
    float *sums = (float *)(r->scratch + p->sums_offset);
    float *results = (float *)(r->scratch + p->results_offset);
    pixel_store(sums + end * channels, pixel_set(0));
    acl_tap_pair *pairs = (acl_tap_pair *)(r->scratch + p->pairs_offset);
    const bool has_pairs = pair_taps(p, bins.columns, end, pairs);
    for (int64_t plane = 0; plane < r->planes; plane++) {
        const char *src = r->src + plane * p->src_plane_stride + first * p->src.pixel;
        for (int64_t y = r->first_row; y < r->end_row; y++) {
            const acl_bin row = bins.rows[y], next = bins.rows[acl_min(y + 1, r->end_row - 1)];
            const int64_t length = (end - first) * channels;
            if (row.count == 2)
                sum_rows(storage, row.taps, 2, src, p->src.row, length, sums + first * channels);
            else
                sum_rows(storage, row.taps, row.count, src, p->src.row, length,
                         sums + first * channels);
            for (int64_t t = 0; has_pairs && t < acl_min(2, next.count); t++)
                for (int64_t at = 0; at < (end - first) * p->src.pixel; at += ACL_CACHE_LINE)
                    __builtin_prefetch(src + next.taps[t].index * p->src.row + at, 0, 2);
            if (has_pairs) sum_pairs(pairs, columns, channels, sums, results);
            for (int64_t x = 0; !has_pairs && x < columns; x++) {
                const acl_bin bin = bins.columns[x];
                vpixel sum = pixel_set(0);
                for (const acl_bin_tap *tap = bin.taps; tap < bin.taps + bin.count; tap++)
                    sum = pixel_fma(pixel_load(sums + tap->index * channels),
                                    pixel_set((float)tap->weight), sum);
                pixel_store(results + x * channels, sum);
            }
            char *dst = r->dst + plane * p->dst_plane_stride + y * p->dst.row;
            V_FOR_EACH(i, count, columns * channels,
                       v_store_as(storage, dst, i, v_load_some(results + i, count), count));
        }
    }
}

ACL_INLINE void average_region(vstorage storage, const acl_region *r) {
    if (r->params->channels <= ACL_NARROW_PIXEL)
        average_narrow_pixels(storage, r);
    else
        pool_region(false, storage, r);
}

static void fp32_mean(const acl_region *r) { average_region(V_FP32, r); }
static void u8_mean(const acl_region *r) { average_region(V_U8, r); }
static void fp32_max(const acl_region *r) { pool_region(true, V_FP32, r); }

/* The cost is for one tap of 8 values. */
ACL_TABLE(ACL_ROW(fp32, region_mean, fp32_mean, .cost = 1.5f)
              ACL_ROW(u8, region_mean, u8_mean, .cost = 1.5f)
                  ACL_ROW(fp32, region_max, fp32_max, .cost = 3));
