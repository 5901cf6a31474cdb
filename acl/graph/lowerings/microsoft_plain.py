"""onnxruntime's operators that are no fusions: forerunners of standard ones, and a few products."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from acl.core import arguments
from acl.core.dtypes import FLOATS, FP32, FP64, NEURAL, NUMBERS, S16, S32, S64, U8
from acl.core.sizes import minimum
from acl.graph.lowerings import (
    arithmetic,
    indexing,
    linear,
    movement,
    narrow,
    reductions,
    sampling,
    shapes,
    transposed,
)
from acl.graph.lowerings.arithmetic import add, multiply, number, subtract, where
from acl.graph.lowerings.windows import windows_of
from acl.graph.schema import Flag, Ints, Number, operator
from acl.ops.movement import arrangement, memory
from acl.ops.movement import indexing as takes
from acl.plan.tensor import Tensor

# Elimination takes a few steps of the plan for each row.
_MOST_INVERTED_ROWS = 512
_FP4 = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
# What each code of bitsandbytes stands for: in its FP4, and in its NF4, the quantiles of a normal curve.
_CODES = (
    [*_FP4, *-_FP4],
    [
        *(-1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.09105004, 0),
        *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1),
    ],
)

operator("com.microsoft.GatherND")(indexing.gather_nd)
operator("com.microsoft.Trilu")(movement.triangle)
operator("com.microsoft.Pad")(movement.pad)
operator("com.microsoft.GridSample", types=FLOATS)(sampling.grid_sample)


@operator("com.microsoft.UnfoldTensor")
def unfold(x: Tensor, *, size: int, dim: int = -1, step: int = 1) -> Tensor:
    axis = arguments.axis_index("UnfoldTensor", dim, x.ndim)
    length, stride = x.shape[axis], x.strides[axis]
    if step < 1 or not 0 < size <= length:
        raise ValueError(f"an axis of {length} has no slices of {size} in steps of {step}")
    shape, strides = [*x.shape, size], [*x.strides, stride]
    shape[axis], strides[axis] = (length - size) // step + 1, minimum(step, length) * stride
    return x.strided(tuple(shape), tuple(strides))


@operator("com.microsoft.ConvTransposeWithDynamicPads", types=NEURAL, forwards_to=windows_of)
def conv_transpose_with_pads(
    x: Tensor,
    weights: Tensor,
    widths: Ints | None = None,
    bias: Tensor | None = None,
    *,
    group: int = 1,
    output_padding: Ints | None = None,
    **geometry: Any,
) -> Tensor:
    geometry |= {"pads": widths} if widths else {}
    return transposed.conv_transpose(x, weights, bias, group=group, output_padding=output_padding, **geometry)


@operator("com.microsoft.ExpandDims")
def expand_dims(x: Tensor, axis: int) -> Tensor:
    return shapes.unsqueeze(x, [axis])


@operator("com.microsoft.Range", types=NUMBERS)
def arange(start: Number, limit: Number, delta: Number | None = None) -> Tensor:
    return movement.arange(start, limit, delta or Number(1, start.dtype))


@operator("com.microsoft.MatMulInteger16", types=[S16], result=S32)
def matmul_of_int16(a: Tensor, b: Tensor) -> Tensor:
    arithmetic.require_one_type(a, b)
    return linear.matmul(memory.cast(a, S32), memory.cast(b, S32))


@operator("com.microsoft.CDist", types=FLOATS)
def distances(a: Tensor, b: Tensor, *, metric: Literal["sqeuclidean", "euclidean"] = "sqeuclidean") -> Tensor:
    if a.ndim != 2 or b.ndim != 2:
        raise ValueError("both inputs must be matrices")
    lengths = arithmetic.add(reductions.sum_of_squares(a, [1]), reductions.sum_of_squares(b, [1], keepdims=0))
    squares = arithmetic.maximum(linear.gemm(a, b, lengths, alpha=-2, transB=1), number(0, a))
    return arithmetic.sqrt(squares) if metric == "euclidean" else squares


@operator("com.microsoft.Inverse", types=FLOATS)
def inverse(x: Tensor) -> Tensor:
    """Gauss-Jordan elimination with partial pivoting, in float64."""
    if x.ndim < 2 or x.shape[-1] != x.shape[-2] or x.shape[-1] > _MOST_INVERTED_ROWS:
        raise ValueError(f"the input must be square matrices of at most {_MOST_INVERTED_ROWS} rows")
    side = int(x.shape[-1])
    numbers = memory.sequence(0, 1, side, S64)[:, None]
    identity = Tensor.constant(np.eye(side)).broadcast_to(x.shape)
    rows = arrangement.concat([memory.cast(x, FP64), identity], -1)
    for done in range(side):  # Each turn drops the column that it clears.
        here = number(done, numbers)
        best = add(reductions.argmax(arithmetic.absolute(rows[..., done:, :1]), axis=-2), here)
        pivot = takes.take_along_axis(rows, best, -2)
        pivot = arithmetic.divide(pivot[..., 1:], pivot[..., :1])
        rows = where(arithmetic.equal(numbers, best), rows[..., done : done + 1, :], rows)
        rows = where(
            arithmetic.equal(numbers, here), pivot, subtract(rows[..., 1:], multiply(rows[..., :1], pivot))
        )
    return memory.cast(rows, x.dtype)


def _between(low: Tensor, high: Tensor, share: Tensor) -> Tensor:
    return add(low, multiply(subtract(high, low), share))


def _crop_positions(ends: Tensor, count: int, length: int) -> tuple[Tensor, Tensor]:
    """Of (boxes, count): pixels along one axis, with 0 for those outside the image, and which are inside."""
    start, end, last = ends[:, :1], ends[:, 1:], memory.sequence(length - 1, 0, 1, FP32)
    if count == 1:
        at = multiply(multiply(add(start, end), number(0.5, ends)), last)
    else:
        step = arithmetic.divide(multiply(subtract(end, start), last), number(count - 1, ends))
        at = add(multiply(start, last), multiply(memory.sequence(0, 1, count - 1, FP32), step))
        at = arrangement.concat([at, multiply(end, last)], 1)  # Rounding must not push the end outside.
    is_inside = arithmetic.equal(at, arithmetic.clip(at, number(0, at), last))
    return where(is_inside, at, number(0, at)), is_inside


@operator("com.microsoft.CropAndResize", types=[FP32])
def crop_and_resize(
    x: Tensor,
    boxes: Tensor,
    images: Tensor,
    size: Ints,
    *,
    extrapolation_value: float = 0.0,
    mode: Literal["bilinear", "nearest"] = "bilinear",
) -> Tensor:
    """TensorFlow's. A box is (y1, x1, y2, x2), from 0 to 1 across the centres of the corner pixels."""
    if (
        x.ndim != 4
        or images.ndim != 1
        or boxes.shape != (*images.shape, 4)
        or len(size) != 2
        or min(size) < 1
    ):
        raise ValueError("the inputs must be (N, C, H, W), (boxes, 4), (boxes,) and two positive sizes")
    ys, in_rows = (t[:, :, None, None] for t in _crop_positions(boxes[:, 0::2], size[0], x.shape[2]))
    xs, in_columns = (t[:, None, :, None] for t in _crop_positions(boxes[:, 1::2], size[1], x.shape[3]))

    def pixels(row: Tensor, column: Tensor) -> Tensor:
        places = images[:, None, None, None], row, column
        parts = [memory.cast(t, S64).broadcast_to((images.size, *size, 1)) for t in places]
        return indexing.gather_nd(x.moveaxis(1, -1), arrangement.concat(parts, -1))

    def along(at: Tensor, read: Callable[[Tensor], Tensor]) -> Tensor:
        if mode == "nearest":
            return read(add(at, number(0.5, at)))
        low = arithmetic.floor(at)
        return _between(read(low), read(arithmetic.ceil(at)), subtract(at, low))

    y = along(ys, lambda row: along(xs, lambda column: pixels(row, column)))
    return where(arithmetic.logical_and(in_rows, in_columns), y, number(extrapolation_value, y)).moveaxis(
        -1, 1
    )


