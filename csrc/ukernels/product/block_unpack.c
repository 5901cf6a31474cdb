/* Block-quantized panels as bytes or as floats, and the product of a few rows of floats with them.
 * Floats come from panels whose step is 4, where each lane is a column. */
#include "ukernels/product/block_terms.h"

/* No panel is wider than the fp32 tile's. */
enum { ROWS = 4, MOST_COLUMNS = 4 * V_MAX_LANES };

ACL_INLINE char *widen_terms(int vectors, int step, const char *terms, int64_t size, float factor,
                             char *widened) {
    const int64_t bytes = v_lanes() * sizeof(float);
    ACL_UNROLL
    for (int v = 0; v < vectors; v++, widened += bytes) {
        const vf32 x = v_mul(load_terms(terms, size, v), v_set(factor));
        if (step == 4) {
            v_store(widened, x);
        } else {
            v_store(widened, ON_HALVES(zip1, x, x));
            v_store(widened += bytes, ON_HALVES(zip2, x, x));
        }
    }
    return widened;
}

/* For each lane of a chunk, 128 + 8 - its column's zero point, in all four bytes. */
ACL_INLINE void spread_lifts(const acl_block_panel *panel, const char *zero_points,
                             uint32_t *lifts) {
    int32_t whole[MOST_COLUMNS];
    for (int64_t v = 0; v * v_lanes() < panel->width; v++)
        vb_store_sums(whole + v * v_lanes(), vb_whole(load_terms(zero_points, sizeof(fp16), v)));
    for (int64_t lane = 0; lane < panel->width * panel->step / 4; lane++)
        lifts[lane] = (uint32_t)(128 + 8 - whole[lane >> (panel->step == 8)]) * 0x01010101;
}

/* No byte carries into the next, and the last step makes each a signed one. */
ACL_INLINE vi32 lifted(vi32 nibbles, const char *lifts) {
    const vi32 bytes = vi_and(nibbles, vi_set(0x0f0f0f0f));
    return lifts ? vi_xor(vi_add(bytes, vb_load_sums(lifts)), vi_set(INT32_MIN | 0x808080)) : bytes;
}

/* A chunk is so many vectors. */
ACL_INLINE void widen_chunks(int vectors, const char *b, int64_t chunks, const char *lifts,
                             char *widened) {
    const int64_t bytes = v_lanes() * sizeof(s32), chunk = vectors * bytes;
#pragma GCC unroll 4
    for (; chunks; chunks--, b += chunk, widened += 2 * chunk) {
        ACL_UNROLL
        for (int v = 0; v < vectors; v++) {
            const vi32 both = vb_load_sums(b + v * bytes);
            const char *own = lifts ? lifts + v * bytes : NULL;
            vb_store_sums(widened + v * bytes, lifted(both, own));
            vb_store_sums(widened + chunk + v * bytes, lifted(vi_shift_right(both, 4), own));
        }
    }
}

/* The panel is so many vectors wide. */
ACL_INLINE void widen_blocks(int vectors, int step, acl_block_panel panel, int64_t blocks,
                             const char *b, char *widened) {
    panel.width = vectors * v_lanes(), panel.step = step;
    const acl_block_panel wide = acl_widened_panel(panel);
    const int64_t chunk = panel.width * step, chunks = panel.block / 2 / step;
    uint32_t lifts[MOST_COLUMNS];
    for (; blocks; blocks--, b += chunks * chunk, widened += 2 * chunks * chunk) {
        const char *scales = b, *zero_points = b + panel.width * panel.scale_size;
        b += acl_block_header_bytes(&panel);
        widened = widen_terms(vectors, step, scales, panel.scale_size, 1, widened);
        if (acl_folds_origin(&wide))
            widened = widen_terms(vectors, step, scales, sizeof(fp16), -0x1.8p23f, widened);
        if (wide.zero_point_size)
            widened = widen_terms(vectors, step, zero_points, panel.zero_point_size, 1, widened);
        if (wide.zero_point_size == panel.zero_point_size) {
            widen_chunks(vectors * step / 4, b, chunks, NULL, widened);
        } else {
            spread_lifts(&panel, zero_points, lifts);
            widen_chunks(vectors * step / 4, b, chunks, (const char *)lifts, widened);
        }
    }
}

/* The usual panel has short blocks, scales of fp16 and no zero points. */
ACL_INLINE void widen_any_blocks(int vectors, int step, const acl_block_panel *panel,
                                 int64_t blocks, const char *b, char *widened) {
    const acl_block_panel usual = {.block = ACL_SHORT_BLOCK, .scale_size = sizeof(fp16)};
    if (panel->block == usual.block && panel->scale_size == usual.scale_size &&
        !panel->zero_point_size)
        widen_blocks(vectors, step, usual, blocks, b, widened);
    else
        widen_blocks(vectors, step, *panel, blocks, b, widened);
}

/* The tiles have panels of these three shapes. */
static void widen(const acl_block_panel *panel, int64_t blocks, const char *b, char *widened) {
    if (panel->step == 8)
        widen_any_blocks(2, 8, panel, blocks, b, widened);
    else if (panel->width == v_lanes())
        widen_any_blocks(1, 4, panel, blocks, b, widened);
    else
        widen_any_blocks(2, 4, panel, blocks, b, widened);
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
    const int per_word = 32 / bits;
    for (; blocks; blocks--, b += acl_block_bytes(panel), floats += block * width) {
        fetch_ahead(b, acl_block_bytes(panel));
        for (int64_t v = 0; v * v_lanes() < width; v++) {
            const vf32 scales = load_terms(b, panel->scale_size, v);
            const vf32 zero_points = zero_points_of(panel, b, v);
            const s32 *words = (const s32 *)(b + acl_block_header_bytes(panel)) + v * v_lanes();
            float *to = floats + v * v_lanes();
            for (int64_t k = 0; k < block; k += per_word, words += width) {
                const vi32 word = vb_load_sums(words);
                ACL_UNROLL
                for (int i = 0; i < per_word; i++, to += width)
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
    const int per_word = 32 / bits;
    const vf32 zero_points = has_zero_points ? zero_points_of(panel, header, vector) : v_zero();
    const s32 *words = (const s32 *)(header + acl_block_header_bytes(panel)) + vector * v_lanes();
#define DECLARE(r) vf32 even##r = v_zero(), odd##r = v_zero();
    EACH_ROW(DECLARE)
    for (int64_t k = 0; k < block; k += per_word, words += width) {
        const vi32 word = vb_load_sums(words);
        __builtin_prefetch((const char *)words + 2 * ACL_BLOCK_LOOKAHEAD);
        ACL_UNROLL
        for (int i = 0; i < per_word; i += 2) {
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
    const acl_block_panel *panel = t->panel;
    const int64_t width = panel->width, lanes = v_lanes(), block_bytes = acl_block_bytes(panel);
    const char *b = t->b;
    float totals[ROWS * MOST_COLUMNS];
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
