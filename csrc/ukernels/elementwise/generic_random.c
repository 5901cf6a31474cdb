/* Keys, float64 noise, and choices among classes. Each number takes a whole counter. */
#include <math.h>

#include "ukernels/elementwise/threefry.h"

static uint64_t draw(uint64_t *generator, uint64_t salt) {
    return threefry_word(generator[0] ^ salt,
                         __atomic_fetch_add(generator + 1, 1, __ATOMIC_RELAXED));
}

/* The top 53 bits, as a multiple of 2^-53 in [0, 1). */
ACL_INLINE double unit_at(uint64_t key, int64_t counter) {
    return (double)(threefry_word(key, (uint64_t)counter) >> 11) * 0x1p-53;
}

static void uniform(uint64_t key, int64_t first, int64_t end, void *dst,
                    const acl_noise_params *p) {
    for (int64_t i = first; i < end; i++) {
        const double u = unit_at(key, i), y = (1 - u) * p->a + u * p->b;
        ((double *)dst)[i] = y < p->least ? p->least : y > p->most ? p->most : y;
    }
}

/* Box and Muller's transform, of two neighbouring counters. */
static void normal(uint64_t key, int64_t first, int64_t end, void *dst, const acl_noise_params *p) {
    for (int64_t i = first; i < end; i += 2) {
        const double radius = sqrt(-2 * log(1 - unit_at(key, i)));
        const double angle = 6.283185307179586 * unit_at(key, i + 1);
        ((double *)dst)[i] = radius * cos(angle) * p->b + p->a;
        if (i + 1 < end) ((double *)dst)[i + 1] = radius * sin(angle) * p->b + p->a;
    }
}

static int choose(uint64_t key, int64_t first, const float *weights, double *totals, int64_t *dst,
                  const acl_choice_params *p) {
    double total = 0;
    for (int64_t i = 0; i < p->classes; i++) totals[i] = total += weights[i];
    if (!(total > 0 && total < INFINITY)) return 1;
    for (int64_t sample = 0; sample < p->samples; sample++) {
        /* The first total above the mark, which is never that of a class without weight. */
        const double mark = unit_at(key, first + sample) * total;
        int64_t found = 0;
        for (int64_t span = p->classes; span > 1; span -= span / 2)
            found += totals[found + span / 2 - 1] <= mark ? span / 2 : 0;
        dst[sample] = found;
    }
    return 0;
}

ACL_TABLE(ACL_ROW(u64, random_key, draw, .cost = 400)
              ACL_ROW(fp64, random_uniform, uniform, .cost = 200)
                  ACL_ROW(fp64, random_normal, normal, .cost = 500)
                      ACL_ROW(fp32, random_choice, choose, .cost = 24));
