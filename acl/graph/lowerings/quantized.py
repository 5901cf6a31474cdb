"""The Integer and QLinear operators."""

import copy
from typing import Any

import numpy as np

from acl.core.dtypes import FP32, FP64, S32, Array, DType
from acl.core.quantization import BYTES, Quantization
from acl.core.tensor_info import Shape
from acl.graph.lowerings import arithmetic, linear, movement
from acl.graph.lowerings.convolution import by_planes, conv_layer
from acl.graph.lowerings.memory_order import mapped
from acl.graph.lowerings.quantization import is_ordinary, quantization_of
from acl.graph.lowerings.windows import Windows, windows_of
from acl.graph.schema import operator
from acl.ops.layers.convolution import Convolution
from acl.ops.layers.dense import Dense
from acl.ops.layers.layer import Layer
from acl.ops.movement import memory
from acl.ops.quantized import conversion, product
from acl.ops.quantized.scaling import Scaling
from acl.ops.quantized.tensor import Quantized, values_of
from acl.plan.tensor import Tensor

# Whatever the zero points, a sum of this many products fits int32.
_SAFE_DEPTH = (2**31 - 1) // 255**2


def integer_layer(
    weights: Tensor,
    quantization: Quantization,
    windows: Windows | None = None,
    groups: int = 1,
    transposes: bool = False,
) -> Layer:
    """A convolution, or without windows a dense layer, whose weights `transposes` takes to (out, in)."""
    if windows is None:
        return Dense(Quantized(weights.transpose(1, 0) if transposes else weights, quantization), None)
    if weights.ndim not in (3, 4):
        raise ValueError("a quantized convolution must have one or two spatial axes")
    return conv_layer(Quantized(weights, quantization), None, windows, groups)


def integer_product(x: Tensor, layer: Layer, windows: Windows | None, scaling: Scaling) -> Tensor:
    if windows is None:
        return layer.apply(x, scaling)
    assert isinstance(layer, Convolution)
    is_1d, padded = len(windows.kernel) == 1, copy.copy(layer)
    x = x[:, :, None] if is_1d else x
    padded.sliding = layer.sliding._replace(padding=windows.as_2d().padding(x.shape))
    y = padded.apply(x, scaling)
    return y[:, :, 0] if is_1d else y


def zero_point_of(x: Tensor, zero_point: Tensor | None) -> int | Tensor:
    if zero_point is None:
        return 0
    if zero_point.size != 1 or zero_point.dtype != x.dtype:
        raise ValueError(f"the input's zero point must be one {x.dtype}")
    return int(memory.evaluate(zero_point).item()) if zero_point.is_constant else zero_point


def unscaled(dtype: DType, shape: Shape, zero_point: Array | None) -> Quantization:
    """For weights whose channels come first."""
    return quantization_of("the weights", dtype, np.ones(()), zero_point, 0, shape)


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
    if a.ndim and b.ndim and a.shape[-1] > _SAFE_DEPTH and a.shape[-1] == b.shape[-min(2, b.ndim)]:
        halves = slice(a.shape[-1] // 2), slice(a.shape[-1] // 2, None)
        pairs = ((a[..., half], b[..., half, :] if b.ndim > 1 else b[half]) for half in halves)
        return arithmetic.total(*(matmul_integer(*pair, a_zero_point, b_zero_point) for pair in pairs))
    offsets = b_zero_point or memory.scalar(0, b.dtype)
    known = memory.evaluate(offsets) if offsets.is_constant else offsets
    return product.multiply_arrays("MatMul", a, b, known, Scaling(zero_point=zero_point_of(a, a_zero_point)))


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
    windows, scaling = windows_of(w.shape, **geometry), Scaling(zero_point=zero_point_of(x, x_zero_point))

    def convolve(x: Tensor, w: Tensor, bias: Tensor | None, windows: Windows) -> Tensor:
        layer = integer_layer(w, unscaled(w.dtype, w.shape, w_zero_point), windows, group)
        return integer_product(x, layer, windows, scaling)

    if w.ndim > 4 and x_zero_point:  # `by_planes` would pad the outer axes with zeros.
        padding = windows.padding(x.shape)
        for axis, widths in enumerate(padding[:-2], 2):
            shapes = ((*x.shape[:axis], width, *x.shape[axis + 1 :]) for width in widths)
            before, after = (x_zero_point.view().broadcast_to(shape) for shape in shapes)
            x = movement.concat(before, x, after, axis=axis)
        windows = windows._replace(pads=((0, 0),) * (w.ndim - 4) + padding[-2:], auto_pad="NOTSET")
    return by_planes(x, w, None, windows, convolve)


@np.errstate(all="ignore")
def _multipliers(first: Array, second: Array, result: Array) -> Array:
    if result.size != 1:
        raise ValueError("the result must have one scale")
    return np.asarray(first.astype(FP64) * second.astype(FP64) / result.astype(FP64).reshape(()), FP32)


def _requantized(sums: Tensor, multipliers: Array, zero_point: Array) -> Tensor:
    """For what the fused products cannot take."""
    scaled = arithmetic.multiply(arithmetic.cast(sums, to=FP32), Tensor.constant(multipliers))
    one, zero = memory.scalar(1, FP32), Tensor.constant(zero_point.reshape(()))
    return mapped(lambda y: conversion.quantize_by(y, one, zero, zero.dtype), scaled)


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
    by_row = a_scale.reshape(-1, 1) if a_scale.ndim == 1 and a_scale.size > 1 else a_scale
    multipliers = _multipliers(by_row.reshape(()) if by_row.size == 1 else by_row, b_scale, y_scale)
    is_deep = a.ndim and a.shape[-1] > _SAFE_DEPTH
    is_usual = a_scale.size == 1 and (b_scale.ndim < 2 or b_scale.size == 1) and not is_deep
    if not (is_usual and all(map(is_ordinary, (a_scale, b_scale, y_scale, multipliers)))):
        sums = matmul_integer(a, b, Tensor.constant(a_zero_point), Tensor.constant(b_zero_point))
        return _requantized(
            sums, multipliers.reshape(()) if multipliers.size == 1 else multipliers, y_zero_point
        )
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
    if bias is not None and (bias.dtype, bias.shape) != (S32, w.shape[:1]):
        raise ValueError(f"the bias must be int32 of shape {w.shape[:1]}")
    by_channel = -1, *[1] * (w.ndim - 2)
    multipliers = _multipliers(x_scale.reshape(()), w_scale.reshape(by_channel), y_scale)
    if w.ndim > 4 or not all(map(is_ordinary, (x_scale, w_scale, y_scale, multipliers))):
        sums = conv_integer(x, w, Tensor.constant(x_zero_point), w_zero_point, group=group, **geometry)
        sums = arithmetic.add(sums, bias[(..., *[None] * (w.ndim - 2))]) if bias else sums
        return _requantized(sums, multipliers, y_zero_point)
    source = quantization_of("x", x.dtype, x_scale, x_zero_point)
    weights = quantization_of("w", w.dtype, w_scale, w_zero_point, 0, w.shape)
    target = quantization_of("y", y_zero_point.dtype, y_scale, y_zero_point)
    windows = windows_of(w.shape, **geometry)
    layer = integer_layer(w, weights, windows, group)
    scaling = Scaling.of("Conv", source, weights, w.shape[0], bias, None, target)
    return integer_product(x, layer, windows, scaling)
