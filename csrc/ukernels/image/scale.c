/* Resizing floats by a separable filter. fp16 is widened by a pass down the columns. */
#include "loops/scale.h"

#include "simd/pixel.h"
#include "ukernels/reduction/rows.h"

/* `fixed_taps` is 0 if the columns differ. Stores four floats for each pixel; the next pixel, or
 * the row's slack, takes the excess. */
ACL_INLINE void filter_pixels(int channels, int fixed_taps, const acl_scale_band *b,
                              const float *src, float *restrict dst, int64_t width) {
    const int64_t taps = fixed_taps ? fixed_taps : b->params->chosen.horizontal_taps;
    const acl_span *spans = b->columns;
    const float *weights = b->column_weights;
#pragma GCC unroll 2
    for (int64_t x = 0; x < width; x++, weights += taps, dst += channels) {
        const int64_t count = fixed_taps ? fixed_taps : spans[x].count;
        const float *first = src + (int64_t)spans[x].first * channels;
        vpixel sum = pixel_load(first) * pixel_set(weights[0]);
        for (int64_t t = 1; t < count; t++)
            sum = pixel_fma(pixel_load(first + t * channels), pixel_set(weights[t]), sum);
        pixel_store(dst, sum);
    }
}

/* Four outputs at a time, of two or four taps each. Returns how many it wrote. */
ACL_INLINE int64_t filter_grey_uniformly(int taps, const acl_scale_band *b, const float *src,
                                         float *restrict dst) {
    const int64_t width = b->params->dst_width & -4;
    const acl_span *spans = b->columns;
    const float *weights = b->column_weights;
#define AT(i) (src + spans[x + i].first)
#define PAIRS(i) (pixel_load_pairs(AT(i), AT(i + 1)) * pixel_load(weights + 2 * i))
#define FOUR(i) (pixel_load(AT(i)) * pixel_load(weights + 4 * i))
    for (int64_t x = 0; x < width; x += 4, weights += 4 * taps)
        pixel_store(dst + x, taps == 2 ? pixel_add_pairs(PAIRS(0), PAIRS(2))
                                       : pixel_add_pairs(pixel_add_pairs(FOUR(0), FOUR(1)),
                                                         pixel_add_pairs(FOUR(2), FOUR(3))));
    return width;
}

static void filter_grey(const acl_scale_band *b, const float *src, float *dst, int64_t first) {
    const int64_t width = b->params->dst_width, taps = b->params->chosen.horizontal_taps;
    const float *weights = (const float *)b->column_weights + first * taps;
    for (int64_t x = first; x < width; x++, weights += taps) {
        const int64_t count = b->columns[x].count;
        const float *values = src + b->columns[x].first;
        vpixel sums = pixel_set(0);
        int64_t t = 0;
        for (; t + 4 <= count; t += 4)
            sums = pixel_fma(pixel_load(values + t), pixel_load(weights + t), sums);
        float sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
        for (; t < count; t++) sum += values[t] * weights[t];
        dst[x] = sum;
    }
}

static void filter_channels(const acl_scale_band *b, const float *src, float *dst, int64_t first) {
    const int64_t channels = b->params->channels, taps = b->params->chosen.horizontal_taps;
    for (int64_t x = first; x < b->params->dst_width; x++) {
        const acl_span span = b->columns[x];
        const float *weights = (const float *)b->column_weights + x * taps;
        const float *pixel = src + span.first * channels;
        V_FOR_EACH(c, count, channels, {
            vf32 sum = v_mul(v_load_some(pixel + c, count), v_set(weights[0]));
            for (int64_t t = 1; t < span.count; t++)
                sum = v_fma(v_load_some(pixel + t * channels + c, count), v_set(weights[t]), sum);
            v_store(dst + x * channels + c, sum);
        });
    }
}

/* The first `inner` pixels may load four floats for each tap. */
ACL_INLINE void filter_columns(const acl_scale_band *b, int64_t inner, const float *src,
                               float *dst) {
    const acl_scale_params *p = b->params;
    const int64_t taps = p->chosen.is_uniform ? p->chosen.horizontal_taps : 0;
    if (p->channels == 1) {
        filter_grey(b, src, dst,
                    taps == 2   ? filter_grey_uniformly(2, b, src, dst)
                    : taps == 4 ? filter_grey_uniformly(4, b, src, dst)
                                : 0);
        return;
    }
#define BY_TAPS(channels)                                                                          \
    (taps == 2   ? filter_pixels(channels, 2, b, src, dst, inner)                                  \
     : taps == 4 ? filter_pixels(channels, 4, b, src, dst, inner)                                  \
                 : filter_pixels(channels, 0, b, src, dst, inner))
    if (p->channels == 2) filter_pixels(2, 0, b, src, dst, inner);
    if (p->channels == 3) BY_TAPS(3);
    if (p->channels == 4) BY_TAPS(4);
    filter_channels(b, src, dst, inner);
}

