#include "loops/planar_conv.h"

#include "loops/copy.h"
#include "loops/tile.h"

ACL_LOOP(planar_conv, (SRC, WEIGHTS, BIAS, DST), (TILE, COPY, ACTIVATION));

enum { FLOAT = sizeof(float) };
/* More filters than this repay a copy that is aligned. */
enum { MOST_IN_PLACE = 18 };

/* A block's outputs along one axis. Tap t reads phase t % stride, (t / stride) * dilation on. */
typedef struct {
    int64_t first, count, phases, staged;
} extent;

typedef struct {
    int64_t image, group, groups;
    extent y, x;
    int64_t plane, channel, length; /* Floats in a plane, in all of a channel's, and in its sums. */
} block;

static extent extent_at(const acl_slide *axis, int64_t first, int64_t count) {
    return (extent){first, count, acl_min(axis->kernel, axis->stride),
                    count + (axis->kernel - 1) / axis->stride * axis->dilation};
}

/* The places [first, end) of a phase that lie in the image; `origin` is the first one's input. */
static acl_taps inside(const acl_slide *axis, extent e, int64_t phase) {
    const acl_slide places = {.input = axis->input,
                              .kernel = e.staged,
                              .stride = axis->stride,
                              .dilation = axis->stride,
                              .before = axis->before - phase * axis->dilation};
    acl_taps taps = acl_taps_at(&places, e.first);
    taps.origin += taps.first * axis->stride;
    return taps;
}

static char *pixel_at(char *images, acl_image_strides s, int64_t image, int64_t y, int64_t x,
                      int64_t channel) {
    return images + image * s.image + y * s.row + x * s.pixel + channel * s.channel;
}

static char *result_of(const acl_work *work, const block *b) {
    const acl_planar_conv_params *p = work->params;
    return pixel_at(work->tensors[DST], p->dst, b->image, b->y.first, b->x.first,
                    b->group * p->filters);
}

static void copy(const acl_work *work, acl_copy_block b) {
    if (b.planes > 0 && b.rows > 0 && b.columns > 0)
        ((acl_copy_fn)work->ukernels[COPY]->function)(&b);
}

/* With the rows of the image as the copy's rows, and the channels as its planes. */
static acl_copy_block channel_by_channel(acl_copy_block b) {
    return (acl_copy_block){b.rows,
                            b.planes,
                            b.columns,
                            {b.src.data, b.src_plane_stride, b.src.column_stride},
                            {b.dst.data, b.dst_plane_stride, b.dst.column_stride},
                            b.src.row_stride,
                            b.dst.row_stride};
}

static bool is_padded(const acl_slide *axis, extent e) {
    return inside(axis, e, 0).first > 0 || inside(axis, e, e.phases - 1).end < e.staged;
}

static void stage(const acl_work *work, const block *b, float *planes) {
    const acl_planar_conv_params *p = work->params;
    const acl_slide *v = &p->vertical, *h = &p->horizontal;
    const int64_t channels = b->groups * p->depth, end = channels * b->channel;
    const int64_t filled = is_padded(v, b->y) || is_padded(h, b->x) ? 0 : end;
    /* The last tile reads past the end, where stray bits could be slow subnormals. */
    memset(planes + filled, 0, (end + p->tile_width - filled) * FLOAT);
    for (int64_t phase = 0; phase < b->y.phases * b->x.phases; phase++) {
        const acl_taps y = inside(v, b->y, phase / b->x.phases);
        const acl_taps x = inside(h, b->x, phase % b->x.phases);
        if (y.first == y.end || x.first == x.end) continue;
        const acl_copy_block rows = {
            y.end - y.first,
            channels,
            x.end - x.first,
            {pixel_at(work->tensors[SRC], p->src, b->image, y.origin, x.origin,
                      b->group * p->depth),
             p->src.channel, h->stride * p->src.pixel},
            {(char *)(planes + phase * b->plane + y.first * b->x.staged + x.first),
             b->channel * FLOAT, FLOAT},
            v->stride * p->src.row,
            b->x.staged * FLOAT};
        copy(work, p->src.channel == FLOAT && channels > 1 ? rows : channel_by_channel(rows));
    }
}

static void list_offsets(const acl_planar_conv_params *p, const block *b, int64_t *offsets) {
    const acl_slide *v = &p->vertical, *h = &p->horizontal;
    const int64_t taps = v->kernel * h->kernel;
    for (int64_t y = 0; y < v->kernel; y++)
        for (int64_t x = 0; x < h->kernel; x++)
            offsets[y * h->kernel + x] = (y % v->stride * b->x.phases + x % h->stride) * b->plane +
                                         y / v->stride * v->dilation * b->x.staged +
                                         x / h->stride * h->dilation;
    for (int64_t k = taps; k < taps * p->depth; k++) offsets[k] = offsets[k - taps] + b->channel;
}

