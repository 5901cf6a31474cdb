"""Into quantized form, out of it, and from one quantization to another."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from acl.core.dtypes import FP32, U8, Array, DType
from acl.core.quantization import BYTES, Quantization
from acl.core.tensor_info import TensorInfo
from acl.kernels.elementwise._loops import CHOICE_BYTES, CHOICE_SCALE_OFFSET
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.elementwise.dynamic_quantization import CpuDynamicQuantizeKernel, CpuValueRangeKernel
from acl.kernels.elementwise.quantized import CpuQuantizedMapKernel
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor, emit, emit_all


def is_simple(quantization: Quantization) -> bool:
    """Whether the fused kernels take it."""
    return quantization.axis is None and quantization.dtype in BYTES


def map_elements(
    op: str,
    sources: Sequence[Tensor],
    dtype: DType,
    quantizations: Sequence[Quantization | None] = (None, None, None),
    clamp: ActivationLike = None,
    table: Array | None = None,
) -> Tensor:
    """Runs over sources of one shape, and lays out the result in memory as the first whole one is."""
    order = min(sources, key=lambda source: 0 in source.strides).dense_order()
    operands = [memory.contiguous(source.transpose(*order)) for source in sources]
    operands += [] if table is None else [Tensor.constant(table)]
    kernel = CpuQuantizedMapKernel.configure(op, [x.info for x in operands], dtype, quantizations, clamp)
    return emit(kernel, *operands).untransposed(order)


def _parameters(quantization: Quantization, ndim: int) -> list[Tensor]:
    shape = [-1 if axis == quantization.axis else 1 for axis in range(ndim)]
    arrays = quantization.scale, quantization.zero_point
    return [Tensor.constant(array.astype(FP32).reshape(shape)) for array in arrays]


def quantize_by(x: Tensor, scale: Tensor, zero_point: Tensor, dtype: DType) -> Tensor:
    """`rint(x / scale) + zero_point` in fp32, saturated, with broadcasting. NaN counts as 0."""
    return elementwise.apply("quantize", FP32, x, scale, zero_point, result=dtype)


def dequantize_by(x: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
    return elementwise.apply("dequantize", FP32, x, scale, zero_point)


def quantize(x: Tensor, target: Quantization) -> Quantized:
    if is_simple(target) and x.dtype == FP32:
        return Quantized(map_elements("quantize", [x], target.dtype, (None, None, target)), target)
    scale, zero_point = _parameters(target, x.ndim)
    return Quantized(quantize_by(x, scale, zero_point, target.dtype), target)


def quantize_dynamically(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """uint8 values, their scale and their zero point. The range includes 0; if empty, its scale is 1."""
    order = x.dense_order()
    x = memory.contiguous(x.transpose(*order))
    ranges = emit(CpuValueRangeKernel.configure(x.info), x)
    values, choice = emit_all(CpuDynamicQuantizeKernel.configure(x.info, ranges.info), [x, ranges])
    scale = Tensor(TensorInfo((), FP32), choice.storage, CHOICE_SCALE_OFFSET, choice.history)
    return values.untransposed(order), scale, choice[0]


def as_choice(scale: Tensor, zero_point: Tensor) -> Tensor | None:
    """Both as the one tensor that a product takes, if they lie as `quantize_dynamically` left them."""
    is_pair = scale.storage is zero_point.storage and (scale.dtype, zero_point.dtype) == (FP32, U8)
    return zero_point.strided((CHOICE_BYTES,), (1,)) if is_pair else None


def dequantize(x: Quantized) -> Tensor:
    if is_simple(x.quantization):
        return map_elements("dequantize", [x.values], FP32, (x.quantization, None, None))
    return dequantize_by(x.values, *_parameters(x.quantization, x.values.ndim))


def centered(x: Quantized) -> Tensor:
    """`q - zero_point` as float32, which is exact."""
    q = x.quantization
    return dequantize(Quantized(x.values, Quantization("", q.dtype, 1, q.zero_point, q.axis, x.values.shape)))


def concluded(y: Tensor, target: Quantization | None) -> Tensor | Quantized:
    return y if target is None else quantize(y, target)


def every_value(quantization: Quantization) -> Array:
    """What each bit pattern stands for, in the order of a table."""
    dtype = quantization.dtype
    patterns = np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    return memory.evaluate(dequantize(Quantized(Tensor.constant(patterns), quantization)))


def look_up(x: Tensor, table: Array) -> Tensor:
    return map_elements("lookup", [x], table.dtype, table=table)


def requantize(x: Quantized, target: Quantization | None) -> Quantized:
    """`quantize(dequantize(x))`, or x itself without a target."""
    if target is None or target == x.quantization:
        return x
    if not is_simple(x.quantization):
        return quantize(dequantize(x), target)
    table = memory.evaluate(quantize(Tensor.constant(every_value(x.quantization)), target).values)
    return Quantized(look_up(x.values, table), target)
