/* Data movement. All of it rests on one micro-kernel: a strided copy of a stack of planes. */
#pragma once

#include "core/loop.h"

/* Strides are in bytes, and may be zero or negative. */
typedef struct {
    char *data;
    int64_t row_stride, column_stride;
} acl_grid;

/* The X and Y of a tensor, from the window's corner in the cursor's plane. */
ACL_INLINE acl_grid acl_grid_at(char *data, const int64_t *strides, const acl_cursor *cursor) {
    const int64_t *start = cursor->window->start;
    data += start[ACL_X] * strides[ACL_X] + start[ACL_Y] * strides[ACL_Y];
    return (acl_grid){data + acl_cursor_offset(cursor, strides), strides[ACL_Y], strides[ACL_X]};
}

ACL_INLINE acl_grid acl_shifted(acl_grid grid, int64_t row, int64_t column) {
    grid.data += row * grid.row_stride + column * grid.column_stride;
    return grid;
}

/* Its rows become columns. */
ACL_INLINE acl_grid acl_turned(acl_grid grid) {
    return (acl_grid){grid.data, grid.column_stride, grid.row_stride};
}

/* No count is zero. The grids are the first plane's. */
typedef struct {
    int64_t planes, rows, columns;
    acl_grid src, dst;
    int64_t src_plane_stride, dst_plane_stride;
} acl_copy_block;

typedef void (*acl_copy_fn)(const acl_copy_block *block);

/* One plane. */
ACL_INLINE void acl_copy(const acl_ukernel *copy, int64_t rows, int64_t columns, acl_grid src,
                         acl_grid dst) {
    if (rows > 0 && columns > 0)
        ((acl_copy_fn)copy->function)(&(acl_copy_block){1, rows, columns, src, dst, 0, 0});
}

typedef struct {
    int64_t src_strides[ACL_MAX_DIMS], dst_strides[ACL_MAX_DIMS];
} acl_copy_params;

extern const acl_named_loop acl_copy_loop;
