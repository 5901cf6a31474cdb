/* Gathers and scatters. */
#include "loops/indexing.h"

#include "core/memory.h"
#include "ukernels/reduction/scalar_reduce.h"

/* Moves or combines one element. */
typedef void (*element_step)(char *plain, char *indexed);
typedef enum { GATHERS, SCATTERS, COMBINES } direction;

/* Turns a negative index into its position. The test of the common case comes first. */
ACL_INLINE bool resolve(int64_t *index, int64_t length) {
    if (__builtin_expect((uint64_t)*index < (uint64_t)length, 1)) return true;
    return *index < 0 && (*index += length) >= 0;
}

/* A row that has one index for all of its columns. */
ACL_INLINE void visit_run(element_step step, int size, const acl_index_block *b, char *plain,
                          char *indexed) {
    const int64_t plain_step = b->plain.column_stride, indexed_step = b->indexed.column_stride;
    if (plain_step == size && indexed_step == size) {
        for (int64_t c = 0; c < b->columns; c++) step(plain + c * size, indexed + c * size);
        return;
    }
#pragma GCC unroll 4
    for (int64_t c = 0; c < b->columns; c++)
        step(plain + c * plain_step, indexed + c * indexed_step);
}

/* Moves whole rows. One of up to twice `piece` bytes moves as two pieces, which may overlap. */
ACL_INLINE int move_rows(direction way, int piece, int64_t bytes, const acl_index_block *block) {
    const acl_index_block b = *block;
    for (int64_t plane = 0; plane < b.planes; plane++) {
        const char *indices = b.indices.data + plane * b.indices_plane_stride;
        char *plain = b.plain.data + plane * b.plain_plane_stride;
        char *indexed = b.indexed.data + plane * b.indexed_plane_stride;
        for (int64_t row = 0; row < b.rows; row++) {
            int64_t index = *(const s64 *)indices;
            if (!resolve(&index, b.length)) return 1;
            char *chosen = indexed + index * b.axis_stride;
            char *to = way == GATHERS ? plain : chosen, *from = way == GATHERS ? chosen : plain;
            if (piece) {
                memcpy(to, from, piece);
                if (bytes > piece) memcpy(to + bytes - piece, from + bytes - piece, piece);
            } else {
                acl_copy_bytes(to, from, bytes);
            }
            indices += b.indices.row_stride, plain += b.plain.row_stride;
            indexed += b.indexed.row_stride;
        }
    }
    return 0;
}

ACL_INLINE int move_rows_of(direction way, int64_t bytes, const acl_index_block *b) {
    if (bytes == 8) return move_rows(way, 8, 8, b);
    if (bytes == 16) return move_rows(way, 16, 16, b);
    return bytes > 128  ? move_rows(way, 0, bytes, b)
           : bytes > 64 ? move_rows(way, 64, bytes, b)
           : bytes > 32 ? move_rows(way, 32, bytes, b)
           : bytes > 16 ? move_rows(way, 16, bytes, b)
           : bytes > 8  ? move_rows(way, 8, bytes, b)
           : bytes > 4  ? move_rows(way, 4, bytes, b)
           : bytes > 2  ? move_rows(way, 2, bytes, b)
                        : move_rows(way, 1, bytes, b);
}

ACL_NOINLINE int gather_rows(int64_t bytes, const acl_index_block *b) {
    return move_rows_of(GATHERS, bytes, b);
}
ACL_NOINLINE int scatter_rows(int64_t bytes, const acl_index_block *b) {
    return move_rows_of(SCATTERS, bytes, b);
}

/* A row that has an index for each column. The steps are in bytes. */
ACL_INLINE int visit_each(element_step step, const acl_index_block *b, const char *indices,
                          int64_t index_step, char *plain, int64_t plain_step, char *indexed,
                          int64_t indexed_step, int64_t axis_stride) {
#pragma GCC unroll 4
    for (int64_t c = 0; c < b->columns; c++) {
        int64_t index = *(const s64 *)(indices + c * index_step);
        if (!resolve(&index, b->length)) return 1;
        step(plain + c * plain_step, indexed + c * indexed_step + index * axis_stride);
    }
    return 0;
}

