/* The body of the tiles on rounded rows and block-quantized panels. With one row it is the kernel
 * for decoding. Every target gives the same bits: an exact sum for each block, and then
 * total += (sum - (zero point - middle) * sum of a) * scale of b * scale of a, with nothing fused.
 *
 * The including file defines UNITS, the tile's rows or pairs of rows; PAIRS, 1 for pairs; VECTORS,
 * the sums of a unit; and add_run. That adds the products of a unit's run at `a` with a vector from
 * each of the run's four chunks (two, for pairs), in PHASES calls, between which the other sums
 * take their turns. `is_small` says that the weights came from 4 bits. For pairs, each 128 bits of
 * a sum are two rows by two columns. */
#include "ukernels/product/block_terms.h"

/* Widened panels are FOLDED if they hold what acl_folds_origin describes. */
typedef enum { NIBBLES, BYTES, WIDENED, FOLDED } form;
enum { UNIT_ROWS = 1 + PAIRS };

#define TILE_FIELDS                                                                                \
    .tile_rows = UNITS * UNIT_ROWS, .tile_vectors = VECTORS / UNIT_ROWS,                           \
    .depth_step = 4 * UNIT_ROWS, .pairs_rows = PAIRS

/* An `own` vector is one that a sum consumes. On Arm it is loaded again for each, since a copy
 * between registers would take a multiply's slot. */
#if defined(ACL_TARGET_IS_sve)
ACL_INLINE vf32 load_term(const char *p) { return v_load_quad((const float *)p); }
ACL_INLINE vf32 load_own_term(const char *p) {
    __asm__ volatile("" : "+r"(p));
    return load_term(p);
}
ACL_INLINE vf32 load_own(const char *p) { return v_load(p); } /* fmad keeps its addend. */
ACL_INLINE vi32 high_nibbles(vi32 x) {
    return svreinterpret_s32(svlsr_x(svptrue_b8(), svreinterpret_u8(x), 4));
}
#elif defined(__aarch64__)
ACL_INLINE vf32 load_term(const char *p) { return v_load(p); }
ACL_INLINE vf32 load_own(const char *p) { return *(const volatile vf32 *)p; }
ACL_INLINE vf32 load_own_term(const char *p) { return load_own(p); }
ACL_INLINE vi32 high_nibbles(vi32 x) {
    return vreinterpretq_s32_u8(vshrq_n_u8(vreinterpretq_u8_s32(x), 4));
}
#else
ACL_INLINE vf32 load_term(const char *p) { return v_from_bits(vi_set(*(const s32 *)p)); }
ACL_INLINE vf32 load_own(const char *p) { return v_load(p); }
ACL_INLINE vf32 load_own_term(const char *p) { return load_term(p); }
ACL_INLINE vi32 high_nibbles(vi32 x) { return vi_and(vi_shift_right(x, 4), vi_set(0x0f0f0f0f)); }
#endif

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
ACL_INLINE vf32 load_columns(const char *terms, int64_t size, int vector, form form) {
    if (vector >= VECTORS) return v_zero();
    if (form >= WIDENED) return load_terms(terms, sizeof(float), vector);
    const vf32 x = load_terms(terms, size, vector / UNIT_ROWS);
    return !PAIRS ? x : vector % 2 ? ON_HALVES(zip2, x, x) : ON_HALVES(zip1, x, x);
}

ACL_INLINE vf32 scaled(vi32 sum, const char *terms, vf32 scales, vf32 shifts,
                       bool has_zero_points) {
    const vf32 x = as_float(sum);
    if (!has_zero_points) return v_mul(x, scales);
    return v_mul(v_sub(x, v_mul(shifts, load_term(terms + ACL_TERM_SUM * ACL_TERM_BYTES))), scales);
}

