/* Results whose size depends on data. One step counts them, and a step of the next plan lists them.
 */
#pragma once

#include "core/loop.h"

enum { ACL_SELECTION_RANK = 64 };

/* The source is contiguous, with `size` elements. A list has room for exactly `count` entries. */
typedef struct {
    int64_t size, count, rank;
    int64_t shape[ACL_SELECTION_RANK];
} acl_selection_params;

typedef void (*acl_selection_fn)(const acl_selection_params *params, const void *src, int64_t *dst);

/* The window is a point, since each entry's place depends on all those before it. */
extern const acl_named_loop acl_selection_loop;
