/* Attention with a running softmax: each block of keys rescales what the earlier ones gave. */
#include "loops/attention.h"

#include <float.h>

#include "simd/transpose.h"
#include "ukernels/product/direct_attention.h"
#include "ukernels/reduction/softmax.h"

enum { ACL_ATTENTION_NAMES };

/* A block of keys, and the rows of queries that meet it now. */
typedef struct {
    const char *keys, *values;
    int64_t first_key, key_count, first_query, rows;
    float *scores;
    int64_t score_stride;
    int results; /* DST or PARTS. */
} meeting;

ACL_INLINE float *row_of(const acl_attention_head *h, int tensor, int64_t row) {
    return (float *)(h->tensors[tensor] + row * h->params->strides[tensor].row);
}

static void pack_keys(const acl_attention_params *p, const char *keys, int64_t count, float *dst) {
    const int64_t width = p->panel_width, depth = p->depth, stride = p->strides[KEY].row;
    for (int64_t first = 0; first < count; first += width, dst += depth * width) {
        const int64_t columns = acl_min(width, count - first);
        const int64_t squared = columns & -V_SQUARE, deep = depth & -V_SQUARE;
        const char *src = keys + first * stride;
        if (columns < width) memset(dst, 0, depth * width * sizeof(float));
        for (int64_t j = 0; j < squared; j += V_SQUARE)
            for (int64_t k = 0; k < deep; k += V_SQUARE)
                v_transpose_strips(V_SQUARE, src + j * stride + k * sizeof(float), stride,
                                   (char *)(dst + k * width + j), width * sizeof(float));
        for (int64_t j = deep == depth ? squared : 0; j < columns; j++)
            for (int64_t k = j < squared ? deep : 0; k < depth; k++)
                dst[k * width + j] = ((const float *)(src + j * stride))[k];
    }
}

static void pack_values(const acl_attention_params *p, const char *values, int64_t count,
                        float *dst) {
    const int64_t width = p->panel_width, depth = p->value_depth, lanes = v_lanes();
    const int64_t stride = p->strides[VALUE].row;
    for (int64_t c = 0; c < depth; c += lanes) {
        const char *src = values + c * sizeof(float);
        float *column = dst + c / width * width * count + c % width;
#define COPY(lane_count)                                                                           \
    for (int64_t j = 0; j < count; j++)                                                            \
        v_store(column + j * width, v_load_some(src + j * stride, lane_count));
        if (c + lanes <= depth) {
#pragma GCC unroll 4
            COPY(V_ALL)
        } else {
            COPY(depth - c)
        }
    }
}

/* c = a b, or c += a b, for a packed b. */
ACL_INLINE void multiply(const acl_attention_head *h, int64_t rows, int64_t columns, int64_t depth,
                         const void *a, int64_t a_stride, const void *b, int64_t panel_depth,
                         void *c, int64_t c_stride, bool accumulate) {
    const char *pointers[ACL_MAX_TILE_ROWS];
    for (int64_t r = 0; r < rows; r++) pointers[r] = (const char *)a + r * a_stride;
    const acl_tile tile = {
        .rows = rows,
        .columns = columns,
        .taps = 1,
        .depth = depth,
        .a = pointers,
        .b = b,
        .panel_stride = panel_depth * h->params->panel_width * sizeof(float),
        .c = c,
        .c_stride = c_stride,
        .prefetch = b,
        .epilogue = {.addend = accumulate ? c : NULL,
                     .addend_stride = c_stride,
                     .alpha = 1,
                     .beta = 1,
                     .low = -INFINITY,
                     .high = INFINITY},
    };
    ((acl_tile_fn)h->tile->function)(&tile);
}

ACL_INLINE direct_rows rows_from(const acl_attention_head *h, int tensor, int64_t first,
                                 int64_t count) {
    const acl_attention_params *p = h->params;
    return (direct_rows){(char *)row_of(h, tensor, first), p->strides[tensor].row, count,
                         tensor == QUERY || tensor == KEY ? p->depth : p->value_depth};
}

/* `score * scale`, masked. */
ACL_INLINE vf32 masked(int kind, acl_attention_mask how, vf32 score, vf32 scale, const char *mask,
                       int64_t i, int64_t count) {
    if (kind == ACL_MASK_NONE) return v_mul(score, scale);
    if (kind == ACL_MASK_BOOL) {
        const vmask hidden = v_equal(v_load_as(V_U8, mask, i, count), v_zero());
        return v_fma(score, scale, v_select(hidden, v_set(-INFINITY), v_zero()));
    }
    const vf32 given = v_load_as(V_FP32, mask, i, count);
    if (kind == ACL_MASK_ADDED) return v_add(v_mul(score, scale), given);
    return v_select(v_equal(given, v_set(how.hiding)), v_set(how.fill), v_mul(score, scale));
}

