/* The inner loop of NEON's 5 x 4 tiles, scheduled by hand for the Cortex-A53 and A55.
 *
 * These cores issue in order, and stand still for two cycles on a 128-bit load. So a vector comes
 * in halves: one directly, and one through a general register. On the A55 each piece issues beside
 * a multiply. On the A53 only those for general registers do; the others go in pairs, in a cycle of
 * their own after every third multiply.
 *
 * Every sum takes its products in the order of the plain loop, and so has the same bits. */
#pragma once

#if !defined(__aarch64__) || !defined(ACL_TARGET_IS_neon)
#define IF_IN_ORDER(...)
#else
#define IF_IN_ORDER(...) __VA_ARGS__

#include <arm_neon.h>

#include "core/types.h"
#include "core/ukernel.h"

/* A word is a float, or four bytes in a file that is compiled with the dot product. */
typedef enum { BY_WORDS, BY_SMLAL, BY_SMLAL_OF_BYTES } in_order_multiply;

/* A round takes 16 bytes of each row of a. It has 16 groups, each on one vector of b. */
enum { IN_ORDER_ROWS = 5, GROUPS = 16 };

typedef struct {
    int32x4_t sums[IN_ORDER_ROWS][4];
    const char *a[IN_ORDER_ROWS], *b, *prefetch;
    int64_t prefetch_step;
    /* A half of each row is replaced while the other is in use. b passes through a ring. */
    int32x4_t left[IN_ORDER_ROWS], right[4];
    uint64_t left_half, right_half;
    int64_t k;
} in_order_tile;

/* Volatile statements keep their order, which is the schedule. */
#define IN_ORDER __asm__ volatile
/* Loops are unrolled too late for the arrays to become registers. */
#define EIGHT_TIMES(F, n)                                                                          \
    F((n)) F((n + 1)) F((n + 2)) F((n + 3)) F((n + 4)) F((n + 5)) F((n + 6)) F((n + 7))

ACL_INLINE uint64_t load_half(const char *p) {
    uint64_t half;
    IN_ORDER("ldr %0, %1" : "=r"(half) : "m"(*(const u64 *)p));
    return half;
}

/* It takes the old vector only to stay in that register, which saves a copy between rounds. */
ACL_INLINE int32x4_t load_low_half(int32x4_t vector, const char *p) {
    IN_ORDER("ldr %d0, %1" : "+w"(vector) : "m"(*(const u64 *)p));
    return vector;
}

ACL_INLINE int32x4_t with_half(int32x4_t vector, bool is_high, uint64_t half) {
    if (is_high)
        IN_ORDER("ins %0.d[1], %1" : "+w"(vector) : "r"(half));
    else
        IN_ORDER("ins %0.d[0], %1" : "+w"(vector) : "r"(half));
    return vector;
}

ACL_INLINE int32x4_t widened(int32x4_t bytes) {
    IN_ORDER("sxtl %0.8h, %0.8b" : "+w"(bytes));
    return bytes;
}

ACL_INLINE bool widens(in_order_multiply by) { return by >= BY_SMLAL; }
ACL_INLINE int group_bytes(in_order_multiply by) { return by == BY_SMLAL_OF_BYTES ? 8 : 16; }

ACL_INLINE void begin_right(in_order_tile *t, in_order_multiply by, int group) {
    t->right[group % 4] = load_low_half(t->right[group % 4], t->b + group * group_bytes(by));
}

ACL_INLINE void fetch_right_half(in_order_tile *t, in_order_multiply by, int group) {
    if (group_bytes(by) == 16) t->right_half = load_half(t->b + group * 16 + 8);
}

ACL_INLINE void finish_right(in_order_tile *t, in_order_multiply by, int group) {
    int32x4_t *vector = &t->right[group % 4];
    if (group_bytes(by) == 16)
        *vector = with_half(*vector, true, t->right_half);
    else
        *vector = widened(*vector);
}

#if defined(ACL_HAS_DOT)
#define WORD_MULTIPLY "sdot %0.4s, %1.16b, %2.4b[%c3]"
#else
#define WORD_MULTIPLY "fmla %0.4s, %1.4s, %2.s[%c3]"
#endif

/* `place` counts a row's multiplies within the round. */
ACL_INLINE int32x4_t multiply_add(int32x4_t sum, int32x4_t b, int32x4_t a, in_order_multiply by,
                                  int place) {
#define BY(text, registers, lane) IN_ORDER(text : "+w"(sum) : "w"(b), registers(a), "i"(lane))
#define IN_LANE(n)                                                                                 \
    if (place / 4 == n && !widens(by)) BY(WORD_MULTIPLY, "w", n % 4);                              \
    if (place / 4 == n && widens(by) && place % 2 == 0)                                            \
        BY("smlal %0.4s, %1.4h, %2.h[%c3]", "x", n);                                               \
    if (place / 4 == n && widens(by) && place % 2 == 1)                                            \
        BY("smlal2 %0.4s, %1.8h, %2.h[%c3]", "x", n);
    EIGHT_TIMES(IN_LANE, 0)
    return sum;
}

/* The groups that replace half a row: five in each half of the round, all with two cycles for loads
 * on the A53. The others have time to prefetch. */
enum { REPLACES_LEFT = 0xB65B, B_BYTES_AHEAD = 512 };

ACL_INLINE void use_spare_slot(in_order_tile *t, in_order_multiply by, int group) {
    if (group == GROUPS / 2 - 1)
        IN_ORDER("prfm pldl2keep, [%0]" : : "r"(t->prefetch));
    else if (group == GROUPS / 2)
        IN_ORDER("add %0, %0, #8" : "+r"(t->k));
    else if (group_bytes(by) == 16 || group % 2 == 0)
        __builtin_prefetch(t->b + B_BYTES_AHEAD + group / 4 * 4 * group_bytes(by));
}

