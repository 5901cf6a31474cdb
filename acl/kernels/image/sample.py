"""Interpolation at positions that are data. csrc/loops/sample.h has the contract."""

from __future__ import annotations

import math

from acl.core import dtypes, registry
from acl.core.records import Record
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.image._loops import BORDERS, SAMPLE_BLOCK, SAMPLE_TAPS, SampleLoop
from acl.runtime.native_kernel import NativeKernel, in_slots

# float32 tells the pixels of an axis apart, and an offset in an image fits int32.
LONGEST_AXIS, LARGEST_IMAGE = 1 << 24, (1 << 31) - 1
# Cycles to work out one tap of one point, or to gather it from one plane.
_TAP_COST = 1


class Mapping(Record):
    """A coordinate c stands for the position (c + lead) * scale + shift, in pixels."""

    lead: float = 0
    scale: float = 1
    shift: float = 0


class Sampler(Record):
    """`method` and `border` are keys of SAMPLE_TAPS and BORDERS. There is a mapping for each axis."""

    method: str
    border: str
    mappings: tuple[Mapping, ...]
    folds_position: bool = False


class CpuSampleKernel(NativeKernel, SampleLoop):
    """From (batch..., axes..., channels) to (batch..., points, channels).

    The coordinates are (batch..., points, axes), and the gains (batch..., points).
    """

    def __init__(
        self,
        op: str,
        sampler: Sampler,
        src: TensorInfo,
        coordinates: TensorInfo,
        gains: TensorInfo | None,
        dst: TensorInfo,
        by_planes: bool,
    ) -> None:
        *batch, points, channels = dst.shape
        rank, size = len(batch), src.dtype.itemsize
        sizes, strides = src.shape[rank:-1], [stride // size for stride in src.strides[rank:-1]]
        extent = sum((count - 1) * stride for count, stride in zip(sizes, strides, strict=True))
        if minimum(*sizes) < 1 or maximum(*sizes) > LONGEST_AXIS or extent > LARGEST_IMAGE:
            raise ValueError(
                f"{op}: an image must have from 1 to 2**24 pixels along each axis and span fewer than 2**31 "
                f"elements, but has the size {sizes} and {channels} channels"
            )
        row, taps = (
            registry.select("sample", dtypes.token(src.dtype)),
            SAMPLE_TAPS[sampler.method] ** len(sizes),
        )
        tensors = {"src": src, "coordinates": coordinates, "gains": gains, "dst": dst}
        per_tap = _TAP_COST * channels if by_planes else row.cost * -(-channels // 8)
        self._configure(
            {
                "sampler": {
                    "axes": len(sizes),
                    "method": SAMPLE_TAPS[sampler.method],
                    "border": BORDERS[sampler.border],
                    "folds_position": sampler.folds_position,
                    "axis": [
                        {"size": count, "stride": stride, **mapping._asdict()}
                        for count, stride, mapping in zip(sizes, strides, sampler.mappings, strict=True)
                    ],
                },
                "channels": channels,
                "src_channel_stride": src.strides[-1] // size,
                "dst_channel_stride": dst.strides[-1] // size,
                "dst_point_stride": dst.strides[-2] // size,
                "coordinate_stride": coordinates.strides[-1] // size,
                "coordinates_point_stride": coordinates.strides[-2] // size,
                "gains_point_stride": gains.strides[-1] // size if gains else 0,
                "by_planes": by_planes,
                "fill_bytes": channels * size,
                **{
                    f"{name}_strides": [0, *reversed(info.strides[:rank])] if info else []
                    for name, info in tensors.items()
                },
            },
            [row],
            in_slots(dst, src=src, coordinates=coordinates, gains=gains),
            Window([(0, points, SAMPLE_BLOCK), *((0, count, 1) for count in reversed(batch))]),
            cycles=math.prod(batch) * points * taps * (_TAP_COST + per_tap),
            scratch_bytes={
                "offsets": taps * SAMPLE_BLOCK * 4,
                "weights": taps * SAMPLE_BLOCK * size,
                "fill": channels * size,
            },
        )
