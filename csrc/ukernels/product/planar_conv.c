/* A few filters over four vectors of neighbouring pixels. */
#include "loops/planar_conv.h"
#include "simd/accumulate.h"

/* Each filter takes a register for its weight and four for its sums. The pixels need one more. */
#if defined(ACL_TARGET_IS_avx512) || defined(__aarch64__)
enum { FILTERS = 6, VECTORS = 4 };
#else
enum { FILTERS = 3, VECTORS = 4 };
#endif

#define EACH_FILTER(F, v) F(0, v) F(1, v) F(2, v) F(3, v) F(4, v) F(5, v)
#define EACH_VECTOR(F) F(0) F(1) F(2) F(3)

ACL_INLINE void convolve(const acl_planar_tile *t, int filters) {
    const int64_t lanes = v_lanes(), steps = t->steps, length = t->length;
    for (int64_t i = 0; i < length; i += VECTORS * lanes) {
#define START(f, v) vf32 sum##f##v = v_set(f < filters && t->bias ? t->bias[f] : 0);
#define START_VECTOR(v) EACH_FILTER(START, v)
        EACH_VECTOR(START_VECTOR)
        for (int64_t k = 0; k < steps; k++) {
            const float *pixels = t->planes + i + t->offsets[k];
#define LOAD_WEIGHT(f, v)                                                                          \
    const vf32 weight##f = f < filters ? v_set(t->weights[f * steps + k]) : v_zero();
            EACH_FILTER(LOAD_WEIGHT, )
#define ADD(f, v)                                                                                  \
    if (f < filters) v_accumulate(&sum##f##v, x##v, weight##f);
#define ADD_VECTOR(v)                                                                              \
    const vf32 x##v = v_load(pixels + v * lanes);                                                  \
    EACH_FILTER(ADD, v)
            EACH_VECTOR(ADD_VECTOR)
        }
#define STORE(f, v)                                                                                \
    if (f < filters)                                                                               \
        v_store(t->sums + f * t->sums_pitch + i + v * lanes,                                       \
                v_clamp(sum##f##v, v_set(t->low), v_set(t->high)));
#define STORE_VECTOR(v) EACH_FILTER(STORE, v)
        EACH_VECTOR(STORE_VECTOR)
    }
}

static void planar_conv_fp32(const acl_planar_tile *tile) {
    const acl_planar_tile own = *tile; /* Which the stores cannot change. */
    ACL_UNROLL
    for (int filters = 1; filters <= FILTERS; filters++)
        if (own.filters == filters) convolve(&own, filters);
}

ACL_TABLE(ACL_ROW(fp32, planar_conv, planar_conv_fp32, .cost = 0.55f, .tile_rows = FILTERS,
                  .tile_vectors = VECTORS));
