/* Operators along one axis of a contiguous tensor, seen as (outer, length, inner). */
#pragma once

#include "loops/elementwise.h"

enum { ACL_RANKING_ENTRY_BYTES = 16 };

/* Some columns of some slices. Where inner is 1 the axis is contiguous, and vectors run along it;
 * otherwise they run across the columns. The pointers are at the first slice and column. */
typedef struct {
    int64_t slices, columns, length, inner;
    const void *src;
    const void *weight, *bias; /* Whole, or NULL. */
    void *dst;
    void *ranking, *spare; /* Two lists in scratch, each of `capacity` entries. */
    int64_t capacity;
    const acl_scalars *scalars;
} acl_axis_block;

typedef void (*acl_axis_fn)(const acl_axis_block *block);

/* The window is (inner, outer). The destination is (outer, dst_length, inner). */
typedef struct {
    int64_t length, inner, dst_length, src_size, dst_size;
    acl_scalars scalars;
    int64_t capacity, ranking_offset, spare_offset;
} acl_axis_params;

extern const acl_named_loop acl_axis_loop;
