/* The output stage of integer products. */
#include "loops/qoutput.h"
#include "simd/bytes.h"

ACL_INLINE vf32 scaled(const char *sums, int vector, bool are_floats, vf32 multiplier) {
    const s32 *p = (const s32 *)sums + vector * v_lanes();
    return v_mul(are_floats ? v_load(p) : v_from_int(vb_load_sums(p)), multiplier);
}

/* One or two vectors of columns, two rows at a time. An odd last row is simply done twice. */
ACL_INLINE void store_bytes(acl_qblock b, vrange range, bool are_floats, int64_t column,
                            int vectors, int64_t count) {
    const int last = vectors - 1;
    const vf32 m0 = v_load(b.multipliers + column);
    const vf32 m1 = v_load(b.multipliers + column + last * v_lanes());
    const char *sums = b.sums + column * sizeof(s32);
    char *dst = b.dst + column;
#define STORE(next, next_dst)                                                                      \
    vb_round_some(dst, next_dst, scaled(sums, 0, are_floats, m0),                                  \
                  scaled(sums, last, are_floats, m1), scaled(next, 0, are_floats, m0),             \
                  scaled(next, last, are_floats, m1), range, count)
    for (int64_t left = b.rows / 2; left > 0; left--) {
        STORE(sums + b.sums_stride, dst + b.dst_stride);
        sums += 2 * b.sums_stride, dst += 2 * b.dst_stride;
    }
    if (b.rows & 1) STORE(sums, dst);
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
        store_bytes(b, range, are_floats, column, 2, V_ALL);
    const int64_t rest = b.columns - column;
    if (rest > lanes)
        store_bytes(b, range, are_floats, column, 2, rest);
    else if (rest == lanes)
        store_bytes(b, range, are_floats, column, 1, lanes);
    else if (rest)
        store_bytes(b, range, are_floats, column, 1, rest);
}

ACL_INLINE void add_high_bias(acl_qblock b) {
    for (int64_t column = 0; column < b.columns; column += v_lanes()) {
        const vf32 bias = v_load(b.high_bias + column);
        char *sums = b.sums + column * sizeof(s32);
#pragma GCC unroll 4
        for (int64_t row = 0; row < b.rows; row++, sums += b.sums_stride)
            v_store(sums, v_add(v_from_int(vb_load_sums(sums)), bias));
    }
}

ACL_INLINE void add_wide_bias(acl_qblock b) {
    for (int64_t row = 0; row < b.rows; row++) {
        char *sums = b.sums + row * b.sums_stride;
        ACL_VECTORIZE
        for (int64_t i = 0; i < b.columns; i++)
            ((fp32 *)sums)[i] = (float)(((s32 *)sums)[i] + b.wide_bias[i]);
    }
}

static void requantize(const acl_qblock *block) {
    if (block->high_bias) add_high_bias(*block);
    if (block->wide_bias) add_wide_bias(*block);
    if (block->high_bias || block->wide_bias)
        store_block(*block, true);
    else
        store_block(*block, false);
}

ACL_TABLE(ACL_ROW(s32, requantize, requantize, .cost = 2));
