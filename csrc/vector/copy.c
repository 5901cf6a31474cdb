/* The strided two-dimensional copy, with a fast form for each kind of stride. */
#include "loops/copy.h"

#include "simd/transpose.h"

/* Above this many bytes libc's memcpy wins, despite the call. */
enum { LONG_RUN = 1024 };
/* A transposition works on strips of this many columns, which fill whole cache lines. */
enum { STRIP = 32 };

ACL_INLINE void copy_both_ends(char *dst, const char *src, int64_t bytes, int piece) {
    memcpy(dst, src, piece);
    memcpy(dst + bytes - piece, src + bytes - piece, piece);
}

static void copy_runs(int64_t rows, int64_t bytes, acl_grid src, acl_grid dst) {
    for (int64_t row = 0; row < rows; row++) {
        const char *from = src.data + row * src.row_stride;
        char *to = dst.data + row * dst.row_stride;
        if (bytes > LONG_RUN) {
            memcpy(to, from, bytes);
        } else if (bytes >= 32) {
            for (int64_t i = 0; i < bytes - 32; i += 32) {
                memcpy(to + i, from + i, 32);
                __asm__(""); /* Keeps the compiler from turning the loop into a call. */
            }
            memcpy(to + bytes - 32, from + bytes - 32, 32);
        } else if (bytes >= 16) {
            copy_both_ends(to, from, bytes, 16);
        } else if (bytes >= 8) {
            copy_both_ends(to, from, bytes, 8);
        } else if (bytes >= 4) {
            copy_both_ends(to, from, bytes, 4);
        } else if (bytes >= 2) {
            copy_both_ends(to, from, bytes, 2);
        } else {
            *to = *from;
        }
    }
}

ACL_INLINE void move(int size, char *restrict dst, const char *restrict src) {
    switch (size) {
    case 1: *(u8 *)dst = *(const u8 *)src; break;
    case 2: *(u16 *)dst = *(const u16 *)src; break;
    case 4: *(u32 *)dst = *(const u32 *)src; break;
    default: *(u64 *)dst = *(const u64 *)src;
    }
}

/* The compiler vectorises this wherever the steps are constants. */
ACL_INLINE void copy_stepping(int size, int64_t rows, int64_t columns, acl_grid src,
                              int64_t src_step, acl_grid dst, int64_t dst_step) {
    for (int64_t row = 0; row < rows; row++) {
        const char *from = src.data + row * src.row_stride;
        char *to = dst.data + row * dst.row_stride;
#pragma GCC ivdep
        for (int64_t i = 0; i < columns; i++) move(size, to + i * dst_step, from + i * src_step);
    }
}

ACL_INLINE void fill_rows(int size, int64_t rows, int64_t columns, acl_grid src, acl_grid dst) {
    for (int64_t row = 0; row < rows; row++) {
        char value[8], *to = dst.data + row * dst.row_stride;
        move(size, value, src.data + row * src.row_stride);
        for (int64_t i = 0; i < columns; i++) move(size, to + i * size, value);
    }
}

/* Between a few planes and the same data interleaved, as with the channels of an image. */
ACL_INLINE void weave(int size, int planes, bool interleave, int64_t count, char *planar,
                      int64_t plane_stride, char *woven) {
#pragma GCC ivdep
    for (int64_t i = 0; i < count; i++) {
        ACL_UNROLL
        for (int plane = 0; plane < planes; plane++) {
            char *apart = planar + plane * plane_stride + i * size;
            char *together = woven + (i * planes + plane) * size;
            move(size, interleave ? together : apart, interleave ? apart : together);
        }
    }
}

ACL_INLINE void weave_any(int size, int64_t planes, bool interleave, int64_t count, char *planar,
                          int64_t plane_stride, char *woven) {
    if (planes == 2) weave(size, 2, interleave, count, planar, plane_stride, woven);
    if (planes == 3) weave(size, 3, interleave, count, planar, plane_stride, woven);
    if (planes == 4) weave(size, 4, interleave, count, planar, plane_stride, woven);
}

ACL_INLINE acl_grid shifted(acl_grid grid, int64_t row, int64_t column) {
    grid.data += row * grid.row_stride + column * grid.column_stride;
    return grid;
}

/* The source is contiguous down its columns, and the destination along its rows. */
ACL_INLINE void transpose(int size, int64_t rows, int64_t columns, acl_grid src, acl_grid dst) {
    const bool in_registers = size == 4 && rows >= V_SQUARE && columns >= V_SQUARE;
    for (int64_t first = 0; first < columns; first += STRIP) {
        const int64_t end = acl_min(first + STRIP, columns);
        if (!in_registers) {
            copy_stepping(size, rows, end - first, shifted(src, 0, first), src.column_stride,
                          shifted(dst, 0, first), size);
            continue;
        }
        /* The last square in each direction overlaps the one before it. */
        for (int64_t row = 0; row < rows; row += V_SQUARE) {
            for (int64_t column = first; column < end; column += V_SQUARE) {
                const int64_t y = acl_min(row, rows - V_SQUARE);
                const int64_t x = acl_min(column, columns - V_SQUARE);
                v_transpose_square(shifted(src, y, x).data, src.column_stride,
                                   shifted(dst, y, x).data, dst.row_stride);
            }
        }
    }
}

ACL_INLINE void copy(int size, int64_t rows, int64_t columns, acl_grid src, acl_grid dst) {
    const bool dense_dst = dst.row_stride == columns * size && dst.column_stride == size;
    if (columns == 1 || (dense_dst && src.row_stride == columns * src.column_stride)) {
        if (columns == 1) src.column_stride = src.row_stride, dst.column_stride = dst.row_stride;
        columns *= rows;
        rows = 1;
    }
    const int64_t step = src.column_stride;
    if (dst.column_stride != size)
        copy_stepping(size, rows, columns, src, step, dst, dst.column_stride);
    else if (step == size)
        copy_runs(rows, columns * size, src, dst);
    else if (step == 0)
        fill_rows(size, rows, columns, src, dst);
    else if (rows > 1 && src.row_stride == size && size < 8 && columns <= 4 && dense_dst)
        weave_any(size, columns, true, rows, src.data, step, dst.data);
    else if (rows > 1 && src.row_stride == size && size < 8 && rows <= 4 && step == rows * size)
        weave_any(size, rows, false, columns, dst.data, dst.row_stride, src.data);
    else if (step == -size)
        copy_stepping(size, rows, columns, src, -size, dst, size);
    else if (step == 2 * size)
        copy_stepping(size, rows, columns, src, 2 * size, dst, size);
    else if (rows > 1 && src.row_stride == size)
        transpose(size, rows, columns, src, dst);
    else
        copy_stepping(size, rows, columns, src, step, dst, size);
}

#define SIZES(F) F(8) F(16) F(32) F(64)
#define DEFINE(bits)                                                                               \
    static void copy_x##bits(int64_t rows, int64_t columns, const acl_grid *src,                   \
                             const acl_grid *dst) {                                                \
        copy(bits / 8, rows, columns, *src, *dst);                                                 \
    }
#define ROW(bits) ACL_ROW(x##bits, copy, copy_x##bits, .cost = bits / 16.0f)

SIZES(DEFINE)
ACL_TABLE(SIZES(ROW));
