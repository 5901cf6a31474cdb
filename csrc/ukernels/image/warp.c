/* Warps. Scalar loads collect each tap of each point as a word, which holds one float or up to four
 * channels of bytes, and vectors along the points blend the words. Nothing is fused, so every
 * instruction set gives the same bits, and so do the paths for inner and outer points. */
#include "loops/warp.h"

#include "ukernels/image/point_taps.h"

enum { POINTS = ACL_WARP_COLUMNS, TAPS = ACL_SAMPLE_CUBIC, X = 0, Y = 1, IN_FILL = INT32_MIN };
/* What a word holds. GREY has four taps of one channel. */
typedef enum { FLOAT, GREY, THREE_BYTES, FOUR_BYTES } contents;
typedef enum { INSIDE, ON_EDGE, OUTSIDE } whereabouts;

typedef struct {
    _Alignas(ACL_CACHE_LINE) float positions[2][POINTS];
    float indices[2][TAPS][BLOCK], weights[2][TAPS][BLOCK];
    /* Of each tap, or IN_FILL. If all are inside, only the first is given. */
    int32_t offsets[TAPS * TAPS][POINTS];
    uint32_t words[TAPS * TAPS][POINTS], results[POINTS];
} staging;

#define EIGHT(n) n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7
static const float RAMP[POINTS] = {EIGHT(0),  EIGHT(8),  EIGHT(16), EIGHT(24),
                                   EIGHT(32), EIGHT(40), EIGHT(48), EIGHT(56)};

/* Points past a short run repeat its last one, so that they do not lead it over an edge. */
ACL_INLINE vf32 coordinate(const acl_warp_run *run, int axis, int64_t i) {
    const vf32 point = v_at_most(v_load(RAMP + i), v_set((float)(run->count - 1)));
    return v_add(v_mul(point, v_set(run->step[axis])), v_set(run->origin[axis]));
}

/* Weighs the taps along one axis as if there were no edges. Returns how far the first tap lies
 * outside 0 to `last`. */
ACL_INLINE vf32 weigh_inside(int method, staging *s, int axis, int64_t i, vf32 x, int64_t last) {
    const vf32 low = method == ACL_SAMPLE_NEAREST ? v_round(x) : v_floor(x);
    const vf32 first = method == ACL_SAMPLE_CUBIC ? v_sub(low, v_set(1)) : low;
    v_store(s->positions[axis] + i, x);
    v_store(s->indices[axis][0] + i, first);
    ACL_UNROLL
    for (int tap = 0; tap < (method & -2); tap++)
        v_store(s->weights[axis][tap] + i, weight_of(method, tap, v_sub(x, low)));
    return v_abs(v_sub(first, clamped(first, last + 1)));
}

/* A horizon's positions are infinite or NaN, and count as far away. */
ACL_INLINE vmask may_touch(float *position, int64_t size) {
    const vf32 far = v_set(0x1p25f), x = v_load(position);
    const vf32 finite = v_select(v_is_nan(x), far, v_clamp(x, v_negate(far), far));
    v_store(position, finite);
    return vm_and(v_less(v_set(-2), finite), v_less(finite, v_set((float)(size + 1))));
}

/* Returns whether every first tap is within the bounds. */
ACL_INLINE bool place(int method, bool is_perspective, const acl_warp_run *given, staging *s,
                      int64_t last_column, int64_t last_row) {
    const acl_warp_run run = *given; /* A copy, which no store can change. */
    vf32 astray = v_zero();
    for (int64_t i = 0; i < POINTS; i += v_lanes()) {
        vf32 x = coordinate(&run, X, i), y = coordinate(&run, Y, i);
        if (is_perspective) {
            const vf32 w = coordinate(&run, 2, i);
            x = v_div(x, w), y = v_div(y, w);
        }
        astray = v_add(astray, v_add(weigh_inside(method, s, X, i, x, last_column),
                                     weigh_inside(method, s, Y, i, y, last_row)));
    }
    return !vm_any(vm_not(v_equal(astray, v_zero())));
}

/* Along an affine run, positions only rise or only fall. */
ACL_INLINE bool has_ends_inside(const float *firsts, int64_t last) {
    const float start = firsts[0], end = firsts[POINTS - 1];
    return start >= 0 && end >= 0 && start <= (float)last && end <= (float)last;
}

