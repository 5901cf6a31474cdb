/* Operators along one axis of a contiguous tensor, seen as (outer, length, inner). */
#ifndef ACL_AXIS_H
#define ACL_AXIS_H

#include "loops/elementwise.h"

/* Some columns of some slices. Where inner is 1 the axis is contiguous, and vectors run along it;
 * otherwise they run across the columns. The pointers are at the first slice and column. */
typedef struct {
    int64_t slices, columns, length, inner;
    const void *src;
    const void *weight, *bias; /* Whole, or NULL. */
    void *dst;
    void *scratch;
    const acl_scalars *scalars;
} acl_axis_block;

typedef void (*acl_axis_fn)(const acl_axis_block *block);

/* The window is (inner, outer). Tensors: source, weight, bias, destination. The destination is
 * (outer, dst_length, inner). */
typedef struct {
    int64_t length, inner, dst_length, src_size, dst_size;
    acl_scalars scalars;
} acl_axis_params;

int acl_axis_loop(const acl_work *work);

#endif
