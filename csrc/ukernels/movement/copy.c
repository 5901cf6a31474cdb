/* The strided copy of a stack of planes, with a fast form for each kind of stride. */
#include "loops/copy.h"

#include <stdlib.h>

#include "core/memory.h"
#include "ukernels/movement/transposed_tile.h"

/* From this many bytes libc's memcpy wins, despite the call. */
enum { LONG_RUN = 1024 };
/* Asking for lines this many bytes ahead fills a tenth faster beyond L2. */
enum { FILL_AHEAD = 1024 };
/* Lines are asked for this many short rows ahead. */
enum { ROWS_AHEAD = 4 };
/* From this many bytes, the destination of a transposition is unlikely to be in L2. */
enum { LARGE_MATRIX = 1 << 20 };
/* From this many rows, a shuffle is worth working out. */
enum { SHUFFLED_ROWS = 64 };

ACL_INLINE void copy_piece(char *dst, const char *src, int bytes) {
#if defined(ACL_TARGET_IS_avx2) /* GCC's memcpy would use half vectors. */
    for (; bytes >= 32; bytes -= 32, dst += 32, src += 32) v_store(dst, v_load(src));
#endif
    memcpy(dst, src, bytes);
}

/* Runs of one to two pieces, which may overlap. */
ACL_INLINE void copy_both_ends(int piece, int64_t rows, int64_t bytes, acl_grid src, acl_grid dst) {
    for (; rows > 0; rows--, src.data += src.row_stride, dst.data += dst.row_stride) {
        copy_piece(dst.data, src.data, piece);
        copy_piece(dst.data + bytes - piece, src.data + bytes - piece, piece);
    }
}

/* Runs of at least a vector. With gaps between them, the hardware fetches the wrong lines ahead. */
ACL_INLINE void copy_vectors(int64_t rows, int64_t bytes, acl_grid src, acl_grid dst) {
    const int64_t vector = 4 * v_lanes();
    const bool has_gaps = dst.row_stride > bytes && rows > ROWS_AHEAD;
    for (; rows > 0; rows--, src.data += src.row_stride, dst.data += dst.row_stride) {
        const char *from = src.data;
        char *to = dst.data;
        for (int64_t i = 0; has_gaps && i < bytes; i += 64)
            __builtin_prefetch(to + ROWS_AHEAD * dst.row_stride + i, 1);
        /* The first and last vectors overlap the aligned ones between them. */
        v_store(to, v_load(from));
#pragma GCC unroll 2
        for (int64_t i = vector - ((uintptr_t)to & (vector - 1)); i < bytes - vector; i += vector) {
            v_store(to + i, v_load(from + i));
            __asm__(""); /* Keeps the compiler from turning the loop into a call. */
        }
        v_store(to + bytes - vector, v_load(from + bytes - vector));
    }
}

ACL_INLINE void copy_plane_of_runs(int64_t rows, int64_t bytes, acl_grid src, acl_grid dst) {
    if (bytes >= LONG_RUN || (bytes > 128 && bytes < 4 * v_lanes()))
        for (int64_t row = 0; row < rows; row++)
            acl_copy_bytes(dst.data + row * dst.row_stride, src.data + row * src.row_stride, bytes);
    else if (bytes > 128)
        copy_vectors(rows, bytes, src, dst);
    else if (bytes > 64)
        copy_both_ends(64, rows, bytes, src, dst);
    else if (bytes > 32)
        copy_both_ends(32, rows, bytes, src, dst);
    else if (bytes > 16)
        copy_both_ends(16, rows, bytes, src, dst);
    else if (bytes > 8)
        copy_both_ends(8, rows, bytes, src, dst);
    else if (bytes > 4)
        copy_both_ends(4, rows, bytes, src, dst);
    else if (bytes > 2)
        copy_both_ends(2, rows, bytes, src, dst);
    else
        copy_both_ends(1, rows, bytes, src, dst);
}

/* A block whose rows are contiguous, and `bytes` long. */
ACL_NOINLINE void copy_runs(const acl_copy_block *b, int64_t bytes) {
    acl_grid src = b->src, dst = b->dst;
    const int64_t rows = b->rows, src_step = b->src_plane_stride, dst_step = b->dst_plane_stride;
    for (int64_t left = b->planes; left > 0; left--, src.data += src_step, dst.data += dst_step)
        copy_plane_of_runs(rows, bytes, src, dst);
}

