"""Memory for the many small matrices of one network, side by side on huge pages.

Decoding reads every weight once for each token, and on pages of 4 KB it takes about a third longer.
Huge pages also spare a load most of its page faults.
NumPy asks the system for huge pages, but only for arrays of 4 MB or more.
"""

import contextlib
import math
from collections.abc import Iterator
from contextvars import ContextVar

from acl.core.dtypes import U8, Array, DType
from acl.core.tensor_info import Shape, round_up
from acl.runtime.arrays import ALIGNMENT, aligned_empty

_HUGE_PAGE = 2 << 20
# Only the pages that are written take memory.
_SLAB_BYTES = 128 << 20


class _Slab:
    def __init__(self) -> None:
        self.free: Array = aligned_empty((0,), U8)


_current: ContextVar[_Slab | None] = ContextVar("acl_slabs", default=None)


@contextlib.contextmanager
def shared(expected_bytes: int) -> Iterator[None]:
    """What is taken inside leaves memory together, so it should be of one lifetime."""
    # Less than one huge page in all is not worth the rest of it.
    token = _current.set(_Slab() if expected_bytes >= _HUGE_PAGE else None)
    try:
        yield
    finally:
        _current.reset(token)


@contextlib.contextmanager
def taking(shape: Shape, dtype: DType) -> Iterator[Array]:
    """An aligned array. Its memory is free again if the block raises."""
    nbytes = math.prod(shape) * dtype.itemsize
    if (slab := _current.get()) is None:
        yield aligned_empty(shape, dtype, _HUGE_PAGE if nbytes >= _HUGE_PAGE else ALIGNMENT)
        return
    size = round_up(nbytes, ALIGNMENT)
    if len(slab.free) < size:
        slab.free = aligned_empty((max(size, _SLAB_BYTES),), U8, _HUGE_PAGE)
    yield slab.free[:nbytes].view(dtype).reshape(shape)
    slab.free = slab.free[size:]
