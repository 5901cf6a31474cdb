/* Products of a few rows with a matrix in place. */
#include "loops/gemv.h"

#include "simd/addresses.h"
#include "simd/simd.h"
#include "ukernels/product/short_rows.h"

#define EACH_STEP(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
#define EACH_COLUMN(F) F(0) F(1) F(2) F(3)
#define EACH_VECTOR(F, x) F(0, x) F(1, x) F(2, x) F(3, x)

/* The vectors that share the work of finding a row of b. Only NEON gains by several. */
#if defined(__aarch64__) && defined(ACL_TARGET_IS_neon)
enum { ABREAST = 4 };
#else
enum { ABREAST = 1 };
#endif

/* Columns of c that stay in L1, with the rows of b that are being added to them. */
enum { STRIP = 1024 };
/* Steps of depth that are summed before they join the total, which keeps a long sum accurate. */
enum { RUN = 1024 };

/* Adds `steps` rows of b, each times its factor, to one or two rows of sums. */
ACL_INLINE void add_rows(const acl_gemv *p, int rows, int steps, const float *a, const float *b,
                         int64_t columns, float *sums) {
    const int64_t stride = p->b_stride;
#define FACTORS(k)                                                                                 \
    const vf32 upper##k = v_set(a[k < steps ? k : 0]);                                             \
    const vf32 lower##k = v_set(a[(rows - 1) * p->a_stride + (k < steps ? k : 0)]);
    EACH_STEP(FACTORS)
    /* One row is summed in two halves, so that either way there are two short chains. */
#define ADD_TO(v, k)                                                                               \
    if (v < vectors && (rows == 2 || k < 4)) high##v = v_fma(x##v, upper##k, high##v);             \
    if (v < vectors && (rows == 2 || k >= 4))                                                      \
        low##v = k == 4 ? v_mul(x##v, lower##k) : v_fma(x##v, lower##k, low##v);
#define LOAD(v, k) const vf32 x##v = v_load_some(row + (v < vectors ? v : 0) * v_lanes(), count);
#define ADD(k)                                                                                     \
    if (k < steps) {                                                                               \
        if (k) row += stride;                                                                      \
        KEEP_AS_IS(row);                                                                           \
        EACH_VECTOR(LOAD, k) EACH_VECTOR(ADD_TO, k)                                                \
    }
#define RESUME(v, at)                                                                              \
    vf32 high##v = v_load(at + (v < vectors ? v : 0) * v_lanes()),                                 \
         low##v = rows == 2 ? v_load(at + STRIP + (v < vectors ? v : 0) * v_lanes()) : high##v;
#define SAVE(v, at)                                                                                \
    if (v < vectors) v_store(at + v * v_lanes(), steps == 8 ? v_add(high##v, low##v) : high##v);   \
    if (v < vectors && rows == 2) v_store(at + STRIP + v * v_lanes(), low##v);
#define ADD_VECTORS(how_many, lanes)                                                               \
    const int64_t vectors = how_many, count = lanes;                                               \
    const float *row = b + j;                                                                      \
    float *at = sums + j;                                                                          \
    KEEP_AS_IS(at);                                                                                \
    EACH_VECTOR(RESUME, at) EACH_STEP(ADD) EACH_VECTOR(SAVE, at)
    int64_t j = 0;
    for (; ABREAST > 1 && j + ABREAST * v_lanes() <= columns; j += ABREAST * v_lanes()) {
        ADD_VECTORS(ABREAST, V_ALL)
    }
#pragma GCC unroll 2
    for (; j + v_lanes() <= columns; j += v_lanes()) {
        ADD_VECTORS(1, V_ALL)
    }
    if (j < columns) {
        ADD_VECTORS(1, columns - j)
    }
}

enum { MOST_ROWS = 4 };

static void gemv_by_rows(const acl_gemv *p) {
    _Alignas(64) float sums[MOST_ROWS][STRIP];
    /* A short first strip aligns the rest, since a load across two cache lines costs double. */
    const bool can_align = p->b_stride % v_lanes() == 0 && p->columns >= 32 * v_lanes();
    const int64_t head =
        can_align ? (int64_t)(-(uintptr_t)p->b / sizeof(float)) & (v_lanes() - 1) : 0;
    for (int64_t column = 0, columns; column < p->columns; column += columns) {
        columns = column < head ? head : acl_min(STRIP, p->columns - column);
        for (int64_t first = 0; first < p->depth; first += RUN) {
            const int64_t end = acl_min(p->depth, first + RUN);
            for (int64_t row = 0; row < p->rows; row++)
                for (int64_t j = 0; j < columns; j += v_lanes()) v_store(sums[row] + j, v_zero());
            for (int64_t k = first, steps; k < end; k += steps) {
                const float *b = p->b + k * p->b_stride + column;
                steps = p->rows == 1 && end - k >= 8 ? 8 : end - k >= 4 ? 4 : 1;
                if (fetching_pays(p->depth, columns))
                    fetch_short_rows(b, p->b_stride * sizeof(float), steps, columns);
                for (int64_t row = 0; row < p->rows; row += 2) {
                    const float *a = p->a + row * p->a_stride + k;
                    const bool is_pair = row + 1 < p->rows;
                    if (steps == 8) add_rows(p, 1, 8, a, b, columns, sums[row]);
                    if (steps == 4 && is_pair) add_rows(p, 2, 4, a, b, columns, sums[row]);
                    if (steps == 4 && !is_pair) add_rows(p, 1, 4, a, b, columns, sums[row]);
                    if (steps == 1 && is_pair) add_rows(p, 2, 1, a, b, columns, sums[row]);
                    if (steps == 1 && !is_pair) add_rows(p, 1, 1, a, b, columns, sums[row]);
                }
            }
            for (int64_t row = 0; row < p->rows; row++) {
                float *c = p->c + row * p->c_row_stride + column * p->c_column_stride;
                int64_t j = 0;
                for (; !first && p->c_column_stride == 1 && j + v_lanes() <= columns;
                     j += v_lanes(), c += v_lanes())
                    v_store(c, v_load(sums[row] + j));
                for (; j < columns; j++, c += p->c_column_stride)
                    *c = first ? *c + sums[row][j] : sums[row][j];
            }
        }
    }
}

/* Two rows of a, or two halves of one, against four columns of b: eight independent sums. Columns
 * past the last repeat it, so that every column is summed in the same way. */
ACL_INLINE void dot_columns(const acl_gemv *p, int rows, int64_t row, int64_t column) {
    const int64_t lanes = v_lanes(), last = p->columns - 1;
    const float *upper = p->a + row * p->a_stride,
                *lower = upper + (rows == 2 ? p->a_stride : lanes);
    const int64_t shift = rows == 2 ? 0 : lanes, step = lanes + shift;
#define POINT(j)                                                                                   \
    const float *b##j = p->b + acl_min(column + j, last) * p->b_stride;                            \
    vf32 upper_total##j = v_zero(), lower_total##j = v_zero();
    EACH_COLUMN(POINT)
    int64_t k = 0;
    while (k + step <= p->depth) {
#define START(j) vf32 upper##j = v_zero(), lower##j = v_zero();
        EACH_COLUMN(START)
        for (const int64_t end = acl_min(p->depth, k + RUN * lanes); k + step <= end; k += step) {
            if (rows == 2) KEEP_AS_IS(k);
            const vf32 x = v_load(upper + k), y = v_load(lower + k);
#define DOT(j)                                                                                     \
    upper##j = v_fma(x, v_load(b##j + k), upper##j);                                               \
    lower##j = v_fma(y, v_load(b##j + k + shift), lower##j);
            EACH_COLUMN(DOT)
        }
#define JOIN(j)                                                                                    \
    upper_total##j = v_add(upper_total##j, upper##j),                                              \
    lower_total##j = v_add(lower_total##j, lower##j);
        EACH_COLUMN(JOIN)
    }
    for (; k < p->depth; k += lanes) {
        const int64_t count = acl_min(lanes, p->depth - k);
        const vf32 x = v_load_part(upper + k, count),
                   y = rows == 2 ? v_load_part(lower + k, count) : x;
#define DOT_PART(j)                                                                                \
    upper_total##j = v_fma(x, v_load_part(b##j + k, count), upper_total##j);                       \
    if (rows == 2) lower_total##j = v_fma(y, v_load_part(b##j + k, count), lower_total##j);
        EACH_COLUMN(DOT_PART)
    }
#define STORE(j)                                                                                   \
    if (column + j <= last) {                                                                      \
        float *c = p->c + row * p->c_row_stride + (column + j) * p->c_column_stride;               \
        *c = v_reduce_add(rows == 2 ? upper_total##j : v_add(upper_total##j, lower_total##j));     \
        if (rows == 2) c[p->c_row_stride] = v_reduce_add(lower_total##j);                          \
    }
    EACH_COLUMN(STORE)
}

static void gemv_by_columns(const acl_gemv *p) {
    for (int64_t column = 0; column < p->columns; column += 4) {
        if (fetching_pays(p->columns, p->depth))
            fetch_short_rows(p->b + column * p->b_stride, p->b_stride * sizeof(float), 4, p->depth);
        int64_t row = 0;
        for (; row + 2 <= p->rows; row += 2) dot_columns(p, 2, row, column);
        if (row < p->rows) dot_columns(p, 1, row, column);
    }
}

/* A masked store is slow if its whole vector would cross a cache line, so a short row takes a half.
 */
ACL_INLINE void store_columns(float *c, vf32 x, int64_t count) {
#if defined(ACL_TARGET_IS_avx512)
    if (count != V_ALL && count <= 8) {
        _mm256_mask_storeu_ps(c, (__mmask8)vm_first(count), _mm512_castps512_ps256(x));
        return;
    }
#endif
    v_store_some(c, x, count);
}

/* One or two vectors of columns of `rows` rows, of which the last has `count` lanes. Unless all are
 * `whole`, rows past the last repeat it. */
ACL_INLINE void multiply_small(acl_gemv p, int rows, bool whole, int vectors, int64_t row,
                               int64_t column, int64_t count) {
    const int64_t lanes = v_lanes(), first = vectors == 1 ? count : V_ALL;
#define BEGIN(r)                                                                                   \
    const float *a##r = p.a + (whole ? row + r : acl_min(row + r, p.rows - 1)) * p.a_stride;       \
    vf32 left##r = v_zero(), right##r = v_zero();
    EACH_STEP(BEGIN)
    const float *b = p.b + column;
    for (int64_t k = 0; k < p.depth; k++, b += p.b_stride) {
        const vf32 x = v_load_some(b, first), y = vectors == 2 ? v_load_some(b + lanes, count) : x;
#define ADD_PRODUCT(r)                                                                             \
    if (r < rows) left##r = v_fma(x, v_set(a##r[k]), left##r);                                     \
    if (r < rows && vectors == 2) right##r = v_fma(y, v_set(a##r[k]), right##r);
        EACH_STEP(ADD_PRODUCT)
    }
    float *c = p.c + row * p.c_row_stride + column;
#define FINISH(r)                                                                                  \
    if (r < rows && (whole || row + r < p.rows)) {                                                 \
        if (r) c += p.c_row_stride;                                                                \
        KEEP_AS_IS(c);                                                                             \
        store_columns(c, left##r, first);                                                          \
        if (vectors == 2) v_store_some(c + lanes, right##r, count);                                \
    }
    EACH_STEP(FINISH)
}

/* Eight rows of two vectors need 32 registers. */
#if defined(ACL_TARGET_IS_avx512) || defined(__aarch64__)
enum { PAIRED_ROWS = 8 };
#else
enum { PAIRED_ROWS = 4 };
#endif

ACL_INLINE void multiply_small_rows(acl_gemv p, int rows, bool whole, int64_t row) {
    const int64_t lanes = v_lanes();
    int64_t column = 0;
    for (; rows <= PAIRED_ROWS && column + 2 * lanes <= p.columns; column += 2 * lanes)
        multiply_small(p, rows, whole, 2, row, column, V_ALL);
    if (rows <= PAIRED_ROWS && column + lanes < p.columns) {
        multiply_small(p, rows, whole, 2, row, column, p.columns - column - lanes);
        return;
    }
    for (; column + lanes <= p.columns; column += lanes)
        multiply_small(p, rows, whole, 1, row, column, V_ALL);
    if (column < p.columns) multiply_small(p, rows, whole, 1, row, column, p.columns - column);
}

/* The rows of b and of c are contiguous. */
static void small_gemm(const acl_gemv *product) {
    const acl_gemv p = *product; /* Which the stores cannot change. */
    int64_t row = 0;
    for (; p.rows - row >= 8; row += 8) multiply_small_rows(p, 8, true, row);
    if (p.rows - row > 4)
        multiply_small_rows(p, 8, false, row);
    else if (row < p.rows)
        multiply_small_rows(p, 4, false, row);
}

ACL_TABLE(ACL_ROW(fp32, small_gemm, small_gemm, .cost = 0.75f)
              ACL_ROW(fp32, gemv_by_rows, gemv_by_rows, .cost = 1.5f, .tile_rows = MOST_ROWS)
                  ACL_ROW(fp32, gemv_by_columns, gemv_by_columns, .cost = 1.5f, .tile_rows = 8));
