"""Quantized sums, differences, products and means."""

from __future__ import annotations

import math
from collections.abc import Sequence

from acl.core import arguments, dtypes
from acl.core.dtypes import FP32
from acl.core.quantization import BYTES, Quantization
from acl.core.tensor_info import broadcast_shapes
from acl.kernels.elementwise.activation import ActivationLike, Formula
from acl.kernels.product.quantized_output import magnitude
from acl.kernels.reduction.axis import CpuQuantizedMeanKernel
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.ops.promotion import Literal
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized
from acl.ops.reduction import reductions
from acl.plan.tensor import Tensor, emit

_OPS = {"add": "add", "subtract": "sub", "multiply": "mul"}
_LARGEST_EXACT_FLOAT = 1 << 24
# Fewer would be summed a byte at a time.
_FEWEST_COLUMNS = 8


def _as_float(name: str, x: Tensor | Quantized) -> Tensor:
    if isinstance(x, Quantized):
        return conversion.dequantize(x)
    if isinstance(x, Literal):
        x.adopt(FP32)
    dtypes.require(f"{name} beside a QTensor", x.dtype, [FP32])
    return x


def binary(
    name: str,
    a: Tensor | Quantized,
    b: Tensor | Quantized,
    target: Quantization | None,
    clamp: ActivationLike = None,
) -> Tensor | Quantized:
    """Dequantize, one fp32 operation, and quantize. Bytes take one pass, after any broadcast is copied."""
    if isinstance(a, Quantized) and isinstance(b, Quantized) and target is not None:
        quantizations = a.quantization, b.quantization, target
        shape = broadcast_shapes(name, a.values.shape, b.values.shape)
        if all(map(conversion.is_simple, quantizations)):
            sources = [x.values.broadcast_to(shape) for x in (a, b)]
            y = conversion.map_elements(_OPS[name], sources, target.dtype, quantizations, clamp)
            return Quantized(y, target)
    y = elementwise.apply(_OPS[name], FP32, _as_float(name, a), _as_float(name, b), name=name)
    return conversion.concluded(y if clamp is None else elementwise.activate(y, clamp), target)


def scaled(steps: Tensor, source: Quantization, target: Quantization | None) -> Tensor | Quantized:
    """From a float number of the source's steps to the result."""
    y = elementwise.apply("mul", FP32, steps, Tensor.constant(source.scale))
    return conversion.concluded(y, target)


def _mean_of_bytes(values: Tensor, axes: Sequence[int], zero_point: int) -> Tensor | None:
    """In one pass, if the axes lie together in memory. They remain, with a size of 1."""
    if values.dtype not in BYTES or not axes or not values.size:
        return None
    order = [*range(values.ndim)]
    if not values.info.is_contiguous and values.ndim > 2:
        order.append(order.pop(1))  # Images are often channels last beneath their axes.
    stored, places = values.transpose(*order), sorted(map(order.index, axes))
    first, end = places[0], places[-1] + 1
    if not stored.info.is_contiguous or end - first > len(axes):
        return None
    before, length, after = stored.shape[:first], math.prod(stored.shape[first:end]), stored.shape[end:]
    columns = math.prod(after)
    if columns != 1 and columns < _FEWEST_COLUMNS:
        return None
    runs = stored.view(math.prod(before), length, columns)
    formula = Formula("centered_mean", zero_point)
    means = emit(CpuQuantizedMeanKernel.configure(formula, runs.info, 1, result=FP32, dst_length=1), runs)
    return means.view(*before, *[1] * len(axes), *after).transpose(*map(order.index, range(values.ndim)))


def mean(
    x: Quantized, axis: reductions.Axes, keepdims: bool, target: Quantization | None
) -> Tensor | Quantized:
    """`float32(sum(q - zero_point)) / count * scale`, with an exact sum."""
    source, axes = x.per_tensor("mean"), arguments.axis_indices("mean", axis, x.values.ndim)
    count = math.prod(x.values.shape[axis] for axis in axes)
    if count * magnitude(source.dtype, source.zero_point) <= _LARGEST_EXACT_FLOAT:
        if means := _mean_of_bytes(x.values, axes, int(source.zero_point)):
            kept = tuple(slice(None) if keepdims or d not in axes else 0 for d in range(means.ndim))
            return scaled(means[kept], source, target)
        sums = reductions.total("sum", conversion.centered(x), axes, keepdims)
    else:
        sums = reductions.total("sum", x.values, axes, keepdims, dtypes.S64)
        offset = memory.scalar(count * int(source.zero_point), dtypes.S64)
        sums = elementwise.same_type("sub", sums, offset)
    return scaled(elementwise.apply("div", FP32, sums, memory.scalar(count, FP32)), source, target)
