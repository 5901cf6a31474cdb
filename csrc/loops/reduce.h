/* One pass of a reduction: an axis is cut into chunks, and each chunk folds to one value.
 * Further passes fold those values, so sums form a tree whose shape no thread count can change. */
#ifndef ACL_FOLD_H
#define ACL_FOLD_H

#include "core/loop.h"

/* No block has more columns than this, so its running values stay in L1. */
enum { ACL_FOLD_COLUMNS = 1024 };

/* Folds `length` elements in each of `columns` columns; neither is 0. With `along`, a column is
 * contiguous and `stride` bytes lead to the next. Otherwise neighbouring columns are adjacent, and
 * `stride` bytes lead down them. */
typedef struct {
    int64_t length, columns, stride;
    bool along;
    const char *src;
    void *dst;
    int64_t *positions; /* For argmin and argmax: where the first winner lies, plus `origin`. */
    int64_t origin;
} acl_fold_block;

typedef void (*acl_fold_fn)(const acl_fold_block *block);

/* The window is (columns, chunks, ...). Tensors: source, values, positions.
 * Micro-kernels: the fold, the fold of its own results, a copy, and a cast or NULL.
 * Scratch holds three blocks of `scratch_elements` 8-byte elements. */
typedef struct {
    int64_t length, chunk, length_stride, block_columns, scratch_elements;
    int64_t joined_rows; /* This many short rows count as one, to fill the vectors. */
    int64_t stored_size, computed_size;
    int64_t src_strides[ACL_MAX_DIMS], dst_steps[ACL_MAX_DIMS]; /* In bytes; in elements. */
    int along, staged;
} acl_fold_params;

int acl_fold_loop(const acl_work *work);

#endif
