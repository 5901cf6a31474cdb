/* The output stage of integer products. */
#include "loops/qoutput.h"
#include "simd/bytes.h"

ACL_INLINE vf32 scaled(const char *sums, int vector, bool are_floats, vf32 multiplier) {
    const s32 *p = (const s32 *)sums + vector * v_lanes();
    return v_mul(are_floats ? v_load(p) : v_from_int(vb_load_sums(p)), multiplier);
}

/* Two vectors of columns, two rows at a time. An odd last row is simply done twice. */
ACL_INLINE void store_bytes(acl_qblock b, vrange range, bool are_floats, int64_t column,
                            int64_t count) {
    const vf32 m0 = v_load(b.multipliers + column), m1 = v_load(b.multipliers + column + v_lanes());
    const char *sums = b.sums + column * sizeof(s32);
    char *dst = b.dst + column, staged[2][2 * V_MAX_LANES];
    for (int64_t left = b.rows; left > 0; left -= 2) {
        const char *next = left > 1 ? sums + b.sums_stride : sums;
        char *next_dst = left > 1 ? dst + b.dst_stride : dst;
        vb_round_pairs(count == V_ALL ? dst : staged[0], count == V_ALL ? next_dst : staged[1],
                       scaled(sums, 0, are_floats, m0), scaled(sums, 1, are_floats, m1),
                       scaled(next, 0, are_floats, m0), scaled(next, 1, are_floats, m1), range);
        if (count != V_ALL)
            vb_copy_few(dst, staged[0], count), vb_copy_few(next_dst, staged[1], count);
        sums = next + b.sums_stride, dst = next_dst + b.dst_stride;
    }
}

ACL_INLINE void store_floats(acl_qblock b, bool are_floats, int64_t column, int64_t count) {
    const vf32 multiplier = v_load(b.multipliers + column);
    const vf32 shift = b.shifts ? v_load(b.shifts + column) : v_zero();
    const vf32 low = v_set(b.stage->low), high = v_set(b.stage->high);
    const int64_t offset = column * sizeof(float);
    for (int64_t row = 0; row < b.rows; row++) {
        vf32 y =
            v_add(scaled(b.sums + row * b.sums_stride + offset, 0, are_floats, multiplier), shift);
        if (b.addend) y = v_add(y, v_load_some(b.addend + row * b.addend_stride + offset, count));
        v_store_some(b.dst + row * b.dst_stride + offset, v_clamp(y, low, high), count);
    }
}

ACL_INLINE void store_block(acl_qblock b, bool are_floats) {
    const acl_qoutput *s = b.stage;
    const int64_t lanes = v_lanes();
    int64_t column = 0;
    if (s->store == ACL_STORE_FP32) {
        for (; column + lanes <= b.columns; column += lanes)
            store_floats(b, are_floats, column, V_ALL);
        if (column < b.columns) store_floats(b, are_floats, column, b.columns - column);
        return;
    }
    const vrange range = {s->zero_point, (int)s->low, (int)s->high, s->flip};
    for (; column + 2 * lanes <= b.columns; column += 2 * lanes)
        store_bytes(b, range, are_floats, column, V_ALL);
    if (column < b.columns) store_bytes(b, range, are_floats, column, b.columns - column);
}

static void requantize(const acl_qblock *block) {
    if (block->sums_are_floats)
        store_block(*block, true);
    else
        store_block(*block, false);
}

ACL_TABLE(ACL_ROW(s32, requantize, requantize, .cost = 2));
