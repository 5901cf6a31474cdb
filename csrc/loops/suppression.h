/* Non-maximum suppression. */
#ifndef ACL_SUPPRESSION_H
#define ACL_SUPPRESSION_H

#include "core/loop.h"

typedef struct {
    int64_t boxes, classes, limit;
    int has_score_threshold;
    int is_centered; /* Boxes are a center and a size, and not two corners. */
    float iou_threshold, score_threshold;
} acl_suppression_params;

/* Writes the number of boxes kept, then `limit` places: their indices, best first, and -1. Scratch
 * holds 8 bytes for each box, and 5 floats for each place. */
typedef void (*acl_suppression_fn)(const acl_suppression_params *params, const float *boxes,
                                   const float *scores, int64_t *result, void *scratch);

/* The window is (classes, images). Tensors: boxes as (images, boxes, 4), scores as (images,
 * classes, boxes), and the destination. */
int acl_suppression_loop(const acl_work *work);

#endif
