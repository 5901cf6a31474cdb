/* The one contract between the runtime and every loop nest. */
#pragma once

#include "core/ukernel.h"

enum { ACL_MAX_DIMS = 32, ACL_MAX_TENSORS = 12, ACL_MAX_UKERNELS = 16 };
enum { ACL_X, ACL_Y, ACL_Z };

/* Dimension 0 is the innermost. X, Y and Z are always set, and no dimension is empty. */
typedef struct {
    int rank;
    int64_t start[ACL_MAX_DIMS], end[ACL_MAX_DIMS];
} acl_window;

typedef struct {
    const void *params;
    const acl_ukernel *const *ukernels;
    char *tensors[ACL_MAX_TENSORS]; /* NULL where an optional tensor is absent. */
    const acl_window *window;
    /* This worker's own, aligned to a cache line. Python lays it out, and gives the place of each
     * region as a parameter `<region>_offset`, in bytes. */
    char *scratch;
    int core; /* Among big and little cores, the part number of this one; or 0. */
} acl_work;

/* Returns 0, or nonzero if a tensor holds a value that the kernel must refuse. */
typedef int (*acl_loop)(const acl_work *work);

/* A loop, with the names of its tensors and micro-kernels in order. */
typedef struct {
    acl_loop run;
    const char *tensors, *ukernels;
} acl_named_loop;

/* Each list, in brackets, becomes an enum for the function `<name>_loop`, and text for Python,
 * which gives each tensor and micro-kernel under its name in lower case. */
#define ACL_LOOP(name, tensors, ukernels)                                                          \
    enum { ACL_LIST tensors };                                                                     \
    enum { ACL_LIST ukernels };                                                                    \
    static int name##_loop(const acl_work *work);                                                  \
    const acl_named_loop acl_##name##_loop = {name##_loop, ACL_TEXT tensors, ACL_TEXT ukernels}
#define ACL_LIST(...) __VA_ARGS__
#define ACL_TEXT(...) #__VA_ARGS__

/* A loop with all that is settled at configure time. */
typedef struct {
    acl_loop loop;
    const void *params;
    const acl_ukernel *ukernels[ACL_MAX_UKERNELS];
} acl_callee;

/* A callee's micro-kernels, in their forms for a core. `room` takes ACL_MAX_UKERNELS. */
ACL_INLINE const acl_ukernel *const *acl_ukernels_for(const acl_callee *callee, int core,
                                                      const acl_ukernel **room) {
    if (!core) return callee->ukernels;
    for (int i = 0; i < ACL_MAX_UKERNELS; i++) {
        room[i] = callee->ukernels[i];
        if (!room[i] || room[i]->core) continue;
        for (const acl_ukernel *form = room[i] + 1; form->core; form++)
            if (form->core == core) room[i] = form;
    }
    return room;
}

/* Visits every index of a window's dimensions from `first` upwards. */
typedef struct {
    const acl_window *window;
    int first;
    int64_t index[ACL_MAX_DIMS];
} acl_cursor;

ACL_INLINE void acl_cursor_start(acl_cursor *cursor, const acl_window *window, int first) {
    cursor->window = window;
    cursor->first = first;
    for (int d = first; d < window->rank; d++) cursor->index[d] = window->start[d];
}

ACL_INLINE bool acl_cursor_next(acl_cursor *cursor) {
    for (int d = cursor->first; d < cursor->window->rank; d++) {
        if (++cursor->index[d] < cursor->window->end[d]) return true;
        cursor->index[d] = cursor->window->start[d];
    }
    return false;
}

ACL_INLINE int64_t acl_cursor_offset(const acl_cursor *cursor, const int64_t *strides) {
    int64_t offset = 0;
    for (int d = cursor->first; d < cursor->window->rank; d++)
        offset += cursor->index[d] * strides[d];
    return offset;
}

/* A tensor at the cursor, or NULL if it is absent. */
ACL_INLINE char *acl_locate(const acl_work *work, int tensor, const acl_cursor *cursor,
                            const int64_t *strides) {
    char *data = work->tensors[tensor];
    return data ? data + acl_cursor_offset(cursor, strides) : NULL;
}
