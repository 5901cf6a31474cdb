#include "loops/winograd.h"

#include <math.h>

#include "loops/tile.h"

ACL_LOOP(winograd, (SRC, WEIGHTS, BIAS, ADDEND, DST, ZEROS),
         (TRANSFORM_INPUT, TILE, TRANSFORM_OUTPUT, ACTIVATION));

enum { MOST_PIXELS = ACL_WINOGRAD_LARGEST_SIDE * ACL_WINOGRAD_LARGEST_SIDE };

typedef struct {
    int64_t first_tile, tiles, column, columns;
} block;

/* The first output pixel of a tile. */
typedef struct {
    int64_t image, y, x;
} corner;

static corner corner_of(const acl_winograd_params *p, int64_t tile) {
    const int64_t m = p->side - 2;
    const int64_t across = acl_ceil_div(p->horizontal.output, m);
    const int64_t down = acl_ceil_div(p->vertical.output, m), line = tile / across;
    return (corner){line / down, line % down * m, tile % across * m};
}

static void advance(const acl_winograd_params *p, corner *at) {
    if ((at->x += p->side - 2) < p->horizontal.output) return;
    at->x = 0;
    if ((at->y += p->side - 2) >= p->vertical.output) at->y = 0, at->image++;
}

static void point_at(float **pixels, int side, char *data, acl_image_strides strides, corner at,
                     int64_t height, int64_t width, void *outside) {
    data += at.image * strides.image;
    for (int64_t y = at.y; y < at.y + side; y++)
        for (int64_t x = at.x; x < at.x + side; x++) {
            const bool inside = (uint64_t)y < (uint64_t)height && (uint64_t)x < (uint64_t)width;
            *pixels++ = inside ? (void *)(data + y * strides.row + x * strides.pixel) : outside;
        }
}

static void transform_inputs(const acl_work *work, block b) {
    const acl_winograd_params *p = work->params;
    float *pixels[MOST_PIXELS];
    acl_winograd_tile tile = {.side = p->side,
                              .channels = p->channels,
                              .plane_stride = p->input_plane_stride,
                              .planes = (float *)(work->scratch + p->inputs_offset),
                              .pixels = pixels};
    corner at = corner_of(p, b.first_tile);
    for (int64_t i = 0; i < b.tiles; i++, tile.planes += p->input_row_stride, advance(p, &at)) {
        const corner first = {at.image, at.y - p->vertical.before, at.x - p->horizontal.before};
        point_at(pixels, p->side, work->tensors[SRC], p->src, first, p->vertical.input,
                 p->horizontal.input, work->tensors[ZEROS]);
        ((acl_winograd_fn)work->ukernels[TRANSFORM_INPUT]->function)(&tile);
    }
}

