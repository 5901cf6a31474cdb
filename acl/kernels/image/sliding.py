"""The geometry that convolution, pooling and im2col share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias, get_args

from acl.core import arguments
from acl.core.options import Layout, PaddingName
from acl.core.records import Record
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import Shape, TensorInfo, reshaped_strides
from acl.runtime.native_kernel import UnsupportedStrides

Pair: TypeAlias = int | Sequence[int]
Triple: TypeAlias = int | Sequence[int]
Padding: TypeAlias = int | PaddingName | Sequence[int] | Sequence[Sequence[int]]

LAYOUTS = get_args(Layout)
# Keeps every product of a position and a stride within 64 bits.
_LARGEST_STEP = 1 << 24


class Slide(Record):
    """How a window slides along one axis of an image."""

    input: int
    output: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def reach(self) -> int:
        return (self.kernel - 1) * self.dilation + 1


class Banding(Record):
    """A kernel with this as its `_banding` can compute a few rows of its NHWC output at a time.

    Its window is (columns, pixels, groups) with so many `pixels_per_row`, or else (columns, rows, images).
    """

    images: int
    vertical: Slide
    pixels_per_row: int = 0


class Image(Record):
    """The sizes, or the byte strides, of a batch of images."""

    image: int
    row: int
    pixel: int
    channel: int


def sliding_params(slides: tuple[Slide, Slide], **strides: Image) -> dict[str, dict[str, int]]:
    """The parameters that every loop over a sliding window has."""
    parts: dict[str, Slide | Image] = {"vertical": slides[0], "horizontal": slides[1], **strides}
    return {name: part._asdict() for name, part in parts.items()}


def image_axes(op: str, shape: Shape, layout: str, filler: int = 1) -> Image:
    """A shape or strides in either layout, with or without the batch axis."""
    arguments.choice(op, "layout", layout, LAYOUTS)
    if len(shape) not in (3, 4):
        raise ValueError(f"{op}: expected {layout} or {layout[1:]} images, not shape {shape}")
    n, *rest = (filler, *shape)[-4:]
    return Image(n, *rest) if layout == "NHWC" else Image(n, rest[1], rest[2], rest[0])


def image_shape(sizes: Image, layout: str, ndim: int) -> Shape:
    n, h, w, c = sizes
    return ((n, h, w, c) if layout == "NHWC" else (n, c, h, w))[-ndim:]


def channels_last(op: str, info: TensorInfo, layout: str) -> tuple[Image, Image]:
    """Sizes and strides with contiguous channels. Each plane of NCHW counts as a grey image."""
    sizes, strides = image_axes(op, info.shape, layout), image_axes(op, info.strides, layout, 0)
    if layout == "NCHW":
        if minimum(sizes.image, sizes.channel) > 1 and strides.image != sizes.channel * strides.channel:
            raise UnsupportedStrides(
                f"{op}: the planes of NCHW must be evenly spaced; pass a contiguous copy"
            )
        strides = strides._replace(image=strides.channel if sizes.channel > 1 else strides.image)
        sizes = sizes._replace(image=sizes.image * sizes.channel, channel=1)
    if sizes.channel > 1 and info.size and strides.channel != info.dtype.itemsize:
        raise UnsupportedStrides(f"{op}: the channels must be contiguous; pass a contiguous copy")
    return sizes, strides._replace(channel=info.dtype.itemsize)


def as_one_row(images: TensorInfo, slides: tuple[Slide, Slide]) -> Shape | None:
    """The strides of (pixels, channels), if the window is a point and visits each pixel of a matrix."""
    if any(axis != Slide(axis.input, axis.input) for axis in slides):
        return None
    return reshaped_strides(images, (math.prod(images.shape[:3]), images.shape[3]))


class Sliding(Record):
    """A window's size and movement, for images of any size. `padding` is None for "same"."""

    kernel: Shape
    stride: Shape
    dilation: Shape
    padding: tuple[Shape, ...] | None
    ceil_mode: bool = False

    @classmethod
    def parse(
        cls,
        op: str,
        kernel_size: Any,
        stride: Any,
        padding: Any,
        dilation: Any,
        ceil_mode: bool = False,
        rank: int = 2,
    ) -> Sliding:
        kernel = arguments.integers(op, "the kernel size", kernel_size, rank, 1)
        strides = arguments.integers(op, "stride", stride, rank, 1)
        dilations = arguments.integers(op, "dilation", dilation, rank, 1)
        pads: tuple[Shape, ...] | None
        if isinstance(padding, str):
            is_same = arguments.choice(op, "padding", padding, get_args(PaddingName)) == "same"
            pads = None if is_same else ((0, 0),) * rank
        else:
            by_axis = padding if arguments.is_sequence(padding) else (padding,) * rank
            if len(by_axis) != rank:
                forms = "(h, w), ((top, bottom), (left, right))" if rank == 2 else "(d, h, w), three pairs"
                raise ValueError(
                    f"{op}: padding must be an integer, {forms}, 'same' or 'valid', not {padding!r}"
                )
            pads = tuple(arguments.integers(op, "padding", pair, 2, 0) for pair in by_axis)
        if maximum(*strides, *dilations, *(maximum(*pair) for pair in pads or ())) > _LARGEST_STEP:
            raise ValueError(f"{op}: stride, dilation and padding can be {_LARGEST_STEP} at most")
        return cls(kernel, strides, dilations, pads, bool(ceil_mode))

    def over(self, op: str, height: int, width: int) -> tuple[Slide, Slide]:
        vertical, horizontal = self._slide(0, height), self._slide(1, width)
        if minimum(vertical.output, horizontal.output) < 1:
            raise ValueError(
                f"{op}: a window that spans {vertical.reach}x{horizontal.reach} does not fit an image of "
                f"{height}x{width} with padding {self.padding}; check the layout, or add padding"
            )
        return vertical, horizontal

    def along(self, op: str, sizes: Shape) -> list[Slide]:
        """As `over`, for any number of axes."""
        slides = [self._slide(axis, size) for axis, size in enumerate(sizes)]
        if minimum(*(axis.output for axis in slides)) < 1:
            raise ValueError(
                f"{op}: a window that spans {[axis.reach for axis in slides]} does not fit the size {sizes} "
                f"with padding {self.padding}; check the layout, or add padding"
            )
        return slides

    def as_2d(self) -> Sliding:
        """A 1-D window as one over images that are one row high."""
        padding = self.padding and ((0, 0), *self.padding)
        return Sliding((1, *self.kernel), (1, *self.stride), (1, *self.dilation), padding, self.ceil_mode)

    def _slide(self, axis: int, size: int) -> Slide:
        slide = Slide(size, 0, self.kernel[axis], self.stride[axis], self.dilation[axis])
        if self.padding is None:
            total = maximum(0, (-(-size // slide.stride) - 1) * slide.stride + slide.reach - size)
            before, after = total // 2, total - total // 2
        else:
            before, after = self.padding[axis]
        output = (
            size + before + after - slide.reach + self.ceil_mode * (slide.stride - 1)
        ) // slide.stride + 1
        # In ceil mode the last window must still start before the padding at the end.
        output -= self.ceil_mode and (output - 1) * slide.stride >= size + before
        return slide._replace(output=output, before=before, after=after)
