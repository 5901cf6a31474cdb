"""Quantized matmul and linear layers."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from acl.core import dtypes, registry
from acl.core.dtypes import U8, Array, DType
from acl.core.quantization import BYTES, QuantInfo, Quantization, requested
from acl.core.tensor_info import Shape, broadcast_shapes
from acl.kernels.elementwise.activation import ActivationLike, formula_of
from acl.kernels.image.sliding import Banding, Slide
from acl.kernels.product.quantized_gemm import CpuQuantizedGemmKernel, CpuQuantizedPackKernel, Panels
from acl.kernels.product.quantized_output import flip_of, magnitude
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.ops.product.matmul import check_bias, check_product
from acl.ops.quantized.scaling import Scaling, checked_bias
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor, emit, info_of


def require_bytes(op: str, name: str, x: Tensor | Quantized, channel_axis: int | None = None) -> Quantized:
    """An operand of a product, whose scale may vary only along the result's channels."""
    if not isinstance(x, Quantized):
        raise TypeError(f"{op}: both operands must be quantized or neither; acl.quantize {name} too")
    if x.values.dtype not in BYTES:
        raise TypeError(f"{op}: {name} must be quantized to int8 or uint8, not {x.values.dtype}")
    if channel_axis is None:
        x.per_tensor(op, name)
    elif x.quantization.axis not in (None, channel_axis):
        raise ValueError(
            f"{op}: the scale of {name} can vary along axis {channel_axis}, the result's channels, "
            f"but not along axis {x.quantization.axis}"
        )
    return x


