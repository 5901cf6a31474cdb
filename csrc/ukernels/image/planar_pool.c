/* Pooling rows of a plane, with vectors along them: down the columns, and then across. */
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

ACL_INLINE vf32 finished(pooling kind, vf32 total, vf32 divisor) {
    return kind == MAX ? total : kind == L2 ? v_sqrt(total) : v_div(total, divisor);
}

ACL_INLINE float divisor_at(const acl_pool_row *r, int64_t x) {
    const acl_slide *h = r->horizontal;
    return (float)(r->counted_rows * acl_counted_taps(h, acl_taps_at(h, x), r->count_padding));
}

/* In each row, a window that overhangs an end, in the first lane. */
ACL_INLINE void pool_edge(pooling kind, int size, const acl_pool_row *r, int64_t x) {
    const acl_taps taps = acl_taps_at(r->horizontal, x);
    const vf32 divisor = v_set(divisor_at(r, x));
    for (int64_t row = 0; row < r->rows; row++) {
        const char *src = r->src + row * r->src_step;
        vf32 total = v_set(kind == MAX ? -INFINITY : 0);
        for (int64_t t = taps.first; t < taps.end; t++)
            for (int y = 0; y < size; y++) {
                const vf32 value =
                    v_set(((const fp32 *)(src + y * r->src_row_stride))[taps.origin + t]);
                total = joined(kind, total, kind == L2 ? v_mul(value, value) : value);
            }
        v_store_part((fp32 *)(r->dst + row * r->dst_step) + x, finished(kind, total, divisor), 1);
    }
}

/* Square windows of 2 or 3 at a stride of 2 stay in registers. Returns false if too few are whole.
 */
ACL_INLINE bool pool_squares(pooling kind, int size, const acl_pool_row *r) {
    const acl_slide *h = r->horizontal;
    const int64_t lanes = v_lanes(), first = (h->before + 1) / 2;
    const int64_t end = acl_min(h->output, (h->input + h->before - size) / 2 + 1);
    if (end - first < lanes) return false;
    const int64_t stride = r->src_row_stride, before = h->before;
    const vf32 divisor = v_set((float)(r->counted_rows * size));
    for (int64_t row = 0; row < r->rows; row++) {
        const char *src = r->src + row * r->src_step;
        fp32 *dst = (fp32 *)(r->dst + row * r->dst_step);
        for (int64_t next = first; next < end; next += lanes) {
            const int64_t x = acl_min(next, end - lanes), i = 2 * x - before;
#define COLUMNS(offset) pool_columns(kind, size, src, stride, i + offset, V_ALL)
            const vf32 a = COLUMNS(0), b = COLUMNS(lanes);
            vf32 total = joined(kind, alternate_lanes(false, a, b), alternate_lanes(true, a, b));
            if (size == 3)
                total = joined(kind, total, alternate_lanes(true, COLUMNS(1), COLUMNS(1 + lanes)));
            v_store(dst + x, finished(kind, total, divisor));
        }
    }
    for (int64_t x = 0; x < first; x++) pool_edge(kind, size, r, x);
    for (int64_t x = end; x < h->output; x++) pool_edge(kind, size, r, x);
    return true;
}

/* Lines of `pitch` floats, each the columns' totals for a row of `outputs` results. Those from
 * `start` to `end` lie in the image. Several are filled before any is read, since loads from a line
 * that has just been stored would wait for it. */
typedef struct {
    float *lines;
    const float *divisors;
    int64_t rows, pitch, start, end, outputs;
    const char *src;
    char *dst;
} band;

ACL_INLINE void pool_down(pooling kind, int64_t taps, const acl_pool_row *r, band b) {
    const int64_t stride = r->src_row_stride, step = r->src_step;
    for (float *line = b.lines + b.start; b.rows > 0; b.rows--, line += b.pitch, b.src += step)
        V_FOR_EACH(
            i, count, b.end - b.start,
            v_store_some(line + i, pool_columns(kind, taps, b.src, stride, i, count), count));
}

ACL_INLINE vf32 pool_windows(pooling kind, const float *line, int64_t stride, int64_t taps,
                             int64_t dilation) {
    vf32 total = load_every(line, stride);
    for (int64_t t = 1; t < taps; t++)
        total = joined(kind, total, load_every(line + t * dilation, stride));
    return total;
}

/* For a stride of 1 or 2. */
ACL_INLINE void pool_across(pooling kind, int64_t stride, int64_t taps, const acl_pool_row *r,
                            band b) {
    const int64_t dilation = r->horizontal->dilation, step = r->dst_step;
    for (; b.rows > 0; b.rows--, b.lines += b.pitch, b.dst += step)
        V_FOR_EACH(x, count, b.outputs, {
            const vf32 total = pool_windows(kind, b.lines + x * stride, stride, taps, dilation);
            const vf32 divisor = kind == AVERAGE ? v_load(b.divisors + x) : total;
            v_store_some((fp32 *)b.dst + x, finished(kind, total, divisor), count);
        });
}

