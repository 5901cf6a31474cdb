"""Quantized padding and joining."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from acl.core.dtypes import FP32
from acl.core.quantization import Quantization
from acl.kernels.movement.im2col import CpuIm2ColKernel
from acl.kernels.movement.pad import element_array
from acl.ops.movement import arrangement, memory
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor, emit


def pad(
    x: Quantized, pad_width: Any, mode: str, constant_values: Any, target: Quantization | None
) -> Quantized:
    """The constants are real values, so the default of 0 pads with the zero point."""
    x.per_tensor("pad")
    x = conversion.requantize(x, target)
    fillers = conversion.quantize(
        Tensor.constant(element_array("pad", constant_values, FP32)), x.quantization
    )
    if mode == "constant":
        constant_values = memory.evaluate(fillers.values).tolist()
    return Quantized(arrangement.pad(x.values, pad_width, mode, constant_values), x.quantization)


def im2col(x: Quantized, target: Quantization | None, **geometry: Any) -> Quantized:
    x.per_tensor("im2col")
    x = conversion.requantize(x, target)
    kernel = CpuIm2ColKernel.configure(x.values.info, pad_value=int(x.quantization.zero_point), **geometry)
    return Quantized(emit(kernel, x.values), x.quantization)


def concat(arrays: Sequence[Tensor | Quantized], axis: int | None, target: Quantization | None) -> Quantized:
    parts = [part for part in arrays if isinstance(part, Quantized)]
    if len(parts) < len(arrays):
        raise TypeError("concat: every array must be a QTensor, or none")
    if target is None:
        target = parts[0].per_tensor("concat")
        if any(part.quantization != target for part in parts):
            raise ValueError("concat: the arrays are quantized differently; give the result's requantize=")
    return Quantized(
        arrangement.concat([conversion.requantize(x, target).values for x in parts], axis), target
    )
