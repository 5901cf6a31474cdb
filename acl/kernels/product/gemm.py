"""Matrix multiplication, and convolution on the same tiles."""

from __future__ import annotations

import math
from typing import Any

from acl.core import arguments, dtypes
from acl.core.cpu import cpu_info
from acl.core.dtypes import FP32
from acl.core.pack import Slot
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import maximum, select
from acl.core.tensor_info import (
    Shape,
    TensorInfo,
    broadcast_shapes,
    broadcast_strides,
    is_dense_from,
    reshaped_strides,
)
from acl.core.window import Window
from acl.kernels.elementwise.activation import ActivationLike
from acl.kernels.elementwise.casts import cast_rows
from acl.kernels.image.sliding import Banding, Image, Slide, as_one_row, channels_last, sliding_params
from acl.kernels.movement.copy import copy_row
from acl.kernels.product._loops import GemmLoop
from acl.kernels.product.epilogue import FusedActivation
from acl.kernels.product.tiles import (
    blocking,
    narrowed,
    padding_zeros,
    panel_width,
    streaming_tile,
    tile_for,
    tiles_at_once,
    transposed_bytes,
)
from acl.kernels.squash import dims, squash
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots
from acl.runtime.scheduling.splitting import Sharing

# Below this many cycles, threads that each pack the same panel of b gain nothing. Measured on Zen 3.
_LEAST_SHARED_PACKING = 110_000
# Beside so many rows, packing b hardly counts.
_MANY_ROWS = 256
# Starting and storing a tile takes as long as so many steps of depth. Measured on Ice Lake.
_TILE_STEPS = 12
# A narrower tile waits for its loads, and takes as long as one of so many vectors.
_LEAST_VECTORS = 2
# What it costs a part to bring in its operands, in rows or columns of multiply-adds. Measured on
# Zen 3 as the time to pack or fetch an element over that of a multiply-add.
_PACK_COST, _FETCH_B_COST, _FETCH_A_COST = 10, 3, 2
# Up to this depth a product is bound by its stores, and threads that write parts of the same rows take cache
# lines from each other. That is counted with the cost of a's rows. Measured on Ice Lake.
_SHALLOW, _SHARED_ROW_COST = 48, 100

_NO_IMAGE = sliding_params((Slide(1, 1), Slide(1, 1)), image=Image(0, 0, 0, 0))
_PLAIN_PRODUCT = {"is_convolution": False, "alpha": 1, "beta": 1, **_NO_IMAGE}


class Problem(Record):
    """Each operand's strides are over (batch..., rows, columns); b's row is a step of the depth."""

    shape: Shape
    taps: int
    depth: int
    a: Shape
    b: Shape
    bias: Shape
    addend: Shape
    c: Shape


