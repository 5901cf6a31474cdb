/* Pooling one row of a plane, with vectors along the row: down the columns, and then across.
 * The stride along the row is 1 or 2. */
#include "loops/pool.h"
#include "ukernels/reduction/rows.h"

typedef enum { MAX, AVERAGE, L2 } pooling;

/* The inputs that are pooled at a time. */
enum { SPAN = 16 * ACL_LONGEST_PLANAR_SIDE };

ACL_INLINE vf32 joined(pooling kind, vf32 a, vf32 b) {
    return kind == MAX ? v_max(a, b) : v_add(a, b);
}

ACL_INLINE vf32 pool_columns(pooling kind, int64_t rows, const char *src, int64_t stride, int64_t i,
                             int64_t count) {
    vf32 total = v_set(kind == MAX ? -INFINITY : 0);
    for (int64_t y = 0; y < rows; y++) {
        const vf32 x = v_load_as(V_FP32, src + y * stride, i, count);
        const vf32 term = kind == L2 ? v_mul(x, x) : x;
        total = y ? joined(kind, total, term) : term;
    }
    return total;
}

ACL_INLINE void pool_down(pooling kind, int64_t rows, const char *src, int64_t stride,
                          int64_t length, float *line) {
    V_FOR_EACH(i, count, length,
               v_store_some(line + i, pool_columns(kind, rows, src, stride, i, count), count));
}

/* The even lanes of a and then of b; or the odd ones. */
ACL_INLINE vf32 alternate_lanes(bool odd, vf32 a, vf32 b) {
#if defined(ACL_TARGET_IS_avx512)
    const vi32 even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return _mm512_permutex2var_ps(a, vi_add(even, vi_set(odd)), b);
#elif defined(ACL_TARGET_IS_avx2)
    const vf32 mixed = odd ? _mm256_shuffle_ps(a, b, 0xdd) : _mm256_shuffle_ps(a, b, 0x88);
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(mixed), 0xd8));
#elif defined(ACL_TARGET_IS_sve)
    return odd ? svuzp2(a, b) : svuzp1(a, b);
#else
    return odd ? vuzp2q_f32(a, b) : vuzp1q_f32(a, b);
#endif
}

/* With a stride of 2, reads two whole vectors. */
ACL_INLINE vf32 load_every(const float *line, int64_t stride) {
    return stride == 1 ? v_load(line)
                       : alternate_lanes(false, v_load(line), v_load(line + v_lanes()));
}

ACL_INLINE vf32 finished(pooling kind, vf32 total, float divisor) {
    return kind == MAX ? total : kind == L2 ? v_sqrt(total) : v_div(total, v_set(divisor));
}

/* For a stride of 1 or 2. */
ACL_INLINE void pool_across(pooling kind, const acl_slide *h, int64_t stride, int64_t taps,
                            const float *line, int64_t outputs, float divisor, float *dst) {
    const int64_t dilation = h->dilation;
    V_FOR_EACH(x, count, outputs, {
        vf32 total = load_every(line + x * stride, stride);
        for (int64_t t = 1; t < taps; t++)
            total = joined(kind, total, load_every(line + x * stride + t * dilation, stride));
        v_store_some(dst + x, finished(kind, total, divisor), count);
    });
}

/* Returns false if the window at `x` counts all its taps, and so had the right divisor. */
ACL_INLINE bool mend_average(const acl_pool_row *r, int64_t x, const float *window) {
    const acl_slide *h = r->horizontal;
    const int64_t counted = acl_counted_taps(h, acl_taps_at(h, x), r->count_padding);
    if (counted == h->kernel) return false;
    float sum = 0;
    for (int64_t t = 0; t < h->kernel; t++) sum += window[t * h->dilation];
    ((float *)r->dst)[x] = sum / (float)(counted * r->counted_rows);
    return true;
}

/* A window that overhangs an end of the row, in the first lane. */
ACL_INLINE void pool_edge(pooling kind, int size, const acl_pool_row *r, int64_t x) {
    const acl_taps taps = acl_taps_at(r->horizontal, x);
    vf32 total = v_set(kind == MAX ? -INFINITY : 0);
    for (int64_t t = taps.first; t < taps.end; t++)
        for (int y = 0; y < size; y++) {
            const vf32 value =
                v_set(((const fp32 *)(r->src + y * r->src_row_stride))[taps.origin + t]);
            total = joined(kind, total, kind == L2 ? v_mul(value, value) : value);
        }
    const int64_t counted =
        r->counted_rows * acl_counted_taps(r->horizontal, taps, r->count_padding);
    v_store_part((fp32 *)r->dst + x, finished(kind, total, (float)counted), 1);
}

