/* The body of the integer tiles whose instruction multiplies by one lane of a.
 *
 * The including file defines ROWS and VECTORS; STEP, the elements of depth that one instruction
 * sums; LEFT_SIZE, the bytes of an element of a; the types vleft and vright; and load_left (16
 * bytes of a row), load_right (one step for a vector of columns) and accumulate. */
#include "loops/qgemm.h"

#define TILE_FIELDS                                                                                \
    .tile_rows = ROWS, .tile_vectors = VECTORS, .depth_step = STEP, .left_size = LEFT_SIZE

enum { STEPS_PER_LOAD = 16 / (STEP * LEFT_SIZE) };

#define EACH_ROW(F, x...) F(0, ##x) F(1, ##x) F(2, ##x) F(3, ##x) F(4, ##x) F(5, ##x)
#define SUMS(row) &c##row##0, &c##row##1, &c##row##2, &c##row##3

ACL_INLINE void add_products(vi32 *c0, vi32 *c1, vi32 *c2, vi32 *c3, const char *b, vleft a,
                             int lane, int right_size) {
    const int64_t stride = v_lanes() * STEP * right_size;
    *c0 = accumulate(*c0, load_right(b, right_size), a, lane);
    *c1 = accumulate(*c1, load_right(b + stride, right_size), a, lane);
    if (VECTORS == 2) return;
    *c2 = accumulate(*c2, load_right(b + 2 * stride, right_size), a, lane);
    *c3 = accumulate(*c3, load_right(b + 3 * stride, right_size), a, lane);
}

ACL_INLINE void store_row(const vi32 *c0, const vi32 *c1, const vi32 *c2, const vi32 *c3, s32 *c) {
    vb_store_sums(c, *c0), vb_store_sums(c + v_lanes(), *c1);
    if (VECTORS == 2) return;
    vb_store_sums(c + 2 * v_lanes(), *c2), vb_store_sums(c + 3 * v_lanes(), *c3);
}

ACL_INLINE vi32 load_bias(const s32 *bias, int vector) {
    return vb_load_sums(bias + vector % VECTORS * v_lanes());
}

ACL_INLINE void multiply_rows(const acl_tile *t, int rows, int right_size) {
    const int64_t width = VECTORS * v_lanes(), step_bytes = width * STEP * right_size;
    const int64_t bytes = t->depth * LEFT_SIZE, whole = bytes & ~(int64_t)15;
    const int64_t prefetch_step = t->prefetch_step, c_stride = t->c_stride;
    const char *panel = t->b, *prefetch = t->prefetch;
#define POINT(r) const char *a##r = t->a[r < rows ? r : 0];
    EACH_ROW(POINT)
    for (int64_t column = 0; column < t->columns; column += width, panel += t->panel_stride) {
        const s32 *bias = (const s32 *)t->epilogue.bias + column;
#define DECLARE(r)                                                                                 \
    vi32 c##r##0 = load_bias(bias, 0), c##r##1 = load_bias(bias, 1), c##r##2 = load_bias(bias, 2), \
         c##r##3 = load_bias(bias, 3);
        EACH_ROW(DECLARE)
        const char *b = panel;
        int64_t k = 0;
#define LOAD(r) const vleft left##r = load_left(a##r + k);
#define ADD(r)                                                                                     \
    if (r < rows) add_products(SUMS(r), b, left##r, lane, right_size);
        for (; k < whole; k += 16) {
            EACH_ROW(LOAD)
            __builtin_prefetch(prefetch, 0, 2);
            prefetch += prefetch_step;
            ACL_UNROLL
            for (int lane = 0; lane < STEPS_PER_LOAD; lane++, b += step_bytes) {
                EACH_ROW(ADD)
            }
        }
#pragma GCC unroll 1
        for (const int lane = 0; k < bytes; k += STEP * LEFT_SIZE, b += step_bytes) {
            EACH_ROW(LOAD)
            EACH_ROW(ADD)
        }
        char *const c = t->c + column * sizeof(s32);
#define STORE(r)                                                                                   \
    if (r < rows) store_row(SUMS(r), (s32 *)(c + r * c_stride));
        EACH_ROW(STORE)
    }
}

/* Separate functions, so that each gets the registers to itself. */
#define DEFINE_ROWS(r, name, right_size)                                                           \
    ACL_NOINLINE void name##_rows_##r(const acl_tile *t) {                                         \
        if (r < ROWS) multiply_rows(t, ROWS - r, right_size);                                      \
    }
#define NAME_ROWS(r, name) name##_rows_##r,
#define DEFINE_TILE(name, right_size)                                                              \
    EACH_ROW(DEFINE_ROWS, name, right_size)                                                        \
    static void name(const acl_tile *tile) {                                                       \
        static const acl_tile_fn by_missing_rows[] = {EACH_ROW(NAME_ROWS, name)};                  \
        by_missing_rows[ROWS - tile->rows](tile);                                                  \
    }
