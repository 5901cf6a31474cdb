/* Gathers and scatters: one tensor is walked plainly, and the other by indices along one axis. */
#pragma once

#include "loops/copy.h"

/* Indices are s64, and valid from `lowest` up to `length` - 1; negative ones count from the end. */
typedef struct {
    int64_t planes, rows, columns, lowest, length, axis_stride;
    acl_grid indices, plain, indexed; /* The first plane's. */
    int64_t indices_plane_stride, plain_plane_stride, indexed_plane_stride;
} acl_index_block;

/* Visits planes, rows and columns, in order. Returns nonzero at an invalid index, without using it.
 */
typedef int (*acl_index_fn)(const acl_index_block *block);

/* The check of indices has no plain or indexed tensor. The verdict only orders the steps. */
typedef struct {
    int64_t lowest, length, axis_stride;
    int64_t indices_strides[ACL_MAX_DIMS], plain_strides[ACL_MAX_DIMS];
    int64_t indexed_strides[ACL_MAX_DIMS];
} acl_index_params;

extern const acl_named_loop acl_index_loop;

/* Element i of an arithmetic sequence is start + i * step, in the one form that suits its type. */
typedef struct {
    double start, step;
    uint64_t whole_start, whole_step;
} acl_sequence_params;

typedef void (*acl_sequence_fn)(int64_t first, int64_t end, void *dst,
                                const acl_sequence_params *params);

extern const acl_named_loop acl_sequence_loop;
