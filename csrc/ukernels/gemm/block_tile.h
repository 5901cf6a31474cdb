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

/* A lone row's units are so many distant panels: memory delivers four streams a fifth faster than
 * one (measured on Ice Lake). Arm has the registers for two. Once its sums are complete, such a row
 * is no longer paired. */
#if defined(__aarch64__)
enum { STREAMS = 2 };
#else
enum { STREAMS = 4 };
#endif

#if defined(ACL_TARGET_IS_sve)
enum { IS_SCALABLE = true };
#else
enum { IS_SCALABLE = false };
#endif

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

ACL_INLINE vi32 low_nibbles(vi32 x) {
    vi32 mask = vi_set(0x0f0f0f0f);
#if defined(ACL_TARGET_IS_sve)
    __asm__("" : "+w"(mask)); /* With an immediate, x would have to be copied first. */
#endif
    return vi_and(x, mask);
}

ACL_INLINE vf32 as_float(vi32 sum) {
    return ACL_SUMS_ARE_FLOATS ? v_sub(v_from_bits(sum), v_from_bits(vi_set(ACL_SUM_ORIGIN)))
                               : v_from_int(sum);
}

/* As fetch_ahead, but with no loop at any length of SVE, which serves from 256 bits. */
ACL_INLINE void fetch_vectors(const char *b, int count) {
    const int64_t bytes = v_lanes() * sizeof(s32);
    const int to_a_line = IS_SCALABLE ? 2 : ACL_CACHE_LINE / bytes;
    ACL_UNROLL
    for (int v = 0; v < count; v += to_a_line) fetch_ahead(b + v * bytes, 1);
}

ACL_INLINE vi32 load_weights(const char *run, int chunk, int vector, form form) {
    const int64_t bytes = v_lanes() * sizeof(s32);
    if (vector >= VECTORS || chunk >= 4 / UNIT_ROWS) return vi_set(0);
    if (form != NIBBLES) return vb_load_sums(run + (chunk * VECTORS + vector) * bytes);
    const vi32 both = vb_load_sums(run + (chunk / 2 * VECTORS + vector) * bytes);
    return chunk % 2 ? high_nibbles(both) : low_nibbles(both);
}

/* Scales or zero points, in the lanes of a sum. */
ACL_INLINE vf32 load_columns(const char *terms, int64_t size, int vector, form form,
                             bool is_paired) {
    if (form >= WIDENED || !is_paired) return load_terms(terms, form >= WIDENED ? 4 : size, vector);
    const vf32 x = load_terms(terms, size, vector / 2);
    return vector % 2 ? ON_HALVES(zip2, x, x) : ON_HALVES(zip1, x, x);
}

ACL_INLINE vi32 first_row_of(vi32 a, vi32 b) {
    return v_bits(ON_HALVES(uzp1, v_from_bits(a), v_from_bits(b)));
}

ACL_INLINE vf32 scaled(vi32 sum, const char *sum_of_a, vf32 scales, vf32 shifts,
                       bool has_zero_points) {
    const vf32 x = as_float(sum);
    if (!has_zero_points) return v_mul(x, scales);
    return v_mul(v_sub(x, v_mul(shifts, load_term(sum_of_a))), scales);
}

/* The same bits in one step: the origin cancels exactly, and only sum * scale is rounded. */
ACL_INLINE vf32 scaled_and_folded(vi32 sum, vf32 scales, const char *folded, int vector) {
    return v_fma(v_from_bits(sum), scales, load_own(folded + vector * v_lanes() * sizeof(float)));
}

/* Two neighbouring sums of a unit. */
ACL_INLINE void finish_two(const acl_block_tile *t, int unit, int64_t column, vf32 a, vf32 b,
                           bool is_paired) {
    if (is_paired) {
        finish_vector(t, 2 * unit, column, ON_HALVES(uzp1, a, b));
        finish_vector(t, 2 * unit + 1, column, ON_HALVES(uzp2, a, b));
    } else {
        finish_vector(t, unit, column, a);
        if (VECTORS > 1) finish_vector(t, unit, column + v_lanes(), b);
    }
}

/* Or GCC for Arm pairs the loads of two phases, and then spills or copies sums. */
ACL_INLINE void keep_phases_apart(int units, bool is_lone, int phase) {
    if (is_lone ? ACL_SUMS_ARE_FLOATS && phase % 2 == 0 : PAIRS && units > 2)
        __asm__ volatile("" ::: "memory");
}

