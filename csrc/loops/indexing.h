/* Gathers and scatters: one tensor is walked plainly, and the other by indices along one axis. */
#ifndef ACL_INDEXING_H
#define ACL_INDEXING_H

#include "loops/copy.h"

/* Indices are s64, and valid from `lowest` up to `length` - 1; negative ones count from the end. */
typedef struct {
    int64_t planes, rows, columns, lowest, length, axis_stride;
    acl_grid indices, plain, indexed; /* The first plane's. */
    int64_t plane_strides[3];
} acl_index_block;

/* Visits planes, rows and columns, in order. Returns nonzero at an invalid index, without using it.
 */
typedef int (*acl_index_fn)(const acl_index_block *block);

/* Tensors: indices, plain, indexed. The check of indices has only the first. */
typedef struct {
    int64_t lowest, length, axis_stride;
    int64_t strides[3][ACL_MAX_DIMS];
} acl_index_params;

int acl_index_loop(const acl_work *work);

/* Element i of an arithmetic sequence is start + i * step, in the one form that suits its type. */
typedef struct {
    double start, step;
    uint64_t whole_start, whole_step;
} acl_sequence_params;

typedef void (*acl_sequence_fn)(int64_t first, int64_t end, void *dst,
                                const acl_sequence_params *params);

int acl_sequence_loop(const acl_work *work);

#endif
