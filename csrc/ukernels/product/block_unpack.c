/* Block-quantized panels as bytes or as floats, and the product of a few rows of floats with them.
 * Floats come from panels whose step is 4, where each lane is a column. */
#include "ukernels/product/block_terms.h"

enum { ROWS = 4 };

static void widen(const acl_block_panel *panel, int64_t blocks, const char *b, char *widened) {
    const int64_t width = panel->width, chunk = width * panel->step,
                  bytes = v_lanes() * sizeof(s32);
    const int64_t chunks = panel->block / 2 / panel->step;
    const int64_t sizes[] = {panel->scale_size, panel->zero_point_size};
    const vi32 low = vi_set(0x0f0f0f0f);
    for (int64_t block = 0; block < blocks; block++) {
        for (int kind = 0; kind < 2 && sizes[kind]; b += width * sizes[kind++])
            for (int64_t v = 0; v * v_lanes() < width; v++, widened += bytes)
                v_store(widened, load_terms(b, sizes[kind], v));
        for (int64_t i = 0; i < chunks; i++, b += chunk, widened += 2 * chunk)
            for (int64_t at = 0; at < chunk; at += bytes) {
                const vi32 both = vb_load_sums(b + at);
                vb_store_sums(widened + at, vi_and(both, low));
                vb_store_sums(widened + chunk + at, vi_and(vi_shift_right(both, 4), low));
            }
    }
}

/* Value `index` of each lane, less `offset`. Under the exponent that gives its lowest bit a weight
 * of one, a value is a float where it lies, so only the upper half of a lane needs a shift. */
ACL_INLINE vf32 value_of(vi32 word, int index, int bits, float offset) {
    const int shift = index * bits % 16;
    const vi32 half = index * bits < 16 ? word : vi_shift_right(word, 16);
    const vi32 field = vi_and(half, vi_set(((1 << bits) - 1) << shift));
    return v_sub(v_from_bits(vi_or(field, vi_set((127 + 23 - shift) << 23))),
                 v_set((float)(1 << (23 - shift)) + offset));
}

ACL_INLINE vf32 centered(vi32 word, int index, int bits, vf32 zero_points, bool has_zero_points) {
    return has_zero_points ? v_sub(value_of(word, index, bits, 0), zero_points)
                           : value_of(word, index, bits, (float)(1 << (bits - 1)));
}

ACL_INLINE vf32 zero_points_of(const acl_block_panel *panel, const char *header, int64_t vector) {
    if (!panel->zero_point_size) return v_set((float)(1 << (panel->bits - 1)));
    return load_terms(header + panel->width * panel->scale_size, panel->zero_point_size, vector);
}

ACL_INLINE void dequantize_bits(const acl_block_panel *panel, int64_t blocks, const char *b,
                                float *floats, int bits) {
    const int64_t width = panel->width, block = panel->block;
    for (; blocks; blocks--, b += acl_block_bytes(panel), floats += block * width) {
        fetch_ahead(b, acl_block_bytes(panel));
        for (int64_t v = 0; v * v_lanes() < width; v++) {
            const vf32 scales = load_terms(b, panel->scale_size, v);
            const vf32 zero_points = zero_points_of(panel, b, v);
            const s32 *words = (const s32 *)(b + acl_block_header_bytes(panel)) + v * v_lanes();
            float *to = floats + v * v_lanes();
            for (int64_t k = 0; k < block; k += 32 / bits, words += width) {
                const vi32 word = vb_load_sums(words);
                ACL_UNROLL
                for (int i = 0; i < 32 / bits; i++, to += width)
                    v_store(to, v_mul(centered(word, i, bits, zero_points, true), scales));
            }
        }
    }
}

static void dequantize(const acl_block_panel *panel, int64_t blocks, const char *b, char *floats) {
    if (panel->bits == 4)
        dequantize_bits(panel, blocks, b, (float *)floats, 4);
    else
        dequantize_bits(panel, blocks, b, (float *)floats, 8);
}

#define EACH_ROW(F) F(0) F(1) F(2) F(3)

/* Adds one block of a vector of columns to each row's totals, which are `width` floats apart.
 * Even and odd steps have their own sums, so that one row is not a single chain. */
