/* Batch, group and image normalisation. A "rescale" is (x - center) * scale + offset, with those
 * three as its tables. */
#include "loops/channels.h"

#include "ukernels/reduction/moments.h"

#define EACH_IMAGE(b) for (int64_t image = b->first_image; image < b->end_image; image++)

ACL_INLINE const void *source_at(vstorage storage, const acl_channel_block *b, int64_t image,
                                 int64_t index) {
    return (const char *)b->src + (image * b->params->src_stride + index) * v_storage_size(storage);
}

ACL_INLINE void *result_at(vstorage storage, const acl_channel_block *b, int64_t image,
                           int64_t index) {
    const int64_t size = b->params->pixels * b->params->channels;
    return (char *)b->dst + (image * size + index) * v_storage_size(storage);
}

ACL_INLINE float *scratch_row(const acl_channel_block *b, int row) {
    return (float *)((char *)b->scratch + b->params->row_offsets[row]);
}

/* Fills a period from its first pixel. */
ACL_INLINE void repeat_pixel(const acl_channel_params *p, float *row) {
    for (int64_t i = p->channels; i < p->period; i++) row[i] = row[i - p->channels];
}

ACL_INLINE void rescale_run(vstorage from, vstorage to, const void *x, void *y, int64_t length,
                            float center, float scale, float offset) {
    V_FOR_EACH(i, count, length, {
        const vf32 deviation = v_sub(v_load_as(from, x, i, count), v_set(center));
        v_store_as(to, y, i, v_fma(deviation, v_set(scale), v_set(offset)), count);
    });
}

/* A step is a channel. */
ACL_INLINE void rescale_planes(vstorage from, vstorage to, const acl_channel_block *b) {
    const int64_t pixels = b->params->pixels;
    EACH_IMAGE(b) {
        for (int64_t c = b->first; c < b->end; c++)
            rescale_run(from, to, source_at(from, b, image, c * pixels),
                        result_at(to, b, image, c * pixels), pixels, b->tables[0][c],
                        b->tables[1][c], b->tables[2][c]);
    }
}

/* A step is a chunk of pixels. */
ACL_INLINE void rescale_pixels(vstorage from, vstorage to, const acl_channel_block *b) {
    const acl_channel_params *p = b->params;
    const int64_t first = b->first * p->chunk * p->channels, period = p->period;
    const int64_t length = acl_min(b->end * p->chunk, p->pixels) * p->channels - first;
    const float *center = scratch_row(b, 0), *scale = scratch_row(b, 1),
                *offset = scratch_row(b, 2);
    EACH_IMAGE(b) {
        for (int t = 0; t < 3 && (p->table_stride || image == b->first_image); t++) {
            memcpy(scratch_row(b, t), b->tables[t] + image * p->table_stride,
                   p->channels * sizeof(float));
            repeat_pixel(p, scratch_row(b, t));
        }
        for (int64_t at = 0; at < length; at += period) {
            const void *x = source_at(from, b, image, first + at);
            void *y = result_at(to, b, image, first + at);
            V_FOR_EACH(i, count, acl_min(period, length - at), {
                const vf32 deviation = v_sub(v_load_as(from, x, i, count), v_load(center + i));
                v_store_as(to, y, i, v_fma(deviation, v_load(scale + i), v_load(offset + i)),
                           count);
            });
        }
    }
}

enum { SPLIT_PIXELS = 512 };

/* With a constant number of channels the compiler makes structure loads or shuffles of this. */
ACL_INLINE void split_channels(int channels, const u8 *restrict x, int64_t pixels,
                               u8 planes[restrict][SPLIT_PIXELS]) {
    for (int64_t i = 0; i < pixels; i++) {
        ACL_UNROLL
        for (int c = 0; c < channels; c++) planes[c][i] = x[i * channels + c];
    }
}

/* Rescales interleaved bytes of up to four channels into planes. There is one step. */
ACL_INLINE void rescale_to_planes(vstorage from, vstorage to, const acl_channel_block *b) {
    const acl_channel_params *p = b->params;
    _Alignas(64) u8 planes[ACL_SPLIT_CHANNELS][SPLIT_PIXELS];
    EACH_IMAGE(b) {
        const int64_t row = image % p->height;
        for (int64_t at = 0; at < p->pixels; at += SPLIT_PIXELS) {
            const int64_t pixels = acl_min(SPLIT_PIXELS, p->pixels - at);
            const u8 *x = source_at(from, b, image, at * p->channels);
            if (p->channels == 2) split_channels(2, x, pixels, planes);
            if (p->channels == 3) split_channels(3, x, pixels, planes);
            if (p->channels == 4) split_channels(4, x, pixels, planes);
            for (int64_t c = 0; c < p->channels; c++)
                rescale_run(from, to, planes[c],
                            result_at(to, b, image - row, (c * p->height + row) * p->pixels + at),
                            pixels, b->tables[0][c], b->tables[1][c], b->tables[2][c]);
        }
    }
}

/* Planar. A step is a group, and the tables are the weight and the bias. */
ACL_INLINE void group_norm(vstorage from, vstorage to, const acl_channel_block *b) {
    const acl_channel_params *p = b->params;
    const int64_t members = p->channels / p->groups, pixels = p->pixels;
    EACH_IMAGE(b) {
        for (int64_t first = b->first * members; first < b->end * members; first += members) {
            const v_moments m =
                v_row_moments(from, source_at(from, b, image, first * pixels), members * pixels);
            const float factor = 1 / sqrtf(m.variance + p->epsilon);
            for (int64_t c = first; c < first + members; c++) {
                const float scale = b->tables[0] ? factor * b->tables[0][c] : factor;
                rescale_run(from, to, source_at(from, b, image, c * pixels),
                            result_at(to, b, image, c * pixels), pixels, m.center, scale,
                            (b->tables[1] ? b->tables[1][c] : 0) - m.drift * scale);
            }
        }
    }
}

