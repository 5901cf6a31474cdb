"""Pooling, over any number of axes."""

import math
from typing import Any

from acl.core.dtypes import FLOATS, FP32, NEURAL, S8, U8
from acl.core.sizes import maximum
from acl.graph.lowerings import arithmetic, reductions
from acl.graph.lowerings.arithmetic import converted, number, widened
from acl.graph.lowerings.convolution import zero_padded
from acl.graph.lowerings.windows import Windows, windows_of
from acl.graph.schema import Flag, Ints, operator
from acl.ops.image import images
from acl.ops.movement import memory
from acl.plan.tensor import Tensor


def _pool(kind: str, x: Tensor, windows: Windows, ceil_mode: int, count_include_pad: int = 1) -> Tensor:
    """These reductions are separable, so further axes are pooled one at a time, as more images."""
    pads, ceil_mode = windows.padding(x.shape), ceil_mode and windows.auto_pad == "NOTSET"
    if x.ndim == 3:
        return _pool(kind, x[:, :, None], windows.as_2d(), ceil_mode, count_include_pad)[:, :, 0]
    if x.ndim > 4:
        count, channels, depth, *rest = x.shape
        first, others = (
            Windows(
                windows.kernel[part], windows.strides[part], windows.dilations[part], pads[part], "NOTSET"
            )
            for part in (slice(1), slice(1, None))
        )
        planes = memory.reshape(x.moveaxis(2, 1), (count * depth, channels, *rest))
        y = _pool(kind, planes, others, ceil_mode, count_include_pad)
        rest = list(y.shape[2:])
        columns = memory.reshape(y, (count, depth, channels, math.prod(rest))).transpose(0, 3, 2, 1)
        columns = memory.reshape(columns, (count * math.prod(rest), channels, depth))
        y = _pool(kind, columns, first, ceil_mode, count_include_pad)
        return memory.reshape(y, (count, *rest, *y.shape[1:])).moveaxis(-1, 1).moveaxis(-1, 1)
    return images.pool(
        kind,
        x,
        "NCHW",
        kernel_size=windows.kernel,
        stride=windows.strides,
        padding=pads,
        dilation=windows.dilations,
        ceil_mode=bool(ceil_mode),
        count_include_pad=bool(count_include_pad),
    )


# The storage order concerns only the output of indices, which is refused.
@operator("MaxPool", types=(*NEURAL, U8, S8), forwards_to=windows_of)
def max_pool(
    x: Tensor, *, kernel_shape: Ints, ceil_mode: Flag = 0, storage_order: Flag = 0, **geometry: Any
) -> Tensor:
    return _pool("max", x, windows_of(kernel_shape=kernel_shape, **geometry), ceil_mode)


@operator("AveragePool", types=NEURAL, forwards_to=windows_of)
def average_pool(
    x: Tensor, *, kernel_shape: Ints, ceil_mode: Flag = 0, count_include_pad: Flag = 0, **geometry: Any
) -> Tensor:
    windows = windows_of(kernel_shape=kernel_shape, **geometry)
    y = _pool("avg", x, windows, ceil_mode, count_include_pad)
    if count_include_pad and max(windows.dilations) > 1 and y.shape != _pool("max", x, windows, 0).shape:
        # Without dilation PyTorch settles it: what lies beyond the padding does not count.
        raise ValueError(
            "runtimes disagree on whether count_include_pad counts what a dilated window overhangs"
        )
    return y


@operator("LpPool", types=NEURAL, forwards_to=windows_of)
def lp_pool(x: Tensor, *, kernel_shape: Ints, ceil_mode: Flag = 0, p: int = 2, **geometry: Any) -> Tensor:
    windows = windows_of(kernel_shape=kernel_shape, **geometry)
    if p == 2:
        return _pool("l2", x, windows, ceil_mode)
    # With zeros under every window, a mean is the sum over a fixed count.
    sizes = _pool("max", x, windows, ceil_mode).shape[2:]
    axes = zip(windows.padding(x.shape), sizes, windows.strides, windows.reaches, x.shape[2:], strict=True)
    covering = tuple(
        (lead, maximum(0, (out - 1) * step + reach - lead - n)) for (lead, _), out, step, reach, n in axes
    )
    powers = zero_padded(_powers(x, p), covering)
    means = _pool("avg", powers, windows._replace(pads=((0, 0),) * len(sizes), auto_pad="VALID"), 0)
    return _root(arithmetic.multiply(means, number(math.prod(kernel_shape), means)), p, x)


def _powers(x: Tensor, p: int) -> Tensor:
    return arithmetic.power(arithmetic.absolute(widened(x)), memory.scalar(p, FP32))


def _root(sums: Tensor, p: int, like: Tensor) -> Tensor:
    return converted(arithmetic.power(sums, number(1 / p, sums)), like)


@operator("GlobalAveragePool", types=FLOATS)
def global_average_pool(x: Tensor) -> Tensor:
    return reductions.mean(x, range(2, x.ndim), noop_with_empty_axes=1)


@operator("GlobalMaxPool", types=FLOATS)
def global_max_pool(x: Tensor) -> Tensor:
    return reductions.maximum(x, range(2, x.ndim), noop_with_empty_axes=1)


@operator("GlobalLpPool", types=FLOATS)
def global_lp_pool(x: Tensor, *, p: int = 2) -> Tensor:
    return _root(reductions.total(_powers(x, p), range(2, x.ndim), noop_with_empty_axes=1), p, x)