ACL_INLINE void add_block(const acl_block_tile *t, const char *a, const char *header,
                          int64_t vector, float *totals, int rows, int bits, bool has_zero_points) {
    const acl_block_panel *panel = t->panel;
    const int64_t width = panel->width, block = panel->block, a_stride = t->a_stride;
    const vf32 zero_points = has_zero_points ? zero_points_of(panel, header, vector) : v_zero();
    const s32 *words = (const s32 *)(header + acl_block_header_bytes(panel)) + vector * v_lanes();
#define DECLARE(r) vf32 even##r = v_zero(), odd##r = v_zero();
    EACH_ROW(DECLARE)
    for (int64_t k = 0; k < block; k += 32 / bits, words += width) {
        const vi32 word = vb_load_sums(words);
        __builtin_prefetch((const char *)words + 2 * ACL_BLOCK_LOOKAHEAD);
        ACL_UNROLL
        for (int i = 0; i < 32 / bits; i += 2) {
            const vf32 first = centered(word, i, bits, zero_points, has_zero_points);
            const vf32 second = centered(word, i + 1, bits, zero_points, has_zero_points);
#define ADD(r)                                                                                     \
    if (r < rows) {                                                                                \
        const vquad quad = v_load_quad((const float *)(a + r * a_stride) + k + i / 4 * 4);         \
        even##r = v_fma_lane(first, quad, i % 4, even##r);                                         \
        odd##r = v_fma_lane(second, quad, i % 4 + 1, odd##r);                                      \
    }
            EACH_ROW(ADD)
        }
    }
    const vf32 scales = load_terms(header, panel->scale_size, vector);
#define SCALE(r)                                                                                   \
    if (r < rows)                                                                                  \
        v_store(totals + r * width,                                                                \
                v_fma(v_add(even##r, odd##r), scales, v_load(totals + r * width)));
    EACH_ROW(SCALE)
}

ACL_INLINE void multiply_rows(const acl_block_tile *t, int rows, int bits, bool has_zero_points) {
    enum { MOST_VECTORS = 4 }; /* In a panel of the fp32 tile. */
    const acl_block_panel *panel = t->panel;
    const int64_t width = panel->width, lanes = v_lanes(), block_bytes = acl_block_bytes(panel);
    const char *b = t->b;
    float totals[ROWS * MOST_VECTORS * V_MAX_LANES];
    for (int64_t column = 0; column < t->columns; column += width) {
        memset(totals, 0, rows * width * sizeof(float));
        for (int64_t block = 0; block < panel->blocks; block++, b += block_bytes) {
            fetch_ahead(b + ACL_BLOCK_LOOKAHEAD, acl_block_header_bytes(panel));
            for (int64_t v = 0; v * lanes < width; v++)
                add_block(t, t->a + block * panel->block * sizeof(float), b, v, totals + v * lanes,
                          rows, bits, has_zero_points);
        }
        for (int row = 0; row < rows; row++)
            for (int64_t x = 0; x < width; x += lanes)
                finish_vector(t, row, column + x, v_load(totals + row * width + x));
    }
}

#define DEFINE(r)                                                                                  \
    ACL_NOINLINE void gemv_rows_##r(const acl_block_tile *t) {                                     \
        const bool is_small = t->panel->bits == 4;                                                 \
        if (t->panel->zero_point_size)                                                             \
            is_small ? multiply_rows(t, r + 1, 4, true) : multiply_rows(t, r + 1, 8, true);        \
        else                                                                                       \
            is_small ? multiply_rows(t, r + 1, 4, false) : multiply_rows(t, r + 1, 8, false);      \
    }
EACH_ROW(DEFINE)

static void gemv(const acl_block_tile *t) {
#define NAME(r) gemv_rows_##r,
    static const acl_block_tile_fn by_rows[] = {EACH_ROW(NAME)};
    by_rows[t->rows - 1](t);
}

ACL_TABLE(ACL_ROW(qs8, block_widen, widen, .cost = 0.2f)
              ACL_ROW(fp32, block_dequantize, dequantize, .cost = 20.0f / V_MAX_LANES)
                  ACL_ROW(fp32, block_gemv, gemv, .cost = 4.0f / V_MAX_LANES, .tile_rows = ROWS));
