#include "loops/elementwise.h"

#include "loops/copy.h"

enum { OPERATOR, FIRST_HELPER };
enum { COPY, FIRST_CAST }; /* Among an operand's helpers. */

/* What an input's scratch block holds. A broadcast input is staged once and then reused. */
typedef struct {
    const char *source;
    int64_t rows, columns;
} staged_block;

static char *scratch_block(const acl_work *work, int64_t offset) {
    const acl_elementwise_params *p = work->params;
    /* Micro-kernels align their stores, so blocks copy the destination's place in a cache line. */
    const uintptr_t skew = (uintptr_t)work->tensors[p->inputs] & (ACL_CACHE_LINE - 16);
    return work->scratch + skew + offset;
}

static const acl_ukernel *const *helpers_of(const acl_work *work, int operand) {
    return work->ukernels + FIRST_HELPER + ACL_OPERAND_UKERNELS * operand;
}

static void cast(const acl_ukernel *ukernel, int64_t count, const void *src, void *dst) {
    ((acl_elementwise_fn)ukernel->function)(count, &src, dst, NULL);
}

static bool is_dense(const acl_operand *operand, int64_t rows, int64_t columns) {
    return operand->strides[ACL_X] == operand->stored_size &&
           (rows == 1 || operand->strides[ACL_Y] == columns * operand->stored_size);
}

static void stage_input(const acl_work *work, int index, staged_block block) {
    const acl_elementwise_params *p = work->params;
    const acl_operand *operand = &p->operands[index];
    const acl_ukernel *const *helpers = helpers_of(work, index);
    char *staged = scratch_block(work, operand->scratch_offset);
    const char *source = block.source;
    if (operand->casts == 0 || !is_dense(operand, block.rows, block.columns)) {
        char *gathered = operand->casts ? scratch_block(work, p->gathered_offset) : staged;
        const int64_t size = operand->stored_size;
        acl_copy(helpers[COPY], block.rows, block.columns,
                 (acl_grid){(char *)source, operand->strides[ACL_Y], operand->strides[ACL_X]},
                 (acl_grid){gathered, block.columns * size, size});
        source = gathered;
    }
    for (int step = 1; step <= operand->casts; step++) {
        char *converted =
            step == operand->casts ? staged : scratch_block(work, p->converted_offset);
        cast(helpers[step], block.rows * block.columns, source, converted);
        source = converted;
    }
}

static void unstage_output(const acl_work *work, char *target, int64_t rows, int64_t columns) {
    const acl_elementwise_params *p = work->params;
    const acl_operand *operand = &p->operands[p->inputs];
    const acl_ukernel *const *helpers = helpers_of(work, p->inputs);
    char *source = scratch_block(work, operand->scratch_offset);
    if (operand->casts) {
        const bool dense = is_dense(operand, rows, columns);
        char *converted = dense ? target : scratch_block(work, p->gathered_offset);
        cast(helpers[FIRST_CAST], rows * columns, source, converted);
        if (dense) return;
        source = converted;
    }
    const int64_t size = operand->stored_size;
    acl_copy(helpers[COPY], rows, columns, (acl_grid){source, columns * size, size},
             (acl_grid){target, operand->strides[ACL_Y], operand->strides[ACL_X]});
}

static bool holds(staged_block held, staged_block wanted) {
    return held.source == wanted.source && held.rows >= wanted.rows &&
           (held.columns == wanted.columns || (wanted.rows == 1 && held.columns > wanted.columns));
}

static void run_block(const acl_work *work, char *const *corners, int64_t rows, int64_t columns,
                      staged_block *held) {
    const acl_elementwise_params *p = work->params;
    const int output = p->inputs;
    char *data[ACL_MAX_OPERANDS] = {corners[0], corners[0], corners[0]};
    int64_t row_strides[ACL_MAX_OPERANDS] = {0};
    bool rows_join = true;
    for (int i = 0; i <= output; i++) {
        const acl_operand *operand = &p->operands[i];
        const staged_block wanted = {corners[i], acl_min(rows, p->run_rows), columns};
        if (operand->staged && i < output && !holds(held[i], wanted))
            stage_input(work, i, held[i] = wanted);
        const bool repeated = p->scalars.repeated >> i & 1;
        const int64_t dense_stride = repeated ? 0 : columns * operand->computed_size;
        data[i] = operand->staged ? scratch_block(work, operand->scratch_offset) : corners[i];
        row_strides[i] = operand->staged ? dense_stride : operand->strides[ACL_Y];
        rows_join &= row_strides[i] == dense_stride;
        if (operand->strides[ACL_Y] == 0) row_strides[i] = 0;
    }
    const acl_elementwise_fn compute = (acl_elementwise_fn)work->ukernels[OPERATOR]->function;
    const int64_t step = rows_join ? acl_min(rows, p->run_rows) : 1;
    for (int64_t y = 0; y < rows; y += step) {
        const void *src[] = {data[0] + y * row_strides[0], data[1] + y * row_strides[1],
                             data[2] + y * row_strides[2]};
        compute(acl_min(step, rows - y) * columns, src, data[output] + y * row_strides[output],
                &p->scalars);
    }
    if (p->operands[output].staged) unstage_output(work, corners[output], rows, columns);
}

ACL_NOINLINE int run_blocks(const acl_work *work) {
    const acl_elementwise_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    staged_block held[ACL_MAX_OPERANDS] = {0};
    char *planes[ACL_MAX_OPERANDS], *corners[ACL_MAX_OPERANDS];
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        for (int i = 0; i <= p->inputs; i++)
            planes[i] = work->tensors[i] + acl_cursor_offset(&cursor, p->operands[i].strides);
        for (int64_t y = start[ACL_Y]; y < end[ACL_Y]; y += p->block_rows) {
            for (int64_t x = start[ACL_X]; x < end[ACL_X]; x += p->block_columns) {
                for (int i = 0; i <= p->inputs; i++) {
                    const int64_t *strides = p->operands[i].strides;
                    corners[i] = planes[i] + y * strides[ACL_Y] + x * strides[ACL_X];
                }
                run_block(work, corners, acl_min(p->block_rows, end[ACL_Y] - y),
                          acl_min(p->block_columns, end[ACL_X] - x), held);
            }
        }
    } while (acl_cursor_next(&cursor));
    return 0;
}

int acl_elementwise_loop(const acl_work *work) {
    const acl_elementwise_params *p = work->params;
    if (p->block_rows) return run_blocks(work);
    const int64_t first = work->window->start[ACL_X];
    char *data[ACL_MAX_OPERANDS];
    for (int i = 0; i <= p->inputs; i++)
        data[i] = work->tensors[i] + first * p->operands[i].strides[ACL_X];
    ((acl_elementwise_fn)work->ukernels[OPERATOR]->function)(
        work->window->end[ACL_X] - first, (const void *const *)data, data[p->inputs], &p->scalars);
    return 0;
}
