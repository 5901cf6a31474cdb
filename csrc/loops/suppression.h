/* Non-maximum suppression. */
#pragma once

#include "core/loop.h"

/* The floats that scratch holds for each box that is kept. */
enum { ACL_BOX_LEFT, ACL_BOX_TOP, ACL_BOX_RIGHT, ACL_BOX_BOTTOM, ACL_BOX_AREA, ACL_BOX_FIELDS };

typedef struct {
    int64_t boxes, classes, limit;
    int has_score_threshold;
    int is_centered; /* Boxes are a center and a size, and not two corners. */
    float iou_threshold, score_threshold;
    int64_t heap_offset, kept_offset;
} acl_suppression_params;

/* Writes the number of boxes kept, then their indices, best first. The rest of the `limit` places
 * are never touched, so a generous limit costs nothing. */
typedef void (*acl_suppression_fn)(const acl_suppression_params *params, const float *boxes,
                                   const float *scores, int64_t *result, char *scratch);

/* The window is (classes, images). Boxes are (images, boxes, 4); scores, (images, classes, boxes).
 */
extern const acl_named_loop acl_suppression_loop;
