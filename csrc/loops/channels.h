/* Operators with statistics or coefficients for each channel. An image is (pixels, channels) or,
 * if planar, (channels, pixels), and is contiguous. */
#pragma once

#include "core/loop.h"

enum { ACL_CHANNEL_TABLES = 3, ACL_CHANNEL_SLACK = 64 };
/* The most interleaved channels that are split into planes. */
enum { ACL_SPLIT_CHANNELS = 4 };

typedef struct {
    int64_t pixels, channels, groups;
    int64_t chunk;  /* Pixels in one step of the window, where that runs over pixels. */
    int64_t period; /* Elements after which coefficients repeat: a whole number of pixels. */
    int64_t src_stride, table_stride; /* Elements from one image to the next. */
    int64_t height;       /* For `to_planes`, whose "images" are the rows of images this high. */
    int64_t before, span; /* The channels that a local response reads. */
    float epsilon, alpha, beta;
    int64_t row_offsets[ACL_CHANNEL_TABLES];
} acl_channel_params;

/* Steps [first, end) of images [first_image, end_image). Each micro-kernel says what a step is. */
typedef struct {
    const acl_channel_params *params;
    int64_t first, end, first_image, end_image;
    const void *src;
    const float *tables[ACL_CHANNEL_TABLES]; /* NULL where absent. */
    void *dst;
    float *scratch; /* For each table, a row of period + ACL_CHANNEL_SLACK floats. */
} acl_channel_block;

typedef void (*acl_channel_fn)(const acl_channel_block *block);

/* The window is (steps, images). */
extern const acl_named_loop acl_channel_loop;
