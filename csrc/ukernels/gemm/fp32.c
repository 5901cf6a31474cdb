/* The fp32 GEMM tile. */
#include "loops/tile.h"
#include "simd/accumulate.h"
#include "simd/addresses.h"
#include "ukernels/gemm/in_order.h"

/* B_AHEAD is how many floats ahead b is fetched into L1, or 0 to leave that to the hardware. */
#if defined(ACL_TARGET_IS_avx512)
/* 24 sums, 4 vectors of b and a broadcast. */
enum { ROWS = 6, VECTORS = 4, B_AHEAD = 0 };
#elif defined(ACL_TARGET_IS_avx2)
/* 12 sums, 2 vectors of b and 2 broadcasts fill the 16 registers. */
enum { ROWS = 6, VECTORS = 2, B_AHEAD = 128 };
#elif defined(ACL_TARGET_IS_sve)
/* By-lane FMA takes its quads from z0 to z7 only. 20 sums, 5 quads and 4 vectors of b. */
enum { ROWS = 5, VECTORS = 4, B_AHEAD = 0 };
#elif defined(__aarch64__)
/* 20 sums, 5 quads of a and 4 vectors of b leave 3 of the 32 registers to the compiler. */
enum { ROWS = 5, VECTORS = 4, B_AHEAD = 0 };
#else
/* SIMDe maps NEON onto the 16 registers of SSE. */
enum { ROWS = 5, VECTORS = 2, B_AHEAD = 0 };
#endif

/* Cycles for 8 multiply-adds. */
#if defined(ACL_TARGET_IS_avx512)
#define COST 0.28f
#else
#define COST 0.55f
#endif

/* SVE vectors cannot sit in arrays, so each row's sums have names. `rows` and `vectors` are
 * constants wherever these functions are inlined, and the unused sums vanish. */
#define EACH_ROW(F) F(0) F(1) F(2) F(3) F(4) F(5)
#define SUMS(row) &c##row##0, &c##row##1, &c##row##2, &c##row##3

ACL_INLINE vf32 load_column(const float *p, int vector, int vectors, int64_t last) {
    if (vector >= vectors) return v_zero();
    return v_load_some(p + vector * v_lanes(), vector == vectors - 1 ? last : V_ALL);
}

/* The unit of an index into a's rows, in bytes: that by which a load can scale it for nothing. */
#if defined(__aarch64__) && defined(ACL_TARGET_IS_neon)
enum { IS_NATIVE_NEON = true, INDEX_UNIT = 1 };
#else
enum { IS_NATIVE_NEON = false, INDEX_UNIT = sizeof(float) };
#endif
enum { INDEX_STEP = sizeof(float) / INDEX_UNIT };

ACL_INLINE const float *element(const char *row, int64_t index) {
    return (const float *)(row + index * INDEX_UNIT);
}

ACL_INLINE void load_row(vf32 *x0, vf32 *x1, vf32 *x2, vf32 *x3, int vectors, const float *p,
                         int64_t last) {
    *x0 = load_column(p, 0, vectors, last), *x1 = load_column(p, 1, vectors, last);
    *x2 = load_column(p, 2, vectors, last), *x3 = load_column(p, 3, vectors, last);
}

/* One step of a panel of b. */
ACL_INLINE void load_step(vf32 *b0, vf32 *b1, vf32 *b2, vf32 *b3, int vectors, const float *b) {
    if (B_AHEAD) __builtin_prefetch(b + B_AHEAD);
#if defined(__aarch64__) && defined(ACL_TARGET_IS_neon)
    if (vectors == 4) {
        const float32x4x4_t all = vld1q_f32_x4(b);
        *b0 = all.val[0], *b1 = all.val[1], *b2 = all.val[2], *b3 = all.val[3];
        return;
    }
#endif
    load_row(b0, b1, b2, b3, vectors, b, V_ALL);
}

ACL_INLINE void add_products(vf32 *c0, vf32 *c1, vf32 *c2, vf32 *c3, int vectors, vf32 b0, vf32 b1,
                             vf32 b2, vf32 b3, vquad a, int lane, bool splits) {
    v_accumulate_lane(splits && lane % 2 ? c1 : c0, b0, a, lane);
    if (vectors > 1) v_accumulate_lane(c1, b1, a, lane);
    if (vectors > 2) v_accumulate_lane(c2, b2, a, lane);
    if (vectors > 3) v_accumulate_lane(c3, b3, a, lane);
}

