"""Products and gathers on weights that are quantized in blocks."""

import math
from typing import Literal, TypeAlias

import numpy as np

from acl.core import arguments
from acl.core.dtypes import NEURAL, S8, S64, U8
from acl.core.tensor_info import Shape
from acl.graph.ir import Node
from acl.graph.lowerings import linear
from acl.graph.lowerings.arithmetic import number
from acl.graph.lowerings.indexing import this_node
from acl.graph.lowerings.narrow import unpack
from acl.graph.lowerings.quantization import dequantize_linear
from acl.graph.schema import Flag, Packing, operator
from acl.kernels.elementwise.activation import Activation
from acl.kernels.product._loops import SHORTEST_BLOCK
from acl.kernels.product.block_panels import BlockLayout, Source
from acl.ops import elementwise
from acl.ops.layers.block_weights import Blocks, BlockWeights
from acl.ops.layers.dense import Dense
from acl.ops.movement import indexing, memory
from acl.plan.tensor import Tensor

Bits: TypeAlias = Literal[2, 4, 8]
INT8_ACCURACY = 4


def block_layer(
    *inputs: Tensor | None,
    layouts: tuple[BlockLayout, ...],
    rounds_rows: bool,
    activation: Activation | None = None,
) -> Dense:
    """From each part's scales, bias, values and zero points in turn. The scales are (blocks, columns)."""
    parts, biases = [], inputs[1::4]
    for index, layout in enumerate(layouts):
        scales, _, values, zero_points = inputs[4 * index : 4 * index + 4]
        assert scales is not None and values is not None
        parts.append(Blocks(layout, values, scales.transpose(1, 0), zero_points))
    weights, bias = BlockWeights(parts, rounds_rows), biases[0]
    if len(parts) > 1 and any(biases):
        bias = linear.joined_bias(biases, [part.scales.shape[0] for part in parts], weights.dtype)
    return Dense(weights, bias, activation, weights.dtype)


operator("acl.BlockDense", packing=Packing(block_layer, slice(1, 5)))(linear.dense)
operator("acl.JoinedBlockDense", packing=Packing(block_layer, slice(1, None)))(linear.dense)


@operator("acl.BlockGather", result=1, packing=Packing(block_layer, slice(1, 5)))
def block_gather(indices: Tensor, *, layer: Dense, refuses_strays: Flag) -> Tensor:
    """Rows of the layer's weights. An index that is out of range is an error, or else gives zeros."""
    assert isinstance(layer.packed, BlockWeights)
    wide, verdict = indexing.checked_indices(this_node("Gather"), indices, layer.outputs)
    return memory.cast(layer.packed.gather(wide, verdict if refuses_strays else None), layer.packed.dtype)


def _require_size(name: str, x: Tensor, shape: Shape) -> None:
    """Older files hold these flat."""
    if x.size != math.prod(shape) or (x.ndim == len(shape) and x.shape != shape):
        raise ValueError(f"{name} must have shape {shape}, not {x.shape}")