class PackedMatrix(NamedTuple):
    """Bytes of (..., depth, columns), as (..., panels, bytes)."""

    tensor: Tensor
    panels: Panels
    dtype: DType

    @classmethod
    def of(cls, matrix: Tensor, zero_points: Array | Tensor, is_constant: bool) -> PackedMatrix:
        """The zero points broadcast to (..., columns). A constant matrix is packed now."""
        *batch, depth, columns = matrix.shape
        known = None if isinstance(zero_points, Tensor) else zero_points
        is_centered = known is not None and not np.any(known != 0x80 - flip_of(matrix.dtype))
        tile = registry.select("gemm", "qs8")
        panels = Panels(tile, depth, columns, not is_centered, magnitude(matrix.dtype, known))
        if not isinstance(zero_points, Tensor):
            zero_points = Tensor.constant(np.full((*zero_points.shape[:-1], columns), known, matrix.dtype))
        count = math.prod(batch)
        offsets = memory.reshape(zero_points.broadcast_to((*batch, columns)), (count, columns))
        offsets, matrices = memory.contiguous(offsets, -1), memory.reshape(matrix, (count, depth, columns))
        kernel = CpuQuantizedPackKernel.configure(matrices.info, offsets.info, panels)
        packed = emit(kernel, matrices, offsets).view(*batch, *panels.shape)
        return cls(memory.frozen(packed) if is_constant else packed, panels, matrix.dtype)

    def unpacked(self) -> Tensor:
        batch, panels = self.tensor.shape[:-2], self.panels
        count, width, step = panels.shape[0], panels.width, panels.step
        steps = -(-panels.depth // step)
        runs = self.tensor[..., : panels.weight_bytes].view(*batch, count, steps, width, step)
        matrix = memory.reshape(runs.moveaxis(-1, -2).moveaxis(-4, -2), (*batch, steps * step, count * width))
        matrix = matrix[..., : panels.depth, : panels.columns].viewed_as(self.dtype)
        return matrix if self.dtype != U8 else elementwise.bitwise("xor", matrix, memory.scalar(0x80, U8))

    def multiply_windows(
        self,
        op: str,
        images: Tensor,
        zero_point: int | Tensor,
        slides: tuple[Slide, Slide],
        scaling: Scaling,
        addend: Tensor | None = None,
        grouped: bool = False,
        banding: Banding | None = None,
    ) -> Tensor:
        """See `CpuQuantizedGemmKernel`."""
        at_run_time = zero_point if isinstance(zero_point, Tensor) else None
        kernel = CpuQuantizedGemmKernel.configure(
            op,
            images.info,
            zero_point.info if isinstance(zero_point, Tensor) else zero_point,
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

    def multiply(
        self, op: str, a: Tensor, zero_point: int | Tensor, scaling: Scaling, addend: Tensor | None = None
    ) -> Tensor:
        """`a` is (..., rows, depth). A float32 addend has the result's shape."""
        batch: Shape = broadcast_shapes(op, a.shape[:-2], self.tensor.shape[:-2])
        (rows, depth), columns = a.shape[-2:], self.panels.columns
        shape, a = (*batch, rows, columns), memory.contiguous(a, -1)
        if self.tensor.ndim == 2:  # Then the batch is only more rows.
            batch, rows = (), math.prod(shape[:-1])
            a = memory.reshape(a, (rows, depth))
        addend = addend and memory.contiguous(memory.reshape(addend, (*batch, rows, columns)), -1)
        images = a.broadcast_to((*batch, rows, depth))[..., None, None, :, :]
        slides = Slide(1, 1), Slide(rows, rows)
        return self.multiply_windows(op, images, zero_point, slides, scaling, addend).view(*shape)


def multiply_arrays(
    op: str,
    a: Tensor,
    zero_point: int | Tensor,
    b: Tensor,
    b_zero_points: Array | Tensor,
    scaling: Scaling,
) -> Tensor:
    """With the shape rules of `np.matmul`."""
    check_product(op, a, b)
    matrix = PackedMatrix.of(b[:, None] if b.ndim == 1 else b, b_zero_points, b.is_constant)
    product = matrix.multiply(op, a[None] if a.ndim == 1 else a, zero_point, scaling)
    return product[..., 0 if a.ndim == 1 else slice(None), 0 if b.ndim == 1 else slice(None)]


def matmul(
    a: Tensor | Quantized,
    b: Tensor | Quantized,
    target: Quantization | None,
    bias: Tensor | None = None,
    activation: ActivationLike = None,
    op: str = "matmul",
) -> Tensor | Quantized:
    shape = b.values.shape if isinstance(b, Quantized) else ()
    a, b = require_bytes(op, "a", a), require_bytes(op, "b", b, len(shape) - 1 if len(shape) > 1 else None)
    columns = shape[-1] if len(shape) > 1 else 1
    if (bias := checked_bias(op, bias)) is not None:
        if bias.shape not in ((), (1,), (columns,), (1, columns)):
            raise ValueError(f"{op}: with QTensors c is a bias, of shape ({columns},), not {bias.shape}")
        bias = bias.broadcast_to((1, columns))[0]
    scaling = Scaling.of(op, a.quantization, b.quantization, columns, bias, activation, target)
    zero_point = int(a.quantization.zero_point)
    y = multiply_arrays(op, a.values, zero_point, b.values, b.quantization.zero_point, scaling)
    return scaling.result(y)


class QuantizedLayer:
    """What a quantized linear layer and a quantized convolution share. Channels are the weights' axis 0."""

    def __init__(
        self,
        op: str,
        weights: Tensor | Quantized,
        bias: Tensor | None,
        activation: ActivationLike,
        requantize: QuantInfo | Quantization | None,
    ) -> None:
        weights, bias = require_bytes(op, "the weights", weights, 0), checked_bias(op, bias)
        self.op, self.activation, self.requantize = op, activation, requantize
        self.quantization, self.weights_shape = weights.quantization, weights.values.shape
        self.outputs = self.weights_shape[0] if self.weights_shape else 0
        check_bias(op, bias, self.outputs, weights.values)
        formula_of(activation)
        if not isinstance(requantize, QuantInfo | Quantization):
            requested(op, requantize, dtypes.S8)
        self.bias = memory.frozen(bias) if bias and bias.is_constant else bias

    def scaling(self, x: Quantized) -> Scaling:
        target = self.requantize
        if not isinstance(target, Quantization):
            target = requested(self.op, target, x.values.dtype)
        return Scaling.of(
            self.op, x.quantization, self.quantization, self.outputs, self.bias, self.activation, target
        )


class QuantizedDense(QuantizedLayer):
    def __init__(
        self,
        weights: Tensor | Quantized,
        bias: Tensor | None,
        activation: ActivationLike = None,
        requantize: QuantInfo | Quantization | None = None,
    ) -> None:
        values = weights.values if isinstance(weights, Quantized) else weights
        if values.ndim != 2:
            raise ValueError(f"linear: the weights must be (out, in), not shape {values.shape}")
        super().__init__("linear", weights, bias, activation, requantize)
        self.matrix = PackedMatrix.of(
            values.transpose(1, 0), self.quantization.zero_point, values.is_constant
        )

    def weights(self) -> Quantized:
        return Quantized(self.matrix.unpacked().transpose(1, 0), self.quantization)

    def lower(self, x: Tensor | Quantized) -> Tensor | Quantized:
        x = require_bytes("linear", "x", x)
        if x.values.shape[-1:] != self.weights_shape[1:]:
            raise ValueError(
                f"linear: weights of shape {self.weights_shape} need x of (..., {self.weights_shape[1]}), "
                f"not {x.values.shape}"
            )
        scaling = self.scaling(x)
        y = self.matrix.multiply("linear", x.values[..., None, :], int(x.quantization.zero_point), scaling)
        return scaling.result(y[..., 0, :])