/* Scales and masks a row, fills its last vector with -inf, and returns its peak. */
ACL_INLINE float mask_row(int kind, int next_kind, const acl_attention_params *p, float *row,
                          int64_t length, float factor, const char *mask, const char *next_mask) {
    const acl_attention_mask how = p->masks[0], next_how = p->masks[1];
    const vf32 scale = v_set(factor), lowest = v_set(-INFINITY);
    vf32 peak = lowest, other = lowest;
    V_FOR_EACH(i, count, length, {
        vf32 x = masked(kind, how, v_load(row + i), scale, mask, i, count);
        if (next_kind) x = masked(next_kind, next_how, x, v_set(1), next_mask, i, count);
        x = v_keep(x, count, lowest);
        v_store(row + i, x);
        const vf32 raised = v_at_least(other, x); /* Two chains, in turn. */
        other = peak, peak = raised;
    });
    return v_reduce_max(v_at_least(peak, other));
}

ACL_INLINE const char *mask_of(const acl_attention_head *h, int index, int kind, int64_t query,
                               int64_t key) {
    if (kind == ACL_MASK_NONE) return NULL;
    return (char *)row_of(h, MASK + index, query) +
           key * (kind == ACL_MASK_BOOL ? 1 : sizeof(float));
}

ACL_INLINE int64_t visible_keys(const acl_attention_params *p, const meeting *m, int64_t row) {
    return acl_max(0, acl_min(m->key_count, m->first_query + row + p->horizon - m->first_key));
}

ACL_INLINE void mask_rows(int kind, int next_kind, const acl_attention_head *h, const meeting *m,
                          float scale, float *peaks) {
    for (int64_t r = 0; r < m->rows; r++)
        peaks[r] = mask_row(kind, next_kind, h->params, m->scores + r * m->score_stride,
                            visible_keys(h->params, m, r), scale,
                            mask_of(h, 0, kind, m->first_query + r, m->first_key),
                            mask_of(h, 1, next_kind, m->first_query + r, m->first_key));
}

ACL_INLINE void mask_rows_by_floats(int kind, const acl_attention_head *h, const meeting *m,
                                    float scale, float *peaks) {
    switch (h->params->masks[1].kind) {
    case ACL_MASK_NONE: mask_rows(kind, ACL_MASK_NONE, h, m, scale, peaks); break;
    case ACL_MASK_ADDED: mask_rows(kind, ACL_MASK_ADDED, h, m, scale, peaks); break;
    default: mask_rows(kind, ACL_MASK_FILLING, h, m, scale, peaks);
    }
}

/* Turns products into scores, and finds each row's peak. */
static void prepare_rows(const acl_attention_head *h, const meeting *m, float *peaks) {
    const acl_attention_params *p = h->params;
    for (int64_t r = 0; p->softcap && r < m->rows; r++) {
        float *row = m->scores + r * m->score_stride;
        const int64_t length = visible_keys(p, m, r);
        const vf32 slope = v_set(p->scale / p->softcap);
        for (int64_t i = 0; i < length; i += v_lanes())
            v_store(row + i, v_tanh(v_mul(v_load(row + i), slope)));
    }
    const float scale = p->softcap ? p->softcap : p->scale;
    switch (p->masks[0].kind) {
    case ACL_MASK_NONE: mask_rows(ACL_MASK_NONE, ACL_MASK_NONE, h, m, scale, peaks); break;
    case ACL_MASK_BOOL: mask_rows(ACL_MASK_BOOL, ACL_MASK_NONE, h, m, scale, peaks); break;
    case ACL_MASK_ADDED: mask_rows_by_floats(ACL_MASK_ADDED, h, m, scale, peaks); break;
    default: mask_rows_by_floats(ACL_MASK_FILLING, h, m, scale, peaks);
    }
}

/* Turns a row into weights, with zeros from `length` to `padded`, and returns their sum. No weight
 * is subnormal, which would slow the products that follow. */
