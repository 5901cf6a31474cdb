/* Elementwise operators on any strides and mixture of types. */
#pragma once

#include "core/loop.h"

enum { ACL_MAX_OPERANDS = 4, ACL_OPERAND_UKERNELS = 3 };

/* An operator's parameters, such as a slope or a pair of bounds. */
typedef struct {
    double a, b;
    int saturate;
    /* Bit i is set if source i, of two or more, is one element that stands for all. */
    int repeated;
} acl_scalars;

/* A micro-kernel sees only contiguous runs of its own type. `dst` may equal a source. */
typedef void (*acl_elementwise_fn)(int64_t count, const void *const *src, void *dst,
                                   const acl_scalars *scalars);

typedef struct {
    int64_t strides[ACL_MAX_DIMS];
    int64_t stored_size, computed_size; /* Bytes of an element in memory, and after its casts. */
    int casts;
    int staged; /* Whether it passes through scratch, a block at a time. */
    int64_t scratch_offset;
} acl_operand;

/* The tensors are the inputs, then the output. The first micro-kernel is the operator; each
 * operand then has ACL_OPERAND_UKERNELS: a copy and up to two casts. */
typedef struct {
    int inputs;
    acl_operand operands[ACL_MAX_OPERANDS];
    int64_t block_rows, block_columns; /* No rows means one dimension, with nothing staged. */
    /* The most rows in one call, and in scratch. Fewer than a block's if what is staged is the
     * same for every row. */
    int64_t run_rows;
    acl_scalars scalars;
    int64_t gathered_offset, converted_offset;
} acl_elementwise_params;

int acl_elementwise_loop(const acl_work *work);
