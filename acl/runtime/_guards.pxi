# The owners of what guards.h works on.

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uintptr_t

import numpy as np


cdef extern from "guards.h" nogil:
    enum: GUARD_LINE

    int64_t guard_page()
    void guard_holes(char *base, const int64_t *holes, int64_t count, bint is_closed)
    int guarded_loop(const acl_work *work)


PAGE = guard_page()


@cython.final
@cython.no_gc
cdef class Fenced:
    """Keeps `memory` alive, and the pages at `holes` from `base` closed, for as long as it lives."""

    cdef cnp.ndarray memory, holes
    cdef char *base
    cdef int64_t count

    def __init__(self, cnp.ndarray memory, uintptr_t base, holes):
        self.memory, self.holes = memory, np.array(holes, np.int64)
        self.base, self.count = <char *>base, len(holes)
        guard_holes(self.base, <int64_t *>cnp.PyArray_DATA(self.holes), self.count, True)

    cdef void reopen(self) noexcept:
        if self.count:
            guard_holes(self.base, <int64_t *>cnp.PyArray_DATA(self.holes), self.count, False)
        self.count = 0

    def __dealloc__(self):
        self.reopen()
