#include "loops/qoutput.h"

#include <float.h>

static double bias_at(const acl_qoutput *stage, const char *bias, int64_t i) {
    if (stage->bias_kind == ACL_BIAS_S32) return ((const s32 *)bias)[i];
    const float value = ((const fp32 *)bias)[i];
    return value == value ? value : 0;
}

/* Returns whether every bias fits. */
static bool narrow_bias(const acl_qoutput *stage, const char *bias, int64_t columns,
                        int32_t *offsets) {
    const int32_t headroom = (int32_t)stage->headroom;
    int fits = 1;
    if (stage->bias_kind == ACL_BIAS_S32) {
        for (int64_t i = 0; i < columns; i++) {
            offsets[i] = ((const s32 *)bias)[i];
            fits &= (offsets[i] <= headroom) & (offsets[i] >= -headroom);
        }
        return fits;
    }
    for (int64_t i = 0; i < columns; i++) {
        const float value = ((const fp32 *)bias)[i];
        const bool is_small = fabsf(value) < (float)(headroom / 2);
        offsets[i] = (int32_t)(is_small ? value : 0);
        fits &= is_small;
    }
    return fits;
}

/* It takes the place of the shifts. */
static void widen_bias(const acl_qoutput *stage, const char *bias, int64_t columns,
                       acl_qcolumns *made) {
    const bool sums_are_exact = INT32_MAX - stage->headroom + UINT8_MAX <= 1 << FLT_MANT_DIG;
    if (sums_are_exact)
        made->high_bias = made->shifts;
    else
        made->wide_bias = (double *)made->shifts;
    made->shifts = NULL;
    for (int64_t i = 0; i < columns; i++) {
        const bool is_split = sums_are_exact && stage->bias_kind == ACL_BIAS_S32;
        made->offsets[i] = is_split ? ((const s32 *)bias)[i] & UINT8_MAX : 0;
        const double rest = bias_at(stage, bias, i) - made->offsets[i];
        if (sums_are_exact)
            made->high_bias[i] = (float)rest;
        else
            made->wide_bias[i] = rest;
    }
}

acl_qcolumns acl_qcolumns_make(const acl_qoutput *stage, const char *bias, const char *multipliers,
                               const acl_window *window, char *scratch) {
    const int64_t columns = window->end[ACL_X] - window->start[ACL_X];
    const int64_t capacity = (columns + ACL_SPARE_COLUMNS) & ~(int64_t)15;
    const int64_t shift = window->start[ACL_X] * sizeof(float);
    float *const floats = (float *)scratch;
    acl_qcolumns made = {(int32_t *)scratch, floats + capacity, floats + 2 * capacity, NULL, NULL};
    memset(scratch, 0, 3 * capacity * sizeof(float));
    if (multipliers) memcpy(made.multipliers, multipliers + shift, columns * sizeof(float));
    if (!bias) return made;
    bias += shift;
    if (stage->bias_kind == ACL_BIAS_REAL) {
        memcpy(made.shifts, bias, columns * sizeof(float));
    } else if (!narrow_bias(stage, bias, columns, made.offsets)) {
        widen_bias(stage, bias, columns, &made);
    }
    return made;
}

void acl_qblock_store(acl_qblock block, const acl_qcolumns *columns, int64_t first,
                      const acl_ukernel *requantize, const acl_ukernel *activation) {
    if (block.stage->store == ACL_STORE_S32) {
        for (int64_t row = 0; row < block.rows; row++)
            memcpy(block.dst + row * block.dst_stride, block.sums + row * block.sums_stride,
                   block.columns * sizeof(s32));
        return;
    }
    block.high_bias = columns->high_bias ? columns->high_bias + first : NULL;
    block.wide_bias = columns->wide_bias ? columns->wide_bias + first : NULL;
    block.multipliers = columns->multipliers + first;
    block.shifts = columns->shifts ? columns->shifts + first : NULL;
    ((acl_requantize_fn)requantize->function)(&block);
    for (int64_t row = 0; activation && row < block.rows; row++) {
        void *values = block.dst + row * block.dst_stride;
        ((acl_elementwise_fn)activation->function)(block.columns, (const void *const *)&values,
                                                   values, &block.stage->activation);
    }
}
