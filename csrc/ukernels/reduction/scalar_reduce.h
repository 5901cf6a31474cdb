/* Reductions from scalar expressions, which the compiler vectorises. */
#pragma once

#include "core/types.h"
#include "loops/reduce.h"

#define REDUCE_SAME(x) (x)
#define REDUCE_SQUARE(x) ((x) * (x))
#define REDUCE_ADD(a, b) ((a) + (b))
#define REDUCE_MUL(a, b) ((a) * (b))
#define REDUCE_MIN(a, b) ((((a) < (b)) | ((a) != (a))) ? (a) : (b))
#define REDUCE_MAX(a, b) ((((a) > (b)) | ((a) != (a))) ? (a) : (b))

/* Fewer columns than this are taken one by one, since a loop over them would only be set up. */
enum { FEW_COLUMNS = 4 };

/* Defines the micro-kernel `name`, on top of name_once. */
#define REPEATED(T, name)                                                                          \
    static void name(const acl_reduce_block *block) {                                              \
        acl_reduce_block b = *block;                                                               \
        do name##_once(b);                                                                         \
        while (acl_repeat_reduction(&b, sizeof(T)));                                               \
    }

/* Defines the micro-kernel T_name, and T_name_run for one contiguous column. The compiler may not
 * reorder float arithmetic, so floats need several `chains`; integers need one. */
#define SCALAR_REDUCE(T, name, chains, term, merge)                                                \
    ACL_INLINE T T##_##name##_run(const T *x, int64_t length) {                                    \
        T total = term(x[0]), partial[chains];                                                     \
        int64_t i = 1;                                                                             \
        if (chains > 1 && length >= chains) {                                                      \
            for (int c = 0; c < chains; c++) partial[c] = term(x[c]);                              \
            for (i = chains; i + chains <= length; i += chains) {                                  \
                ACL_VECTORIZE                                                                      \
                for (int c = 0; c < chains; c++) partial[c] = merge(partial[c], term(x[i + c]));   \
            }                                                                                      \
            total = partial[0];                                                                    \
            for (int c = 1; c < chains; c++) total = merge(total, partial[c]);                     \
        }                                                                                          \
        for (; i < length; i++) total = merge(total, term(x[i]));                                  \
        return total;                                                                              \
    }                                                                                              \
    ACL_INLINE void T##_##name##_once(acl_reduce_block b) {                                        \
        T *restrict out = b.dst;                                                                   \
        for (int64_t c = 0; c < b.columns; c++)                                                    \
            out[c] = b.along ? T##_##name##_run((const T *)(b.src + c * b.stride), b.length)       \
                             : term(((const T *)b.src)[c]);                                        \
        for (int64_t i = 1; !b.along && i < b.length; i++) {                                       \
            const T *x = (const T *)(b.src + i * b.stride);                                        \
            ACL_VECTORIZE                                                                          \
            for (int64_t c = 0; c < b.columns; c++) out[c] = merge(out[c], term(x[c]));            \
        }                                                                                          \
    }                                                                                              \
    REPEATED(T, T##_##name)

/* A contiguous column is reduced in long pieces and the winner in short ones. The best is searched.
 */
enum { LONG_PIECE = 1024, SHORT_PIECE = 128 };

/* The first NaN wins, as in NumPy. */
#define REDUCE_BEATS(x, beats, best) (((x)beats(best)) | (((x) != (x)) & ((best) == (best))))

/* Defines a search for a value that is there, or for NaN. It has no branch, so it vectorises. */
#define SCALAR_FIND(T, name)                                                                       \
    ACL_INLINE int64_t T##_##name(const T *x, int64_t length, T wanted) {                          \
        int32_t at = (int32_t)length - 1;                                                          \
        for (int32_t i = 0; i < (int32_t)length; i++) {                                            \
            const int32_t place = i | ((((x[i] == wanted) | (x[i] != x[i])) - 1) & INT32_MAX);     \
            at = place < at ? place : at;                                                          \
        }                                                                                          \
        return at;                                                                                 \
    }

