/* The least and the greatest of some floats and zero, in one pass. */
#include "loops/qrange.h"
#include "ukernels/reduction/rows.h"

static acl_range value_range(int64_t count, const float *values) {
    const int64_t lanes = v_lanes();
    vf32 low = v_zero(), high = v_zero();
    int64_t i = 0;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
        const vf32 a = v_load(values + i), b = v_load(values + i + lanes);
        const vf32 c = v_load(values + i + 2 * lanes), d = v_load(values + i + 3 * lanes);
        low = v_at_most(low, v_at_most(v_at_most(a, b), v_at_most(c, d)));
        high = v_max(high, v_max(v_max(a, b), v_max(c, d)));
    }
    V_FOR_EACH(j, some, count - i, {
        const vf32 x = v_keep(v_load_some(values + i + j, some), some, v_zero());
        low = v_at_most(low, x), high = v_max(high, x);
    });
    return (acl_range){-v_reduce_max(v_negate(low)), v_reduce_max(high)};
}

ACL_TABLE(ACL_ROW(fp32, value_range, value_range, .cost = 1));
