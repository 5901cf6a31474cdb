/* The body of the tiles whose b is fp16 or bf16. The bias, the addend and c are fp32.
 *
 * A panel is two runs of RUN columns, and each run has two vectors of sums, or uses only the
 * first. The including file defines ROWS; LEFT_SIZE, the bytes of an element of a; the types vleft
 * and vright; and load_left (16 bytes), load_one (into lane 0), load_right (a run),
 * accumulate and spill (a run, as fp32). `is_bf16` is a constant that only load_right sees. */
#include "loops/tile.h"

#ifndef RUN
#define RUN 8
#endif
enum { WIDTH = 2 * RUN, STEPS_PER_LOAD = 16 / LEFT_SIZE };

#define EACH_ROW(F, x...)                                                                          \
    F(0, ##x) F(1, ##x) F(2, ##x) F(3, ##x) F(4, ##x) F(5, ##x) F(6, ##x) F(7, ##x)

ACL_INLINE void finish_columns(const acl_tile *t, const float *sums, int64_t column,
                               int64_t count) {
    const acl_epilogue e = t->epilogue;
    const int64_t offset = column * sizeof(float), rows = t->rows, c_stride = t->c_stride;
    const vf32 bias = e.bias ? v_load_some((const char *)e.bias + offset, count) : v_zero();
    char *const c = t->c + offset;
    for (int64_t row = 0; row < rows; row++) {
        vf32 y = v_mul(v_add(v_load(sums + row * WIDTH), bias), v_set(e.alpha));
        if (e.addend) {
            const char *addend = (const char *)e.addend + row * e.addend_stride + offset;
            y = v_fma(v_load_some(addend, count), v_set(e.beta), y);
        }
        v_store_some(c + row * c_stride, v_clamp(y, v_set(e.low), v_set(e.high)), count);
    }
}

ACL_INLINE const char *multiply_panel(const acl_tile *t, int rows, bool is_bf16, const char *b,
                                      const char *prefetch, float *sums) {
    const int64_t bytes = t->depth * LEFT_SIZE, whole = bytes & ~(int64_t)15;
    const int64_t prefetch_step = t->prefetch_step;
#define DECLARE(r) vf32 c##r##0 = v_zero(), c##r##1 = c##r##0, c##r##2 = c##r##0, c##r##3 = c##r##0;
    EACH_ROW(DECLARE)
    const char *const *a = t->a, *const *const a_end = a + t->taps * ROWS;
    do {
#define POINT(r) const char *a##r = a[r < rows ? r : 0];
        EACH_ROW(POINT)
#define ADD(r)                                                                                     \
    if (r < rows) {                                                                                \
        accumulate(&c##r##0, &c##r##1, first, left##r, lane);                                      \
        accumulate(&c##r##2, &c##r##3, second, left##r, lane);                                     \
    }
        int64_t k = 0;
        for (; k < whole; k += 16) {
#define LOAD(r) const vleft left##r = load_left(a##r + k);
            EACH_ROW(LOAD)
            __builtin_prefetch(prefetch, 0, 2);
            prefetch += prefetch_step;
            ACL_UNROLL
            for (int lane = 0; lane < STEPS_PER_LOAD; lane++, b += 2 * WIDTH) {
                const vright first = load_right(b, is_bf16),
                             second = load_right(b + WIDTH, is_bf16);
                EACH_ROW(ADD)
            }
        }
#pragma GCC unroll 1
        for (const int lane = 0; k < bytes; k += LEFT_SIZE, b += 2 * WIDTH) {
#define LOAD_ONE(r) const vleft left##r = load_one(a##r + k);
            EACH_ROW(LOAD_ONE)
            const vright first = load_right(b, is_bf16), second = load_right(b + WIDTH, is_bf16);
            EACH_ROW(ADD)
        }
    } while ((a += ROWS) != a_end);
#define SPILL(r)                                                                                   \
    if (r < rows) {                                                                                \
        spill(sums + r * WIDTH, c##r##0, c##r##1);                                                 \
        spill(sums + r * WIDTH + RUN, c##r##2, c##r##3);                                           \
    }
    EACH_ROW(SPILL)
    return prefetch;
}

typedef const char *(*panel_fn)(const acl_tile *, const char *, const char *, float *);

static void multiply_panels(const acl_tile *t, panel_fn multiply) {
    float sums[ROWS * WIDTH];
    const char *b = t->b, *prefetch = t->prefetch;
    for (int64_t column = 0; column < t->columns; column += WIDTH, b += t->panel_stride) {
        const acl_results results = acl_results_at(t, 0, column);
        for (int64_t row = 0; row < t->rows; row++)
            acl_fetch_results(&results, row, acl_ceil_div(WIDTH * sizeof(float), ACL_CACHE_LINE));
        prefetch = multiply(t, b, prefetch, sums);
        const int64_t count = acl_min(WIDTH, t->columns - column);
        int64_t i = 0;
        for (; i + v_lanes() <= count; i += v_lanes())
            finish_columns(t, sums + i, column + i, V_ALL);
        if (i < count) finish_columns(t, sums + i, column + i, count - i);
    }
}

/* A function for each height, so that each gets the registers to itself. */
#define DEFINE_ROWS(r, name, is_bf16)                                                              \
    ACL_NOINLINE const char *name##_rows_##r(const acl_tile *t, const char *b,                     \
                                             const char *prefetch, float *sums) {                  \
        return r < ROWS ? multiply_panel(t, ROWS - r, is_bf16, b, prefetch, sums) : NULL;          \
    }
#define NAME_ROWS(r, name) name##_rows_##r,
#define DEFINE_TILE(name, is_bf16)                                                                 \
    EACH_ROW(DEFINE_ROWS, name, is_bf16)                                                           \
    static void name(const acl_tile *tile) {                                                       \
        static const panel_fn by_missing_rows[] = {EACH_ROW(NAME_ROWS, name)};                     \
        multiply_panels(tile, by_missing_rows[ROWS - tile->rows]);                                 \
    }
