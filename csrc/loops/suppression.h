/* Non-maximum suppression. */
#pragma once

#include "core/loop.h"

/* The floats that scratch holds for each box that is kept. */
enum { ACL_BOX_LEFT, ACL_BOX_TOP, ACL_BOX_RIGHT, ACL_BOX_BOTTOM, ACL_BOX_AREA, ACL_BOX_FIELDS };

typedef struct {
    int64_t boxes, classes, lists, limit;
    int has_score_threshold;
    int is_centered; /* Boxes are a center and a size, and not two corners. */
    float iou_threshold, score_threshold;
    int64_t heap_offset, kept_offset;
} acl_suppression_params;

/* Writes the number of boxes kept, then their indices, best first, all `lists` apart. What is
 * written so stays at the start of the destination, and a generous limit touches no more pages.
 * With labels, which may be NULL, a box suppresses only those of its own. */
typedef void (*acl_suppression_fn)(const acl_suppression_params *params, const float *boxes,
                                   const float *scores, const int64_t *labels, int64_t *result,
                                   char *scratch);

/* The window is (classes, images). Boxes are (images, boxes, 4); scores, (images, classes, boxes);
 * labels, (images, boxes). */
extern const acl_named_loop acl_suppression_loop;
