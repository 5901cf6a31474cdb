/* One filter over a stack of vectors of pixels, one from each of several rows. A lone filter would
 * wait for its loads, most of which cross cache lines, so the rows share them. */
#include "loops/planar_conv.h"
#include "simd/accumulate.h"
#include "simd/addresses.h"

/* With the sums and a vector of pixels, so many weights fill 16 registers. */
enum { MOST_TAPS = 7, ROWS = ACL_PLANAR_STACK };

#define EACH_ROW(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
#define PARAMETER(r) , vf32 *sum##r

/* Taps down a column of the kernel, which are as far apart as the rows are. */
ACL_INLINE void add_taps(int rows, int taps, const float *pixels, int64_t apart,
                         const float *weights, int64_t weight_step EACH_ROW(PARAMETER)) {
#define LOAD_WEIGHT(t) const vf32 weight##t = v_set(weights[t < taps ? t * weight_step : 0]);
    EACH_ROW(LOAD_WEIGHT)
#define WEIGHT(t)                                                                                  \
    (t == 0   ? weight0                                                                            \
     : t == 1 ? weight1                                                                            \
     : t == 2 ? weight2                                                                            \
     : t == 3 ? weight3                                                                            \
     : t == 4 ? weight4                                                                            \
     : t == 5 ? weight5                                                                            \
     : t == 6 ? weight6                                                                            \
              : weight7)
    ACL_UNROLL
    for (int line = 0; line < rows + taps - 1; line++, pixels += apart) {
        KEEP_AS_IS(pixels);
        const vf32 x = v_load(pixels);
#define ADD(r)                                                                                     \
    if (r < rows && r <= line && line - r < taps) v_accumulate(sum##r, x, WEIGHT(line - r));
        EACH_ROW(ADD)
    }
}

/* The rows are a dilation apart. Each sum goes down the kernel's columns, a phase at a time. */
ACL_INLINE void convolve_stack(const acl_planar_tile *t, int rows, int64_t place) {
    const acl_slide v = *t->vertical;
    const int64_t apart = v.dilation * t->pitch, width = t->kernel_columns, down = v.stride * width;
    const int64_t area = v.kernel * width;
#define START(r) vf32 sum##r = v_set(t->bias ? *t->bias : 0);
    EACH_ROW(START)
    for (int64_t channel = 0; channel < t->steps; channel += area)
        for (int64_t phase = 0; phase < acl_min(v.stride, v.kernel); phase++)
            for (int64_t y = phase; y < v.kernel; y += MOST_TAPS * v.stride) {
                int taps = 1;
                while (taps < MOST_TAPS && y + taps * v.stride < v.kernel) taps++;
                const int64_t first = channel + y * width;
#define ADD_COLUMNS(r)                                                                             \
    if (r && taps == r)                                                                            \
        for (int64_t k = first; k < first + width; k++)                                            \
            add_taps(rows, r, t->planes + place + t->offsets[k], apart, t->weights + k, down,      \
                     &sum0, &sum1, &sum2, &sum3, &sum4, &sum5, &sum6, &sum7);
                EACH_ROW(ADD_COLUMNS)
            }
#define STORE(r)                                                                                   \
    if (r < rows)                                                                                  \
        v_store(t->sums + place + r * apart, v_clamp(sum##r, v_set(t->low), v_set(t->high)));
    EACH_ROW(STORE)
}

/* Of `count` rows from `first`, the last stack overlaps the one before it. */
ACL_INLINE void convolve_stacks(const acl_planar_tile *t, int rows, int64_t first, int64_t count) {
    for (int64_t next = 0; next < count; next += rows) {
        const int64_t row = first + acl_min(next, count - rows) * t->vertical->dilation;
        for (int64_t x = 0; x < t->columns; x += v_lanes())
            convolve_stack(t, rows, row * t->pitch + x);
    }
}

static void stacked_conv_fp32(const acl_planar_tile *tile) {
    const acl_planar_tile t = *tile; /* Which the stores cannot change. */
    const int64_t dilation = t.vertical->dilation;
    for (int64_t first = 0; first < acl_min(dilation, t.rows); first++) {
        const int64_t count = acl_ceil_div(t.rows - first, dilation);
        if (count >= ROWS)
            convolve_stacks(&t, ROWS, first, count);
        else if (count >= ROWS / 2)
            convolve_stacks(&t, ROWS / 2, first, count);
        else
            convolve_stacks(&t, 1, first, count);
    }
}

ACL_TABLE(ACL_ROW(fp32, stacked_conv, stacked_conv_fp32, .cost = 0.55f, .tile_rows = 1,
                  .tile_vectors = 4));