ACL_INLINE void copy_rows(int64_t rows, int64_t bytes, acl_grid src, acl_grid dst) {
    copy_runs(&(acl_copy_block){.planes = 1, .rows = rows, .src = src, .dst = dst}, bytes);
}

/* Gathers short rows that lie close together, such as reversed or cropped channels, into dense
 * ones, with one shuffle of 16 bytes for several. Returns how many rows it did, which leaves enough
 * for no load or store to pass the ends. */
static int64_t shuffle_rows(int size, int64_t rows, int64_t columns, const acl_grid *src,
                            char *dst) {
    const int64_t bytes = columns * size, stride = src->row_stride, apart = llabs(stride);
    const int64_t reach = (columns - 1) * src->column_stride, span = llabs(reach) + size;
    if (rows < SHUFFLED_ROWS || bytes > 16 || span > 16 || !apart || apart > 16) return 0;
    const int together = (int)acl_min(16 / (int)bytes, (16 - (int)span) / (int)apart + 1);
    if (together * columns == 1) return 0;
    const int64_t start = stride > 0 ? acl_min(reach, 0) : acl_max(reach, 0) + size - 16;
    uint8_t places[16] = {0}, *place = places;
    for (int row = 0; row < together; row++)
        for (int column = 0; column < columns; column++)
            for (int byte = 0; byte < size; byte++)
                *place++ = (uint8_t)(row * stride + column * src->column_stride + byte - start);
    const char *from = src->data + start;
    const int64_t end = rows - 16 / (int)acl_min(bytes, apart) - 1;
    vbytes order, x;
    memcpy(&order, places, 16);
    int64_t row = 0;
    for (; row < end; row += together) {
        memcpy(&x, from + row * stride, 16);
        x = v_shuffle_bytes(x, order);
        memcpy(dst + row * bytes, &x, 16);
    }
    return row;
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
#pragma GCC unroll 4
        for (int64_t i = 0; i < columns; i++) move(size, to + i * dst_step, from + i * src_step);
    }
}

ACL_INLINE void fill_long_run(int size, const char *value, char *to, int64_t bytes) {
    const int64_t vector = 4 * v_lanes();
    char copies[4 * V_MAX_LANES + 8];
    for (int64_t i = 0; i < vector + 8; i += size) move(size, copies + i, value);
    v_store(to, v_load(copies));
    v_store(to + bytes - vector, v_load(copies));
    /* A store across two cache lines costs double. */
    int64_t i = -(uintptr_t)to & (vector - 1);
    const vf32 pattern = v_load(copies + i % size);
    for (; i + 4 * vector <= bytes; i += 4 * vector) {
#if defined(ACL_TARGET_IS_avx2) /* Arm cores write whole lines without reading them. */
        __builtin_prefetch(to + i + FILL_AHEAD, 1);
        __builtin_prefetch(to + i + FILL_AHEAD + 64, 1);
#endif
        ACL_UNROLL
        for (int v = 0; v < 4; v++) v_store(to + i + v * vector, pattern);
    }
    for (; i + vector <= bytes; i += vector) v_store(to + i, pattern);
}

/* Rows of at least one vector, of elements no wider than a lane. */
ACL_INLINE void fill_short_rows(int size, int64_t rows, int64_t bytes, acl_grid src, acl_grid dst) {
    const int64_t vector = 4 * v_lanes();
    for (; rows > 0; rows--, src.data += src.row_stride, dst.data += dst.row_stride) {
        const uint32_t bits = size == 1   ? *(u8 *)src.data * 0x1010101u
                              : size == 2 ? *(u16 *)src.data * 0x10001u
                                          : *(u32 *)src.data;
        const vf32 pattern = v_from_bits(vi_set((int32_t)bits));
        for (int64_t i = 0; i < bytes - vector; i += vector) v_store(dst.data + i, pattern);
        v_store(dst.data + bytes - vector, pattern);
    }
}

