"""From a frame to a network's input, and from its results back to the frame."""

from __future__ import annotations

import math
from typing import Any, get_args

from acl.core import arguments
from acl.core.dtypes import FP32, FP64, U8, DType
from acl.core.options import Fit
from acl.core.records import Record
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import TensorInfo
from acl.kernels.image.color import Region
from acl.kernels.image.scale import checked_resampling
from acl.ops import elementwise
from acl.ops.image import images
from acl.ops.image.colors import Batch, convert_pixels
from acl.ops.movement import arrangement, memory
from acl.ops.promotion import Literal
from acl.ops.reduction import channels
from acl.ops.tracing import warn_if_within
from acl.plan.tensor import Tensor


def _middle(outer: Region, shape: Region) -> Region:
    """The largest region with the proportions of `shape`, to the nearest pixel, in the middle of `outer`."""
    width = (2 * shape.width * outer.height + shape.height) // (2 * shape.height)
    height = (2 * shape.height * outer.width + shape.width) // (2 * shape.width)
    width, height = maximum(1, minimum(width, outer.width)), maximum(1, minimum(height, outer.height))
    left, top = outer.left + (outer.width - width) // 2, outer.top + (outer.height - height) // 2
    return Region(left, top, width, height)


class Fitting(Record):
    """The part `taken` from a frame is stretched over the part `covered` of the `canvas`."""

    taken: Region
    covered: Region
    canvas: Region

    @classmethod
    def of(cls, op: str, region: Region, size: Any, fit: str) -> Fitting:
        arguments.choice(op, "fit", fit, get_args(Fit))
        height, width = arguments.integers(op, "size (height, width)", size, 2, 1)
        if minimum(region.height, region.width) < 1:
            raise ValueError(f"{op}: a frame of {region.height}x{region.width} has no pixels")
        canvas = Region(0, 0, width, height)
        taken = _middle(region, canvas) if fit == "crop" else region
        return cls(taken, _middle(canvas, region) if fit == "letterbox" else canvas, canvas)


def fitted(op: str, batch: Batch, size: Any, fit: str, fill: Tensor | float, **filtering: Any) -> Tensor:
    """(N, height, width, C) in the frames' type. Only YUV is converted before it is resized."""
    taken, covered, canvas = Fitting.of(op, batch.frames.region, size, fit)
    frames = batch.frames._replace(region=taken)
    conversion, dtype = frames.conversion, batch.values.dtype
    options = {"size": (covered.height, covered.width), "sampling": "center", **filtering}
    if conversion.is_yuv:
        converted = TensorInfo((taken.height, taken.width, conversion.channels), dtype)
        resampling = checked_resampling(converted, layout="NHWC", op=op, **options)
        y = images.resample(memory.contiguous(batch.values, 2), resampling, frames=frames)
    else:
        y = images.resize(batch._replace(frames=frames).pixels, "NHWC", op=op, **options)
        y = convert_pixels(y, conversion)
    color = images.color_of(op, fill, conversion.channels, dtype)
    if fit != "letterbox":
        return y
    below, right = canvas.height - covered.top - covered.height, canvas.width - covered.left - covered.width
    return arrangement.framed(y, [(0, 0), (covered.top, below), (covered.left, right)], color, is_spent=True)


def normalized(
    op: str, x: Tensor, mean: Any, std: Any, scale: float | None, layout: str, dtype: DType
) -> Tensor:
    """For a function with the parameters `mean` and `std`."""
    if scale is None and x.dtype == U8:
        advice = "pixels are scaled to 0..1 first, but a mean is above 1; for means of 0..255, pass scale=1"
        warn_if_within("mean", math.nextafter(1, 2), math.inf, advice)
    warn_if_within("std", 0, 0, "a std is 0, so its channel will be infinite or NaN")
    mean, std = (value if isinstance(value, Tensor) else memory.scalar(value, FP32) for value in (mean, std))
    return channels.normalize(op, x, mean, std, scale, layout, dtype)


def to_frame(op: str, points: Tensor, fitting: Fitting, clips: bool) -> Tensor:
    if isinstance(points, Literal):
        points.adopt(FP32)
    if not points.ndim or points.shape[-1] % 2:
        raise ValueError(f"{op}: the last axis must hold x and y in turn, but the shape is {points.shape}")
    (taken, covered, _), dtype = fitting, FP64 if points.dtype == FP64 else FP32

    def pair(x: float, y: float) -> Tensor:
        return Tensor.of_numbers([x * 1.0, y * 1.0], (2,), dtype)

    y = memory.reshape(memory.cast(points, dtype), (points.size // 2, 2))
    y = elementwise.apply("sub", dtype, y, pair(covered.left, covered.top))
    y = elementwise.apply("mul", dtype, y, pair(taken.width / covered.width, taken.height / covered.height))
    y = elementwise.clip(y, pair(0, 0), pair(taken.width, taken.height)) if clips else y
    return elementwise.apply("add", dtype, y, pair(taken.left, taken.top)).view(*points.shape)
