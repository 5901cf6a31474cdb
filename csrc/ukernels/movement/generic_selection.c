/* Counts and lists the flags that are set, and the boxes that survive suppression. */
#include "loops/selection.h"

/* Flags that a narrow sum can take, and flags that are tested at once. */
enum { COUNTED_BLOCK = 4096, WORD = sizeof(uint64_t) };

static void count_flags(const acl_selection_params *p, const void *src, int64_t *dst) {
    const uint8_t *flags = src;
    int64_t total = 0;
    for (int64_t start = 0; start < p->size; start += COUNTED_BLOCK) {
        const int64_t end = acl_min(start + COUNTED_BLOCK, p->size);
        uint16_t part = 0;
#pragma omp simd reduction(+ : part)
        for (int64_t i = start; i < end; i++) part += flags[i] != 0;
        total += part;
    }
    *dst = total;
}

/* Another thread may have changed the caller's flags since they were counted, so this trusts the
 * count alone. */
static void find_positions(const uint8_t *flags, int64_t size, int64_t *positions, int64_t count) {
    int64_t i = 0, found = 0;
    for (uint64_t word; i + WORD <= size && found < count; i += WORD) {
        memcpy(&word, flags + i, WORD);
        if (!word) continue;
        for (int j = 0; j < WORD && found < count; j++)
            positions[found] = i + j, found += flags[i + j] != 0;
    }
    for (; i < size && found < count; i++) positions[found] = i, found += flags[i] != 0;
    while (found < count) positions[found++] = 0;
}

/* The destination is (rank, count). */
static void list_flags(const acl_selection_params *p, const void *src, int64_t *dst) {
    const int64_t count = p->count;
    find_positions(src, p->size, dst + (p->rank - 1) * count, count);
    for (int64_t axis = p->rank - 1; axis > 0; axis--) {
        int64_t *inner = dst + axis * count, *outer = inner - count;
        const int64_t length = p->shape[axis];
        /* Positions ascend, so only the first of each row needs a division. */
        for (int64_t i = 0, row = 0; i < count; i++) {
            if ((uint64_t)(inner[i] - row * length) >= (uint64_t)length) row = inner[i] / length;
            outer[i] = row, inner[i] -= row * length;
        }
    }
}

/* From the (1 + limit, images, classes) that suppression writes, to (count, 3). */
static void list_boxes(const acl_selection_params *p, const void *src, int64_t *dst) {
    const int64_t *list = src, *end = dst + 3 * p->count;
    const int64_t lists = p->shape[1] * p->shape[2];
    for (int64_t image = 0; image < p->shape[1]; image++)
        for (int64_t kind = 0; kind < p->shape[2]; kind++, list++)
            for (int64_t i = 1; i <= list[0] && dst < end; i++, dst += 3)
                dst[0] = image, dst[1] = kind, dst[2] = list[i * lists];
}

/* A list's cost is for 8 entries. */
ACL_TABLE(ACL_ROW(x8, count_flags, count_flags, .cost = 1)
              ACL_ROW(x8, list_flags, list_flags, .cost = 16)
                  ACL_ROW(s64, list_boxes, list_boxes, .cost = 8));