/* Square windows of 2 or 3 at a stride of 2 stay in registers. On a short row, loads from a line
 * that has just been stored would wait for it. Returns false if too few windows are whole. */
ACL_INLINE bool pool_squares(pooling kind, int size, const acl_pool_row *r) {
    const acl_slide *h = r->horizontal;
    const int64_t lanes = v_lanes(), first = (h->before + 1) / 2;
    const int64_t end = acl_min(h->output, (h->input + h->before - size) / 2 + 1);
    if (end - first < lanes) return false;
    const char *src = r->src;
    const int64_t stride = r->src_row_stride, before = h->before;
    const float divisor = (float)(r->counted_rows * size);
    fp32 *dst = (fp32 *)r->dst;
    for (int64_t next = first; next < end; next += lanes) {
        const int64_t x = acl_min(next, end - lanes), i = 2 * x - before;
#define COLUMNS(offset) pool_columns(kind, size, src, stride, i + offset, V_ALL)
        const vf32 a = COLUMNS(0), b = COLUMNS(lanes);
        vf32 total = joined(kind, alternate_lanes(false, a, b), alternate_lanes(true, a, b));
        if (size == 3)
            total = joined(kind, total, alternate_lanes(true, COLUMNS(1), COLUMNS(1 + lanes)));
        v_store(dst + x, finished(kind, total, divisor));
    }
    for (int64_t x = 0; x < first; x++) pool_edge(kind, size, r, x);
    for (int64_t x = end; x < h->output; x++) pool_edge(kind, size, r, x);
    return true;
}

ACL_INLINE void pool_row(pooling kind, const acl_pool_row *r) {
    _Alignas(64) float line[SPAN + 3 * V_MAX_LANES];
    const acl_slide *h = r->horizontal;
    const int64_t size =
        h->stride == 2 && h->dilation == 1 && r->kernel_rows == h->kernel ? h->kernel : 0;
    if (size == 2 ? pool_squares(kind, 2, r) : size == 3 && pool_squares(kind, 3, r)) return;
    const int64_t reach = (h->kernel - 1) * h->dilation + 1, stride = h->stride;
    const bool fits = (h->output - 1) * stride + reach <= SPAN;
    const int64_t step = fits ? h->output : ((SPAN - reach) >> (stride - 1)) + 1;
    const float divisor = (float)(r->counted_rows * h->kernel);
    const vf32 empty = v_set(kind == MAX ? -INFINITY : 0);
    for (int64_t first = 0; first < h->output; first += step) {
        const int64_t outputs = acl_min(step, h->output - first);
        const int64_t origin = first * stride - h->before, span = (outputs - 1) * stride + reach;
        const int64_t start = acl_min(span, acl_max(0, -origin));
        const int64_t end = acl_max(start, acl_min(span, h->input - origin));
        for (int64_t i = 0; i < start; i += v_lanes()) v_store(line + i, empty);
        for (int64_t i = end; i < span + 2 * v_lanes(); i += v_lanes()) v_store(line + i, empty);
        const char *src = r->src + (origin + start) * (int64_t)sizeof(float);
#define DOWN(rows) pool_down(kind, rows, src, r->src_row_stride, end - start, line + start)
        const int64_t rows = r->kernel_rows;
        rows == 1 ? DOWN(1) : rows == 2 ? DOWN(2) : rows == 3 ? DOWN(3) : DOWN(rows);
        float *dst = (float *)r->dst + first;
        if (stride == 1)
            pool_across(kind, h, 1, h->kernel, line, outputs, divisor, dst);
        else if (h->kernel == 2)
            pool_across(kind, h, 2, 2, line, outputs, divisor, dst);
        else if (h->kernel == 3)
            pool_across(kind, h, 2, 3, line, outputs, divisor, dst);
        else
            pool_across(kind, h, 2, h->kernel, line, outputs, divisor, dst);
        if (kind != AVERAGE) continue;
        int64_t left = 0, right = outputs - 1;
        while (left < outputs && mend_average(r, first + left, line + left * stride)) left++;
        while (right > left && mend_average(r, first + right, line + right * stride)) right--;
    }
}

static void planar_max_pool(const acl_pool_row *row) { pool_row(MAX, row); }
static void planar_avg_pool(const acl_pool_row *row) { pool_row(AVERAGE, row); }
static void planar_l2_pool(const acl_pool_row *row) { pool_row(L2, row); }

/* The cost is for 8 taps. */
#define ROW(name) ACL_ROW(fp32, name, name, .layout = "nchw", .cost = 7)
ACL_TABLE(ROW(planar_max_pool) ROW(planar_avg_pool) ROW(planar_l2_pool));
