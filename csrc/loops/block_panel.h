/* The one packed form of weights that are quantized in blocks: scale * (q - zero point). */
#pragma once

#include "core/loop.h"
#include "core/types.h"

/* A block is a whole number of runs of depth. */
enum { ACL_RUN = 16, ACL_LONGEST_BLOCK = 256 };

/* A panel is `width` columns. For each block of depth it holds a scale for each column, then any
 * zero points, then chunks: `step` bytes of the first column, `step` of the next, and so on.
 * Of two 4-bit values the earlier is the low nibble. Zeros fill the last panel and block. */
typedef struct {
    int64_t width, step, depth, block, blocks, bits;
    /* The bytes of each: 2 for fp16, where that loses nothing, or 4. Without zero points, their
     * size is 0 and they are the middle of the range. */
    int64_t scale_size, zero_point_size;
    int64_t has_whole_zero_points;
    int64_t flip; /* 0x80 if 8-bit values are stored less 128, as signed bytes. */
} acl_block_panel;

ACL_INLINE int64_t acl_block_header_bytes(const acl_block_panel *p) {
    return p->width * (p->scale_size + p->zero_point_size);
}

ACL_INLINE int64_t acl_block_bytes(const acl_block_panel *p) {
    return acl_block_header_bytes(p) + p->width * p->block * p->bits / 8;
}

ACL_INLINE int64_t acl_block_panel_bytes(const acl_block_panel *p) {
    return p->blocks * acl_block_bytes(p);
}
