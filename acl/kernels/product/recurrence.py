"""The steps of a recurrent layer: the product of its state with packed weights, and then a cell."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from acl.core import registry
from acl.core._native import CACHE_LINE
from acl.core.cpu import cpu_info
from acl.core.dtypes import FP32, S16, S32, S64
from acl.core.pack import Slot
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import maximum
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.product._loops import (
    GATE_ACTIVATIONS,
    PLANES,
    RECURRENCE_BLOCKS,
    RECURRENCE_TILES,
    RecurrenceLoop,
)
from acl.kernels.product.quantized_gemm import Panels
from acl.kernels.product.tiles import panel_width
from acl.runtime.native_kernel import NativeKernel, in_slots
from acl.runtime.scheduling.splitting import Sharing

# A step with no more bytes of weights takes about two microseconds: too few for threads to meet after each.
_SMALL_WEIGHTS = 1 << 18
# Signals are noticed between rounds, and each round brings its weights into L2 again.
_ROUND_CYCLES = 20_000_000
# Fetching the weights from L2 takes as long as this many rows of multiply-adds. Measured on Zen 4.
_LEAST_ROWS = 3


class Cell(Record):
    phases: dict[str, int]  # The op of each one's micro-kernel, and its number of gates.
    activations: tuple[str, ...]  # The usual ones.
    states: int = 1
    projects: bool = False  # Its second phase is no gate, but a product that narrows the output.

    @property
    def gates(self) -> int:
        return sum(self.phases.values()) - self.projects


RNN = Cell({"rnn_cell": 1}, ("tanh",))
GRU = Cell({"gru_cell": 3}, ("sigmoid", "tanh"))
GRU_RESET_FIRST = Cell({"gru_reset_cell": 2, "gru_proposal_cell": 1}, ("sigmoid", "tanh"))
LSTM = Cell({"lstm_cell": 4}, ("sigmoid", "tanh", "tanh"), states=2)
PROJECTED_LSTM = LSTM._replace(phases={"lstm_inner_cell": 4, "projection_cell": 1}, projects=True)


class Direction(Record):
    is_reversed: bool
    activations: tuple[str, ...]
    clip: float = math.inf  # Bounds the input of each gate.
    couples_gates: bool = False  # An LSTM forgets as much as it admits.
    alphas: tuple[float, ...] = ()  # Of each activation.
    betas: tuple[float, ...] = ()
    cell_clip: float = math.inf  # Bounds the cell that an LSTM keeps.


def _options(cell: Cell, direction: Direction, has_peepholes: bool) -> dict[str, Any]:
    usual = direction._replace(activations=cell.activations, clip=math.inf, couples_gates=False)
    return {
        "is_usual": direction == usual and not has_peepholes,
        "activations": [GATE_ACTIVATIONS[name] for name in (direction.activations * 3)[:3]],
        "alphas": direction.alphas,
        "betas": direction.betas,
        "has_peepholes": has_peepholes,
        "couples_gates": direction.couples_gates,
        "clip": direction.clip,
        "cell_clip": direction.cell_clip,
    }


class CpuRecurrenceKernel(NativeKernel, RecurrenceLoop):
    """One of `rounds` runs, which together take every step. recurrence.h describes the tensors.

    The destination is the state, and DST_1 gets each step's output. With `packed`, the weights are
    bytes in that layout, and then their scales.
    """

    _is_float_product = True

    def __init__(
        self,
        projected: TensorInfo,
        weights: Sequence[TensorInfo],
        terms: TensorInfo,
        lengths: TensorInfo | None,
        *,
        cell: Cell,
        directions: Sequence[Direction],
        tile: Row,
        outputs: int,
        packed: Panels | None = None,
    ) -> None:
        (steps, batch, _), (sides, term_count, hidden) = projected.shape, terms.shape
        rows, width = [registry.select(op, "fp32") for op in cell.phases], panel_width(tile, FP32)
        products = (cell.gates + cell.projects) * hidden * outputs
        weight_bytes = products * (1 if packed else FP32.itemsize)
        step_cycles = tile.cost * products * maximum(batch, _LEAST_ROWS)
        step_cycles = sides * (step_cycles + sum(row.cost for row in rows) * batch * hidden) / 8
        # Threads share each step's units, or else take whole directions and sequences through many steps.
        # Two directions that took turns would push each other's weights out of L2.
        is_chained = weight_bytes <= (cpu_info().l2_bytes if sides > 1 else _SMALL_WEIGHTS)
        total = maximum(steps * len(rows), 1)
        most = math.ceil(_ROUND_CYCLES / (step_cycles + 1)) if is_chained else 1
        self.rounds: int = -(-total // most)
        ticks = -(-total // self.rounds)
        options = [_options(cell, direction, term_count > cell.gates) for direction in directions]
        sums = RECURRENCE_TILES * tile.tile_rows * RECURRENCE_BLOCKS * cell.gates * width
        staged_stride = round_up(outputs * tile.left_size, 32)
        regions = {
            "sums": sums * FP32.itemsize,
            "staged": RECURRENCE_TILES * tile.tile_rows * staged_stride + CACHE_LINE,
            "line": outputs * S16.itemsize,
            "zeros": width * S32.itemsize,
            "integers": tile.tile_rows * width * S32.itemsize,
        }
        tensors = in_slots(
            TensorInfo((PLANES, sides, batch, hidden), FP32),
            projected=projected,
            terms=terms,
            lengths=lengths,
            round=TensorInfo((), S64),
            **dict(zip(("weights", "scales" if packed else "late_weights"), weights, strict=False)),
        )
        self._configure(
            {
                "steps": steps,
                "batch": batch,
                "directions": sides,
                "hidden": hidden,
                "outputs": outputs,
                "input_gates": cell.gates,
                "term_count": term_count,
                "panel_width": width,
                "ticks": ticks,
                "gates": [*cell.phases.values(), 0][:2],
                "is_reversed": [directions[0].is_reversed, directions[-1].is_reversed],
                "first": options[0],
                "second": options[-1],
                "panel": packed.params if packed else {"depth": 0, "step": 0, "width": 0},
                "pairs_rows": tile.pairs_rows,
                "staged_stride": staged_stride,
            },
            {"cell": rows[0], "late_cell": rows[-1], "tile": tile},
            tensors | {"y": (Slot.DST_1, TensorInfo((steps, batch, sides, outputs), FP32))},
            Window(
                [
                    (0, hidden, maximum(hidden, 1) if is_chained else width),
                    (0, batch, tile.tile_rows),
                    (0, sides, 1),
                ]
            ),
            cycles=step_cycles * ticks / len(rows),
            flops=2 * sides * batch * products * steps / self.rounds,
            scratch_bytes={name: round_up(size, CACHE_LINE) for name, size in regions.items()},
            split_dimension=2 if sides > 1 else 1 if is_chained else 0,
            # A thread that keeps its share from round to round keeps its weights in cache.
            sharing=Sharing(most_rounds=1),
        )
