/* The fp32 and int8 tiles on SME2's outer products.
 *
 * They read the panels of the vector tiles, so weights are packed once for products of any height.
 * A step of depth is a 32-bit word of each row and column: a float, or four bytes. The four tiles
 * of ZA hold a block of 2 x 2 squares, and a square's side is a vector, up to 16 lanes.
 *
 * p0 covers a side, p1 and p2 the block's left and right columns, and p3 and pn8 everything. z28 to
 * z31 hold the scalars of the epilogue. */
#include "loops/tile.h"
#include "simd/streaming.h"

enum { ROWS = ACL_MAX_STREAMING_ROWS, LONGEST_SIDE = ROWS / 2, WORD = 4 };
/* Floats can only be handled as their bits here. */
enum { ONE = 0x3F800000, PLUS_INFINITY = 0x7F800000, MINUS_INFINITY = -0x800000 };

typedef struct {
    const acl_tile *tile;
    bool is_integer;
    int64_t side, words; /* The words are those of one tap. */
    int64_t row, rows;   /* The strip of at most two sides that is in hand. */
    bool scales, raises, lowers;
} strip;

ACL_INLINE int32_t bits_of(const void *number) {
    int32_t bits;
    __builtin_memcpy(&bits, number, sizeof bits);
    return bits;
}

/* The strip's upper or lower half, as [step][side]. */
ACL_INLINE char *transposed(const strip *s, int half) {
    return s->tile->transposed + half * s->tile->taps * s->words * s->side * WORD;
}

/* Rows of a go into ZA across, and come out downwards. Rows past the last keep what ZA held, which
 * only reaches sums that are never stored. */
ACL_INLINE void transpose_strip(const strip *s) {
    const char *const *a = s->tile->a + s->row;
    char *upper = transposed(s, 0), *lower = transposed(s, 1);
    for (int64_t tap = 0; tap < s->tile->taps; tap++, a += ROWS) {
        for (int64_t k = 0; k < s->words; k += s->side) {
            const int64_t count = acl_min(s->side, s->words - k);
            SME_DO("whilelt p1.s, xzr, %0", "r"(count));
#define LOAD_ROW(za, i, row)                                                                       \
    SME_DO("mov w12, %w0\n ld1w {" za "h.s[w12, 0]}, p1/z, [%1, %2, lsl #2]", "r"(i), "r"(row),    \
           "r"(k))
            for (int64_t i = 0; i < acl_min(s->side, s->rows); i++) LOAD_ROW("za0", i, a[i]);
            for (int64_t i = s->side; i < s->rows; i++) LOAD_ROW("za1", i - s->side, a[i]);
            for (int64_t i = 0; i < count; i++, upper += s->side * WORD, lower += s->side * WORD)
                SME_DO("mov w12, %w0\n"
                       "st1w {za0v.s[w12, 0]}, p0, [%1]\n st1w {za1v.s[w12, 0]}, p0, [%2]",
                       "r"(i), "r"(upper), "r"(lower));
        }
    }
}

#define FOUR_PRODUCTS(op, size, upper, lower, left, right)                                         \
    op " za0.s, p3/m, p3/m, " upper size ", " left size "\n" op " za1.s, p3/m, p3/m, " upper size  \
       ", " right size "\n" op " za2.s, p3/m, p3/m, " lower size ", " left size "\n" op            \
       " za3.s, p3/m, p3/m, " lower size ", " right size
#define ADD_PRODUCTS(is_integer, ...)                                                              \
    do {                                                                                           \
        if (is_integer)                                                                            \
            SME_DO(FOUR_PRODUCTS("smopa", ".b", __VA_ARGS__));                                     \
        else                                                                                       \
            SME_DO(FOUR_PRODUCTS("fmopa", ".s", __VA_ARGS__));                                     \
    } while (0)

/* Loads z0 and z1 from a row of the block's columns. */
ACL_INLINE void load_columns(const strip *s, const char *row) {
    SME_DO("ld1w {z0.s}, p1/z, [%0]\n ld1w {z1.s}, p2/z, [%0, %1, lsl #2]", "r"(row), "r"(s->side));
}

ACL_INLINE void start_sums(const strip *s, int64_t column) {
    SME_DO("zero {za}");
    if (!s->tile->epilogue.bias) return;
    load_columns(s, (const char *)s->tile->epilogue.bias + column * WORD);
    if (s->is_integer) {
        SME_DO("addha za0.s, p3/m, p3/m, z0.s\n addha za1.s, p3/m, p3/m, z1.s\n"
               "addha za2.s, p3/m, p3/m, z0.s\n addha za3.s, p3/m, p3/m, z1.s");
    } else {
        SME_DO("fmov z2.s, #1.0");
        ADD_PRODUCTS(false, "z2", "z2", "z0", "z1");
    }
}

ACL_INLINE const char *column_of_b(const acl_tile *t, int64_t column) {
    return t->b + column / t->panel_width * t->panel_stride + column % t->panel_width * WORD;
}

