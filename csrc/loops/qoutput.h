/* The output stage of every integer product: from exact sums to what is stored. */
#pragma once

#include <math.h>

#include "core/types.h"
#include "loops/elementwise.h"

/* A bias joins the sum as an int32 or as a float that is whole, or else follows the scaling. */
enum { ACL_BIAS_S32, ACL_BIAS_WHOLE, ACL_BIAS_REAL };
enum { ACL_STORE_BYTES, ACL_STORE_FP32, ACL_STORE_S32 };
/* Arrays over columns are filled out to whole vectors of any target. */
enum { ACL_SPARE_COLUMNS = 272 };

/* The zero point and the bounds of bytes are in the unsigned range; see simd/bytes.h. */
typedef struct {
    int store, bias_kind, zero_point, flip;
    float low, high;
    int64_t headroom; /* The largest bias that no sum can carry past int32. */
    acl_scalars activation;
} acl_qoutput;

/* Bytes are rint(float(sum) * multiplier) + zero_point, clamped. Floats are
 * float(sum) * multiplier + shift + addend, clamped. Nothing is fused, so all targets agree.
 * `sums`, `multipliers` and `shifts` can be read a pair of vectors past the last column. */
typedef struct {
    const acl_qoutput *stage;
    int64_t rows, columns;
    char *sums;
    int64_t sums_stride;
    /* If there is either, it joins the sums, which are overwritten. */
    const float *high_bias;
    const double *wide_bias;
    const float *multipliers, *shifts;
    const char *addend;
    int64_t addend_stride;
    char *dst;
    int64_t dst_stride;
} acl_qblock;

typedef void (*acl_requantize_fn)(const acl_qblock *block);

/* What each column of a window needs, in scratch. A tile starts its sums from `offsets`. */
typedef struct {
    int32_t *offsets;
    float *multipliers, *shifts;
    /* Both are NULL unless some bias is too large to be among the offsets, as quantizers make those
     * of dead channels. Sums that are exact as floats start from its last byte, and a float holds
     * the rest. Others take all of it as a double. */
    float *high_bias;
    double *wide_bias;
} acl_qcolumns;

enum { ACL_QCOLUMN_BYTES = 16 };

/* Takes ACL_QCOLUMN_BYTES for each column and each spare one. Bias and multipliers start at column
 * 0, not at the window, and may be NULL. */
acl_qcolumns acl_qcolumns_make(const acl_qoutput *stage, const char *bias, const char *multipliers,
                               const acl_window *window, char *scratch);

/* Arm has the registers to turn sums into bytes where they are made. Each form adds work to the one
 * before: bounds and a flip, and then a high bias. */
enum { ACL_FINISH_PLAIN, ACL_FINISH_BOUNDED, ACL_FINISH_BIASED };

/* Here the zero point and the bounds are in the signed range, and `flip` leads out of it. */
typedef struct acl_qfinish {
    const float *multipliers, *high_bias;
    int form;
    int16_t zero_point;
    int8_t low, high;
    uint8_t flip;
} acl_qfinish;

ACL_INLINE bool acl_can_finish(const acl_qoutput *stage, const acl_qcolumns *columns) {
#if defined(__aarch64__)
    return stage->store == ACL_STORE_BYTES && !columns->wide_bias;
#else
    return (void)stage, (void)columns, false;
#endif
}

/* For the columns from `first`. */
ACL_INLINE acl_qfinish acl_qfinish_make(const acl_qoutput *stage, const acl_qcolumns *columns,
                                        int64_t first) {
    const bool is_plain = stage->flip && stage->low == 0 && stage->high == UINT8_MAX;
    return (acl_qfinish){
        .multipliers = columns->multipliers + first,
        .high_bias = columns->high_bias ? columns->high_bias + first : NULL,
        .form = columns->high_bias ? ACL_FINISH_BIASED
                : is_plain         ? ACL_FINISH_PLAIN
                                   : ACL_FINISH_BOUNDED,
        .zero_point = (int16_t)(stage->zero_point - 128),
        .low = (int8_t)(stage->low - 128),
        .high = (int8_t)(stage->high - 128),
        .flip = (uint8_t)(stage->flip ^ 0x80),
    };
}

/* Stores a block whose first column is `first` of `columns`. `activation` may be NULL. */
void acl_qblock_store(acl_qblock block, const acl_qcolumns *columns, int64_t first,
                      const acl_ukernel *requantize, const acl_ukernel *activation);
