/* Greedy non-maximum suppression. A heap yields the boxes in order, so a limit ends the sort. */
#include "loops/suppression.h"

#include "ukernels/reduction/rows.h"

/* Orders by score, with NaN highest, and then by the lower index. */
ACL_INLINE uint64_t rank_of(float score, int64_t index) {
    uint32_t bits;
    score += 0.0f; /* The two zeros are equal. */
    memcpy(&bits, &score, sizeof bits);
    bits = score != score ? UINT32_MAX : bits >> 31 ? ~bits : bits | 1u << 31;
    return (uint64_t)bits << 32 | (uint32_t)~index;
}

ACL_INLINE void sift_down(uint64_t *heap, int64_t size, int64_t at, uint64_t rank) {
    for (int64_t child; (child = 2 * at + 1) < size; at = child) {
        child += heap[acl_min(child + 1, size - 1)] > heap[child];
        if (heap[child] < rank) break;
        heap[at] = heap[child];
    }
    heap[at] = rank;
}

ACL_INLINE void read_box(const float *given, bool is_centered, float *box) {
    for (int axis = 0; axis < 2; axis++) {
        const float a = is_centered ? given[axis] - given[axis + 2] / 2 : given[axis];
        const float b = is_centered ? given[axis] + given[axis + 2] / 2 : given[axis + 2];
        box[ACL_BOX_LEFT + axis] = b < a ? b : a, box[ACL_BOX_RIGHT + axis] = b < a ? a : b;
    }
    box[ACL_BOX_AREA] =
        (box[ACL_BOX_RIGHT] - box[ACL_BOX_LEFT]) * (box[ACL_BOX_BOTTOM] - box[ACL_BOX_TOP]);
}

/* The boxes that are kept have `indices`, which are `stride` apart. */
typedef struct {
    const int64_t *labels, *indices;
    int64_t stride, candidate;
} labelling;

ACL_INLINE bool shares_label(labelling by, int64_t first, vf32 iou, float threshold) {
    if (!by.labels) return true;
    float lanes[V_MAX_LANES];
    v_store(lanes, iou);
    for (int64_t i = 0; i < v_lanes(); i++)
        if (lanes[i] > threshold &&
            by.labels[by.indices[(first + i) * by.stride]] == by.labels[by.candidate])
            return true;
    return false;
}

/* A NaN in either box is in its area too, so such a pair never overlaps. */
ACL_INLINE bool overlaps_any(const float *box, const float *kept, int64_t stride, int64_t length,
                             float threshold, labelling by) {
#define KEPT(field) v_load_some(kept + field * stride + i, count)
#define SHARED(low, high)                                                                          \
    v_at_least(                                                                                    \
        v_sub(v_at_most(KEPT(high), v_set(box[high])), v_at_least(KEPT(low), v_set(box[low]))),    \
        v_zero())
    V_FOR_EACH(i, count, length, {
        const vf32 shared =
            v_mul(SHARED(ACL_BOX_LEFT, ACL_BOX_RIGHT), SHARED(ACL_BOX_TOP, ACL_BOX_BOTTOM));
        const vf32 iou =
            v_div(shared, v_sub(v_add(KEPT(ACL_BOX_AREA), v_set(box[ACL_BOX_AREA])), shared));
        const vf32 valid = v_keep(iou, count, v_set(-INFINITY));
        if (vm_any(v_less(v_set(threshold), valid)) && shares_label(by, i, valid, threshold))
            return true;
    });
    return false;
}

static void fp32_suppression(const acl_suppression_params *p, const float *boxes,
                             const float *scores, const int64_t *labels, int64_t *result,
                             char *scratch) {
    uint64_t *heap = (uint64_t *)(scratch + p->heap_offset);
    float *kept = (float *)(scratch + p->kept_offset);
    int64_t size = 0, count = 0;
    const bool takes_all = !p->has_score_threshold;
    const float least = p->score_threshold;
    /* Few of a detector's scores pass, so most vectors are skipped whole. */
    V_FOR_EACH(first, some, p->boxes, {
        if (takes_all || vm_any(v_less(v_set(least), v_load_some(scores + first, some))))
            for (int64_t i = first; i < first + (some == V_ALL ? v_lanes() : some); i++)
                if (takes_all || scores[i] > least) heap[size++] = rank_of(scores[i], i);
    });
    for (int64_t i = size / 2 - 1; i >= 0; i--) sift_down(heap, size, i, heap[i]);
    while (size && count < p->limit) {
        const int64_t index = (uint32_t)~heap[0];
        size--;
        sift_down(heap, size, 0, heap[size]);
        float box[ACL_BOX_FIELDS];
        read_box(boxes + 4 * index, p->is_centered, box);
        const labelling by = {labels, result + p->lists, p->lists, index};
        if (overlaps_any(box, kept, p->limit, count, p->iou_threshold, by)) continue;
        for (int field = 0; field < ACL_BOX_FIELDS; field++)
            kept[field * p->limit + count] = box[field];
        result[++count * p->lists] = index;
    }
    result[0] = count;
}

/* The cost is for 8 pairs of boxes. */
ACL_TABLE(ACL_ROW(fp32, suppression, fp32_suppression, .cost = 5));