static void deliver(const acl_work *work, const block *b, float *sums) {
    const acl_planar_conv_params *p = work->params;
    acl_copy_block rows = {b->y.count,
                           b->groups * p->filters,
                           b->x.count,
                           {(char *)sums, b->length * FLOAT, FLOAT},
                           {result_of(work, b), p->dst.channel, p->dst.pixel},
                           b->x.staged * FLOAT,
                           p->dst.row};
    if (p->dst.pixel == FLOAT)
        rows = channel_by_channel(rows);
    else
        rows = (acl_copy_block){rows.planes,          rows.columns,         rows.rows,
                                acl_turned(rows.src), acl_turned(rows.dst), rows.src_plane_stride,
                                rows.dst_plane_stride};
    copy(work, rows);
}

/* Whole tiles of a single row are read from planes, and written to them, where they lie. */
static void convolve(const acl_work *work, block b) {
    const acl_planar_conv_params *p = work->params;
    const acl_slide *v = &p->vertical, *h = &p->horizontal;
    const acl_ukernel *tile = work->ukernels[TILE], *activation = work->ukernels[ACTIVATION];
    float *planes = (float *)(work->scratch + p->planes_offset);
    float *sums = (float *)(work->scratch + p->sums_offset);
    int64_t *offsets = (int64_t *)(work->scratch + p->offsets_offset);
    const float *weights = (const float *)work->tensors[WEIGHTS];
    const float *bias = (const float *)work->tensors[BIAS];
    const int64_t steps = p->depth * v->kernel * h->kernel;
    b.plane = b.y.staged * b.x.staged;
    b.channel = b.y.phases * b.x.phases * b.plane;
    b.length =
        acl_ceil_div((b.y.count - 1) * b.x.staged + b.x.count, p->tile_width) * p->tile_width;
    const bool is_whole = b.y.count == 1 && b.length == b.x.count;
    const bool writes_in_place = is_whole && p->dst.pixel == FLOAT;
    const int64_t pitch = writes_in_place ? p->dst.channel / FLOAT : b.length;
    if (is_whole && p->filters <= MOST_IN_PLACE && p->src.pixel == FLOAT && v->kernel == 1 &&
        h->stride == 1 && !is_padded(v, b.y) && !is_padded(h, b.x)) {
        planes = (float *)pixel_at(work->tensors[SRC], p->src, b.image,
                                   b.y.first * v->stride - v->before, b.x.first - h->before,
                                   b.group * p->depth);
        b.channel = p->src.channel / FLOAT;
    } else {
        stage(work, &b, planes);
    }
    if (writes_in_place) sums = (float *)result_of(work, &b);
    list_offsets(p, &b, offsets);
    for (int64_t group = 0, done = 0; group < b.groups; group++) {
        for (int64_t left = p->filters, filters; left > 0; left -= filters) {
            const int64_t filter = b.group * p->filters + done;
            filters = acl_next_tile_rows(left, tile->tile_rows);
            ((acl_planar_tile_fn)tile->function)(&(acl_planar_tile){
                filters, steps, b.length, pitch, planes + group * p->depth * b.channel,
                weights + filter * steps, bias ? bias + filter : NULL, offsets, sums + done * pitch,
                p->low, p->high, b.y.count, b.x.count, b.x.staged, h->kernel, v});
            for (const int64_t end = done + filters; done < end; done++) {
                void *row = sums + done * pitch;
                if (activation)
                    ((acl_elementwise_fn)activation->function)(b.length, (const void *const *)&row,
                                                               row, &p->activation);
            }
        }
    }
    if (!writes_in_place) deliver(work, &b, sums);
}

/* Of a single row, the part of a tile at the end is a block of its own. */
static int64_t next_columns(const acl_planar_conv_params *p, int64_t left, int64_t rows) {
    const int64_t columns = acl_next_block_rows(left, p->block_columns, p->tile_width);
    return rows == 1 && columns > p->tile_width ? columns - columns % p->tile_width : columns;
}

static int planar_conv_loop(const acl_work *work) {
    const acl_planar_conv_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t row_step = p->block_rows % ACL_PLANAR_STACK ? 1 : ACL_PLANAR_STACK;
    block b = {0};
    for (b.image = start[ACL_Z + 1]; b.image < end[ACL_Z + 1]; b.image++)
        for (int64_t y = start[ACL_Y]; y < end[ACL_Y]; y += b.y.count) {
            b.y = extent_at(&p->vertical, y,
                            acl_next_block_rows(end[ACL_Y] - y, p->block_rows, row_step));
            for (int64_t x = start[ACL_X]; x < end[ACL_X]; x += b.x.count) {
                b.x = extent_at(&p->horizontal, x, next_columns(p, end[ACL_X] - x, b.y.count));
                for (b.group = start[ACL_Z]; b.group < end[ACL_Z]; b.group += b.groups) {
                    b.groups = acl_min(p->block_groups, end[ACL_Z] - b.group);
                    convolve(work, b);
                }
            }
        }
    return 0;
}
