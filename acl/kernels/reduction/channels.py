"""Kernels with statistics or coefficients for each channel. csrc/loops/channels.h has the contract."""

from __future__ import annotations

from collections.abc import Sequence

from acl.core import dtypes, registry
from acl.core.records import Record
from acl.core.sizes import maximum, select
from acl.core.tensor_info import TensorInfo
from acl.core.window import Window
from acl.kernels.reduction._loops import CHANNEL_SLACK, CHANNEL_TABLES, ChannelLoop
from acl.runtime.native_kernel import NativeKernel, in_slots

# Pixels with fewer channels than this are joined, so that a period fills whole vectors.
_SHORT_PERIOD, _PIXELS_JOINED = 128, 16
# An fp32 sum runs over this many periods; float64 joins the sums.
_PERIODS_IN_A_CHUNK = 128


class Geometry(Record):
    """The loop's parameters."""

    pixels: int
    channels: int
    groups: int = 1
    chunk: int = 1
    period: int = 0
    src_stride: int = 0
    table_stride: int = 0
    height: int = 1
    before: int = 0
    span: int = 0
    epsilon: float = 0
    alpha: float = 0
    beta: float = 0

    @classmethod
    def of(cls, pixels: int, channels: int) -> Geometry:
        joined = 1
        if 0 < channels < _SHORT_PERIOD:
            joined = _PIXELS_JOINED
            for fewer in 8, 4, 2, 1:
                joined = select(fewer * channels % _PIXELS_JOINED == 0, fewer, joined)
            joined *= maximum(1, _SHORT_PERIOD // (joined * channels))
        chunk, period = joined * _PERIODS_IN_A_CHUNK, joined * channels
        return cls(pixels, channels, chunk=chunk, period=period, src_stride=pixels * channels)

    @property
    def chunks(self) -> int:
        return -(-self.pixels // self.chunk)


class CpuChannelKernel(NativeKernel, ChannelLoop):
    def __init__(
        self,
        op: str,
        geometry: Geometry,
        steps: int,
        src: TensorInfo,
        tables: Sequence[TensorInfo | None],
        result: TensorInfo,
    ) -> None:
        """The first axis of `src` counts the images."""
        row = registry.select(op, dtypes.token(src.dtype if src.dtype.kind == "f" else result.dtype))
        named = dict(zip(("first_table", "second_table", "third_table"), tables, strict=False))
        row_bytes = (geometry.period + CHANNEL_SLACK) * dtypes.FP32.itemsize
        self._configure(
            {**geometry._asdict(), "row_offsets": [index * row_bytes for index in range(CHANNEL_TABLES)]},
            [row],
            in_slots(result, src=src, **named),
            Window([(0, steps if src.size else 0, 1), (0, src.shape[0], 1)]),
            cycles=row.cost * src.size / 8,
            scratch_bytes=CHANNEL_TABLES * row_bytes,
        )
