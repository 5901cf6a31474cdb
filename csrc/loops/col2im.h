/* Adds up the blocks of a sliding window into an image. */
#pragma once

#include "loops/sliding.h"

enum { ACL_FOLDED_AXES = 8 };

/* The window is the planes. Each is contiguous: (taps..., positions...) in the source, and an image
 * in the destination. Taps are added in C order, to zero or to the plane's bias. Biases repeat
 * every `channels` planes. */
typedef struct {
    int64_t axes, channels, element_size, src_plane_bytes, dst_plane_bytes;
    acl_slide slides[ACL_FOLDED_AXES];
} acl_col2im_params;

/* dst[row * dst_row + i * step] += src[row * src_row + i]. Strides are in elements. */
typedef struct {
    int64_t rows, length, step, src_row, dst_row;
} acl_col2im_block;

typedef void (*acl_col2im_fn)(const acl_col2im_block *block, const void *src, int64_t from,
                              void *dst, int64_t to);

extern const acl_named_loop acl_col2im_loop;