ACL_INLINE whereabouts locate(int method, const acl_warp_params *p, const acl_warp_run *run,
                              staging *s) {
    /* A word may reach into the next pixel. */
    const int64_t last_column = p->width - method - (p->pixel_bytes > 1 && p->pixel_bytes % 4);
    const int64_t last_row = p->height - method;
    bool is_inside;
    if (!p->is_perspective) {
        place(method, false, run, s, last_column, last_row);
        is_inside = has_ends_inside(s->indices[X][0], last_column) &&
                    has_ends_inside(s->indices[Y][0], last_row);
    } else {
        is_inside =
            place(method, true, run, s, last_column, last_row) && last_column >= 0 && last_row >= 0;
    }
    const int32_t row = (int32_t)p->src.row, pixel = (int32_t)p->pixel_bytes;
    if (is_inside) {
        ACL_VECTORIZE
        for (int i = 0; i < POINTS; i++)
            s->offsets[0][i] =
                (int32_t)s->indices[Y][0][i] * row + (int32_t)s->indices[X][0][i] * pixel;
        return INSIDE;
    }
    bool touches = p->sampler.border != ACL_BORDER_CONSTANT;
    for (int64_t i = 0; i < POINTS; i += v_lanes())
        touches |= vm_any(vm_and(may_touch(s->positions[X] + i, p->width),
                                 may_touch(s->positions[Y] + i, p->height)));
    if (!touches) return OUTSIDE;
    for (int axis = X; axis <= Y; axis++)
        taps_along(method, &p->sampler, axis == X ? p->width : p->height, POINTS,
                   s->positions[axis], s->indices[axis], s->weights[axis]);
    for (int tap = 0; tap < method * method; tap++) {
        const float *rows = s->indices[Y][tap / method], *columns = s->indices[X][tap % method];
        ACL_VECTORIZE
        for (int i = 0; i < POINTS; i++) {
            const int32_t y = (int32_t)rows[i], x = (int32_t)columns[i];
            const int32_t offset = (int32_t)((uint32_t)y * row + (uint32_t)x * pixel);
            s->offsets[tap][i] = (y | x) < 0 ? IN_FILL : offset;
        }
    }
    return ON_EDGE;
}

ACL_INLINE uint32_t load_bytes(const u8 *p, int bytes) {
    if (bytes == 3) return *(const u16 *)p | (uint32_t)p[2] << 16;
    return bytes == 1 ? *p : bytes == 2 ? *(const u16 *)p : *(const u32 *)p;
}

/* Keeps the compiler from making a slower gather of the loads from an address. */
ACL_INLINE const u8 *scalar(const u8 *address) {
    __asm__("" : "+r"(address));
    return address;
}

ACL_INLINE void collect_inside(int method, bool is_grey, const acl_warp_params *p, const u8 *src,
                               staging *s) {
    const int64_t row = p->src.row, pixel = p->pixel_bytes;
    const int words = is_grey ? (method * method + 3) / 4 : method * method;
    _Pragma("GCC unroll 8") for (int i = 0; i < POINTS; i++) {
        const u8 *first = scalar(src + s->offsets[0][i]);
        ACL_UNROLL
        for (int w = 0; w < words; w++) {
            uint32_t word = is_grey ? load_bytes(first + w * row, method)
                                    : load_bytes(first + w / method * row + w % method * pixel, 4);
            if (is_grey && method == ACL_SAMPLE_LINEAR) word |= load_bytes(first + row, 2) << 16;
            s->words[w][i] = word;
        }
    }
}

ACL_INLINE void collect_on_edge(int method, bool is_grey, int bytes, const u8 *src, const u8 *fill,
                                staging *s) {
    const int taps_in_word = is_grey ? (int)acl_min(4, method * method) : 1;
    for (int w = 0; w < method * method / taps_in_word; w++) {
        _Pragma("GCC unroll 4") for (int i = 0; i < POINTS; i++) {
            uint32_t word = 0;
            ACL_UNROLL
            for (int t = 0; t < taps_in_word; t++) {
                const int32_t offset = s->offsets[w * taps_in_word + t][i];
                word |= load_bytes(scalar(offset == IN_FILL ? fill : src + offset), bytes) << t * 8;
            }
            s->words[w][i] = word;
        }
    }
}

ACL_INLINE vf32 byte_of(vf32 word, int index) {
    const vi32 bits = v_bits(word);
    const vi32 shifted = index == 0   ? bits
                         : index == 1 ? vi_shift_right(bits, 8)
                         : index == 2 ? vi_shift_right(bits, 16)
                                      : vi_shift_right(bits, 24);
    return v_from_int(vi_and(shifted, vi_set(0xff)));
}

