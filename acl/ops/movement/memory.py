"""Copies and casts of symbolic tensors, and getting results to where they are wanted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from acl.core import lazy, sizes
from acl.core.dtypes import FP32, FP64, S64, U64, Array, DType, is_half
from acl.core.pack import Slot
from acl.core.tensor_info import Shape, TensorInfo, is_dense_from
from acl.kernels.elementwise.casts import cast_rows
from acl.kernels.elementwise.maps import CpuCastKernel
from acl.kernels.movement.copy import CpuCopyKernel, CpuReshapeKernel
from acl.kernels.movement.pad import element_array
from acl.plan.builder import build_plan, repetitions_of, steps_behind
from acl.plan.tensor import History, Storage, Tensor, emit, emit_all
from acl.runtime import slabs
from acl.runtime._engine import address_of
from acl.runtime.arrays import aligned_empty, view_at
from acl.runtime.native_kernel import CALLING_THREAD
from acl.runtime.scheduling import current
from acl.runtime.scheduling.built_in import OpenMPScheduler

if TYPE_CHECKING:
    from acl.kernels.movement import indexing
else:
    indexing = lazy.Module("acl.kernels.movement.indexing")

# From this size a constant is mostly page faults, which threads take in parallel.
_SHARED_CONSTANT_BYTES = 1 << 19


def as_pairs(x: Tensor) -> Tensor:
    """Complex numbers as floats, with one more axis for their two parts."""
    part = FP32 if x.dtype.itemsize == 8 else FP64
    info = TensorInfo((*x.shape, 2), part, (*x.strides, part.itemsize))
    return Tensor(info, x.storage, x.offset, x.history)


def as_complex(pairs: Tensor) -> Tensor:
    """Undoes `as_pairs`. The parts must be adjacent."""
    info = TensorInfo(pairs.shape[:-1], f"c{2 * pairs.dtype.itemsize}", pairs.strides[:-1])
    return Tensor(info, pairs.storage, pairs.offset, pairs.history)


def copy(x: Tensor, dst: Tensor | None = None) -> Tensor:
    if x.dtype.kind == "c":
        return as_complex(copy(as_pairs(x), dst and as_pairs(dst)))
    return emit(CpuCopyKernel.configure(x.info, dst=dst and dst.info), x, dst=dst)


def contiguous(x: Tensor, first_axis: int = 0) -> Tensor:
    """`x` itself if it is contiguous from an axis onwards, or else a copy."""
    return x if is_dense_from(x.info, first_axis) else copy(x)


def reshape(x: Tensor, shape: Shape) -> Tensor:
    return x.try_reshape(shape) or emit(CpuReshapeKernel.configure(x.info, shape=shape), x)


def before_reshape(x: Tensor) -> Tensor | None:
    """What `reshape` copied into the storage of `x`, if that is how it was filled."""
    step = x.history.last
    if step is None or not isinstance(step.kernel, CpuReshapeKernel) or step.derives or step.repetition:
        return None
    if not step.tensors[Slot.DST].fills_storage:
        return None
    source, history = step.tensors[Slot.SRC], History()
    history.last = step.needs[0] if step.needs else None
    return Tensor(source.info, source.storage, source.offset, history)


def distinct(x: Tensor) -> Tensor:
    """`x` with each broadcast axis cut to one element."""
    return x[tuple(slice(None if stride else 1) for stride in x.strides)] if x.size else x


def cast(x: Tensor, dtype: DType) -> Tensor:
    if not cast_rows(x.dtype, dtype):
        return x.viewed_as(dtype)
    source = distinct(x)
    converted = emit(CpuCastKernel.configure(source.info, dtype), source)
    return converted if source.shape == x.shape else converted.broadcast_to(x.shape)


def widened(x: Tensor) -> Tensor:
    """fp16 and bf16 are storage types."""
    return cast(x, FP32) if is_half(x.dtype) else x


def cast_into(x: Tensor, dst: Tensor) -> None:
    if cast_rows(x.dtype, dst.dtype):
        emit(CpuCastKernel.configure(x.info, dst.dtype, dst=dst.info), x, dst=dst)
    else:
        copy(x.viewed_as(dst.dtype), dst)


def sequence(start: float, step: float, count: int, dtype: DType) -> Tensor:
    """`start + i * step`, worked out in float64, or in wrapping 64-bit integers."""
    computed = U64 if dtype.kind != "f" else FP32 if dtype == FP32 else FP64
    return cast(emit(indexing.CpuRangeKernel.configure(start, step, count, computed)), dtype)


def scalar(value: object, dtype: DType, op: str = "fill") -> Tensor:
    if sizes.varies(value) and dtype in (S64, FP32, FP64):
        given: Any = value
        number = (
            math.trunc(given) if dtype == S64 else sizes.to_single(given) if dtype == FP32 else given * 1.0
        )
        return Tensor.of_numbers([number], (), dtype)
    return Tensor.constant(element_array(op, sizes.plain(value), dtype))


def fill(dst: Tensor, value: object) -> None:
    copy(scalar(value, dst.dtype).broadcast_to(dst.shape), dst)


def is_whole(x: Tensor) -> bool:
    """Whether `x` is all of a computed storage, in order."""
    return x.is_computed and x.fills_storage


def deliver(x: Tensor, target: Tensor) -> None:
    """A copy that a plan leaves out, if nothing else reads `x` and it can be computed in `target`."""
    if x.dtype.kind == "c":
        x, target = as_pairs(x), as_pairs(target)
    emit_all(CpuCopyKernel.configure(x.info, dst=target.info), [x], target, is_delivery=True)


def as_results(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Each tensor as a storage of its own, which a plan can then take as an argument."""
    results: list[Tensor] = []
    taken: set[Storage] = set()
    for tensor in tensors:
        results.append(tensor if is_whole(tensor) and tensor.storage not in taken else copy(tensor))
        taken.add(results[-1].storage)
    return results


