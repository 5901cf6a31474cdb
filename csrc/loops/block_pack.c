#include "loops/block_pack.h"

/* A gather waits for the verdict on its indices, if they are checked. */
ACL_LOOP(block_pack, (VALUES, SCALES, ZERO_POINTS, DST), (PACK));
ACL_LOOP(block_gather, (PANELS, INDICES, VERDICT, ROWS), (READ));

static int block_pack_loop(const acl_work *work) {
    const acl_block_pack_params *p = work->params;
    const int64_t width = p->panel.width, end = work->window->end[ACL_X];
    for (int64_t x = work->window->start[ACL_X]; x < end;) {
        const int64_t panel = (p->first_column + x) / width;
        const acl_block_packing packing = {
            .start = x,
            .end = acl_min(end, (panel + 1) * width - p->first_column),
            .values = (const u8 *)work->tensors[VALUES],
            .scales = (const u8 *)work->tensors[SCALES],
            .zero_points = (const u8 *)work->tensors[ZERO_POINTS],
            .packed = (u8 *)work->tensors[DST] + panel * acl_block_panel_bytes(&p->panel),
        };
        if (!((acl_block_pack_fn)work->ukernels[PACK]->function)(p, &packing)) return 1;
        x = packing.end;
    }
    return 0;
}

static int block_gather_loop(const acl_work *work) {
    const acl_block_gather_params *p = work->params;
    const int64_t width = p->panel.width, depth = p->panel.depth;
    for (int64_t i = work->window->start[ACL_X]; i < work->window->end[ACL_X]; i++) {
        const int64_t index = ((const s64 *)work->tensors[INDICES])[i];
        const int64_t column = index < 0 ? index + p->columns : index;
        float *row = (float *)work->tensors[ROWS] + i * depth;
        if (column < 0 || column >= p->columns) {
            memset(row, 0, depth * sizeof(float));
            continue;
        }
        const u8 *panel =
            (const u8 *)work->tensors[PANELS] + column / width * acl_block_panel_bytes(&p->panel);
        ((acl_block_column_fn)work->ukernels[READ]->function)(&p->panel, panel, column % width,
                                                              row);
    }
    return 0;
}
