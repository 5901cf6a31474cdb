#include "loops/reduce.h"

#include "loops/copy.h"
#include "loops/elementwise.h"

enum { FOLD, MERGE, COPY, CAST };

static char *scratch_block(const acl_work *work, int index) {
    const acl_fold_params *p = work->params;
    return work->scratch + index * p->scratch_elements * (int64_t)sizeof(double);
}

static void fold(const acl_work *work, int ukernel, acl_fold_block block) {
    ((acl_fold_fn)work->ukernels[ukernel]->function)(&block);
}

/* Makes a dense block of the computed type. */
static const char *stage(const acl_work *work, int64_t runs, int64_t count, acl_grid src) {
    const acl_fold_params *p = work->params;
    const acl_ukernel *cast = work->ukernels[CAST];
    if (!cast || src.column_stride != p->stored_size) {
        const acl_grid dense = {scratch_block(work, 0), count * p->stored_size, p->stored_size};
        acl_copy(work->ukernels[COPY], runs, count, src, dense);
        src = dense;
    }
    if (!cast) return src.data;
    if (src.row_stride == count * p->stored_size) count *= runs, runs = 1;
    char *converted = scratch_block(work, 1);
    for (int64_t run = 0; run < runs; run++) {
        const void *from = src.data + run * src.row_stride;
        ((acl_elementwise_fn)cast->function)(count, &from,
                                             converted + run * count * p->computed_size, NULL);
    }
    return converted;
}

/* Folds dense short rows as fewer long ones, and then folds the pieces of that result. */
static void fold_joined(const acl_work *work, acl_fold_block block) {
    const int64_t joined = ((const acl_fold_params *)work->params)->joined_rows;
    const int64_t whole = block.length / joined, rest = block.length % joined;
    const int64_t bytes = joined * block.stride;
    char *pieces = scratch_block(work, 2);
    acl_fold_block wide = {whole, joined * block.columns, bytes, .src = block.src, .dst = pieces};
    fold(work, FOLD, wide);
    wide.length = 1, wide.columns = rest * block.columns;
    wide.src += whole * bytes, wide.dst = pieces + bytes;
    if (rest) fold(work, FOLD, wide);
    block.src = pieces, block.length = joined + rest;
    fold(work, MERGE, block);
}

static void run_block(const acl_work *work, acl_fold_block block) {
    const acl_fold_params *p = work->params;
    const int64_t runs = p->along ? block.columns : block.length;
    const int64_t count = p->along ? block.length : block.columns;
    const int64_t step = p->along ? p->length_stride : p->src_strides[ACL_X];
    block.stride = p->along ? p->src_strides[ACL_X] : p->length_stride;
    if (p->staged) {
        block.src = stage(work, runs, count, (acl_grid){(char *)block.src, block.stride, step});
        block.stride = count * p->computed_size;
    }
    if (p->joined_rows > 1 && block.length >= p->joined_rows)
        fold_joined(work, block);
    else
        fold(work, FOLD, block);
}

int acl_fold_loop(const acl_work *work) {
    const acl_fold_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    int64_t *positions = (int64_t *)work->tensors[2];
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Y);
    do {
        const char *src = work->tensors[0] + acl_cursor_offset(&cursor, p->src_strides);
        const int64_t first = acl_cursor_offset(&cursor, p->dst_steps);
        const int64_t origin = cursor.index[ACL_Y] * p->chunk;
        for (int64_t x = start[ACL_X]; x < end[ACL_X]; x += p->block_columns) {
            const acl_fold_block block = {
                .length = acl_min(p->chunk, p->length - origin),
                .columns = acl_min(p->block_columns, end[ACL_X] - x),
                .along = p->along,
                .src = src + x * p->src_strides[ACL_X],
                .dst = work->tensors[1] + (first + x) * p->computed_size,
                .positions = positions ? positions + first + x : NULL,
                .origin = origin,
            };
            run_block(work, block);
        }
    } while (acl_cursor_next(&cursor));
    return 0;
}