ACL_INLINE void add_products(const strip *s, int64_t column) {
    const acl_tile *t = s->tile;
    const char *upper = transposed(s, 0), *lower = transposed(s, 1), *left = column_of_b(t, column);
    const char *right = column + s->side < t->columns ? column_of_b(t, column + s->side) : left;
    const int64_t end = t->taps * s->words * s->side;
    int64_t i = 0;
    /* At 512 bits a step of NEON's panel is one vector, and so one load takes four steps. */
    if (t->panel_width == s->side && sme_lanes() == s->side) {
        for (; i + 4 * s->side <= end; i += 4 * s->side) {
            SME_DO("ld1w {z0.s-z3.s}, pn8/z, [%0, %4, lsl #2]\n"
                   "ld1w {z8.s-z11.s}, pn8/z, [%2, %4, lsl #2]\n"
                   "ld1w {z12.s-z15.s}, pn8/z, [%3, %4, lsl #2]\n"
                   "ld1w {z4.s-z7.s}, pn8/z, [%1, %4, lsl #2]",
                   "r"(upper), "r"(lower), "r"(left), "r"(right), "r"(i));
            ADD_PRODUCTS(s->is_integer, "z0", "z4", "z8", "z12");
            ADD_PRODUCTS(s->is_integer, "z1", "z5", "z9", "z13");
            ADD_PRODUCTS(s->is_integer, "z2", "z6", "z10", "z14");
            ADD_PRODUCTS(s->is_integer, "z3", "z7", "z11", "z15");
        }
    }
    for (int64_t j = i; i < end; i += s->side, j += t->panel_width) {
        SME_DO("ld1w {z0.s}, p0/z, [%0, %4, lsl #2]\n ld1w {z4.s}, p0/z, [%1, %4, lsl #2]\n"
               "ld1w {z8.s}, p0/z, [%2, %5, lsl #2]\n ld1w {z12.s}, p0/z, [%3, %5, lsl #2]",
               "r"(upper), "r"(lower), "r"(left), "r"(right), "r"(i), "r"(j));
        ADD_PRODUCTS(s->is_integer, "z0", "z4", "z8", "z12");
    }
}

/* Finishes and stores the row of sums that is in z2 and z3. */
ACL_INLINE void store_row(const strip *s, int64_t row, int64_t column) {
    const acl_epilogue *e = &s->tile->epilogue;
    if (s->scales) SME_DO("fmul z2.s, z2.s, z28.s\n fmul z3.s, z3.s, z28.s");
    if (!s->is_integer && e->addend) {
        load_columns(s, (const char *)e->addend + row * e->addend_stride + column * WORD);
        SME_DO("fmla z2.s, p1/m, z0.s, z29.s\n fmla z3.s, p2/m, z1.s, z29.s");
    }
    if (s->raises) SME_DO("fmax z2.s, p1/m, z2.s, z30.s\n fmax z3.s, p2/m, z3.s, z30.s");
    if (s->lowers) SME_DO("fmin z2.s, p1/m, z2.s, z31.s\n fmin z3.s, p2/m, z3.s, z31.s");
    SME_DO("st1w {z2.s}, p1, [%0]\n st1w {z3.s}, p2, [%0, %1, lsl #2]",
           "r"(s->tile->c + row * s->tile->c_stride + column * WORD), "r"(s->side));
}

ACL_INLINE void multiply_block(const strip *s, int64_t column) {
    SME_DO("whilelt p1.s, xzr, %0\n whilelt p2.s, xzr, %1",
           "r"(acl_min(s->side, s->tile->columns - column)),
           "r"(acl_min(s->side, s->tile->columns - column - s->side)));
    start_sums(s, column);
    add_products(s, column);
#define TAKE_ROW(left, right, i)                                                                   \
    SME_DO("mov w12, %w0\n mova z2.s, p3/m, " left "h.s[w12, 0]\n"                                 \
           "mova z3.s, p3/m, " right "h.s[w12, 0]",                                                \
           "r"(i))
    for (int64_t i = 0; i < s->rows; i++) {
        if (i < s->side)
            TAKE_ROW("za0", "za1", i);
        else
            TAKE_ROW("za2", "za3", i - s->side);
        store_row(s, s->row + i, column);
    }
}

ACL_INLINE void multiply(const acl_tile *t, bool is_integer) {
    const acl_epilogue *e = &t->epilogue;
    strip s = {
        .tile = t,
        .is_integer = is_integer,
        .side = acl_min(sme_lanes(), LONGEST_SIDE),
        .words = is_integer ? t->depth / WORD : t->depth,
        .scales = !is_integer && bits_of(&e->alpha) != ONE,
        .raises = !is_integer && bits_of(&e->low) != MINUS_INFINITY,
        .lowers = !is_integer && bits_of(&e->high) != PLUS_INFINITY,
    };
    sme_caller caller;
    sme_start(&caller);
    SME_DO("whilelt p0.s, xzr, %0\n ptrue p3.b\n ptrue pn8.s", "r"(s.side));
    SME_DO("mov z28.s, %w0\n mov z29.s, %w1\n mov z30.s, %w2\n mov z31.s, %w3",
           "r"(bits_of(&e->alpha)), "r"(bits_of(&e->beta)), "r"(bits_of(&e->low)),
           "r"(bits_of(&e->high)));
    for (s.row = 0; s.row < t->rows; s.row += s.rows) {
        s.rows = acl_min(2 * s.side, t->rows - s.row);
        transpose_strip(&s);
        for (int64_t column = 0; column < t->columns; column += 2 * s.side)
            multiply_block(&s, column);
    }
    sme_stop(&caller);
}

static void gemm_fp32(const acl_tile *tile) { multiply(tile, false); }
static void qgemm(const acl_tile *tile) { multiply(tile, true); }

/* The costs are estimates, for a unit that several cores share. Where such a tile is asked for by
 * name, its panels are as wide as NEON's. */
#define ROW(type, function, ...)                                                                   \
    ACL_ROW(type, gemm, function, .tile_rows = ROWS, .tile_vectors = 4, __VA_ARGS__)
ACL_TABLE(ROW(fp32, gemm_fp32, .cost = 0.1f, .left_size = WORD)
              ROW(qs8, qgemm, .cost = 0.05f, .left_size = 1, .depth_step = WORD));
