"""Quantized pooling and resizing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FP32
from acl.core.quantization import BYTES, Quantization
from acl.core.tensor_info import TensorInfo
from acl.kernels.image.resampling import Taps, taps_for
from acl.kernels.image.scale import CpuScaleKernel
from acl.kernels.image.sliding import Pair, image_axes
from acl.ops import elementwise
from acl.ops.movement import indexing, memory
from acl.ops.quantized import arithmetic, conversion
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor


def max_pool(
    pool: Callable[..., Tensor], target: Quantization | None, x: Quantized, **options: Any
) -> Quantized:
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


def _tap(x: Tensor, taps: Taps, tap: int, axis: int) -> Tensor:
    return indexing.take(x, Tensor.constant(np.minimum(taps.first + tap, x.shape[axis] - 1)), axis)


def _filtered(x: Tensor, taps: Taps, axis: int, zero_point: int = 0) -> Tensor:
    """Products are rounded and then added in order, so that no target can fuse them."""
    total, offset = None, memory.scalar(zero_point, FP32)
    for tap in range(taps.width):
        weights = Tensor.constant(taps.weights[:, tap].astype(FP32).reshape(-1, *[1] * (-1 - axis)))
        term = conversion.dequantize_by(_tap(x, taps, tap, axis), weights, offset)
        total = term if total is None else elementwise.apply("add", FP32, total, term)
    assert total is not None
    return total


def resize(
    x: Quantized, size: Pair, layout: str, target: Quantization | None, **options: Any
) -> Tensor | Quantized:
    source, shape = x.per_tensor("resize"), x.values.shape
    is_grey = len(shape) == 2
    # The float kernel checks the arguments.
    CpuScaleKernel(TensorInfo((1, *shape) if is_grey else shape, FP32), size=size, layout=layout, **options)
    vertical, horizontal = (-2, -1) if is_grey or layout == "NCHW" else (-3, -2)
    height, width = arguments.integers("resize", "size", size, 2)
    rows, columns = (
        taps_for(shape[vertical], height, **options),
        taps_for(shape[horizontal], width, **options),
    )
    if options["method"] == "nearest":
        picked = Quantized(_tap(_tap(x.values, rows, 0, vertical), columns, 0, horizontal), source)
        return conversion.dequantize(picked) if target is None else conversion.requantize(picked, target)
    steps = _filtered(_filtered(x.values, rows, vertical, int(source.zero_point)), columns, horizontal)
    return arithmetic.scaled(steps, source, target)
