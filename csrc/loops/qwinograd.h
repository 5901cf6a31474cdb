/* Exact 3x3 convolution of 8-bit images by Winograd's F(2x2, 3x3), for tiles that multiply int16.
 *
 * The filter transform is doubled along each axis to keep it whole, so the sums come out exactly
 * four times too large. Transformed bytes fit in int16. */
#pragma once

#include "loops/qgemm.h"

enum { ACL_POSITIONS = 16 };

/* Transforms `count` tiles of [position][channel] int16 in place. */
typedef void (*acl_transform_tiles_fn)(char *tiles, int64_t count, int64_t stride,
                                       int64_t channels);

/* From sums of [position][tile][column] to pixels of [2][tile][2][column], adding each column's
 * offset. A position or a row of pixels takes `capacity` tiles; `columns` is whole vectors. */
typedef void (*acl_transform_sums_fn)(const int32_t *sums, int32_t *pixels, const int32_t *offsets,
                                      int64_t count, int64_t capacity, int64_t columns);

/* The window is (columns, tiles), and `rows` gathers the tiles as 4x4 windows. The weights are
 * [panel][position] of int16. */
typedef struct {
    acl_qrows rows;
    acl_qoutput output;
    acl_image_strides dst;
    int64_t height, width, panel_width, block_rows, block_columns;
    int64_t sums_offset, pixels_offset, staged_offset, columns_offset;
} acl_qwinograd_params;

extern const acl_named_loop acl_qwinograd_loop;