ACL_NOINLINE void filter_row(const acl_scale_band *b, int64_t inner, const float *src, float *dst) {
    const acl_scale_params *p = b->params;
    filter_columns(b, inner, src, dst);
    const float *const last = src + (p->src_width - 1) * p->channels;
    for (int64_t x = p->dst_width - p->chosen.copied_columns; x < p->dst_width; x++) {
        if (p->channels == 1)
            dst[x] = *last;
        else
            memcpy(dst + x * p->channels, last, p->channels * sizeof(float));
    }
}

static int64_t inner_pixels(const acl_scale_band *b) {
    const acl_scale_params *p = b->params;
    if (p->channels > 4) return 0;
    int64_t x = 0;
    while (x < p->dst_width &&
           (p->channels == 4 || b->columns[x].first + b->columns[x].count < p->src_width))
        x++;
    return x;
}

ACL_INLINE vf32 blend_at(vstorage from, const char *const *rows, const float *weights, int64_t taps,
                         int64_t i, int64_t count) {
    vf32 sum = v_mul(v_load_as(from, rows[0], i, count), v_set(weights[0]));
    for (int64_t t = 1; t < taps; t++)
        sum = v_fma(v_load_as(from, rows[t], i, count), v_set(weights[t]), sum);
    return sum;
}

ACL_INLINE void blend_rows(vstorage from, vstorage to, const char *const *restrict rows,
                           const float *restrict weights, int64_t taps, int64_t length,
                           void *restrict dst) {
    const int64_t lanes = v_lanes();
    int64_t i = 0;
    for (; i + 4 * lanes <= length; i += 4 * lanes) {
#define EACH_VECTOR(F) F(0) F(1) F(2) F(3)
#define START(v) vf32 sum##v = blend_at(from, rows, weights, 1, i + v * lanes, V_ALL);
#define ADD(v)                                                                                     \
    sum##v = v_fma(v_load_as(from, rows[t], i + v * lanes, V_ALL), v_set(weights[t]), sum##v);
#define STORE(v) v_store_as(to, dst, i + v * lanes, sum##v, V_ALL);
        EACH_VECTOR(START)
        for (int64_t t = 1; t < taps; t++) {
            EACH_VECTOR(ADD)
        }
        EACH_VECTOR(STORE)
    }
    for (; i < length; i += lanes) {
        const int64_t count = length - i >= lanes ? V_ALL : length - i;
        v_store_as(to, dst, i, blend_at(from, rows, weights, taps, i, count), count);
    }
}

ACL_NOINLINE void blend_floats(const char *const *restrict rows, const float *restrict weights,
                               int64_t taps, int64_t length, void *restrict dst) {
    if (taps == 2)
        blend_rows(V_FP32, V_FP32, rows, weights, 2, length, dst);
    else if (taps == 4)
        blend_rows(V_FP32, V_FP32, rows, weights, 4, length, dst);
    else
        blend_rows(V_FP32, V_FP32, rows, weights, taps, length, dst);
}

ACL_INLINE void blend(vstorage from, vstorage to, const char *const *rows, const float *weights,
                      int64_t taps, int64_t length, void *dst) {
    if (from == to)
        blend_floats(rows, weights, taps, length, dst);
    else
        blend_rows(from, to, rows, weights, taps, length, dst);
}

/* The row after the ring holds a row of the source's width. */
ACL_INLINE void scale(vstorage storage, const acl_scale_band *b) {
    const acl_scale_params *p = b->params;
    const int64_t wrap = p->chosen.ring_rows - 1, inner = inner_pixels(b);
    const int64_t src_length = p->src_width * p->channels;
    const char **rows = (const char **)(b->scratch + p->pointers_offset);
    int64_t *tags = (int64_t *)(b->scratch + p->tags_offset);
    char *const ring = b->scratch + p->ring_offset;
    float *const wide = (float *)(b->scratch + p->spare_offset);
    for (int64_t slot = 0; slot <= wrap; slot++) tags[slot] = -1;
    for (int64_t y = b->first_row; y < b->end_row; y++) {
        const acl_span span = b->rows[y];
        const float *weights = (const float *)b->row_weights + y * p->chosen.vertical_taps, one = 1;
        int64_t count = span.count;
        for (int64_t t = 0; t < count; t++) rows[t] = b->src + (span.first + t) * p->src.row;
        if (p->chosen.vertical_first) {
            blend(storage, V_FP32, rows, weights, count, src_length, wide);
            filter_row(b, inner, wide, (float *)ring);
            rows[0] = ring, weights = &one, count = 1;
        }
        /* Filtered rows stay in the ring for as long as later outputs need them. */
        for (int64_t t = 0; !p->chosen.vertical_first && t < count; t++) {
            const int64_t source = span.first + t, slot = source & wrap;
            if (tags[slot] != source) {
                if (storage != V_FP32) blend(storage, V_FP32, rows + t, &one, 1, src_length, wide);
                filter_row(b, inner, storage == V_FP32 ? (const float *)rows[t] : wide,
                           (float *)(ring + slot * p->row_bytes));
            }
            tags[slot] = source;
            rows[t] = ring + slot * p->row_bytes;
        }
        blend(V_FP32, storage, rows, weights, count, p->dst_width * p->channels,
              b->dst + y * p->dst.row);
    }
}

