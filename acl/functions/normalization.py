"""Softmax and the normalisations."""

from __future__ import annotations

from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Result, function
from acl.ops import normalization


@function
def softmax(x: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Result:
    """`exp(x) / sum(exp(x))` along an axis, without overflow."""
    return normalization.softmax("softmax", x, axis)


@function
def log_softmax(x: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Result:
    """The logarithm of `softmax`, without underflow."""
    return normalization.softmax("log_softmax", x, axis)
