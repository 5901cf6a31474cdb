/* The integer tile on the matrix instruction. In each 128 bits it multiplies two rows of a by two
 * columns of b over eight steps of depth, so the rows of a come interleaved in pairs. */
#include "loops/qgemm.h"
#include "ukernels/product/finish.h"

/* 16 sums, 4 pairs of rows and 4 vectors of b. */
enum { ROWS = 8, VECTORS = 2, STEP = 8 };

#if defined(ACL_TARGET_IS_sve)
typedef svint8_t vbytes;
ACL_INLINE vbytes load_left(const void *a) { return svld1rq_s8(svptrue_b8(), a); }
ACL_INLINE vbytes load_right(const void *b) { return svld1_s8(svptrue_b8(), b); }
#define MULTIPLY svmmla_s32
#define ON_HALVES(op, a, b) svreinterpret_s32(sv##op(svreinterpret_s64(a), svreinterpret_s64(b)))
#else
typedef int8x16_t vbytes;
ACL_INLINE vbytes load_left(const void *a) { return vld1q_s8(a); }
ACL_INLINE vbytes load_right(const void *b) { return vld1q_s8(b); }
#define MULTIPLY vmmlaq_s32
#define ON_HALVES(op, a, b)                                                                        \
    vreinterpretq_s32_s64(v##op##q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)))
#endif

#define EACH_PAIR(F, x...) F(0, ##x) F(1, ##x) F(2, ##x) F(3, ##x)

ACL_INLINE void store_pair(char *c, int64_t c_stride, vi32 first, vi32 second) {
    vb_store_sums(c, ON_HALVES(uzp1, first, second));
    vb_store_sums(c + c_stride, ON_HALVES(uzp2, first, second));
}

ACL_INLINE void multiply_pairs(const acl_tile *t, int pairs) {
    const int64_t lanes = v_lanes(), vector_bytes = lanes * sizeof(s32), bytes = 2 * t->depth;
    const int64_t prefetch_step = t->prefetch_step / 2, c_stride = t->c_stride;
    const char *panel = t->b, *prefetch = t->prefetch;
#define POINT(p) const char *a##p = t->a[p < pairs ? 2 * p : 0];
    EACH_PAIR(POINT)
    for (int64_t column = 0; column < t->columns; column += VECTORS * lanes) {
        const s32 *bias = (const s32 *)t->epilogue.bias + column;
        const vi32 low = vb_load_sums(bias), high = vb_load_sums(bias + lanes);
#define DECLARE(p)                                                                                 \
    vi32 c##p##0 = ON_HALVES(zip1, low, low), c##p##1 = ON_HALVES(zip2, low, low),                 \
         c##p##2 = ON_HALVES(zip1, high, high), c##p##3 = ON_HALVES(zip2, high, high);
        EACH_PAIR(DECLARE)
        const char *b = panel;
        for (int64_t k = 0; k < bytes; k += 2 * STEP, b += 4 * vector_bytes) {
            const vbytes b0 = load_right(b), b1 = load_right(b + vector_bytes);
            const vbytes b2 = load_right(b + 2 * vector_bytes);
            const vbytes b3 = load_right(b + 3 * vector_bytes);
            __builtin_prefetch(prefetch, 0, 2);
            prefetch += prefetch_step;
#define ADD(p)                                                                                     \
    if (p < pairs) {                                                                               \
        const vbytes a = load_left(a##p + k);                                                      \
        c##p##0 = MULTIPLY(c##p##0, a, b0), c##p##1 = MULTIPLY(c##p##1, a, b1);                    \
        c##p##2 = MULTIPLY(c##p##2, a, b2), c##p##3 = MULTIPLY(c##p##3, a, b3);                    \
    }
            EACH_PAIR(ADD)
        }
        panel += t->panel_stride;
        if (t->finish) {
            const acl_qfinish f = *t->finish;
            const int64_t rows = t->rows;
            const vf32 m0 = v_load(f.multipliers + column);
            const vf32 m1 = v_load(f.multipliers + column + lanes);
            char *const dst = t->c + column;
#define FINISH_ROW(p, row, uzp, form)                                                              \
    finish_two(f, form, dst + (row) * c_stride,                                                    \
               scale_sums(form, ON_HALVES(uzp, c##p##0, c##p##1), h0, m0),                         \
               scale_sums(form, ON_HALVES(uzp, c##p##2, c##p##3), h1, m1))
#define FINISH_PAIR(p, form)                                                                       \
    if (p < pairs) FINISH_ROW(p, 2 * p, uzp1, form);                                               \
    if (p + 1 < pairs || (p < pairs && rows % 2 == 0)) FINISH_ROW(p, 2 * p + 1, uzp2, form);
#define FINISH(form)                                                                               \
    {                                                                                              \
        const vf32 h0 = high_bias_at(f, form, column), h1 = high_bias_at(f, form, column + lanes); \
        EACH_PAIR(FINISH_PAIR, form)                                                               \
    }
            WITH_FORM(f.form, FINISH)
            continue;
        }
        char *const c = t->c + column * sizeof(s32);
#define STORE(p)                                                                                   \
    if (p < pairs) {                                                                               \
        store_pair(c + 2 * p * c_stride, c_stride, c##p##0, c##p##1);                              \
        store_pair(c + 2 * p * c_stride + vector_bytes, c_stride, c##p##2, c##p##3);               \
    }
        EACH_PAIR(STORE)
    }
}

#define DEFINE(p)                                                                                  \
    ACL_NOINLINE void qgemm_rows_##p(const acl_tile *t) { multiply_pairs(t, ROWS / 2 - p); }
EACH_PAIR(DEFINE)

static void qgemm(const acl_tile *tile) {
#define NAME(p) qgemm_rows_##p,
    static const acl_tile_fn by_missing_pairs[] = {EACH_PAIR(NAME)};
    by_missing_pairs[(ROWS - tile->rows) / 2](tile);
}

ACL_TABLE(ACL_ROW(qs8, gemm, qgemm, .variant = "i8mm", .cost = 0.12f, .tile_rows = ROWS,
                  .tile_vectors = VECTORS, .depth_step = STEP, .left_size = 1, .pairs_rows = true));
