"""Activation functions. `ACTIVATIONS` also tells the passes which nodes a GEMM can absorb."""

import functools
import math
from collections.abc import Callable
from typing import Literal

from acl.core.dtypes import FLOATS, FP64, NEURAL, NUMBERS
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.arithmetic import number
from acl.graph.lowerings.memory_order import mapped
from acl.graph.schema import operator
from acl.kernels.elementwise.activation import Activation, ActivationLike
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.plan.tensor import Tensor


def _hard_sigmoid(alpha: float = 0.2, beta: float = 0.5) -> Activation | None:
    return Activation("hardsigmoid") if math.isclose(alpha, 1 / 6, rel_tol=1e-6) and beta == 0.5 else None


# From a node's attributes.
ACTIVATIONS: dict[str, Callable[..., Activation | None]] = {
    "Relu": lambda: Activation("relu"),
    "Sigmoid": lambda: Activation("sigmoid"),
    "Tanh": lambda: Activation("tanh"),
    "HardSwish": lambda: Activation("hardswish"),
    "Mish": lambda: Activation("mish"),
    "Softplus": lambda: Activation("softplus"),
    "HardSigmoid": _hard_sigmoid,
    "LeakyRelu": lambda alpha=0.01: Activation("leaky_relu", negative_slope=alpha),
    "Elu": lambda alpha=1.0: Activation("elu", alpha=alpha),
    "Gelu": lambda approximate="none": Activation("gelu", approximate=approximate),
    "Swish": lambda alpha=1.0: Activation("silu", beta=alpha),
}


def activate(x: Tensor, activation: ActivationLike) -> Tensor:
    return (
        x if activation is None else mapped(functools.partial(elementwise.activate, activation=activation), x)
    )


@operator("Relu", types=NUMBERS)
def relu(x: Tensor) -> Tensor:
    return activate(x, "relu") if x.dtype in NEURAL else arithmetic.maximum(x, number(0, x))


@operator("Sigmoid", types=FLOATS)
def sigmoid(x: Tensor) -> Tensor:
    if x.dtype in NEURAL:
        return activate(x, "sigmoid")
    return arithmetic.reciprocal(arithmetic.add(arithmetic.exp(arithmetic.negative(x)), number(1, x)))


@operator("HardSwish", types=NEURAL)
def hard_swish(x: Tensor) -> Tensor:
    return activate(x, "hardswish")


@operator("Mish", types=NEURAL)
def mish(x: Tensor) -> Tensor:
    return activate(x, "mish")


@operator("Softplus", types=NEURAL)
def softplus(x: Tensor) -> Tensor:
    return activate(x, "softplus")


@operator("HardSigmoid", types=NEURAL)
def hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    if standard := _hard_sigmoid(alpha, beta):
        return activate(x, standard)
    line = activate(x, Activation("affine", scale=alpha, shift=beta))
    return activate(line, Activation("bounded_relu", max_val=1))


@operator("acl.Affine")
def affine(x: Tensor, *, scale: float, shift: float) -> Tensor:
    return activate(x, Activation("affine", scale=scale, shift=shift))


@operator("LeakyRelu", types=NEURAL)
def leaky_relu(x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return activate(x, ACTIVATIONS["LeakyRelu"](alpha))


@operator("Elu", types=NEURAL)
def elu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return activate(x, ACTIVATIONS["Elu"](alpha))


@operator("Selu", types=NEURAL)
def selu(x: Tensor, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323) -> Tensor:
    return activate(x, Activation("elu", alpha=alpha, scale=gamma))


@operator("Gelu", types=NEURAL)
def gelu(x: Tensor, *, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    return activate(x, ACTIVATIONS["Gelu"](approximate))


@operator("Swish", types=NEURAL)
def swish(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return activate(x, ACTIVATIONS["Swish"](alpha))


@operator("Softsign", types=FLOATS)
def softsign(x: Tensor) -> Tensor:
    return arithmetic.divide(x, arithmetic.add(arithmetic.absolute(x), number(1, x)))


@operator("ThresholdedRelu", types=FLOATS)
def thresholded_relu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return arithmetic.where(arithmetic.greater(x, number(alpha, x)), x, number(0, x))


@operator("PRelu", types=NUMBERS)
def prelu(x: Tensor, slope: Tensor) -> Tensor:
    if x.dtype in NEURAL:
        arithmetic.require_one_type(x, slope)
        return mapped(functools.partial(elementwise.apply, "prelu", x.dtype), x, slope)
    return arithmetic.where(arithmetic.less(x, number(0, x)), arithmetic.multiply(x, slope), x)


@operator("acl.Snake")
def snake(x: Tensor, frequency: Tensor, gain: Tensor) -> Tensor:
    """`x + gain * sin(frequency * x) ** 2`."""
    arithmetic.require_one_type(x, frequency, gain)
    return mapped(functools.partial(elementwise.apply, "snake", x.dtype), x, frequency, gain)


@operator("Shrink", types=NUMBERS)
def shrink(x: Tensor, *, bias: float = 0, lambd: float = 0.5) -> Tensor:
    wide = x if x.dtype.kind == "f" else memory.cast(x, FP64)
    raised, lowered = (shift(wide, number(bias, wide)) for shift in (arithmetic.add, arithmetic.subtract))
    y = arithmetic.where(arithmetic.less_or_equal(wide, number(lambd, wide)), number(0, wide), lowered)
    return arithmetic.converted(arithmetic.where(arithmetic.less(wide, number(-lambd, wide)), raised, y), x)
