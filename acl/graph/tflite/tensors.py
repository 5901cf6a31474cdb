"""What a file says of a tensor: its type, its quantization and its data."""

from __future__ import annotations

import math

import numpy as np

from acl.core.dtypes import S8, S16, U8, Array, DType
from acl.graph import limits
from acl.graph.errors import ModelError, Unsupported
from acl.graph.files import Blob
from acl.graph.spec import TensorSpec
from acl.graph.tflite.tables import Sparsity, Subgraph, TensorEntry

_PLAIN_TYPES = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool".split()  # noqa: SIM905
_DYNAMIC = {"CONV_2D", "EMBEDDING_LOOKUP", "FULLY_CONNECTED", "LSTM", "RNN", "SVDF"}
_DYNAMIC |= {"BIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN"}


def dtype_of(tensor: TensorEntry) -> DType:
    """4-bit weights are widened as they are read."""
    if tensor.has_other_quantization:
        raise Unsupported("quantization by blocks, or of a custom kind, is not supported")
    if tensor.type == "int4" and tensor.place:
        return S8
    if tensor.type not in _PLAIN_TYPES:
        raise Unsupported(f"the type {tensor.type} is not supported")
    return np.dtype(tensor.type)


def is_quantized(tensor: TensorEntry) -> bool:
    """Converters also leave scales on floats and on indices, where they mean nothing."""
    return bool(tensor.scale.size and tensor.scale.any()) and dtype_of(tensor) in (S8, U8, S16)


def zero_point_of(tensor: TensorEntry) -> Array:
    """In the tensor's type, and with the shape of its scale."""
    given = tensor.zero_point if tensor.zero_point.size else np.zeros(1, int)
    zero_point = given.astype(dtype_of(tensor))
    if given.size not in (1, tensor.scale.size) or (zero_point != given).any():
        raise ModelError(f"the zero point of {tensor.name!r} does not fit its type and its scale")
    return np.broadcast_to(zero_point, tensor.scale.shape).copy()


def zero_of(tensor: TensorEntry) -> Array:
    """What stands for zero in it."""
    return zero_point_of(tensor).reshape(()) if is_quantized(tensor) else np.zeros((), dtype_of(tensor))


def spec_of(name: str, tensor: TensorEntry, may_lack_rank: bool = False) -> TensorSpec:
    shape = None if may_lack_rank and not tensor.has_rank else tensor.signature
    if not is_quantized(tensor) or tensor.scale.size > 1:
        return TensorSpec(name, dtype_of(tensor), shape)
    return TensorSpec(name, dtype_of(tensor), shape, tensor.scale.item(), zero_point_of(tensor).item())


def sign_old_weights(subgraph: Subgraph) -> None:
    """Before the schema had int8, dynamic-range weights were signed bytes under the name of uint8."""
    for entry in subgraph.operators:
        if entry.kind in _DYNAMIC and all(subgraph.tensors[i].type == "float32" for i in entry.outputs):
            for index in entry.inputs[1:]:
                if index >= 0 and (tensor := subgraph.tensors[index]).type == "uint8" and tensor.place:
                    subgraph.tensors[index] = tensor._replace(type="int8", zero_point=np.zeros(1, int))


def _dense(values: Array, shape: tuple[int, ...], sparsity: Sparsity) -> Array:
    """The levels walk the axes of a grid of blocks and then those of a block, in the given order."""
    order, blocked, levels = sparsity
    if sorted(order) != [*range(len(shape) + len(blocked))] or len(levels) != len(order):
        raise ValueError
    blocks = [levels[order.index(len(shape) + index)].size for index in range(len(blocked))]
    grid = list(shape)
    for axis, block in zip(blocked, blocks, strict=True):
        if block < 1 or axis < 0 or grid[axis] % block:
            raise ValueError
        grid[axis] //= block
    sizes = [(grid + blocks)[axis] for axis in order]
    places = np.zeros(1, np.int64)
    for size, (_, segments, indices) in zip(sizes, levels, strict=True):
        if segments is None or indices is None:
            places = (places[:, None] * size + np.arange(size)).reshape(-1)
            continue
        is_within = not indices.size or 0 <= indices.min() <= indices.max() < size
        counts = np.diff(segments)
        if not is_within or segments[0] or segments[-1] != indices.size or counts.shape != places.shape:
            raise ValueError
        places = np.repeat(places, counts) * size + indices
        if places.size > math.prod(shape):
            raise ValueError
    if places.size != values.size:
        raise ValueError
    walked = np.zeros(math.prod(shape), values.dtype)
    walked[places] = values
    # Each axis of the grid is followed by its part of the block.
    wanted = sorted(range(len(order)), key=lambda axis: [*range(len(shape)), *blocked][axis])
    return walked.reshape(sizes).transpose([order.index(axis) for axis in wanted]).reshape(shape)


def _from_nibbles(data: Array, count: int) -> Array:
    if data.size != (count + 1) // 2:
        raise ValueError
    return (np.stack([data << 4, data], -1).view(S8) >> 4).reshape(-1)[:count]


def array_of(tensor: TensorEntry, blob: Blob) -> Array:
    dtype, count = dtype_of(tensor), math.prod(tensor.shape)
    data = blob.view(*tensor.place or (0, 0))
    if tensor.sparsity:
        limits.check_bytes("a sparse weight", count * np.dtype(np.int64).itemsize, limits.FOLDED_BYTES)
    try:
        if min(tensor.shape, default=0) < 0:
            raise ValueError
        values = _from_nibbles(data, count) if tensor.type == "int4" else data.view(dtype)
        return (
            _dense(values, tensor.shape, tensor.sparsity) if tensor.sparsity else values.reshape(tensor.shape)
        )
    except (ValueError, IndexError):
        fault = (
            "has wrong indices" if tensor.sparsity else f"does not fill its shape {tensor.shape} of {dtype}"
        )
        raise ModelError(f"the data of {tensor.name!r} {fault}") from None
