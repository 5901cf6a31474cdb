"""8-bit weights: their panels, and the choice of algorithm for them."""

from __future__ import annotations

import math
from typing import Self

import numpy as np

from acl.core import dtypes
from acl.core.dtypes import FP32, S8, U8, Array, DType
from acl.core.quantization import QuantInfo, Quantization, requested
from acl.core.registry import Row
from acl.core.tensor_info import Shape, TensorInfo, broadcast_shapes, round_up
from acl.kernels.image.sliding import Banding, Slide, Sliding, as_one_row
from acl.kernels.product._loops import EXACT_TAPS, STACKED_ROWS
from acl.kernels.product.quantized_depthwise import CpuQuantizedDepthwiseKernel, channel_block, stacking_row
from acl.kernels.product.quantized_gemm import (
    CpuQuantizedGemmKernel,
    CpuQuantizedPackKernel,
    Panels,
    packing_tile,
    shares_columns,
)
from acl.kernels.product.quantized_output import flip_of, magnitude
from acl.kernels.product.quantized_winograd import CpuQuantizedWinogradKernel, filter_transform, winograd_pays
from acl.ops import elementwise
from acl.ops.layers.weights import PackedWeights, Terms, as_matrices, suits_depthwise
from acl.ops.movement import memory
from acl.ops.product.matmul import matmul
from acl.ops.quantized import conversion
from acl.ops.quantized.scaling import Scaling, checked_bias
from acl.ops.quantized.tensor import Quantized, require_bytes
from acl.plan.tensor import Tensor, emit, info_of

# The depthwise kernel holds whole padded rows, which a larger step would make mostly padding.
_LARGEST_DEPTHWISE_STEP = 1024


def _zero_point(scaling: Scaling) -> tuple[int | TensorInfo, Tensor | None]:
    """As a kernel is configured with it, and as its operand if only a run can tell."""
    zero_point = scaling.zero_point
    return (zero_point.info, zero_point) if isinstance(zero_point, Tensor) else (zero_point, None)


def _are_centered(dtype: DType, zero_points: Array) -> bool:
    """Whether the values less their zero points are sure to fit in int8."""
    return not np.any(zero_points != 0x80 - flip_of(dtype))