/* Weighs before it adds, so that the mean of the largest floats is finite. */
ACL_INLINE vpixel half_mean(const float *upper, const float *lower) {
    const vpixel quarter = pixel_set(0.25f);
    return pixel_fma(pixel_load(upper), quarter, pixel_load(lower) * quarter);
}

#if defined(ACL_TARGET_IS_avx512)
/* Two vectors of the source give as many whole pixels as fit one. Returns the floats done. */
ACL_INLINE int64_t halve_vectors(int channels, int64_t length, const float *upper,
                                 const float *lower, float *dst) {
    int32_t places[16];
    for (int lane = 0; lane < 16; lane++) places[lane] = 2 * lane - lane % channels;
    const vi32 left = _mm512_loadu_si512(places), right = vi_add(left, vi_set(channels));
    const vf32 quarter = v_set(0.25f);
    int64_t i = 0;
    for (; i + 16 <= length; i += 16 - 16 % channels) {
        const float *above = upper + 2 * i, *below = lower + 2 * i;
        const vf32 a = v_fma(v_load(above), quarter, v_mul(v_load(below), quarter));
        const vf32 b = v_fma(v_load(above + 16), quarter, v_mul(v_load(below + 16), quarter));
        v_store(dst + i,
                v_add(_mm512_permutex2var_ps(a, left, b), _mm512_permutex2var_ps(a, right, b)));
    }
    return i;
}
#endif

/* Each step makes four floats. The next pixel overwrites those beyond its channels. */
ACL_INLINE void halve_row(int channels, int64_t width, const float *upper, const float *lower,
                          float *dst) {
    const int step = channels == 1 ? 4 : channels;
    const int64_t length = width * channels;
    int64_t i = 0;
#if defined(ACL_TARGET_IS_avx512)
    i = halve_vectors(channels, length, upper, lower, dst);
#endif
#pragma GCC unroll 2
    for (; i + 4 <= length; i += step) {
        const vpixel left = half_mean(upper + 2 * i, lower + 2 * i);
        const vpixel right = half_mean(upper + 2 * i + step, lower + 2 * i + step);
        if (channels == 1)
            pixel_store(dst + i, pixel_add_pairs(left, right));
        else
            pixel_store(dst + i, left + right);
    }
    for (; i < length; i++) {
        const int64_t left = 2 * i - i % channels, right = left + channels;
        dst[i] = (upper[left] * 0.25f + lower[left] * 0.25f) +
                 (upper[right] * 0.25f + lower[right] * 0.25f);
    }
}

static void halve(const acl_scale_band *b) {
    const acl_scale_params *p = b->params;
    for (int64_t y = b->first_row; y < b->end_row; y++) {
        const float *upper = (const float *)(b->src + 2 * y * p->src.row);
        const float *lower = (const float *)((const char *)upper + p->src.row);
        float *dst = (float *)(b->dst + y * p->dst.row);
        if (p->channels == 1) halve_row(1, p->dst_width, upper, lower, dst);
        if (p->channels == 2) halve_row(2, p->dst_width, upper, lower, dst);
        if (p->channels == 3) halve_row(3, p->dst_width, upper, lower, dst);
        if (p->channels == 4) halve_row(4, p->dst_width, upper, lower, dst);
    }
}

static void scale_fp16(const acl_scale_band *band) { scale(V_FP16, band); }
static void scale_fp32(const acl_scale_band *band) {
    if (band->params->chosen.is_halving)
        halve(band);
    else
        scale(V_FP32, band);
}

/* The cost is for one tap down the columns. */
#define ROW(type) ACL_ROW(type, scale, scale_##type, .layout = "nhwc", .cost = 1)
ACL_TABLE(ROW(fp16) ROW(fp32));
