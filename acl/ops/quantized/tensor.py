"""A symbolic QTensor."""

from __future__ import annotations

from acl.core.quantization import Quantization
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