/* Multiply `i` of a group, and the loading that follows it. A group begins the vector of b that is
 * three ahead, and finishes the one that is two ahead. The last round reads nothing past its end.
 */
ACL_INLINE void take_turn(in_order_tile *t, int core, in_order_multiply by, bool is_last, int group,
                          int i) {
    const int end = is_last ? GROUPS : 2 * GROUPS, passes = widens(by) ? 2 : 1;
    const bool is_early = group < GROUPS / 2, is_spare = !(REPLACES_LEFT >> group & 1);
    const bool begins = group + 3 < end, replaces = !is_spare && (is_early || !is_last);
    /* The rows rotate, so that the one to be replaced is always third, and not needed again soon.
     */
    const int first_row =
        2 * IN_ORDER_ROWS - __builtin_popcount(REPLACES_LEFT & ((2 << group) - 1));
    const int row = (first_row + i) % IN_ORDER_ROWS, replaced = (first_row + 2) % IN_ORDER_ROWS;
    const int place = group * passes + i / IN_ORDER_ROWS;
    /* The multiply after which each piece goes. */
    const bool is_a53 = core == ACL_CORTEX_A53;
    const int begin_at = widens(by) ? 2 : is_a53 ? group % 3 : 1;
    const int finish_at = widens(by) ? 5 : is_a53 ? begin_at : 2;
    const int fetch_at = widens(by) ? 6 : 3;
    const int replace_at = widens(by) ? 2 : is_a53 ? begin_at + 3 : 4;

    if (i >= passes * IN_ORDER_ROWS) return;
    t->sums[row][place % 4] =
        multiply_add(t->sums[row][place % 4], t->right[group % 4], t->left[row], by, place);
    if (i == 0 && replaces) t->left_half = load_half(t->a[replaced] + t->k);
    if (i == 0 && is_spare) use_spare_slot(t, by, group);
    if (i == fetch_at && begins) fetch_right_half(t, by, group + 3);
    if (i == begin_at && begins) begin_right(t, by, group + 3);
    if (i == finish_at && group + 2 < end) finish_right(t, by, group + 2);
    if (i == replace_at && replaces)
        t->left[replaced] = with_half(t->left[replaced], is_early, t->left_half);
}

ACL_INLINE void multiply_group(in_order_tile *t, int core, in_order_multiply by, bool is_last,
                               int group) {
#define TURN(i) take_turn(t, core, by, is_last, group, i);
    EIGHT_TIMES(TURN, 0) TURN(8) TURN(9)
}

ACL_INLINE void multiply_round(in_order_tile *t, int core, in_order_multiply by, bool is_last) {
#define GROUP(group) multiply_group(t, core, by, is_last, group);
    EIGHT_TIMES(GROUP, 0)
    EIGHT_TIMES(GROUP, 8)
    t->prefetch += t->prefetch_step, t->k += 8;
    if (group_bytes(by) == 16)
        IN_ORDER("add %0, %0, #256" : "+r"(t->b));
    else
        IN_ORDER("add %0, %0, #128" : "+r"(t->b));
}

/* Adds the products of `bytes` of each row, a positive multiple of 16, and moves b past them. */
ACL_INLINE void multiply_in_order(in_order_tile *t, int core, in_order_multiply by, int64_t bytes) {
#define BEGIN_LEFT(row) t->left[row] = load_low_half(t->left[row], t->a[row])
#define BEGIN_RIGHT(group) fetch_right_half(t, by, group), begin_right(t, by, group)
    BEGIN_RIGHT(0);
    BEGIN_LEFT(0), BEGIN_LEFT(1), BEGIN_LEFT(2), BEGIN_LEFT(3), BEGIN_LEFT(4);
    finish_right(t, by, 0), BEGIN_RIGHT(1), finish_right(t, by, 1), BEGIN_RIGHT(2);
    for (t->k = 8; t->k < bytes - 8;) multiply_round(t, core, by, false);
    multiply_round(t, core, by, true);
}

/* For a tile whose variables are named as in fp32.c. */
#define IN_ORDER_SUMS(r)                                                                           \
    {(int32x4_t)c##r##0, (int32x4_t)c##r##1, (int32x4_t)c##r##2, (int32x4_t)c##r##3}
#define TAKE_SUM(r, v) c##r##v = (__typeof__(c00))in_order.sums[r][v]
#define TAKE_SUMS(r) TAKE_SUM(r, 0), TAKE_SUM(r, 1), TAKE_SUM(r, 2), TAKE_SUM(r, 3)
#define MULTIPLY_IN_ORDER(core, by, bytes, prefetch_)                                              \
    do {                                                                                           \
        in_order_tile in_order = {                                                                 \
            .sums = {IN_ORDER_SUMS(0), IN_ORDER_SUMS(1), IN_ORDER_SUMS(2), IN_ORDER_SUMS(3),       \
                     IN_ORDER_SUMS(4)},                                                            \
            .a = {a0, a1, a2, a3, a4},                                                             \
            .b = (const char *)b,                                                                  \
            .prefetch = prefetch_,                                                                 \
            .prefetch_step = prefetch_step,                                                        \
        };                                                                                         \
        multiply_in_order(&in_order, core, by, bytes);                                             \
        TAKE_SUMS(0), TAKE_SUMS(1), TAKE_SUMS(2), TAKE_SUMS(3), TAKE_SUMS(4);                      \
        b = (const void *)in_order.b, prefetch_ = in_order.prefetch;                               \
    } while (0)
#endif
