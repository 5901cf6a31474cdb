/* The maxima of one row of windows, and their indices. */
#include "loops/argmax_pool.h"

#include "simd/simd.h"

/* The taps of a window that lie in the image, as coordinates. */
typedef struct {
    int64_t first, end, step;
} span;

ACL_INLINE span span_at(const acl_slide *axis, int64_t position) {
    const acl_taps taps = acl_taps_at(axis, position);
    const int64_t step = axis->dilation;
    return (span){taps.origin + taps.first * step, taps.origin + taps.end * step, step};
}

#define EACH(i, along) for (int64_t i = along.first; i < along.end; i += along.step)

ACL_INLINE void search(const acl_argmax_pool_params *p, span d, span v, span h, const float *src,
                       float *values, int32_t *places, int64_t count) {
    const int64_t height = p->slides[1].input, width = p->slides[2].input, *steps = p->steps;
    const int64_t first = d.first * steps[0] + v.first * steps[1] + h.first * steps[2];
    vf32 best = v_set(-INFINITY), place = v_from_bits(vi_set((int32_t)first));
    EACH(z, d) EACH(y, v) EACH(x, h) {
        const vf32 value = v_load_some(src + ((z * height + y) * width + x) * p->channels, count);
        const vi32 here = vi_set((int32_t)(z * steps[0] + y * steps[1] + x * steps[2]));
        const vmask loses = vm_and(v_equal(value, value), vm_not(v_less(best, value)));
        best = v_select(loses, best, value), place = v_select(loses, place, v_from_bits(here));
    }
    v_store_some(values, best, count);
    v_store(places, place);
}

static void argmax_pool(const acl_argmax_pool_params *params, int64_t image, int64_t plane,
                        int64_t row, const float *src, float *values, int64_t *indices) {
    const acl_argmax_pool_params p = *params;
    const span d = span_at(&p.slides[0], plane), v = span_at(&p.slides[1], row);
    const int64_t lanes = v_lanes();
    int64_t lane_steps[V_MAX_LANES];
    for (int64_t i = 0; i < lanes; i++) lane_steps[i] = i * p.channel_step;
    for (int64_t x = 0; x < p.slides[2].output; x++, values += p.channels, indices += p.channels) {
        const span h = span_at(&p.slides[2], x);
        for (int64_t c = 0; c < p.channels; c += lanes) {
            const int64_t base = image * p.image_step + c * p.channel_step;
            int32_t places[V_MAX_LANES];
            if (c + lanes <= p.channels) {
                search(&p, d, v, h, src + c, values + c, places, V_ALL);
                for (int64_t i = 0; i < lanes; i++)
                    indices[c + i] = base + lane_steps[i] + places[i];
            } else {
                search(&p, d, v, h, src + c, values + c, places, p.channels - c);
                for (int64_t i = 0; i < acl_min(lanes, p.channels - c); i++)
                    indices[c + i] = base + lane_steps[i] + places[i];
            }
        }
        if (d.first >= d.end || v.first >= v.end || h.first >= h.end)
            for (int64_t c = 0; c < p.channels; c++) indices[c] = -1;
    }
}

ACL_TABLE(ACL_ROW(fp32, argmax_pool, argmax_pool, .cost = 4));
