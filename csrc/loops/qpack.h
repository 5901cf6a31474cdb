/* Packs 8-bit weights into the panels of loops/qgemm.h. */
#ifndef ACL_QPACK_H
#define ACL_QPACK_H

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

/* The window is (columns, matrices). Tensors: the weights, their zero points, the destination.
 * Strides are in bytes: of a column, of a matrix, and of a step of depth. */
typedef struct {
    acl_qpanel panel;
    int flip;
    int64_t column_stride, matrix_stride, depth_stride, zero_point_stride;
    int64_t panel_stride, packed_stride;
} acl_qpack_params;

int acl_qpack_loop(const acl_work *work);

#endif