ACL_INLINE vf32 blended(int method, contents kind, const staging *s, int channel, int64_t i) {
    vf32 total = v_zero();
    ACL_UNROLL
    for (int y = 0; y < method; y++) {
        vf32 sum = v_zero();
        ACL_UNROLL
        for (int x = 0; x < method; x++) {
            const int tap = y * method + x;
            const vf32 word = v_load(s->words[kind == GREY ? tap / 4 : tap] + i);
            const vf32 value =
                kind == FLOAT ? word : byte_of(word, kind == GREY ? tap % 4 : channel);
            const vf32 term = v_mul(value, v_load(s->weights[X][x] + i));
            sum = x ? v_add(sum, term) : term;
        }
        sum = v_mul(sum, v_load(s->weights[Y][y] + i));
        total = y ? v_add(total, sum) : sum;
    }
    return total;
}

/* The lowest byte is the rounded value, and the next two are zero. */
ACL_INLINE vi32 blended_byte(int method, contents kind, const staging *s, int channel, int64_t i) {
    vf32 x = blended(method, kind, s, channel, i);
    if (method == ACL_SAMPLE_CUBIC) x = v_clamp(x, v_zero(), v_set(255));
    return v_bits(v_add(x, v_set(0x1p23f)));
}

ACL_INLINE void blend_words(int method, contents kind, staging *s) {
    for (int64_t i = 0; i < POINTS; i += v_lanes()) {
        vi32 word = kind == FLOAT ? v_bits(blended(method, kind, s, 0, i))
                                  : blended_byte(method, kind, s, 0, i);
        if (kind >= THREE_BYTES)
            word = vi_or(vi_or(vi_and(word, vi_set(0xff)),
                               vi_shift_left(blended_byte(method, kind, s, 1, i), 8)),
                         vi_shift_left(blended_byte(method, kind, s, 2, i), 16));
        if (kind == FOUR_BYTES)
            word = vi_or(word, vi_shift_left(blended_byte(method, kind, s, 3, i), 24));
        v_store(s->results + i, v_from_bits(word));
    }
}

ACL_INLINE vmask is_idle(const staging *s, int axis, int tap, int64_t i) {
    return v_equal(v_load(s->weights[axis][tap] + i), v_zero());
}

/* A fill that is not finite would count even with a weight of zero. */
ACL_INLINE void clear_idle_fill(int method, staging *s) {
    for (int tap = 0; tap < method * method; tap++) {
        const int y = tap / method, x = tap % method;
        for (int64_t i = 0; i < POINTS; i += v_lanes()) {
            const vf32 least =
                v_at_most(v_load(s->indices[Y][y] + i), v_load(s->indices[X][x] + i));
            const vmask has_weight =
                vm_and(vm_not(is_idle(s, Y, y, i)), vm_not(is_idle(s, X, x, i)));
            const vmask clears = vm_and(v_less(least, v_zero()), vm_not(has_weight));
            v_store(s->words[tap] + i, v_select(clears, v_zero(), v_load(s->words[tap] + i)));
        }
    }
}

/* Negative if every tap that has a weight lies outside. */
ACL_INLINE vf32 last_weighty_index(int method, const staging *s, int axis, int64_t i) {
    vf32 last = v_set(-1);
    ACL_UNROLL
    for (int tap = 0; tap < method; tap++) {
        last = v_select(is_idle(s, axis, tap, i), last,
                        v_at_least(last, v_load(s->indices[axis][tap] + i)));
    }
    return last;
}

/* Weights sum to 1 only roughly, and a cubic's have both signs, so blending changes a fill. */
ACL_INLINE void restore_fill(int method, const u8 *fill, staging *s) {
    const vf32 value = v_from_bits(vi_set((int32_t)load_bytes(fill, 4)));
    for (int64_t i = 0; i < POINTS; i += v_lanes()) {
        const vf32 least =
            v_at_most(last_weighty_index(method, s, X, i), last_weighty_index(method, s, Y, i));
        v_store(s->results + i, v_select(v_less(least, v_zero()), value, v_load(s->results + i)));
    }
}

ACL_INLINE void store_words(int bytes, const uint32_t *restrict words, int64_t count,
                            int64_t stride, u8 *restrict dst) {
    int64_t i = 0;
    if (bytes == 1 && stride == 1 && count == POINTS) {
        for (; i < POINTS; i++) dst[i] = (u8)words[i];
    } else if (bytes == 4 && stride == 4 && count == POINTS) {
        for (; i < POINTS; i += v_lanes()) v_store(dst + 4 * i, v_load(words + i));
    } else if (bytes == 3 && stride == 3) { /* The next pixel overwrites the fourth byte. */
        _Pragma("GCC unroll 8") for (; i < count - 1; i++) * (u32 *)(dst + 3 * i) = words[i];
    }
    _Pragma("GCC unroll 4") for (; i < count; i++) memcpy(dst + i * stride, words + i, bytes);
}

