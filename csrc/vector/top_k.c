/* The positions of the k largest or smallest elements of contiguous rows, best first.
 * Scalar `a` is k, and `b` is nonzero for the largest. Scratch holds 4 k entries.
 *
 * Only elements that beat the kth best so far are considered. A short list takes each by insertion.
 * A long one collects k of them, sorts those and merges, so no input takes more than n log k. */
#include "loops/axis.h"
#include "simd/simd.h"

typedef enum { FLOAT32, FLOAT64, SIGNED64, UNSIGNED64 } element_kind;

/* A larger key is better. Every step is stable, so equal keys stay in the order of position. */
typedef struct {
    uint64_t key;
    int64_t position;
} entry;

enum { LONGEST_INSERTION = 32, SORTED_RUN = 8 };
#define TOP_BIT (UINT64_C(1) << 63)

/* NaN is above infinity, and the two zeros are equal. */
ACL_INLINE uint64_t key_of(element_kind kind, const void *row, int64_t i) {
    if (kind >= SIGNED64) return ((const u64 *)row)[i] ^ (kind == SIGNED64 ? TOP_BIT : 0);
    const double x = (kind == FLOAT32 ? ((const fp32 *)row)[i] : ((const fp64 *)row)[i]) + 0.0;
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return x != x ? UINT64_MAX : (uint64_t)bits ^ ((uint64_t)(bits >> 63) | TOP_BIT);
}

/* Puts an entry in its place among list[0..last], over whatever is at `last`. */
ACL_INLINE void insert(entry *list, int64_t last, entry fresh) {
    for (; last > 0 && list[last - 1].key < fresh.key; last--) list[last] = list[last - 1];
    list[last] = fresh;
}

static void merge(const entry *a, const entry *a_end, const entry *b, const entry *b_end,
                  entry *out, const entry *out_end) {
    while (out < out_end && a < a_end && b < b_end) {
        const bool second = b->key > a->key;
        *out++ = *(second ? b : a);
        a += !second, b += second;
    }
    memcpy(out, a < a_end ? a : b, (out_end - out) * sizeof(entry));
}

/* Returns whichever of the two buffers holds the result. */
static entry *sort(entry *list, entry *spare, int64_t count) {
    for (int64_t i = 0; i < count; i++) insert(list + i - i % SORTED_RUN, i % SORTED_RUN, list[i]);
    for (int64_t run = SORTED_RUN; run < count; run *= 2) {
        for (int64_t i = 0; i < count; i += 2 * run) {
            const int64_t middle = acl_min(i + run, count), end = acl_min(i + 2 * run, count);
            merge(list + i, list + middle, list + middle, list + end, spare + i, spare + end);
        }
        entry *merged = spare;
        spare = list, list = merged;
    }
    return list;
}

/* `best` holds k entries, then as much room for each of: candidates, sorting, merging. */
static void absorb(entry *best, int64_t k, int64_t candidates) {
    const entry *sorted = sort(best + k, best + 2 * k, candidates);
    merge(best, best + k, sorted, sorted + candidates, best + 3 * k, best + 4 * k);
    memcpy(best, best + 3 * k, k * sizeof(entry));
}

/* Passes over whole vectors in which nothing can beat `bar`. */
ACL_INLINE int64_t skip_losers(const fp32 *x, int64_t i, int64_t length, float bar, bool largest) {
    const vf32 limit = v_set(bar);
    for (; i + v_lanes() <= length; i += v_lanes()) {
        const vf32 values = v_load(x + i);
        if (vm_any(vm_not(largest ? v_less_equal(values, limit) : v_less_equal(limit, values))))
            break;
    }
    return i;
}

ACL_INLINE void select_row(element_kind kind, const void *row, int64_t length, int64_t k,
                           bool largest, entry *best) {
    const uint64_t flip = largest ? 0 : UINT64_MAX;
    for (int64_t i = 0; i < k; i++) best[i] = (entry){key_of(kind, row, i) ^ flip, i};
    memmove(best, sort(best, best + k, k), k * sizeof(entry));
    int64_t candidates = 0;
    for (int64_t i = k; i < length;) {
        if (kind == FLOAT32)
            i = skip_losers(row, i, length, ((const fp32 *)row)[best[k - 1].position], largest);
        for (const int64_t end = acl_min(length, i + v_lanes()); i < end; i++) {
            const entry fresh = {key_of(kind, row, i) ^ flip, i};
            if (fresh.key <= best[k - 1].key) continue;
            if (k <= LONGEST_INSERTION) {
                insert(best, k - 1, fresh);
                continue;
            }
            best[k + candidates++] = fresh;
            if (candidates == k) absorb(best, k, k), candidates = 0;
        }
    }
    if (candidates) absorb(best, k, candidates);
}

ACL_INLINE void top_k(element_kind kind, const acl_axis_block *b) {
    const int64_t k = (int64_t)b->scalars->a, row_bytes = b->length * (kind == FLOAT32 ? 4 : 8);
    entry *best = b->scratch;
    for (int64_t slice = 0; slice < b->slices; slice++) {
        select_row(kind, (const char *)b->src + slice * row_bytes, b->length, k, b->scalars->b != 0,
                   best);
        for (int64_t i = 0; i < k; i++) ((int64_t *)b->dst)[slice * k + i] = best[i].position;
    }
}

static void fp32_top_k(const acl_axis_block *b) { top_k(FLOAT32, b); }
static void fp64_top_k(const acl_axis_block *b) { top_k(FLOAT64, b); }
static void s64_top_k(const acl_axis_block *b) { top_k(SIGNED64, b); }
static void u64_top_k(const acl_axis_block *b) { top_k(UNSIGNED64, b); }

#define ROW(T, cycles) ACL_ROW(T, top_k, T##_top_k, .cost = cycles)
ACL_TABLE(ROW(fp32, 20) ROW(fp64, 40) ROW(s64, 30) ROW(u64, 30));
