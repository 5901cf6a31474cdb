"""Elementwise arithmetic, comparisons, logic and casts."""

import functools
import math
from collections.abc import Callable
from typing import Literal

from acl.core.dtypes import BOOL, FLOATS, FP16, FP32, INTEGERS, NUMBERS, DType, is_bf16
from acl.graph.lowerings.memory_order import mapped
from acl.graph.schema import Flag, operator, type_in
from acl.kernels.elementwise.maps import CpuAddKernel, CpuMulKernel, CpuSubKernel
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.plan.tensor import Tensor


def number(value: float, like: Tensor) -> Tensor:
    return memory.scalar(value, like.dtype)


def require_one_type(*operands: Tensor | None) -> None:
    if len({operand.dtype for operand in operands if operand is not None}) > 1:
        raise TypeError("the operands must have one type")


def _applied(function: Callable[..., Tensor], op: object, *operands: Tensor) -> Tensor:
    require_one_type(*operands)
    return mapped(functools.partial(function, op), *operands)


def _unary(
    name: str, function: Callable[..., Tensor], op: str, **schema: object
) -> Callable[[Tensor], Tensor]:
    def lower(x: Tensor) -> Tensor:
        return _applied(function, op, x)

    return operator(name, **schema)(lower)  # type: ignore[arg-type]


def _binary(
    name: str, function: Callable[..., Tensor], op: object, **schema: object
) -> Callable[[Tensor, Tensor], Tensor]:
    def lower(a: Tensor, b: Tensor) -> Tensor:
        return _applied(function, op, a, b)

    return operator(name, **schema)(lower)  # type: ignore[arg-type]


absolute = _unary("Abs", elementwise.same_type, "abs", types=NUMBERS)
negative = _unary("Neg", elementwise.same_type, "negative", types=NUMBERS)
sign = _unary("Sign", elementwise.same_type, "sign", types=NUMBERS)
floor = _unary("Floor", elementwise.rounding, "floor", types=NUMBERS)
ceil = _unary("Ceil", elementwise.rounding, "ceil", types=NUMBERS)
rounded = _unary("Round", elementwise.rounding, "round", types=NUMBERS)
reciprocal = _unary("Reciprocal", elementwise.numeric, "reciprocal", types=FLOATS)
sqrt = _unary("Sqrt", elementwise.floating, "sqrt", types=FLOATS)
exp = _unary("Exp", elementwise.floating, "exp", types=FLOATS)
log = _unary("Log", elementwise.floating, "log", types=FLOATS)
sin = _unary("Sin", elementwise.floating, "sin", types=FLOATS)
cos = _unary("Cos", elementwise.floating, "cos", types=FLOATS)
_unary("Asin", elementwise.floating, "asin", types=FLOATS)
_unary("Acos", elementwise.floating, "acos", types=FLOATS)
_unary("Atan", elementwise.floating, "atan", types=FLOATS)
tanh = _unary("Tanh", elementwise.floating, "tanh", types=FLOATS)
_unary("Erf", elementwise.floating, "erf", types=FLOATS)
is_nan = _unary("IsNaN", elementwise.predicate, "isnan", result=BOOL)
_unary("BitwiseNot", elementwise.bitwise, "invert", types=INTEGERS)

add = _binary("Add", elementwise.arithmetic, CpuAddKernel, types=NUMBERS)
subtract = _binary("Sub", elementwise.arithmetic, CpuSubKernel, types=NUMBERS)
multiply = _binary("Mul", elementwise.arithmetic, CpuMulKernel, types=NUMBERS)
equal = _binary("Equal", elementwise.compare, "equal", result=BOOL)
less = _binary("Less", elementwise.compare, "less", result=BOOL)
less_or_equal = _binary("LessOrEqual", elementwise.compare, "less_equal", result=BOOL)
logical_and = _binary("And", elementwise.logical, "and", types=[BOOL])
logical_or = _binary("Or", elementwise.logical, "or", types=[BOOL])
_binary("Xor", elementwise.logical, "xor", types=[BOOL])
_binary("BitwiseAnd", elementwise.bitwise, "and", types=INTEGERS)
_binary("BitwiseOr", elementwise.bitwise, "or", types=INTEGERS)
_binary("BitwiseXor", elementwise.bitwise, "xor", types=INTEGERS)


@operator("Greater", result=BOOL)
def greater(a: Tensor, b: Tensor) -> Tensor:
    return less(b, a)


@operator("GreaterOrEqual", result=BOOL)
def greater_or_equal(a: Tensor, b: Tensor) -> Tensor:
    return less_or_equal(b, a)


