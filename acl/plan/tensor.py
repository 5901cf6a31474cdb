"""Symbolic tensors. Operators compute on these, and what they emit becomes a plan."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from acl.core.dtypes import Array, DType
from acl.core.pack import Slot
from acl.core.tensor_info import Shape, TensorInfo, broadcast_strides, reshaped_strides, unchecked_info
from acl.runtime.native_kernel import NativeKernel

# What profiles show beside the kernels emitted now, such as the name of a network's node.
current_label: ContextVar[str] = ContextVar("acl_label", default="")
_emission_order = itertools.count()


class Storage:
    """A block of memory: a constant array, an argument of the plan, or else part of its arena."""

    __slots__ = ("constant", "nbytes")

    def __init__(self, nbytes: int, constant: Array | None = None) -> None:
        self.nbytes, self.constant = nbytes, constant


class History:
    """The last step to write a storage. Its views share this, but no step holds it, so no cycle forms."""

    last: Step | None = None


_NO_HISTORY = History()


class Step:
    """One run of a kernel, after the steps that it `needs`. It never changes.

    A delivery is a copy whose source nothing else reads.
    """

    __slots__ = ("is_delivery", "kernel", "label", "needs", "order", "tensors")

    def __init__(
        self,
        kernel: NativeKernel,
        tensors: Mapping[Slot, Tensor],
        label: str,
        needs: Sequence[Step] = (),
        is_delivery: bool = False,
    ) -> None:
        assert all(t.info == kernel._infos[slot] for slot, t in tensors.items()), kernel
        self.kernel, self.label, self.needs, self.is_delivery = kernel, label, needs, is_delivery
        self.tensors = {slot: Tensor(t.info, t.storage, t.offset, _NO_HISTORY) for slot, t in tensors.items()}
        self.order = next(_emission_order)


class Tensor:
    """A view of a storage. Making another view is free."""

    __slots__ = ("history", "info", "offset", "storage")

    def __init__(
        self, info: TensorInfo, storage: Storage, offset: int = 0, history: History | None = None
    ) -> None:
        self.info, self.storage, self.offset, self.history = info, storage, offset, history or History()

    @staticmethod
    def empty(shape: Sequence[int], dtype: DType) -> Tensor:
        info = TensorInfo(shape, dtype)
        return Tensor(info, Storage(info.nbytes))

    @staticmethod
    def constant(array: Array) -> Tensor:
        return Tensor(unchecked_info(array.shape, array.dtype, array.strides), Storage(array.nbytes, array))

    @property
    def shape(self) -> Shape:
        return self.info.shape

    @property
    def strides(self) -> Shape:
        return self.info.strides

    @property
    def dtype(self) -> DType:
        return self.info.dtype

    @property
    def ndim(self) -> int:
        return len(self.info.shape)

    @property
    def size(self) -> int:
        return self.info.size

    @property
    def is_constant(self) -> bool:
        return self.storage.constant is not None

    @property
    def is_computed(self) -> bool:
        return self.history.last is not None

    @property
    def fills_storage(self) -> bool:
        """Whether this is all of its storage, in order."""
        return self.info.is_contiguous and self.info.nbytes == self.storage.nbytes

    def strided(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> Tensor:
        return Tensor(TensorInfo(shape, self.dtype, strides), self.storage, self.offset + shift, self.history)

    def viewed_as(self, dtype: DType) -> Tensor:
        assert dtype.itemsize == self.dtype.itemsize
        return Tensor(
            unchecked_info(self.shape, dtype, self.strides), self.storage, self.offset, self.history
        )

    def transpose(self, *axes: int) -> Tensor:
        shape, strides = (tuple(map(entries.__getitem__, axes)) for entries in (self.shape, self.strides))
        return Tensor(unchecked_info(shape, self.dtype, strides), self.storage, self.offset, self.history)

    def untransposed(self, axes: Sequence[int]) -> Tensor:
        """Undoes `transpose(*axes)`."""
        return self.transpose(*map(axes.index, range(self.ndim)))

    def dense_order(self) -> list[int]:
        """The transposition that makes this contiguous; the axes as they are if none is needed or helps."""
        order = sorted(range(self.ndim), key=lambda axis: -self.strides[axis])
        helps = not self.info.is_contiguous and self.transpose(*order).info.is_contiguous
        return order if helps else sorted(order)

    def moveaxis(self, source: int, destination: int) -> Tensor:
        axes = list(range(self.ndim))
        axes.insert(destination % self.ndim, axes.pop(source))
        return self.transpose(*axes)

    def broadcast_to(self, shape: Shape) -> Tensor:
        return self.strided(shape, broadcast_strides(self.info, shape))

    def try_reshape(self, shape: Shape) -> Tensor | None:
        strides = reshaped_strides(self.info, shape)
        return None if strides is None else self.strided(shape, strides)

    def view(self, *shape: int) -> Tensor:
        """A reshape that is known to need no copy."""
        result = self.try_reshape(shape)
        assert result is not None and result.size == self.size, (self.info, shape)
        return result

    def along(self, axis: int, index: int | slice) -> Tensor:
        return self[(slice(None),) * (axis % self.ndim) + (index,)]

    def __getitem__(self, key: Any) -> Tensor:
        """Basic indexing, by integers in range, slices, None and an ellipsis."""
        entries = list(key) if isinstance(key, tuple) else [key]
        at = entries.index(...) if ... in entries else len(entries)
        used = sum(entry is not None and entry is not ... for entry in entries)
        if used > self.ndim:
            raise ValueError(f"a tensor of shape {self.shape} has too few axes; it needs {used}")
        entries[at : at + 1] = [slice(None)] * (self.ndim - used)
        axes = iter(zip(self.shape, self.strides, strict=True))
        shape, strides, shift = [], [], 0
        for entry in entries:
            size, stride = (1, 0) if entry is None else next(axes)
            if entry is not None and not isinstance(entry, slice):
                shift += range(size).index(entry + size * (entry < 0)) * stride
                continue
            picked = range(size)[entry or slice(None)]
            shape.append(len(picked))
            strides.append(stride * picked.step if len(picked) > 1 else stride)
            shift += picked.start * stride if picked else 0
        return self.strided(shape, strides, shift)


def emit(kernel: NativeKernel, *sources: Tensor | None, dst: Tensor | None = None) -> Tensor:
    """Add a step that runs a kernel on sources in slot order, and return its destination."""
    return emit_all(kernel, sources, dst)[0]


def emit_all(
    kernel: NativeKernel,
    sources: Sequence[Tensor | None],
    dst: Tensor | None = None,
    is_delivery: bool = False,
) -> list[Tensor]:
    results = {
        slot: dst if slot == Slot.DST and dst is not None else Tensor(info, Storage(info.nbytes))
        for slot, info in sorted(kernel._infos.items())
        if slot >= Slot.DST
    }
    inputs = {Slot(index): source for index, source in enumerate(sources) if source is not None}
    tensors = inputs | results
    needs = [tensor.history.last for tensor in tensors.values() if tensor.history.last]
    step = Step(kernel, tensors, current_label.get(), needs, is_delivery)
    for result in results.values():
        result.history.last = step
    return list(results.values())


def info_of(tensor: Tensor | None) -> TensorInfo | None:
    return None if tensor is None else tensor.info
