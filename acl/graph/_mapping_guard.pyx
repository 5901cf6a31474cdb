"""Keeps the process alive when a mapped file is cut short."""

cdef extern from "mapping_guard.h":
    ctypedef struct acl_guard:
        int tripped

    acl_guard *acl_guard_mapping(char *start, size_t length)
    void acl_end_guard(acl_guard *guard)


cdef class MappingGuard:
    """While it lives, a mapping whose file is cut short reads as zeros. It must not outlive the mapping."""

    cdef acl_guard *guard

    def __cinit__(self, size_t address, size_t length):
        self.guard = acl_guard_mapping(<char *>address, length)
        if self.guard == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.guard != NULL:
            acl_end_guard(self.guard)

    @property
    def tripped(self):
        return self.guard.tripped != 0
