/* Rounds rows to int8, block by block. With m the block's largest magnitude, and at least 2^-100,
 * a value becomes rint(x * (127 / m)) and the scale is m / 127. If m is not finite the scale is
 * NaN.
 */
#include "loops/block_gemm.h"
#include "simd/runs.h"

/* The bits of 2^-100. Below it, 127 / m could overflow and the scale be subnormal. */
enum { LEAST_RANGE = (127 - 100) << 23 };

static const u8 IN_ORDER[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static const u8 BY_FOURS[] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
static const u8 BY_EIGHTS[] = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};

typedef union {
    int32_t bits;
    float value;
} term;

ACL_INLINE void store_term(char *terms, int which, term x, int unit_rows) {
    const int copies = ACL_TERM_BYTES / 4 / unit_rows;
    ACL_UNROLL
    for (int i = 0; i < copies; i++) ((s32 *)(terms + which * ACL_TERM_BYTES))[i] = x.bits;
}

ACL_INLINE term range_of(const float *x, int64_t block) {
    vrun largest = r_zero();
    for (int64_t k = 0; k < block; k += ACL_RUN) largest = r_widen_range(largest, x + k);
    return (term){(int32_t)acl_max(r_largest(largest), LEAST_RANGE)};
}

/* A few blocks of a row. The ranges come first, since each ends in a long chain of steps that can
 * then overlap the next one's. */
enum { BATCH = 16 };

ACL_INLINE void round_blocks(const acl_block_panel *panel, const float *x, int64_t count,
                             char *rounded, int64_t row, int64_t units, int64_t block,
                             int unit_rows) {
    const bool has_zero_points = panel->zero_point_size;
    const u8 *order = panel->bits == 8 ? IN_ORDER : unit_rows == 1 ? BY_FOURS : BY_EIGHTS;
    /* The middle of the range, as it is stored. The start of a sum takes it off every weight. */
    const int32_t middle = panel->bits == 4 ? 8 : 128 - (int32_t)panel->flip;
    const int64_t term_bytes = acl_unit_term_bytes(has_zero_points);
    const int64_t unit = row / unit_rows, half = row % unit_rows * 8;
    float ranges[BATCH], factors[BATCH], scales[BATCH];
    for (int64_t i = 0; i < BATCH; i++) ranges[i] = 1;
    for (int64_t i = 0; i < count; i++) ranges[i] = range_of(x + i * block, block).value;
    ACL_VECTORIZE
    for (int64_t i = 0; i < BATCH; i++) {
        factors[i] = 127 / ranges[i];
        scales[i] = ranges[i] / 127 + (ranges[i] - ranges[i]);
    }
    for (int64_t i = 0; i < count; i++) {
        char *const terms = rounded + unit * term_bytes + half;
        rounded += units * term_bytes;
        vrun sums = r_zero();
        for (int64_t k = 0; k < block; k += ACL_RUN, x += ACL_RUN) {
            const vbytes16 bytes = r_shuffle(r_round(x, factors[i], &sums), order);
            char *const run = rounded + unit * unit_rows * ACL_RUN + half;
            memcpy(run, &bytes, ACL_RUN / unit_rows);
            if (unit_rows == 2) memcpy(run + ACL_RUN, (const char *)&bytes + 8, 8);
            rounded += units * unit_rows * ACL_RUN;
        }
        const int32_t sum = r_total(sums);
        /* Unsigned, since a block that is not finite has any sum. */
        const uint32_t start = ACL_SUM_ORIGIN - (uint32_t)middle * (uint32_t)sum;
        store_term(terms, ACL_TERM_START, (term){(int32_t)start}, unit_rows);
        store_term(terms, ACL_TERM_SCALE, (term){.value = scales[i]}, unit_rows);
        if (has_zero_points)
            store_term(terms, ACL_TERM_SUM, (term){.value = (float)sum}, unit_rows);
    }
}

ACL_INLINE void round_units(const acl_block_rounding *r, int64_t block, int unit_rows) {
    const acl_block_panel panel = *r->panel;
    const int64_t units = acl_ceil_div(r->rows, unit_rows), whole = panel.depth / block;
    const int64_t block_bytes =
        units * (acl_unit_term_bytes(panel.zero_point_size) + unit_rows * block);
    float last[ACL_LONGEST_BLOCK];
    for (int64_t row = 0; row < units * unit_rows; row++) {
        const float *source = (const float *)(r->source + acl_min(row, r->rows - 1) * r->stride);
        for (int64_t first = 0, count; first < panel.blocks; first += count) {
            const float *x = source + first * block;
            count = acl_min(BATCH, whole - first);
            if (!count) {
                memset(last, 0, block * sizeof(float));
                x = memcpy(last, x, (panel.depth - first * block) * sizeof(float)), count = 1;
            }
            round_blocks(&panel, x, count, r->rounded + first * block_bytes, row, units, block,
                         unit_rows);
        }
    }
}

ACL_INLINE void round_any_block(const acl_block_rounding *r, int unit_rows) {
    if (r->panel->block == ACL_SHORT_BLOCK)
        round_units(r, ACL_SHORT_BLOCK, unit_rows);
    else
        round_units(r, r->panel->block, unit_rows);
}

static void round_rows(const acl_block_rounding *r) {
    if (ACL_TERM_BYTES == 16 && r->pairs_rows)
        round_any_block(r, 2);
    else
        round_any_block(r, 1);
}

ACL_TABLE(ACL_ROW(fp32, block_round, round_rows, .cost = 5));