ACL_INLINE float weigh_row(float *row, int64_t length, int64_t padded, float peak) {
    const int64_t lanes = v_lanes();
    const vf32 shift = v_set(peak);
    vf32 sum = v_zero();
    int64_t i = 0;
    for (; i + 3 * lanes < length; i += 4 * lanes)
        sum = v_add(sum, v_four_exponentials(true, row + i, shift, row + i));
    for (; i < length; i += lanes) {
        const vf32 weight = v_softmax_term(true, v_sub(v_load(row + i), shift));
        v_store(row + i, weight);
        sum = v_add(sum, weight);
    }
    for (; i < padded; i += lanes) v_store(row + i, v_zero());
    return v_reduce_add(sum);
}

static void show_row(float *shown, const float *weights, int64_t length, float sum) {
    const vf32 factor = v_set(1 / sum);
    V_FOR_EACH(i, count, length,
               v_store_some(shown + i, v_mul(v_load(weights + i), factor), count));
}

/* `peaks` and `sums` hold each row's state after the earlier blocks. */
static void meet(const acl_attention_head *h, const meeting *m, float *peaks, float *sums) {
    const acl_attention_params *p = h->params;
    const int64_t columns = visible_keys(p, m, m->rows - 1), stride = m->score_stride;
    const bool is_first = m->first_key == h->first_key;
    const direct_rows out = rows_from(h, m->results, m->first_query, m->rows);
    if (is_first && (p->is_direct || !columns))
        for (int64_t r = 0; r < m->rows; r++)
            memset(floats_at(out, r), 0, p->value_depth * sizeof(float));
    if (!columns) return;

    const direct_rows scores = {(char *)m->scores, stride * sizeof(float), m->rows, columns};
    const bool fetches = m->first_query == h->first_query;
    if (p->is_direct)
        score_directly(p->is_half, rows_from(h, QUERY, m->first_query, m->rows),
                       rows_from(h, KEY, m->first_key, columns), scores,
                       rows_from(h, VALUE, m->first_key, fetches ? columns : 0));
    else
        multiply(h, m->rows, (columns + v_lanes() - 1) / v_lanes() * v_lanes(), p->depth,
                 row_of(h, QUERY, m->first_query), p->strides[QUERY].row, m->keys, p->depth,
                 m->scores, scores.stride, false);

    /* Separate loops, so that one row's reduction overlaps the next row's work. */
    float found[ACL_MAX_TILE_ROWS];
    prepare_rows(h, m, found);
    for (int64_t r = 0; r < m->rows; r++) {
        const float peak = found[r] > peaks[r] ? found[r] : peaks[r];
        if (!is_first && peak > peaks[r]) {
            const float shrink = expf(peaks[r] - peak);
            v_row_scale(floats_at(out, r), p->value_depth, shrink);
            sums[r] *= shrink;
        }
        peaks[r] = peak;
        sums[r] += weigh_row(m->scores + r * stride, visible_keys(p, m, r), columns, peak);
        if (h->tensors[WEIGHTS])
            show_row(row_of(h, WEIGHTS, m->first_query + r), m->scores + r * stride, columns,
                     sums[r]);
    }

    const int64_t next_key = m->first_key + m->key_count;
    if (p->is_direct)
        blend_directly(p->is_half, scores, rows_from(h, VALUE, m->first_key, columns), out,
                       rows_from(h, KEY, next_key, fetches ? p->keys - next_key : 0));
    else
        multiply(h, m->rows, p->value_depth, columns, m->scores, scores.stride, m->values,
                 m->key_count, out.first, out.stride, !is_first);
}

static bool is_guarded(const acl_attention_head *h, int64_t query, float sum) {
    const acl_attention_params *p = h->params;
    if (p->guard == ACL_GUARD_SCORES) return sum == 0;
    if (p->guard != ACL_GUARD_MASK) return p->guard == ACL_GUARD_ALL;
    const float *mask = row_of(h, MASK + (p->masks[1].kind != ACL_MASK_NONE), query);
    for (int64_t j = 0; j < p->keys; j++)
        if (mask[j] != -INFINITY) return false;
    return true;
}

/* Finishes a row whose weights sum to zero or NaN. Zero times a value may still be NaN. */
static void settle_row(const acl_attention_head *h, int64_t query, float sum) {
    const acl_attention_params *p = h->params;
    float *out = row_of(h, DST, query);
    if (!is_guarded(h, query, sum)) {
        v_row_scale(out, p->value_depth, NAN);
    } else if (sum != 0) {
        memset(out, 0, p->value_depth * sizeof(float));
        const vstorage storage = p->is_half ? V_FP16 : V_FP32;
        for (int64_t j = 0; j < p->keys; j++)
            V_FOR_EACH(c, lanes, p->value_depth, {
                const vf32 value = v_load_as(storage, row_of(h, VALUE, j), c, lanes);
                add_into(out + c, v_mul(v_zero(), value), lanes);
            });
    }
}

