"""Pooling of images: by pixels, by planes, or as a reduction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from acl.core import lazy
from acl.core.dtypes import FP32
from acl.core.quantization import BYTES
from acl.core.sizes import maximum
from acl.kernels.image._loops import LONGEST_SIDE
from acl.kernels.image.planar_pool import CpuPlanarPoolKernel
from acl.kernels.image.pool import CpuPool2dKernel
from acl.kernels.image.sliding import Sliding
from acl.ops.image.layout import from_nhwc, to_nhwc
from acl.ops.movement import memory
from acl.ops.promotion import neural_type
from acl.plan.tensor import Tensor, emit

if TYPE_CHECKING:
    from acl.ops.reduction import reductions
else:
    reductions = lazy.Module("acl.ops.reduction.reductions")

# From this many pixels in a row (for bytes, of the result) or in a plane, planes are pooled in place.
_WIDE_ROW, _LARGE_PLANE = 12, 32
# Pixels of fewer bytes leave most of a vector empty.
_FULL_PIXEL = 8


def _is_planar(images: Tensor) -> bool:
    return images.size > 0 and images.moveaxis(3, 1).info.is_contiguous


def _suits_planes(
    op: str,
    images: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    **_: Any,
) -> bool:
    """Whether planes are at hand or channels are few, with rows that fill a vector."""
    sliding = Sliding.parse(op, kernel_size, kernel_size if stride is None else stride, padding, dilation)
    reaches = [(size - 1) * step + 1 for size, step in zip(sliding.kernel, sliding.dilation, strict=True)]
    if images.dtype in BYTES:
        is_wide = (
            sliding.stride[1] <= 2 and (images.shape[2] - reaches[1]) // sliding.stride[1] + 1 >= _WIDE_ROW
        )
    else:
        is_wide = images.shape[2] >= _WIDE_ROW
    has_planes = _is_planar(images) or (
        images.size > 0 and images.shape[3] * images.dtype.itemsize < _FULL_PIXEL
    )
    return has_planes and is_wide and maximum(*reaches) <= LONGEST_SIDE


def pool(kind: str, x: Tensor, layout: str, **options: Any) -> Tensor:
    op = f"{kind}_pool2d"
    if kind != "max" or x.dtype not in BYTES:
        neural_type(op, x)
    images = to_nhwc(op, x, layout)
    suits_planes = _suits_planes(op, images, **options)
    if suits_planes and x.dtype in BYTES:  # Their micro-kernel runs along rows of narrow pixels.
        count, height, width, channels = images.shape
        if _is_planar(images):
            grey = images.moveaxis(3, 1).view(count * channels, height, width, 1)
            y = emit(CpuPool2dKernel.configure(grey.info, kind=kind, **options), grey)
            return from_nhwc(y.view(count, channels, *y.shape[1:3]).moveaxis(1, 3), layout, x.ndim)
        images = memory.contiguous(images, 2)
    elif suits_planes:
        planes = memory.contiguous(memory.cast(images.moveaxis(3, 1), FP32))
        y = emit(CpuPlanarPoolKernel.configure(planes.info, kind=kind, layout="NCHW", **options), planes)
        return from_nhwc(memory.cast(y, x.dtype).moveaxis(1, 3), layout, x.ndim)
    images = memory.contiguous(images, -1)
    return from_nhwc(
        emit(CpuPool2dKernel.configure(images.info, kind=kind, **options), images), layout, x.ndim
    )


def global_pool(kind: str, x: Tensor, layout: str) -> Tensor:
    op = f"global_{kind}_pool2d"
    if kind != "max" or x.dtype not in BYTES:
        neural_type(op, x)
    images = to_nhwc(op, x, layout)
    if _is_planar(images) and images.shape[1] * images.shape[2] >= _LARGE_PLANE:
        y = (
            reductions.mean(images, (1, 2), True)
            if kind == "avg"
            else reductions.extreme(kind, images, (1, 2), True)
        )
        return from_nhwc(y, layout, x.ndim)
    return pool(kind, x, layout, kernel_size=images.shape[1:3])
