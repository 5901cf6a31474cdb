#include "loops/winograd_1d.h"

#include <math.h>

#include "loops/tile.h"

ACL_LOOP(winograd_1d, (SRC, WEIGHTS, BIAS, ADDEND, DST, ZEROS),
         (TRANSFORM_INPUT, TILE, TRANSFORM_OUTPUT, ACTIVATION));

enum { OUTPUTS = ACL_WINOGRAD_1D_OUTPUTS };

/* A tile's first output pixel, and its number within its row. */
typedef struct {
    int64_t image, y, x, phase, tile;
} place;

/* Memory that is fetched into L2 a little at a time, while the products are summed. */
typedef struct {
    const char *next, *end;
    int64_t step;
} stream;

enum { STREAMS = 3 };

typedef struct {
    stream streams[STREAMS];
    place first;
    int64_t tiles, column, columns;
    const float *inputs[ACL_WINOGRAD_1D_BLOCK]; /* Each tile's, in the first plane. */
} block;

static place place_of(const acl_winograd_1d_params *p, int64_t index) {
    const int64_t row = index / p->row_tiles, tile = index % p->row_tiles;
    const int64_t phase = tile % p->horizontal.dilation, height = p->vertical.output;
    return (place){row / height, row % height, (tile - phase) * OUTPUTS + phase, phase, tile};
}

ACL_INLINE void move_along(const acl_winograd_1d_params *p, place *at) {
    at->tile++, at->x++;
    if (++at->phase == p->horizontal.dilation) at->phase = 0, at->x = at->tile * OUTPUTS;
}

ACL_INLINE void start_next_row(const acl_winograd_1d_params *p, place *at) {
    at->tile = at->x = at->phase = 0;
    if (++at->y == p->vertical.output) at->y = 0, at->image++;
}

ACL_INLINE void point_at(float **pixels, int count, char *data, acl_image_strides strides, place at,
                         int64_t dilation, int64_t width, void *outside) {
    data += at.image * strides.image + at.y * strides.row;
    for (int i = 0; i < count; i++, at.x += dilation)
        pixels[i] = (uint64_t)at.x < (uint64_t)width ? data + at.x * strides.pixel : outside;
}

/* In each row, the tiles that follow the block's are transformed too, for its later groups. */
static void transform_inputs(const acl_work *work, block *b) {
    const acl_winograd_1d_params *p = work->params;
    const acl_slide h = p->horizontal;
    const int64_t following = (p->groups[0] - 1) * h.dilation;
    float *pixels[ACL_WINOGRAD_1D_SIDE];
    acl_winograd_tile tile = {.side = p->side,
                              .channels = p->channels,
                              .plane_stride = p->input_plane_stride,
                              .planes = (float *)(work->scratch + p->inputs_offset),
                              .pixels = pixels};
    place at = b->first;
    for (int64_t done = 0, own; done < b->tiles; done += own, start_next_row(p, &at)) {
        own = acl_min(b->tiles - done, p->row_tiles - at.tile);
        for (int64_t i = 0; i < own + following; i++, move_along(p, &at)) {
            if (i < own) b->inputs[done + i] = tile.planes;
            place from = at;
            from.x -= h.before;
            point_at(pixels, p->side, work->tensors[SRC], p->src, from, h.dilation, h.input,
                     work->tensors[ZEROS]);
            ((acl_winograd_fn)work->ukernels[TRANSFORM_INPUT]->function)(&tile);
            tile.planes += p->input_row_stride;
        }
    }
}

static const char *panel_at(const acl_work *work, int64_t column) {
    const acl_winograd_1d_params *p = work->params;
    return work->tensors[WEIGHTS] + column / p->panel_width * p->panel_stride;
}

/* The pixels from `at` to the end of its row, or for the block's number of tiles. */
static stream stream_of(const block *b, const char *data, acl_image_strides strides, place at,
                        int64_t width, int64_t channels, int64_t steps) {
    const int64_t x = acl_max(0, at.x - at.phase), pixels = acl_min(b->tiles * OUTPUTS, width - x);
    if (!data || pixels <= 0 || strides.pixel != channels * (int64_t)sizeof(float))
        return (stream){NULL, NULL, 0};
    data += at.image * strides.image + at.y * strides.row + x * strides.pixel;
    return (stream){data, data + pixels * strides.pixel,
                    acl_ceil_div(pixels * strides.pixel, steps * ACL_CACHE_LINE)};
}

/* The transforms would otherwise wait for memory, and the products leave it idle. */
static void start_streams(const acl_work *work, block *b, int64_t steps) {
    const acl_winograd_1d_params *p = work->params;
    const acl_slide h = p->horizontal;
    const int64_t outputs = work->window->end[ACL_X] - work->window->start[ACL_X];
    place next = b->first;
    next.x += b->tiles * OUTPUTS + h.after;
    b->streams[0] = stream_of(b, work->tensors[SRC], p->src, next, h.input, p->channels, steps);
    b->streams[1] = stream_of(b, work->tensors[DST], p->dst, b->first, h.output, outputs, steps);
    b->streams[2] =
        stream_of(b, work->tensors[ADDEND], p->addend, b->first, h.output, outputs, steps);
}

