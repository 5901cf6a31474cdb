"""Conversions between floats and integers."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP16, FP32, NEURAL, S16, S32, S64, U8, Array, DType
from acl.core.quantization import BYTES, Quantization
from acl.graph.ir import Node
from acl.graph.lowerings.memory_order import mapped
from acl.graph.schema import Flag, operator
from acl.ops import elementwise
from acl.ops.movement import indexing, memory
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor

QUANTIZED_TYPES = (*BYTES, S16, np.dtype(np.uint16))


def quantization_of(
    op: str, dtype: DType, scale: Array, zero_point: Array | None, axis: int = 0, shape: Sequence[int] = ()
) -> Quantization:
    """In ONNX one element means one scale for the tensor, whatever the axis."""
    zero_point = np.zeros((), dtype) if zero_point is None else zero_point
    if zero_point.dtype != dtype:
        raise TypeError(f"the zero point must be {dtype}, not {zero_point.dtype}")
    if scale.size == 1 and zero_point.size == 1:
        return Quantization(op, dtype, scale.reshape(()), zero_point.reshape(()))
    return Quantization(op, dtype, scale, zero_point, axis if shape else None, tuple(shape))


def is_ordinary(scale: Array) -> bool:
    """Quantizers also write scales of zero, for weights that are all zero, and infinite ones, for masks."""
    return bool((np.isfinite(scale) & (scale > 0)).all())


def _known(
    op: str, x: Tensor, dtype: DType, scale: Tensor, zero_point: Tensor | None, axis: int, block_size: int
) -> Quantization | None:
    if block_size or dtype == S32 or not all(t.is_constant for t in (scale, zero_point) if t):
        return None
    if not is_ordinary(memory.evaluate(scale)):
        return None
    return quantization_of(
        op, dtype, memory.evaluate(scale), memory.evaluate(zero_point) if zero_point else None, axis, x.shape
    )


def _spread(x: Tensor, parameter: Tensor | None, axis: int, block_size: int) -> Tensor:
    """A scale or a zero point in a shape that broadcasts to x."""
    if parameter is None or parameter.size == 1:
        return memory.scalar(0, FP32) if parameter is None else parameter.view()
    axis = arguments.axis_index("quantization", axis, x.ndim)
    length = x.shape[axis]
    wanted = (*x.shape[:axis], -(-length // block_size), *x.shape[axis + 1 :]) if block_size else (length,)
    if block_size < 0 or parameter.shape != wanted:
        raise ValueError(f"a scale or zero point must have shape {wanted}, not {parameter.shape}")
    if block_size:
        places = memory.sequence(0, 1, length, S64), memory.scalar(block_size, S64)
        return indexing.take(parameter, memory.frozen(elementwise.numeric("trunc_div", *places)), axis)
    return parameter.view(length, *[1] * (x.ndim - 1 - axis))


def _half_quotient(x: Tensor, scale: Tensor) -> Tensor:
    return elementwise.divide(memory.cast(x, FP16), memory.cast(scale, FP16))


def integer_type(node: Node, given: Sequence[DType | None]) -> DType | None:
    return given[2] if node.input(2) else node.attributes.get("output_dtype", U8)


def _float_type(node: Node, given: Sequence[DType | None]) -> DType | None:
    chosen: DType | None = node.attributes.get("output_dtype", given[1])
    return chosen


@operator("QuantizeLinear", types=(*NEURAL, S32), result=integer_type)
def quantize_linear(
    x: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: Annotated[DType, QUANTIZED_TYPES] = U8,
    precision: Annotated[DType, NEURAL] | None = None,
    saturate: Flag = 1,
) -> Tensor:
    dtype = y_zero_point.dtype if y_zero_point else output_dtype
    if dtype not in QUANTIZED_TYPES:
        raise TypeError(f"quantizing to {dtype} is not supported")
    if precision is not None and precision == FP16:
        quotient = mapped(_half_quotient, x, _spread(x, y_scale, axis, block_size))
        zero_point = _spread(x, y_zero_point, axis, block_size)
        one = memory.scalar(1, FP32)
        return mapped(lambda x, zero: conversion.quantize_by(x, one, zero, dtype), quotient, zero_point)
    known = _known("QuantizeLinear", x, dtype, y_scale, y_zero_point, axis, block_size)
    if known is not None and known.axis is None:
        return conversion.quantize(x, known).values
    parameters = (_spread(x, parameter, axis, block_size) for parameter in (y_scale, y_zero_point))
    return mapped(lambda x, scale, zero: conversion.quantize_by(x, scale, zero, dtype), x, *parameters)


@operator("DequantizeLinear", types=(*QUANTIZED_TYPES, S32), result=_float_type, folds_late=True)
def dequantize_linear(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: Annotated[DType, NEURAL] | None = None,
) -> Tensor:
    known = _known("DequantizeLinear", x, x.dtype, x_scale, x_zero_point, axis, block_size)
    if known is not None and known.axis is None:
        y = conversion.dequantize(Quantized(x, known))
    else:
        parameters = (_spread(x, parameter, axis, block_size) for parameter in (x_scale, x_zero_point))
        y = mapped(conversion.dequantize_by, x, *parameters)
    return mapped(lambda y: memory.cast(y, x_scale.dtype if output_dtype is None else output_dtype), y)


@operator("DynamicQuantizeLinear", types=[FP32], result=(U8, FP32, U8))
def dynamic_quantize_linear(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return conversion.quantize_dynamically(x)
