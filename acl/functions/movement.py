"""Functions that move elements without changing them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Result, function
from acl.ops import movement


@function
def reshape(x: ArrayLike, shape: int | Sequence[int], *, out: Array | None = None) -> Result:
    """A copy with another shape, in which one size may be -1."""
    return movement.reshape(x, shape)


@function
def permute_dims(x: ArrayLike, axes: Sequence[int] | None = None, *, out: Array | None = None) -> Result:
    """A contiguous copy with the axes in another order; reversed by default."""
    return movement.permute_dims(x, axes)


@function
def pad(
    x: ArrayLike,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: Any = 0,
    out: Array | None = None,
) -> Result:
    """As `np.pad`, with mode "constant", "edge", "reflect", "symmetric" or "wrap"."""
    return movement.pad(x, pad_width, mode, constant_values)
