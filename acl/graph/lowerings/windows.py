"""The window attributes that convolution and pooling share."""

from typing import Literal, TypeAlias

from acl.core.records import Record
from acl.core.sizes import maximum
from acl.core.tensor_info import Shape
from acl.graph.schema import Ints
from acl.kernels.image.sliding import Slide, Sliding

AutoPad: TypeAlias = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""]


def per_axis(name: str, values: Ints | None, count: int, default: int) -> Shape:
    if values and (len(values) != count or min(values) < default):
        raise ValueError(f"{name} must be {count} integers of at least {default}, not {list(values)}")
    return tuple(values) if values else (default,) * count


class Windows(Record):
    kernel: Shape
    strides: Shape
    dilations: Shape
    pads: tuple[tuple[int, int], ...]
    auto_pad: str

    @property
    def reaches(self) -> list[int]:
        return [(size - 1) * step + 1 for size, step in zip(self.kernel, self.dilations, strict=True)]

    def padding(self, shape: Shape) -> tuple[tuple[int, int], ...]:
        """Before and after each spatial axis of an input of this shape."""
        if len(shape) != 2 + len(self.kernel):
            raise ValueError(
                f"a window of {list(self.kernel)} needs an input with {2 + len(self.kernel)} axes"
            )
        if not self.auto_pad.startswith("SAME"):
            return self.pads
        axes = zip(shape[2:], self.strides, self.reaches, strict=True)
        return tuple(
            self.halves(maximum(0, (-(-n // step) - 1) * step + reach - n)) for n, step, reach in axes
        )

    def sliding(self, shape: Shape, ceil_mode: int = 0) -> Sliding:
        """Automatic padding already fixes the size of the result."""
        rounds_up = bool(ceil_mode) and self.auto_pad == "NOTSET"
        geometry = self.kernel, self.strides, self.padding(shape), self.dilations
        return Sliding.parse("the window", *geometry, rounds_up, len(self.kernel))

    def slides(self, shape: Shape) -> list[Slide]:
        return self.sliding(shape).along("the window", shape[2:])

    def halves(self, total: int) -> tuple[int, int]:
        before = total // 2 if self.auto_pad == "SAME_UPPER" else total - total // 2
        return before, total - before

    def as_2d(self) -> "Windows":
        """A 1-D window as one over images that are one row high."""
        if len(self.kernel) != 1:
            return self
        return Windows(
            (1, *self.kernel), (1, *self.strides), (1, *self.dilations), ((0, 0), *self.pads), self.auto_pad
        )


def windows_of(
    weights: Shape | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints | None = None,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Windows:
    """From a node's attributes, and for a convolution the shape of its weights."""
    if weights is not None and (len(weights) < 3 or tuple(kernel_shape or weights[2:]) != weights[2:]):
        raise ValueError(f"weights of shape {weights} do not match the kernel_shape {kernel_shape}")
    kernel = weights[2:] if weights else kernel_shape or ()
    widths = per_axis("pads", pads, 2 * len(kernel), 0)
    auto_pad = auto_pad or "NOTSET"
    if auto_pad != "NOTSET" and any(widths):
        if weights is not None:
            raise ValueError(f"pads {list(widths)} cannot be combined with auto_pad {auto_pad}")
        widths = (0,) * len(widths)  # Old exporters gave pools both, and onnxruntime follows auto_pad.
    return Windows(
        per_axis("the kernel's shape", kernel, len(kernel), 1),
        per_axis("strides", strides, len(kernel), 1),
        per_axis("dilations", dilations, len(kernel), 1),
        tuple(zip(widths[: len(kernel)], widths[len(kernel) :], strict=True)),
        auto_pad,
    )
