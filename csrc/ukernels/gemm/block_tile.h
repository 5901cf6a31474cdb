/* The body of the tiles on rounded rows and block-quantized panels. With one row it is the kernel
 * for decoding. Every target gives the same bits: an exact sum for each block, and then
 * total += (sum - (zero point - middle) * sum of a) * scale of b * scale of a, with nothing fused.
 *
 * The including file defines UNITS, the tile's rows or pairs of rows; PAIRS, 1 for pairs; VECTORS,
 * the sums of a unit; and `vi32 add_run(sum, a, b0, b1, b2, b3, is_small)`, which adds the products
 * of a unit's run at `a` with a vector from each of the run's chunks (two, for pairs). `is_small`
 * says that the weights are below 16. For pairs, each 128 bits of a sum are two rows by two
 * columns.
 */
#include "ukernels/product/block_terms.h"

typedef enum { NIBBLES, BYTES, WIDENED } form;
enum { UNIT_ROWS = 1 + PAIRS };

#define TILE_FIELDS                                                                                \
    .tile_rows = UNITS * UNIT_ROWS, .tile_vectors = VECTORS / UNIT_ROWS,                           \
    .depth_step = 4 * UNIT_ROWS, .pairs_rows = PAIRS

#if defined(ACL_TARGET_IS_sve)
#define ON_HALVES(op, a, b) svreinterpret_f32(sv##op(svreinterpret_u64(a), svreinterpret_u64(b)))
ACL_INLINE vf32 load_term(const char *p) { return v_load_quad((const float *)p); }
ACL_INLINE vi32 high_nibbles(vi32 x) {
    return svreinterpret_s32(svlsr_x(svptrue_b8(), svreinterpret_u8(x), 4));
}
#elif defined(__aarch64__)
#define ON_HALVES(op, a, b)                                                                        \
    vreinterpretq_f32_u64(v##op##q_u64(vreinterpretq_u64_f32(a), vreinterpretq_u64_f32(b)))
ACL_INLINE vf32 load_term(const char *p) { return v_load(p); }
ACL_INLINE vi32 high_nibbles(vi32 x) {
    return vreinterpretq_s32_u8(vshrq_n_u8(vreinterpretq_u8_s32(x), 4));
}
#else
#define ON_HALVES(op, a, b) ((void)(b), a) /* No x86 tile pairs rows. */
ACL_INLINE vf32 load_term(const char *p) { return v_from_bits(vi_set(*(const s32 *)p)); }
ACL_INLINE vi32 high_nibbles(vi32 x) { return vi_and(vi_shift_right(x, 4), vi_set(0x0f0f0f0f)); }
#endif

/* Each sum loads its own start, since a copy between registers would take a multiply's slot. */
ACL_INLINE vi32 load_start(const char *terms) {
    __asm__ volatile("" : "+r"(terms));
    return v_bits(load_term(terms + ACL_TERM_START * ACL_TERM_BYTES));
}

ACL_INLINE vf32 as_float(vi32 sum) {
    return ACL_SUM_ORIGIN ? v_sub(v_from_bits(sum), v_from_bits(vi_set(ACL_SUM_ORIGIN)))
                          : v_from_int(sum);
}

ACL_INLINE vi32 load_weights(const char *run, int chunk, int vector, form form) {
    const int64_t bytes = v_lanes() * sizeof(s32);
    if (vector >= VECTORS || chunk >= 4 / UNIT_ROWS) return vi_set(0);
    if (form != NIBBLES) return vb_load_sums(run + (chunk * VECTORS + vector) * bytes);
    const vi32 both = vb_load_sums(run + (chunk / 2 * VECTORS + vector) * bytes);
    return chunk % 2 ? high_nibbles(both) : vi_and(both, vi_set(0x0f0f0f0f));
}

/* Scales or zero points, in the lanes of a sum. */
ACL_INLINE vf32 load_columns(const char *terms, int64_t size, int vector) {
    if (vector >= VECTORS) return v_zero();
    const vf32 x = load_terms(terms, size, vector / UNIT_ROWS);
    return !PAIRS ? x : vector % 2 ? ON_HALVES(zip2, x, x) : ON_HALVES(zip1, x, x);
}

ACL_INLINE vf32 add_block(vf32 total, vi32 sum, const char *terms, vf32 scales, vf32 shifts,
                          bool has_zero_points) {
    vf32 x = as_float(sum);
    if (has_zero_points)
        x = v_sub(x, v_mul(shifts, load_term(terms + ACL_TERM_SUM * ACL_TERM_BYTES)));
    return v_add(total,
                 v_mul(v_mul(x, scales), load_term(terms + ACL_TERM_SCALE * ACL_TERM_BYTES)));
}

/* Two neighbouring sums of a unit. */
ACL_INLINE void finish_two(const acl_block_tile *t, int unit, int64_t column, vf32 a, vf32 b) {
    if (PAIRS) {
        finish_vector(t, 2 * unit, column, ON_HALVES(uzp1, a, b));
        finish_vector(t, 2 * unit + 1, column, ON_HALVES(uzp2, a, b));
    } else {
        finish_vector(t, unit, column, a);
        if (VECTORS > 1) finish_vector(t, unit, column + v_lanes(), b);
    }
}

/* SVE vectors cannot sit in arrays, so the sums have names. The unused ones vanish. */
#define EACH_UNIT(F) F(0) F(1) F(2) F(3) F(4) F(5)
#define EACH_VECTOR(F, x...) F(0, ##x) F(1, ##x) F(2, ##x) F(3, ##x)
#define IS_USED(v, u) (u < units && v < VECTORS)

ACL_INLINE void multiply_units(const acl_block_tile *t, int units, form form,
                               bool has_zero_points) {
    const acl_block_panel *panel = t->panel;
    const int64_t width = VECTORS / UNIT_ROWS * v_lanes();
    const int64_t run_bytes = width * (form == NIBBLES ? ACL_RUN / 2 : ACL_RUN);
    const int64_t scale_size = form == WIDENED ? 4 : panel->scale_size;
    const int64_t zero_point_size = !has_zero_points  ? 0
                                    : form == WIDENED ? 4
                                                      : panel->zero_point_size;
    const int64_t term_bytes = acl_unit_term_bytes(has_zero_points), runs = panel->block / ACL_RUN;
    const int64_t prefetch_step = t->prefetch_step;
    const char *b = t->b, *prefetch = t->prefetch;
    for (int64_t column = 0; column < t->columns; column += width) {
        const char *a = t->a;
#define DECLARE(v, u) vf32 total##u##v = v_zero();
#define DECLARE_UNIT(u) EACH_VECTOR(DECLARE, u)
        EACH_UNIT(DECLARE_UNIT)
        int64_t blocks_left = panel->blocks;
        do {
            const char *const terms = a, *const header = b;
            a += units * term_bytes, b += width * (scale_size + zero_point_size);
            if (form == WIDENED)
                __builtin_prefetch(prefetch, 0, 2), prefetch += prefetch_step;
            else
                fetch_ahead(header, width * sizeof(float) * (1 + has_zero_points));
#define START(v, u) vi32 sum##u##v = IS_USED(v, u) ? load_start(terms + u * term_bytes) : vi_set(0);
#define START_UNIT(u) EACH_VECTOR(START, u)
            EACH_UNIT(START_UNIT)
            int64_t runs_left = runs;
#pragma GCC unroll 1
            do {
                if (form != WIDENED) fetch_ahead(b, run_bytes);
#define LOAD(v)                                                                                    \
    const vi32 b0##v = load_weights(b, 0, v, form), b1##v = load_weights(b, 1, v, form),           \
               b2##v = load_weights(b, 2, v, form), b3##v = load_weights(b, 3, v, form);
                EACH_VECTOR(LOAD)
#define ADD(v, u)                                                                                  \
    if (IS_USED(v, u))                                                                             \
        sum##u##v = add_run(sum##u##v, a + u * UNIT_ROWS * ACL_RUN, b0##v, b1##v, b2##v, b3##v,    \
                            form != BYTES);
#define ADD_UNIT(u) EACH_VECTOR(ADD, u)
                EACH_UNIT(ADD_UNIT)
                a += units * UNIT_ROWS * ACL_RUN, b += run_bytes;
            } while (--runs_left);
#define READ(v)                                                                                    \
    const vf32 scales##v = load_columns(header, scale_size, v);                                    \
    const vf32 shifts##v =                                                                         \
        has_zero_points ? v_sub(load_columns(header + width * scale_size, zero_point_size, v),     \
                                v_set(form == BYTES ? 128 : 8))                                    \
                        : v_zero();
            EACH_VECTOR(READ)
#define SCALE(v, u)                                                                                \
    if (IS_USED(v, u))                                                                             \
        total##u##v = add_block(total##u##v, sum##u##v, terms + u * term_bytes, scales##v,         \
                                shifts##v, has_zero_points);
#define SCALE_UNIT(u) EACH_VECTOR(SCALE, u)
            EACH_UNIT(SCALE_UNIT)
        } while (--blocks_left);
#define FINISH(u)                                                                                  \
    if (IS_USED(0, u)) finish_two(t, u, column, total##u##0, total##u##1);                         \
    if (IS_USED(2, u)) finish_two(t, u, column + v_lanes(), total##u##2, total##u##3);
        EACH_UNIT(FINISH)
    }
}

/* Separate functions, so that each gets the registers to itself. */
#define BOTH_KINDS(F, u, name, form) F(u, name, form, false) F(u, shifted_##name, form, true)
#define EACH_KIND(F, u)                                                                            \
    BOTH_KINDS(F, u, nibbles, NIBBLES)                                                             \
    BOTH_KINDS(F, u, bytes, BYTES) BOTH_KINDS(F, u, widened, WIDENED)
#define DEFINE(u, name, form, has_zero_points)                                                     \
    ACL_NOINLINE void name##_##u(const acl_block_tile *t) {                                        \
        if (u < UNITS) multiply_units(t, u + 1, form, has_zero_points);                            \
    }
#define DEFINE_UNIT(u) EACH_KIND(DEFINE, u)
EACH_UNIT(DEFINE_UNIT)

static void block_gemm(const acl_block_tile *t) {
#define NAME(u, name, form, has_zero_points) name##_##u,
#define NAME_UNIT(u) {EACH_KIND(NAME, u)},
    static const acl_block_tile_fn kinds[][6] = {EACH_UNIT(NAME_UNIT)};
    const form form = t->is_widened ? WIDENED : t->panel->bits == 4 ? NIBBLES : BYTES;
    kinds[(t->rows - 1) / UNIT_ROWS][2 * form + (t->panel->zero_point_size > 0)](t);
}
