/* fp32 operators that need the precision of float64 inside. Each computes a block with a formula
 * that vectorises, and then gives libm the few elements for which that formula does not hold. */
#include "ukernels/elementwise/modulo.h"
#include "ukernels/elementwise/scalar_map.h"

enum { BLOCK = 128 };

/* Returns false only if the formula held for every element. */
typedef bool (*block_function)(int length, const fp32 *x, const fp32 *y, float *results);
typedef float (*binary_function)(float, float);
typedef bool (*binary_predicate)(float, float);

ACL_INLINE void map_with_fallback(block_function fast, binary_predicate holds,
                                  binary_function exact, int64_t count, const void *const *src,
                                  void *dst) {
    for (int64_t first = 0; first < count; first += BLOCK) {
        const fp32 *x = (const fp32 *)src[0] + first, *y = (const fp32 *)src[1] + first;
        const int length = (int)acl_min(BLOCK, count - first);
        float results[BLOCK];
        int failures = 0;
        if (fast(length, x, y, results))
            for (int i = 0; i < length; i++) failures += !holds(x[i], y[i]);
        for (int i = 0; failures && i < length; i++)
            if (!holds(x[i], y[i])) results[i] = exact(x[i], y[i]);
        memcpy((fp32 *)dst + first, results, length * sizeof(float));
    }
}

ACL_INLINE double multiply_add(double a, double b, double addend) {
#if defined(__FMA__) || defined(__aarch64__)
    return __builtin_fma(a, b, addend);
#else
    return a * b + addend;
#endif
}

/* A polynomial, highest power first. */
ACL_INLINE double horner(double x, const double *coefficients, int count) {
    double sum = coefficients[0];
    ACL_UNROLL
    for (int i = 1; i < count; i++) sum = multiply_add(sum, x, coefficients[i]);
    return sum;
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

/* log2(1 + f) for 1 + f between sqrt(1/2) and sqrt(2), to 7e-10 of itself, by way of atanh. */
ACL_INLINE double precise_log2(double f, double addend) {
    static const double terms[] = {0.4317377658017171, 0.5767143145182327, 0.9617988482554343,
                                   2.885390079788173};
    const double s = f / (f + 2);
    return multiply_add(s, horner(s * s, terms, 4), addend);
}

/* Within 2e-9 before it is rounded, so a result that fp32 can hold is exact. */
ACL_INLINE float exp2_rounded(double unbounded, double limit) {
    static const double terms[] = {0.00015353361807438876,
                                   0.0013398874444993103,
                                   0.009618437358313317,
                                   0.055503324710276455,
                                   0.24022647913619685,
                                   0.6931472028551287,
                                   1};
    const double capped = unbounded < limit ? unbounded : limit;
    const double t = capped > -limit ? capped : -limit;
    const double bias = 0x1.8p52, biased = t + bias;
    return (float)from_bits(to_bits(horner(t - (biased - bias), terms, 7)) +
                            (to_bits(biased) << 52));
}

/* For x that is normal or zero. The loops are short, so that the core can overlap their iterations.
 */
ACL_INLINE bool fast_pow(int length, const fp32 *x, const fp32 *y, float *results) {
    float fractions[BLOCK], exponents[BLOCK];
    double logarithms[BLOCK];
    /* Beyond fp32 either way. Given a constant, GCC would clamp with blends, not min and max. */
    static volatile const double beyond_range = 200;
    const double limit = beyond_range;
    /* Their sign bits tell. Abnormal is an x that is not normal, or a y that is not finite. */
    int32_t negatives = 0, abnormals = 0;
    for (int i = 0; i < length; i++) {
        const uint32_t bits = ((const u32 *)x)[i] & INT32_MAX;
        const int32_t exponent = (int32_t)(bits - 0x3f3504f3u) >> 23;
        const union {
            uint32_t bits;
            float value;
        } mantissa = {bits - ((uint32_t)exponent << 23)};
        fractions[i] = mantissa.value - 1;
        exponents[i] = bits ? (float)exponent : -INFINITY;
        negatives |= ((const s32 *)x)[i];
        abnormals |=
            (bits - 0x800000) | (bits + 0x800000) | ((((const u32 *)y)[i] & INT32_MAX) + 0x800000);
    }
    for (int i = 0; i < length; i++)
        logarithms[i] = y[i] * precise_log2(fractions[i], exponents[i]);
    for (int i = 0; i < length; i++) results[i] = exp2_rounded(logarithms[i], limit);
    if (negatives >= 0) return abnormals < 0;
    for (int i = 0; i < length; i++) {
        const float half = y[i] / 2, magnitude = results[i];
        const float whole = half == truncf(half) ? magnitude : copysignf(magnitude, x[i]);
        results[i] = y[i] == truncf(y[i]) ? whole : x[i] < 0 ? NAN : magnitude;
    }
    return abnormals < 0;
}

ACL_INLINE bool pow_is_ordinary(float x, float y) {
    const bool has_logarithm = (fabsf(x) >= 0x1p-126f) | ((x == 0) & (y != 0));
    return has_logarithm & (fabsf(x) < INFINITY) & (fabsf(y) < INFINITY);
}

static void any_pow_run(int64_t count, const void *const *src, void *dst, const acl_scalars *s) {
    (void)s;
    map_with_fallback(fast_pow, pow_is_ordinary, powf, count, src, dst);
}

SCALAR_UKERNEL(any_pow, 2, fp32, fp32, fp32)
SCALAR_MAP(squared, 1, fp32, fp32, fp32, (x * x))
SCALAR_MAP(cubed, 1, fp32, fp32, fp32, (x * x * x))
SCALAR_MAP(rooted, 1, fp32, fp32, fp32, sqrtf(x))
SCALAR_MAP(inverted, 1, fp32, fp32, fp32, 1 / x)
SCALAR_MAP(inverse_rooted, 1, fp32, fp32, fp32, 1 / sqrtf(x == -INFINITY ? -x : x + 0.0f))

/* As in NumPy, one exponent of 0.5 for a whole array means a square root, even of -0 and -inf. */
static void fp32_pow(int64_t count, const void *const *src, void *dst, const acl_scalars *scalars) {
    const float y = scalars->repeated == 2 ? *(const fp32 *)src[1] : NAN;
    const acl_elementwise_fn power = y == 2       ? squared
                                     : y == 3     ? cubed
                                     : y == 0.5f  ? rooted
                                     : y == -1    ? inverted
                                     : y == -0.5f ? inverse_rooted
                                                  : any_pow;
    power(count, src, dst, scalars);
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
    ACL_INLINE bool name##_block(int length, const fp32 *x, const fp32 *y, float *results) {       \
        for (int i = 0; i < length; i++) results[i] = fast_##name(x[i], y[i]);                     \
        return true;                                                                               \
    }                                                                                              \
    static void fp32_##name##_run(int64_t n, const void *const *src, void *dst,                    \
                                  const acl_scalars *s) {                                          \
        (void)s;                                                                                   \
        map_with_fallback(name##_block, quotient_is_small, exact_##name, n, src, dst);             \
    }                                                                                              \
    SCALAR_UKERNEL(fp32_##name, 2, fp32, fp32, fp32)
#define ROW(name) ACL_ROW(fp32, name, fp32_##name, .cost = 16)

DIVISIONS(DEFINE)
ACL_TABLE(ACL_ROW(fp32, pow, fp32_pow, .cost = 48) DIVISIONS(ROW));
