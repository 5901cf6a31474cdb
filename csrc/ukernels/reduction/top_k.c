/* The positions of the k largest or smallest elements of contiguous rows, best first.
 * Scalar `a` is k, and `b` is nonzero for the largest.
 *
 * Only elements that beat the kth best so far are considered. A short list takes each by insertion.
 * A long one collects them, and is sorted and cut back when full, so any input takes linear time.
 */
#include "loops/axis.h"
#include "simd/simd.h"

typedef enum { FLOAT32, FLOAT64, SIGNED64, UNSIGNED64 } element_kind;

/* A larger key is better. Every step is stable, so equal keys stay in the order of position. */
typedef struct {
    uint64_t key;
    int64_t position;
} entry;
_Static_assert(sizeof(entry) == ACL_RANKING_ENTRY_BYTES, "Python sizes the lists by this");

enum { LONGEST_INSERTION = 16, SAMPLES = 32 };
#define TOP_BIT (UINT64_C(1) << 63)

/* NaN is above infinity, and the two zeros are equal. An fp32 key fills only the top half. */
ACL_INLINE uint64_t key_of(element_kind kind, const void *row, int64_t i) {
    if (kind >= SIGNED64) return ((const u64 *)row)[i] ^ (kind == SIGNED64 ? TOP_BIT : 0);
    const uint64_t bits =
        kind == FLOAT32 ? (uint64_t)((const u32 *)row)[i] << 32 : ((const u64 *)row)[i];
    const uint64_t magnitude = bits & ~TOP_BIT, sign = -(bits >> 63);
    const uint64_t infinity = (uint64_t)(kind == FLOAT32 ? 0x7f8 : 0x7ff) << 52;
    return magnitude > infinity ? UINT64_MAX : TOP_BIT + ((magnitude ^ sign) - sign);
}

/* Puts an entry in its place among list[0..last], over whatever is at `last`. */
ACL_INLINE void insert(entry *list, int64_t last, entry fresh) {
    for (; last > 0 && list[last - 1].key < fresh.key; last--) list[last] = list[last - 1];
    list[last] = fresh;
}

/* A radix sort on the top `bytes` of the keys, which are 4 or 8, so the result ends in `list`. */
ACL_INLINE void sort_by_bytes(int bytes, entry *list, entry *spare, int64_t count) {
    int64_t places[8][256];
    memset(places, 0, bytes * sizeof places[0]);
    for (int64_t i = 0; i < count; i++) {
        ACL_UNROLL
        for (int d = 0; d < bytes; d++) places[d][list[i].key >> 8 * (8 - bytes + d) & 255]++;
    }
    for (int d = 0; d < bytes; d++) {
        int64_t *place = places[d], before = 0;
#pragma GCC unroll 8
        for (int digit = 255; digit >= 0; digit--) {
            const int64_t equals = place[digit];
            place[digit] = before, before += equals;
        }
        const entry *from = d % 2 ? spare : list;
        entry *to = d % 2 ? list : spare;
        for (int64_t i = 0; i < count; i++)
            to[place[from[i].key >> 8 * (8 - bytes + d) & 255]++] = from[i];
    }
}

/* Drops the entries below a bar taken from a sample, unless that would leave fewer than k. */
static int64_t thin(entry *list, entry *spare, int64_t count, int64_t k) {
    const int64_t rank = SAMPLES * k / count * 5 / 4 + 3;
    if (count < 4 * SAMPLES || rank > SAMPLES * 3 / 4) return count;
    for (int64_t i = 0; i < SAMPLES; i++) insert(spare, i, list[i * (count / SAMPLES)]);
    const uint64_t bar = spare[rank].key;
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) spare[kept] = list[i], kept += list[i].key >= bar;
    if (kept < k) return count;
    memcpy(list, spare, kept * sizeof(entry));
    return kept;
}

/* Leaves the best k in order. */
ACL_NOINLINE void sort(element_kind kind, entry *list, entry *spare, int64_t count, int64_t k) {
    count = thin(list, spare, count, k);
    if (count <= 2 * LONGEST_INSERTION)
        for (int64_t i = 1; i < count; i++) insert(list, i, list[i]);
    else if (kind == FLOAT32)
        sort_by_bytes(4, list, spare, count);
    else
        sort_by_bytes(8, list, spare, count);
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
                           bool largest, entry *best, entry *spare, int64_t capacity) {
    const uint64_t flip = largest ? 0 : UINT64_MAX;
    int64_t i = 0, count = k;
    for (; i < (k <= LONGEST_INSERTION ? k : acl_min(length, capacity)); i++)
        best[i] = (entry){key_of(kind, row, i) ^ flip, i};
    sort(kind, best, spare, i, k);
    while (i < length) {
        if (kind == FLOAT32)
            i = skip_losers(row, i, length, ((const fp32 *)row)[best[k - 1].position], largest);
        for (const int64_t end = acl_min(length, i + v_lanes()); i < end; i++) {
            const entry fresh = {key_of(kind, row, i) ^ flip, i};
            if (k > LONGEST_INSERTION) {
                best[count] = fresh;
                count += fresh.key > best[k - 1].key;
                if (count == capacity) sort(kind, best, spare, count, k), count = k;
            } else if (fresh.key > best[k - 1].key) {
                insert(best, k - 1, fresh);
            }
        }
    }
    if (count > k) sort(kind, best, spare, count, k);
}

ACL_INLINE void top_k(element_kind kind, const acl_axis_block *b) {
    const int64_t k = (int64_t)b->scalars->a, row_bytes = b->length * (kind == FLOAT32 ? 4 : 8);
    entry *best = b->ranking;
    for (int64_t slice = 0; slice < b->slices; slice++) {
        select_row(kind, (const char *)b->src + slice * row_bytes, b->length, k, b->scalars->b != 0,
                   best, b->spare, b->capacity);
        for (int64_t i = 0; i < k; i++) ((int64_t *)b->dst)[slice * k + i] = best[i].position;
    }
}

static void fp32_top_k(const acl_axis_block *b) { top_k(FLOAT32, b); }
static void fp64_top_k(const acl_axis_block *b) { top_k(FLOAT64, b); }
static void s64_top_k(const acl_axis_block *b) { top_k(SIGNED64, b); }
static void u64_top_k(const acl_axis_block *b) { top_k(UNSIGNED64, b); }

#define ROW(T, cycles) ACL_ROW(T, top_k, T##_top_k, .cost = cycles)
ACL_TABLE(ROW(fp32, 20) ROW(fp64, 40) ROW(s64, 30) ROW(u64, 30));
