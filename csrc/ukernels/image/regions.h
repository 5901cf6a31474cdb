/* Pools one box. Its samples form a grid, so each axis has taps of its own, and a pixel that
 * several samples of a bin share is read once. */
#pragma once

#include "loops/regions.h"
#include "simd/real.h"

/* Of more samples than this, only those near the image are visited. */
enum { FEW_SAMPLES = 64 };

typedef struct {
    acl_bin *bins;
    acl_bin_tap *taps;
    int64_t count, size;
} binned_axis;

/* Taps come in ascending pairs, so an equal one is among the last two. */
ACL_INLINE void add_tap(bool is_max, acl_bin *bin, acl_bin_tap *taps, int64_t index, real weight) {
    for (int64_t t = acl_max(0, bin->count - 2); t < bin->count; t++) {
        if (taps[t].index != index) continue;
        if (weight < taps[t].least) taps[t].least = weight;
        if (!is_max || weight > taps[t].weight)
            taps[t].weight = weight + (is_max ? 0 : taps[t].weight);
        return;
    }
    taps[bin->count++] = (acl_bin_tap){index, weight, weight};
}

/* Positions are rounded as in torchvision and onnxruntime, which decides whether a sample on the
 * very edge counts. They are visited in ascending order, even in a box that is inside out. */
static void sample_bins(bool is_max, binned_axis axis, real start, real extent, int64_t fixed) {
    const real side = extent / (real)axis.count, size = (real)axis.size;
    const real samples = fixed ? (real)fixed : (real)ceil(side);
    real previous = 0;
    for (int64_t n = 0; n < axis.count; n++) {
        const int64_t b = side < 0 ? axis.count - 1 - n : n;
        const real origin = start + (real)b * side;
        acl_bin bin = {axis.taps, 0, samples < 1};
        double first = 0, visits = samples < 1 ? 0 : samples;
        if (!fixed && samples > FEW_SAMPLES) {
            const double step = (double)side / samples;
            first = fmax(0, floor((-2.0 - origin) / step) - 1);
            visits = fmax(0, fmin(samples - first, (size + 4.0) / step + 3));
            bin.has_zero = visits < samples;
        }
        for (int64_t i = 0; i < (int64_t)visits; i++) {
            const real place = (real)(side < 0 ? visits - 1 - (double)i : first + (double)i);
            real x = origin + (place + 0.5f) * side / samples;
            if (!(x >= -1 && x <= size)) {
                bin.has_zero = true;
                continue;
            }
            previous = x = x < previous ? previous : x;
            const int64_t low = acl_min((int64_t)x, axis.size - 1);
            const real share = low == axis.size - 1 ? 0 : x - (real)low;
            const real divisor = is_max ? 1 : samples;
            add_tap(is_max, &bin, axis.taps, low, (1 - share) / divisor);
            add_tap(is_max, &bin, axis.taps, acl_min(low + 1, axis.size - 1), share / divisor);
        }
        axis.bins[b] = bin, axis.taps += bin.count;
    }
}

static void cover_bins(binned_axis axis, real first, real last) {
    const real start = (real)round(first), extent = (real)fmax(1, round(last) - start + 1);
    const real side = extent / (real)axis.count;
    const double size = (double)axis.size;
    for (int64_t b = 0; b < axis.count; b++) {
        const int64_t low = (int64_t)fmin(fmax(floor((real)b * side) + start, 0), size);
        const int64_t end = (int64_t)fmin(fmax(ceil((real)(b + 1) * side) + start, 0), size);
        axis.bins[b] = (acl_bin){axis.taps, acl_max(0, end - low), end <= low};
        for (int64_t i = low; i < end; i++) *axis.taps++ = (acl_bin_tap){i, 1, 1};
    }
}

static void place_bins(bool is_max, const acl_regions_params *p, binned_axis axis, real from,
                       real to) {
    const real margin = p->placement == ACL_BOX_ALIGNED ? 0.5f : 0;
    const real start = from * (real)p->scale - margin, end = to * (real)p->scale - margin;
    const real extent = end - start;
    if (!isfinite(extent)) {
        *axis.taps = (acl_bin_tap){0, NAN, NAN};
        for (int64_t b = 0; b < axis.count; b++) axis.bins[b] = (acl_bin){axis.taps, 1, false};
    } else if (p->placement == ACL_BOX_ROUNDED) {
        cover_bins(axis, start, end);
    } else {
        const bool is_small = p->placement == ACL_BOX_UNALIGNED && extent < 1;
        sample_bins(is_max, axis, start, is_small ? 1 : extent, p->samples);
    }
}

