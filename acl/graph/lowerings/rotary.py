"""Rotary position embedding: as a pass finds it, as ONNX defines it, and as onnxruntime does."""

from typing import Literal

import numpy as np

from acl.core.dtypes import FP32, NEURAL, S64
from acl.core.tensor_info import broadcast_shapes
from acl.graph.ir import Node
from acl.graph.lowerings import arithmetic, movement, shapes
from acl.graph.schema import Flag, Ints, operator
from acl.kernels.elementwise.rotary import CpuRotaryKernel
from acl.ops.movement import indexing, memory
from acl.plan.tensor import Tensor, emit


@operator("acl.Rotary")
def rotate(x: Tensor, cos: Tensor, sin: Tensor, upper: Tensor, lower: Tensor, *, axis: int) -> Tensor:
    """`x * cos + concat(-upper, lower) * sin`, spelled out unless the parts are halves of x's last axis."""
    operands = x, cos, sin, upper, lower
    if (
        all(operand.dtype == FP32 and operand.ndim for operand in operands)
        and axis in (-1, x.ndim - 1)
        and upper.shape == lower.shape
        and x.shape == (*upper.shape[:-1], 2 * upper.shape[-1])
        and x.shape[-1] == cos.shape[-1] == sin.shape[-1]
        and x.shape == broadcast_shapes("Mul", x.shape, cos.shape, sin.shape)
    ):
        rows = [memory.contiguous(operand, -1) for operand in operands]
        return emit(CpuRotaryKernel.configure(*(operand.info for operand in rows)), *rows)
    turned = movement.concat(arithmetic.negative(upper), lower, axis=axis)
    return arithmetic.add(arithmetic.multiply(x, cos), arithmetic.multiply(turned, sin))


