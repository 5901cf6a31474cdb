from libc.stdint cimport int64_t


cdef extern from "core/loop.h":
    enum: ACL_MAX_DIMS, ACL_MAX_TENSORS, ACL_MAX_UKERNELS

    ctypedef struct acl_ukernel:
        pass

    ctypedef struct acl_work:
        pass

    ctypedef int (*acl_loop)(const acl_work *work) noexcept nogil


cdef extern from "sharing.h":
    ctypedef struct team_sharing:
        double cycles, least_cycles, most_rounds, most_parts
        double load_b, load_a, block_rows, block_columns, least_rows, most_columns
        int dimension, prefers_whole_y

    ctypedef struct team_machine:
        double least_work, longest_part
        int is_mixed


cdef class Loop:
    cdef acl_loop loop
    cdef const void *params
    cdef const acl_ukernel *ukernels[ACL_MAX_UKERNELS]
    cdef team_sharing sharing
    cdef object guard


cdef class Team:
    cdef public int _requested_threads
    cdef int threads(self) except -1


cdef class Program:
    cdef void *steps
    cdef int step_count
    cdef int64_t arena_size, scratch_size
    cdef bint is_small, is_tiny
    cdef team_machine machine
    cdef double cycles
    cdef bint has_long_step  # Then even one thread runs it in parts, to look for signals.
    cdef dict splits_by_threads
    cdef tuple loops
    cdef object holes, chosen_splits
    cdef int execute(self, char **buffers, Team team, list spans) except -1


# In a program's table of buffers, the arguments follow NULL and the arena.
cdef enum:
    NULL_BUFFER, ARENA_BUFFER, FIRST_ARGUMENT
