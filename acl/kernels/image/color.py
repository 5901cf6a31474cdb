"""Conversion between formats of 8-bit pixels. csrc/loops/color.h has the arithmetic."""

from __future__ import annotations

from typing import Any

from acl.core import registry
from acl.core.dtypes import U8
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.tensor_info import TensorInfo, is_dense_from
from acl.core.window import Window
from acl.kernels.image._loops import COLOR_BITS, PACKINGS, ColorLoop
from acl.kernels.image.sliding import Image
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

# Each format that is not YUV, and its channels in order. "y" is grey.
CHANNELS = {"rgb": "rgb", "bgr": "bgr", "rgba": "rgba", "bgra": "bgra", "gray": "y"}
# The shares of red, green and blue in luma.
MATRICES = {"bt601": (0.299, 0.587, 0.114), "bt709": (0.2126, 0.7152, 0.0722)}


class Conversion(Record):
    source: str
    target: str
    matrix: str
    full_range: bool

    @property
    def is_yuv(self) -> bool:
        return self.source not in CHANNELS

    @property
    def channels(self) -> int:
        return len(CHANNELS[self.target])

    def params(self) -> dict[str, Any]:
        is_blue_first = self.source not in ("rgb", "rgba", "nv21")
        first, green, third = MATRICES[self.matrix][:: -1 if is_blue_first else 1]
        black, middle, factors = 0, 128.0, [first, green, third, 0, 0]
        if self.is_yuv:
            black, luma, chroma = (0, 1, 1) if self.full_range else (16, 255 / 219, 255 / 224)
            to_first, to_third = 2 * (1 - first) * chroma, 2 * (1 - third) * chroma
            middle = (128 - black) * luma
            factors = [luma, to_first, -to_first * first / green, -to_third * third / green, to_third]
        return {
            "packing": PACKINGS[self.source],
            "channels": self.channels,
            "swaps": is_blue_first != self.target.startswith("b"),
            "black": black,
            # The half rounds the sum, and the one makes up for its terms being rounded down.
            "bias": round((middle + 0.5) * 2**COLOR_BITS) + 1,
            "factors": [2 * round(factor * 2 ** (7 + COLOR_BITS)) for factor in factors],
        }


class Region(Record):
    left: int
    top: int
    width: int
    height: int


class Frames(Record):
    """A region of (N, rows, columns, bytes) frames of a height, with contiguous rows, to be converted."""

    conversion: Conversion
    height: int
    region: Region

    @property
    def lead(self) -> int:
        """Pixels converted before the region's first, since YUV comes in pairs."""
        return self.region.left % 2 if self.conversion.is_yuv else 0

    @property
    def converted_width(self) -> int:
        width = self.lead + self.region.width
        return width + width % 2 if self.conversion.is_yuv else width

    @property
    def row(self) -> Row:
        return registry.select("convert_color", "u8")

    def params(self, src: TensorInfo) -> dict[str, Any]:
        return {
            "color": self.conversion.params(),
            "frame_height": self.height,
            "frame_width": src.shape[2],
            "top": self.region.top,
            "left": self.region.left - self.lead,
            "width": self.converted_width,
            "image_stride": src.strides[0],
            "row_stride": src.strides[1],
        }


class CpuConvertColorKernel(NativeKernel, ColorLoop):
    def __init__(self, src: TensorInfo, frames: Frames, dst: TensorInfo | None = None) -> None:
        count, height, width = src.shape[0], frames.region.height, frames.converted_width
        dst = self._destination("convert_color", dst, (count, height, width, frames.conversion.channels), U8)
        if not is_dense_from(dst, 2):
            raise UnsupportedStrides("convert_color: each row of pixels must be contiguous")
        self._configure(
            {"frames": frames.params(src), "dst": Image(*dst.strides)._asdict()},
            [frames.row],
            in_slots(dst, src=src),
            Window([(0, 1, 1), (0, height, 1), (0, count, 1)]),
            cycles=frames.row.cost * count * height * width / 8,
        )