@operator("Not", types=[BOOL])
def logical_not(x: Tensor) -> Tensor:
    return mapped(elementwise.logical_not, x)


@operator("Div", types=NUMBERS)
def divide(a: Tensor, b: Tensor) -> Tensor:
    return _applied(elementwise.numeric, "div" if a.dtype.kind == "f" else "trunc_div", a, b)


@operator("Mod", types=NUMBERS)
def modulo(a: Tensor, b: Tensor, *, fmod: Flag = 0) -> Tensor:
    if not fmod:
        return _applied(elementwise.numeric, "remainder", a, b)
    if a.dtype.kind != "f":
        return subtract(a, multiply(divide(a, b), b))
    size = _applied(elementwise.numeric, "remainder", absolute(a), absolute(b))
    return where(less(a, number(0, a)), negative(size), where(equal(size, a), a, size))


@operator("Pow", types=NUMBERS)
def power(x: Tensor, exponent: Tensor) -> Tensor:
    if exponent.has_numbers and exponent.size == 1 and exponent.ndim <= x.ndim:
        [value] = memory.numbers(exponent)
        if value in (2, 3) and x.dtype != FP16:
            return multiply(x, x) if value == 2 else multiply(multiply(x, x), x)
    return converted(mapped(functools.partial(elementwise.numeric, "pow"), x, exponent), x)


@operator("BitShift", types=INTEGERS)
def bit_shift(a: Tensor, b: Tensor, *, direction: Literal["LEFT", "RIGHT"]) -> Tensor:
    return _applied(elementwise.bitwise, f"shift_{direction.lower()}", a, b)


@operator("Sum", types=NUMBERS)
def total(first: Tensor, *others: Tensor) -> Tensor:
    return functools.reduce(add, others, first)


@operator("Mean", types=FLOATS)
def mean(first: Tensor, *others: Tensor) -> Tensor:
    return divide(total(first, *others), number(1 + len(others), first))


@operator("Max", types=NUMBERS)
def maximum(first: Tensor, *others: Tensor) -> Tensor:
    return functools.reduce(functools.partial(_applied, elementwise.same_type, "maximum"), others, first)


@operator("Min", types=NUMBERS)
def minimum(first: Tensor, *others: Tensor) -> Tensor:
    return functools.reduce(functools.partial(_applied, elementwise.same_type, "minimum"), others, first)


@operator("Clip", types=NUMBERS)
def clip_to_attributes(x: Tensor, *, min: float = -math.inf, max: float = math.inf) -> Tensor:
    return clip(x, number(min, x), number(max, x))


@operator("Clip", since=11, types=NUMBERS)
def clip(x: Tensor, min: Tensor | None = None, max: Tensor | None = None) -> Tensor:
    if min is not None and max is not None:
        return _applied(elementwise.same_type, "clip", x, min, max)
    return maximum(x, min) if min is not None else x if max is None else minimum(x, max)


@operator("Where", types=[BOOL], result=1)
def where(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    require_one_type(a, b)
    return mapped(elementwise.where, condition, a, b)


@operator("IsInf", types=FLOATS, result=BOOL)
def is_infinite(x: Tensor, *, detect_negative: Flag = 1, detect_positive: Flag = 1) -> Tensor:
    if detect_negative and detect_positive:
        return _applied(elementwise.predicate, "isinf", x)
    return equal(x, number(math.inf if detect_positive else -math.inf if detect_negative else math.nan, x))


# Saturation and the rounding mode concern only the 8-bit floats, which are refused.
@operator("Cast", result=type_in("to"))
def cast(x: Tensor, *, to: DType, saturate: Flag = 1, round_mode: str = "up") -> Tensor:
    if x.dtype != to and (is_bf16(x.dtype) or is_bf16(to)):
        x = mapped(lambda x: memory.cast(x, FP32), x)
    return mapped(lambda x: memory.cast(x, to), x)


@operator("CastLike", result=1)
def converted(x: Tensor, like: Tensor, *, saturate: Flag = 1, round_mode: str = "up") -> Tensor:
    return x if x.dtype == like.dtype else cast(x, to=like.dtype)


@operator("BitCast", result=type_in("to"))
def bit_cast(x: Tensor, *, to: DType) -> Tensor:
    if to.itemsize != x.dtype.itemsize or (to == BOOL) > (x.dtype == BOOL):
        raise ValueError(f"the bits cannot be read as {to}")
    return x.viewed_as(to)


def widened(x: Tensor) -> Tensor:
    """fp16 is a storage type, so a formula of several steps works in fp32."""
    return mapped(lambda x: memory.cast(x, FP32), x) if x.dtype == FP16 else x
