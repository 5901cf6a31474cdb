/* Pools boxes of images, each to the same grid of bins. */
#pragma once

#include "loops/sliding.h"

/* How a box lies on the pixels. The first two interpolate at a grid of samples in each bin; the
 * last rounds the box, and takes whole pixels. */
enum { ACL_BOX_ALIGNED, ACL_BOX_UNALIGNED, ACL_BOX_ROUNDED };

/* Images of so few channels are summed a row at a time, which needs that row in scratch, as floats
 * and with room for one more such pixel. */
enum { ACL_NARROW_PIXEL = 4 };

/* A row or column of pixels in a bin. For a mean, the sum of its weights in the bin's samples; for
 * a maximum, the greatest and the least of them. */
typedef struct {
    int64_t index;
    double weight, least;
} acl_bin_tap;

/* An axis of n pixels and b bins has at most n + 2 * b taps. */
typedef struct {
    const acl_bin_tap *taps;
    int64_t count;
    bool has_zero; /* A sample is outside the image, or there is none. */
} acl_bin;

/* A bin of narrow pixels that has two taps, as in a bilinear crop. Offsets are in floats. */
typedef struct {
    int32_t offsets[2];
    float weights[2];
} acl_tap_pair;

/* The window is (rows of bins, planes, boxes). The source is (images, planes, height, width,
 * channels), and the destination has boxes for images. Rows of pixels are contiguous in both, if
 * pixels are narrow, and otherwise channels are. A box is (x1, y1, x2, y2), in float64 for such
 * images and otherwise in fp32. The verdict only orders the steps. */
typedef struct {
    int64_t images, height, width, channels, rows, columns;
    int64_t samples; /* Along a bin's side, or 0 for as many as it has pixels. */
    int placement;
    double scale;
    acl_image_strides src, dst;
    int64_t src_plane_stride, dst_plane_stride, box_bytes;
    int64_t row_bins_offset, column_bins_offset, row_taps_offset, column_taps_offset;
    int64_t sums_offset, results_offset, pairs_offset;
} acl_regions_params;

/* Some rows of one box, in some planes. The images are at the first of those planes. */
typedef struct {
    const acl_regions_params *params;
    int64_t first_row, end_row, planes;
    const void *box;
    const char *src;
    char *dst, *scratch;
} acl_region;

typedef void (*acl_region_fn)(const acl_region *region);

extern const acl_named_loop acl_regions_loop;