/* The same bits in one step: the origin cancels exactly, and only sum * scale is rounded. */
ACL_INLINE vf32 scaled_and_folded(vi32 sum, vf32 scales, const char *folded, int vector) {
    return v_fma(v_from_bits(sum), scales, load_own(folded + vector * v_lanes() * sizeof(float)));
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
#define EACH_UNIT(F, x...) F(0, ##x) F(1, ##x) F(2, ##x) F(3, ##x)
#define EACH_VECTOR(F, x...) F(0, ##x) F(1, ##x) F(2, ##x) F(3, ##x)
#define IS_USED(v, u) (u < units && v < VECTORS)

ACL_INLINE void multiply_units(const acl_block_tile *t, int units, form form,
                               bool has_zero_points) {
    const acl_block_panel *panel = t->panel;
    const int64_t width = VECTORS / UNIT_ROWS * v_lanes();
    const int64_t run_bytes = width * (form == NIBBLES ? ACL_RUN / 2 : ACL_RUN);
    const int64_t scale_size = form >= WIDENED ? 4 * UNIT_ROWS : panel->scale_size;
    const int64_t second_size = form >= WIDENED ? scale_size : panel->zero_point_size;
    const int64_t header_bytes =
        width * (scale_size + (has_zero_points || form == FOLDED) * second_size);
    const int64_t term_bytes = acl_unit_term_bytes(has_zero_points), runs = panel->block / ACL_RUN;
    const int64_t prefetch_step = t->prefetch_step;
    const vf32 middle = v_set(form == BYTES ? 128 : 8);
    const char *b = t->b, *prefetch = t->prefetch;
    for (int64_t column = 0; column < t->columns; column += width) {
        const char *a = t->a;
#define DECLARE(v, u) vf32 total##u##v = v_zero();
#define DECLARE_UNIT(u) EACH_VECTOR(DECLARE, u)
        EACH_UNIT(DECLARE_UNIT)
        int64_t blocks_left = panel->blocks;
        do {
            const char *const terms = a, *const header = b, *const second = b + width * scale_size;
            a += units * term_bytes, b += header_bytes;
            if (form >= WIDENED)
                __builtin_prefetch(prefetch, 0, 2), prefetch += prefetch_step;
            else
                fetch_ahead(header, width * sizeof(float) * (1 + has_zero_points));
#define START(v, u)                                                                                \
    vi32 sum##u##v =                                                                               \
        IS_USED(v, u)                                                                              \
            ? v_bits(load_own_term(terms + u * term_bytes + ACL_TERM_START * ACL_TERM_BYTES))      \
            : vi_set(0);
#define START_UNIT(u) EACH_VECTOR(START, u)
            EACH_UNIT(START_UNIT)
            int64_t runs_left = runs;
#pragma GCC unroll 1
            do {
                if (form < WIDENED) fetch_ahead(b, run_bytes);
#define LOAD(v)                                                                                    \
    const vi32 b0##v = load_weights(b, 0, v, form), b1##v = load_weights(b, 1, v, form),           \
               b2##v = load_weights(b, 2, v, form), b3##v = load_weights(b, 3, v, form);
#define ADD(v, u)                                                                                  \
    if (IS_USED(v, u))                                                                             \
        sum##u##v = add_run(sum##u##v, a + u * UNIT_ROWS * ACL_RUN, b0##v, b1##v, b2##v, b3##v,    \
                            phase, form != BYTES);
#define ADD_UNIT(u) EACH_VECTOR(ADD, u)
                ACL_UNROLL
                for (int phase = 0; phase < PHASES; phase++) {
                    EACH_VECTOR(LOAD)
                    EACH_UNIT(ADD_UNIT)
                }
                a += units * UNIT_ROWS * ACL_RUN, b += run_bytes;
            } while (--runs_left);
#define READ(v)                                                                                    \
    const vf32 scales##v = load_columns(header, scale_size, v, form);                              \
    const vf32 shifts##v =                                                                         \
        has_zero_points ? v_sub(load_columns(second, second_size, v, form), middle) : v_zero();
            EACH_VECTOR(READ)
#define SCALE(v, u)                                                                                \
    if (IS_USED(v, u)) {                                                                           \
        const char *own = terms + u * term_bytes;                                                  \
        const vf32 x = form == FOLDED                                                              \
                           ? scaled_and_folded(sum##u##v, scales##v, second, v)                    \
                           : scaled(sum##u##v, own, scales##v, shifts##v, has_zero_points);        \
        total##u##v =                                                                              \
            v_add(total##u##v, v_mul(x, load_term(own + ACL_TERM_SCALE * ACL_TERM_BYTES)));        \
    }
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
#define DEFINE(u, name, form, has_zero_points)                                                     \
    ACL_NOINLINE void name##_##u(const acl_block_tile *t) {                                        \
        if (u < UNITS && (form != FOLDED || ACL_SUM_ORIGIN))                                       \
            multiply_units(t, u + 1, form, has_zero_points);                                       \
    }
#define DEFINE_BOTH(u, name, form)                                                                 \
    DEFINE(u, name, form, false) DEFINE(u, shifted_##name, form, true)
EACH_UNIT(DEFINE_BOTH, nibbles, NIBBLES)
EACH_UNIT(DEFINE_BOTH, bytes, BYTES)
EACH_UNIT(DEFINE_BOTH, widened, WIDENED)
EACH_UNIT(DEFINE, folded, FOLDED, false)

static void block_gemm(const acl_block_tile *t) {
#define NAME(u, name) name##_##u,
#define BOTH(name)                                                                                 \
    {                                                                                              \
        {EACH_UNIT(NAME, name)}, { EACH_UNIT(NAME, shifted_##name) }                               \
    }
    static const acl_block_tile_fn kinds[][2][4] = {
        BOTH(nibbles), BOTH(bytes), BOTH(widened), {{EACH_UNIT(NAME, folded)}}};
    const form packed = t->panel->bits == 4 ? NIBBLES : BYTES;
    const form form = !t->is_widened ? packed : acl_folds_origin(t->panel) ? FOLDED : WIDENED;
    kinds[form][t->panel->zero_point_size > 0][(t->rows - 1) / UNIT_ROWS](t);
}
