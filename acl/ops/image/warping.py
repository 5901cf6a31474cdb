"""Affine and perspective warps."""

from __future__ import annotations

from typing import Any

from acl.core import arguments, dtypes
from acl.core.dtypes import FP32, FP64, U8
from acl.kernels.image._loops import SAMPLE_TAPS
from acl.kernels.image.sample import Sampler
from acl.kernels.image.sliding import LAYOUTS
from acl.kernels.image.warp import CpuWarpKernel, CpuWarpMatrixKernel
from acl.ops.image.images import RESIZED_AS_FLOATS, as_pixels, color_of
from acl.ops.image.layout import from_nhwc, to_nhwc
from acl.ops.movement import memory
from acl.ops.promotion import Literal, neural_type
from acl.plan.tensor import Tensor, emit

# By OpenCV's names.
_BORDERS = {
    "constant": "constant",
    "replicate": "nearest",
    "reflect": "mirror",
    "reflect_101": "mirror_centers",
}


def _inverses(op: str, matrix: Tensor, rows: int, count: int, is_inverse: bool) -> Tensor:
    if matrix.shape not in ((rows, 3), (count, rows, 3)):
        raise ValueError(
            f"{op}: the matrix must be ({rows}, 3), or ({count}, {rows}, 3) with one for each image, "
            f"not shape {matrix.shape}"
        )
    given = memory.contiguous(memory.cast(matrix[None] if matrix.ndim == 2 else matrix, FP64))
    return emit(CpuWarpMatrixKernel.configure(op, given.info, is_inverse), given).broadcast_to((count, 3, 3))


def warp(
    op: str,
    x: Tensor,
    matrix: Tensor,
    size: Any,
    method: str,
    border: str,
    fill: Tensor | float,
    is_inverse: bool,
    layout: str,
) -> Tensor:
    """`op` is "warp_affine" or "warp_perspective"."""
    arguments.choice(op, "layout", layout, LAYOUTS)
    arguments.choice(op, "method", method, SAMPLE_TAPS)
    sampler = Sampler(method, _BORDERS[arguments.choice(op, "border", border, _BORDERS)], ())
    size = arguments.integers(op, "size (height, width)", size, 2, 1)
    if isinstance(x, Literal):
        neural_type(op, x)
    if x.ndim == 2:
        return warp(op, x[..., None], matrix, size, method, border, fill, is_inverse, "NHWC")[..., 0]
    images, is_perspective = to_nhwc(op, x, layout), op == "warp_perspective"
    if method != "nearest":
        dtypes.require(f"{method} {op}", x.dtype, (*dtypes.NEURAL, U8, *RESIZED_AS_FLOATS))
    is_planar = layout == "NCHW" and images.strides[3] != x.dtype.itemsize
    source = images.moveaxis(3, 1)[..., None] if is_planar else images[:, None]
    source = memory.contiguous(
        source if method == "nearest" or x.dtype == U8 else memory.cast(source, FP32), 3
    )
    operands = (
        source,
        _inverses(op, matrix, 2 + is_perspective, images.shape[0], is_inverse),
        memory.contiguous(memory.cast(color_of(op, fill, images.shape[3], x.dtype), source.dtype)),
    )
    kernel = CpuWarpKernel.configure(op, sampler, is_perspective, *(t.info for t in operands), size)
    y = as_pixels(emit(kernel, *operands), x.dtype)
    return from_nhwc(y[..., 0].moveaxis(1, 3) if is_planar else y[:, 0], layout, x.ndim)
