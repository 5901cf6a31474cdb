from collections.abc import Iterable, Sequence
from typing import Self

from numpy.typing import DTypeLike
from typing_extensions import disjoint_base

from acl.core.dtypes import DType

MAX_BYTES: int
MAX_RANK: int

@disjoint_base
class Strided:
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DType
    size: int
    def _describe(self, shape: Iterable[int], dtype: DTypeLike, strides: Iterable[int] | None) -> None: ...
    @classmethod
    def _unchecked(cls, shape: tuple[int, ...], dtype: DType, strides: tuple[int, ...]) -> Self: ...
    @property
    def ndim(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def is_contiguous(self) -> bool: ...
    def _identity_parts(self) -> tuple[tuple[int, ...], DType, tuple[int, ...]]: ...

def contiguous_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]: ...
def is_dense_from(info: Strided, axis: int) -> bool: ...
def broadcast_strides(info: Strided, shape: Sequence[int]) -> tuple[int, ...]: ...
