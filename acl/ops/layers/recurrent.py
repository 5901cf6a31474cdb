"""Recurrent layers. One product projects the inputs of all steps, and then one kernel is repeated."""

from __future__ import annotations

from collections.abc import Sequence

from acl.core import registry
from acl.core.dtypes import FP32, S32, S64
from acl.kernels.product._loops import PLANE_KEPT
from acl.kernels.product.quantized_gemm import Panels
from acl.kernels.product.recurrence import Cell, CpuRecurrenceKernel, Direction
from acl.kernels.product.tiles import panel_width, tile_for
from acl.ops.layers.byte_weights import ByteWeights
from acl.ops.layers.dense import Dense
from acl.ops.layers.float_weights import in_panels
from acl.ops.movement import arrangement, memory
from acl.plan.tensor import Tensor, emit_all, info_of, repeated


def _in_fp32(x: Tensor) -> Tensor:
    if (wide := memory.widened(x)).dtype != FP32:
        raise TypeError(f"a recurrent layer takes float16 and float32, not {x.dtype}")
    return wide


def _by_blocks(gates: Tensor, width: int) -> Tensor:
    """From (directions, gates, units, depth) to (directions, depth, columns), in the loop's order."""
    sides, count, units, depth = gates.shape
    columns, cut = Tensor.empty((sides, count * units, depth), gates.dtype), units - units % width
    if cut:
        blocks = gates[:, :, :cut].view(sides, count, cut // width, width, depth).transpose(0, 2, 1, 3, 4)
        memory.copy(blocks, columns[:, : count * cut].view(*blocks.shape))
    if cut < units:
        memory.copy(gates[:, :, cut:], columns[:, count * cut :].view(sides, count, units - cut, depth))
    return columns.transpose(0, 2, 1)


class Recurrent:
    """Weights are as ONNX has them, by direction and then by gate. Constant ones are packed once.

    A cell that projects has a `projection` of (directions, outputs, hidden). Without `weights`, the input
    is what `from_sums` takes. Recurrent weights of constant bytes have a `quantization`: scales and zero
    points, each of (directions, gates * hidden). Their cell has one phase.
    """

    def __init__(
        self,
        cell: Cell,
        weights: Tensor | None,
        recurrent: Tensor,
        bias: Tensor | None = None,
        peepholes: Tensor | None = None,
        projection: Tensor | None = None,
        quantization: tuple[Tensor, Tensor] | None = None,
    ) -> None:
        if wrong := [x.shape for x in (weights, recurrent) if x and x.ndim != 3]:
            raise ValueError(f"the weights need three axes, not shape {wrong[0]}")
        sides, outputs, depth = recurrent.shape[0], recurrent.shape[2], weights.shape[2] if weights else 0
        hidden = projection.shape[2] if projection else outputs
        assert cell.projects == bool(projection) and outputs <= hidden
        columns = cell.gates * hidden
        for name, given, shape in (
            ("weights", weights, (sides, columns, depth)),
            ("recurrent weights", recurrent, (sides, columns, outputs)),
            ("biases", bias, (sides, 2 * columns)),
            ("peepholes", peepholes, (sides, 3 * hidden)),
        ):
            if given and given.shape != shape:
                raise ValueError(f"the {name} must have shape {shape}, not {given.shape}")
        self.cell, self.sides, self.hidden, self.outputs = cell, sides, hidden, outputs
        self._tile = tile_for(FP32)
        self._packed: Panels | None = None

        def prepared(x: Tensor, shape: tuple[int, ...]) -> Tensor:
            y = memory.reshape(_in_fp32(x), shape)
            return memory.frozen(y) if x.is_constant and not y.is_constant else y

        self._from_input = (
            None
            if weights is None
            else Dense(
                prepared(weights, (sides * columns, depth)),
                bias and prepared(bias[:, :columns], (sides * columns,)),
                dtype=FP32,
            )
        )
        terms = [bias[:, columns:] if bias else memory.scalar(0, FP32).broadcast_to((sides, columns))]
        terms += [peepholes] if peepholes else []
        joined = arrangement.concat([*map(_in_fp32, terms)], 1)
        prepare = memory.frozen if all(x.is_constant for x in terms) else memory.contiguous
        self._terms = prepare(joined).view(sides, cell.gates + 3 * bool(peepholes), hidden)
        if quantization:
            self._pack_bytes(recurrent, *quantization)
            return
        gates = memory.reshape(_in_fp32(recurrent), (sides, cell.gates, hidden, outputs))
        width, early = panel_width(self._tile, FP32), next(iter(cell.phases.values()))
        phases = [(gates[:, :early], recurrent), (gates[:, early:], recurrent)][: len(cell.phases)]
        if projection:
            phases[1] = _in_fp32(projection)[:, None], projection
        self._panels = [in_panels(_by_blocks(x, width), width, given.is_constant) for x, given in phases]

    def _pack_bytes(self, *operands: Tensor) -> None:
        self._tile = registry.select("gemm", "qs8")
        shape, width = (self.sides, self.cell.gates, self.hidden), panel_width(self._tile, S32)
        matrix, scales, zero_points = (
            _by_blocks(memory.reshape(x, (*shape, *(x.shape[2:] or (1,)))), width) for x in operands
        )
        packed = ByteWeights.of(matrix, zero_points[:, 0], is_constant=True)
        self._panels, self._packed = [packed.tensor, memory.frozen(memory.contiguous(scales))], packed.panels

    def lower(
        self,
        x: Tensor,
        initial: Sequence[Tensor | None],
        directions: Sequence[Direction],
        lengths: Tensor | None = None,
    ) -> list[Tensor]:
        """From (steps, batch, features) to (steps, batch, directions, outputs), and then each last state.

        States are (directions, batch, hidden), and results are fp32. Past its length a sequence keeps its
        state, and its output is zero.
        """
        if x.ndim != 3:
            raise ValueError(f"the input needs axes for steps, sequences and features, not shape {x.shape}")
        sums = x if self._from_input is None else self._from_input.lower(_in_fp32(x))
        return self.from_sums(sums, initial, directions, lengths)

    def from_sums(
        self,
        projected: Tensor,
        initial: Sequence[Tensor | None],
        directions: Sequence[Direction],
        lengths: Tensor | None = None,
    ) -> list[Tensor]:
        """As `lower`, once the input has been multiplied by its weights and has had its bias added."""
        (steps, batch, columns), widths = projected.shape, (self.outputs, self.hidden)
        if columns != self.sides * self.cell.gates * self.hidden:
            raise ValueError("the input's weights and the recurrent ones must have as many gates and units")
        if len(directions) != self.sides:
            raise ValueError(f"the weights are for {self.sides} directions, not {len(directions)}")
        for given, width in zip(initial, widths, strict=False):
            if given and given.shape != (self.sides, batch, width):
                raise ValueError(f"an initial state must be ({batch}, {width}) for each direction")
        if lengths and lengths.shape != (batch,):
            raise ValueError(f"each of the {batch} sequences needs one length")
        lengths = lengths and memory.contiguous(memory.cast(lengths, S64))
        projected = memory.contiguous(projected)
        kernel = CpuRecurrenceKernel.configure(
            projected.info,
            [panels.info for panels in self._panels],
            self._terms.info,
            info_of(lengths),
            cell=self.cell,
            directions=directions,
            tile=self._tile,
            outputs=self.outputs,
            packed=self._packed,
        )
        state = Tensor.empty(kernel.dst.shape, FP32)
        for plane, given in zip((state[0, ..., : self.outputs], state[PLANE_KEPT]), initial, strict=False):
            memory.copy(_in_fp32(given) if given else memory.scalar(0, FP32).broadcast_to(plane.shape), plane)
        rounds = memory.sequence(0, 1, kernel.rounds, S64)
        with repeated(kernel.rounds, [rounds, state[None]]):
            _, y = emit_all(kernel, [projected, self._terms, lengths, rounds[0], *self._panels], state)
        return [y, state[steps % 2, ..., : self.outputs], state[PLANE_KEPT]][: 1 + self.cell.states]
