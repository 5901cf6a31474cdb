/* Quantization to u8 by a tensor's own range, which is joined from those of loops/qrange.h. */
#pragma once

#include "core/types.h"
#include "loops/qrange.h"

/* An integer product reads both through its zero point's tensor. */
typedef struct {
    u8 zero_point;
    float scale;
} acl_qchoice;

/* The window is the elements, or one if there is none, since a choice is still to be stored. */
typedef struct {
    int64_t count;
} acl_qdynamic_params;

extern const acl_named_loop acl_qdynamic_loop;
