/* The geometry that convolution, pooling and im2col share. */
#pragma once

#include "core/loop.h"

/* How a window slides along one axis of an image. */
typedef struct {
    int64_t input, output, kernel, stride, dilation, before, after;
} acl_slide;

/* Byte strides of a batch of images. */
typedef struct {
    int64_t image, row, pixel, channel;
} acl_image_strides;

/* The taps [first, end) of a window that lie in the image; tap 0 is at `origin`. */
typedef struct {
    int64_t origin, first, end;
} acl_taps;

ACL_INLINE acl_taps acl_taps_at(const acl_slide *axis, int64_t position) {
    acl_taps taps = {position * axis->stride - axis->before, 0, axis->kernel};
    if (taps.origin < 0)
        taps.first = acl_min(acl_ceil_div(-taps.origin, axis->dilation), axis->kernel);
    if (taps.origin + (axis->kernel - 1) * axis->dilation >= axis->input)
        taps.end = acl_max(taps.first, acl_ceil_div(axis->input - taps.origin, axis->dilation));
    return taps;
}
