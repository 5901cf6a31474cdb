/* One pass of a reduction: an axis is cut into chunks, and each chunk reduces to one value.
 * Further passes reduce those values, so sums form a tree whose shape no thread count can change.
 */
#pragma once

#include "core/loop.h"

/* No block has more columns than this, so its running values stay in L1. */
enum { ACL_REDUCE_COLUMNS = 1024 };

/* Reduces `length` elements in each of `columns` columns; neither is 0. With `along`, a column is
 * contiguous and `stride` bytes lead to the next. Otherwise neighbouring columns are adjacent, and
 * `stride` bytes lead down them. */
typedef struct {
    int64_t length, columns, stride;
    bool along;
    const char *src;
    void *dst;
    int64_t *positions; /* For argmin and argmax: where the first winner lies, plus `origin`. */
    int64_t origin;
    /* Further blocks of the same form: their distance in bytes, and that of their results. */
    int64_t repeats, repeat_stride, repeat_step;
} acl_reduce_block;

/* Moves to the next repeat, if there is one. A result has `size` bytes. */
ACL_INLINE bool acl_repeat_reduction(acl_reduce_block *b, int64_t size) {
    if (!b->repeats--) return false;
    b->src += b->repeat_stride, b->dst = (char *)b->dst + b->repeat_step * size;
    if (b->positions) b->positions += b->repeat_step;
    return true;
}

typedef void (*acl_reduce_fn)(const acl_reduce_block *block);

/* The window is (columns, chunks, repeats, ...). MERGE reduces the results of REDUCE. */
typedef struct {
    int64_t length, chunk, length_stride, block_columns;
    int64_t joined_rows; /* This many short rows count as one, to fill the vectors. */
    int64_t stored_size, computed_size;
    int64_t src_strides[ACL_MAX_DIMS], dst_steps[ACL_MAX_DIMS]; /* In bytes; in elements. */
    int along, staged;
    int is_repeated; /* Whether one call takes all the repeats. */
    int64_t gathered_offset, converted_offset, pieces_offset;
} acl_reduce_params;

extern const acl_named_loop acl_reduce_loop;
