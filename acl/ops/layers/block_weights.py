"""Weights of 4 or 8 bits with a scale for each block of depth, which multiply floats."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP32, S64, U8, Array, DType
from acl.core.records import Record
from acl.core.tensor_info import round_up
from acl.kernels.product._loops import LONGEST_BLOCK, SHORTEST_BLOCK
from acl.kernels.product.block_gemm import BlockKernels, CpuBlockGemmKernel
from acl.kernels.product.block_panels import (
    BlockLayout,
    BlockPanel,
    CpuBlockGatherKernel,
    CpuBlockPackKernel,
    NeedsFloat32,
    Source,
)
from acl.ops import elementwise
from acl.ops.layers.float_weights import Epilogue, FloatWeights
from acl.ops.movement import memory
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized
from acl.ops.reduction import reductions
from acl.plan.tensor import Tensor, emit, info_of

BLOCK_SIZES = [size for size in range(SHORTEST_BLOCK, LONGEST_BLOCK + 1) if size.bit_count() == 1]


class Blocks(Record):
    """A matrix as a model holds it. The scales are (columns, blocks), and so are any float zero points."""

    layout: BlockLayout
    values: Tensor
    scales: Tensor
    zero_points: Tensor | None = None


def quantized_in_blocks(weights: Tensor | Quantized, bits: int, block: int) -> Blocks:
    """From constants of (columns, depth). The value of a block that is furthest from zero becomes the lowest
    integer, so quantizing the dequantized weights changes nothing."""
    if isinstance(weights, Quantized):
        raise TypeError(
            "linear: bits quantizes float weights, and these are a QTensor; pass acl.dequantize(weights)"
        )
    bits, block = arguments.integer("linear", "bits", bits), arguments.integer("linear", "block_size", block)
    if bits not in (4, 8) or block not in BLOCK_SIZES:
        raise ValueError(
            f"linear: bits must be 4 or 8 and block_size one of {BLOCK_SIZES}, not {bits} and {block}"
        )
    if weights.ndim != 2 or not weights.size:
        raise ValueError(
            f"linear: with bits, the weights must be (out, in) and not empty, not shape {weights.shape}"
        )
    (columns, depth), middle = weights.shape, 1 << bits - 1
    padded = Tensor.empty((columns, round_up(depth, block)), FP32)
    memory.cast_into(weights, padded[:, :depth])
    memory.fill(padded[:, depth:], 0)
    x = padded.view(columns, -(-depth // block), block)

    def number(value: float) -> Tensor:
        return memory.scalar(value, FP32)

    low, high = (reductions.extreme(op, x, -1, keepdims=True) for op in ("min", "max"))
    is_high = elementwise.compare("less", elementwise.numeric("abs", low), high)
    exact = elementwise.divide(elementwise.where(is_high, high, low), number(-middle))
    scales = memory.frozen(memory.cast(exact, weights.dtype))
    if not np.isfinite(memory.evaluate(scales)).all():
        raise ValueError(
            "linear: weights that are quantized must be finite, and these hold NaN or an infinity"
        )
    # A scale of zero is taken as infinite, so that every value becomes the middle.
    divisors = elementwise.where(
        elementwise.compare("equal", wide := memory.widened(scales), number(0)), number(math.inf), wide
    )
    values = conversion.quantize_by(x, divisors, number(middle), U8)
    values = memory.frozen(elementwise.clip(values, None, memory.scalar(2 * middle - 1, U8)))
    return Blocks(BlockLayout(depth, bits, block, Source(8, padded.shape[1], 1)), values, scales[..., 0])


def compressed(weights: Array, bits: int, block: int) -> tuple[Array, Array, int]:
    """The values and the scales as MatMulNBits takes them, and the depth."""
    _, values, scales, _ = quantized_in_blocks(Tensor.constant(weights), bits, block)
    if bits == 4:
        high = elementwise.bitwise("shift_left", values[..., 1::2], memory.scalar(4, U8))
        values = elementwise.bitwise("or", values[..., ::2], high)
    return memory.evaluate(values).copy(), memory.evaluate(scales).copy(), weights.shape[1]


def expanded(values: Array, scales: Array, depth: int, bits: int, block: int) -> Array:
    """Undoes `compressed`, in the type of the scales."""
    blocks = -(-depth // block)
    if values.shape != (len(scales), blocks, block * bits // 8) or scales.shape[1:] != (blocks,):
        raise ValueError(
            f"linear: values of {values.shape} and scales of {scales.shape} are no weights of {depth} inputs"
        )
    layout = BlockLayout(depth, bits, block, Source(bits, blocks * block, 1))
    weights = BlockWeights([Blocks(layout, Tensor.constant(values), Tensor.constant(scales))], False)
    return memory.evaluate(memory.cast(weights.unpacked(), scales.dtype))


def _pack_part(part: Blocks, panel: BlockPanel, first_column: int, packed: Tensor) -> None:
    layout, values, scales = part.layout, memory.contiguous(part.values), memory.widened(part.scales)
    zero_points = part.zero_points
    if zero_points and layout.zero_points.bits == 32:
        zero_points = memory.widened(zero_points)
        layout = layout._replace(zero_points=Source.of_matrix(zero_points.info))
    elif zero_points:
        zero_points = memory.contiguous(zero_points)
    kernel = CpuBlockPackKernel.configure(
        values.info,
        scales.info,
        info_of(zero_points),
        packed.info,
        layout=layout,
        panel=panel,
        first_column=first_column,
    )
    emit(kernel, values, scales, zero_points, dst=packed)


class BlockWeights(FloatWeights):
    """The columns of each part in turn, as (panels, bytes). They serve products and gathers only.

    The parts agree in depth, bits, block and the kind of their zero points.
    """

    def __init__(self, parts: Sequence[Blocks], rounds_rows: bool) -> None:
        """`rounds_rows` lets a product round its other operand to int8, block by block."""
        layout = parts[0].layout
        self.shape = layout.depth, sum(part.scales.shape[0] for part in parts)
        self.dtype: DType = parts[0].scales.dtype
        self.kernels = BlockKernels.choose(rounds_rows)
        if not all(tensor.is_known for part in parts for tensor in part[1:] if tensor):
            self.tensor = self._packed(parts, scale_size=4)
            return
        with contextlib.suppress(NeedsFloat32):
            self.tensor = memory.frozen_weights(self._packed(parts, scale_size=2))
            return
        self.tensor = memory.frozen_weights(self._packed(parts, scale_size=4))

    def _packed(self, parts: Sequence[Blocks], scale_size: int) -> Tensor:
        (depth, columns), layout = self.shape, parts[0].layout
        block, bits = math.gcd(layout.block, LONGEST_BLOCK), max(4, layout.bits)
        self.panel = panel = self.kernels.panel(depth, block, bits, scale_size, layout.zero_points.bits)
        packed, first_column = Tensor.empty((-(-columns // panel.width), panel.nbytes), U8), 0
        if columns % panel.width:
            memory.fill(packed[-1], 0)
        for part in parts:
            _pack_part(part, panel, first_column, packed)
            first_column += part.scales.shape[0]
        return packed

    def gather(self, indices: Tensor, verdict: Tensor | None = None) -> Tensor:
        """The dequantized columns at int64 indices, along a new last axis. One out of range gives zeros."""
        flat = memory.contiguous(memory.reshape(indices, (indices.size,)))
        kernel = CpuBlockGatherKernel.configure(
            self.tensor.info, flat.info, info_of(verdict), panel=self.panel, columns=self.shape[1]
        )
        return emit(kernel, self.tensor, flat, verdict).view(*indices.shape, self.shape[0])

    def unpacked(self) -> Tensor:
        return self.gather(memory.sequence(0, 1, self.shape[1], S64))

    def multiply(self, op: str, a: Tensor, epilogue: Epilogue, addend: Tensor | None = None) -> Tensor:
        def as_rows(x: Tensor) -> Tensor:
            matrix = memory.reshape(memory.widened(x), (math.prod(x.shape[:-1]), x.shape[-1]))
            return memory.contiguous(matrix, -1)

        rows, addend = as_rows(a), addend and as_rows(addend)
        bias = epilogue.bias and memory.contiguous(epilogue.bias)
        kernel = CpuBlockGemmKernel.configure(
            rows.info,
            self.tensor.info,
            bias=info_of(bias),
            addend=info_of(addend),
            activation=epilogue.activation,
            kernels=self.kernels,
            panel=self.panel,
            columns=self.shape[1],
        )
        return emit(kernel, rows, self.tensor, bias, addend).view(*a.shape[:-1], self.shape[1])
