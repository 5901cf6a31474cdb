"""Memory for the many small matrices of one network, side by side on huge pages.

Decoding reads every weight once for each token, and on pages of 4 KB it takes about a third longer.
NumPy asks the system for huge pages, but only for arrays of 4 MB or more.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from acl.core.dtypes import U8, Array
from acl.core.tensor_info import round_up
from acl.runtime.arrays import ALIGNMENT, aligned_empty

_HUGE_PAGE = 2 << 20
# Only the pages that are written take memory.
_SLAB_BYTES = 128 << 20


class _Slabs:
    def __init__(self) -> None:
        self.free: Array = aligned_empty((0,), U8)
        self.taken = 0


_current: ContextVar[_Slabs | None] = ContextVar("acl_slabs", default=None)


@contextlib.contextmanager
def shared() -> Iterator[None]:
    """What is taken inside leaves memory together, so it should be of one lifetime."""
    token = _current.set(_Slabs())
    try:
        yield
    finally:
        _current.reset(token)


@contextlib.contextmanager
def taking(nbytes: int) -> Iterator[Array]:
    """So many aligned bytes. They are free again if the block raises."""
    slabs = _current.get() or _Slabs()
    size = round_up(nbytes, ALIGNMENT)
    # Less than one huge page in all is not worth the rest of it.
    if slabs is not _current.get() or slabs.taken + size < _HUGE_PAGE:
        yield aligned_empty((nbytes,), U8)
    else:
        if len(slabs.free) < size:
            slabs.free = aligned_empty((max(size, _SLAB_BYTES),), U8, _HUGE_PAGE)
        yield slabs.free[:nbytes]
        slabs.free = slabs.free[size:]
    slabs.taken += size
