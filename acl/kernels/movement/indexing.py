"""Kernels that gather, scatter and count."""

from __future__ import annotations

import math

from acl.core import dtypes, registry
from acl.core.dtypes import U8, DType
from acl.core.pack import Slot
from acl.core.registry import Row
from acl.core.sizes import maximum, varies
from acl.core.status import shown_as
from acl.core.tensor_info import Shape, TensorInfo, broadcast_strides, contiguous_strides
from acl.core.window import Window
from acl.kernels.movement._loops import IndexLoop, SequenceLoop
from acl.kernels.movement.copy import copy_row
from acl.kernels.squash import Axis, dims, squash
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

# The result of a check holds nothing. Reading it makes a step wait for the check.
_VERDICT = TensorInfo((0,), U8)
_CYCLES_PER_RUN = 20


@shown_as(ValueError)
class IndexOutOfRange(ValueError, IndexError):
    """A bad argument, as everywhere in acl, and what NumPy raises too."""


class IndexKernel(NativeKernel, IndexLoop):
    def _walk(
        self,
        name: str,
        row: Row,
        axes: list[Axis],
        tensors: dict[str, tuple[Slot, TensorInfo]],
        limits: tuple[int, int, int],
        whole_axes: frozenset[int] = frozenset(),
    ) -> None:
        """`limits` are the lowest index, the axis' length and its stride. No thread splits `whole_axes`."""
        self._name, self._limits = name, limits
        axes = axes or [Axis(1, (0, 0, 0))]
        size, cost = math.prod(axis.size for axis in axes), row.cost
        if "plain" in tensors and axes[0].strides[0] == 0:  # Whole runs move at once.
            cost = copy_row(tensors["plain"][1].dtype).cost + 8 * _CYCLES_PER_RUN / maximum(1, axes[0].size)
        self._configure(
            {
                **dict(zip(("lowest", "length", "axis_stride"), limits, strict=True)),
                **{
                    f"{name}_strides": dims(axis.strides[index] for axis in axes)
                    for index, name in enumerate(("indices", "plain", "indexed"))
                },
            },
            [row],
            {"verdict": (Slot.SRC_2, _VERDICT), **tensors},
            Window((0, axis.size, maximum(1, axis.size * (d in whole_axes))) for d, axis in enumerate(axes)),
            cycles=cost * size / 8,
        )

    def _refusal(self) -> Exception:
        lowest, length, _ = self._limits
        return IndexOutOfRange(
            f"{self._name}: an index is out of range for an axis of size {length}; "
            + (f"use indices from {lowest} to {length - 1}" if length else "it has no elements")
        )


def _walks(
    shape: Shape, indices: TensorInfo, plain: TensorInfo, indexed: TensorInfo, axis: int
) -> list[Axis]:
    """The axes in C order, so that of two updates to one place the later wins."""
    beside = tuple(0 if d == axis else step for d, step in enumerate(broadcast_strides(indexed, shape)))
    strides = [broadcast_strides(indices, shape), broadcast_strides(plain, shape), beside]
    return squash(shape, [*strides, contiguous_strides(shape, 1)])


class CpuCheckIndicesKernel(IndexKernel):
    """Refuses s64 indices outside `lowest` to `length - 1`, before another kernel writes anything."""

    def __init__(self, name: str, indices: TensorInfo, lowest: int, length: int) -> None:
        axes = squash(indices.shape, [indices.strides] * 3)
        tensors = {"indices": (Slot.SRC, indices), "verdict": (Slot.DST, _VERDICT)}
        self._walk(name, registry.select("check_indices", "s64"), axes, tensors, (lowest, length, 0))


class CpuGatherKernel(IndexKernel):
    """`take_along_axis`, on tensors that broadcast to `shape` beside the axis."""

    _picks = True

    def __init__(
        self,
        name: str,
        src: TensorInfo,
        indices: TensorInfo,
        axis: int,
        shape: Shape,
        dst: TensorInfo | None = None,
    ) -> None:
        dst = self._destination(name, dst, shape, src.dtype)
        self._walk(
            name,
            registry.select("gather", dtypes.size_token(src.dtype)),
            _walks(shape, indices, dst, src, axis),
            {"indices": (Slot.SRC_1, indices), "plain": (Slot.DST, dst), "indexed": (Slot.SRC_0, src)},
            (-src.shape[axis], src.shape[axis], src.strides[axis]),
        )


class CpuScatterKernel(IndexKernel):
    """Updates the destination along an axis. Updates that may collide stay on one thread."""

    def __init__(
        self, name: str, op: str, updates: TensorInfo, indices: TensorInfo, axis: int, dst: TensorInfo
    ) -> None:
        axes = _walks(updates.shape, indices, updates, dst, axis)
        self._walk(
            name,
            registry.select(op, (dtypes.size_token if op == "scatter" else dtypes.token)(dst.dtype)),
            axes,
            {"indices": (Slot.SRC_1, indices), "plain": (Slot.SRC_0, updates), "indexed": (Slot.DST, dst)},
            (-dst.shape[axis], dst.shape[axis], dst.strides[axis]),
            frozenset(d for d, walked in enumerate(axes) if walked.strides[2] == 0),
        )


def _wrapped(number: float) -> int:
    """As an int64 with the same low bits."""
    return math.trunc(number) if varies(number) else (int(number) + 2**63) % 2**64 - 2**63


class CpuRangeKernel(NativeKernel, SequenceLoop):
    def __init__(
        self, start: float, step: float, count: int, dtype: DType, dst: TensorInfo | None = None
    ) -> None:
        dst = self._destination("arange", dst, (count,), dtype)
        if not dst.is_contiguous:
            raise UnsupportedStrides("arange: the destination must be contiguous")
        row = registry.select("arange", dtypes.token(dtype))
        whole = {"whole_start": _wrapped(start), "whole_step": _wrapped(step)}
        params = {"start": start, "step": step, **whole}
        self._configure(params, [row], in_slots(dst), Window([(0, count, 1)]), cycles=row.cost * count / 8)