def nbits_layout(
    b: Tensor, scales: Tensor, zero_points: Tensor | None, depth: int, columns: int, bits: int, block: int
) -> BlockLayout:
    """Checks the weights of a MatMulNBits."""
    if block < SHORTEST_BLOCK or block.bit_count() != 1:
        raise ValueError(f"block_size must be a power of two from {SHORTEST_BLOCK}, not {block}")
    if min(depth, columns) < 1:
        raise ValueError(f"K and N must be positive, not {depth} and {columns}")
    if b.dtype != U8 or scales.dtype not in NEURAL:
        raise TypeError(f"B must be uint8 and the scales floats, not {b.dtype} and {scales.dtype}")
    blocks = -(-depth // block)
    _require_size("B", b, (columns, blocks, block * bits // 8))
    _require_size("the scales", scales, (columns, blocks))
    layout = BlockLayout(depth, bits, block, Source(bits, blocks * block, 1))
    if zero_points is None:
        return layout
    if zero_points.dtype not in (U8, scales.dtype):
        raise TypeError(f"the zero points must be uint8 or {scales.dtype}, not {zero_points.dtype}")
    row = -(-blocks * bits // 8) if zero_points.dtype == U8 else blocks
    _require_size("the zero points", zero_points, (columns, row))
    return layout._replace(
        zero_points=Source(bits, row * 8 // bits, 1) if zero_points.dtype == U8 else Source(32)
    )


def _has_groups(node: Node) -> str | None:
    return "the input 'g_idx' is not supported" if node.input(4) else None


@operator("com.microsoft.MatMulNBits", types=NEURAL, check=_has_groups)
def matmul_n_bits(
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    zero_points: Tensor | None = None,
    g_idx: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: Bits = 4,
    accuracy_level: Literal[0, 1, 2, 3, 4] = 0,
    weight_prepacked: Literal[0] = 0,
) -> Tensor:
    """This packs the weights in every run. A pass makes a layer of constant ones."""
    layout = nbits_layout(b, scales, zero_points, K, N, bits, block_size)
    scales = memory.reshape(scales, (N, scales.size // N))
    if zero_points and zero_points.dtype != U8:
        zero_points = memory.reshape(zero_points, scales.shape)
    inputs = scales.transpose(1, 0), bias, b, zero_points
    layer = block_layer(*inputs, layouts=(layout,), rounds_rows=accuracy_level == INT8_ACCURACY)
    return linear.dense(a, layer=layer)


@operator("acl.GatherNarrow", types=(S8, U8), result=2)
def gather_narrow(
    data: Tensor,
    indices: Tensor,
    scales: Tensor,
    zero_points: Tensor | None = None,
    *,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
    bits: Bits = 4,
) -> Tensor:
    """GatherBlockQuantized on int4 or uint4, along any axes. A pass takes the rows of a table."""
    name = this_node("GatherBlockQuantized")
    axis, along = (arguments.axis_index(name, given, data.ndim) for given in (gather_axis, quantize_axis))
    if block_size < 1 or scales.dtype not in NEURAL:
        raise ValueError(
            f"block_size must be positive and the scales floats, not {block_size} and {scales.dtype}"
        )
    table = dequantize_linear(data, scales, zero_points, axis=along, block_size=block_size)
    if all(x.is_constant for x in (data, scales, zero_points) if x):
        table = memory.frozen(table)
    wide, length = indexing.checked_indices(name, indices, data.shape[axis])[0], data.shape[axis]
    inside = elementwise.clip(wide, memory.scalar(-length, S64), memory.scalar(length - 1, S64))
    rows, is_inside = indexing.take(table, inside, axis, name), elementwise.compare("equal", wide, inside)
    return elementwise.where(is_inside[(..., *[None] * (data.ndim - 1 - axis))], rows, number(0, rows))


def _unpacked(x: Tensor, bits: int) -> Tensor:
    if bits == 8:
        return x
    flat = memory.contiguous(memory.reshape(x, (x.size,)))
    return unpack(flat, bits=bits, dtype=U8, shape=(*x.shape[:-1], x.shape[-1] * 8 // bits))


@operator("com.microsoft.GatherBlockQuantized", types=(S8, U8), result=2)
def gather_block_quantized(
    data: Tensor,
    indices: Tensor,
    scales: Tensor,
    zero_points: Tensor | None = None,
    *,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
    bits: Bits = 4,
) -> Tensor:
    """On bytes, which hold several values each along the last axis."""
    if data.dtype != U8 or not data.ndim or scales.ndim != data.ndim:
        raise ValueError("the data must be uint8, int4 or uint4, with as many axes as the scales")
    if zero_points is None:
        zero_points = Tensor.constant(np.array(1 << bits - 1, U8))
    elif zero_points.dtype != U8 or zero_points.shape != (
        *scales.shape[:-1],
        -(-scales.shape[-1] * bits // 8),
    ):
        raise ValueError(
            f"the zero points must be uint8, packed as the data is, for scales of {scales.shape}"
        )
    else:
        zero_points = _unpacked(zero_points, bits)[..., : scales.shape[-1]]
    return gather_narrow(
        _unpacked(data, bits),
        indices,
        scales,
        zero_points,
        block_size=block_size,
        gather_axis=gather_axis,
        quantize_axis=quantize_axis,
    )
