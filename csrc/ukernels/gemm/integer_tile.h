/* The body of the integer tiles whose instruction multiplies by one lane of a.
 *
 * The including file defines ROWS and VECTORS; STEP, the elements of depth that one instruction
 * sums; LEFT_SIZE, the bytes of an element of a; the types vleft and vright; and load_left (16
 * bytes of a row), load_right (one step for a vector of columns) and accumulate. With registers to
 * spare, it defines PANELS, the number that one pass over the depth multiplies. It may define
 * LOAD_STEP, for one step of a row, and LOAD_RIGHTS, for four vectors of columns at once. */
#include "loops/qgemm.h"
#include "simd/addresses.h"
#include "ukernels/gemm/in_order.h"
#include "ukernels/product/finish.h"

#ifndef PANELS
#define PANELS 1
#endif

#ifndef LOAD_STEP
#define LOAD_STEP load_left
#endif

#define TILE_FIELDS                                                                                \
    .tile_rows = ROWS, .tile_vectors = VECTORS, .depth_step = STEP, .left_size = LEFT_SIZE

enum { STEPS_PER_LOAD = 16 / (STEP * LEFT_SIZE), WIDEST = PANELS * VECTORS };

#define IN_ORDER_MULTIPLY(right_size)                                                              \
    (LEFT_SIZE == 1 ? BY_WORDS : right_size == 1 ? BY_SMLAL_OF_BYTES : BY_SMLAL)
#define EACH_ROW(F, x...) F(0, ##x) F(1, ##x) F(2, ##x) F(3, ##x) F(4, ##x) F(5, ##x)
#define SUMS(row) &c##row##0, &c##row##1, &c##row##2, &c##row##3

ACL_INLINE vright right_at(const char *b, int64_t panel_stride, int vector, int right_size) {
    const int64_t stride = v_lanes() * STEP * right_size;
    return load_right(b + vector / VECTORS * panel_stride + vector % VECTORS * stride, right_size);
}

ACL_INLINE void add_products(vi32 *c0, vi32 *c1, vi32 *c2, vi32 *c3, int vectors, const char *b,
                             int64_t panel_stride, vleft a, int lane, int right_size) {
#ifdef LOAD_RIGHTS
    if (vectors == 4) {
        const __auto_type right = LOAD_RIGHTS(b);
        *c0 = accumulate(*c0, right.val[0], a, lane), *c1 = accumulate(*c1, right.val[1], a, lane);
        *c2 = accumulate(*c2, right.val[2], a, lane), *c3 = accumulate(*c3, right.val[3], a, lane);
        return;
    }
#endif
    *c0 = accumulate(*c0, right_at(b, panel_stride, 0, right_size), a, lane);
    if (vectors > 1) *c1 = accumulate(*c1, right_at(b, panel_stride, 1, right_size), a, lane);
    if (vectors > 2) *c2 = accumulate(*c2, right_at(b, panel_stride, 2, right_size), a, lane);
    if (vectors > 3) *c3 = accumulate(*c3, right_at(b, panel_stride, 3, right_size), a, lane);
}

ACL_INLINE void store_row(const vi32 *c0, const vi32 *c1, const vi32 *c2, const vi32 *c3,
                          int vectors, s32 *c) {
    vb_store_sums(c, *c0);
    if (vectors > 1) vb_store_sums(c + v_lanes(), *c1);
    if (vectors > 2) vb_store_sums(c + 2 * v_lanes(), *c2);
    if (vectors > 3) vb_store_sums(c + 3 * v_lanes(), *c3);
}

/* The columns from `column` to `end`, so many vectors at a time. A `core` has its own loop, for a
 * whole tile. */
