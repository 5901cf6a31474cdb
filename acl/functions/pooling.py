"""Pooling. Output sizes follow PyTorch, and `stride` defaults to the kernel size."""

from __future__ import annotations

from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.kernels.image.sliding import Padding, Pair
from acl.ops.image import images, sequences
from acl.ops.image.sequences import Padding1d


@function_with(quantized=forms.max_pool)
def max_pool2d(
    x: ArrayLike,
    kernel_size: Pair,
    *,
    stride: Pair | None = None,
    padding: Padding = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
    layout: str = "NHWC",
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """The largest value in each window, or NaN if the window holds one."""
    return images.pool(
        "max",
        x,
        layout,
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        dilation=dilation,
        ceil_mode=ceil_mode,
    )


@function_with(quantized=forms.average_pool)
def avg_pool2d(
    x: ArrayLike,
    kernel_size: Pair,
    *,
    stride: Pair | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    layout: str = "NHWC",
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """The mean of each window. What `ceil_mode` adds beyond the padding never counts."""
    geometry = {"kernel_size": kernel_size, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    return images.pool("avg", x, layout, count_include_pad=count_include_pad, **geometry)


@function
def l2_pool2d(
    x: ArrayLike,
    kernel_size: Pair,
    *,
    stride: Pair | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    layout: str = "NHWC",
    out: Array | None = None,
) -> Result:
    """The square root of each window's sum of squares."""
    return images.pool(
        "l2", x, layout, kernel_size=kernel_size, stride=stride, padding=padding, ceil_mode=ceil_mode
    )


@function_with(quantized=forms.global_average_pool)
def global_avg_pool2d(
    x: ArrayLike, *, layout: str = "NHWC", requantize: Requantize = None, out: Out = None
) -> Result:
    """The mean of each channel. Height and width stay, with size 1."""
    return images.global_pool("avg", x, layout)


@function_with(quantized=forms.max_pool)
def global_max_pool2d(
    x: ArrayLike, *, layout: str = "NHWC", requantize: Requantize = None, out: Out = None
) -> Result:
    """The largest value of each channel. Height and width stay, with size 1."""
    return images.global_pool("max", x, layout)


@function
def max_pool1d(
    x: ArrayLike,
    kernel_size: int,
    *,
    stride: int | None = None,
    padding: Padding1d = 0,
    dilation: int = 1,
    ceil_mode: bool = False,
    layout: str = "NLC",
    out: Array | None = None,
) -> Result:
    """`max_pool2d` along the length of "NLC" or "NCL" sequences."""
    return sequences.pool("max", x, layout, kernel_size, stride, padding, dilation, ceil_mode=ceil_mode)


@function
def avg_pool1d(
    x: ArrayLike,
    kernel_size: int,
    *,
    stride: int | None = None,
    padding: Padding1d = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    layout: str = "NLC",
    out: Array | None = None,
) -> Result:
    """`avg_pool2d` along the length of "NLC" or "NCL" sequences."""
    return sequences.pool(
        "avg",
        x,
        layout,
        kernel_size,
        stride,
        padding,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
    )


@function
def l2_pool1d(
    x: ArrayLike,
    kernel_size: int,
    *,
    stride: int | None = None,
    padding: Padding1d = 0,
    ceil_mode: bool = False,
    layout: str = "NLC",
    out: Array | None = None,
) -> Result:
    """`l2_pool2d` along the length of "NLC" or "NCL" sequences."""
    return sequences.pool("l2", x, layout, kernel_size, stride, padding, ceil_mode=ceil_mode)
