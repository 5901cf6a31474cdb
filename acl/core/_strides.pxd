cdef class Strided:
    cdef readonly tuple shape, strides
    cdef readonly object dtype, size
    cdef object itemsize, contiguous  # The second is None until it is first asked.
    cdef int fill(self, tuple shape, dtype, tuple strides) except -1
