/* Interpolation of images at positions that are data. */
#pragma once

#include "core/loop.h"

/* Points are sampled in blocks of this many, which are whole vectors of any length. */
enum { ACL_SAMPLE_BLOCK = 128, ACL_SAMPLED_AXES = 3 };

/* Each is also its number of taps along an axis. */
enum { ACL_SAMPLE_NEAREST = 1, ACL_SAMPLE_LINEAR = 2, ACL_SAMPLE_CUBIC = 4 };

/* What lies outside: a constant, the nearest pixel, or the image mirrored about its edges or about
 * the centres of its last pixels. */
enum { ACL_BORDER_CONSTANT, ACL_BORDER_NEAREST, ACL_BORDER_MIRROR, ACL_BORDER_MIRROR_CENTERS };

/* A coordinate c stands for the position (c + lead) * scale + shift, where pixel i has its centre
 * at i. The size is from 1 to 2^24, and the stride is in elements and not negative. */
typedef struct {
    int64_t size, stride;
    double lead, scale, shift;
} acl_sampled_axis;

/* No pixel is 2^31 elements or more from the first. */
typedef struct {
    int axes, method, border;
    int folds_position; /* The border moves a position inside, and not each of its taps. */
    acl_sampled_axis axis[ACL_SAMPLED_AXES];
} acl_sampler;

/* The window is (points, batch axes...). Batch strides are in bytes, and the others in elements.
 * Either both images have contiguous channels, or the destination has contiguous points. */
typedef struct {
    acl_sampler sampler;
    int64_t channels, src_channel_stride, dst_channel_stride, dst_point_stride;
    int64_t coordinate_stride, coordinates_point_stride, gains_point_stride;
    int by_planes;
    int64_t src_strides[ACL_MAX_DIMS], coordinates_strides[ACL_MAX_DIMS];
    int64_t gains_strides[ACL_MAX_DIMS], dst_strides[ACL_MAX_DIMS];
    int64_t fill_bytes, offsets_offset, weights_offset, fill_offset;
} acl_sample_params;

/* Some points of one image. The tensors are at point 0. */
typedef struct {
    int64_t first, end;
    const void *src, *coordinates;
    const void *gains; /* A factor for each point, or NULL. */
    const void *fill;  /* The pixel of a constant border. */
    void *dst, *offsets, *weights;
} acl_sample_run;

typedef void (*acl_sample_fn)(const acl_sample_params *params, const acl_sample_run *run);

extern const acl_named_loop acl_sample_loop;