static void finish_row(const acl_attention_head *h, int64_t query, float sum) {
    if (sum > 0)
        v_row_scale(row_of(h, DST, query), h->params->value_depth, 1 / sum);
    else
        settle_row(h, query, sum);
}

/* A lone span is only copied, so it gives the same bits as no split. */
static void merge_parts(const acl_attention_head *h, int64_t query) {
    const acl_attention_params *p = h->params;
    const int64_t depth = p->value_depth;
    float *const out = row_of(h, DST, query), peak = -FLT_MAX, sum = 0;
    for (int64_t span = 0; span < p->spans; span++) {
        const float own = row_of(h, PARTS, span * p->queries + query)[depth + ACL_PART_PEAK];
        peak = own > peak ? own : peak;
    }
    for (int64_t span = 0; span < p->spans; span++) {
        const float *part = row_of(h, PARTS, span * p->queries + query);
        const float own = part[depth + ACL_PART_PEAK], share = own == peak ? 1 : expf(own - peak);
        sum += share * part[depth + ACL_PART_SUM];
        V_FOR_EACH(c, lanes, depth, {
            const vf32 term = v_mul(v_load_some(part + c, lanes), v_set(share));
            v_store_some(out + c, span ? v_add(term, v_load_some(out + c, lanes)) : term, lanes);
        });
    }
    finish_row(h, query, sum);
}

static void attend(acl_attention_head *h) {
    const acl_attention_params *p = h->params;
    const int64_t tile_rows = p->is_direct ? DIRECT_ROWS : h->tile->tile_rows;
    const int64_t queries = h->end_query - h->first_query;
    float *const keys = (float *)(h->scratch + p->keys_offset);
    float *const values = (float *)(h->scratch + p->values_offset);
    float *const peaks = (float *)(h->scratch + p->peaks_offset);
    float *const sums = (float *)(h->scratch + p->sums_offset);
    meeting m = {.scores = (float *)(h->scratch + p->scores_offset),
                 .score_stride = p->score_stride,
                 .first_key = h->first_key,
                 .results = p->phase == ACL_ATTEND_SPANS ? PARTS : DST};
    /* A finite start keeps a row of -inf from becoming NaN. */
    for (int64_t i = 0; i < queries; i++) peaks[i] = -FLT_MAX, sums[i] = 0;

    const int64_t end_key =
        acl_max(h->first_key + 1, acl_min(h->end_key, h->end_query - 1 + p->horizon));
    for (; m.first_key < end_key; m.first_key += p->block_keys) {
        m.key_count = acl_min(p->block_keys, h->end_key - m.first_key);
        m.keys = (const char *)row_of(h, KEY, m.first_key);
        m.values = (const char *)row_of(h, VALUE, m.first_key);
        if (!p->is_direct) {
            /* Grouped heads share a block, if it is the only one. */
            const bool is_lone = p->keys <= p->block_keys;
            if (!is_lone || h->packed_keys != m.keys) pack_keys(p, m.keys, m.key_count, keys);
            if (!is_lone || h->packed_values != m.values)
                pack_values(p, m.values, m.key_count, values);
            h->packed_keys = m.keys, h->packed_values = m.values;
            m.keys = (const char *)keys, m.values = (const char *)values;
        }
        for (int64_t i = 0; i < queries; i += tile_rows) {
            m.first_query = h->first_query + i, m.rows = acl_min(tile_rows, queries - i);
            meet(h, &m, peaks + i, sums + i);
        }
    }
    for (int64_t i = 0; i < queries; i++) {
        if (m.results == DST) {
            finish_row(h, h->first_query + i, sums[i]);
        } else {
            float *statistics = row_of(h, PARTS, h->first_query + i) + p->value_depth;
            statistics[ACL_PART_PEAK] = peaks[i], statistics[ACL_PART_SUM] = sums[i];
        }
    }
}

static void fp32_attention(acl_attention_head *h) {
    if (h->params->phase != ACL_ATTEND_MERGE)
        attend(h);
    else
        for (int64_t query = h->first_query; query < h->end_query; query++) merge_parts(h, query);
}

/* The cost is that of the softmax; the tile has its own. */
ACL_TABLE(ACL_ROW(fp32, attention, fp32_attention, .cost = 10));
