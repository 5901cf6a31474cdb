#include "loops/color.h"

ACL_LOOP(color, (SRC, DST), (CONVERT));

void acl_convert_row(const acl_frames *f, const acl_ukernel *ukernel, const char *src,
                     int64_t image, int64_t row, char *dst) {
    const u8 *const frame = (const u8 *)src + image * f->image_stride;
    const int64_t y = f->top + row;
    const u8 *rows[3] = {frame + y * f->row_stride + acl_bytes_in_row(f->color.packing, f->left)};
    if (f->color.packing == ACL_CHROMA_PAIRS)
        rows[1] = frame + (f->frame_height + y / 2) * f->row_stride + f->left;
    for (int plane = 0; f->color.packing == ACL_CHROMA_PLANES && plane < 2; plane++) {
        const int64_t half = (plane * f->frame_height + y) / 2;
        rows[1 + plane] = frame + (f->frame_height + half / 2) * f->row_stride +
                          (half % 2 * f->frame_width + f->left) / 2;
    }
    ((acl_color_fn)ukernel->function)(&f->color, rows, (u8 *)dst, f->width);
}

static int color_loop(const acl_work *work) {
    const acl_color_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    for (int64_t image = start[ACL_Z]; image < end[ACL_Z]; image++)
        for (int64_t y = start[ACL_Y]; y < end[ACL_Y]; y++)
            acl_convert_row(&p->frames, work->ukernels[CONVERT], work->tensors[SRC], image, y,
                            work->tensors[DST] + image * p->dst.image + y * p->dst.row);
    return 0;
}
