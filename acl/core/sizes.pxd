from libc.stdint cimport int64_t


cdef extern from "tape.h" nogil:
    ctypedef union tape_value:
        int64_t whole
        double real

    ctypedef struct tape_instruction:
        int op, result, a, b, condition


cdef enum:
    FLAG, WHOLE, REAL


cdef class Binding:
    cdef Tape tape
    cdef tape_value *values
    cpdef object resolve(self, value)


cdef class Tape:
    cdef tape_instruction *code
    cdef tape_value *values
    cdef int *sources
    cdef int length, count, word_count, room
    cdef dict known
    cdef readonly list words
    cdef readonly int pins
    cdef readonly bint is_symbolic
    cdef public object on_guard
    cdef int add_value(self, tape_value value) except -1
    cdef int constant(self, tape_value value) except -1
    cdef object record(self, int op, int a, int b, int condition, int kind)
    cdef Binding replay(self, const int64_t *words)


cdef class Size:
    cdef Tape tape
    cdef int slot, kind
    cdef bint is_fixed
    cdef tuple product  # A whole size as (the slots of its factors in order, a coefficient).
    cdef tuple compared  # The operands of an equality.
    cdef object plain(self, const tape_value *values)
    cdef object guarded(self)
    cdef object pinned(self)


cdef inline bint is_open(value) noexcept:
    """Whether a value can differ between bindings."""
    return isinstance(value, Size) and not (<Size>value).is_fixed
