"""Kernels that only move elements."""

from __future__ import annotations

import math
from collections.abc import Sequence

from acl.core import arguments, dtypes, registry
from acl.core.dtypes import DType
from acl.core.registry import Row
from acl.core.tensor_info import Shape, TensorInfo, reshaped_strides
from acl.core.window import Window
from acl.kernels.movement._loops import CopyLoop
from acl.kernels.squash import Axis, bring_to_y, dims, outermost_to_share, squash
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

# What a copy costs, as a multiple of a contiguous one, when it transposes or gathers.
_STRIDED_COST = 2
_SMALL_PLANE = 64


def copy_row(dtype: DType, ukernel: str | None = None) -> Row:
    return registry.select("copy", dtypes.size_token(dtype), ukernel)


def _widen_plane(axes: list[Axis]) -> None:
    """Where X and Y hold too little to pay for a call, the next axis takes the place of Y."""
    if len(axes) > 2 and axes[0].size * axes[1].size < _SMALL_PLANE and axes[2].size > 2 * axes[1].size:
        axes[1], axes[2] = axes[2], axes[1]


def resolve_shape(op: str, source: Shape, shape: int | Sequence[int]) -> Shape:
    """`shape` with its -1 worked out, checked against the source's size."""
    sizes, total = arguments.integers(op, "shape", shape, minimum=-1), math.prod(source)
    known = math.prod(size for size in sizes if size != -1)
    if sizes.count(-1) == 1 and known:
        sizes = tuple(total // known if size == -1 else size for size in sizes)
    if -1 in sizes or math.prod(sizes) != total:
        raise ValueError(f"{op}: the {total} elements of shape {source} do not fit shape {shape}")
    return sizes


class CopyKernel(NativeKernel, CopyLoop):
    _needs_alignment = False

    def _copy(
        self, src: TensorInfo, dst: TensorInfo, shape: Shape, strides: list[Shape], ukernel: str | None = None
    ) -> None:
        size, row = src.dtype.itemsize, copy_row(src.dtype, ukernel)
        axes = squash(shape, strides)
        is_transposed = bring_to_y(axes, 0, size)
        _widen_plane(axes)
        is_plain = not axes or axes[0].strides in ((size, size), (0, size))
        # Cutting its longer side leaves each thread long runs, on the pixels that it has just made.
        is_matrix = is_transposed and len(axes) == 2
        self._configure(
            {
                f"{name}_strides": dims(axis.strides[i] for axis in axes)
                for i, name in enumerate(("src", "dst"))
            },
            [row],
            in_slots(dst, src=src),
            Window([(0, axis.size, 1) for axis in axes] or [(0, 1, 1)]),
            cycles=row.cost * dst.size / 8 * (1 if is_plain else _STRIDED_COST),
            split_dimension=1 * (axes[1].size >= axes[0].size) if is_matrix else outermost_to_share(axes),
        )


class CpuCopyKernel(CopyKernel):
    def __init__(self, src: TensorInfo, dst: TensorInfo | None = None) -> None:
        dst = self._destination("copy", dst, src.shape, src.dtype)
        self._copy(src, dst, src.shape, [src.strides, dst.strides])


class CpuReshapeKernel(CopyKernel):
    """Copies into another shape. `configure(src, dst=None, *, shape=None, ukernel=None)`

    Examples:
        >>> acl.kernels.CpuReshapeKernel.configure(acl.TensorInfo((4, 8), np.uint8), shape=(2, -1)).dst.shape
        (2, 16)
    """

    def __init__(
        self,
        src: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        shape: int | Sequence[int] | None = None,
        ukernel: str | None = None,
    ) -> None:
        self._require_infos(src, *([] if dst is None else [dst]))
        dtypes.require_movable("reshape", src.dtype)
        if shape is None:
            if dst is None:
                raise ValueError("reshape: give a destination or a shape")
            shape = dst.shape
        dst = self._destination("reshape", dst, resolve_shape("reshape", src.shape, shape), src.dtype)
        if (as_source := reshaped_strides(dst, src.shape)) is not None:
            self._copy(src, dst, src.shape, [src.strides, as_source], ukernel)
        elif (as_target := reshaped_strides(src, dst.shape)) is not None:
            self._copy(src, dst, dst.shape, [as_target, dst.strides], ukernel)
        else:
            raise UnsupportedStrides("reshape: make the source or the destination contiguous")
