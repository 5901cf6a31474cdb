"""Pooling, over any number of axes."""

import math
from typing import Any

from acl.core.dtypes import FLOATS, FP32, FP64, NEURAL, S8, S64, U8
from acl.core.sizes import maximum, minimum
from acl.graph.lowerings import arithmetic, reductions
from acl.graph.lowerings.arithmetic import converted, number, widened
from acl.graph.lowerings.convolution import zero_padded
from acl.graph.lowerings.indexing import this_node
from acl.graph.lowerings.windows import Windows, windows_of
from acl.graph.schema import Flag, Ints, operator
from acl.kernels.image.sliding import Slide
from acl.ops.image import pooling
from acl.ops.movement import memory
from acl.plan.tensor import Tensor


def _pool(kind: str, x: Tensor, windows: Windows, ceil_mode: int, count_include_pad: int = 1) -> Tensor:
    return pooling.pool("pooling", kind, x, windows.sliding(x.shape, ceil_mode), bool(count_include_pad))


@operator("MaxPool", types=(*FLOATS, U8, S8), result=(0, S64), forwards_to=windows_of)
def max_pool(
    x: Tensor,
    *,
    kernel_shape: Ints,
    ceil_mode: Flag = 0,
    storage_order: Flag = 0,
    outputs: int = 1,
    **geometry: Any,
) -> Tensor | tuple[Tensor, Tensor]:
    windows = windows_of(kernel_shape=kernel_shape, **geometry)
    sliding = windows.sliding(x.shape, ceil_mode)
    if x.dtype == FP64:
        return pooling.max_pool_by_reducing("MaxPool", x, sliding, by_columns=bool(storage_order))
    if outputs == 1:
        return _pool("max", x, windows, ceil_mode)
    return pooling.max_pool_with_indices("MaxPool", x, sliding, is_flat=True, by_columns=bool(storage_order))


@operator("MaxUnpool", types=FLOATS)
def max_unpool(
    x: Tensor,
    indices: Tensor,
    output_shape: Ints | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Tensor:
    sliding = windows_of(kernel_shape=kernel_shape, pads=pads, strides=strides).sliding(x.shape)
    shape = output_shape or (*x.shape[:2], *pooling.unpooled_sizes("MaxUnpool", x, sliding))
    if indices.shape != x.shape or len(shape) != x.ndim or minimum(*shape) < 0:
        raise ValueError(f"the indices must have the input's shape, and the output, {list(shape)}, its rank")
    values, places = (memory.reshape(tensor, (x.size,)) for tensor in (x, indices))
    return pooling.unpool(this_node("MaxUnpool"), values, places, 0, math.prod(shape)).view(*shape)


def _overhang(axis: Slide) -> int:
    return (axis.output - 1) * axis.stride + axis.reach - axis.before - axis.input


@operator("AveragePool", types=NEURAL, forwards_to=windows_of)
def average_pool(
    x: Tensor, *, kernel_shape: Ints, ceil_mode: Flag = 0, count_include_pad: Flag = 0, **geometry: Any
) -> Tensor:
    windows = windows_of(kernel_shape=kernel_shape, **geometry)
    sliding = windows.sliding(x.shape, ceil_mode)
    if count_include_pad and sliding.ceil_mode:
        # Runtimes disagree on what a dilated window overhangs. ONNX's own tests count it as padding.
        axes = sliding.along("the window", x.shape[2:])
        afters = [maximum(axis.after, _overhang(axis)) if axis.dilation > 1 else axis.after for axis in axes]
        sliding = sliding._replace(padding=tuple(zip((axis.before for axis in axes), afters, strict=True)))
    return pooling.pool("pooling", "avg", x, sliding, bool(count_include_pad))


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