class TiledKernel(NativeKernel, GemmLoop):
    _is_float_product = True
    _may_overwrite = Slot.SRC_3

    def _multiply(
        self,
        tile: Row,
        problem: Problem,
        infos: tuple[TensorInfo, TensorInfo, TensorInfo | None, TensorInfo | None],
        dst: TensorInfo,
        is_packed: bool,
        activation: ActivationLike,
        may_stream: bool,
        **params: Any,
    ) -> None:
        (*batch, rows, columns), (a, b, bias, addend) = problem.shape, infos
        size, width = dst.dtype.itemsize, panel_width(tile, dst.dtype)
        if dst.size and columns > 1 and (problem.c[-1] != size or (addend and problem.addend[-1] != size)):
            raise UnsupportedStrides("gemm: the rows of the destination and of c must be contiguous")
        operands, steps = problem[3:], problem.taps * problem.depth
        if may_stream and tile.dtype == "fp32":
            tile = streaming_tile("fp32", steps, columns, rows) or tile
        axes = squash(tuple(batch), [strides[:-2] for strides in operands])
        blocks = blocking(
            cpu_info(), tile, dst.dtype, columns, problem.taps, problem.depth, 0 if is_packed else rows, width
        )
        fused = FusedActivation.of(activation)
        if rows == 1 and is_packed and b.dtype == dst.dtype:
            # No other row will use a block of b, and the tile reads several panels at once.
            blocks = blocks._replace(block_columns=maximum(columns, 1))
        elif is_packed and b.dtype == FP32 and not (tile.is_streaming or fused.row):
            blocks = narrowed(cpu_info(), tile, blocks, rows * problem.depth * size)
        params = {**_PLAIN_PRODUCT, **params}
        for index, (name, strides) in enumerate(zip(Problem._fields[3:], operands, strict=True)):
            params[f"{name}_strides"] = dims(
                [strides[-1], strides[-2], *(axis.strides[index] for axis in axes)]
            )
        widens_b = b.dtype != dst.dtype and tile.dtype == "fp32"
        block_bytes = 0 if is_packed and not widens_b else math.prod(blocks) * size
        pack = cast_rows(b.dtype, FP32)[0] if widens_b else copy_row(dst.dtype)
        zeros = padding_zeros(blocks.block_depth + 1, dst.dtype) if params["is_convolution"] else None
        least = (
            0
            if is_packed or axes
            else select(rows > _MANY_ROWS, 0, select(columns > width, 0, _LEAST_SHARED_PACKING))
        )
        load_b = _FETCH_B_COST if is_packed else _PACK_COST
        load_a = select(steps > _SHALLOW, _FETCH_A_COST, _SHARED_ROW_COST)
        self._configure(
            {
                "taps": problem.taps,
                "depth": problem.depth,
                "element_size": size,
                "panel_width": width,
                "a_size": a.dtype.itemsize,
                "b_is_packed": is_packed,
                "is_one_panel": columns <= width,
                "widens_b": widens_b,
                **blocks._asdict(),
                "tiles_at_once": tiles_at_once(cpu_info(), tile, blocks),
                **fused.params,
                **params,
            },
            {"tile": tile, "pack": pack, "activation": fused.row},
            in_slots(dst, a=a, b=b, bias=bias, addend=addend) | {"zeros": zeros},
            Window([(0, columns, width), (0, rows, tile.tile_rows), *((0, axis.size, 1) for axis in axes)]),
            cycles=tile.cost
            * math.prod(batch)
            * (rows + load_b)
            * maximum(columns, _LEAST_VECTORS * tile.vector_bytes // size)
            * (steps + _TILE_STEPS)
            / 8
            + fused.cycles(dst.size),
            flops=2 * dst.size * steps,
            sharing=Sharing(least, load_b=load_b, load_a=load_a, block_columns=blocks.block_columns),
            scratch_bytes={
                "block": block_bytes,
                "transposed": transposed_bytes(tile, blocks.block_taps * blocks.block_depth),
                "pointers": 8 * (tile.tile_rows * blocks.block_taps + 8),
            },
        )


def _matrix_strides(b: TensorInfo, batch: Shape, is_packed: bool) -> Shape:
    """A packed matrix is (..., panels, depth, panel width)."""
    if not is_packed:
        return broadcast_strides(b, batch + b.shape[-2:])[:-2] + b.strides[-2:]
    return (*broadcast_strides(b, batch + b.shape[-3:])[:-3], b.shape[-1] * b.dtype.itemsize, b.strides[-3])


class CpuGemmKernel(TiledKernel):
    """`activation(alpha * (a @ b + bias) + beta * c)`, with broadcasting over the batch axes.

    `configure(a, b, dst=None, *, bias=None, c=None, alpha=1.0, beta=1.0, activation=None, ukernel=None)`.
    The bias is SRC_2 and c is SRC_3. The rows of a, c and the destination must be contiguous.

    Examples:
        >>> a, b = acl.TensorInfo((4, 8), np.float32), acl.TensorInfo((8, 5), np.float32)
        >>> acl.kernels.CpuGemmKernel.configure(a, b).dst.shape
        (4, 5)
    """

    def __init__(
        self,
        a: TensorInfo,
        b: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        bias: TensorInfo | None = None,
        c: TensorInfo | None = None,
        alpha: float = 1.0,
        beta: float = 1.0,
        activation: ActivationLike = None,
        ukernel: str | None = None,
        _packed_columns: int | None = None,
        _half_tile: Row | None = None,
    ) -> None:
        given = [a, b, *(info for info in (bias, c) if info is not None)]
        self._require_infos(*given)
        alpha, beta = arguments.real("gemm", "alpha", alpha), arguments.real("gemm", "beta", beta)
        is_plain = len(given) == 2 and alpha == 1 and activation is None
        dtype = FP32 if _half_tile else a.dtype
        dtypes.require("gemm", dtype, [t for t in dtypes.ALL if t != dtypes.FP16] if is_plain else [FP32])
        for info in given[2 if _half_tile else 0 :]:
            dtypes.require(f"gemm on {dtype}", info.dtype, [dtype])
        b_shape = b.shape if _packed_columns is None else (*b.shape[:-3], b.shape[-2], _packed_columns)
        if min(a.ndim, len(b_shape)) < 2 or a.shape[-1] != b_shape[-2]:
            raise ValueError(
                f"gemm: expected shapes (..., M, K) and (..., K, N), not {a.shape} and {b_shape}"
            )
        batch = broadcast_shapes("gemm", a.shape[:-2], b_shape[:-2])
        shape = (*batch, a.shape[-2], b_shape[-1])
        dst = self._destination("gemm", dst, shape, dtype)
        if bias is not None and bias.shape != shape[-1:]:
            raise ValueError(f"gemm: the bias must have shape {shape[-1:]}, not {bias.shape}")
        if c is not None and broadcast_shapes("gemm", c.shape, shape) != shape:
            raise ValueError(f"gemm: c of shape {c.shape} must broadcast to the result's {shape}")
        c = c if beta else None
        if not all(is_dense_from(info, -1) for info in (a, bias) if info is not None):
            raise UnsupportedStrides("gemm: the rows of a, and the bias, must be contiguous")
        absent = (0,) * len(shape)
        problem = Problem(
            shape,
            1,
            a.shape[-1],
            broadcast_strides(a, batch + a.shape[-2:]),
            _matrix_strides(b, batch, _packed_columns is not None),
            absent,
            absent if c is None else broadcast_strides(c, shape),
            dst.strides,
        )
        tile, is_packed = _half_tile or tile_for(dtype, ukernel), _packed_columns is not None
        width = panel_width(tile, dtype)
        if b.shape[-1] == width and b.dtype == dtype and is_dense_from(b, -2):
            is_packed = True  # Such a matrix is one panel already.
        self._multiply(
            tile,
            problem,
            (a, b, bias, c),
            dst,
            is_packed,
            activation,
            ukernel is None,
            alpha=alpha,
            beta=beta,
        )


class CpuConv2dKernel(TiledKernel):
    """NHWC images times a matrix of (groups, taps * channels per group, outputs per group)."""

    def __init__(
        self,
        src: TensorInfo,
        weights: TensorInfo,
        dst: TensorInfo | None = None,
        *,
        bias: TensorInfo | None,
        addend: TensorInfo | None,
        slides: tuple[Slide, Slide],
        activation: ActivationLike,
        packed_columns: int | None,
        half_tile: Row | None = None,
    ) -> None:
        sizes, strides = channels_last("conv2d", src, "NHWC")
        v, h = slides
        self._banding = Banding(sizes.image, v, h.output)
        groups, size = weights.shape[0], src.dtype.itemsize
        columns = weights.shape[-1] if packed_columns is None else packed_columns
        rows, depth = sizes.image * v.output * h.output, sizes.channel // groups
        dst = self._destination("conv2d", dst, (sizes.image, v.output, h.output, groups * columns), FP32)

        def by_group(info: TensorInfo) -> Shape:
            found = reshaped_strides(info, (rows, groups, columns))
            if found is None:
                raise UnsupportedStrides("conv2d: the pixels of the destination must be evenly spaced")
            return found[1], found[0], found[2]

        as_matrix = as_one_row(src, slides)
        problem = Problem(
            (groups, rows, columns),
            v.kernel * h.kernel,
            depth,
            (depth * size, as_matrix[0] if as_matrix else 0, size),
            _matrix_strides(weights, (groups,), packed_columns is not None),
            (columns * FP32.itemsize, 0, FP32.itemsize),
            (0, 0, 0) if addend is None else by_group(addend),
            by_group(dst),
        )
        self._multiply(
            half_tile or tile_for(FP32),
            problem,
            (src, weights, bias, addend),
            dst,
            packed_columns is not None,
            activation,
            may_stream=True,
            is_convolution=as_matrix is None,
            **sliding_params(slides, image=strides),
        )
