/* Makes the tables that scale.h describes, and the choices that depend on what they hold. */
#pragma once

#include "loops/scale.h"

enum { ACL_SCALE_PICKS, ACL_SCALE_FIXED, ACL_SCALE_FP16, ACL_SCALE_FP32 };
/* The bytes that one shuffle can reach, and the outputs of a row that four groups can overrun. */
enum { ACL_SEGMENT = 16, ACL_GROUP_OVERRUN = 16 };

/* For each output of a row, the first byte that it reads and its column. */
typedef struct {
    int64_t byte, column;
} acl_scale_output;

/* Scratch holds the taps of both axes and, if there may be groups, the columns' weights as words
 * and an acl_scale_output for each output of a row and of the overrun. */
typedef struct {
    acl_axis_filter rows, columns;
    int64_t channels;
    int arithmetic;
    int saturates; /* Between the passes, as Pillow does. */
    acl_scale_places places;
    int64_t row_taps_offset, column_taps_offset, spans_offset, words_offset, outputs_offset;
} acl_scale_tables_params;

/* The window is a single point. It refuses weights that are too large for fixed point. */
extern const acl_named_loop acl_scale_tables_loop;
