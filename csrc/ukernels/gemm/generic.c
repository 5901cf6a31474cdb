/* Plain GEMM tiles for the types that only matmul needs. Integers wrap, whatever their sign. */
#include "core/types.h"
#include "loops/tile.h"

enum { ROWS = 4, VECTORS = 2, VECTOR_BYTES = 16 };

#define ARITHMETIC(a, b, sum) ((sum) + (a) * (b))
#define LOGIC(a, b, sum) ((sum) | (((a) != 0) & ((b) != 0)))

/* The epilogue is the addend alone, which carries the sum from one block of depth to the next. */
#define DEFINE(name, T, Sum, multiply_add)                                                         \
    static void gemm_##name(const acl_tile *t) {                                                   \
        enum { WIDTH = VECTORS * VECTOR_BYTES / sizeof(T) };                                       \
        for (int64_t column = 0; column < t->columns; column += WIDTH) {                           \
            const T *b = (const T *)(t->b + column / WIDTH * t->panel_stride);                     \
            const size_t bytes = acl_min(WIDTH, t->columns - column) * sizeof(T);                  \
            T sums[ROWS][WIDTH] = {{0}};                                                           \
            for (int r = 0; t->epilogue.addend && r < t->rows; r++)                                \
                memcpy(sums[r], t->c + r * t->c_stride + column * sizeof(T), bytes);               \
            for (int64_t k = 0; k < t->depth; k++, b += WIDTH)                                     \
                for (int r = 0; r < ROWS; r++) {                                                   \
                    const Sum a = ((const T *)t->a[r < t->rows ? r : 0])[k];                       \
                    ACL_VECTORIZE                                                                  \
                    for (int j = 0; j < WIDTH; j++)                                                \
                        sums[r][j] = (T)multiply_add(a, b[j], sums[r][j]);                         \
                }                                                                                  \
            for (int r = 0; r < t->rows; r++)                                                      \
                memcpy(t->c + r * t->c_stride + column * sizeof(T), sums[r], bytes);               \
        }                                                                                          \
    }
#define ROW(name, T, Sum, multiply_add)                                                            \
    ACL_ROW(name, gemm, gemm_##name, .cost = sizeof(T), .tile_rows = ROWS,                         \
            .tile_vectors = VECTORS, .left_size = sizeof(T))
#define TYPES(X)                                                                                   \
    X(fp64, fp64, double, ARITHMETIC)                                                              \
    X(x64, u64, uint64_t, ARITHMETIC)                                                              \
    X(x32, u32, unsigned, ARITHMETIC)                                                              \
    X(x16, u16, unsigned, ARITHMETIC)                                                              \
    X(x8, u8, unsigned, ARITHMETIC)                                                                \
    X(b8, u8, unsigned, LOGIC)

TYPES(DEFINE)
ACL_TABLE(TYPES(ROW));
