"""Gathers and scatters. Negative indices count from the end, and any other out of range is an error."""

from __future__ import annotations

import math
from typing import get_args

from acl.core import arguments, dtypes
from acl.core.dtypes import FP16, FP32, FP64, S64, U8, U64, DType
from acl.core.options import ScatterReduction
from acl.core.tensor_info import Shape, broadcast_shapes
from acl.kernels.elementwise.quantized import CpuQuantizedMapKernel
from acl.kernels.movement.indexing import CpuCheckIndicesKernel, CpuGatherKernel, CpuScatterKernel
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.ops.promotion import Literal
from acl.plan.tensor import Tensor, emit

_REDUCTIONS = get_args(ScatterReduction)


def summing_type(dtype: DType) -> DType:
    """The type whose micro-kernels add and multiply this one. Integers of either sign wrap alike."""
    return U64 if dtype.kind != "f" else FP32 if dtype == FP16 else dtype


def ordering_type(dtype: DType) -> DType:
    """A type that holds every value of this one, and has micro-kernels that compare."""
    return dtype if dtype.itemsize == 8 or dtype == FP32 else FP32 if dtype.itemsize < 4 else FP64


def checked_indices(name: str, indices: Tensor, length: int, wraps: bool = True) -> tuple[Tensor, Tensor]:
    """The indices as int64, and the verdict that a gather or scatter waits for."""
    if isinstance(indices, Literal) and not indices.size:
        indices.adopt(S64)
    dtypes.require(f"{name} (for indices)", indices.dtype, (S64, *(t for t in dtypes.INTEGERS if t != S64)))
    wide, lowest = memory.cast(indices, S64), -length if wraps and indices.dtype.kind != "u" else 0
    distinct = memory.distinct(wide)
    return wide, emit(CpuCheckIndicesKernel.configure(name, distinct.info, lowest, length), distinct)


def _gather(name: str, x: Tensor, indices: Tensor, verdict: Tensor, axis: int, shape: Shape) -> Tensor:
    return emit(CpuGatherKernel.configure(name, x.info, indices.info, axis, shape), x, indices, verdict)


def take(
    x: Tensor, indices: Tensor, axis: int | None = None, name: str = "take", wraps: bool = True
) -> Tensor:
    """The axis is replaced by the axes of `indices`. None flattens `x`."""
    if axis is None:
        x, axis = memory.reshape(x, (x.size,)), 0
    axis = arguments.axis_index(name, axis, x.ndim)
    if x.ndim == 1 and indices.dtype == U8 and x.dtype.itemsize <= 4 and x.size > 255:
        # No index can be out of range, so none is widened or checked.
        operands = memory.contiguous(indices), memory.contiguous(x[:256])
        return emit(CpuQuantizedMapKernel.configure("lookup", [t.info for t in operands], x.dtype), *operands)
    indices, verdict = checked_indices(name, indices, x.shape[axis], wraps)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    flat = memory.reshape(indices, (indices.size, *(1 for _ in after)))
    taken = _gather(name, x, flat, verdict, axis, (*before, indices.size, *after))
    return taken.view(*before, *indices.shape, *after)


def _shape_along(name: str, x: Tensor, indices: Tensor, axis: int) -> Shape:
    if indices.ndim != x.ndim:
        raise ValueError(f"{name}: indices of shape {indices.shape} need as many axes as shape {x.shape}")
    return broadcast_shapes(name, (*x.shape[:axis], 1, *x.shape[axis + 1 :]), indices.shape)


