/* Reductions of the 64-bit types. Sums and products of every integer type wrap in u64. */
#include "ukernels/reduction/scalar_reduce.h"

#define TOTALS_DEFINE(T, chains)                                                                   \
    SCALAR_REDUCE(T, reduce_sum, chains, REDUCE_SAME, REDUCE_ADD)                                  \
    SCALAR_REDUCE(T, reduce_prod, chains, REDUCE_SAME, REDUCE_MUL)                                 \
    SCALAR_REDUCE(T, reduce_sum_of_squares, chains, REDUCE_SQUARE, REDUCE_ADD)
#define ORDER_DEFINE(T, chains) EXTREMES_DEFINE(T, chains) SCALAR_FIND(T, find) ARG_DEFINE(T)
#define ORDER_ROWS(T) EXTREMES_ROWS(T, 8) ARG_ROWS(T, 10)

TOTALS_DEFINE(fp64, 16)
TOTALS_DEFINE(u64, 1)
ORDER_DEFINE(fp64, 16)
ORDER_DEFINE(s64, 8)
ORDER_DEFINE(u64, 8)
ACL_TABLE(TOTALS_ROWS(fp64, 3) TOTALS_ROWS(u64, 4) ORDER_ROWS(fp64) ORDER_ROWS(s64)
              ORDER_ROWS(u64));
