"""Rare elementwise functions, composed from the common ones so that they stay accurate near zero."""

import functools
import math
from collections.abc import Callable

from acl.core.dtypes import FLOATS
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.arithmetic import (
    absolute,
    add,
    divide,
    exp,
    less,
    log,
    multiply,
    number,
    sqrt,
    subtract,
    where,
)
from acl.graph.schema import operator
from acl.plan.tensor import Tensor

_Function = Callable[[Tensor], Tensor]
# Beyond this, x * x + 1 is x * x even in float64.
_LARGE = 1e9


def _formula(name: str) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        @operator(name, types=FLOATS)
        def lower(x: Tensor) -> Tensor:
            return arithmetic.converted(function(arithmetic.widened(x)), x)

        return function

    return register


def _plus(x: Tensor, value: float) -> Tensor:
    return add(x, number(value, x))


def _times(x: Tensor, value: float) -> Tensor:
    return multiply(x, number(value, x))


def _odd(function: _Function) -> _Function:
    """Extend a function of a magnitude to negative numbers."""

    @functools.wraps(function)
    def extended(x: Tensor) -> Tensor:
        return multiply(function(absolute(x)), arithmetic.sign(x))

    return extended


@_formula("Tan")
def tan(x: Tensor) -> Tensor:
    return divide(arithmetic.sin(x), arithmetic.cos(x))


@_formula("Expm1")
def expm1(x: Tensor) -> Tensor:
    half = arithmetic.tanh(_times(x, 0.5))
    near_zero = divide(_times(half, 2), subtract(number(1, x), half))
    near_zero = where(arithmetic.equal(_plus(x, 1), number(1, x)), x, near_zero)
    return where(less(absolute(x), number(1, x)), near_zero, _plus(exp(x), -1))


@_formula("Log1p")
def log1p(x: Tensor) -> Tensor:
    """The quotient cancels the rounding error of 1 + x."""
    rounded = _plus(x, 1)
    corrected = multiply(log(rounded), divide(x, _plus(rounded, -1)))
    is_own_result = arithmetic.logical_or(
        arithmetic.equal(rounded, number(1, x)), arithmetic.equal(x, number(math.inf, x))
    )
    return where(is_own_result, x, corrected)


@_formula("Cosh")
def cosh(x: Tensor) -> Tensor:
    root = exp(_times(absolute(x), 0.5))  # exp itself overflows before cosh does.
    half = multiply(_times(root, 0.5), root)
    return add(half, divide(number(0.25, x), half))


@_formula("Sinh")
def sinh(x: Tensor) -> Tensor:
    return multiply(arithmetic.tanh(x), cosh(x))


@_formula("Atanh")
@_odd
def atanh(x: Tensor) -> Tensor:
    return _times(log1p(divide(_times(x, 2), subtract(number(1, x), x))), 0.5)


def _unless_large(x: Tensor, value: Tensor) -> Tensor:
    return where(less(number(_LARGE, x), x), _plus(log(x), math.log(2)), value)


@_formula("Asinh")
@_odd
def asinh(x: Tensor) -> Tensor:
    square = multiply(x, x)
    return _unless_large(x, log1p(add(x, divide(square, _plus(sqrt(_plus(square, 1)), 1)))))


@_formula("Acosh")
def acosh(x: Tensor) -> Tensor:
    excess = _plus(x, -1)
    return _unless_large(x, log1p(add(excess, multiply(sqrt(excess), sqrt(_plus(x, 1))))))
