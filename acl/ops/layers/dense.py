"""The dense layer."""

from __future__ import annotations

from typing import Any

from acl.core.dtypes import FP32, DType
from acl.core.quantization import QuantInfo, Quantization
from acl.kernels.elementwise.activation import ActivationLike
from acl.ops.layers.float_weights import FloatWeights
from acl.ops.layers.layer import Layer
from acl.ops.layers.weights import Terms
from acl.ops.quantized.tensor import Quantized, values_of
from acl.plan.tensor import Tensor


class Dense(Layer):
    def __init__(
        self,
        weights: Tensor | Quantized | FloatWeights,
        bias: Tensor | None,
        activation: ActivationLike = None,
        dtype: DType | None = None,
        fast_math: bool = False,
        requantize: QuantInfo | Quantization | None = None,
    ) -> None:
        """Weights that are packed already are (in, out). Of those the layer needs only the shape."""
        packed = weights if isinstance(weights, FloatWeights) else None
        given = Tensor.empty(weights.shape[::-1], FP32) if isinstance(weights, FloatWeights) else weights
        values = values_of(given)
        if values.ndim != 2:
            raise ValueError(f"linear: the weights must be (out, in), not shape {values.shape}")
        terms = Terms("linear", bias, activation, dtype, fast_math, requantize)
        super().__init__(given, values.shape[0], terms)
        self.packed = packed or self.format.for_product(values.transpose(1, 0), self.terms)

    def unpacked(self) -> Tensor:
        return self.packed.unpacked()

    def apply(self, x: Tensor, epilogue: Any, addend: Tensor | None = None) -> Tensor:
        shape = self.weights_shape
        if x.shape[-1:] != shape[1:]:
            raise ValueError(f"linear: weights of shape {shape} need x of (..., {shape[1]}), not {x.shape}")
        y = self.packed.multiply(self.op, x[None] if x.ndim == 1 else x, epilogue, addend)
        return y[0] if x.ndim == 1 else y