ACL_INLINE void add_scaled(vf32 *c0, vf32 *c1, vf32 *c2, vf32 *c3, int vectors, const float *b,
                           int64_t last, vf32 scale) {
    v_accumulate(c0, load_column(b, 0, vectors, last), scale);
    if (vectors > 1) v_accumulate(c1, load_column(b, 1, vectors, last), scale);
    if (vectors > 2) v_accumulate(c2, load_column(b, 2, vectors, last), scale);
    if (vectors > 3) v_accumulate(c3, load_column(b, 3, vectors, last), scale);
}

ACL_INLINE void scale_row(vf32 *c0, vf32 *c1, vf32 *c2, vf32 *c3, vf32 scale) {
    *c0 = v_mul(*c0, scale), *c1 = v_mul(*c1, scale);
    *c2 = v_mul(*c2, scale), *c3 = v_mul(*c3, scale);
}

ACL_INLINE void raise_row(vf32 *c0, vf32 *c1, vf32 *c2, vf32 *c3, vf32 low) {
    *c0 = v_at_least(*c0, low), *c1 = v_at_least(*c1, low);
    *c2 = v_at_least(*c2, low), *c3 = v_at_least(*c3, low);
}

ACL_INLINE void lower_row(vf32 *c0, vf32 *c1, vf32 *c2, vf32 *c3, vf32 high) {
    *c0 = v_at_most(*c0, high), *c1 = v_at_most(*c1, high);
    *c2 = v_at_most(*c2, high), *c3 = v_at_most(*c3, high);
}

ACL_INLINE void store_row(const vf32 *c0, const vf32 *c1, const vf32 *c2, const vf32 *c3,
                          int vectors, float *c, int64_t last) {
    v_store_some(c, *c0, vectors == 1 ? last : V_ALL);
    if (vectors > 1) v_store_some(c + v_lanes(), *c1, vectors == 2 ? last : V_ALL);
    if (vectors > 2) v_store_some(c + 2 * v_lanes(), *c2, vectors == 3 ? last : V_ALL);
    if (vectors > 3) v_store_some(c + 3 * v_lanes(), *c3, last);
}

/* A wide tile has too many lines of results to
 * fetch at once, and with few rows it uses b faster than one fetch in four steps brings it. */
#if defined(ACL_TARGET_IS_avx512)
enum { IS_WIDE = true };
#else
enum { IS_WIDE = false };
#endif

/* A step beyond this many bytes is from one row of b to the next, with nothing to fetch between. */
enum { LONGEST_FILLED_STEP = 2 * ACL_WIDE_STEP };

ACL_INLINE void fetch_ahead(const char **prefetch, int64_t step) {
    __builtin_prefetch(*prefetch, 0, 2);
    if (IS_WIDE && step > ACL_CACHE_LINE && step <= LONGEST_FILLED_STEP)
        for (int i = 1; i < 4; i++) __builtin_prefetch(*prefetch + i * (step >> 2), 0, 2);
    *prefetch += step;
}

/* Which steps of the epilogue there are. Testing floats for each panel would take vector registers,
 * and GCC would spill sums to find them. */
enum { SCALES = 1, RAISES = 2, LOWERS = 4 };

/* A single row is bound by memory. It takes this many panels at once, for as many streams. */
enum { PANELS_ABREAST = 4 };

/* Tile `index` of one panel, from `column`. Its last vector has `last` lanes. With `abreast`, the
 * `rows` sets of sums are instead one row's, in that many panels. A single vector's sums are too
 * few to hide the latency; with `splits`, odd steps get their own. A `core` has its own loop, for a
 * whole tile. */
