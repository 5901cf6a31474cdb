/* Resizing uint8 in fixed point. Rows are filtered two at a time, which halves the table reads. */
#include "loops/scale.h"
#include "simd/words.h"

/* The bytes that close up two groups of 1, 2 or 3 words in each segment. */
#define TWICE(...) {__VA_ARGS__, __VA_ARGS__}
static const u8 CLOSING[3][32] = {
    TWICE(0, 1, 8, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
    TWICE(0, 1, 2, 3, 8, 9, 10, 11, 0, 0, 0, 0, 0, 0, 0, 0),
    TWICE(0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13, 0, 0, 0, 0),
};

typedef struct {
    const u8 *src[2];
    int16_t *dst[2];
} row_pair;

/* Adds one or two pairs of taps from a single load of each group. */
ACL_INLINE void add_steps(int count, vpairs sums[2][2], row_pair rows, int64_t start,
                          const int64_t *at, const u8 *shuffles, const int16_t *weights,
                          int64_t advance) {
    ACL_UNROLL
    for (int v = 0; v < 2; v++) {
        const vwords first = w_load(shuffles + 2 * W_LANES * v);
        const vwords second = w_add_to_bytes(first, (u8)advance);
        ACL_UNROLL
        for (int r = 0; r < 2; r++) {
            const vwords x = w_gather(rows.src[r] + start, at + W_SEGMENTS * v);
            sums[r][v] =
                w_add_pairs(sums[r][v], w_shuffle(x, first), w_load(weights + W_LANES * v));
            if (count == 2)
                sums[r][v] = w_add_pairs(sums[r][v], w_shuffle(x, second),
                                         w_load(weights + 32 + W_LANES * v));
        }
    }
}

ACL_INLINE void filter_groups(const acl_scale_band *b, int64_t steps, bool is_full, row_pair rows,
                              int64_t first, int64_t end) {
    const acl_fixed_scale f = b->params->chosen.fixed;
    const int64_t advance = (b->params->chosen.vertical_first ? 4 : 2) * b->params->channels;
    const int64_t size = is_full ? 4 : f.group_size;
    const int64_t *const offsets = (const int64_t *)b->columns;
    const u8 *const shuffles = b->shuffles;
    const int16_t *const table = b->column_weights;
    const bool is_deep = f.is_deep;
    const vwords closing = w_load(CLOSING[is_full ? 0 : size - 1]);
    for (int64_t g = first; g < end; g += 2 * W_SEGMENTS) {
        const int16_t *weights = table + ((g & -4) * steps + (W_SEGMENTS == 1 ? g & 3 : 0)) * 8;
        int64_t at[2 * W_SEGMENTS];
        for (int i = 0; i < 2 * W_SEGMENTS; i++) at[i] = offsets[g + i];
        vpairs sums[2][2];
        sums[0][0] = sums[0][1] = sums[1][0] = sums[1][1] = w_start_pairs(f.horizontal_shift);
        int64_t step = 0;
        for (; is_deep && step + 2 <= steps; step += 2, weights += 64)
            add_steps(2, sums, rows, step * advance, at, shuffles + 16 * g, weights, advance);
        for (; step < steps; step++, weights += 32)
            add_steps(1, sums, rows, step * advance, at, shuffles + 16 * g, weights, advance);
        ACL_UNROLL
        for (int r = 0; r < 2; r++) {
            const vwords words = w_narrow_pairs(sums[r][0], sums[r][1], f.horizontal_shift);
            if (is_full)
                w_store(rows.dst[r] + g * 4, words);
            else
                w_scatter(rows.dst[r] + g * size, 2 * size, w_shuffle(words, closing));
        }
    }
}

ACL_NOINLINE void filter_some_groups(const acl_scale_band *b, const row_pair *rows, int64_t first,
                                     int64_t end) {
    const int64_t steps = b->params->chosen.horizontal_taps / 2;
    const bool is_full = b->params->chosen.fixed.group_size == 4;
    if (steps == 1 && is_full)
        filter_groups(b, 1, true, *rows, first, end);
    else if (steps == 1)
        filter_groups(b, 1, false, *rows, first, end);
    else if (steps == 2 && is_full)
        filter_groups(b, 2, true, *rows, first, end);
    else if (is_full)
        filter_groups(b, steps, true, *rows, first, end);
    else
        filter_groups(b, steps, false, *rows, first, end);
}

/* For at least 16 channels. The last vector of a pixel overlaps the one before. */
static void filter_channels(const acl_scale_band *b, const u8 *src, int16_t *dst) {
    const acl_scale_params *p = b->params;
    const int64_t channels = p->channels;
    for (int64_t x = 0; x < p->dst_width; x++, dst += channels) {
        const acl_span span = b->columns[x];
        const int16_t *weights = (const int16_t *)b->column_weights + x * p->chosen.horizontal_taps;
        for (int64_t next = 0; next < channels; next += W_LANES) {
            const int64_t c = acl_min(next, channels - W_LANES);
            const u8 *pixel = src + span.first * channels + c;
            vsums low = w_start_sums(p->chosen.fixed.horizontal_shift), high = low;
            for (int64_t t = 0; t < span.count; t += 2)
                w_add_weighted(&low, &high, w_load_u8(pixel + t * channels),
                               w_load_u8(pixel + acl_min(t + 1, span.count - 1) * channels),
                               weights + t);
            w_store(dst + c, w_narrow_sums(low, high, p->chosen.fixed.horizontal_shift));
        }
    }
}

static void filter_rows(const acl_scale_band *b, row_pair rows) {
    const acl_scale_params *p = b->params;
    const acl_fixed_scale *f = &p->chosen.fixed;
    if (f->group_size) {
        u8 *tails = (u8 *)b->scratch + p->spare_offset;
        row_pair copied = rows;
        for (int r = 0; r < 2; r++, tails += p->chosen.fixed.tail_bytes) {
            memcpy(tails, rows.src[r] + f->tail_start, p->src_width * p->channels - f->tail_start);
            copied.src[r] = (const u8 *)((uintptr_t)tails - (uintptr_t)f->tail_start);
        }
        filter_some_groups(b, &rows, 0, f->inner_groups);
        filter_some_groups(b, &copied, f->inner_groups, f->groups);
    }
    const int16_t ceiling = (int16_t)f->ceiling;
    const int64_t length = p->dst_width * p->channels;
    for (int r = 0; r < 2; r++) {
        int16_t *const row = rows.dst[r];
        if (!f->group_size) filter_channels(b, rows.src[r], row);
        for (int64_t i = 0; ceiling && i < length; i += W_LANES)
            w_store(row + i, w_clamp(w_load(row + i), ceiling));
    }
}

ACL_INLINE void blend_at(const int16_t *const *rows, const int16_t *weights, int64_t taps,
                         int shift, int64_t i, u8 *dst) {
    vsums s0 = w_start_sums(shift), s1 = s0, s2 = s0, s3 = s0;
    for (int64_t t = 0; t < taps; t += 2) {
        const int16_t *a = rows[t] + i, *b = rows[t + 1] + i;
        w_add_weighted(&s0, &s1, w_load(a), w_load(b), weights + t);
        w_add_weighted(&s2, &s3, w_load(a + W_LANES), w_load(b + W_LANES), weights + t);
    }
    w_store_u8(dst, w_narrow_sums(s0, s1, shift), w_narrow_sums(s2, s3, shift));
}

/* For a row of at least two vectors. The last two overlap the ones before. */
ACL_INLINE void blend_rows(const int16_t *const *restrict rows, const int16_t *restrict weights,
                           int64_t taps, int shift, int64_t length, u8 *restrict dst) {
    const int64_t last = length - 2 * W_LANES;
    for (int64_t i = 0; i < last; i += 2 * W_LANES)
        blend_at(rows, weights, taps, shift, i, dst + i);
    blend_at(rows, weights, taps, shift, last, dst + last);
}

ACL_NOINLINE void blend(const int16_t *const *restrict rows, const int16_t *restrict weights,
                        int64_t taps, int shift, int64_t length, u8 *restrict dst) {
    if (length < 2 * W_LANES) {
        u8 staged[2 * W_LANES];
        blend_at(rows, weights, taps, shift, 0, staged);
        memcpy(dst, staged, length);
    } else if (taps == 2) {
        blend_rows(rows, weights, 2, shift, length, dst);
    } else if (taps == 4) {
        blend_rows(rows, weights, 4, shift, length, dst);
    } else {
        blend_rows(rows, weights, taps, shift, length, dst);
    }
}

static void scale_rows_first(const acl_scale_band *b) {
    const acl_scale_params *p = b->params;
    const int64_t wrap = p->chosen.ring_rows - 1;
    const int16_t **rows = (const int16_t **)(b->scratch + p->pointers_offset);
    int64_t *tags = (int64_t *)(b->scratch + p->tags_offset);
#define FILTERED(row) (int16_t *)(b->scratch + p->ring_offset + ((row) & wrap) * p->row_bytes)
#define SOURCE(index) ((const u8 *)b->src + (index) * p->src.row)
    for (int64_t slot = 0; slot <= wrap; slot++) tags[slot] = -1;
    for (int64_t y = b->first_row; y < b->end_row; y++) {
        const acl_span span = b->rows[y];
        for (int64_t t = 0; t < span.count; t++) {
            const int64_t row = span.first + t, next = acl_min(row + 1, p->src_height - 1);
            if (tags[row & wrap] != row) {
                filter_rows(
                    b, (row_pair){{SOURCE(row), SOURCE(next)}, {FILTERED(row), FILTERED(next)}});
                tags[row & wrap] = row, tags[next & wrap] = next;
            }
            rows[t] = rows[t + 1] = FILTERED(row); /* An odd count ends with a weight of zero. */
        }
        blend(rows, (const int16_t *)b->row_weights + y * p->chosen.vertical_taps,
              (span.count + 1) & -2, p->chosen.fixed.vertical_shift, p->dst_width * p->channels,
              (u8 *)b->dst + y * p->dst.row);
    }
}

/* From bytes to words, for a row of at least two vectors. */
ACL_INLINE void blend_bytes(const acl_scale_band *b, int64_t y, int64_t taps,
                            int16_t *restrict dst) {
    const acl_scale_params *p = b->params;
    const int16_t *restrict weights = (const int16_t *)b->row_weights + y * p->chosen.vertical_taps;
    const int64_t stride = p->src.row, last = p->src_width * p->channels - 2 * W_LANES;
    const u8 *const src = (const u8 *)b->src + b->rows[y].first * stride;
    const int shift = p->chosen.fixed.vertical_shift;
    const int16_t ceiling = (int16_t)p->chosen.fixed.ceiling;
    for (int64_t next = 0; next < last + 2 * W_LANES; next += 2 * W_LANES) {
        const int64_t i = acl_min(next, last);
        vsums s0 = w_start_sums(shift), s1 = s0, s2 = s0, s3 = s0;
        const u8 *upper = src + i;
        for (int64_t t = 0; t < taps; t += 2, upper += 2 * stride) {
            const u8 *lower = t + 1 < taps ? upper + stride : upper;
            w_add_weighted(&s0, &s1, w_load_u8(upper), w_load_u8(lower), weights + t);
            w_add_weighted(&s2, &s3, w_load_u8(upper + W_LANES), w_load_u8(lower + W_LANES),
                           weights + t);
        }
        const vwords left = w_narrow_sums(s0, s1, shift), right = w_narrow_sums(s2, s3, shift);
        w_store(dst + i, ceiling ? w_clamp(left, ceiling) : left);
        w_store(dst + i + W_LANES, ceiling ? w_clamp(right, ceiling) : right);
    }
}

ACL_NOINLINE void blend_source(const acl_scale_band *b, int64_t y, int16_t *dst) {
    const acl_scale_params *p = b->params;
    const int64_t taps = b->rows[y].count, length = p->src_width * p->channels;
    if (length >= 2 * W_LANES) {
        taps == 2 ? blend_bytes(b, y, 2, dst) : blend_bytes(b, y, taps, dst);
        return;
    }
    const int16_t *weights = (const int16_t *)b->row_weights + y * p->chosen.vertical_taps;
    for (int64_t i = 0; i < length; i++) {
        int32_t sum = 1 << (p->chosen.fixed.vertical_shift - 1);
        for (int64_t t = 0; t < taps; t++)
            sum += (u8)b->src[(b->rows[y].first + t) * p->src.row + i] * weights[t];
        sum >>= p->chosen.fixed.vertical_shift;
        dst[i] =
            (int16_t)(p->chosen.fixed.ceiling ? acl_min(acl_max(sum, 0), p->chosen.fixed.ceiling)
                                              : sum);
    }
}

static void scale_columns_first(const acl_scale_band *b) {
    const acl_scale_params *p = b->params;
    char *const narrow = b->scratch + p->ring_offset, *const wide = b->scratch + p->spare_offset;
    const row_pair rows = {{(u8 *)wide, (u8 *)wide + p->chosen.fixed.tail_bytes},
                           {(int16_t *)narrow, (int16_t *)(narrow + p->row_bytes)}};
    for (int64_t y = b->first_row; y < b->end_row; y += 2) {
        const int64_t count = acl_min(2, b->end_row - y);
        for (int64_t r = 0; r < count; r++) blend_source(b, y + r, (int16_t *)rows.src[r]);
        filter_some_groups(b, &rows, 0, p->chosen.fixed.groups);
        for (int64_t r = 0; r < count; r++)
            blend((const int16_t *[]){rows.dst[r], rows.dst[r]}, (const int16_t[]){1, 1}, 2, 1,
                  p->dst_width * p->channels, (u8 *)b->dst + (y + r) * p->dst.row);
    }
}

/* The same bytes as the general passes give, for rows of at least two vectors. */
static void halve(const acl_scale_band *b) {
    const acl_scale_params *p = b->params;
    const int64_t channels = p->channels, last = p->dst_width * channels - 2 * W_LANES;
    u8 order[2 * W_LANES]; /* Puts each channel of two pixels side by side. */
    for (int i = 0; i < 2 * W_LANES; i++)
        order[i] = (u8)((i & 15 & -2 * channels) + (i / 2 & (channels - 1)) + i % 2 * channels);
    const vwords pairing = w_load(order);
    for (int64_t y = b->first_row; y < b->end_row; y++) {
        const char *upper = b->src + 2 * y * p->src.row, *lower = upper + p->src.row;
        u8 *const dst = (u8 *)b->dst + y * p->dst.row;
#define PAIRED(row, i) w_shuffle(w_load(row + 2 * (i)), pairing)
#define MEAN(i) w_mean_of_pairs(PAIRED(upper, i), PAIRED(lower, i))
        for (int64_t i = 0; i < last; i += 2 * W_LANES)
            w_store_u8(dst + i, MEAN(i), MEAN(i + W_LANES));
        w_store_u8(dst + last, MEAN(last), MEAN(last + W_LANES));
    }
}

static void scale_u8(const acl_scale_band *b) {
    const acl_scale_params *p = b->params;
    if (p->chosen.is_halving && p->dst_width * p->channels >= 2 * W_LANES)
        halve(b);
    else if (p->chosen.vertical_first)
        scale_columns_first(b);
    else
        scale_rows_first(b);
}

ACL_TABLE(ACL_ROW(u8, scale, scale_u8, .layout = "nhwc", .cost = 1));
