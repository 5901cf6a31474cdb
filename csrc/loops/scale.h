/* Resizing, channels last, as two passes of a filter whose taps come from tables. */
#pragma once

#include "loops/color.h"
#include "loops/taps.h"

/* uint8 is filtered in fixed point, so every instruction set gives the same
 * bytes. Its weights are int16, and an output has an even number of them.
 *
 * With few channels, up to four neighbouring outputs form a group, whose first two taps lie within
 * 16 bytes of its row: the source's bytes, or words if the pass down the columns came first.
 * A shuffle spreads those into four pairs of words, and each further pair of
 * taps lies two pixels on. Then the columns' spans give way to each group's int64 offset, and
 * their weights are [four groups][pair of taps][group][output][2]. */
typedef struct {
    int64_t group_size;           /* 0 if there are no groups. */
    int64_t groups, inner_groups; /* Multiples of four. Those after the inner ones read a copy */
    int64_t tail_start;           /* of the row from this byte on, since they would overrun it. */
    int64_t tail_bytes;
    int horizontal_shift, vertical_shift;
    int is_deep; /* The 16 bytes hold the next two taps as well. */
    int ceiling; /* If not 0, the first pass saturates at 0 and here, as Pillow's does. */
} acl_fixed_scale;

/* What depends on the tables' contents. Output i has its weights at i * taps. */
typedef struct {
    int64_t horizontal_taps, vertical_taps, ring_rows;
    int64_t
        copied_columns; /* Of floats: so many at the end are the last input, and nothing else. */
    int vertical_first;
    int is_uniform; /* Every column has horizontal_taps taps. */
    int is_halving; /* Each output is the mean of a square of four, with few channels. */
    acl_fixed_scale fixed;
} acl_scale_choices;

/* Each table's place, in bytes from the header. */
typedef struct {
    int64_t rows, row_weights, columns, column_weights, shuffles;
} acl_scale_places;

/* The tensor of tables starts with this. */
typedef struct {
    acl_scale_choices chosen;
    acl_scale_places places;
} acl_scale_header;

/* Rows of pixels are contiguous. Scratch holds a pointer, a tag and row_bytes for each of
 * ring_rows rows, which is a power of two; if vertical_first, row_bytes for only two. The spare
 * region holds a row of the source as floats or, for uint8, two copies of a tail (whole rows of
 * words if vertical_first), each of tail_bytes.
 *
 * With `staged_rows`, the source is a region of `frames`. The rows that are read are converted into
 * the staged region, which `src` then describes, and are read from its pixel `staged_left` on. It
 * has room for the most that an output reads and one more, since rows are filtered in pairs. */
typedef struct {
    int64_t channels, src_height, src_width, dst_width, row_bytes;
    acl_image_strides src, dst;
    acl_scale_choices chosen; /* The loop takes these from the header. */
    acl_frames frames[1];     /* A list, which Python may leave empty. */
    int64_t staged_rows, staged_left;
    int64_t pointers_offset, tags_offset, ring_offset, spare_offset, staged_offset;
} acl_scale_params;

typedef struct {
    const acl_scale_params *params;
    const char *src;
    char *dst;
    int64_t first_row, end_row;
    const acl_span *columns, *rows;
    const void *column_weights, *row_weights, *shuffles;
    char *scratch;
} acl_scale_band;

typedef void (*acl_scale_fn)(const acl_scale_band *band);

/* The window is (1, output rows, images). */
extern const acl_named_loop acl_scale_loop;
