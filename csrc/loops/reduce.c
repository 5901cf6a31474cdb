#include "loops/reduce.h"

#include "loops/copy.h"
#include "loops/elementwise.h"

ACL_LOOP(reduce, (SRC, DST, POSITIONS), (REDUCE, MERGE, COPY, CAST));

static void reduce(const acl_work *work, int ukernel, acl_reduce_block block) {
    ((acl_reduce_fn)work->ukernels[ukernel]->function)(&block);
}

/* Makes a dense block of the computed type. */
static const char *stage(const acl_work *work, int64_t runs, int64_t count, acl_grid src) {
    const acl_reduce_params *p = work->params;
    const acl_ukernel *cast = work->ukernels[CAST];
    if (!cast || src.column_stride != p->stored_size) {
        const acl_grid dense = {work->scratch + p->gathered_offset, count * p->stored_size,
                                p->stored_size};
        acl_copy(work->ukernels[COPY], runs, count, src, dense);
        src = dense;
    }
    if (!cast) return src.data;
    if (src.row_stride == count * p->stored_size) count *= runs, runs = 1;
    char *converted = work->scratch + p->converted_offset;
    for (int64_t run = 0; run < runs; run++) {
        const void *from = src.data + run * src.row_stride;
        ((acl_elementwise_fn)cast->function)(count, &from,
                                             converted + run * count * p->computed_size, NULL);
    }
    return converted;
}

/* Reduces dense short rows as fewer long ones, and then reduces the pieces of that result. */
static void reduce_joined(const acl_work *work, acl_reduce_block block) {
    const acl_reduce_params *p = work->params;
    const int64_t joined = p->joined_rows;
    const int64_t whole = block.length / joined, rest = block.length % joined;
    const int64_t bytes = joined * block.stride;
    char *pieces = work->scratch + p->pieces_offset;
    acl_reduce_block wide = {whole, joined * block.columns, bytes, .src = block.src, .dst = pieces};
    reduce(work, REDUCE, wide);
    wide.length = 1, wide.columns = rest * block.columns;
    wide.src += whole * bytes, wide.dst = pieces + bytes;
    if (rest) reduce(work, REDUCE, wide);
    block.src = pieces, block.length = joined + rest;
    reduce(work, MERGE, block);
}

static void run_block(const acl_work *work, acl_reduce_block block) {
    const acl_reduce_params *p = work->params;
    const int64_t runs = p->along ? block.columns : block.length;
    const int64_t count = p->along ? block.length : block.columns;
    const int64_t step = p->along ? p->length_stride : p->src_strides[ACL_X];
    block.stride = p->along ? p->src_strides[ACL_X] : p->length_stride;
    if (p->staged) {
        block.src = stage(work, runs, count, (acl_grid){(char *)block.src, block.stride, step});
        block.stride = count * p->computed_size;
    }
    if (p->joined_rows > 1 && block.length >= p->joined_rows)
        reduce_joined(work, block);
    else
        reduce(work, REDUCE, block);
}

/* The blocks of one chunk, from the place `first` among the results. */
static void run_chunk(const acl_work *work, const char *src, int64_t first, int64_t chunk,
                      int64_t repeats) {
    const acl_reduce_params *p = work->params;
    const int64_t end = work->window->end[ACL_X], origin = chunk * p->chunk;
    int64_t *positions = (int64_t *)work->tensors[POSITIONS];
    for (int64_t x = work->window->start[ACL_X]; x < end; x += p->block_columns) {
        const acl_reduce_block block = {
            .length = acl_min(p->chunk, p->length - origin),
            .columns = acl_min(p->block_columns, end - x),
            .along = p->along,
            .src = src + x * p->src_strides[ACL_X],
            .dst = work->tensors[DST] + (first + x) * p->computed_size,
            .positions = positions ? positions + first + x : NULL,
            .origin = origin,
            .repeats = repeats,
            .repeat_stride = p->src_strides[ACL_Z],
            .repeat_step = p->dst_steps[ACL_Z],
        };
        run_block(work, block);
    }
}

static int reduce_loop(const acl_work *work) {
    const acl_reduce_params *p = work->params;
    acl_window window = *work->window;
    const int64_t repeats = p->is_repeated ? window.end[ACL_Z] - window.start[ACL_Z] - 1 : 0;
    window.end[ACL_Z] -= repeats;
    acl_cursor cursor;
    acl_cursor_start(&cursor, &window, ACL_Y);
    do {
        run_chunk(work, work->tensors[SRC] + acl_cursor_offset(&cursor, p->src_strides),
                  acl_cursor_offset(&cursor, p->dst_steps), cursor.index[ACL_Y], repeats);
    } while (acl_cursor_next(&cursor));
    return 0;
}
