"""A symbolic QTensor."""

from __future__ import annotations

from acl.core.quantization import BYTES, Quantization
from acl.plan.tensor import Tensor


class Quantized:
    __slots__ = ("quantization", "values")

    def __init__(self, values: Tensor, quantization: Quantization) -> None:
        self.values, self.quantization = values, quantization

    def per_tensor(self, op: str, name: str = "the input") -> Quantization:
        if self.quantization.axis is not None:
            raise ValueError(
                f"{op}: {name} must have one scale, not one for each index of axis {self.quantization.axis}"
            )
        return self.quantization


def values_of(x: Tensor | Quantized) -> Tensor:
    return x.values if isinstance(x, Quantized) else x


def require_bytes(op: str, name: str, x: Tensor | Quantized, channel_axis: int | None = None) -> Quantized:
    """An operand of a product, whose scale may vary only along the result's channels."""
    if not isinstance(x, Quantized):
        raise TypeError(f"{op}: both operands must be quantized or neither; acl.quantize {name} too")
    if x.values.dtype not in BYTES:
        raise TypeError(f"{op}: {name} must be quantized to int8 or uint8, not {x.values.dtype}")
    if channel_axis is None:
        x.per_tensor(op, name)
    elif x.quantization.axis not in (None, channel_axis):
        raise ValueError(
            f"{op}: the scale of {name} can vary along axis {channel_axis}, the result's channels, "
            f"but not along axis {x.quantization.axis}"
        )
    return x