/* Defines T_arg<name>_run, on top of T_reduce_<name>_run and T_find. */
#define SCALAR_ARG_RUN(T, name, beats)                                                             \
    ACL_INLINE int64_t T##_##name##_piece(const T *x, int64_t length, int64_t piece, T *best) {    \
        *best = T##_reduce_##name##_run(x, acl_min(piece, length));                                \
        int64_t at = 0;                                                                            \
        for (int64_t i = piece; i < length; i += piece) {                                          \
            const T peak = T##_reduce_##name##_run(x + i, acl_min(piece, length - i));             \
            at += (i - at) & -(int64_t)REDUCE_BEATS(peak, beats, *best);                           \
            *best = REDUCE_BEATS(peak, beats, *best) ? peak : *best;                               \
        }                                                                                          \
        return at;                                                                                 \
    }                                                                                              \
    ACL_INLINE int64_t T##_arg##name##_run(const T *x, int64_t length) {                           \
        T best;                                                                                    \
        int64_t at = length > LONG_PIECE ? T##_##name##_piece(x, length, LONG_PIECE, &best) : 0;   \
        at += T##_##name##_piece(x + at, acl_min(LONG_PIECE, length - at), SHORT_PIECE, &best);    \
        return at + T##_find(x + at, acl_min(SHORT_PIECE, length - at), best);                     \
    }

/* Defines T_arg<name>_once, on top of T_arg<name>_run. */
#define SCALAR_ARG_REDUCE(T, name, beats)                                                          \
    ACL_INLINE void T##_arg##name##_down(acl_reduce_block b, int64_t c) {                          \
        T best = ((const T *)b.src)[c];                                                            \
        int64_t at = 0;                                                                            \
        for (int64_t i = 1; i < b.length; i++) {                                                   \
            const T value = ((const T *)(b.src + i * b.stride))[c];                                \
            const int64_t wins = REDUCE_BEATS(value, beats, best);                                 \
            at += (i - at) & -wins;                                                                \
            best = wins ? value : best;                                                            \
        }                                                                                          \
        ((T *)b.dst)[c] = best, b.positions[c] = b.origin + at;                                    \
    }                                                                                              \
    ACL_INLINE void T##_arg##name##_once(acl_reduce_block b) {                                     \
        T *restrict best = b.dst;                                                                  \
        int32_t at[ACL_REDUCE_COLUMNS];                                                            \
        if (b.along) {                                                                             \
            for (int64_t c = 0; c < b.columns; c++) {                                              \
                const T *x = (const T *)(b.src + c * b.stride);                                    \
                at[c] = (int32_t)T##_arg##name##_run(x, b.length), best[c] = x[at[c]];             \
            }                                                                                      \
        } else if (b.columns < FEW_COLUMNS) {                                                      \
            for (int64_t c = 0; c < b.columns; c++) T##_arg##name##_down(b, c);                    \
            return;                                                                                \
        } else {                                                                                   \
            memcpy(best, b.src, b.columns * sizeof(T));                                            \
            memset(at, 0, b.columns * sizeof *at);                                                 \
        }                                                                                          \
        for (int32_t i = 1; !b.along && i < b.length; i++) {                                       \
            const T *x = (const T *)(b.src + i * b.stride);                                        \
            ACL_VECTORIZE                                                                          \
            for (int64_t c = 0; c < b.columns; c++) {                                              \
                const T value = x[c], held = best[c];                                              \
                const int32_t wins = REDUCE_BEATS(value, beats, held);                             \
                best[c] = wins ? value : held;                                                     \
                at[c] = at[c] > (-wins & i) ? at[c] : -wins & i;                                   \
            }                                                                                      \
        }                                                                                          \
        for (int64_t c = 0; c < b.columns; c++) b.positions[c] = b.origin + at[c];                 \
    }

#define REDUCE_ROW(T, name, cycles) ACL_ROW(T, name, T##_##name, .cost = cycles)

#define EXTREMES_DEFINE(T, chains)                                                                 \
    SCALAR_REDUCE(T, reduce_min, chains, REDUCE_SAME, REDUCE_MIN)                                  \
    SCALAR_REDUCE(T, reduce_max, chains, REDUCE_SAME, REDUCE_MAX)
#define EXTREMES_ROWS(T, cycles) REDUCE_ROW(T, reduce_min, cycles) REDUCE_ROW(T, reduce_max, cycles)
#define ARG_REDUCTIONS(T) SCALAR_ARG_REDUCE(T, min, <) SCALAR_ARG_REDUCE(T, max, >)
#define ARG_DEFINE(T)                                                                              \
    SCALAR_ARG_RUN(T, min, <)                                                                      \
    SCALAR_ARG_RUN(T, max, >) ARG_REDUCTIONS(T) REPEATED(T, T##_argmin) REPEATED(T, T##_argmax)
#define ARG_ROWS(T, cycles) REDUCE_ROW(T, argmin, cycles) REDUCE_ROW(T, argmax, cycles)
#define TOTALS_ROWS(T, cycles)                                                                     \
    REDUCE_ROW(T, reduce_sum, cycles)                                                              \
    REDUCE_ROW(T, reduce_prod, cycles) REDUCE_ROW(T, reduce_sum_of_squares, cycles)