ACL_INLINE void multiply_tile(const acl_tile *t, int steps, int rows, bool abreast, int vectors,
                              bool splits, int64_t column, int64_t last, const float *b,
                              const char **prefetch, int core, int64_t index) {
    static const float no_bias[PANELS_ABREAST * VECTORS * V_MAX_LANES];
    const acl_epilogue *e = &t->epilogue;
    const int64_t width = VECTORS * v_lanes(), prefetch_step = t->prefetch_step;
    const int64_t b_spacing = abreast ? t->panel_stride / (int64_t)sizeof(float) : 0;
    const float *bias = e->bias ? (const float *)e->bias + column : no_bias;
    __asm__ volatile("" : "+r"(bias));
    acl_results results = acl_results_at(t, index * ROWS, column);
    if (abreast) results.c_stride = results.addend_stride = width * sizeof(float);
#define DECLARE(r)                                                                                 \
    vf32 c##r##0, c##r##1, c##r##2, c##r##3;                                                       \
    load_row(SUMS(r), vectors, bias + (abreast && r < rows ? r * width : 0), last);
    EACH_ROW(DECLARE)

    const int64_t depth = t->depth * INDEX_STEP, whole = depth & -(4 * INDEX_STEP);
    int64_t unfetched = IS_WIDE && !abreast ? rows : 0;
    ACL_UNROLL
    for (int r = 0; !IS_WIDE && r < rows; r++) acl_fetch_results(&results, r, 1);
    const char *const *a = t->a, *const *const a_end = a + t->taps * ROWS;
    do {
#define POINT(r) const char *a##r = a[r < rows && !abreast ? r : 0] + index * t->a_advance;
        EACH_ROW(POINT)
        int64_t k = 0;
        if (core && whole) {
            IF_IN_ORDER(MULTIPLY_IN_ORDER(core, BY_WORDS, whole, *prefetch));
            k = whole;
        }
        for (; k < whole; k += 4 * INDEX_STEP) {
            KEEP_AS_IS(k);
#define LOAD_QUAD(r) const vquad quad##r = v_load_quad(element(a##r, k));
            EACH_ROW(LOAD_QUAD)
            fetch_ahead(prefetch, prefetch_step);
            if (__builtin_expect(unfetched, 0)) acl_fetch_results(&results, --unfetched, vectors);
            ACL_UNROLL
            for (int lane = 0; lane < 4; lane++, b += width) {
                if (IS_NATIVE_NEON && vectors == 4) KEEP_AS_IS(b);
                vf32 b0, b1, b2, b3;
#define ADD_LANE(r)                                                                                \
    if (r < (abreast ? rows : 1)) load_step(&b0, &b1, &b2, &b3, vectors, b + r * b_spacing);       \
    if (r < rows) add_products(SUMS(r), vectors, b0, b1, b2, b3, quad##r, lane, splits);
                EACH_ROW(ADD_LANE)
            }
        }
#pragma GCC unroll 1
        for (; k < depth; k += INDEX_STEP, b += width) {
#define ADD_ONE(r)                                                                                 \
    if (r < rows) add_scaled(SUMS(r), vectors, b + r * b_spacing, V_ALL, v_set(*element(a##r, k)));
            EACH_ROW(ADD_ONE)
        }
    } while ((a += ROWS) != a_end);
#define JOIN(r)                                                                                    \
    if (splits) c##r##0 = v_add(c##r##0, c##r##1);
    EACH_ROW(JOIN)

    if (steps & SCALES) {
#define SCALE(r) scale_row(SUMS(r), v_set(e->alpha));
        EACH_ROW(SCALE)
    }
    if (results.addend) {
#define ADD(r)                                                                                     \
    if (r < rows)                                                                                  \
        add_scaled(SUMS(r), vectors, (const float *)(results.addend + r * results.addend_stride),  \
                   last, v_set(e->beta));
        EACH_ROW(ADD)
    }
    if (steps & RAISES) {
#define RAISE(r) raise_row(SUMS(r), v_set(e->low));
        EACH_ROW(RAISE)
    }
    if (steps & LOWERS) {
#define LOWER(r) lower_row(SUMS(r), v_set(e->high));
        EACH_ROW(LOWER)
    }
#define STORE(r)                                                                                   \
    if (r < rows) store_row(SUMS(r), vectors, (float *)(results.c + r * results.c_stride), last);
    if (last == v_lanes()) {
        last = V_ALL;
        EACH_ROW(STORE)
        return;
    }
    EACH_ROW(STORE)
}

ACL_INLINE void multiply_panel(const acl_tile *t, int steps, int rows, bool abreast, int vectors,
                               bool splits, int64_t column, int64_t last, const float *b,
                               const char **prefetch, int core) {
    int64_t index = 0;
    do
        multiply_tile(t, steps, rows, abreast, vectors, splits, column, last, b, prefetch, core,
                      index);
    while (rows == ROWS && index++ < t->further_tiles);
}

ACL_INLINE void multiply_last_panel(const acl_tile *t, int steps, int rows, int64_t column,
                                    const char *b, const char *prefetch) {
    if (t->is_one_panel && t->columns <= v_lanes()) {
        multiply_panel(t, steps, rows, false, 1, true, 0, t->columns, (const float *)b, &prefetch,
                       0);
        return;
    }
    ACL_UNROLL
    for (int vectors = 1; vectors <= VECTORS; vectors++) {
        const int64_t last = t->columns - column - (vectors - 1) * v_lanes();
        if (last > 0 && last <= v_lanes())
            multiply_panel(t, steps, rows, false, vectors, false, column, last, (const float *)b,
                           &prefetch, 0);
    }
}

typedef void (*edge_fn)(const acl_tile *, int, int64_t, const char *, const char *);

ACL_INLINE void multiply_panels(const acl_tile *t, int rows, edge_fn multiply_edge, int core) {
    const acl_epilogue *e = &t->epilogue;
    const int steps =
        (e->alpha != 1) * SCALES + (e->low > -INFINITY) * RAISES + (e->high < INFINITY) * LOWERS;
    const int64_t width = VECTORS * v_lanes();
    const char *b = t->b, *prefetch = t->prefetch;
    int64_t column = 0;
    for (; rows == 1 && column + PANELS_ABREAST * width <= t->columns;
         column += PANELS_ABREAST * width, b += PANELS_ABREAST * t->panel_stride)
        multiply_panel(t, steps, PANELS_ABREAST, true, VECTORS, false, column, V_ALL,
                       (const float *)b, &prefetch, 0);
    for (; column + width <= t->columns; column += width, b += t->panel_stride)
        multiply_panel(t, steps, rows, false, VECTORS, false, column, V_ALL, (const float *)b,
                       &prefetch, core);
    if (column < t->columns) multiply_edge(t, steps, column, b, prefetch);
}

/* Functions for each height, so that each gets the registers to itself. */
#define DEFINE(r)                                                                                  \
    ACL_NOINLINE void gemm_fp32_edge_##r(const acl_tile *t, int steps, int64_t column,             \
                                         const char *b, const char *prefetch) {                    \
        if (r < ROWS) multiply_last_panel(t, steps, ROWS - r, column, b, prefetch);                \
    }                                                                                              \
    ACL_NOINLINE void gemm_fp32_rows_##r(const acl_tile *t) {                                      \
        if (r < ROWS) multiply_panels(t, ROWS - r, gemm_fp32_edge_##r, 0);                         \
    }
EACH_ROW(DEFINE)

static void gemm_fp32(const acl_tile *t) {
#define NAME(r) gemm_fp32_rows_##r,
    static const acl_tile_fn by_missing_rows[] = {EACH_ROW(NAME)};
    by_missing_rows[ROWS - t->rows](t);
}

#define DEFINE_FOR(name, core)                                                                     \
    static void gemm_fp32_##name(const acl_tile *t) {                                              \
        if (t->rows < ROWS)                                                                        \
            gemm_fp32(t);                                                                          \
        else                                                                                       \
            multiply_panels(t, ROWS, gemm_fp32_edge_0, core);                                      \
    }
IF_IN_ORDER(DEFINE_FOR(a53, ACL_CORTEX_A53) DEFINE_FOR(a55, ACL_CORTEX_A55))

#define ROW(function, ...)                                                                         \
    ACL_ROW(fp32, gemm, function, .cost = COST, .tile_rows = ROWS, .tile_vectors = VECTORS,        \
            .left_size = sizeof(float), __VA_ARGS__)
ACL_TABLE(ROW(gemm_fp32, .core = 0)
              IF_IN_ORDER(ROW(gemm_fp32_a53, .variant = "a53", .core = ACL_CORTEX_A53)
                              ROW(gemm_fp32_a55, .variant = "a55", .core = ACL_CORTEX_A55)));
