/* fp32 operators that need the precision of float64 inside. Each computes a block with a formula
 * that vectorises, and then gives libm the few elements for which that formula does not hold. */
#include "scalar/map.h"
#include "scalar/modulo.h"

enum { BLOCK = 128 };

typedef float (*binary_function)(float, float);
typedef bool (*binary_predicate)(float, float);

ACL_INLINE void map_with_fallback(binary_function fast, binary_predicate holds,
                                  binary_function exact, int64_t count, const void *const *src,
                                  void *dst) {
    for (int64_t first = 0; first < count; first += BLOCK) {
        const fp32 *x = (const fp32 *)src[0] + first, *y = (const fp32 *)src[1] + first;
        const int length = (int)acl_min(BLOCK, count - first);
        float results[BLOCK];
        int failures = 0;
        for (int i = 0; i < length; i++) results[i] = fast(x[i], y[i]);
        for (int i = 0; i < length; i++) failures += !holds(x[i], y[i]);
        for (int i = 0; failures && i < length; i++)
            if (!holds(x[i], y[i])) results[i] = exact(x[i], y[i]);
        memcpy((fp32 *)dst + first, results, length * sizeof(float));
    }
}

ACL_INLINE double from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

ACL_INLINE uint64_t to_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* For a positive normal x, to about 1e-11 of itself, from the series of atanh. */
ACL_INLINE double precise_log2(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const int32_t exponent = (int32_t)((uint32_t)bits - 0x3f3504f3u) >> 23;
    const uint32_t mantissa_bits = (uint32_t)bits - ((uint32_t)exponent << 23);
    float mantissa;
    memcpy(&mantissa, &mantissa_bits, sizeof mantissa);
    const double s = (mantissa - 1.0) / (mantissa + 1.0), z = s * s, z2 = z * z;
    const double series =
        (1 + z * (1. / 3)) + z2 * ((1. / 5 + z * (1. / 7)) + z2 * (1. / 9 + z * (1. / 11)));
    return exponent + s * series * (2 / M_LN2);
}

ACL_INLINE float fast_pow(float x, float y) {
    const double unbounded = y * precise_log2(x);
    const double capped = unbounded < 200 ? unbounded : 200, t = capped > -200 ? capped : -200;
    const double bias = 0x1.8p52 + 1023, biased = t + bias;
    const double r = (t - (biased - bias)) * M_LN2, r2 = r * r;
    const double high = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
    const double series = (1 + r) + r2 * ((1. / 2 + r * (1. / 6)) + r2 * high);
    return (float)(series * from_bits(to_bits(biased) << 52));
}

ACL_INLINE bool pow_is_ordinary(float x, float y) {
    return (x >= 0x1p-126f) & (x < INFINITY) & (fabsf(y) < INFINITY) & (y != 2) & (y != 3);
}

ACL_INLINE float small_pow(float x, float y) { return y == 2 ? x * x : (float)((double)x * x * x); }
ACL_INLINE bool pow_is_small(float x, float y) { return (void)x, (y == 2) | (y == 3); }
static float exact_pow(float x, float y) {
    return pow_is_small(x, y) ? small_pow(x, y) : powf(x, y);
}

static void fp32_pow(int64_t count, const void *const *src, void *dst, const acl_scalars *scalars) {
    (void)scalars;
    const fp32 *y = src[1];
    int64_t small = 0;
    for (int64_t i = 0; i < acl_min(count, BLOCK); i++) small += pow_is_small(0, y[i]);
    if (small == acl_min(count, BLOCK))
        map_with_fallback(small_pow, pow_is_small, exact_pow, count, src, dst);
    else
        map_with_fallback(fast_pow, pow_is_ordinary, exact_pow, count, src, dst);
}

/* Below this quotient float64 holds it, and its product with y, exactly. */
ACL_INLINE bool quotient_is_small(float x, float y) {
    return (fabsf(x) * 0x1p-24f < fabsf(y)) & (fabsf(y) < INFINITY);
}

ACL_INLINE float fast_fmod(float x, float y) {
    return copysignf((float)(x - trunc((double)x / y) * y), x);
}
ACL_INLINE float fast_remainder(float x, float y) {
    return copysignf((float)(x - floor((double)x / y) * y), y);
}
ACL_INLINE float fast_floor_div(float x, float y) { return (float)floor((double)x / y); }
static float exact_fmod(float x, float y) { return fmodf(x, y); }
static float exact_remainder(float x, float y) { return (float)floored_remainder(fmodf(x, y), y); }
static float exact_floor_div(float x, float y) { return (float)floored_quotient(x, y); }

#define DIVISIONS(F) F(fmod) F(remainder) F(floor_div)
#define DEFINE(name)                                                                               \
    static void fp32_##name(int64_t n, const void *const *src, void *dst, const acl_scalars *s) {  \
        (void)s;                                                                                   \
        map_with_fallback(fast_##name, quotient_is_small, exact_##name, n, src, dst);              \
    }
#define ROW(name) ACL_ROW(fp32, name, fp32_##name, .cost = 16)

DIVISIONS(DEFINE)
ACL_TABLE(ACL_ROW(fp32, pow, fp32_pow, .cost = 60) DIVISIONS(ROW));
