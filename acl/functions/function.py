"""The decorator that makes a public function out of a lowering."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeAlias, cast, overload

from acl.core.dtypes import Array
from acl.core.quantization import QTensor, QuantInfo
from acl.ops.quantized import dispatch
from acl.ops.quantized.tensor import Quantized
from acl.ops.tracing import TracedCall
from acl.plan.tensor import Tensor

# An array, a buffer, a DLPack producer, a nested list or a number. The body sees a Tensor.
ArrayLike: TypeAlias = Any
# What a body returns. The caller gets a new C-contiguous array, or `out`.
Result: TypeAlias = Tensor
# In a function that takes QTensors. Its body never sees either: acl/ops/quantized/dispatch.py does.
Requantize: TypeAlias = QuantInfo | None
Out: TypeAlias = "Array | QTensor | None"

Parameters = ParamSpec("Parameters")

_ROLE_OF_ANNOTATION = {"ArrayLike": "tensor", "ArrayLike | None": "tensor", "Sequence[ArrayLike]": "tensors"}


class Function(TracedCall):
    def __init__(self, body: Any) -> None:
        annotations, code = body.__annotations__, body.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        roles = {n: "out" if n == "out" else _ROLE_OF_ANNOTATION.get(annotations[n], "option") for n in names}
        optional = {name for name in names if annotations[name].endswith("| None")}
        super().__init__(
            body.__name__, functools.partial(dispatch.lower, body), roles, code.co_argcount, optional
        )
        functools.update_wrapper(self, body)
        self.__module__ = "acl"

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        """Makes `help` and `inspect` treat this as a function."""
        return self

    def __reduce__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<function acl.{self._name}>"


@overload
def function(body: Callable[Parameters, Quantized]) -> Callable[Parameters, QTensor]: ...
@overload
def function(body: Callable[Parameters, Tensor]) -> Callable[Parameters, Array]: ...
@overload
def function(
    body: Callable[Parameters, tuple[Tensor, Tensor]],
) -> Callable[Parameters, tuple[Array, Array]]: ...
@overload
def function(body: Callable[Parameters, list[Tensor]]) -> Callable[Parameters, list[Array]]: ...
def function(body: Callable[Parameters, Any]) -> Callable[Parameters, Any]:
    return cast("Callable[Parameters, Any]", Function(body))
