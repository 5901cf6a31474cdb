"""Checks on the small arguments that operators share. Errors name the operator and the argument."""

import numbers
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from acl.core.sizes import plain, whole


def integer(op: str, name: str, value: Any, minimum: int | None = None) -> int:
    try:
        result = whole(value)
    except TypeError:
        raise ValueError(f"{op}: {name} must be an integer, not {value!r}") from None
    if minimum is not None and result < minimum:
        raise ValueError(f"{op}: {name} must be at least {minimum}, not {result}")
    if abs(result) >= 1 << 62:
        raise ValueError(f"{op}: {name} of {result} is too large")
    return result


def seed(op: str, value: Any) -> int:
    """An integer of any size."""
    if not isinstance(value, numbers.Integral):
        raise ValueError(f"{op}: seed must be an integer, not {value!r}")
    return int(value)


def is_sequence(value: object) -> bool:
    return isinstance(value, tuple | list | range) or (isinstance(value, np.ndarray) and value.ndim > 0)


def integers(
    op: str, name: str, value: Any, count: int | None = None, minimum: int | None = None
) -> tuple[int, ...]:
    """A sequence of integers. A single one stands for `count` equal ones."""
    values = list(value) if is_sequence(value) else [value] * (1 if count is None else count)
    if count is not None and len(values) != count:
        raise ValueError(f"{op}: {name} must be an integer or {count} integers, not {value!r}")
    return tuple([integer(op, name, entry, minimum) for entry in values])


def real(op: str, name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or value != value:
        raise ValueError(f"{op}: {name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{op}: {name} is too large for a float") from None


def choice(op: str, name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{op}: {name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def axis_index(op: str, axis: Any, ndim: int) -> int:
    index = integer(op, "axis", axis)
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(index, ndim, op)
    return plain(index) % ndim


def axis_indices(op: str, axes: int | Iterable[int] | None, ndim: int) -> tuple[int, ...]:
    """Distinct axes, in the order given. None stands for all."""
    if axes is None:
        return tuple(range(ndim))
    indices = tuple(axis_index(op, axis, ndim) for axis in integers(op, "axis", axes))
    if len(set(indices)) < len(indices):
        raise ValueError(f"{op}: axes {axes!r} name the same axis twice")
    return indices