def numbers(x: Tensor) -> list[Any]:
    """The elements of a constant in C order. Those that come from shapes or counts are sizes."""
    array = x.storage.constant
    if (
        array is not None
        and not x.varies
        and (array.shape, array.strides, 0) == (x.shape, x.strides, x.offset)
    ):
        return list(array.view(x.dtype).reshape(-1).tolist())
    if x.storage.numbers is None or x.storage.numbers[0] != x.dtype:
        return list(evaluate(x).reshape(-1).tolist())
    places = [x.offset]
    for size, stride in zip(x.shape, x.strides, strict=True):
        places = [place + index * stride for place in places for index in range(size)]
    return [x.storage.numbers[1][place // x.dtype.itemsize] for place in places]


def evaluate(x: Tensor, into: Array | None = None) -> Array:
    """The values of a tensor that depends only on constants; a view, if it is a constant itself.

    This pins every size that they depend on. Values that must be computed go `into` a contiguous array.
    """
    if x.storage.constant is not None:
        return view_at(address_of(x.storage.constant) + x.offset, x.info, x.storage.constant, False)
    [result] = as_results([x])
    array = aligned_empty(tuple(map(sizes.plain, x.shape)), x.dtype) if into is None else into
    plan = build_plan([result])
    for size in plan._open_sizes():
        sizes.plain(size)
    # Preparing constants is part of configuring, which other schedulers and profiles do not see.
    scheduler = current.get_scheduler()
    is_shared = array.nbytes >= _SHARED_CONSTANT_BYTES
    plan._run([array], scheduler if is_shared and isinstance(scheduler, OpenMPScheduler) else CALLING_THREAD)
    return array


def _depends_on_sizes(x: Tensor) -> bool:
    steps = [] if x.varies else steps_behind([x])
    return (
        x.varies
        or any(sizes.varies(repetition.rounds) for repetition in repetitions_of(steps))
        or any(step.kernel._open_sizes() or any(t.varies for t in step.tensors.values()) for step in steps)
    )


def frozen(x: Tensor) -> Tensor:
    """A contiguous constant of its own: computed now, or if it depends on sizes, once for each binding."""
    if _depends_on_sizes(x):
        [x] = as_results([x])
        last = x.history.last
        if last is None or last.repetition or Slot.DST_1 in last.tensors:
            x = copy(x)  # Its step writes more than this.
        x.storage.is_derived = True
        return x
    if not x.is_constant:
        return Tensor.constant(evaluate(x))
    array = aligned_empty(x.shape, x.dtype)
    array[...] = evaluate(x)  # Most are biases, for which making a plan would take far longer.
    return Tensor.constant(array)


def frozen_weights(x: Tensor) -> Tensor:
    """As `frozen`, for what lives as long as its network, and so can share huge pages with the like."""
    if x.is_constant or _depends_on_sizes(x):
        return frozen(x)
    with slabs.taking(x.shape, x.dtype) as place:
        return Tensor.constant(evaluate(x, place))


def placeholder(info: TensorInfo) -> Tensor:
    return Tensor(info, Storage(info.nbytes))
