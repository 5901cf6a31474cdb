"""The decorator that makes a public function out of a lowering."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, ParamSpec, Protocol, TypeAlias, overload

from acl.core.dtypes import Array
from acl.core.quantization import QTensor, QuantInfo
from acl.ops.quantized.dispatch import Form, lower
from acl.ops.quantized.dispatch import forms as forms
from acl.ops.quantized.tensor import Quantized
from acl.ops.tracing import TracedCall
from acl.plan.tensor import Tensor
from acl.runtime._call import Role

# An array, a buffer, a DLPack producer, a nested list or a number. The body sees a Tensor.
ArrayLike: TypeAlias = Annotated[Any, Role.TENSOR]
# What a body returns. The caller gets a new C-contiguous array, or `out`.
Result: TypeAlias = Tensor
# In a function that takes QTensors. Its body never sees either: acl/ops/quantized/dispatch.py does.
Requantize: TypeAlias = QuantInfo | None
Out: TypeAlias = "Array | QTensor | None"

P = ParamSpec("P")

_ROLES: dict[object, Role] = {ArrayLike: Role.TENSOR, Sequence[ArrayLike]: Role.TENSORS}
_ROLES[ArrayLike | None] = Role.TENSOR


@functools.cache
def _evaluated(annotation: str, module: str) -> object:
    """As `typing.get_type_hints`, but once for each module, which keeps imports short."""
    try:
        return eval(annotation, vars(sys.modules[module]))
    except (NameError, TypeError):  # Some options have types that only a checker can resolve.
        return object


class Function(TracedCall):
    def __init__(
        self,
        body: Any,
        quantized: Form | Literal[True] | None = None,
        bf16: bool = False,
        takes_complex: bool = False,
        module: str = "acl",
    ) -> None:
        code, self._quantized = body.__code__, quantized
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        types = {name: _evaluated(body.__annotations__[name], body.__module__) for name in names}
        roles = {n: Role.OUT if n == "out" else _ROLES.get(types[n], Role.OPTION) for n in names}
        optional = {name for name in names if types[name] == ArrayLike | None}
        lowering = functools.partial(lower, body, body if quantized is True else quantized)
        super().__init__(body.__name__, lowering, roles, code.co_argcount, optional, bf16, takes_complex)
        functools.update_wrapper(self, body)
        self.__module__ = module

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        """Makes `help` and `inspect` treat this as a function."""
        return self

    def __reduce__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<function {self.__module__}.{self._name}>"


if TYPE_CHECKING:

    class TakesQuantized(Protocol[P]):
        """Without `requantize`, some functions of a QTensor return one, and others floats."""

        @overload
        def __call__(self, *args: Any, requantize: QuantInfo, **kwargs: Any) -> QTensor: ...  # type: ignore[overload-overlap]

        @overload
        def __call__(self, x: QTensor | Sequence[QTensor], /, *args: Any, **kwargs: Any) -> Any: ...

        @overload
        def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Array: ...

    class Decorator(Protocol):
        @overload
        def __call__(self, body: Callable[P, Quantized]) -> Callable[P, QTensor]: ...

        @overload
        def __call__(self, body: Callable[P, Tensor]) -> Callable[P, Array]: ...

        @overload
        def __call__(self, body: Callable[P, tuple[Tensor, Tensor]]) -> Callable[P, tuple[Array, Array]]: ...

        @overload
        def __call__(self, body: Callable[P, list[Tensor]]) -> Callable[P, list[Array]]: ...


@overload
def function_with(
    *, quantized: Form, bf16: bool = ...
) -> Callable[[Callable[P, Tensor]], TakesQuantized[P]]: ...


@overload
def function_with(
    *, quantized: Literal[True] = ..., bf16: bool = ..., takes_complex: bool = ..., module: str = ...
) -> Decorator: ...


def function_with(**options: Any) -> Any:
    """`quantized` is the form that QTensors go to, or True for the body itself.

    `bf16` and `takes_complex` let those types in. `module` is where users find the function.
    """
    return functools.partial(Function, **options)


function = function_with()
