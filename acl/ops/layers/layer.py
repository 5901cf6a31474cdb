"""The one kind of layer: a geometry, over weights of any format."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from typing import Any, Self, overload

from acl.core import lazy
from acl.kernels.elementwise.activation import formula_of
from acl.ops.layers.float_weights import FloatWeights
from acl.ops.layers.weights import PackedWeights, Terms
from acl.ops.quantized.tensor import Quantized, values_of
from acl.plan.tensor import Tensor


def _format_for(terms: Terms) -> type[PackedWeights[Any]]:
    if terms.dtype is not None:
        return FloatWeights
    # Programs that quantize nothing never pay for this import.
    with lazy.importing:
        from acl.ops.layers.byte_weights import ByteWeights
    return ByteWeights


class Layer(ABC):
    """`activation(product + bias + addend)`, for inputs of any size."""

    def __init__(self, weights: Tensor | Quantized, outputs: int, terms: Terms) -> None:
        self.op, self.outputs, self.weights_shape = terms.op, outputs, values_of(weights).shape
        self.format = _format_for(terms)
        self.terms = self.format.checked(weights, terms)
        if (bias := self.terms.bias) and bias.shape != (outputs,):
            raise ValueError(
                f"{self.op}: weights of shape {self.weights_shape} need a bias of ({outputs},), "
                f"not {bias.shape}"
            )
        formula_of(terms.activation)

    @abstractmethod
    def apply(self, x: Tensor, epilogue: Any, addend: Tensor | None = None) -> Tensor:
        """On plain values, with an epilogue of the weights' format. The addend has the result's shape."""

    @abstractmethod
    def unpacked(self) -> Tensor:
        """The values of the weights, in their given shape."""

    @overload
    def lower(self, x: Tensor, addend: Tensor | None = None) -> Tensor: ...
    @overload
    def lower(self, x: Quantized) -> Tensor | Quantized: ...
    def lower(self, x: Tensor | Quantized, addend: Tensor | None = None) -> Tensor | Quantized:
        values, epilogue = self.format.operands(x, self.terms, self.outputs)
        y: Tensor | Quantized = epilogue.result(self.apply(values, epilogue, addend))
        return y

    def without_activation(self) -> Self:
        """A layer that shares the packed weights."""
        plain = copy.copy(self)
        plain.terms = self.terms._replace(activation=None)
        return plain
