"""Quantized pooling and resizing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from acl.core.dtypes import FP32
from acl.core.quantization import BYTES, Quantization
from acl.core.tensor_info import TensorInfo
from acl.kernels.image._loops import TAP_INDICES, TAP_WEIGHTS
from acl.kernels.image.resampling import AxisFilter
from acl.kernels.image.scale import checked_resampling
from acl.kernels.image.sliding import Pair, image_axes
from acl.ops import elementwise
from acl.ops.image.images import taps
from acl.ops.movement import indexing, memory
from acl.ops.quantized import arithmetic, conversion
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor


def max_pool(
    pool: Callable[..., Tensor], target: Quantization | None, x: Quantized, **options: Any
) -> Quantized:
    if options.get("return_indices"):
        raise TypeError(f"{pool.__name__}: return_indices does not take a QTensor; pass its values")
    source = x.per_tensor(pool.__name__)
    values = x.values if source.dtype in BYTES else memory.cast(x.values, FP32)
    return conversion.requantize(
        Quantized(memory.cast(pool(values, **options), source.dtype), source), target
    )


def average_pool(
    pool: Callable[..., Tensor], target: Quantization | None, x: Quantized, **options: Any
) -> Tensor | Quantized:
    source = x.per_tensor(pool.__name__)
    return arithmetic.scaled(pool(conversion.centered(x), **options), source, target)


def global_average_pool(x: Quantized, layout: str, target: Quantization | None) -> Tensor | Quantized:
    image_axes("global_avg_pool2d", x.values.shape, layout)
    return arithmetic.mean(x, (-3, -2) if layout == "NHWC" else (-2, -1), True, target)


def _picked(x: Tensor, along: AxisFilter, axis: int) -> Tensor:
    return indexing.take(x, taps(along, TAP_INDICES)[0], axis)


def _filtered(x: Tensor, along: AxisFilter, axis: int, zero_point: int = 0) -> Tensor:
    """Products are rounded and then added in order, so that no target can fuse them."""
    total, offset = None, memory.scalar(zero_point, FP32)
    indices, weights = taps(along, TAP_INDICES), taps(along, TAP_WEIGHTS)
    for tap in range(along.room):
        factors = weights[tap].view(along.output, *[1] * (-1 - axis))
        if tap and factors.is_known and not memory.evaluate(factors).any():
            continue
        term = conversion.dequantize_by(indexing.take(x, indices[tap], axis), factors, offset)
        total = term if total is None else elementwise.apply("add", FP32, total, term)
    assert total is not None
    return total


def resize(
    x: Quantized, size: Pair, layout: str, target: Quantization | None, **options: Any
) -> Tensor | Quantized:
    source, shape = x.per_tensor("resize"), x.values.shape
    is_grey = len(shape) == 2
    if is_grey:
        shape = (1, *shape) if layout == "NCHW" else (*shape, 1)
    rows, columns = checked_resampling(TensorInfo(shape, FP32), size, layout=layout, **options)[:2]
    vertical, horizontal = (-2, -1) if is_grey or layout == "NCHW" else (-3, -2)
    if options["method"] == "nearest":
        picked = Quantized(_picked(_picked(x.values, rows, vertical), columns, horizontal), source)
        return conversion.dequantize(picked) if target is None else conversion.requantize(picked, target)
    steps = _filtered(_filtered(x.values, rows, vertical, int(source.zero_point)), columns, horizontal)
    return arithmetic.scaled(steps, source, target)