/* Leaves in the first pixel of scratch rows 1 and 2 the sums of x - center and of its square. */
ACL_INLINE void sum_pixels(vstorage storage, const acl_channel_block *b, const void *x,
                           int64_t length) {
    const int64_t period = b->params->period, channels = b->params->channels;
    float *center = scratch_row(b, 0), *sums = scratch_row(b, 1), *squares = scratch_row(b, 2);
    repeat_pixel(b->params, center);
    memset(sums, 0, 2 * (period + ACL_CHANNEL_SLACK) * sizeof(float));
#define DEVIATION(row)                                                                             \
    v_sub(v_load_as(storage, x, at + row * period + i, count), v_load(center + i))
    int64_t at = 0;
    for (; at + 4 * period <= length; at += 4 * period)
        V_FOR_EACH(i, count, period, {
            const vf32 d0 = DEVIATION(0), d1 = DEVIATION(1), d2 = DEVIATION(2), d3 = DEVIATION(3);
            const vf32 four = v_fma(d3, d3, v_fma(d2, d2, v_fma(d1, d1, v_mul(d0, d0))));
            v_store(sums + i, v_add(v_load(sums + i), v_add(v_add(d0, d1), v_add(d2, d3))));
            v_store(squares + i, v_add(v_load(squares + i), four));
        });
    for (; at < length; at += period)
        V_FOR_EACH(i, count, acl_min(period, length - at), {
            const vf32 d = v_keep(DEVIATION(0), count, v_zero());
            v_store(sums + i, v_add(v_load(sums + i), d));
            v_store(squares + i, v_fma(d, d, v_load(squares + i)));
        });
    for (int64_t i = period - 1; i >= channels; i--)
        sums[i - channels] += sums[i], squares[i - channels] += squares[i];
}

/* A step is a chunk of pixels. The result is (images, chunks, 3, channels): a center, which is the
 * mean of the chunk's first eighth, and the sums of x - center and of its square. */
ACL_INLINE void moments(vstorage from, __attribute__((unused)) vstorage to,
                        const acl_channel_block *b) {
    const acl_channel_params *p = b->params;
    const int64_t channels = p->channels, chunks = acl_ceil_div(p->pixels, p->chunk);
    float *center = scratch_row(b, 0);
    EACH_IMAGE(b) {
        for (int64_t chunk = b->first; chunk < b->end; chunk++) {
            const void *x = source_at(from, b, image, chunk * p->chunk * channels);
            const int64_t pixels = acl_min(p->chunk, p->pixels - chunk * p->chunk);
            V_FOR_EACH(c, count, channels, v_store(center + c, v_load_as(from, x, c, count)));
#pragma GCC unroll 1
            for (int is_estimate = 1; is_estimate >= 0; is_estimate--) {
                const int64_t taken = is_estimate ? acl_ceil_div(pixels, 8) : pixels;
                sum_pixels(from, b, x, taken * channels);
                const float *sums = scratch_row(b, 1), share = 1 / (float)taken;
                for (int64_t c = 0; is_estimate && c < channels; c++) center[c] += sums[c] * share;
            }
            for (int t = 0; t < 3; t++)
                memcpy((float *)b->dst + ((image * chunks + chunk) * 3 + t) * channels,
                       scratch_row(b, t), channels * sizeof(float));
        }
    }
}

#define KERNELS(X)                                                                                 \
    X(fp32, "nchw", rescale_planes, rescale_planes, V_FP32, V_FP32, 3.5f)                          \
    X(fp16, "nchw", rescale_planes, rescale_planes, V_FP16, V_FP16, 3.5f)                          \
    X(fp32, "nhwc", rescale_pixels, rescale_pixels, V_FP32, V_FP32, 3.5f)                          \
    X(fp16, "nhwc", rescale_pixels, rescale_pixels, V_FP16, V_FP16, 3.5f)                          \
    X(fp32, "nhwc", rescale_bytes, rescale_pixels, V_U8, V_FP32, 3.5f)                             \
    X(fp16, "nhwc", rescale_bytes, rescale_pixels, V_U8, V_FP16, 3.5f)                             \
    X(fp32, "nchw", rescale_bytes_to_planes, rescale_to_planes, V_U8, V_FP32, 3.5f)                \
    X(fp16, "nchw", rescale_bytes_to_planes, rescale_to_planes, V_U8, V_FP16, 3.5f)                \
    X(fp32, "nchw", group_norm, group_norm, V_FP32, V_FP32, 5)                                     \
    X(fp16, "nchw", group_norm, group_norm, V_FP16, V_FP16, 5)                                     \
    X(fp32, "nhwc", moments, moments, V_FP32, V_FP32, 3)                                           \
    X(fp16, "nhwc", moments, moments, V_FP16, V_FP32, 3)
#define DEFINE(type, order, op, body, from, to, cycles)                                            \
    static void type##_##op(const acl_channel_block *b) { body(from, to, b); }
#define ROW(type, order, op, body, from, to, cycles)                                               \
    ACL_ROW(type, op, type##_##op, .layout = order, .cost = cycles)

KERNELS(DEFINE)
ACL_TABLE(KERNELS(ROW));
