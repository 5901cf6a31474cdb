/* Affine and perspective warps. */
#pragma once

#include "core/types.h"
#include "loops/sample.h"
#include "loops/sliding.h"

/* A tile of the result reads a patch of the source that stays in L1, whichever way it is turned.
 * Its rows are whole vectors of any length. */
enum { ACL_WARP_COLUMNS = 64, ACL_WARP_ROWS = 32 };

/* Rows of pixels are contiguous, and no pixel is 2^31 bytes or more from its image's first. With
 * planes, each is an image of one channel, and has a pixel of its own in FILL.
 * The window is (columns, rows, planes, images). */
typedef struct {
    acl_sampler sampler; /* Only its method and border. */
    int is_perspective;
    int64_t height, width, pixel_bytes;
    acl_image_strides src, dst; /* `channel` leads from plane to plane. */
    int64_t matrix_stride;
} acl_warp_params;

/* At most ACL_WARP_COLUMNS pixels of a row. Pixel i lies in the source at (x, y) / w, where
 * (x, y, w) is origin + i * step. */
typedef struct {
    float origin[3], step[3];
    int64_t row, count;
    const u8 *src, *fill;
    u8 *dst;
} acl_warp_run;

typedef void (*acl_warp_fn)(const acl_warp_params *params, const acl_warp_run *run);

extern const acl_named_loop acl_warp_loop;

/* From contiguous float64 matrices of `rows` x 3 to those of 3 x 3 that lead from the result to the
 * source. It refuses one that is singular or not finite. The window is the matrices. */
typedef struct {
    int rows, is_inverse;
} acl_warp_matrix_params;

extern const acl_named_loop acl_warp_matrix_loop;
