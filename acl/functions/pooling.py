"""Pooling. Output sizes follow PyTorch, and `stride` defaults to the kernel size."""

from __future__ import annotations

from acl.core.dtypes import Array
from acl.core.options import Layout, Layout1d, Layout3d
from acl.functions.function import ArrayLike, Out, Requantize, Result, forms, function, function_with
from acl.kernels.image.sliding import Padding, Pair, Triple
from acl.ops.image import pool2d, pooling, sequences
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
    layout: Layout = "NHWC",
    return_indices: bool = False,
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """The largest value in each window, or NaN if the window holds one.

    With `return_indices`, a pair: those values, and as int64 the `y * width + x` of each, for `max_unpool2d`.

    Examples:
        >>> acl.max_pool2d([[[1.0, 2.0, 5.0, 6.0], [3.0, 4.0, 7.0, 8.0]]], 2, layout="NCHW")
        array([[[4., 8.]]], dtype=float32)
    """
    if return_indices:
        geometry = kernel_size, stride, padding, dilation, ceil_mode
        return pooling.max_pool_images(x, layout, *geometry)  # type: ignore[return-value]
    return pool2d.pool(
        "max",
        x,
        layout,
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        dilation=dilation,
        ceil_mode=ceil_mode,
    )


@function
def max_unpool2d(
    x: ArrayLike,
    indices: ArrayLike,
    kernel_size: Pair,
    *,
    stride: Pair | None = None,
    padding: Padding = 0,
    output_size: Pair | None = None,
    layout: Layout = "NHWC",
    out: Array | None = None,
) -> Result:
    """Images of zeros, with each value at the index that `max_pool2d(..., return_indices=True)` gave for it.

    `output_size` is the (height, width) that was pooled. Give it unless the windows covered that exactly.

    Examples:
        >>> y, indices = acl.max_pool2d([[[1.0, 9.0], [3.0, 4.0]]], 2, layout="NCHW", return_indices=True)
        >>> acl.max_unpool2d(y, indices, 2, layout="NCHW")
        array([[[0., 9.],
                [0., 0.]]], dtype=float32)
    """
    return pooling.unpool_images(x, indices, layout, kernel_size, stride, padding, output_size)


@function_with(quantized=forms.average_pool)
def avg_pool2d(
    x: ArrayLike,
    kernel_size: Pair,
    *,
    stride: Pair | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    layout: Layout = "NHWC",
    requantize: Requantize = None,
    out: Out = None,
) -> Result:
    """The mean of each window. What `ceil_mode` adds beyond the padding never counts.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.avg_pool2d([[[1.0, 2.0, 5.0, 6.0], [3.0, 4.0, 7.0, 8.0]]], 2, layout="NCHW")
        array([[[2.5, 6.5]]], dtype=float32)
    """
    geometry = {"kernel_size": kernel_size, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    return pool2d.pool("avg", x, layout, count_include_pad=count_include_pad, **geometry)


@function
def l2_pool2d(
    x: ArrayLike,
    kernel_size: Pair,
    *,
    stride: Pair | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    layout: Layout = "NHWC",
    out: Array | None = None,
) -> Result:
    """The square root of each window's sum of squares.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.l2_pool2d([[[3.0, 0.0], [0.0, 4.0]]], 2, layout="NCHW")
        array([[[5.]]], dtype=float32)
    """
    return pool2d.pool(
        "l2", x, layout, kernel_size=kernel_size, stride=stride, padding=padding, ceil_mode=ceil_mode
    )


@function_with(quantized=forms.global_average_pool)
def global_avg_pool2d(
    x: ArrayLike, *, layout: Layout = "NHWC", requantize: Requantize = None, out: Out = None
) -> Result:
    """The mean of each channel. Height and width stay, with size 1.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.global_avg_pool2d([[[1.0, 10.0], [3.0, 30.0]]])
        array([[[ 2., 20.]]], dtype=float32)
    """
    return pool2d.global_pool("avg", x, layout)


@function_with(quantized=forms.max_pool)
def global_max_pool2d(
    x: ArrayLike, *, layout: Layout = "NHWC", requantize: Requantize = None, out: Out = None
) -> Result:
    """The largest value of each channel. Height and width stay, with size 1.

    Examples:
        >>> acl.global_max_pool2d([[[1.0, 30.0], [3.0, 10.0]]])
        array([[[ 3., 30.]]], dtype=float32)
    """
    return pool2d.global_pool("max", x, layout)


@function
def max_pool1d(
    x: ArrayLike,
    kernel_size: int,
    *,
    stride: int | None = None,
    padding: Padding1d = 0,
    dilation: int = 1,
    ceil_mode: bool = False,
    layout: Layout1d = "NLC",
    out: Array | None = None,
) -> Result:
    """`max_pool2d` along the length of "NLC" or "NCL" sequences.

    Examples:
        >>> acl.max_pool1d([[1.0, 3.0, 8.0, 6.0]], 2, layout="NCL")
        array([[3., 8.]], dtype=float32)
    """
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
    layout: Layout1d = "NLC",
    out: Array | None = None,
) -> Result:
    """`avg_pool2d` along the length of "NLC" or "NCL" sequences.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.avg_pool1d([[1.0, 3.0, 8.0, 6.0]], 2, layout="NCL")
        array([[2., 7.]], dtype=float32)
    """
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
    layout: Layout1d = "NLC",
    out: Array | None = None,
) -> Result:
    """`l2_pool2d` along the length of "NLC" or "NCL" sequences.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.l2_pool1d([[3.0, 4.0, 8.0, 6.0]], 2, layout="NCL")
        array([[ 5., 10.]], dtype=float32)
    """
    return sequences.pool("l2", x, layout, kernel_size, stride, padding, ceil_mode=ceil_mode)


@function
def max_pool3d(
    x: ArrayLike,
    kernel_size: Triple,
    *,
    stride: Triple | None = None,
    padding: Padding = 0,
    dilation: Triple = 1,
    ceil_mode: bool = False,
    layout: Layout3d = "NDHWC",
    out: Array | None = None,
) -> Result:
    """`max_pool2d` over "NDHWC" or "NCDHW" volumes.

    Examples:
        >>> acl.max_pool3d(np.ones((4, 10, 12, 3), np.float32), 2).shape
        (2, 5, 6, 3)
    """
    return pooling.pool_volumes("max", x, layout, kernel_size, stride, padding, dilation, ceil_mode)


@function
def avg_pool3d(
    x: ArrayLike,
    kernel_size: Triple,
    *,
    stride: Triple | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    layout: Layout3d = "NDHWC",
    out: Array | None = None,
) -> Result:
    """`avg_pool2d` over "NDHWC" or "NCDHW" volumes.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> acl.avg_pool3d(np.ones((4, 10, 12, 3), np.float32), (1, 2, 2)).shape
        (4, 5, 6, 3)
    """
    geometry = kernel_size, stride, padding, 1, ceil_mode
    return pooling.pool_volumes("avg", x, layout, *geometry, count_include_pad=count_include_pad)
