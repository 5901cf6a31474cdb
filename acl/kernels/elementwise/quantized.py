"""Elementwise work on contiguous tensors that each have one scale."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from acl.core import registry
from acl.core.dtypes import S8, DType
from acl.core.quantization import Quantization
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.elementwise._loops import QuantizedMapLoop
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.product.quantized_output import quantized_bounds
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

# Threads share out whole cache lines.
_STEP = 64


def _operand(size: int, quantization: Quantization | None) -> dict[str, Any]:
    if quantization is None:
        return {"size": size, "scale": 1, "zero_point": 0, "is_signed": False}
    scale, zero_point = float(quantization.scale), int(quantization.zero_point)
    return {"size": size, "scale": scale, "zero_point": zero_point, "is_signed": quantization.dtype == S8}


class CpuQuantizedMapKernel(NativeKernel, QuantizedMapLoop):
    """`op` is "quantize", "dequantize", "add", "sub", "mul", or "lookup" in a table that is SRC_1.

    `quantizations` describes the two sources and the result, with None for what is not 8-bit.
    """

    def __init__(
        self,
        op: str,
        sources: Sequence[TensorInfo],
        dtype: DType,
        quantizations: Sequence[Quantization | None] = (None, None, None),
        clamp: ActivationLike = None,
        dst: TensorInfo | None = None,
    ) -> None:
        dst = self._destination(op, dst, sources[0].shape, dtype)
        if not dst.is_contiguous:
            raise UnsupportedStrides(f"{op}: the destination must be contiguous")
        sizes = sources[0].dtype.itemsize, int(op != "lookup"), dtype.itemsize
        low, high = quantized_bounds(quantizations[2], clamp) if quantizations[2] else (0, 0)
        row = registry.select(op, "qs8")
        self._configure(
            {
                **dict(zip(("a", "b", "dst"), map(_operand, sizes, quantizations), strict=True)),
                "low": low,
                "high": high,
            },
            [row],
            in_slots(dst, **dict(zip("ab", sources, strict=False))),
            Window([(0, dst.size, _STEP)]),
            cycles=row.cost * dst.size / 8,
        )
