/* The steps of a recurrent layer: the product of its state with packed weights, and then a cell. */
#pragma once

#include "loops/qgemm.h"

/* Python has these by name, in lower case and without the prefix. */
#define ACL_GATE_NAMES                                                                             \
    ACL_GATE_SIGMOID, ACL_GATE_TANH, ACL_GATE_RELU, ACL_GATE_AFFINE, ACL_GATE_LEAKYRELU,           \
        ACL_GATE_THRESHOLDEDRELU, ACL_GATE_SCALEDTANH, ACL_GATE_HARDSIGMOID, ACL_GATE_ELU,         \
        ACL_GATE_SOFTSIGN, ACL_GATE_SOFTPLUS
enum { ACL_GATE_NAMES };
#define ACL_EXPANDED_TEXT(...) ACL_TEXT(__VA_ARGS__)
#define ACL_GATE_TEXT ACL_EXPANDED_TEXT(ACL_GATE_NAMES)

/* One direction's arithmetic. */
typedef struct {
    int is_usual; /* The kind of cell's own activations, and none of the rest. */
    int activations[3], has_peepholes, couples_gates;
    float alphas[3], betas[3], clip, cell_clip;
} acl_cell_options;

/* The planes of a state. The hidden values alternate between the first two, since every unit reads
 * them all. What is kept is an LSTM's cell, or a GRU's update gate between its phases. The inner
 * plane is what a second phase multiplies: a GRU's reset state, or an LSTM's unprojected output. */
enum { ACL_PLANE_KEPT = 2, ACL_PLANE_INNER };

/* Some units of one sequence, at one step. Gates are in ONNX's order: `units` floats apart in the
 * sums, and `hidden` apart in what is projected and in the terms. The terms are each gate's bias,
 * and then any peepholes. */
typedef struct {
    const acl_cell_options *options;
    int64_t units, hidden;
    const float *sums, *projected, *terms, *before;
    float *after, *y, *kept, *inner;
} acl_cell;

typedef void (*acl_cell_fn)(const acl_cell *cell);

/* A part has sums for so many tiles of rows, and so many blocks of units, at a time. For a
 * single row, a tile reads as many panels abreast. */
enum { ACL_RECURRENCE_TILES = 8, ACL_RECURRENCE_BLOCKS = 4 };

/* The window is (units, sequences, directions). A step has one or two phases, and a run takes the
 * `ticks` phases from `ticks` times the number in ROUND. With several, it must have all the units.
 *
 * All tensors are contiguous:
 *   PROJECTED  (steps, batch, directions, input_gates, hidden)
 *   DST        (planes, directions, batch, hidden), the state
 *   Y          (steps, batch, directions, outputs)
 *   TERMS      (directions, term_count, hidden)
 *   LENGTHS    (batch), as int64
 * With a projection, the second phase has only `outputs` units, which are the first one's depth.
 * A phase's weights are (directions, panels, depth, panel_width). Their columns are ordered by
 * block of panel_width units, then by gate, then by unit, so that a block's gates lie together.
 *
 * With SCALES, of (directions, columns), the one phase's weights are qgemm.h's panels of bytes.
 * Each sequence's state is then rounded at every step, to 127ths of its largest value. */
typedef struct {
    int64_t steps, batch, directions, hidden, outputs, input_gates, term_count, panel_width, ticks;
    int64_t gates[2]; /* Of each phase; 0 if there is no second. */
    int is_reversed[2];
    acl_cell_options first, second; /* By direction. */
    /* For weights of bytes. Scratch has the sums, and then these regions. */
    acl_qpanel panel;
    int pairs_rows;
    int64_t staged_stride, sums_offset, staged_offset, line_offset, zeros_offset, integers_offset;
} acl_recurrence_params;

extern const acl_named_loop acl_recurrence_loop;