ACL_INLINE int visit_plane(element_step step, int size, acl_index_block b) {
    const int64_t index_step = b.indices.column_stride, plain_step = b.plain.column_stride;
    const bool along_dense_rows = index_step == 8 && plain_step == size &&
                                  b.indexed.column_stride == 0 && b.axis_stride == size;
    for (int64_t row = 0; row < b.rows; row++) {
        const char *indices = b.indices.data + row * b.indices.row_stride;
        char *plain = b.plain.data + row * b.plain.row_stride;
        char *indexed = b.indexed.data + row * b.indexed.row_stride;
        if (index_step == 0) {
            int64_t index = *(const s64 *)indices;
            if (!resolve(&index, b.length)) return 1;
            visit_run(step, size, &b, plain, indexed + index * b.axis_stride);
        } else if (along_dense_rows) {
            if (visit_each(step, &b, indices, 8, plain, size, indexed, 0, size)) return 1;
        } else if (visit_each(step, &b, indices, index_step, plain, plain_step, indexed,
                              b.indexed.column_stride, b.axis_stride)) {
            return 1;
        }
    }
    return 0;
}

ACL_INLINE int visit(element_step step, direction way, int size, const acl_index_block *block) {
    if (way != COMBINES && !block->indices.column_stride && block->plain.column_stride == size &&
        block->indexed.column_stride == size)
        return (way == GATHERS ? gather_rows : scatter_rows)(block->columns * size, block);
    acl_index_block b = *block;
    for (int64_t plane = 0; plane < b.planes; plane++) {
        if (visit_plane(step, size, b)) return 1;
        b.indices.data += b.indices_plane_stride, b.plain.data += b.plain_plane_stride;
        b.indexed.data += b.indexed_plane_stride;
    }
    return 0;
}

#define DEFINE(token, T, name, way, statement)                                                     \
    ACL_INLINE void token##_##name##_step(char *plain_bytes, char *indexed_bytes) {                \
        T *plain = (T *)plain_bytes, *indexed = (T *)indexed_bytes;                                \
        statement;                                                                                 \
    }                                                                                              \
    static int token##_##name(const acl_index_block *b) {                                          \
        return visit(token##_##name##_step, way, sizeof(T), b);                                    \
    }
#define ROW(token, T, name, way, statement) ACL_ROW(token, name, token##_##name, .cost = 16)

#define MOVES(X, bits)                                                                             \
    X(x##bits, u##bits, gather, GATHERS, *plain = *indexed)                                        \
    X(x##bits, u##bits, scatter, SCATTERS, *indexed = *plain)
#define COMBINES_BY(X, T, name, merge) X(T, T, name, COMBINES, *indexed = merge(*indexed, *plain))
#define REDUCTIONS(X, T)                                                                           \
    COMBINES_BY(X, T, scatter_add, REDUCE_ADD)                                                     \
    COMBINES_BY(X, T, scatter_multiply, REDUCE_MUL) EXTREMES(X, T)
#define EXTREMES(X, T)                                                                             \
    COMBINES_BY(X, T, scatter_min, REDUCE_MIN) COMBINES_BY(X, T, scatter_max, REDUCE_MAX)
#define COPYING(X) MOVES(X, 8) MOVES(X, 16) MOVES(X, 32) MOVES(X, 64)
#define COMBINING(X) REDUCTIONS(X, fp32) REDUCTIONS(X, fp64) REDUCTIONS(X, u64) EXTREMES(X, s64)

COPYING(DEFINE)
COMBINING(DEFINE)
ACL_TABLE(COPYING(ROW) COMBINING(ROW));