ACL_INLINE void fill_rows(int size, int64_t rows, int64_t columns, acl_grid src, acl_grid dst) {
    if (size <= 4 && columns * size >= 4 * v_lanes() && columns * size < LONG_RUN) {
        fill_short_rows(size, rows, columns * size, src, dst);
        return;
    }
    for (int64_t row = 0; row < rows; row++) {
        char value[8], *to = dst.data + row * dst.row_stride;
        move(size, value, src.data + row * src.row_stride);
        if (columns * size >= LONG_RUN) {
            fill_long_run(size, value, to, columns * size);
            continue;
        }
#pragma GCC unroll 2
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

/* Stores that miss the cache wait in turn, and these lines are too scattered to be foreseen. */
ACL_INLINE void fetch_rows(int64_t rows, int64_t bytes, acl_grid grid) {
    for (; rows > 0; rows--, grid.data += grid.row_stride)
        for (int64_t i = 0; i < bytes; i += 64) __builtin_prefetch(grid.data + i, 0, 2);
}

/* The source is contiguous down its columns, and the destination along its rows. */
ACL_INLINE void transpose(int size, int64_t rows, int64_t columns, acl_grid src, acl_grid dst) {
    _Alignas(64) char staged[TILE_ROWS * NARROW_TILE_BYTES];
    const tile_order order =
        best_order(size, rows * columns * size, src.column_stride, dst.row_stride);
    const int64_t tile_columns =
        (size == 4 && order < DOWNWARDS ? WIDE_TILE_BYTES : NARROW_TILE_BYTES) / size;
    for (int64_t row = 0; row < rows; row += TILE_ROWS) {
        for (int64_t column = 0; column < columns; column += tile_columns) {
            const int64_t height = acl_min(TILE_ROWS, rows - row),
                          width = acl_min(tile_columns, columns - column);
            const acl_grid from = acl_shifted(src, row, column), to = acl_shifted(dst, row, column);
            if (height >= patch_depth(size) && width >= patch_width(size)) {
                const acl_grid tile =
                    order == STAGED ? (acl_grid){staged, NARROW_TILE_BYTES, size} : to;
                if (rows * columns * size > LARGE_MATRIX) fetch_rows(height, width * size, to);
                transpose_tile(size, order, height, width, from, tile);
                if (order == STAGED) copy_rows(height, width * size, tile, to);
            } else if (width < height) { /* The longer side makes the inner loop. */
                copy_stepping(size, width, height, acl_turned(from), size, acl_turned(to),
                              dst.row_stride);
            } else {
                copy_stepping(size, height, width, from, src.column_stride, to, size);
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
    if (rows >= SHUFFLED_ROWS && dense_dst) {
        const int64_t done = shuffle_rows(size, rows, columns, &src, dst.data);
        rows -= done, src = acl_shifted(src, done, 0), dst = acl_shifted(dst, done, 0);
    } else if (size <= 2 && rows == 1 && dst.column_stride == size && llabs(step) > 2 * size) {
        const int64_t done =
            shuffle_rows(size, columns, 1, &(acl_grid){src.data, step, 0}, dst.data);
        columns -= done, src = acl_shifted(src, 0, done), dst = acl_shifted(dst, 0, done);
    }
    if (dst.column_stride != size)
        copy_stepping(size, rows, columns, src, step, dst, dst.column_stride);
    else if (step == size)
        copy_rows(rows, columns * size, src, dst);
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

ACL_INLINE void copy_planes(int size, const acl_copy_block *b) {
    acl_grid src = b->src, dst = b->dst;
    const int64_t rows = b->rows, columns = b->columns;
    /* Shorter rows may be worth joining or shuffling. */
    if (src.column_stride == size && dst.column_stride == size && columns * size > 16 &&
        b->planes > 1) {
        copy_runs(b, columns * size);
        return;
    }
    for (int64_t plane = 0; plane < b->planes; plane++) {
        copy(size, rows, columns, src, dst);
        src.data += b->src_plane_stride, dst.data += b->dst_plane_stride;
    }
}

#define SIZES(F) F(8) F(16) F(32) F(64)
#define DEFINE(bits)                                                                               \
    static void copy_x##bits(const acl_copy_block *b) { copy_planes(bits / 8, b); }
#define ROW(bits) ACL_ROW(x##bits, copy, copy_x##bits, .cost = bits / 16.0f)

SIZES(DEFINE)
ACL_TABLE(SIZES(ROW));
