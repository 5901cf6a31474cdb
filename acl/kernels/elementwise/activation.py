"""Activation functions by name, and what each means to the micro-kernels."""

from __future__ import annotations

import math
from typing import Any

from acl.core import arguments
from acl.core.options import ActivationName
from acl.core.records import Record


class Formula(Record):
    """A micro-kernel's operator, and its two scalars."""

    op: str
    a: float = 0
    b: float = 0

    @property
    def scalars(self) -> dict[str, float]:
        return {"a": self.a, "b": self.b, "saturate": 0, "repeated": 0}

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The clamp that this is, if it is one. Tiles apply those in registers."""
        clamps = {"identity": (-math.inf, math.inf), "relu": (0, math.inf), "hardtanh": (self.a, self.b)}
        return clamps.get(self.op)


class _Definition(Record):
    """An operator, and its scalars in order: each a fixed number, or a parameter's name and default."""

    op: str
    scalars: tuple[float | tuple[str, float], ...] = ()


_PLAIN = [
    "identity",
    "relu",
    "sigmoid",
    "tanh",
    "abs",
    "square",
    "sqrt",
    "hardswish",
    "hardsigmoid",
    "mish",
    "gelu",
]
_DEFINITIONS = {
    **{op: _Definition(op) for op in _PLAIN},
    "relu6": _Definition("hardtanh", (0, 6)),
    "bounded_relu": _Definition("hardtanh", (0, ("max_val", 6))),
    "hardtanh": _Definition("hardtanh", (("min_val", -1), ("max_val", 1))),
    "leaky_relu": _Definition("leaky_relu", (("negative_slope", 0.01),)),
    "softplus": _Definition("softplus", (("beta", 1), ("threshold", 20))),
    "elu": _Definition("elu", (("alpha", 1), ("scale", 1))),
    "selu": _Definition("elu", (1.6732632423543772, 1.0507009873554805)),
    "affine": _Definition("affine", (("scale", 1), ("shift", 0))),
    "scaled_tanh": _Definition("scaled_tanh", (("scale", 1), ("slope", 1))),
    "silu": _Definition("silu", (("beta", 1),)),
}
_IDENTITY = Formula("identity")


def _formula(name: str, parameters: dict[str, float | str]) -> Formula:
    op, scalars = _DEFINITIONS[arguments.choice("Activation", "the name", name, sorted(_DEFINITIONS))]
    known = ["approximate"] if op == "gelu" else [entry[0] for entry in scalars if isinstance(entry, tuple)]
    if unknown := sorted(set(parameters) - set(known)):
        raise ValueError(f"{name} has no parameter {unknown[0]!r}; it takes {', '.join(known) or 'none'}")
    if (
        arguments.choice(name, "approximate", parameters.get("approximate", "none"), ("none", "tanh"))
        == "tanh"
    ):
        op = "gelu_tanh"
    values = [arguments.real(name, e[0], parameters.get(*e)) if isinstance(e, tuple) else e for e in scalars]
    if op == "hardtanh" and values[0] > values[1]:
        raise ValueError(f"{name}: the lower bound {values[0]} must not exceed the upper bound {values[1]}")
    return Formula(op, *values)


class Activation:
    """An activation function with its parameters: `Activation("leaky_relu", negative_slope=0.1)`.

    The names and parameters are those of the functions in `acl`.

    Examples:
        >>> acl.linear([-4.0], [[1.0]], activation=acl.Activation("leaky_relu", negative_slope=0.25))
        array([-1.], dtype=float32)
    """

    __module__ = "acl"
    __slots__ = ("_cache_key", "_formula", "_name", "_parameters")

    def __init__(self, name: ActivationName, **parameters: float | str) -> None:
        self._name, self._parameters, self._formula = name, parameters, _formula(name, parameters)
        self._cache_key = repr([*self._formula])  # Unlike equality, it keeps the sign of a zero.

    @property
    def name(self) -> str:
        """The function's name."""
        return self._name

    @property
    def parameters(self) -> dict[str, float | str]:
        """The parameters that were given."""
        return dict(self._parameters)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Activation) and self._formula == other._formula

    def __hash__(self) -> int:
        return hash(self._formula)

    def __getstate__(self) -> dict[str, Any]:
        return {"name": self._name, **self._parameters}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Activation.__init__(self, **state)

    def __repr__(self) -> str:
        return f"Activation({self._name!r}{''.join(f', {k}={v!r}' for k, v in self._parameters.items())})"


ActivationLike = Activation | ActivationName | None


def formula_of(activation: ActivationLike) -> Formula:
    if activation is None:
        return _IDENTITY
    if not isinstance(activation, Activation):
        activation = Activation(activation)
    return activation._formula