@operator("com.microsoft.MatMulBnb4", types=NEURAL)
def bitsandbytes_matmul(
    a: Tensor,
    b: Tensor,
    absmax: Tensor,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: Flag,
    training_mode: Flag = 0,
    transB: Literal[1] = 1,
) -> None:
    """Only a schema: it is spelled out as a MatMul of the weights below."""


@operator("acl.BitsAndBytes", result=1)
def bitsandbytes_weights(
    packed: Tensor, scales: Tensor, *, K: int, N: int, block_size: int, quant_type: Flag
) -> Tensor:
    """Of (K, N). The file has them transposed, the first of each pair in the high bits."""
    count = K * N
    if min(K, N, block_size) < 1 or packed.dtype != U8:
        raise ValueError("K, N and block_size must be positive, and the weights uint8")
    if (packed.size, scales.size) != (-(-count // 2), -(-count // block_size)):
        raise ValueError(f"the weights and scales do not fit {N} rows of {K} in blocks of {block_size}")
    pairs = narrow.unpack(memory.reshape(packed, (packed.size,)), bits=4, dtype=U8, shape=[packed.size, 2])
    codes = memory.cast(memory.reshape(pairs[:, ::-1], (2 * packed.size,)), S64)[:count]
    values = takes.take(Tensor.constant(np.array(_CODES[quant_type], FP32)), codes, 0)
    spread = memory.reshape(scales, (scales.size, 1)).broadcast_to((scales.size, block_size))
    factors = memory.cast(memory.reshape(spread, (spread.size,))[:count], FP32)
    return memory.cast(arithmetic.multiply(values, factors), scales.dtype).view(N, K).transpose(1, 0)
