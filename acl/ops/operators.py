"""The public operator classes."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Protocol

from acl.core import registry
from acl.core.dtypes import Array, DType
from acl.kernels.activation import ActivationLike
from acl.kernels.sliding import Padding, Pair
from acl.ops import memory
from acl.ops.convolution import Convolution
from acl.ops.matmul import Dense
from acl.ops.tracing import Literal, TracedCall, neural_type
from acl.runtime._call import as_array
from acl.runtime.tensor import Tensor

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_PICKLE_VERSION = 1


class Layer(Protocol):
    dtype: DType
    bias: Tensor | None

    def weights(self) -> Tensor: ...
    def lower(self, x: Tensor) -> Tensor: ...


def _constants(op: str, weights: ArrayLike, bias: ArrayLike | None) -> tuple[Tensor, Tensor | None, DType]:
    given = [weights] if bias is None else [weights, bias]
    arrays = [as_array(value) for value in given]
    kinds = [Literal if isinstance(value, list | tuple) else Tensor.constant for value in given]
    dtype = neural_type(op, *(kind(array) for kind, array in zip(kinds, arrays, strict=True)))
    tensors = [Tensor.constant(array.astype(dtype, copy=not array.flags.aligned)) for array in arrays]
    return tensors[0], None if bias is None else tensors[1], dtype


class Operator(TracedCall):
    def __init__(self, name: str, layer: Layer, options: dict[str, Any]) -> None:
        isa = registry.current_isa.get()

        def lower(x: Tensor) -> Tensor:
            with registry.restricted_to(isa):
                return layer.lower(x)

        super().__init__(name, lower, {"x": "tensor", "out": "out"}, 1, set())
        self._layer, self._options = layer, copy.deepcopy(options)

    if TYPE_CHECKING:

        def __call__(self, x: ArrayLike, *, out: Array | None = None) -> Array: ...

    def __reduce__(self) -> tuple[Any, ...]:
        layer = self._layer
        bias = layer.bias and memory.evaluate(memory.cast(layer.bias, layer.dtype)).copy()
        definition = {"weights": memory.evaluate(layer.weights()).copy(), "bias": bias, **self._options}
        return type(self)._restore, (_PICKLE_VERSION, definition)

    @classmethod
    def _restore(cls, version: int, definition: dict[str, Any]) -> Operator:
        if version > _PICKLE_VERSION:
            raise ValueError(
                f"this {cls.__name__} was pickled by a newer acl (format {version}); upgrade acl"
            )
        return cls(**definition)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._options.items())})"
        )


class Linear(Operator):
    """`acl.linear` with its weights copied and packed once. Call it as `layer(x, out=None)`."""

    __module__ = "acl.ops"

    def __init__(
        self, weights: ArrayLike, bias: ArrayLike | None = None, *, activation: ActivationLike = None
    ) -> None:
        matrix, offsets, dtype = _constants("linear", weights, bias)
        super().__init__("linear", Dense(matrix, offsets, activation, dtype), {"activation": activation})


class Conv2d(Operator):
    """`acl.conv2d` with its weights copied and packed once. Call it as `layer(x, out=None)`."""

    __module__ = "acl.ops"

    def __init__(
        self,
        weights: ArrayLike,
        bias: ArrayLike | None = None,
        *,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        activation: ActivationLike = None,
        layout: str = "NHWC",
    ) -> None:
        options: dict[str, Any] = {
            "stride": stride,
            "padding": padding,
            "dilation": dilation,
            "groups": groups,
        }
        options |= {"activation": activation, "layout": layout}
        super().__init__("conv2d", Convolution(*_constants("conv2d", weights, bias), **options), options)
