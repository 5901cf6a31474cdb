/* Resizing by a separable filter. Products and sums are never fused: see scale.h. */
#include "loops/scale.h"

#include "simd/pixel.h"

/* Stores four floats for each pixel; the next pixel, or the row's slack, takes the excess. */
ACL_INLINE void filter_pixels(vstorage storage, int channels, int fixed_taps,
                              const acl_scale_band *b, const void *src, float *dst) {
    const int64_t width = b->params->dst_width, taps = b->params->horizontal_taps;
    const acl_span *spans = b->columns;
    const float *weights = b->column_weights;
    /* A whole load at the end of the source row would read past it. */
    const int64_t safe_end = b->params->src_width - (channels < 4);
    int64_t safe = width;
    while (safe > 0 && spans[safe - 1].first + taps > safe_end) safe--;
    for (int64_t x = 0; x < safe; x++, weights += taps, dst += channels) {
        const int64_t count = fixed_taps ? fixed_taps : spans[x].count;
        int64_t at = (int64_t)spans[x].first * channels, t = 1;
        vpixel even = pixel_load(storage, src, at) * pixel_set(weights[0]), odd = pixel_set(0);
        if (fixed_taps) odd = pixel_load(storage, src, at += channels) * pixel_set(weights[t++]);
        for (; t + 1 < count; t += 2) {
            odd += pixel_load(storage, src, at += channels) * pixel_set(weights[t]);
            even += pixel_load(storage, src, at += channels) * pixel_set(weights[t + 1]);
        }
        if (t < count) odd += pixel_load(storage, src, at + channels) * pixel_set(weights[t]);
        even += odd;
        memcpy(dst, &even, sizeof even);
    }
    for (int64_t x = safe; x < width; x++, weights += taps, dst += channels) {
        vpixel sum = pixel_set(0);
        for (int64_t t = 0; t < spans[x].count; t++)
            sum += pixel_load_part(storage, src, (spans[x].first + t) * channels, channels) *
                   pixel_set(weights[t]);
        memcpy(dst, &sum, sizeof sum);
    }
}

ACL_INLINE float element(vstorage storage, const void *src, int64_t index) {
    if (storage == V_FP16) return pixel_load_part(storage, src, index, 1)[0];
    return storage == V_U8 ? ((const u8 *)src)[index] : ((const fp32 *)src)[index];
}

ACL_INLINE void filter_grey(vstorage storage, const acl_scale_band *b, const void *src,
                            float *dst) {
    const int64_t width = b->params->dst_width, taps = b->params->horizontal_taps;
    const acl_span *spans = b->columns;
    const float *weights = b->column_weights;
    for (int64_t x = 0; taps == 2 && x < width; x++)
        dst[x] = element(storage, src, spans[x].first) * weights[2 * x] +
                 element(storage, src, spans[x].first + 1) * weights[2 * x + 1];
    for (int64_t x = 0; taps != 2 && x < width; x++, weights += taps) {
        const int64_t first = spans[x].first, count = spans[x].count;
        vpixel sums = pixel_set(0);
        int64_t t = 0;
        for (; t + 4 <= count; t += 4)
            sums += pixel_load(storage, src, first + t) * pixel_load(V_FP32, weights, t);
        float sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
        for (; t < count; t++) sum += element(storage, src, first + t) * weights[t];
        dst[x] = sum;
    }
}

ACL_INLINE void filter_channels(vstorage storage, const acl_scale_band *b, const void *src,
                                float *dst) {
    const acl_scale_params *p = b->params;
    for (int64_t x = 0; x < p->dst_width; x++, dst += p->channels) {
        const acl_span span = b->columns[x];
        const float *weights = b->column_weights + x * p->horizontal_taps;
        for (int64_t c = 0; c < p->channels; c += v_lanes()) {
            const int64_t count = p->channels - c >= v_lanes() ? V_ALL : p->channels - c;
            vf32 sum = v_zero();
            for (int64_t t = 0; t < span.count; t++) {
                const vf32 value =
                    v_load_as(storage, src, (span.first + t) * p->channels + c, count);
                sum = v_add(sum, v_mul(value, v_set(weights[t])));
            }
            v_store(dst + c, sum);
        }
    }
}

ACL_INLINE void filter_row(vstorage storage, const acl_scale_band *b, const void *src, float *dst) {
    const int64_t channels = b->params->channels;
    const bool two_taps = b->params->horizontal_taps == 2;
    if (channels == 1)
        filter_grey(storage, b, src, dst);
    else if (channels == 3 && two_taps)
        filter_pixels(storage, 3, 2, b, src, dst);
    else if (channels == 3)
        filter_pixels(storage, 3, 0, b, src, dst);
    else if (channels == 4 && two_taps)
        filter_pixels(storage, 4, 2, b, src, dst);
    else if (channels == 4)
        filter_pixels(storage, 4, 0, b, src, dst);
    else
        filter_channels(storage, b, src, dst);
}

