from libc.stdint cimport int64_t


cdef class Recent:
    cdef readonly object items
    cdef readonly int64_t nbytes
    cdef int64_t most_items, most_bytes, arrivals
    cdef object touch
    cpdef object get(self, key)
    cdef int move(self, key, bint is_latest) except -1
    cpdef list put(self, key, value, int64_t nbytes)


cdef class PlanCache:
    cdef readonly Recent bound, templates
    cdef dict families
    cpdef object bind(self, family, bytes words)
