/* x / (epsilon + alpha * the sum of the squares of nearby channels)^beta. A step is a chunk of
 * pixels. */
#include "loops/channels.h"
#include "ukernels/reduction/rows.h"

/* Turns the sums of squares in `y` into results. */
static void damp(const acl_channel_params *p, const float *x, float *y, int64_t length) {
    const vf32 alpha = v_set(p->alpha), epsilon = v_set(p->epsilon), power = v_set(-p->beta);
    const bool is_usual = p->beta == 0.75f, is_constant = p->beta == 0;
    V_FOR_EACH(i, count, length, {
        const vf32 base = v_fma(v_load_some(y + i, count), alpha, epsilon);
        vf32 value = v_load_some(x + i, count);
        if (is_usual) {
            const vf32 root = v_sqrt(base);
            value = v_div(value, v_mul(root, v_sqrt(root)));
        } else if (!is_constant) {
            value = v_mul(value, v_exp(v_mul(v_log(base), power)));
        }
        v_store_some(y + i, value, count);
    });
}

ACL_INLINE void sum_squares(const float *x, int64_t stride, int64_t terms, float *y,
                            int64_t length) {
    V_FOR_EACH(i, count, length, {
        vf32 sum = v_zero();
        for (int64_t t = 0; t < terms; t++) {
            const vf32 value = v_load_some(x + t * stride + i, count);
            sum = v_fma(value, value, sum);
        }
        v_store_some(y + i, sum, count);
    });
}

static void local_response_planes(const acl_channel_block *b) {
    const acl_channel_params *p = b->params;
    for (int64_t image = b->first_image; image < b->end_image; image++) {
        for (int64_t at = b->first * p->chunk; at < acl_min(b->end * p->chunk, p->pixels);
             at += p->chunk) {
            const int64_t length = acl_min(p->chunk, p->pixels - at);
            const float *x = (const float *)b->src + image * p->src_stride + at;
            float *y = (float *)b->dst + image * p->src_stride + at;
            for (int64_t c = 0; c < p->channels; c++, y += p->pixels) {
                const int64_t first = acl_max(0, c - p->before);
                const int64_t end = acl_min(p->channels, c - p->before + p->span);
                sum_squares(x + first * p->pixels, p->pixels, end - first, y, length);
                damp(p, x + c * p->pixels, y, length);
            }
        }
    }
}

/* No span reaches further than the number of channels to either side, so scratch holds it. */
static void local_response_pixels(const acl_channel_block *b) {
    const acl_channel_params *p = b->params;
    const int64_t channels = p->channels, end = acl_min(b->end * p->chunk, p->pixels);
    memset(b->scratch, 0, (channels + p->span) * sizeof(float));
    for (int64_t image = b->first_image; image < b->end_image; image++) {
        for (int64_t pixel = b->first * p->chunk; pixel < end; pixel++) {
            const float *x = (const float *)b->src + image * p->src_stride + pixel * channels;
            float *y = (float *)b->dst + image * p->src_stride + pixel * channels;
            memcpy(b->scratch + p->before, x, channels * sizeof(float));
            sum_squares(b->scratch, 1, p->span, y, channels);
            damp(p, x, y, channels);
        }
    }
}

ACL_TABLE(ACL_ROW(fp32, local_response_planes, local_response_planes, .layout = "nchw", .cost = 32)
              ACL_ROW(fp32, local_response_pixels, local_response_pixels, .layout = "nhwc",
                      .cost = 32));