def _pairs_apart(x: Tensor) -> Tensor:
    """A view with the first of each pair of neighbours in one row, and the second in the next."""
    return x.view(*x.shape[:-1], x.shape[-1] // 2, 2).moveaxis(-1, -2)


def rotate_into(dst: Tensor, x: Tensor, cos: Tensor, sin: Tensor, is_interleaved: bool) -> None:
    """The tables broadcast, with an angle for each pair of a row's first elements. The rest are copied."""
    arithmetic.require_one_type(x, cos, sin)
    half = cos.shape[-1]
    if (
        cos.shape != sin.shape
        or 2 * half > x.shape[-1]
        or broadcast_shapes("rotary", x.shape[:-1], cos.shape[:-1]) != x.shape[:-1]
    ):
        raise ValueError(f"angles of shapes {cos.shape} and {sin.shape} do not fit heads of shape {x.shape}")
    if 2 * half < x.shape[-1]:
        memory.copy(x[..., 2 * half :], dst[..., 2 * half :])
        x, dst = x[..., : 2 * half], dst[..., : 2 * half]
    if is_interleaved:
        x = memory.reshape(_pairs_apart(x), x.shape)
    x, cos, sin = (memory.contiguous(memory.widened(operand), -1) for operand in (x, cos, sin))
    rows = x, cos, sin, x[..., half:], x[..., :half]
    target = dst if dst.dtype == FP32 and not is_interleaved else Tensor.empty(x.shape, FP32)
    emit(CpuRotaryKernel.configure(*(row.info for row in rows), dst=target.info), *rows, dst=target)
    if is_interleaved:
        memory.cast_into(target.view(*x.shape[:-1], 2, half), _pairs_apart(dst))
    elif target is not dst:
        memory.cast_into(target, dst)


def _embedded(x: Tensor, cos: Tensor, sin: Tensor, heads: int, width: int, is_interleaved: bool) -> Tensor:
    """The angles have the axes (batch, tokens, pairs). A width of 0 is that of a head."""
    if cos.ndim != 3 or sin.ndim != 3:
        raise ValueError("the tables must have 2 axes with positions, which have 2 too, and otherwise 3")
    if x.ndim != 4 and (x.ndim != 3 or heads <= 0 or x.shape[2] % heads):
        raise ValueError("the input must have 4 axes, or 3 and a number of heads that divides the last")
    result = Tensor.empty(x.shape, x.dtype)
    source, dst = (
        y if y.ndim == 4 else shapes.reshape(y, [0, 0, heads, y.shape[2] // heads]).moveaxis(2, 1)
        for y in (x, result)
    )
    width = width or source.shape[3]
    if width % 2 or width < 0 or 2 * cos.shape[2] < width:
        raise ValueError(f"{width} elements of a head cannot be turned by {cos.shape[2]} angles")
    rotate_into(dst, source, cos[:, None, :, : width // 2], sin[:, None, :, : width // 2], is_interleaved)
    return result


@operator("RotaryEmbedding", types=NEURAL)
def rotary_embedding(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    *,
    interleaved: Flag = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    if positions is not None:
        cos, sin = (indexing.take(table, positions, 0, "RotaryEmbedding") for table in (cos, sin))
    return _embedded(x, cos, sin, num_heads, rotary_embedding_dim, bool(interleaved))


def following_positions(first: Tensor, count: int) -> Tensor:
    """(1, count), from the only element of `first` on."""
    return arithmetic.add(memory.reshape(memory.cast(first, S64), (1, 1)), memory.sequence(0, 1, count, S64))


def _scale_fault(node: Node) -> str | None:
    return None if node.attributes.get("scale", 1) == 1 else "a scale other than 1 is not supported"


@operator("com.microsoft.RotaryEmbedding", types=NEURAL, check=_scale_fault)
def microsoft_rotary_embedding(
    x: Tensor,
    positions: Tensor,
    cos: Tensor,
    sin: Tensor,
    *,
    interleaved: Flag = 0,
    is_packed_batching: Literal[0] = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> Tensor:
    """A lone position is that of the first token."""
    if x.ndim not in (3, 4) or cos.ndim != 2:
        raise ValueError("the input must have 3 or 4 axes, and the tables 2")
    if positions.ndim < 2 and positions.size == 1:
        positions = following_positions(positions, x.shape[-2])
    heads = num_heads or x.shape[-1] // (2 * cos.shape[1])
    return rotary_embedding(
        x,
        cos,
        sin,
        positions,
        interleaved=interleaved,
        num_heads=heads,
        rotary_embedding_dim=rotary_embedding_dim,
    )


@operator("com.microsoft.MRotaryEmbedding", types=NEURAL, check=_scale_fault)
def multimodal_rotary_embedding(
    x: Tensor,
    positions: Tensor,
    cos: Tensor,
    sin: Tensor,
    *,
    mrope_section: Ints,
    mrope_layout: Flag = 0,
    interleaved: Flag = 0,
    is_packed_batching: Literal[0] = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> Tensor:
    """A token has a time, a row and a column, and each angle follows one of them."""
    if x.ndim not in (3, 4) or cos.ndim != 2 or positions.ndim != 3 or positions.shape[0] != 3:
        raise ValueError(
            "the input must have 3 or 4 axes, the tables 2, and the positions be (3, batch, tokens)"
        )
    pairs = rotary_embedding_dim // 2 or cos.shape[1]
    if (
        len(mrope_section) != 3
        or min(mrope_section) < 0
        or sum(mrope_section) != pairs
        or pairs > cos.shape[1]
    ):
        raise ValueError(f"mrope_section must be three counts that add up to the tables' {pairs} angles")
    followed = np.repeat(np.arange(3), mrope_section)
    if mrope_layout:
        turns, kinds = np.divmod(np.arange(len(followed)), 3)
        followed = np.where(turns < np.take(mrope_section, kinds), kinds, 0)
    choice = Tensor.constant(followed.astype(S64)[None, None, None])
    cos, sin = (
        indexing.take_along_axis(
            indexing.take(table[:, :pairs], positions, 0, "MRotaryEmbedding"), choice, 0
        )[0]
        for table in (cos, sin)
    )
    return _embedded(x, cos, sin, num_heads, rotary_embedding_dim, bool(interleaved))
