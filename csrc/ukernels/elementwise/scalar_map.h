/* Elementwise micro-kernels from a scalar expression, which the compiler vectorises for each
 * target. They serve the operators whose lanes change width, and the integer types. */
#pragma once

#include "core/types.h"
#include "loops/elementwise.h"

/* A repeated source is read from this many bytes of copies. Shorter runs are not worth aligning. */
enum { SCALAR_PIECE_BYTES = 2048, SCALAR_ALIGNMENT = 32 };

typedef struct {
    acl_elementwise_fn run; /* Takes no repeated source. */
    int inputs, sizes[3], dst_size;
} scalar_mapping;

ACL_INLINE void scalar_repeat(const void *element, int size, int64_t count, uint64_t *copies) {
    const uint64_t bits = size == 1   ? *(const u8 *)element * UINT64_C(0x0101010101010101)
                          : size == 2 ? *(const u16 *)element * UINT64_C(0x0001000100010001)
                          : size == 4 ? *(const u32 *)element * UINT64_C(0x0000000100000001)
                                      : *(const u64 *)element;
    for (int64_t i = 0; i < acl_ceil_div(count * size, 8); i++) copies[i] = bits;
}

/* A short first piece aligns the widest tensor, since a vector across two cache lines costs double.
 */
ACL_NOINLINE __attribute__((unused)) void scalar_map(const scalar_mapping *m, int64_t count,
                                                     const void *const *src, char *dst,
                                                     const acl_scalars *scalars) {
    const int repeated = m->inputs > 1 ? scalars->repeated : 0;
    const int size = m->sizes[m->inputs - 1], leader = m->inputs > 1 && repeated & 1;
    const int64_t longest = repeated ? SCALAR_PIECE_BYTES >> __builtin_ctz(size) : count;
    _Alignas(SCALAR_ALIGNMENT) uint64_t copies[3][SCALAR_PIECE_BYTES / 8];
    for (int i = 0; i < m->inputs; i++)
        if (repeated >> i & 1)
            scalar_repeat(src[i], m->sizes[i], acl_min(longest, count), copies[i]);
    const uintptr_t widest = (uintptr_t)(m->dst_size < size ? src[leader] : dst);
    int64_t piece = -widest % SCALAR_ALIGNMENT >> __builtin_ctz(acl_max(size, m->dst_size));
    if (!piece || count * size < SCALAR_PIECE_BYTES) piece = longest;
    for (int64_t done = 0; done < count; done += piece, piece = longest) {
        const void *sources[3];
        for (int i = 0; i < m->inputs; i++)
            sources[i] =
                (repeated >> i & 1) ? (char *)copies[i] : (char *)src[i] + done * m->sizes[i];
        m->run(acl_min(piece, count - done), sources, dst + done * m->dst_size, scalars);
    }
}

/* Defines the micro-kernel `name` on top of name_run. */
#define SCALAR_UKERNEL(name, inputs, First, Other, Out)                                            \
    static void name(int64_t count, const void *const *src, void *dst, const acl_scalars *s) {     \
        static const scalar_mapping mapping = {                                                    \
            name##_run, inputs, {sizeof(First), sizeof(Other), sizeof(Other)}, sizeof(Out)};       \
        scalar_map(&mapping, count, src, dst, s);                                                  \
    }

/* Defines name_run. The expression sees x, y, z and `scalars`. */
#define SCALAR_RUN(name, inputs, First, Other, Out, expression)                                    \
    static void name##_run(int64_t count, const void *const *src, void *dst,                       \
                           __attribute__((unused)) const acl_scalars *scalars) {                   \
        const First *xs = src[0];                                                                  \
        const Other *ys = src[inputs > 1], *zs = src[inputs > 2 ? 2 : 0];                          \
        Out *out = dst;                                                                            \
        _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) {         \
            const First x = xs[i];                                                                 \
            __attribute__((unused)) const Other y = inputs > 1 ? ys[i] : 0,                        \
                                                z = inputs > 2 ? zs[i] : 0;                        \
            out[i] = (Out)(expression);                                                            \
        }                                                                                          \
    }

#define SCALAR_MAP(name, inputs, First, Other, Out, expression)                                    \
    SCALAR_RUN(name, inputs, First, Other, Out, expression)                                        \
    SCALAR_UKERNEL(name, inputs, First, Other, Out)

/* Both take an entry of an operator list: (type, name, tensors, output type, cost, expression). */
#define SCALAR_DEFINE(type, name, inputs, Out, cycles, expression)                                 \
    SCALAR_MAP(type##_##name, inputs, type, type, Out, expression)
#define SCALAR_ROW(type, name, inputs, Out, cycles, expression)                                    \
    ACL_ROW(type, name, type##_##name, .cost = cycles * sizeof(type) / 4.0f)

/* Greater and greater-or-equal swap their operands. */
#define COMPARISONS(X, T)                                                                          \
    X(T, equal, 2, u8, 3, x == y)                                                                  \
    X(T, not_equal, 2, u8, 3, x != y)                                                              \
    X(T, less, 2, u8, 3, x < y)                                                                    \
    X(T, less_equal, 2, u8, 3, x <= y)