def _as_blocks(filters: Tensor) -> Tensor:
    """From (channels, taps)."""
    block, (channels, taps) = channel_block(), filters.shape
    padded = Tensor.empty((round_up(channels, block), taps), FP32)
    memory.copy(filters, padded[:channels])
    memory.fill(padded[channels:], 0)
    return memory.copy(padded.view(padded.shape[0] // block, block, taps).transpose(0, 2, 1))


def _as_stacks(filters: Tensor) -> Tensor:
    """From (channels, height, width) of centered bytes."""
    channels, height, width = filters.shape
    if filters.dtype == U8:
        filters = elementwise.bitwise("xor", filters, memory.scalar(0x80, U8)).viewed_as(S8)
    stacks = Tensor.empty((-(-height // STACKED_ROWS), width, channels, 4), S8)
    for index in range(stacks.shape[0]):
        rows = filters[:, index * STACKED_ROWS : (index + 1) * STACKED_ROWS]
        memory.copy(rows.transpose(2, 0, 1), stacks[index, ..., : rows.shape[1]])
        memory.fill(stacks[index, ..., rows.shape[1] :], 0)
    return stacks


class ByteWeights(PackedWeights[Scaling]):
    """Bytes of (..., depth, columns), as (..., panels, bytes). Depthwise filters are as their kernel says."""

    panels: Panels
    _filters: Tensor  # The bytes behind depthwise blocks.
    _kernel: Shape
    _stacking: Row | None

    def __init__(self, tensor: Tensor, dtype: DType, is_constant: bool) -> None:
        self.tensor, self.dtype = memory.frozen(tensor) if is_constant else tensor, dtype
        self._transformed: Tensor | None = None  # Derived when an image size first needs it.

    @classmethod
    def of(cls, matrix: Tensor, zero_points: Array | Tensor, is_constant: bool) -> Self:
        """The zero points broadcast to (..., columns). A constant matrix is packed now."""
        *batch, depth, columns = matrix.shape
        known = None if isinstance(zero_points, Tensor) else zero_points
        is_centered = known is not None and _are_centered(matrix.dtype, known)
        tile = packing_tile(depth, columns)
        panels = Panels(tile, depth, columns, not is_centered, magnitude(matrix.dtype, known))
        if not isinstance(zero_points, Tensor):
            given = Tensor.constant(zero_points.astype(matrix.dtype))
            zero_points = memory.frozen(given.broadcast_to((*given.shape[:-1], columns)))
        count = math.prod(batch)
        offsets = memory.reshape(zero_points.broadcast_to((*batch, columns)), (count, columns))
        offsets, matrices = memory.contiguous(offsets, -1), memory.reshape(matrix, (count, depth, columns))
        kernel = CpuQuantizedPackKernel.configure(matrices.info, offsets.info, panels)
        packed = cls(emit(kernel, matrices, offsets).view(*batch, *panels.shape), matrix.dtype, is_constant)
        packed.panels = panels
        return packed

    @staticmethod
    def checked(weights: Tensor | Quantized, terms: Terms) -> Terms:
        weights, bias = require_bytes(terms.op, "the weights", weights, 0), checked_bias(terms.op, terms.bias)
        if not isinstance(terms.requantize, QuantInfo | Quantization):
            requested(terms.op, terms.requantize, dtypes.S8)
        bias = memory.frozen(bias) if bias and bias.is_constant else bias
        return terms._replace(bias=bias, quantization=weights.quantization)

    @classmethod
    def for_product(cls, matrix: Tensor, terms: Terms) -> Self:
        assert terms.quantization is not None
        return cls.of(matrix, terms.quantization.zero_point, matrix.is_constant)

    @classmethod
    def for_convolution(cls, filters: Tensor, groups: int, sliding: Sliding, terms: Terms) -> Self:
        assert terms.quantization is not None
        outputs, taps, is_constant = filters.shape[0], math.prod(sliding.kernel), filters.is_constant
        steps = sliding.stride[1], sliding.dilation[1], *(sliding.padding or [(), ()])[1]
        if not suits_depthwise(filters, groups) or taps > EXACT_TAPS or max(steps) > _LARGEST_DEPTHWISE_STEP:
            zero_points = np.broadcast_to(terms.quantization.zero_point, outputs)
            tile = packing_tile(taps * filters.shape[3], outputs // groups)
            by_columns = shares_columns(tile, sliding, filters.shape[3])
            matrices = as_matrices(filters.transpose(0, 2, 1, 3) if by_columns else filters, groups)
            packed = cls.of(matrices, zero_points.reshape(groups, outputs // groups), is_constant)
            packed.panels, packed._kernel = packed.panels._replace(is_by_columns=by_columns), sliding.kernel
            return packed
        filters = memory.reshape(filters, (outputs, taps))
        is_centered = _are_centered(filters.dtype, terms.quantization.zero_point)
        if stacking := stacking_row(outputs, sliding) if is_centered else None:
            blocks = _as_stacks(memory.reshape(filters, (outputs, *sliding.kernel)))
        else:
            blocks = _as_blocks(conversion.centered(Quantized(filters, terms.quantization)))
        packed = cls(blocks, filters.dtype, is_constant)
        packed._stacking = stacking
        packed.is_depthwise, packed._filters = True, memory.frozen(filters) if is_constant else filters
        return packed

    def unpacked(self) -> Tensor:
        if self.is_depthwise:
            return self._filters
        batch, panels = self.tensor.shape[:-2], self.panels
        count, width, step = panels.shape[0], panels.width, panels.step
        steps = -(-panels.depth // step)
        runs = self.tensor[..., : panels.weight_bytes].view(*batch, count, steps, width, step)
        matrix = memory.reshape(runs.moveaxis(-1, -2).moveaxis(-4, -2), (*batch, steps * step, count * width))
        matrix = matrix[..., : panels.depth, : panels.columns].viewed_as(self.dtype).moveaxis(-1, -2)
        if panels.is_by_columns:
            height, width = self._kernel
            matrix = memory.reshape(
                matrix, (*matrix.shape[:-1], width, height, panels.depth // (height * width))
            )
            matrix = matrix.moveaxis(-2, -3)
        return matrix if self.dtype != U8 else elementwise.bitwise("xor", matrix, memory.scalar(0x80, U8))

    @staticmethod
    def operands(x: Tensor | Quantized, terms: Terms, outputs: int) -> tuple[Tensor, Scaling]:
        assert terms.quantization is not None
        op, target, x = terms.op, terms.requantize, require_bytes(terms.op, "x", x)
        if not isinstance(target, Quantization):
            target = requested(op, target, x.values.dtype)
        scaling = Scaling.of(
            op, x.quantization, terms.quantization, outputs, terms.bias, terms.activation, target
        )
        return x.values, scaling

    def _multiply_windows(
        self,
        op: str,
        images: Tensor,
        slides: tuple[Slide, Slide],
        scaling: Scaling,
        addend: Tensor | None = None,
        grouped: bool = False,
        banding: Banding | None = None,
    ) -> Tensor:
        """See `CpuQuantizedGemmKernel`."""
        zero_point, at_run_time = _zero_point(scaling)
        kernel = CpuQuantizedGemmKernel.configure(
            op,
            images.info,
            zero_point,
            slides,
            self.tensor.info,
            self.panels,
            scaling.stage,
            addend=info_of(addend),
            grouped=grouped,
            banding=banding,
        )
        sources = images, self.tensor, scaling.bias, scaling.multipliers, addend, at_run_time
        return scaling.finish(emit(kernel, *sources))

    def multiply(self, op: str, a: Tensor, scaling: Scaling, addend: Tensor | None = None) -> Tensor:
        batch: Shape = broadcast_shapes(op, a.shape[:-2], self.tensor.shape[:-2])
        (rows, depth), columns = a.shape[-2:], self.panels.columns
        shape, a = (*batch, rows, columns), memory.contiguous(a, -1)
        if self.tensor.ndim == 2:  # Then the batch is only more rows.
            batch, rows = (), math.prod(shape[:-1])
            a = memory.reshape(a, (rows, depth))
        addend = addend and memory.contiguous(memory.reshape(addend, (*batch, rows, columns)), -1)
        images = a.broadcast_to((*batch, rows, depth))[..., None, None, :, :]
        slides = Slide(1, 1), Slide(rows, rows)
        return self._multiply_windows(op, images, slides, scaling, addend).view(*shape)

    def convolve(
        self, op: str, x: Tensor, slides: tuple[Slide, Slide], scaling: Scaling, addend: Tensor | None
    ) -> Tensor:
        assert addend is None
        if self.is_depthwise:
            zero_point, at_run_time = _zero_point(scaling)
            kernel = CpuQuantizedDepthwiseKernel.configure(
                op, x.info, zero_point, slides, self.tensor.info, scaling.stage, self._stacking
            )
            y = scaling.finish(emit(kernel, x, self.tensor, scaling.bias, scaling.multipliers, at_run_time))
            outputs = self._filters.shape[0]
        else:
            y = self._by_gemm(op, memory.contiguous(x, -1), slides, scaling)
            outputs = self.tensor.shape[0] * self.panels.columns
        return y.view(x.shape[0], slides[0].output, slides[1].output, outputs)

    def _by_winograd(
        self, op: str, x: Tensor, zero_point: int, slides: tuple[Slide, Slide], scaling: Scaling
    ) -> Tensor:
        panels = self.panels
        if self._transformed is None:
            taps = self.tensor[0, :, : panels.weight_bytes].view(panels.shape[0], 9, panels.weight_bytes // 9)
            self._transformed = memory.frozen(matmul(Tensor.constant(filter_transform(panels)), taps))
        kernel = CpuQuantizedWinogradKernel.configure(
            op, x.info, zero_point, slides, self._transformed.info, panels, scaling.stage
        )
        return scaling.finish(emit(kernel, x, self._transformed, scaling.bias, scaling.multipliers))

    def _by_gemm(self, op: str, x: Tensor, slides: tuple[Slide, Slide], scaling: Scaling) -> Tensor:
        groups = self.tensor.shape[0]
        if (
            groups == 1
            and self.tensor.is_constant
            and isinstance(scaling.zero_point, int)
            and winograd_pays(x.info, slides, self.panels)
        ):
            return self._by_winograd(op, x, scaling.zero_point, slides, scaling)
        banding = Banding(x.shape[0], slides[0], slides[1].output) if groups == 1 else None
        if as_one_row(x.info, slides):
            pixels = x.shape[0] * x.shape[1] * x.shape[2]
            x, slides = x.view(1, 1, pixels, x.shape[3]), (Slide(1, 1), Slide(pixels, pixels))
        depth = x.shape[3] // groups
        by_group = x.strided((groups, *x.shape[:3], depth), (depth, *x.strides))
        return self._multiply_windows(op, by_group, slides, scaling, grouped=True, banding=banding)