ACL_INLINE vf32 weighted(vstorage storage, const void *row, int64_t i, int64_t count, vf32 weight) {
    return v_mul(v_load_as(storage, row, i, count), weight);
}

ACL_INLINE void blend_rows(vstorage from, vstorage to, const char *const *rows,
                           const float *weights, int64_t taps, int64_t length, void *dst) {
    const int64_t lanes = v_lanes();
    int64_t i = 0;
    for (; i + 4 * lanes <= length; i += 4 * lanes) {
#define EACH_VECTOR(F) F(0) F(1) F(2) F(3)
#define START(v) vf32 sum##v = weighted(from, rows[0], i + v * lanes, V_ALL, v_set(weights[0]));
#define ADD(v)                                                                                     \
    sum##v = v_add(sum##v, weighted(from, rows[t], i + v * lanes, V_ALL, v_set(weights[t])));
#define STORE(v) v_store_as(to, dst, i + v * lanes, sum##v, V_ALL);
        EACH_VECTOR(START)
        for (int64_t t = 1; t < taps; t++) {
            EACH_VECTOR(ADD)
        }
        EACH_VECTOR(STORE)
    }
    for (; i < length; i += lanes) {
        const int64_t count = length - i >= lanes ? V_ALL : length - i;
        vf32 sum = weighted(from, rows[0], i, count, v_set(weights[0]));
        for (int64_t t = 1; t < taps; t++)
            sum = v_add(sum, weighted(from, rows[t], i, count, v_set(weights[t])));
        v_store_as(to, dst, i, sum, count);
    }
}

ACL_NOINLINE void filter_float_row(const acl_scale_band *b, const float *src, float *dst) {
    filter_row(V_FP32, b, src, dst);
}

static void clamp_to_bytes(float *row, int64_t length) {
    for (int64_t i = 0; i < length; i += v_lanes())
        v_store(row + i, v_clamp(v_load(row + i), v_zero(), v_set(255.0f)));
}

ACL_INLINE void scale(vstorage storage, const acl_scale_band *b) {
    const acl_scale_params *p = b->params;
    const int64_t taps = p->vertical_taps, length = p->dst_width * p->channels;
    const char **rows = (const char **)b->scratch;
    int64_t *tags = (int64_t *)(rows + taps + 1);
    float *buffers = (float *)(tags + taps + 1);
    for (int64_t t = 0; t < taps; t++) tags[t] = -1;
    for (int64_t y = b->first_row; y < b->end_row; y++) {
        const acl_span span = b->rows[y];
        const float *weights = b->row_weights + y * taps, one = 1;
        int64_t count = span.count;
        for (int64_t t = 0; t < count; t++) rows[t] = b->src + (span.first + t) * p->src.row;
        if (p->vertical_first) {
            float *filtered = buffers + p->row_capacity;
            blend_rows(storage, V_FP32, rows, weights, count, p->src_width * p->channels, buffers);
            filter_float_row(b, buffers, filtered);
            rows[0] = (const char *)filtered, weights = &one, count = 1;
        }
        /* Filtered rows stay in a ring for as long as later outputs need them. */
        for (int64_t t = 0; !p->vertical_first && t < count; t++) {
            const int64_t source = span.first + t, slot = (uint32_t)source % (uint32_t)taps;
            float *filtered = buffers + slot * p->row_capacity;
            if (tags[slot] != source) {
                if (storage == V_FP32)
                    filter_float_row(b, (const float *)rows[t], filtered);
                else
                    filter_row(storage, b, rows[t], filtered);
                if (p->clamp_between) clamp_to_bytes(filtered, length);
            }
            tags[slot] = source;
            rows[t] = (const char *)filtered;
        }
        blend_rows(V_FP32, storage, rows, weights, count, length, b->dst + y * p->dst.row);
    }
}

static void scale_u8(const acl_scale_band *band) { scale(V_U8, band); }
static void scale_fp16(const acl_scale_band *band) { scale(V_FP16, band); }
static void scale_fp32(const acl_scale_band *band) { scale(V_FP32, band); }

#define ROW(type) ACL_ROW(type, scale, scale_##type, .layout = "nhwc", .cost = 3)
ACL_TABLE(ROW(u8) ROW(fp16) ROW(fp32));
