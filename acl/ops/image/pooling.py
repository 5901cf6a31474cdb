"""Pooling over any number of axes, and with indices. Without a `layout`, tensors are (N, C, ...)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from acl.core import arguments, dtypes
from acl.core.dtypes import FP32, S64, U8
from acl.core.quantization import BYTES
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import contiguous_strides
from acl.kernels.image.argmax_pool import CpuArgmaxPoolKernel
from acl.kernels.image.sliding import Slide, Sliding
from acl.ops import elementwise
from acl.ops.image import pool2d
from acl.ops.image.layout import from_ndhwc, from_nhwc, to_ndhwc, to_nhwc
from acl.ops.movement import arrangement, indexing, memory
from acl.ops.movement.memory import widened
from acl.ops.promotion import neural_type
from acl.ops.reduction import reductions
from acl.plan.tensor import Tensor, emit_all


def _slides(op: str, x: Tensor, sliding: Sliding) -> list[Slide]:
    slides = sliding.along(op, x.shape[2:])
    if any(maximum(axis.before, axis.after) >= axis.reach or not axis.input for axis in slides):
        raise ValueError(
            f"{op}: with padding {sliding.padding} a window that spans {[axis.reach for axis in slides]} "
            f"would hold nothing of the size {x.shape[2:]}; use less padding"
        )
    return slides


def _pool_2d(kind: str, x: Tensor, layout: str, slides: Sequence[Slide], **options: bool) -> Tensor:
    return pool2d.pool(
        kind,
        x,
        layout,
        kernel_size=[axis.kernel for axis in slides],
        stride=[axis.stride for axis in slides],
        padding=[(axis.before, axis.after) for axis in slides],
        dilation=[axis.dilation for axis in slides],
        **options,
    )


def pool(op: str, kind: str, x: Tensor, sliding: Sliding, count_include_pad: bool = True) -> Tensor:
    """These reductions are separable: the last two axes are pooled together, and then each other one."""
    if x.ndim == 3:
        return pool(op, kind, x[:, :, None], sliding.as_2d(), count_include_pad)[:, :, 0]
    slides = _slides(op, x, sliding)
    options = {"ceil_mode": sliding.ceil_mode, "count_include_pad": count_include_pad}
    if x.ndim == 4:
        return _pool_2d(kind, x, "NCHW", slides, **options)
    is_planar = x.info.is_contiguous
    y = x if is_planar else x.moveaxis(1, -1)
    y, first, after = y if kind == "max" else widened(y), 1 + is_planar, y.shape[x.ndim - 1 + is_planar :]
    shape, last = list(y.shape), first + len(slides)
    layout, count = "NCHW" if is_planar else "NHWC", math.prod(shape[: last - 2])
    planes = (1, count, *shape[last - 2 :]) if is_planar else (count, *shape[last - 2 :])
    y = _pool_2d(kind, memory.reshape(y, planes), layout, slides[-2:], **options)
    shape[last - 2 : last] = [axis.output for axis in slides[-2:]]
    for index, axis in reversed(list(enumerate(slides[:-2], first))):
        rows = math.prod(shape[:index]), shape[index], 1, math.prod([*shape[index + 1 : last], *after])
        y = _pool_2d(kind, memory.reshape(y, rows), "NHWC", [axis, Slide(1, 1)], **options)
        shape[index] = axis.output
    y = memory.reshape(memory.cast(y, x.dtype), tuple(shape))
    return y if is_planar else y.moveaxis(-1, 1)


def max_pool_with_indices(
    op: str, x: Tensor, sliding: Sliding, *, is_flat: bool = False, by_columns: bool = False
) -> tuple[Tensor, Tensor]:
    """An index counts the pixels of a plane, by rows or `by_columns`, and if `is_flat` of those before."""
    dtypes.require(op, x.dtype, (*dtypes.NEURAL, *BYTES))
    sizes, plane = x.shape[2:], math.prod(x.shape[2:]) * is_flat
    steps = contiguous_strides(sizes[::-1], 1)[::-1] if by_columns else contiguous_strides(sizes, 1)
    pixels = memory.contiguous(memory.cast(x.moveaxis(1, -1), FP32))
    kernel = CpuArgmaxPoolKernel.configure(
        op, pixels.info, tuple(_slides(op, x, sliding)), (plane * x.shape[1], *steps, plane)
    )
    values, indices = emit_all(kernel, [pixels])
    return memory.cast(values, x.dtype).moveaxis(-1, 1), indices.moveaxis(-1, 1)


def _windows(x: Tensor, slides: Sequence[Slide], fill: float) -> Tensor:
    """A view of (N, C, outputs..., taps...)."""
    widths = [
        (a.before, maximum(0, (a.output - 1) * a.stride + a.reach - a.before - a.input)) for a in slides
    ]
    padded = arrangement.pad(x, [(0, 0), (0, 0), *widths], "constant", fill)
    axes = list(zip(slides, padded.strides[2:], strict=True))
    return padded.strided(
        (*x.shape[:2], *(a.output for a in slides), *(a.kernel for a in slides)),
        (*padded.strides[:2], *(a.stride * n for a, n in axes), *(a.dilation * n for a, n in axes)),
    )


def max_pool_by_reducing(op: str, x: Tensor, sliding: Sliding, *, by_columns: bool) -> tuple[Tensor, Tensor]:
    """For float64, which no pooling kernel takes. The indices are flat."""
    slides, sizes = _slides(op, x, sliding), x.shape[2:]
    places = memory.sequence(0, 1, x.size, S64).view(*x.shape[:2], *(sizes[::-1] if by_columns else sizes))
    places = places.transpose(0, 1, *range(x.ndim - 1, 1, -1)) if by_columns else places
    seen, where = _windows(x, slides, -math.inf), _windows(places, slides, -1)
    largest = reductions.extreme("max", seen, tuple(range(x.ndim, seen.ndim)), True)
    is_largest = elementwise.logical(
        "or", elementwise.compare("equal", seen, largest), elementwise.predicate("isnan", seen)
    )
    rows = (*seen.shape[: x.ndim], math.prod(seen.shape[x.ndim :]))
    found = memory.reshape(elementwise.where(is_largest, where, memory.scalar(-1, S64)), rows)
    is_found = memory.cast(elementwise.compare("less", memory.scalar(-1, S64), found), U8)
    first = reductions.position("argmax", is_found, -1, True, False)
    return largest.view(*rows[:-1]), indexing.take_along_axis(found, first)[..., 0]


def unpooled_sizes(op: str, x: Tensor, sliding: Sliding) -> list[int]:
    """The least that pools to the size of `x`."""
    axes = zip(x.shape[2:], sliding.kernel, sliding.stride, sliding.padding or (), strict=True)
    sizes = [(size - 1) * stride + kernel - sum(pads) for size, kernel, stride, pads in axes]
    if minimum(*sizes) < 0:
        raise ValueError(f"{op}: the padding {sliding.padding} leaves the size {tuple(sizes)}")
    return sizes


def unpool(op: str, values: Tensor, indices: Tensor, axis: int, length: int) -> Tensor:
    """Zeros, with the values at their indices along an axis of that length."""
    shape = (*values.shape[:axis], length, *values.shape[axis + 1 :])
    zeros = memory.scalar(0, values.dtype).broadcast_to(shape)
    return indexing.scatter(zeros, indices, values, axis, None, op, wraps=False)


def _sliding(op: str, rank: int, size: Any, stride: Any, *others: Any) -> Sliding:
    """The others are the padding, the dilation and the ceil mode."""
    padding, dilation, ceil_mode = others
    return Sliding.parse(op, size, size if stride is None else stride, padding, dilation, ceil_mode, rank)


def pool_volumes(kind: str, x: Tensor, layout: str, *geometry: Any, count_include_pad: bool = True) -> Tensor:
    op = f"{kind}_pool3d"
    if kind != "max" or x.dtype not in BYTES:
        neural_type(op, x)
    volumes = to_ndhwc(op, x, layout).moveaxis(4, 1)
    y = pool(op, kind, volumes, _sliding(op, 3, *geometry), bool(count_include_pad))
    return from_ndhwc(y.moveaxis(1, 4), layout, x.ndim)


def max_pool_images(x: Tensor, layout: str, *geometry: Any) -> tuple[Tensor, Tensor]:
    op = "max_pool2d"
    if x.dtype not in BYTES:
        neural_type(op, x)
    both = max_pool_with_indices(op, to_nhwc(op, x, layout).moveaxis(3, 1), _sliding(op, 2, *geometry))
    values, indices = (from_nhwc(y.moveaxis(1, 3), layout, x.ndim) for y in both)
    return values, indices


def unpool_images(
    x: Tensor, indices: Tensor, layout: str, size: Any, stride: Any, padding: Any, output_size: Any
) -> Tensor:
    op = "max_unpool2d"
    if x.dtype not in BYTES:
        neural_type(op, x)
    images = to_nhwc(op, x, layout)
    if indices.shape != x.shape:
        raise ValueError(f"{op}: the indices must have the values' shape, {x.shape}, not {indices.shape}")
    sliding = _sliding(op, 2, size, stride, padding, 1, False)
    if output_size is not None:
        sizes = list(arguments.integers(op, "output_size", output_size, 2, 0))
    elif sliding.padding is None:
        raise ValueError(f"{op}: with padding 'same', give the output_size")
    else:
        sizes = unpooled_sizes(op, images.moveaxis(3, 1), sliding)
    axis = x.ndim - (3 if layout == "NHWC" else 2)
    before, after = x.shape[:axis], x.shape[axis + 2 :]
    flat = (*before, math.prod(images.shape[1:3]), *after)
    y = unpool(op, memory.reshape(x, flat), memory.reshape(indices, flat), axis, math.prod(sizes))
    return y.view(*before, *sizes, *after)
