"""The Integer and QLinear operators."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from acl.core.dtypes import S32, Array
from acl.core.quantization import BYTES
from acl.graph.lowerings import arithmetic, linear
from acl.graph.lowerings.quantization import quantization_of
from acl.graph.lowerings.windows import windows_of
from acl.graph.schema import operator
from acl.ops.layers.byte_weights import QuantizedConvolution
from acl.ops.movement import memory
from acl.ops.quantized import product
from acl.ops.quantized.scaling import Scaling
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor


class IntegerConv:
    """A 1-D or 2-D convolution of bytes in ONNX's terms."""

    def __init__(self, weights: Quantized, *, group: int = 1, **geometry: Any) -> None:
        values = weights.values
        if values.ndim not in (3, 4):
            raise ValueError("a quantized convolution must have one or two spatial axes")
        self.is_1d, self.windows = values.ndim == 3, windows_of(values.shape, **geometry).as_2d()
        self.convolution = QuantizedConvolution(
            Quantized(values[:, :, None] if self.is_1d else values, weights.quantization),
            None,
            stride=self.windows.strides,
            padding=self.windows.pads,
            dilation=self.windows.dilations,
            groups=group,
            layout="NCHW",
            op="Conv",
        )

    def apply(self, x: Tensor, zero_point: int | Tensor, scaling: Scaling) -> Tensor:
        x = x[:, :, None] if self.is_1d else x
        convolution = copy.copy(self.convolution)
        convolution.sliding = convolution.sliding._replace(padding=self.windows.padding(x.shape))
        y = convolution.convolve(x, zero_point, scaling)
        return y[:, :, 0] if self.is_1d else y


class IntegerDense:
    """Bytes times constant weights of (in, out)."""

    def __init__(self, weights: Quantized) -> None:
        self.matrix = product.PackedMatrix.of(weights.values, weights.quantization.zero_point, True)

    def apply(
        self, x: Tensor, zero_point: int | Tensor, scaling: Scaling, addend: Tensor | None = None
    ) -> Tensor:
        if x.shape[-1:] != (self.matrix.panels.depth,):
            raise ValueError(f"the weights need an input of (..., {self.matrix.panels.depth}), not {x.shape}")
        return self.matrix.multiply("MatMul", x[..., None, :], zero_point, scaling, addend)[..., 0, :]


def zero_point_of(x: Tensor, zero_point: Tensor | None) -> int | Tensor:
    if zero_point is None:
        return 0
    if zero_point.size != 1 or zero_point.dtype != x.dtype:
        raise ValueError(f"the input's zero point must be one {x.dtype}")
    return int(memory.evaluate(zero_point).item()) if zero_point.is_constant else zero_point


def unscaled(weights: Tensor, zero_point: Array | None, axis: int) -> Quantized:
    quantization = quantization_of("the weights", weights.dtype, np.ones(()), zero_point, axis, weights.shape)
    return Quantized(weights, quantization)


def _centered(x: Tensor, zero_point: Tensor | None) -> Tensor:
    wide = memory.cast(x, S32)
    return wide if zero_point is None else arithmetic.subtract(wide, memory.cast(zero_point, S32))


@operator("MatMulInteger", types=BYTES, result=S32)
def matmul_integer(
    a: Tensor, b: Tensor, a_zero_point: Tensor | None = None, b_zero_point: Tensor | None = None
) -> Tensor:
    if b.dtype not in BYTES or (b_zero_point and b_zero_point.dtype != b.dtype):
        raise TypeError("the second input and its zero point must be both int8 or both uint8")
    if (a_zero_point and a_zero_point.size != 1) or (b_zero_point and b_zero_point.ndim > 1):
        by_row = a_zero_point[:, None] if a_zero_point and a_zero_point.ndim == 1 else a_zero_point
        return linear.matmul(_centered(a, by_row), _centered(b, b_zero_point))
    if b_zero_point and b_zero_point.shape not in ((), (1,), b.shape[-1:]):
        raise ValueError("the second zero point must have one element, or one for each column")
    offsets = b_zero_point or memory.scalar(0, b.dtype)
    known = memory.evaluate(offsets) if offsets.is_constant else offsets
    return product.multiply_arrays("MatMul", a, zero_point_of(a, a_zero_point), b, known, Scaling())


@operator("ConvInteger", types=BYTES, result=S32, forwards_to=windows_of)
def conv_integer(
    x: Tensor,
    w: Tensor,
    x_zero_point: Tensor | None = None,
    w_zero_point: Array | None = None,
    *,
    group: int = 1,
    **geometry: Any,
) -> Tensor:
    layer = IntegerConv(unscaled(w, w_zero_point, 0), group=group, **geometry)
    return layer.apply(x, zero_point_of(x, x_zero_point), Scaling())


@operator("QLinearMatMul", types=BYTES, result=7)
def qlinear_matmul(
    a: Tensor,
    a_scale: Array,
    a_zero_point: Array,
    b: Tensor,
    b_scale: Array,
    b_zero_point: Array,
    y_scale: Array,
    y_zero_point: Array,
) -> Tensor:
    left = Quantized(a, quantization_of("a", a.dtype, a_scale, a_zero_point))
    right = Quantized(b, quantization_of("b", b.dtype, b_scale, b_zero_point, -1, b.shape))
    return values_of(
        product.matmul(left, right, quantization_of("y", y_zero_point.dtype, y_scale, y_zero_point))
    )


@operator("QLinearConv", types=BYTES, result=7, forwards_to=windows_of)
def qlinear_conv(
    x: Tensor,
    x_scale: Array,
    x_zero_point: Array,
    w: Tensor,
    w_scale: Array,
    w_zero_point: Array,
    y_scale: Array,
    y_zero_point: Array,
    bias: Tensor | None = None,
    *,
    group: int = 1,
    **geometry: Any,
) -> Tensor:
    source = quantization_of("x", x.dtype, x_scale, x_zero_point)
    weights = Quantized(w, quantization_of("w", w.dtype, w_scale, w_zero_point, 0, w.shape))
    target = quantization_of("y", y_zero_point.dtype, y_scale, y_zero_point)
    layer = IntegerConv(weights, group=group, **geometry)
    if bias is not None and (bias.dtype, bias.shape) != (S32, w.shape[:1]):
        raise ValueError(f"the bias must be int32 of shape {w.shape[:1]}")
    scaling = Scaling.of("Conv", source, weights.quantization, w.shape[0], bias, None, target)
    return layer.apply(x, int(source.zero_point), scaling)


def values_of(result: Tensor | Quantized) -> Tensor:
    return result.values if isinstance(result, Quantized) else result