ACL_INLINE void fetch_some(stream *s) {
    for (int64_t line = 0; line < s->step && s->next < s->end; line++, s->next += ACL_CACHE_LINE)
        __builtin_prefetch(s->next, 0, 2);
}

/* While one position multiplies, its tiles fetch the weights of the next. */
static void multiply_panel(const acl_work *work, block *b, int64_t column) {
    const acl_winograd_1d_params *p = work->params;
    const int64_t size = sizeof(float), group_bytes = p->channels * p->panel_width * size;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows, next = column + p->panel_width;
    const int64_t calls = acl_ceil_div(b->tiles, tile_rows), end = work->window->end[ACL_X];
    const int64_t group_stride = p->horizontal.dilation * p->input_row_stride;
    const char *rows[ACL_WINOGRAD_1D_GROUPS * ACL_MAX_TILE_ROWS];
    acl_tile tile = {
        .columns = acl_min(next, end) - column,
        .depth = p->channels,
        .is_one_panel = p->is_one_panel,
        .a = rows,
        .b = panel_at(work, column),
        .panel_stride = p->panel_stride,
        .c_stride = p->block_columns * size,
        .epilogue = {.alpha = 1, .low = -INFINITY, .high = INFINITY},
    };
    for (int position = 0; position < p->side; position++, tile.b += tile.taps * group_bytes) {
        const bool is_last = position + 1 == p->side;
        tile.taps = p->groups[position];
        tile.c = work->scratch + p->sums_offset +
                 (position * p->sum_plane_stride + column - b->column) * size;
        tile.prefetch = is_last ? panel_at(work, next < end ? next : work->window->start[ACL_X])
                                : tile.b + tile.taps * group_bytes;
        const int64_t fetches = tile.taps * (p->channels / 4);
        tile.prefetch_step = acl_ceil_div(p->groups[is_last ? 0 : position + 1] * group_bytes,
                                          acl_max(1, calls * fetches));
        for (int64_t done = 0; done < b->tiles; done += tile.rows) {
            tile.rows = acl_next_tile_rows(b->tiles - done, tile_rows);
            for (int64_t group = 0; group < tile.taps; group++) {
                const int64_t offset = position * p->input_plane_stride + group * group_stride;
                for (int64_t i = 0; i < tile.rows; i++)
                    rows[group * tile_rows + i] = (const char *)(b->inputs[done + i] + offset);
            }
            for (int i = 0; i < STREAMS; i++) fetch_some(&b->streams[i]);
            ((acl_tile_fn)work->ukernels[TILE]->function)(&tile);
            tile.c += tile.rows * tile.c_stride;
            tile.prefetch += fetches * tile.prefetch_step;
        }
    }
}

static void transform_outputs(const acl_work *work, const block *b) {
    const acl_winograd_1d_params *p = work->params;
    const int64_t dilation = p->horizontal.dilation, width = p->horizontal.output;
    const int64_t offset = b->column * (int64_t)sizeof(float);
    float *pixels[OUTPUTS], *addends[OUTPUTS];
    acl_winograd_tile tile = {
        .side = p->side,
        .channels = b->columns,
        .plane_stride = p->sum_plane_stride,
        .planes = (float *)(work->scratch + p->sums_offset),
        .pixels = pixels,
        .addends = work->tensors[ADDEND] ? (const float *const *)addends : NULL,
        .bias = work->tensors[BIAS] ? (const float *)work->tensors[BIAS] + b->column : NULL,
        .low = p->low,
        .high = p->high,
    };
    place at = b->first;
    for (int64_t i = 0; i < b->tiles; i++, tile.planes += p->block_columns) {
        point_at(pixels, OUTPUTS, work->tensors[DST] + offset, p->dst, at, dilation, width, NULL);
        if (tile.addends)
            point_at(addends, OUTPUTS, work->tensors[ADDEND] + offset, p->addend, at, dilation,
                     width, NULL);
        ((acl_winograd_fn)work->ukernels[TRANSFORM_OUTPUT]->function)(&tile);
        for (int pixel = 0; work->ukernels[ACTIVATION] && pixel < OUTPUTS; pixel++)
            if (pixels[pixel])
                ((acl_elementwise_fn)work->ukernels[ACTIVATION]->function)(
                    b->columns, (const void *const *)&pixels[pixel], pixels[pixel], &p->activation);
        move_along(p, &at);
        if (at.tile == p->row_tiles) start_next_row(p, &at);
    }
}

static int winograd_1d_loop(const acl_work *work) {
    const acl_winograd_1d_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows;
    const int64_t panels = acl_ceil_div(end[ACL_X] - start[ACL_X], p->panel_width);
    block b;
    for (int64_t first = start[ACL_Y]; first < end[ACL_Y]; first += b.tiles) {
        b.first = place_of(p, first);
        b.tiles = acl_next_block_rows(end[ACL_Y] - first, p->block_tiles, tile_rows);
        transform_inputs(work, &b);
        start_streams(work, &b, panels * p->side * acl_ceil_div(b.tiles, tile_rows));
        for (b.column = start[ACL_X]; b.column < end[ACL_X]; b.column += b.columns) {
            b.columns = acl_min(p->block_columns, end[ACL_X] - b.column);
            for (int64_t i = 0; i < b.columns; i += p->panel_width)
                multiply_panel(work, &b, b.column + i);
            transform_outputs(work, &b);
        }
    }
    return 0;
}
