"""The kernels work on batches with channels last; these views lead there and back."""

from __future__ import annotations

from typing import get_args

from acl.core import arguments
from acl.core.options import Layout3d
from acl.kernels.image.sliding import image_axes
from acl.plan.tensor import Tensor

SEQUENCE_LAYOUTS = {"NLC": "NHWC", "NCL": "NCHW"}


def to_nhwc(op: str, x: Tensor, layout: str) -> Tensor:
    image_axes(op, x.shape, layout)
    batch = x if x.ndim == 4 else x[None]
    return batch if layout == "NHWC" else batch.transpose(0, 2, 3, 1)


def from_nhwc(y: Tensor, layout: str, ndim: int) -> Tensor:
    batch = y if layout == "NHWC" else y.transpose(0, 3, 1, 2)
    return batch if ndim == 4 else batch[0]


def to_ndhwc(op: str, x: Tensor, layout: str) -> Tensor:
    arguments.choice(op, "layout", layout, get_args(Layout3d))
    if x.ndim not in (4, 5):
        raise ValueError(f"{op}: expected {layout} or {layout[1:]} volumes, not shape {x.shape}")
    batch = x if x.ndim == 5 else x[None]
    return batch if layout == "NDHWC" else batch.moveaxis(1, 4)


def from_ndhwc(y: Tensor, layout: str, ndim: int) -> Tensor:
    batch = y if layout == "NDHWC" else y.moveaxis(4, 1)
    return batch if ndim == 5 else batch[0]
