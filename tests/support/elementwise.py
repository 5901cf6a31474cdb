"""What each elementwise micro-kernel computes, in float64, and the error that the manual promises."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import acl
from acl.functions.function import ArrayLike, function
from acl.ops import elementwise
from support.compare import assert_identical, assert_ulp

# A product with a subnormal factor has lost bits already, so smaller results need only be this close.
TINY_RESULT, TINY_ERROR = 1e-36, 1e-42


class Oracle(NamedTuple):
    ours: Callable
    exact: Callable
    ulp: float = 0.5  # In fp32, where 0.5 is correct rounding. 0 means that even zeros keep their sign.
    is_product: bool = False

    def bound(self, dtype):
        return min(self.ulp, 1) if dtype == np.float16 else self.ulp

    def check(self, *arrays):
        actual = self.ours(*arrays)
        with np.errstate(all="ignore"):
            exact = self.exact(*(np.asarray(x, float) for x in arrays))
            if self.ulp == 0:
                return assert_identical(
                    actual, exact if exact.dtype == bool else exact.astype(arrays[0].dtype)
                )
            if self.is_product:
                exact = np.where(
                    (abs(exact) < TINY_RESULT) & (abs(actual - exact) < TINY_ERROR), actual, exact
                )
            assert actual.dtype == arrays[0].dtype
            return assert_ulp(actual, exact, FP64_ULP if actual.itemsize == 8 else self.bound(actual.dtype))


# How far libm may be from NumPy.
FP64_ULP = 4


def _each(function):
    return lambda x: np.frompyfunc(function, 1, 1)(x.astype(float)).astype(float)


def _sigmoid(x):
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x)))


def _softplus(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def _gate(x):
    return np.clip(x + 3, 0, 6) / 6


def _as_numpy(name, ulp):
    return Oracle(getattr(acl, name), getattr(np, name), ulp)


def _only_in_networks(op, exact, ulp):
    def body(x: "ArrayLike"):
        return elementwise.floating(op, x)

    return Oracle(function(body), exact, ulp)


UNARY = {
    **{name: _as_numpy(name, 0) for name in ("floor", "ceil", "round", "trunc", "negative", "abs", "sign")},
    **{name: _as_numpy(name, 0) for name in ("isnan", "isinf", "square", "reciprocal", "sqrt")},
    "rsqrt": Oracle(acl.rsqrt, lambda x: 1 / np.sqrt(x), 1.5),
    "exp": _as_numpy("exp", 2),
    "log": _as_numpy("log", 2),
    "sin": _as_numpy("sin", 4),
    "cos": _as_numpy("cos", 4),
    "asin": _only_in_networks("asin", np.arcsin, 3),
    "acos": _only_in_networks("acos", np.arccos, 2),
    "atan": _only_in_networks("atan", np.arctan, 2),
    "tanh": _as_numpy("tanh", 4),
    "erf": Oracle(acl.erf, _each(math.erf), 3),
    "identity": Oracle(acl.identity, np.copy, 0),
    "relu": Oracle(acl.relu, lambda x: np.maximum(x, 0)),
    "hardtanh": Oracle(lambda x: acl.hardtanh(x, -0.5, 2), lambda x: np.clip(x, -0.5, 2)),
    "affine": Oracle(lambda x: acl.affine(x, 0.25, 3), lambda x: x / 4 + 3, 1),
    "leaky_relu": Oracle(lambda x: acl.leaky_relu(x, 0.375), lambda x: np.where(x > 0, x, x * 0.375)),
    "hardsigmoid": Oracle(acl.hardsigmoid, _gate, 2),
    "hardswish": Oracle(acl.hardswish, lambda x: x * _gate(x), 3),
    "sigmoid": Oracle(acl.sigmoid, _sigmoid, 3),
    "scaled_tanh": Oracle(lambda x: acl.scaled_tanh(x, 1.75, 2), lambda x: 1.75 * np.tanh(2 * x), 6),
    "softplus": Oracle(acl.softplus, lambda x: np.where(x > 20, x, _softplus(x)), 4),
    "elu": Oracle(
        lambda x: acl.elu(x, 1.5, scale=0.75), lambda x: 0.75 * np.where(x > 0, x, 1.5 * np.expm1(x)), 4
    ),
    "silu": Oracle(acl.silu, lambda x: x * _sigmoid(x), 5, True),
    "mish": Oracle(acl.mish, lambda x: x * np.tanh(_softplus(x)), 6, True),
    "gelu": Oracle(acl.gelu, lambda x: x * (_each(math.erfc)(-x / math.sqrt(2)) / 2), 10, True),
    "gelu_tanh": Oracle(
        lambda x: acl.gelu(x, "tanh"),
        lambda x: x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
        250,
        True,
    ),
}


def _traced(op):
    """A micro-kernel that only networks reach."""

    def body(a: "ArrayLike", b: "ArrayLike"):
        return elementwise.numeric(op, a, b)

    return function(body)


fmod, truncated_divide = _traced("fmod"), _traced("trunc_div")

BINARY = {
    **{name: _as_numpy(name, 0) for name in ("add", "equal", "not_equal", "less", "less_equal", "remainder")},
    **{name: _as_numpy(name, 0.5) for name in ("minimum", "maximum")},
    "sub": _as_numpy("subtract", 0),
    "mul": _as_numpy("multiply", 0),
    "div": _as_numpy("divide", 0),
    "floor_div": _as_numpy("floor_divide", 1),
    "fmod": Oracle(fmod, np.fmod, 0),
    "pow": _as_numpy("pow", 2),
    "squared_difference": Oracle(acl.squared_difference, lambda a, b: (a - b) ** 2, 3),
    "prelu": Oracle(acl.prelu, lambda x, slope: np.where(x > 0, x, x * slope)),
}
TERNARY = {"clip": _as_numpy("clip", 0.5)}
ORACLES = UNARY | BINARY | TERNARY