ACL_INLINE void pick_bytes(const u8 *src, const int32_t *offsets, int64_t count, u8 *dst) {
    _Pragma("GCC unroll 16") for (int64_t i = 0; i < count; i++) dst[i] = src[offsets[i]];
}

/* The `bytes` of each pixel that start at `at`. */
ACL_INLINE void warp_part(int method, contents kind, int bytes, whereabouts where,
                          const acl_warp_params *p, const acl_warp_run *run, int64_t at,
                          staging *s) {
    const uint32_t *results = s->results;
    if (where == OUTSIDE) {
        const uint32_t fill = load_bytes(run->fill + at, bytes);
        for (int i = 0; i < POINTS; i++) s->results[i] = fill;
    } else {
        if (where == INSIDE)
            collect_inside(method, kind == GREY, p, run->src + at, s);
        else
            collect_on_edge(method, kind == GREY, bytes, run->src + at, run->fill + at, s);
        /* Bytes are rounded, and zero blends exactly. */
        const bool guards_fill = kind == FLOAT && where == ON_EDGE &&
                                 p->sampler.border == ACL_BORDER_CONSTANT &&
                                 load_bytes(run->fill + at, 4);
        if (guards_fill) clear_idle_fill(method, s);
        if (method == ACL_SAMPLE_NEAREST)
            results = s->words[0];
        else
            blend_words(method, kind, s);
        if (guards_fill) restore_fill(method, run->fill + at, s);
    }
    store_words(bytes, results, run->count, p->pixel_bytes, run->dst + at);
}

/* A tile touches too many rows for the hardware to foresee. Each run fetches for a few of its
 * points, and the runs take turns. */
ACL_INLINE void fetch_next_tile(whereabouts where, const acl_warp_params *p,
                                const acl_warp_run *run, const staging *s) {
    for (int64_t at = 0; at < POINTS * p->pixel_bytes; at += ACL_CACHE_LINE)
        __builtin_prefetch(run->dst + POINTS * p->pixel_bytes + at, 1, 2);
    if (where != INSIDE) return;
    const uintptr_t next = (uintptr_t)run->src + s->offsets[0][POINTS - 1] - s->offsets[0][0];
    const int64_t spacing = p->pixel_bytes == 1 ? 8 : p->pixel_bytes <= 4 ? 4 : 2;
    for (int64_t i = run->row & (spacing - 1); i < POINTS; i += spacing)
        __builtin_prefetch((const void *)(next + s->offsets[0][i]), 0, 2);
}

ACL_INLINE void warp_by(int method, bool is_float, const acl_warp_params *p,
                        const acl_warp_run *run) {
    staging s;
    const whereabouts where = locate(method, p, run, &s);
    fetch_next_tile(where, p, run, &s);
    int64_t at = 0;
    for (; at + 4 <= p->pixel_bytes; at += 4)
        warp_part(method, is_float ? FLOAT : FOUR_BYTES, 4, where, p, run, at, &s);
    if (is_float) return;
    if (p->pixel_bytes == 1 && method == ACL_SAMPLE_NEAREST && where == INSIDE)
        pick_bytes(run->src, s.offsets[0], run->count, run->dst);
    else if (p->pixel_bytes == 1)
        warp_part(method, GREY, 1, where, p, run, 0, &s);
    else if (p->pixel_bytes - at == 3)
        warp_part(method, THREE_BYTES, 3, where, p, run, at, &s);
    else if (p->pixel_bytes - at == 2)
        warp_part(method, THREE_BYTES, 2, where, p, run, at, &s);
    else if (p->pixel_bytes - at == 1)
        warp_part(method, THREE_BYTES, 1, where, p, run, at, &s);
}

static void warp_nearest(const acl_warp_params *p, const acl_warp_run *run) {
    warp_by(ACL_SAMPLE_NEAREST, false, p, run);
}

ACL_INLINE void warp_blending(bool is_float, const acl_warp_params *p, const acl_warp_run *run) {
    if (p->sampler.method == ACL_SAMPLE_LINEAR)
        warp_by(ACL_SAMPLE_LINEAR, is_float, p, run);
    else
        warp_by(ACL_SAMPLE_CUBIC, is_float, p, run);
}
static void warp_u8(const acl_warp_params *p, const acl_warp_run *run) {
    warp_blending(false, p, run);
}
static void warp_fp32(const acl_warp_params *p, const acl_warp_run *run) {
    warp_blending(true, p, run);
}

/* The cost is for one tap of 8 words. */
ACL_TABLE(ACL_ROW(x8, warp, warp_nearest, .cost = 24) ACL_ROW(u8, warp, warp_u8, .cost = 14)
              ACL_ROW(fp32, warp, warp_fp32, .cost = 12));