/* SVE vectors cannot sit in arrays, so the sums have names. The unused ones vanish. */
#define EACH_UNIT(F, x...) F(0, ##x) F(1, ##x) F(2, ##x) F(3, ##x)
#define EACH_VECTOR(F, x...) F(0, ##x) F(1, ##x) F(2, ##x) F(3, ##x)
#define IS_USED(v, u) (u < units && v < VECTORS)

/* Over the columns from `first` to `end`. A lone row's further units take as many columns each.
 * If it `is_short`, so are the blocks, and scales that are not widened are fp16. */
ACL_INLINE void multiply_units(const acl_block_tile *t, int units, form form, bool has_zero_points,
                               bool is_lone, bool is_short, int64_t first, int64_t end) {
    const acl_block_panel *panel = t->panel;
    const bool is_paired = PAIRS && !is_lone;
    const int totals = is_paired ? VECTORS : VECTORS / UNIT_ROWS, row_units = is_lone ? 1 : units;
    const int64_t width = VECTORS / UNIT_ROWS * v_lanes();
    const int run_vectors = VECTORS / UNIT_ROWS * (form == NIBBLES ? 2 : 4);
    const int64_t run_bytes = run_vectors * v_lanes() * sizeof(s32);
    const int64_t scale_size = form >= WIDENED ? 4 * UNIT_ROWS : is_short ? 2 : panel->scale_size;
    const int64_t second_size = form >= WIDENED ? scale_size : panel->zero_point_size;
    const int64_t header_bytes =
        width * (scale_size + (has_zero_points || form == FOLDED) * second_size);
    const int64_t term_bytes = acl_unit_term_bytes(has_zero_points), runs = panel->block / ACL_RUN;
    const int64_t panel_bytes = panel->blocks * (header_bytes + runs * run_bytes);
    const int64_t apart = is_lone ? (end - first) / width * panel_bytes : 0;
    const int64_t prefetch_step = t->prefetch_step;
    const vf32 middle = v_set(form == BYTES ? 128 : 8);
    const char *b = t->b + first / width * panel_bytes, *prefetch = t->prefetch;
#define ROW(u) (is_lone ? 0 : u)
#define FETCH(u, count)                                                                            \
    if (form < WIDENED && u < (is_lone ? units : 1)) fetch_vectors(b + u * apart, count);
    for (int64_t column = first; column < end; column += width) {
        const char *a = t->a;
#define DECLARE(v, u) vf32 total##u##v = v_zero();
#define DECLARE_UNIT(u) EACH_VECTOR(DECLARE, u)
        EACH_UNIT(DECLARE_UNIT)
        int64_t blocks_left = panel->blocks;
        do {
            const char *const terms = a, *const header = b, *const second = b + width * scale_size;
            if (form >= WIDENED) __builtin_prefetch(prefetch, 0, 2), prefetch += prefetch_step;
            EACH_UNIT(FETCH, VECTORS / UNIT_ROWS * (1 + has_zero_points))
            a += row_units * term_bytes, b += header_bytes;
#define TERM(u, which) (terms + ROW(u) * term_bytes + which * ACL_TERM_BYTES)
#define START(v, u)                                                                                \
    vi32 sum##u##v = IS_USED(v, u) ? v_bits(load_own_term(TERM(u, ACL_TERM_START))) : vi_set(0);
#define START_UNIT(u) EACH_VECTOR(START, u)
            EACH_UNIT(START_UNIT)
/* Units that share their weights load them once, as the compiler sees that they are the same. */
#define WEIGHTS(chunk, v, u) load_weights(b + u * apart, chunk, v, form)
#define ADD(v, u)                                                                                  \
    if (IS_USED(v, u))                                                                             \
        sum##u##v =                                                                                \
            add_run(sum##u##v, a + ROW(u) * UNIT_ROWS * ACL_RUN, WEIGHTS(0, v, u),                 \
                    WEIGHTS(1, v, u), WEIGHTS(2, v, u), WEIGHTS(3, v, u), phase, form != BYTES);
#define ADD_UNIT(u) EACH_VECTOR(ADD, u)
#define ADD_RUN()                                                                                  \
    EACH_UNIT(FETCH, run_vectors)                                                                  \
    ACL_UNROLL                                                                                     \
    for (int phase = 0; phase < PHASES; phase++) {                                                 \
        keep_phases_apart(units, is_lone, phase);                                                  \
        EACH_UNIT(ADD_UNIT)                                                                        \
    }                                                                                              \
    a += row_units * UNIT_ROWS * ACL_RUN, b += run_bytes
            if (is_short) {
                ADD_RUN();
                ADD_RUN();
            } else {
                int64_t runs_left = runs;
#pragma GCC unroll 1
                do {
                    ADD_RUN();
                } while (--runs_left);
            }
#define UNPAIR(u)                                                                                  \
    sum##u##0 = first_row_of(sum##u##0, sum##u##1), sum##u##1 = first_row_of(sum##u##2, sum##u##3);
            if (PAIRS && is_lone) {
                EACH_UNIT(UNPAIR)
            }
#define SCALE(v, u)                                                                                \
    if (u < units && v < totals) {                                                                 \
        const vf32 scales = load_columns(header + u * apart, scale_size, v, form, is_paired);      \
        const vf32 shifts =                                                                        \
            has_zero_points                                                                        \
                ? v_sub(load_columns(second + u * apart, second_size, v, form, is_paired), middle) \
                : v_zero();                                                                        \
        const vf32 x = form == FOLDED ? scaled_and_folded(sum##u##v, scales, second, v)            \
                                      : scaled(sum##u##v, TERM(u, ACL_TERM_SUM), scales, shifts,   \
                                               has_zero_points);                                   \
        total##u##v = v_add(total##u##v, v_mul(x, load_term(TERM(u, ACL_TERM_SCALE))));            \
    }
#define SCALE_UNIT(u) EACH_VECTOR(SCALE, u)
            EACH_UNIT(SCALE_UNIT)
        } while (--blocks_left);
#define FINISH(u)                                                                                  \
    if (u < units)                                                                                 \
        finish_two(t, ROW(u), column + is_lone * u * (end - first), total##u##0, total##u##1,      \
                   is_paired);                                                                     \
    if (u < units && totals > 2)                                                                   \
        finish_two(t, u, column + v_lanes(), total##u##2, total##u##3, true);
        EACH_UNIT(FINISH)
    }
}

ACL_INLINE void multiply_rows(const acl_block_tile *t, int units, form form, bool has_zero_points) {
    int64_t done = 0;
    if (units == 1 && form < WIDENED && t->rows == 1) {
        const int64_t width = VECTORS / UNIT_ROWS * v_lanes();
        const int64_t each = t->columns / (STREAMS * width) * width;
        if (t->panel->block == ACL_SHORT_BLOCK && t->panel->scale_size == sizeof(fp16))
            multiply_units(t, STREAMS, form, has_zero_points, true, true, 0, each);
        else
            multiply_units(t, STREAMS, form, has_zero_points, true, false, 0, each);
        done = STREAMS * each;
    }
    multiply_units(t, units, form, has_zero_points, false, false, done, t->columns);
}

/* Separate functions, so that each gets the registers to itself. */
#define DEFINE(u, name, form, has_zero_points)                                                     \
    ACL_NOINLINE void name##_##u(const acl_block_tile *t) {                                        \
        if (u < UNITS && (form != FOLDED || ACL_SUMS_ARE_FLOATS))                                  \
            multiply_rows(t, u + 1, form, has_zero_points);                                        \
    }
#define DEFINE_BOTH(u, name, form)                                                                 \
    DEFINE(u, name, form, false) DEFINE(u, shifted_##name, form, true)
EACH_UNIT(DEFINE_BOTH, nibbles, NIBBLES)
EACH_UNIT(DEFINE_BOTH, bytes, BYTES)
EACH_UNIT(DEFINE_BOTH, widened, WIDENED)
EACH_UNIT(DEFINE, folded, FOLDED, false)

/* Not for SVE, where GCC would copy sums between the runs. */
ACL_NOINLINE void short_widened(const acl_block_tile *t) {
    if (!IS_SCALABLE) multiply_units(t, UNITS, WIDENED, false, false, true, 0, t->columns);
}

ACL_NOINLINE void short_folded(const acl_block_tile *t) {
    if (!IS_SCALABLE && ACL_SUMS_ARE_FLOATS)
        multiply_units(t, UNITS, FOLDED, false, false, true, 0, t->columns);
}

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
    const bool has_zero_points = t->panel->zero_point_size;
    const int64_t units = acl_ceil_div(t->rows, UNIT_ROWS);
    if (!IS_SCALABLE && t->is_widened && units == UNITS && !has_zero_points &&
        t->panel->block == ACL_SHORT_BLOCK)
        (form == FOLDED ? short_folded : short_widened)(t);
    else
        kinds[form][has_zero_points][units - 1](t);
}
