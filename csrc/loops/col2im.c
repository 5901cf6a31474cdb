#include "loops/col2im.h"

#include "loops/copy.h"

ACL_LOOP(col2im, (SRC, BIAS, DST), (ADD, COPY));

/* The positions [first, end) at which one tap is in the image, and its pixel at the first. */
typedef struct {
    int64_t first, end, pixel;
} reach;

static reach reach_of(const acl_slide *axis, int64_t tap) {
    const int64_t origin = tap * axis->dilation - axis->before;
    const int64_t first = acl_ceil_div(acl_max(0, -origin), axis->stride);
    const int64_t end = acl_ceil_div(acl_max(0, axis->input - origin), axis->stride);
    return (reach){first, acl_min(end, axis->output), origin + first * axis->stride};
}

typedef struct {
    const acl_col2im_params *params;
    acl_col2im_fn add;
    const char *src;
    char *dst;
    reach reaches[ACL_FOLDED_AXES];
} folding;

/* `from` and `to` count what the axes before this one have passed. There are at least two axes. */
static void add_tap(const folding *f, int64_t axis, int64_t from, int64_t to) {
    const acl_slide *s = f->params->slides + axis;
    const reach *r = f->reaches + axis;
    from = from * s->output + r->first, to = to * s->input + r->pixel;
    if (axis + 2 < f->params->axes) {
        for (int64_t i = 0; i < r->end - r->first; i++)
            add_tap(f, axis + 1, from + i, to + i * s->stride);
        return;
    }
    const acl_col2im_block block = {r[0].end - r[0].first, r[1].end - r[1].first, s[1].stride,
                                    s[1].output, s[0].stride * s[1].input};
    f->add(&block, f->src, from * s[1].output + r[1].first, f->dst, to * s[1].input + r[1].pixel);
}

static void add_taps(folding *f, int64_t axis, int64_t passed) {
    if (axis == f->params->axes) {
        add_tap(f, 0, passed, 0);
        return;
    }
    const acl_slide *slide = f->params->slides + axis;
    for (int64_t tap = 0; tap < slide->kernel; tap++) {
        const reach r = f->reaches[axis] = reach_of(slide, tap);
        if (r.first < r.end) add_taps(f, axis + 1, passed * slide->kernel + tap);
    }
}

static int col2im_loop(const acl_work *work) {
    const acl_col2im_params *p = work->params;
    const int64_t size = p->element_size, zero = 0;
    char *bias = work->tensors[BIAS];
    folding f = {.params = p, .add = (acl_col2im_fn)work->ukernels[ADD]->function};
    for (int64_t plane = work->window->start[ACL_X]; plane < work->window->end[ACL_X]; plane++) {
        f.src = work->tensors[SRC] + plane * p->src_plane_bytes;
        f.dst = work->tensors[DST] + plane * p->dst_plane_bytes;
        char *start = bias ? bias + plane % p->channels * size : (char *)&zero;
        acl_copy(work->ukernels[COPY], 1, p->dst_plane_bytes / size, (acl_grid){start, 0, 0},
                 (acl_grid){f.dst, 0, size});
        add_taps(&f, 0, 0);
    }
    return 0;
}