def cropped_to(name: str, x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """`x` cut down to the sizes of `indices` beside the axis, where ONNX and PyTorch do not broadcast."""
    axis = arguments.axis_index(name, axis, x.ndim)
    if indices.ndim != x.ndim or any(indices.shape[d] > x.shape[d] for d in range(x.ndim) if d != axis):
        raise ValueError(f"{name}: indices of shape {indices.shape} must fit {x.shape} beside axis {axis}")
    return x[tuple(slice(None if d == axis else size) for d, size in enumerate(indices.shape))]


def take_along_axis(x: Tensor, indices: Tensor, axis: int = -1, name: str = "take_along_axis") -> Tensor:
    axis = arguments.axis_index(name, axis, x.ndim)
    shape = _shape_along(name, x, indices, axis)
    return _gather(name, x, *checked_indices(name, indices, x.shape[axis]), axis, shape)


def _flat_indices(name: str, indices: Tensor, sizes: Shape) -> Tensor:
    """Positions in C order, from the tuples along the last axis of `indices`."""
    if len(sizes) == 1:
        return indices[..., 0]
    flat = memory.scalar(0, S64).broadcast_to(indices.shape[:-1])
    for axis, size in enumerate(sizes):
        # Looking each up in a table of offsets checks its range and resolves a negative one.
        offsets = memory.sequence(0, math.prod(sizes[axis + 1 :]), size, S64)
        term = take(offsets, indices[..., axis], 0, name)
        flat = elementwise.apply("add", S64, flat, term) if axis else term
    return flat


def _tuple_length(name: str, x: Tensor, indices: Tensor, batch_dims: int) -> int:
    if not 0 <= batch_dims < indices.ndim or batch_dims + indices.shape[-1] > x.ndim:
        raise ValueError(
            f"{name}: indices of shape {indices.shape} with {batch_dims} batch axes cannot index {x.shape}"
        )
    return indices.shape[-1]


def gather_nd(x: Tensor, indices: Tensor, batch_dims: int = 0, name: str = "gather_nd") -> Tensor:
    """The last axis of `indices` holds tuples that index the axes of `x` after its batch axes."""
    end = batch_dims + _tuple_length(name, x, indices, batch_dims)
    sizes, after = x.shape[batch_dims:end], x.shape[end:]
    batch, picks = indices.shape[:batch_dims], indices.shape[batch_dims:-1]
    flat = memory.reshape(
        _flat_indices(name, indices, sizes), (*batch, math.prod(picks), *(1 for _ in after))
    )
    rows = memory.reshape(x, (*x.shape[:batch_dims], math.prod(sizes), *after))
    taken = take_along_axis(rows, flat, batch_dims, name)
    return taken.view(*taken.shape[:batch_dims], *picks, *after)


def scatter(
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    axis: int = -1,
    reduction: str | None = None,
    name: str = "scatter",
    crop: bool = False,
    wraps: bool = True,
) -> Tensor:
    """A copy of `x` with updates along an axis, in C order. `crop` is as in `cropped_to`.

    Negative indices are refused unless it `wraps`.
    """
    axis = arguments.axis_index(name, axis, x.ndim)
    op, dtype = "scatter", x.dtype
    if reduction is not None:
        op += "_" + arguments.choice(name, "reduction", reduction, _REDUCTIONS)
        dtype = (ordering_type if reduction in ("min", "max") else summing_type)(dtype)
    updates = _as_updates(name, updates, x.dtype)
    shape = _shape_along(name, cropped_to(name, x, indices, axis) if crop else x, indices, axis)
    grows = any(size > x.shape[d] for d, size in enumerate(shape) if d != axis)
    if grows or broadcast_shapes(name, shape, updates.shape) != shape:
        raise ValueError(
            f"{name}: indices {indices.shape} and updates {updates.shape} must broadcast to "
            f"shape {x.shape} beside axis {axis}"
        )
    indices, verdict = checked_indices(name, indices, x.shape[axis], wraps)
    updates = memory.cast(updates, dtype).broadcast_to(shape)
    result = Tensor.empty(x.shape, dtype)
    memory.cast_into(x, result)
    target = cropped_to(name, result, indices, axis) if crop else result
    kernel = CpuScatterKernel.configure(name, op, updates.info, indices.info, axis, target.info)
    emit(kernel, updates, indices, verdict, dst=target)
    return memory.cast(result, x.dtype)


def _as_updates(name: str, updates: Tensor, dtype: DType) -> Tensor:
    given = updates.dtype.kind if updates.size else "b"
    if "buif".index(given.replace("i", "u")) > "buif".index(dtype.kind):
        raise TypeError(f"{name}: {updates.dtype} updates do not fit {dtype}; convert with acl.cast")
    if isinstance(updates, Literal):
        updates.adopt(dtype)
    return memory.cast(updates, dtype)


def scatter_nd(
    x: Tensor, indices: Tensor, updates: Tensor, reduction: str | None = None, name: str = "scatter_nd"
) -> Tensor:
    """The last axis of `indices` holds tuples that index the leading axes of `x`."""
    count = _tuple_length(name, x, indices, 0)
    sizes, after, picks = x.shape[:count], x.shape[count:], math.prod(indices.shape[:-1])
    if updates.shape != (*indices.shape[:-1], *after):
        raise ValueError(
            f"{name}: updates must have shape {(*indices.shape[:-1], *after)}, not {updates.shape}"
        )
    flat = memory.reshape(_flat_indices(name, indices, sizes), (picks, *(1 for _ in after)))
    rows = memory.reshape(x, (math.prod(sizes), *after))
    return scatter(rows, flat, memory.reshape(updates, (picks, *after)), 0, reduction, name).view(*x.shape)
