/* Rotary position embedding. Nothing is fused, so it rounds as the separate operators do. */
#include "loops/rotary.h"

#include "ukernels/reduction/rows.h"

enum { ACL_ROTARY_NAMES };

static void rotary(int64_t half, int64_t second_angle, char *const *rows) {
    const float *x = (float *)rows[SRC], *cosines = (float *)rows[COS], *sines = (float *)rows[SIN];
    const float *upper = (float *)rows[UPPER], *lower = (float *)rows[LOWER];
    float *dst = (float *)rows[DST];
#define PRODUCT(a, b) v_mul(v_load_some(a, count), v_load_some(b, count))
    V_FOR_EACH(i, count, half, {
        const int64_t j = half + i, k = second_angle + i;
        v_store_some(dst + i, v_sub(PRODUCT(x + i, cosines + i), PRODUCT(upper + i, sines + i)),
                     count);
        v_store_some(dst + j, v_add(PRODUCT(x + j, cosines + k), PRODUCT(lower + i, sines + k)),
                     count);
    });
}

ACL_TABLE(ACL_ROW(fp32, rotary, rotary, .cost = 3));
