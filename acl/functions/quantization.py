"""Conversions between floats and quantized tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from acl.core.dtypes import FP32, Array
from acl.core.quantization import QTensor, Quantization
from acl.functions.function import ArrayLike, Result, function_with
from acl.ops.promotion import Literal
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized


@function_with(quantized=True)
def quantize(
    x: ArrayLike,
    scale: Any,
    zero_point: Any = 0,
    *,
    dtype: Any = np.int8,
    axis: int | None = None,
    out: QTensor | None = None,
) -> Quantized:
    """`rint(x / scale) + zero_point` as a `QTensor`, dividing in float32, with ties to even, saturated.

    `dtype` is int8, uint8, or int16 with a zero point of 0. With `axis`, the scale and the zero point have
    an entry for each index of that axis. NaN becomes the zero point. A `QTensor` is dequantized first.

    Examples:
        >>> acl.quantize([-1.0, 0.26, 100.0], scale=0.1).values
        array([-10,   3, 127], dtype=int8)
    """
    x = conversion.dequantize(x) if isinstance(x, Quantized) else x
    if isinstance(x, Literal):
        x.adopt(FP32)
    return conversion.quantize(x, Quantization.public("quantize", dtype, scale, zero_point, axis, x.shape))


@function_with(quantized=True)
def dequantize(q: ArrayLike, *, out: Array | None = None) -> Result:
    """`scale * (q.values - zero_point)` of a `QTensor`, as float32.

    Examples:
        >>> acl.dequantize(acl.QTensor(np.uint8([126, 128, 131]), 0.5, 128))
        array([-1. ,  0. ,  1.5], dtype=float32)
    """
    if not isinstance(q, Quantized):
        raise TypeError("dequantize takes a QTensor; make one with acl.QTensor(values, scale, zero_point)")
    return conversion.dequantize(q)
