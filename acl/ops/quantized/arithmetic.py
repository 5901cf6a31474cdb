"""Quantized sums, differences, products and means."""

from __future__ import annotations

import math

from acl.core import arguments, dtypes
from acl.core.dtypes import FP32
from acl.core.quantization import Quantization
from acl.core.tensor_info import broadcast_shapes
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.product.quantized_output import magnitude
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.ops.promotion import Literal
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized
from acl.ops.reduction import reductions
from acl.plan.tensor import Tensor

_OPS = {"add": "add", "subtract": "sub", "multiply": "mul"}
_LARGEST_EXACT_FLOAT = 1 << 24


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


def mean(
    x: Quantized, axis: reductions.Axes, keepdims: bool, target: Quantization | None
) -> Tensor | Quantized:
    """`float32(sum(q - zero_point)) / count * scale`, with an exact sum."""
    source, axes = x.per_tensor("mean"), arguments.axis_indices("mean", axis, x.values.ndim)
    count = math.prod(x.values.shape[axis] for axis in axes)
    if count * magnitude(source.dtype, source.zero_point) <= _LARGEST_EXACT_FLOAT:
        sums = reductions.total("sum", conversion.centered(x), axes, keepdims)
    else:
        sums = reductions.total("sum", x.values, axes, keepdims, dtypes.S64)
        offset = memory.scalar(count * int(source.zero_point), dtypes.S64)
        sums = elementwise.same_type("sub", sums, offset)
    return scaled(elementwise.apply("div", FP32, sums, memory.scalar(count, FP32)), source, target)
