/* Uniform and normal fp32 noise. */
#include "simd/math.h"
#include "ukernels/elementwise/threefry.h"

enum { HALF = ACL_RANDOM_BLOCK / 2 };

/* Turns a vector of low words and one of high words into numbers, in place. */
typedef void (*shaper)(float *low, float *high, const acl_noise_params *p);

/* The top 24 bits, as a multiple of 2^-24 in [0, 1). */
ACL_INLINE vf32 unit_of(const float *words) {
    const vi32 top = vi_and(vi_shift_right(v_bits(v_load(words)), 8), vi_set(0xffffff));
    return v_mul(v_from_int(top), v_set(0x1p-24f));
}

/* As a weighted mean of the ends, whose difference could overflow. */
ACL_INLINE void spread(float *words, const acl_noise_params *p) {
    const vf32 u = unit_of(words), rest = v_sub(v_set(1.0f), u);
    const vf32 y = v_add(v_mul(rest, v_set((float)p->a)), v_mul(u, v_set((float)p->b)));
    v_store(words, v_clamp(y, v_set((float)p->least), v_set((float)p->most)));
}

ACL_INLINE void as_uniform(float *low, float *high, const acl_noise_params *p) {
    spread(low, p);
    spread(high, p);
}

/* Box and Muller's transform. The radius takes 31 bits, and so reaches 6.66 deviations. */
ACL_INLINE void as_normal(float *low, float *high, const acl_noise_params *p) {
    const vf32 whole = v_from_int(vi_and(v_bits(v_load(low)), vi_set(INT32_MAX)));
    const vf32 u = v_mul(v_add(whole, v_set(0.5f)), v_set(0x1p-31f));
    const vf32 radius = v_sqrt(v_abs(v_mul(v_log_usual(u), v_set(2.0f))));
    const vf32 angle = v_mul(v_from_int(v_bits(v_load(high))), v_set(3.14159265f * 0x1p-31f));
    const vf32 mean = v_set((float)p->a), deviation = v_set((float)p->b);
    v_store(low, v_fma(v_mul(radius, v_cos_usual(angle)), deviation, mean));
    v_store(high, v_fma(v_mul(radius, v_sin_usual(angle)), deviation, mean));
}

ACL_INLINE void fill(shaper shape, uint64_t key, int64_t first, int64_t end, float *dst,
                     const acl_noise_params *params) {
    const acl_noise_params p = *params;
    /* A vector whose length is no power of two may run past a half, so each has room to spare. */
    _Alignas(64) float lows[HALF + V_MAX_LANES] = {0}, highs[HALF + V_MAX_LANES] = {0};
    for (; first < end; first += ACL_RANDOM_BLOCK) {
        const uint64_t counter = (uint64_t)first / 2;
        for (uint32_t i = 0; i < HALF; i++) {
            uint32_t low = (uint32_t)counter + i, high = (uint32_t)(counter >> 32);
            threefry(key, &low, &high);
            ((u32 *)lows)[i] = low, ((u32 *)highs)[i] = high;
        }
        for (int64_t i = 0; i < HALF; i += v_lanes()) shape(lows + i, highs + i, &p);
        const int64_t count = end - first;
        if (count >= ACL_RANDOM_BLOCK) {
            memcpy(dst + first, lows, HALF * sizeof(float));
            memcpy(dst + first + HALF, highs, HALF * sizeof(float));
        } else {
            for (int64_t i = 0; i < count; i++)
                dst[first + i] = i < HALF ? lows[i] : highs[i - HALF];
        }
    }
}

static void uniform(uint64_t key, int64_t first, int64_t end, void *dst,
                    const acl_noise_params *p) {
    fill(as_uniform, key, first, end, dst, p);
}

static void normal(uint64_t key, int64_t first, int64_t end, void *dst, const acl_noise_params *p) {
    fill(as_normal, key, first, end, dst, p);
}

ACL_TABLE(ACL_ROW(fp32, random_uniform, uniform, .cost = 20)
              ACL_ROW(fp32, random_normal, normal, .cost = 40));
