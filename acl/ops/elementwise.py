"""Elementwise operators, with NumPy's rules for types."""

from __future__ import annotations

import numpy as np

from acl.core import dtypes
from acl.core.dtypes import BOOL, FP16, FP64, S8, U64, DType
from acl.core.tensor_info import broadcast_shapes
from acl.kernels.elementwise.activation import ActivationLike, formula_of
from acl.kernels.elementwise.maps import (
    ArithmeticKernel,
    CpuActivationKernel,
    CpuElementwiseKernel,
    CpuFloorKernel,
)
from acl.ops.movement import memory
from acl.ops.promotion import Literal, adopt_numbers, neural_type, promote
from acl.plan.tensor import Tensor, emit

_INTEGRAL = (*dtypes.INTEGERS, BOOL)
_ON_BOOL = {"minimum": "and", "maximum": "or", "not_equal": "xor"}


def apply(op: str, dtype: DType, *operands: Tensor, name: str = "", result: DType | None = None) -> Tensor:
    """Convert the operands to `dtype`, and run the micro-kernel `op` on them."""
    values = operands[1:] if op == "where" else operands  # A condition keeps its own type.
    adopt_numbers(dtype, *values)
    op = _ON_BOOL.get(op, op) if dtype == BOOL else op
    sources = [operand.info for operand in operands]
    return emit(CpuElementwiseKernel.configure(op, sources, dtype, name=name, result=result), *operands)


def _numbers_beyond(dtype: DType, *operands: Tensor | None) -> list[Literal]:
    """The Python integers that the type does not hold."""
    numbers = [x for x in operands if isinstance(x, Literal) and x.is_number and dtype.kind != "f"]
    return [x for x in numbers if not np.iinfo(dtype).min <= x.example <= np.iinfo(dtype).max]


def arithmetic(kernel: type[ArithmeticKernel], a: Tensor, b: Tensor, policy: str = "wrap") -> Tensor:
    dtype = promote(kernel._function, a, b)
    beyond = _numbers_beyond(dtype, a, b)
    if policy == "saturate" and len(beyond) == 1 and dtype.itemsize < 8:
        # Such as darkening uint8 by adding -10: saturate in a type that holds both, and then again.
        number = int(beyond[0].example)
        wide = np.promote_types(dtype, np.min_scalar_type(min(number, ~number)))
        wide = wide if wide.kind == "i" else dtypes.S64
        adopt_numbers(wide, a, b)
        y = emit(kernel.configure(a.info, b.info, policy=policy), a, b)
        ends = (memory.scalar(end, wide) for end in (np.iinfo(dtype).min, np.iinfo(dtype).max))
        return memory.cast(same_type("clip", y, *ends), dtype)
    adopt_numbers(dtype, a, b)
    return emit(kernel.configure(a.info, b.info, policy=policy), a, b)


def same_type(op: str, *operands: Tensor, name: str = "") -> Tensor:
    """An operator on numbers whose result has their common type."""
    dtype = promote(name or op, *operands)
    if dtype == BOOL and op == "abs":
        return operands[0]
    dtypes.require(name or op, dtype, dtypes.ALL if op in _ON_BOOL else dtypes.NUMBERS)
    return apply(op, dtype, *operands, name=name)


def numeric(op: str, *operands: Tensor, name: str = "") -> Tensor:
    """As `same_type`, with bool counting as int8."""
    dtype = promote(name or op, *operands)
    return apply(op, S8 if dtype == BOOL else dtype, *operands, name=name)


def floating(op: str, x: Tensor) -> Tensor:
    """A function of a float. An integer becomes the smallest float that holds it."""
    return apply(op, np.promote_types(promote(op, x), FP16), x)


def rounding(op: str, x: Tensor) -> Tensor:
    if promote(op, x).kind != "f":
        return x
    return emit(CpuFloorKernel.configure(x.info), x) if op == "floor" else apply(op, x.dtype, x)


def divide(a: Tensor, b: Tensor) -> Tensor:
    dtype = promote("divide", a, b)
    return apply("div", dtype if dtype.kind == "f" else FP64, a, b, name="divide")


