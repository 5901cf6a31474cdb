"""Operators that move elements. Most are only views, which cost nothing until they are copied."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from acl.core import arguments
from acl.kernels.copy import resolve_shape
from acl.kernels.pad import CpuPadKernel
from acl.ops import memory
from acl.runtime.tensor import Tensor, emit


def reshape(x: Tensor, shape: int | Sequence[int]) -> Tensor:
    return memory.reshape(x, resolve_shape("reshape", x.shape, shape))


def permute_dims(x: Tensor, axes: Sequence[int] | None) -> Tensor:
    order = range(x.ndim)[::-1] if axes is None else arguments.axis_indices("permute_dims", axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"permute_dims: axes {axes} must name each axis of shape {x.shape} once")
    return x.transpose(*order)


def pad(x: Tensor, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Tensor:
    return emit(
        CpuPadKernel.configure(x.info, pad_width=pad_width, mode=mode, constant_values=constant_values), x
    )
