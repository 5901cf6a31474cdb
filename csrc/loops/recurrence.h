/* The steps of a recurrent layer: the product of its state with packed weights, and then a cell. */
#pragma once

#include "core/loop.h"

enum { ACL_GATE_SIGMOID, ACL_GATE_TANH, ACL_GATE_RELU };

/* One direction's arithmetic. */
typedef struct {
    int is_usual; /* The kind of cell's own activations, and none of the rest. */
    int activations[3], has_peepholes, couples_gates;
    float clip;
} acl_cell_options;

/* The planes of a state. The hidden values alternate between the first two, since every unit reads
 * them all. An LSTM's cell is kept; a GRU that resets before its product keeps the reset state for
 * its second phase, and the update gate after that. */
enum { ACL_PLANE_KEPT = 2, ACL_PLANE_UPDATE };

/* Some units of one sequence, at one step. Gates are in ONNX's order: `units` floats apart in the
 * sums, and `hidden` apart in what is projected and in the terms. The terms are each gate's bias,
 * and then any peepholes. */
typedef struct {
    const acl_cell_options *options;
    int64_t units, hidden;
    const float *sums, *projected, *terms, *before;
    float *after, *y, *kept, *update;
} acl_cell;

typedef void (*acl_cell_fn)(const acl_cell *cell);

/* A part has sums for so many tiles of rows, and so many blocks of units, at a time. For a
 * single row, a tile reads as many panels abreast. */
enum { ACL_RECURRENCE_TILES = 8, ACL_RECURRENCE_BLOCKS = 4 };

/* The window is (units, sequences, directions). A step has one or two phases, and a run takes the
 * `ticks` phases from `ticks` times the number in ROUND. With several, it must have all the units.
 *
 * All tensors are contiguous:
 *   PROJECTED  (steps, batch, directions, all gates, hidden)
 *   DST        (planes, directions, batch, hidden), the state
 *   Y          (steps, batch, directions, hidden)
 *   TERMS      (directions, term_count, hidden)
 *   LENGTHS    (batch), as int64
 * A phase's weights are (directions, panels, hidden, panel_width). Their columns are ordered by
 * block of panel_width units, then by gate, then by unit, so that a block's gates lie together. */
typedef struct {
    int64_t steps, batch, directions, hidden, term_count, panel_width, ticks;
    int64_t gates[2]; /* Of each phase; 0 if there is no second. */
    int is_reversed[2];
    acl_cell_options first, second; /* By direction. */
} acl_recurrence_params;

extern const acl_named_loop acl_recurrence_loop;