def square(x: Tensor) -> Tensor:
    return numeric("square", x) if promote("square", x).kind == "f" else numeric("mul", x, x, name="square")


def reciprocal(x: Tensor) -> Tensor:
    if promote("reciprocal", x).kind == "f":
        return numeric("reciprocal", x)
    return numeric("trunc_div", memory.scalar(1, x.dtype), x, name="reciprocal")


def squared_difference(a: Tensor, b: Tensor) -> Tensor:
    if promote("squared_difference", a, b).kind == "f":
        return same_type("squared_difference", a, b)
    return square(same_type("sub", a, b, name="squared_difference"))


def bitwise(op: str, *operands: Tensor, name: str = "") -> Tensor:
    dtype = promote(name or op, *operands)
    dtypes.require(name or op, dtype, _INTEGRAL)
    if dtype == BOOL and op == "invert":
        return logical_not(*operands)
    return apply(op, S8 if dtype == BOOL and op.startswith("shift") else dtype, *operands, name=name)


def logical(op: str, a: Tensor, b: Tensor) -> Tensor:
    promote(f"logical_{op}", a, b)
    return apply(op, BOOL, a, b, name=f"logical_{op}")


def logical_not(x: Tensor) -> Tensor:
    dtype = promote("logical_not", x)
    if dtype == BOOL:
        return apply("not", BOOL, x, name="logical_not")
    return apply("equal", dtype, x, memory.scalar(0, dtype), name="logical_not", result=BOOL)


def predicate(op: str, x: Tensor) -> Tensor:
    if promote(op, x).kind != "f":
        return memory.scalar(False, BOOL).broadcast_to(x.shape)
    return apply(op, x.dtype, x, result=BOOL)


def compare(op: str, a: Tensor, b: Tensor, name: str = "") -> Tensor:
    """Integers compare exactly, even those that no common type holds."""
    dtype = promote(name or op, a, b)
    if len(beyond := _numbers_beyond(dtype, a, b)) == 1:
        # It exceeds every value of the other operand, so only its sign matters.
        [number] = beyond
        infinity = memory.scalar(np.inf if number.example > 0 else -np.inf, FP64)
        number.adopt(FP64)
        return compare(op, *((infinity, b) if number is a else (a, infinity)), name)
    if U64 in (a.dtype, b.dtype) and "i" in (a.dtype.kind, b.dtype.kind) and dtype == FP64:
        is_negative = compare("less", a if b.dtype == U64 else b, memory.scalar(0, S8))
        if_negative = op == "not_equal" or (op != "equal" and b.dtype == U64)
        return where(
            is_negative, memory.scalar(if_negative, BOOL), apply(op, U64, a, b, name=name, result=BOOL)
        )
    return apply(op, dtype, a, b, name=name, result=BOOL)


def where(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    promote("where", condition)
    return apply("where", promote("where", a, b), condition, a, b)


def clip(x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
    dtype = promote("clip", x, *(bound for bound in (low, high) if bound is not None))
    for bound in _numbers_beyond(dtype, low, high):
        if (bound is high) == (bound.example > 0):  # Then it bounds nothing.
            bound.adopt(FP64)
            low, high = (low, None) if bound is high else (None, high)
    if low is not None and high is not None and dtype != BOOL:
        return same_type("clip", x, low, high)
    x = x if low is None else same_type("maximum", x, low, name="clip")
    return x if high is None else same_type("minimum", x, high, name="clip")


def activate(x: Tensor, activation: ActivationLike) -> Tensor:
    neural_type(getattr(activation, "name", None) or formula_of(activation).op, x)
    return emit(CpuActivationKernel.configure(x.info, activation=activation), x)


def prelu(x: Tensor, slope: Tensor) -> Tensor:
    dtype = neural_type("prelu", x, slope)
    if broadcast_shapes("prelu", x.shape, slope.shape) != x.shape:
        raise ValueError(f"prelu: the slopes' shape {slope.shape} must broadcast to the input's {x.shape}")
    return apply("prelu", dtype, x, slope)