ACL_INLINE void multiply_rows(const acl_tile *t, int64_t column, int64_t end, int rows, int vectors,
                              int right_size, int core) {
    const int64_t width = VECTORS * v_lanes(), step_bytes = width * STEP * right_size;
    const int64_t bytes = t->depth * LEFT_SIZE, whole = bytes & ~(int64_t)15;
    const int64_t prefetch_step = t->prefetch_step, c_stride = t->c_stride;
    const int64_t panel_stride = t->panel_stride, skipped = (uint64_t)column / width;
    const char *panel = t->b + skipped * panel_stride;
    const char *prefetch = t->prefetch + skipped * (whole >> 4) * prefetch_step;
#define POINT(r) const char *a##r = t->a[r < rows ? r : 0];
    EACH_ROW(POINT)
    for (; column < end; column += PANELS * width, panel += PANELS * panel_stride) {
        const s32 *bias = (const s32 *)t->epilogue.bias + column;
#define BIAS(v) vb_load_sums(bias + v % vectors * v_lanes())
        /* On Arm each row loads its own, as a copy would take a multiply's slot. */
#define DECLARE(r)                                                                                 \
    if (r < rows) KEEP_AS_IS(bias);                                                                \
    vi32 c##r##0 = BIAS(0), c##r##1 = BIAS(1), c##r##2 = BIAS(2), c##r##3 = BIAS(3);
        EACH_ROW(DECLARE)
        const char *b = panel;
        int64_t k = 0;
#define LOAD(r) const vleft left##r = load_left(a##r + k);
#define ADD(r)                                                                                     \
    if (r < rows) add_products(SUMS(r), vectors, b, panel_stride, left##r, lane, right_size);
        if (core && whole) {
            IF_IN_ORDER(MULTIPLY_IN_ORDER(core, IN_ORDER_MULTIPLY(right_size), whole, prefetch));
            k = whole;
        }
        for (; k < whole; k += 16) {
            EACH_ROW(LOAD)
            for (int i = 0; i < vectors; i += VECTORS, prefetch += prefetch_step)
                __builtin_prefetch(prefetch, 0, 2);
            ACL_UNROLL
            for (int lane = 0; lane < STEPS_PER_LOAD; lane++, b += step_bytes) {
#ifdef LOAD_RIGHTS
                if (vectors == 4) KEEP_AS_IS(b);
#endif
                EACH_ROW(ADD)
            }
        }
#pragma GCC unroll 1
        for (const int lane = 0; k < bytes; k += STEP * LEFT_SIZE, b += step_bytes) {
#define LOAD_LAST(r) const vleft left##r = LOAD_STEP(a##r + k);
            EACH_ROW(LOAD_LAST)
            EACH_ROW(ADD)
        }
#if defined(__aarch64__)
        if (right_size == 1 && vectors % 2 == 0 && t->finish) {
            const acl_qfinish f = *t->finish;
            const float *multipliers = f.multipliers + column;
            char *dst = t->c + column;
            KEEP_AS_IS(multipliers);
#define AT(v) (v % vectors * v_lanes())
#define SCALED(r, v, form) scale_sums(form, c##r##v, h##v, m##v)
#define FINISH_ROW(r, form)                                                                        \
    if (r < rows && vectors == 2)                                                                  \
        finish_two(f, form, dst, SCALED(r, 0, form), SCALED(r, 1, form));                          \
    if (r < rows && vectors == 4)                                                                  \
        finish_four(f, form, dst, SCALED(r, 0, form), SCALED(r, 1, form), SCALED(r, 2, form),      \
                    SCALED(r, 3, form));                                                           \
    if (r + 1 < rows) dst += c_stride;
#define COLUMN(v, form)                                                                            \
    m##v = v_load(multipliers + AT(v)), h##v = high_bias_at(f, form, column + AT(v))
#define FINISH(form)                                                                               \
    {                                                                                              \
        const vf32 COLUMN(0, form), COLUMN(1, form), COLUMN(2, form), COLUMN(3, form);             \
        EACH_ROW(FINISH_ROW, form)                                                                 \
    }
            WITH_FORM(f.form, FINISH)
            if (vectors < WIDEST) break;
            continue;
        }
#endif
        char *const c = t->c + column * sizeof(s32);
#define STORE(r)                                                                                   \
    if (r < rows) store_row(SUMS(r), vectors, (s32 *)(c + r * c_stride));
        EACH_ROW(STORE)
        if (vectors < WIDEST) break;
    }
}

typedef void (*columns_fn)(const acl_tile *tile, int64_t column, int64_t end);

/* The last columns take only the vectors that they fill, which matters in narrow layers. */
ACL_INLINE void multiply_tile(const acl_tile *t, const columns_fn by_vectors[4]) {
    const uint64_t vectors = (uint64_t)(t->columns + v_lanes() - 1) / v_lanes();
    const int64_t rest = vectors % WIDEST, whole = (vectors - rest) * v_lanes();
    if (whole) by_vectors[WIDEST - 1](t, 0, whole);
    if (rest) by_vectors[rest - 1](t, whole, t->columns);
}

/* Separate functions, so that each gets the registers to itself. */
#define DEFINE_SHAPE(r, v, name, right_size)                                                       \
    ACL_NOINLINE void name##_##r##_##v(const acl_tile *t, int64_t column, int64_t end) {           \
        if (r < ROWS && v <= WIDEST) multiply_rows(t, column, end, ROWS - r, v, right_size, 0);    \
    }
#define DEFINE_ROWS(r, x...)                                                                       \
    DEFINE_SHAPE(r, 1, x) DEFINE_SHAPE(r, 2, x) DEFINE_SHAPE(r, 3, x) DEFINE_SHAPE(r, 4, x)
#define NAME_ROWS(r, name) {name##_##r##_1, name##_##r##_2, name##_##r##_3, name##_##r##_4},
#define DEFINE_TILE(name, right_size)                                                              \
    EACH_ROW(DEFINE_ROWS, name, right_size)                                                        \
    static void name(const acl_tile *tile) {                                                       \
        static const columns_fn by_missing_rows[][4] = {EACH_ROW(NAME_ROWS, name)};                \
        multiply_tile(tile, by_missing_rows[ROWS - tile->rows]);                                   \
    }
/* The same tile, scheduled for a core where it has all its rows and vectors. */
#define DEFINE_TILE_FOR(name, suffix, right_size, core)                                            \
    ACL_NOINLINE void name##_##suffix##_whole(const acl_tile *t, int64_t column, int64_t end) {    \
        multiply_rows(t, column, end, ROWS, WIDEST, right_size, core);                             \
    }                                                                                              \
    static void name##_##suffix(const acl_tile *t) {                                               \
        static const columns_fn by_vectors[] = {name##_0_1, name##_0_2, name##_0_3,                \
                                                name##_##suffix##_whole};                          \
        if (t->rows < ROWS)                                                                        \
            name(t);                                                                               \
        else                                                                                       \
            multiply_tile(t, by_vectors);                                                          \
    }