/* While one position multiplies, its tiles fetch the weights of the next. */
static void multiply(const acl_work *work, block b, int64_t next_column) {
    const acl_winograd_params *p = work->params;
    const int64_t positions = p->side * p->side, size = sizeof(float);
    const int64_t panel_bytes = p->channels * p->panel_width * size;
    const int64_t position_bytes = p->panels * panel_bytes;
    const int64_t block_bytes = acl_ceil_div(b.columns, p->panel_width) * panel_bytes;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows,
                  row_tiles = acl_ceil_div(b.tiles, tile_rows);
    const int64_t fetches = acl_ceil_div(b.columns, p->panel_width) * (p->channels / 4);
    const int64_t step = acl_ceil_div(block_bytes, acl_max(1, row_tiles * fetches));
    const char *rows[ACL_MAX_TILE_ROWS];
    acl_tile tile = {
        .columns = b.columns,
        .taps = 1,
        .depth = p->channels,
        .is_one_panel = p->panels == 1,
        .a = rows,
        .b = work->tensors[WEIGHTS] + b.column / p->panel_width * panel_bytes,
        .panel_stride = panel_bytes,
        .c_stride = p->block_columns * size,
        .prefetch_step = step,
        .a_advance = tile_rows * p->input_row_stride * size,
        .epilogue = {.alpha = 1, .low = -INFINITY, .high = INFINITY},
    };
    for (int64_t position = 0; position < positions; position++, tile.b += position_bytes) {
        const float *inputs =
            (float *)(work->scratch + p->inputs_offset) + position * p->input_plane_stride;
        tile.c = work->scratch + p->sums_offset + position * p->sum_plane_stride * size;
        tile.prefetch = position + 1 < positions
                            ? tile.b + position_bytes
                            : work->tensors[WEIGHTS] + next_column / p->panel_width * panel_bytes;
        for (int64_t left = b.tiles, calls = row_tiles; calls > 0;) {
            tile.rows = (uint32_t)(left + calls - 1) / (uint32_t)calls;
            /* The tiles of full height come first. With one panel, a call takes them all. */
            const int64_t whole = left - calls * (tile_rows - 1);
            const int64_t together = whole > 1 && b.columns <= p->panel_width ? whole : 1;
            tile.further_tiles = together - 1;
            for (int64_t i = 0; i < tile.rows; i++)
                rows[i] = (const char *)(inputs + i * p->input_row_stride);
            ((acl_tile_fn)work->ukernels[TILE]->function)(&tile);
            calls -= together, left -= together * tile.rows;
            inputs += together * tile.rows * p->input_row_stride;
            tile.c += together * tile.rows * tile.c_stride;
            tile.prefetch += together * fetches * step;
        }
    }
}

static void transform_outputs(const acl_work *work, block b) {
    const acl_winograd_params *p = work->params;
    const int m = p->side - 2;
    const int64_t height = p->vertical.output, width = p->horizontal.output;
    const int64_t offset = b.column * (int64_t)sizeof(float);
    float *pixels[MOST_PIXELS], *addends[MOST_PIXELS];
    acl_winograd_tile tile = {
        .side = p->side,
        .channels = b.columns,
        .plane_stride = p->sum_plane_stride,
        .planes = (float *)(work->scratch + p->sums_offset),
        .pixels = pixels,
        .addends = work->tensors[ADDEND] ? (const float *const *)addends : NULL,
        .bias = work->tensors[BIAS] ? (const float *)work->tensors[BIAS] + b.column : NULL,
        .low = p->low,
        .high = p->high,
    };
    corner at = corner_of(p, b.first_tile);
    for (int64_t i = 0; i < b.tiles; i++, tile.planes += p->block_columns, advance(p, &at)) {
        point_at(pixels, m, work->tensors[DST] + offset, p->dst, at, height, width, NULL);
        if (tile.addends)
            point_at(addends, m, work->tensors[ADDEND] + offset, p->addend, at, height, width,
                     NULL);
        ((acl_winograd_fn)work->ukernels[TRANSFORM_OUTPUT]->function)(&tile);
        for (int pixel = 0; work->ukernels[ACTIVATION] && pixel < m * m; pixel++)
            if (pixels[pixel])
                ((acl_elementwise_fn)work->ukernels[ACTIVATION]->function)(
                    b.columns, (const void *const *)&pixels[pixel], pixels[pixel], &p->activation);
    }
}

static int winograd_loop(const acl_work *work) {
    const acl_winograd_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int64_t tile_rows = work->ukernels[TILE]->tile_rows;
    for (block b = {.first_tile = start[ACL_Y]}; b.first_tile < end[ACL_Y];
         b.first_tile += b.tiles) {
        b.tiles = acl_next_block_rows(end[ACL_Y] - b.first_tile, p->block_tiles, tile_rows);
        transform_inputs(work, b);
        for (b.column = start[ACL_X]; b.column < end[ACL_X]; b.column += b.columns) {
            b.columns = acl_min(p->block_columns, end[ACL_X] - b.column);
            const int64_t next = b.column + b.columns;
            multiply(work, b, next < end[ACL_X] ? next : start[ACL_X]);
            transform_outputs(work, b);
        }
    }
    return 0;
}
