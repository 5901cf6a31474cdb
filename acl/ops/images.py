"""Pooling and resizing."""

from __future__ import annotations

from typing import Any

from acl.core import arguments
from acl.core.quantization import BYTES
from acl.kernels.pool import CpuPool2dKernel
from acl.kernels.scale import CpuScaleKernel
from acl.kernels.sliding import LAYOUTS
from acl.ops import memory
from acl.ops.layout import from_nhwc, to_nhwc
from acl.ops.tracing import Literal, neural_type
from acl.runtime.tensor import Tensor, emit


def pool(kind: str, x: Tensor, layout: str, **options: Any) -> Tensor:
    op = f"{kind}_pool2d"
    if kind != "max" or x.dtype not in BYTES:
        neural_type(op, x)
    images = memory.contiguous(to_nhwc(op, x, layout), -1)
    return from_nhwc(
        emit(CpuPool2dKernel.configure(images.info, kind=kind, **options), images), layout, x.ndim
    )


def global_pool(kind: str, x: Tensor, layout: str) -> Tensor:
    op = f"global_{kind}_pool2d"
    if kind != "max" or x.dtype not in BYTES:
        neural_type(op, x)
    return pool(kind, x, layout, kernel_size=to_nhwc(op, x, layout).shape[1:3])


def resize(x: Tensor, layout: str, **options: Any) -> Tensor:
    if isinstance(x, Literal):
        neural_type("resize", x)
    if x.ndim == 2:
        arguments.choice("resize", "layout", layout, LAYOUTS)
        return resize(x[..., None], "NHWC", **options)[..., 0]
    images = to_nhwc("resize", x, layout)
    if layout == "NCHW" and images.strides[3] != x.dtype.itemsize:
        planes = memory.contiguous(x)
        return emit(CpuScaleKernel.configure(planes.info, layout=layout, **options), planes)
    images = memory.contiguous(images, 2)
    return from_nhwc(emit(CpuScaleKernel.configure(images.info, **options), images), layout, x.ndim)
