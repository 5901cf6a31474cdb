"""Symbolic tensors. Operators compute on these, and what they emit becomes a plan."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, ClassVar

import numpy as np

from acl.core.dtypes import Array, DType
from acl.core.pack import RESULT_SLOTS, SOURCE_SLOTS, Slot
from acl.core.sizes import plain, varies
from acl.core.tensor_info import (
    Shape,
    TensorInfo,
    broadcast_strides,
    reshaped_strides,
    unchecked_info,
)
from acl.plan._view import History as History
from acl.plan._view import View
from acl.runtime._engine import FIELD_TYPES
from acl.runtime.native_kernel import NativeKernel

# What profiles show beside the kernels emitted now, such as the name of a network's node.
current_label: ContextVar[str] = ContextVar("acl_label", default="")
current_repetition: ContextVar[Repetition | None] = ContextVar("acl_repetition", default=None)
_emission_order = itertools.count()


class Storage:
    """A block of memory: a constant array, an argument of the plan, or else part of its arena.

    A derived one is constant for each binding. It holds `numbers`, or what steps compute from constants.
    """

    __slots__ = ("constant", "is_derived", "nbytes", "numbers")

    def __init__(self, nbytes: int, constant: Array | None = None) -> None:
        self.nbytes, self.constant, self.is_derived = nbytes, constant, False
        self.numbers: tuple[DType, Sequence[Any]] | None = None


class Repetition:
    """Steps that run for several rounds, or none; see `repeated`."""

    def __init__(self, rounds: int, outer: Repetition | None) -> None:
        self.rounds, self.outer = rounds, outer
        self.advances: dict[Storage, int] = {}  # Of all that outlives a round, in bytes from one to the next.
        self.condition: Tensor | None = None
        self._kept: list[tuple[Tensor, Step | None]] = []
        self._writers = History()  # Each step that writes what is kept needs the one before.

    def carry(self, x: Tensor) -> None:
        """What a round leaves in `x` is there for the next, and after the last."""
        self.advances[x.storage] = 0
        self._kept.append((x, x.history.last))

    def move_along(self, series: Tensor) -> None:
        """Each round finds it one place further along its first axis. Inner rounds must not use it."""
        self.carry(series)
        self.advances[series.storage] = series.strides[0]

    def only_while(self, flag: Tensor) -> None:
        """This bool is read before each round. Call it before anything that is kept is written."""
        self.condition = Tensor(flag.info, flag.storage, flag.offset, _NO_HISTORY)
        self._writers.last = flag.history.last
        self.carry(flag)

    def _close(self) -> None:
        for tensor, writer in self._kept:
            if tensor.history.last is not writer:
                tensor.history.last = self._writers.last  # A later round may need any of the steps.
        self._kept, self._writers = [], History()  # Steps hold this, so it must not hold them.


_NO_HISTORY = History()


class Step:
    """One run of a kernel, after the steps that it `needs`. It never changes.

    A delivery is a copy whose source nothing else reads.
    """

    __slots__ = ("is_delivery", "kernel", "label", "needs", "order", "repetition", "tensors")

    def __init__(
        self,
        kernel: NativeKernel,
        tensors: Mapping[Slot, Tensor],
        label: str,
        needs: Sequence[Step] = (),
        is_delivery: bool = False,
        repetition: Repetition | None = None,
    ) -> None:
        self.kernel, self.label, self.needs, self.is_delivery = kernel, label, needs, is_delivery
        self.tensors: dict[Slot, Tensor] = {}
        for slot, t in tensors.items():
            assert t.info is kernel._infos[slot] or t.info == kernel._infos[slot], kernel
            self.tensors[slot] = Tensor(t.info, t.storage, t.offset, _NO_HISTORY)
        self.order, self.repetition = next(_emission_order), repetition

    @property
    def derives(self) -> bool:
        return self.tensors[Slot.DST].storage.is_derived


class Tensor(View):
    """A view of a storage. Making another view is free."""

    __slots__ = ()
    _view_type: ClassVar[type[Tensor]]

    @staticmethod
    def empty(shape: Sequence[int], dtype: DType) -> Tensor:
        info = TensorInfo(shape, dtype)
        return Tensor(info, Storage(info.nbytes))

    @staticmethod
    def constant(array: Array) -> Tensor:
        return Tensor(unchecked_info(array.shape, array.dtype, array.strides), Storage(array.nbytes, array))

    @staticmethod
    def of_numbers(numbers: Sequence[Any], shape: Shape, dtype: DType) -> Tensor:
        """A constant, among whose elements may be sizes."""
        if not varies(*numbers) or dtype not in FIELD_TYPES:
            return Tensor.constant(np.array([*map(plain, numbers)], dtype).reshape(shape))
        tensor = Tensor.empty(shape, dtype)
        tensor.storage.is_derived, tensor.storage.numbers = True, (dtype, numbers)
        return tensor

    @property
    def has_numbers(self) -> bool:
        """Whether its values can be read now, some perhaps as sizes."""
        return self.storage.constant is not None or self.storage.numbers is not None

    @property
    def is_known(self) -> bool:
        """Whether its values can be read now without pinning a size."""
        return self.storage.constant is not None and not self.varies

    @property
    def is_computed(self) -> bool:
        return self.history.last is not None and not self.storage.is_derived

    @property
    def fills_storage(self) -> bool:
        """Whether this is all of its storage, in order."""
        return self.info.is_contiguous and self.info.nbytes == self.storage.nbytes

    def strided(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> Tensor:
        return Tensor(TensorInfo(shape, self.dtype, strides), self.storage, self.offset + shift, self.history)

    def viewed_as(self, dtype: DType) -> Tensor:
        assert dtype.itemsize == self.dtype.itemsize
        info = self.info if dtype is self.dtype else unchecked_info(self.shape, dtype, self.strides)
        return Tensor(info, self.storage, self.offset, self.history)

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
        if strides is None:
            return None
        return self._same_elements(shape, strides) if self.size else self.strided(shape, strides)

    def view(self, *shape: int) -> Tensor:
        """A reshape that is known to need no copy."""
        result = self.try_reshape(shape)
        assert result is not None and result.size == self.size, (self.info, shape)
        return result

    def along(self, axis: int, index: int | slice) -> Tensor:
        return self[(slice(None),) * (axis % self.ndim) + (index,)]


Tensor._view_type = Tensor


def emit(kernel: NativeKernel, *sources: Tensor | None, dst: Tensor | None = None) -> Tensor:
    """Add a step that runs a kernel on sources in slot order, and return its destination."""
    return emit_all(kernel, sources, dst)[0]


def emit_all(
    kernel: NativeKernel,
    sources: Sequence[Tensor | None],
    dst: Tensor | None = None,
    is_delivery: bool = False,
    dst_1: Tensor | None = None,
) -> list[Tensor]:
    tensors = {SOURCE_SLOTS[index]: source for index, source in enumerate(sources) if source is not None}
    results: list[Tensor] = []
    for slot, given in zip(RESULT_SLOTS, (dst, dst_1), strict=True):
        if (info := kernel._infos.get(slot)) is not None:
            tensors[slot] = given or Tensor(info, Storage(info.nbytes))
            results.append(tensors[slot])
    needs = [tensor.history.last for tensor in tensors.values() if tensor.history.last]
    repetition, writers = current_repetition.get(), History()
    if repetition and results[0].storage in repetition.advances:
        writers = repetition._writers
    needs += [writers.last] if writers.last else []
    writers.last = step = Step(kernel, tensors, current_label.get(), needs, is_delivery, repetition)
    for result in results:
        result.history.last = step
    return results


@contextlib.contextmanager
def repeated(rounds: int, series: Sequence[Tensor] = ()) -> Iterator[Repetition]:
    """The steps emitted inside run once for each round. Repetitions nest.

    Only what the repetition carries or moves along outlives a round, and each such tensor has a storage of
    its own. A constant that is prepared inside is still computed once.
    """
    repetition = Repetition(rounds, current_repetition.get())
    for tensor in series:
        repetition.move_along(tensor)
    token = current_repetition.set(repetition)
    try:
        yield repetition
    finally:
        current_repetition.reset(token)
        repetition._close()


def info_of(tensor: Tensor | None) -> TensorInfo | None:
    return None if tensor is None else tensor.info
