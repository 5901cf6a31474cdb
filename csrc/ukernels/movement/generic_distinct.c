/* Groups equal rows with a hash table, and then sorts only the groups. */
#include "core/types.h"
#include "loops/distinct.h"

typedef enum { UNSIGNED, SIGNED, FLOAT } number_kind;
typedef acl_distinct_entry entry;

typedef struct {
    number_kind kind;
    const u64 *data;
    int64_t width;
} matrix;

#define SIGN ((uint64_t)1 << 63)
#define INFINITE ((uint64_t)0x7ff << 52)

/* An unsigned integer that orders as the element does. */
ACL_INLINE uint64_t key_at(matrix m, int64_t row, int64_t column) {
    const uint64_t bits = m.data[row * m.width + column], magnitude = bits & ~SIGN;
    if (m.kind != FLOAT) return m.kind == SIGNED ? bits ^ SIGN : bits;
    return magnitude > INFINITE ? UINT64_MAX : bits & SIGN ? SIGN - magnitude : SIGN + magnitude;
}

ACL_INLINE int compare(matrix m, int64_t a, int64_t b) {
    for (int64_t column = 0; column < m.width; column++) {
        const uint64_t x = key_at(m, a, column), y = key_at(m, b, column);
        if (x != y) return x < y ? -1 : 1;
    }
    return 0;
}

/* Each step can be undone, so rows of one element are equal if their hashes are. */
ACL_INLINE uint64_t hash_of(matrix m, int64_t row) {
    uint64_t hash = 0;
    for (int64_t column = 0; column < m.width; column++) {
        hash += key_at(m, row, column);
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15u;
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15u;
    }
    return hash;
}

/* A slot holds a group plus one, or zero. A hash's high bits choose it. */
static void fill_table(int64_t *table, int bits, const entry *entries, int64_t count) {
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    memset(table, 0, sizeof *table << bits);
    for (int64_t group = 0; group < count; group++) {
        uint64_t slot = entries[group].key >> (64 - bits);
        while (table[slot]) slot = (slot + 1) & mask;
        table[slot] = group + 1;
    }
}

ACL_INLINE int64_t find_groups(matrix m, int64_t rows, int64_t *table, entry *entries,
                               int64_t *groups, int64_t *firsts) {
    int64_t count = 0;
    int bits = 2;
    /* A roomy table has few collisions, each of which is a mispredicted branch. */
    while (bits < 12 && (int64_t)2 << bits <= ACL_SLOTS_PER_ROW * rows) bits++;
    fill_table(table, bits, entries, 0);
    for (int64_t row = 0; row < rows; row++) {
        const uint64_t hash = hash_of(m, row), mask = ((uint64_t)1 << bits) - 1;
        uint64_t slot = hash >> (64 - bits);
        int64_t group;
        while ((group = table[slot] - 1) >= 0 &&
               (entries[group].key != hash || (m.width > 1 && compare(m, firsts[group], row))))
            slot = (slot + 1) & mask;
        if (group < 0) {
            group = count++;
            table[slot] = count, entries[group].key = hash, firsts[group] = row;
            if (2 * count > (int64_t)1 << bits) fill_table(table, ++bits, entries, count);
        }
        groups[row] = group;
    }
    return count;
}

/* A merge sort, by the first element and then by the whole row. Returns the list that is sorted. */
ACL_INLINE entry *sorted(matrix m, const int64_t *firsts, entry *from, entry *to, int64_t count) {
    for (int64_t run = 1; run < count; run *= 2) {
        for (int64_t start = 0; start < count; start += 2 * run) {
            const entry *a = from + start, *middle = from + acl_min(start + run, count);
            const entry *b = middle, *end = from + acl_min(start + 2 * run, count);
            entry *out = to + start;
            while (a < middle && b < end) {
                const bool takes_b = a->key == b->key
                                         ? compare(m, firsts[b->group], firsts[a->group]) < 0
                                         : b->key < a->key;
                *out++ = *(takes_b ? b : a);
                b += takes_b, a += !takes_b;
            }
            while (a < middle) *out++ = *a++;
            while (b < end) *out++ = *b++;
        }
        entry *const done = to;
        to = from, from = done;
    }
    return from;
}

ACL_INLINE void distinct(number_kind kind, const acl_distinct_params *p, const void *src,
                         int64_t *dst, char *scratch) {
    const matrix m = {kind, src, p->width};
    const int64_t rows = p->rows;
    int64_t *groups = dst + 1, *firsts = groups + rows, *sizes = firsts + rows;
    int64_t *table = (int64_t *)(scratch + p->table_offset);
    entry *entries = (entry *)(scratch + p->entries_offset);
    const int64_t count = dst[0] = find_groups(m, rows, table, entries, groups, firsts);
    if (p->is_sorted && count > 1) {
        for (int64_t g = 0; g < count; g++) entries[g] = (entry){key_at(m, firsts[g], 0), g};
        const entry *order =
            sorted(m, firsts, entries, (entry *)(scratch + p->spare_offset), count);
        for (int64_t rank = 0; rank < count; rank++)
            table[order[rank].group] = rank, sizes[rank] = firsts[order[rank].group];
        memcpy(firsts, sizes, count * sizeof *firsts);
        for (int64_t row = 0; row < rows; row++) groups[row] = table[groups[row]];
    }
    memset(sizes, 0, count * sizeof *sizes);
    for (int64_t row = 0; row < rows; row++) sizes[groups[row]]++;
}

#define DEFINE(token, kind)                                                                        \
    static void token##_distinct(const acl_distinct_params *p, const void *src, int64_t *dst,      \
                                 char *scratch) {                                                  \
        distinct(kind, p, src, dst, scratch);                                                      \
    }
#define ROW(token, kind) ACL_ROW(token, distinct, token##_distinct, .cost = 160)
#define TYPES(X)                                                                                   \
    X(fp64, FLOAT)                                                                                 \
    X(s64, SIGNED)                                                                                 \
    X(u64, UNSIGNED)

TYPES(DEFINE)
ACL_TABLE(TYPES(ROW));