typedef struct {
    const acl_bin *rows, *columns;
} bin_grid;

static bin_grid bins_of(bool is_max, const acl_region *r) {
    const acl_regions_params *p = r->params;
    const binned_axis rows = {(acl_bin *)(r->scratch + p->row_bins_offset),
                              (acl_bin_tap *)(r->scratch + p->row_taps_offset), p->rows, p->height};
    const binned_axis columns = {(acl_bin *)(r->scratch + p->column_bins_offset),
                                 (acl_bin_tap *)(r->scratch + p->column_taps_offset), p->columns,
                                 p->width};
    const real *box = r->box;
    /* A box that is not finite along one axis spoils every bin, also those off the image. */
    const real spoiler = box[0] * 0 + box[1] * 0 + box[2] * 0 + box[3] * 0;
    place_bins(is_max, p, rows, box[1] + spoiler, box[3]);
    place_bins(is_max, p, columns, box[0] + spoiler, box[2]);
    return (bin_grid){rows.bins, columns.bins};
}

/* A negative value is greatest under its least weight. */
ACL_INLINE vreal include(bool is_max, vreal total, vreal x, real weight, real least) {
    if (!is_max) return v_fma(x, v_set(weight), total);
    return v_max(total, v_max(v_mul(x, v_set(weight)), v_mul(x, v_set(least))));
}

#define EACH_VECTOR(F) F(0) F(1) F(2) F(3)

ACL_INLINE void pool_bin(bool is_max, vstorage storage, acl_bin row, acl_bin column,
                         acl_image_strides strides, const char *src, char *dst, int64_t channel,
                         int vectors, int64_t count) {
    const vreal empty = v_set(is_max && !row.has_zero && !column.has_zero ? -INFINITY : 0);
#define DECLARE(v) vreal total##v = empty;
    EACH_VECTOR(DECLARE)
    for (const acl_bin_tap *y = row.taps; y < row.taps + row.count; y++) {
        /* Each row is summed apart, which keeps the error of a large bin small. */
#define START(v) vreal part##v = is_max ? total##v : empty;
        EACH_VECTOR(START)
        for (const acl_bin_tap *x = column.taps; x < column.taps + column.count; x++) {
            const char *pixel = src + y->index * strides.row + x->index * strides.pixel;
            const real weight = (real)(y->weight * x->weight), least = (real)(y->least * x->least);
#define INCLUDE(v)                                                                                 \
    if (v < vectors)                                                                               \
        part##v =                                                                                  \
            include(is_max, part##v, v_load_as(storage, pixel, channel + v * v_lanes(), count),    \
                    weight, least);
            EACH_VECTOR(INCLUDE)
        }
#define MERGE(v) total##v = is_max ? part##v : v_add(total##v, part##v);
        EACH_VECTOR(MERGE)
    }
#define STORE(v)                                                                                   \
    if (v < vectors) v_store_as(storage, dst, channel + v * v_lanes(), total##v, count);
    EACH_VECTOR(STORE)
}

/* Vectors run along the channels. */
ACL_INLINE void pool_region(bool is_max, vstorage storage, const acl_region *r) {
    const acl_regions_params *p = r->params;
    const bin_grid bins = bins_of(is_max, r);
    const int64_t lanes = v_lanes(), channels = p->channels;
    for (int64_t plane = 0; plane < r->planes; plane++) {
        const char *src = r->src + plane * p->src_plane_stride;
        for (int64_t y = r->first_row; y < r->end_row; y++) {
            char *dst = r->dst + plane * p->dst_plane_stride + y * p->dst.row;
            for (int64_t x = 0; x < p->columns; x++, dst += p->dst.pixel) {
                const acl_bin row = bins.rows[y], column = bins.columns[x];
                int64_t c = 0;
                for (; c + 4 * lanes <= channels; c += 4 * lanes)
                    pool_bin(is_max, storage, row, column, p->src, src, dst, c, 4, V_ALL);
                for (; c + lanes <= channels; c += lanes)
                    pool_bin(is_max, storage, row, column, p->src, src, dst, c, 1, V_ALL);
                if (c < channels)
                    pool_bin(is_max, storage, row, column, p->src, src, dst, c, 1, channels - c);
            }
        }
    }
}