/* For a longer stride, a window is pooled at every position, and the wanted ones are picked. */
ACL_INLINE void pool_and_pick(pooling kind, const acl_pool_row *r, band b) {
    _Alignas(64) float all[SPAN + 2 * V_MAX_LANES];
    const acl_slide h = *r->horizontal;
    for (int64_t row = 0; row < b.rows; row++)
        for (int64_t x = 0, i = row * b.pitch; x <= (b.outputs - 1) * h.stride; x += v_lanes())
            v_store(all + i + x, pool_windows(kind, b.lines + i + x, 1, h.kernel, h.dilation));
    for (int64_t row = 0; row < b.rows; row++)
#pragma GCC unroll 4
        for (int64_t x = 0; x < b.outputs; x++)
            all[row * b.pitch + x] = all[row * b.pitch + x * h.stride];
    b.lines = all;
    pool_across(kind, 1, 1, r, b);
}

ACL_INLINE void pool_band(pooling kind, const acl_pool_row *r, band b) {
    const int64_t down = r->kernel_rows, across = r->horizontal->kernel,
                  stride = r->horizontal->stride;
#define DOWN(taps) pool_down(kind, taps, r, b)
    down == 1 ? DOWN(1) : down == 2 ? DOWN(2) : down == 3 ? DOWN(3) : DOWN(down);
#define TAPS(stride, taps) pool_across(kind, stride, taps, r, b)
#define ACROSS(stride)                                                                             \
    (across == 2 ? TAPS(stride, 2) : across == 3 ? TAPS(stride, 3) : TAPS(stride, across))
    stride == 1 ? ACROSS(1) : stride == 2 ? ACROSS(2) : pool_and_pick(kind, r, b);
}

/* Only windows at the ends can count fewer taps than they have. */
ACL_INLINE void list_divisors(const acl_pool_row *r, int64_t first, int64_t count,
                              float *divisors) {
    const float whole = (float)(r->counted_rows * r->horizontal->kernel);
    for (int64_t x = 0; x < count; x += v_lanes()) v_store(divisors + x, v_set(whole));
    int64_t left = 0, right = count - 1;
    while (left < count && (divisors[left] = divisor_at(r, first + left)) != whole) left++;
    while (right > left && (divisors[right] = divisor_at(r, first + right)) != whole) right--;
}

ACL_INLINE void pool_row(pooling kind, const acl_pool_row *given) {
    _Alignas(64) float lines[SPAN + 4 * V_MAX_LANES], divisors[SPAN + V_MAX_LANES];
    const acl_pool_row own = *given, *r = &own; /* Which the stores cannot change. */
    const acl_slide *h = r->horizontal;
    const int64_t size =
        h->stride == 2 && h->dilation == 1 && r->kernel_rows == h->kernel ? h->kernel : 0;
    if (size == 2 ? pool_squares(kind, 2, r) : size == 3 && pool_squares(kind, 3, r)) return;
    const int64_t reach = (h->kernel - 1) * h->dilation + 1, stride = h->stride, lanes = v_lanes();
    const bool fits = (h->output - 1) * stride + reach <= SPAN;
    const int64_t step = fits ? h->output : (SPAN - reach) / stride + 1;
    const vf32 empty = v_set(kind == MAX ? -INFINITY : 0);
    for (int64_t first = 0; first < h->output; first += step) {
        band b = {lines, divisors, .outputs = acl_min(step, h->output - first)};
        const int64_t origin = first * stride - h->before, span = (b.outputs - 1) * stride + reach;
        b.start = acl_min(span, acl_max(0, -origin));
        b.end = acl_max(b.start, acl_min(span, h->input - origin));
        b.pitch = acl_ceil_div(span, lanes) * lanes;
        const int64_t most = acl_min(r->rows, acl_max(1, (uint32_t)SPAN / (uint32_t)b.pitch));
        for (int64_t i = 0; i < b.start; i += lanes) v_store(lines + i, empty);
        for (int64_t i = b.end / lanes * lanes; i < most * b.pitch + 2 * lanes; i += lanes)
            v_store(lines + i, empty);
        if (kind == AVERAGE) list_divisors(r, first, b.outputs, divisors);
        for (int64_t row = 0; row < r->rows; row += b.rows) {
            b.rows = acl_min(most, r->rows - row);
            b.src = r->src + row * r->src_step + (origin + b.start) * (int64_t)sizeof(float);
            b.dst = r->dst + row * r->dst_step + first * (int64_t)sizeof(float);
            pool_band(kind, r, b);
        }
    }
}

static void planar_max_pool(const acl_pool_row *row) { pool_row(MAX, row); }
static void planar_avg_pool(const acl_pool_row *row) { pool_row(AVERAGE, row); }
static void planar_l2_pool(const acl_pool_row *row) { pool_row(L2, row); }

/* The cost is for 8 taps. */
#define ROW(name) ACL_ROW(fp32, name, name, .layout = "nchw", .cost = 7)
ACL_TABLE(ROW(planar_max_pool) ROW(planar_avg_pool) ROW(planar_l2_pool));
