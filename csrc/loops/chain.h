/* Runs a few image kernels one after another on bands of rows, so that what passes between them
 * stays in cache. Each link is an ordinary loop, which is given a window of the rows that are due
 * and a pointer placed so that those rows fall in a band of scratch. */
#pragma once

#include "loops/sliding.h"

enum { ACL_MAX_LINKS = 4 };

/* Where a link finds a tensor: one of the chain's own, counted from 0, or one of these. */
enum { ACL_AT_ADDRESS = -1, ACL_IN_PREVIOUS_BAND = -2, ACL_IN_OWN_BAND = -3 };

typedef struct {
    int places[ACL_MAX_TENSORS];
    int64_t addresses[ACL_MAX_TENSORS];
    acl_slide vertical;
    /* The link's window is (columns, pixels, groups), or with no pixels (columns, rows, images). */
    int64_t columns, pixels_per_row, groups;
    int64_t row_bytes, band_offset; /* Of its output. */
} acl_link_layout;

typedef struct {
    int64_t callee; /* The address of an acl_callee. */
    acl_link_layout layout;
} acl_link;

/* The window is (1, rows of the last output, images). Scratch holds the links' own, then the bands.
 */
typedef struct {
    int count;
    int64_t band_rows;
    acl_link links[ACL_MAX_LINKS];
} acl_chain_params;

int acl_chain_loop(const acl_work *work);
