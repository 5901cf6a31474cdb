"""The shape, type and strides of a tensor, without its data."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from acl.core._strides import MAX_BYTES as MAX_BYTES
from acl.core._strides import MAX_RANK as MAX_RANK
from acl.core._strides import Strided
from acl.core._strides import broadcast_strides as broadcast_strides
from acl.core._strides import contiguous_strides as contiguous_strides
from acl.core._strides import distinct_bytes as distinct_bytes
from acl.core._strides import is_dense_from as is_dense_from
from acl.core.dtypes import Array
from acl.core.sizes import Binding

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Shape = tuple[int, ...]


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


class TensorInfo(Strided):
    """A tensor's shape (in NumPy's order), type, and strides in bytes (C-contiguous by default).

    Examples:
        >>> info = acl.TensorInfo.of(np.zeros((2, 3), np.float32).T)
        >>> info.shape, info.strides, info.is_contiguous
        ((3, 2), (4, 12), False)
    """

    __slots__ = ()

    def __init__(self, shape: Iterable[int], dtype: DTypeLike, strides: Iterable[int] | None = None) -> None:
        self._describe(shape, dtype, strides)

    @classmethod
    def of(cls, array: Array) -> TensorInfo:
        """Describe an array."""
        array = np.asarray(array)
        return cls(array.shape, array.dtype, array.strides)

    def _identity(self) -> tuple[Any, ...]:
        # The stride of an axis that is never stepped along means nothing.
        strides = [step for step, size in zip(self.strides, self.shape, strict=True) if size > 1]
        return self.shape, self.dtype, tuple(strides) if self.size else ()

    def _resolved(self, binding: Binding) -> TensorInfo:
        return unchecked_info(*binding.resolve(self._identity_parts()))

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, TensorInfo) or (self.shape, self.dtype) != (other.shape, other.dtype):
            return False
        return self.strides == other.strides or self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a TensorInfo is immutable")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("a TensorInfo is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorInfo, self._identity_parts()

    def __repr__(self) -> str:
        return f"TensorInfo({self.shape}, {self.dtype}, strides={self.strides})"


unchecked_info = TensorInfo._unchecked


def may_overlap_itself(info: TensorInfo) -> bool:
    """False for every array made by slicing, transposing and reshaping; True for a broadcast."""
    span = info.dtype.itemsize
    for stride, size in sorted((abs(s), n) for s, n in zip(info.strides, info.shape, strict=True) if n > 1):
        if stride < span:
            return info.size > 0
        span += (size - 1) * stride
    return False


def broadcast_shapes(operator_name: str, *shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = size
            elif size not in (1, result[axis]):
                raise ValueError(
                    f"{operator_name}: shapes {' and '.join(map(str, shapes))} do not broadcast; "
                    "counted from the last axis, sizes must be equal or 1"
                )
    return tuple(result)


def reshaped_strides(info: TensorInfo, shape: Shape) -> Shape | None:
    """The strides of a view with another shape of the same size, or None if that takes a copy."""
    if info.is_contiguous:
        return contiguous_strides(shape, info.dtype.itemsize)
    runs: list[tuple[int, int]] = []
    for size, stride in zip(info.shape, info.strides, strict=True):
        if size > 1:
            runs.append((runs.pop()[0] * size if runs and runs[-1][1] == size * stride else size, stride))
    strides, available, stride = [], 1, info.dtype.itemsize
    for size in reversed(shape):
        if size != 1:
            available, stride = runs.pop() if available == 1 else (available, stride)
            if available % size:
                return None
        strides.append(stride)
        available, stride = available // size, stride * size
    return tuple(reversed(strides))
