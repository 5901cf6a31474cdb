"""Frames as cameras and decoders give them, and their conversion."""

from __future__ import annotations

import functools
from typing import Any

from acl.core import arguments, dtypes
from acl.core.dtypes import FP32, U8
from acl.core.records import Record
from acl.kernels.image._loops import PACKINGS
from acl.kernels.image.color import CHANNELS, MATRICES, Conversion, CpuConvertColorKernel, Frames, Region
from acl.ops import elementwise
from acl.ops.movement import arrangement, memory
from acl.ops.promotion import Literal, neural_type
from acl.plan.tensor import Tensor, emit

_SUBSAMPLED = "nv12", "nv21", "i420"


def conversion_of(op: str, source: str, target: str, matrix: str, full_range: bool) -> Conversion:
    return Conversion(
        arguments.choice(op, "source", source, PACKINGS),
        arguments.choice(op, "target", target, CHANNELS),
        arguments.choice(op, "matrix", matrix, MATRICES),
        bool(full_range),
    )


def region_of(op: str, region: Any, height: int, width: int) -> Region:
    if region is None:
        return Region(0, 0, width, height)
    left, top, right, bottom = arguments.integers(op, "region (x1, y1, x2, y2)", region, 4)
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise ValueError(
            f"{op}: the region (x1, y1, x2, y2) must hold pixels and lie in the frame, which is {width} wide "
            f"and {height} high, but is {region}"
        )
    return Region(left, top, right - left, bottom - top)


class Batch(Record):
    """`values` is (N, rows, columns, C). `is_single` if the caller gave no batch axis."""

    values: Tensor
    frames: Frames
    is_single: bool

    @classmethod
    def of(cls, op: str, x: Tensor, conversion: Conversion, region: Any) -> Batch:
        source = conversion.source
        if isinstance(x, Literal):
            x.adopt(U8) if conversion.is_yuv else neural_type(op, x)
        dtypes.require(f"{op} from {source}", x.dtype, (U8,) if conversion.is_yuv else (U8, *dtypes.NEURAL))
        channels = 1 if source in _SUBSAMPLED else len(CHANNELS.get(source, "yc"))
        # A colour image is likelier than a batch of grey ones that are three or four pixels wide.
        has_channels = channels > 1 or (
            x.ndim > 2 and x.shape[-1] in ((1, 3, 4) if source == "gray" else (1,))
        )
        values = x if has_channels else x[..., None]
        form = "(H * 3 / 2, W)" if source in _SUBSAMPLED else f"(H, W{f', {channels}' * (channels > 1)})"
        fits = values.ndim in (3, 4) and values.shape[-1] == channels
        if fits and conversion.is_yuv:
            fits = values.shape[-2] % 2 == 0 and (source not in _SUBSAMPLED or values.shape[-3] % 3 == 0)
        if not fits:
            rule = " with an even H and W" if source in _SUBSAMPLED else " with an even W" * conversion.is_yuv
            raise ValueError(f"{op}: {source} must be {form}{rule}, or a batch of those, not shape {x.shape}")
        rows, width = values.shape[-3:-1]
        height = rows // 3 * 2 if source in _SUBSAMPLED else rows
        frames = Frames(conversion, height, region_of(op, region, height, width))
        return cls(values[None] if values.ndim == 3 else values, frames, values.ndim == 3)

    @property
    def pixels(self) -> Tensor:
        """The region, unless it is YUV."""
        left, top, width, height = self.frames.region
        return self.values[:, top : top + height, left : left + width]


def _by_channels(x: Tensor, conversion: Conversion) -> Tensor:
    planes = {name: x[..., index] for index, name in enumerate(CHANNELS[conversion.source])}
    if "y" in planes:
        planes |= dict.fromkeys("rgb", planes["y"])
    elif conversion.target == "gray":
        terms = [
            elementwise.apply("mul", FP32, memory.widened(planes[name]), memory.scalar(share, FP32))
            for name, share in zip("rgb", MATRICES[conversion.matrix], strict=True)
        ]
        planes["y"] = memory.cast(
            functools.reduce(functools.partial(elementwise.apply, "add", FP32), terms), x.dtype
        )
    planes.setdefault("a", memory.scalar(1, x.dtype).broadcast_to(x.shape[:-1]))
    return arrangement.stack([planes[name] for name in CHANNELS[conversion.target]], -1)


def convert_pixels(x: Tensor, conversion: Conversion) -> Tensor:
    """Of (N, H, W, C) that are not YUV."""
    if conversion.source == conversion.target:
        return x
    if x.dtype != U8:
        return _by_channels(x, conversion)
    return _convert_bytes(x, Frames(conversion, x.shape[1], Region(0, 0, x.shape[2], x.shape[1])))


def _convert_bytes(x: Tensor, frames: Frames) -> Tensor:
    x = memory.contiguous(x, 2)
    return emit(CpuConvertColorKernel.configure(x.info, frames), x)


def convert_color(x: Tensor, conversion: Conversion, region: Any) -> Tensor:
    batch = Batch.of("convert_color", x, conversion, region)
    frames = batch.frames
    if conversion.is_yuv:
        y = _convert_bytes(batch.values, frames)
        y = y if region is None else y[:, :, frames.lead : frames.lead + frames.region.width]
    else:
        y = convert_pixels(batch.pixels, conversion)
    y = y[..., 0] if conversion.target == "gray" else y
    return y[0] if batch.is_single else y
