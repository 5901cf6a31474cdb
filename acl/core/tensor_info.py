"""The shape, type and strides of a tensor, without its data."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from acl.core.dtypes import Array, DType
from acl.core.sizes import Binding, maximum, minimum, whole

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Shape = tuple[int, ...]

# Far beyond any memory, and small enough that the kernels' 64-bit offsets cannot overflow.
MAX_BYTES = 1 << 56
MAX_RANK = 64


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def contiguous_strides(shape: Shape, itemsize: int) -> Shape:
    strides = []
    for size in reversed(shape):
        strides.append(itemsize)
        itemsize *= size or 1
    return tuple(reversed(strides))


class TensorInfo:
    """A tensor's shape (in NumPy's order), type, and strides in bytes (C-contiguous by default)."""

    __slots__ = ("_contiguous", "dtype", "shape", "size", "strides")
    shape: Shape
    dtype: DType
    strides: Shape
    size: int
    _contiguous: bool | None  # Until it is first asked.

    def __init__(self, shape: Iterable[int], dtype: DTypeLike, strides: Iterable[int] | None = None) -> None:
        sizes, element = tuple(map(whole, shape)), np.dtype(dtype)
        dense = contiguous_strides(sizes, element.itemsize)
        steps = dense if strides is None else tuple(map(whole, strides))
        if sizes and minimum(*sizes) < 0:
            raise ValueError(f"a shape cannot have a negative size, as {sizes} has")
        if len(steps) != len(sizes):
            raise ValueError(f"shape {sizes} needs {len(sizes)} strides, not {steps}")
        if len(sizes) > MAX_RANK:
            raise ValueError(f"a tensor can have {MAX_RANK} axes at most, not {len(sizes)}")
        extent = dense[0] * (sizes[0] or 1) if sizes else 0
        if strides is not None:
            reaches = [abs(step) * (size or 1) for size, step in zip(sizes, steps, strict=True)]
            extent = maximum(extent, sum(reaches))
        if extent > MAX_BYTES:
            raise ValueError(f"a tensor of shape {sizes} and strides {steps} is too large")
        _initialise(self, sizes, element, steps)

    @classmethod
    def of(cls, array: Array) -> TensorInfo:
        """Describe an array."""
        array = np.asarray(array)
        return cls(array.shape, array.dtype, array.strides)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements would take if they were contiguous."""
        return self.size * self.dtype.itemsize

    @property
    def is_contiguous(self) -> bool:
        """Whether the elements lie in C order without gaps."""
        if self._contiguous is None:
            _set_contiguous(self, bool(is_dense_from(self, 0)))
        return self._contiguous is True

    def _identity(self) -> tuple[Any, ...]:
        # The stride of an axis that is never stepped along means nothing.
        strides = [step for step, size in zip(self.strides, self.shape, strict=True) if size > 1]
        return self.shape, self.dtype, tuple(strides) if self.size else ()

    def _identity_parts(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.strides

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


_set_shape, _set_dtype, _set_strides, _set_size, _set_contiguous = (
    vars(TensorInfo)[name].__set__ for name in ("shape", "dtype", "strides", "size", "_contiguous")
)


def _initialise(info: TensorInfo, shape: Shape, dtype: DType, strides: Shape) -> None:
    _set_shape(info, shape)
    _set_dtype(info, dtype)
    _set_strides(info, strides)
    _set_size(info, math.prod(shape))
    _set_contiguous(info, None)


def unchecked_info(shape: Shape, dtype: DType, strides: Shape) -> TensorInfo:
    """For the same elements as a valid tensor's. The checks would take a tenth of a network's loading."""
    info = object.__new__(TensorInfo)
    _initialise(info, shape, dtype, strides)
    return info


def is_dense_from(info: TensorInfo, axis: int) -> bool:
    """Whether the axes from `axis` onwards are contiguous."""
    expected = info.dtype.itemsize
    for size, stride in zip(reversed(info.shape[axis:]), reversed(info.strides), strict=False):
        if stride is not expected and (size > 1) & (stride != expected):
            return info.size == 0
        expected *= size
    return True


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


def broadcast_strides(info: TensorInfo, shape: Shape) -> Shape:
    own = tuple(0 if size == 1 else stride for size, stride in zip(info.shape, info.strides, strict=True))
    return (0,) * (len(shape) - len(own)) + own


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
