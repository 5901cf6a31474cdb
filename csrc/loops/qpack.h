/* Packs 8-bit weights into the panels of loops/qgemm.h. */
#pragma once

#include "loops/qgemm.h"

/* Fills one panel from `columns` columns, whose zero points have the weights' type. */
typedef struct {
    acl_qpanel panel;
    int flip; /* 0x80 for unsigned weights. */
    int64_t columns, column_stride, depth_stride;
    const char *source, *zero_points;
    char *packed;
} acl_qpacking;

typedef void (*acl_qpack_fn)(const acl_qpacking *packing);

/* The window is (columns, matrices). Strides are in bytes. */
typedef struct {
    acl_qpanel panel;
    int flip;
    int64_t column_stride, matrix_stride, depth_stride, zero_point_stride;
    int64_t panel_stride, packed_stride;
} acl_qpack_params;

extern const acl_named_loop acl_qpack_loop;
