cimport numpy as cnp
from libc.stdint cimport int64_t, uintptr_t

from acl.core.sizes cimport Binding


cdef extern from "core/loop.h":
    enum: ACL_MAX_DIMS, ACL_MAX_TENSORS, ACL_MAX_UKERNELS

    ctypedef struct acl_ukernel:
        pass

    ctypedef struct acl_work:
        pass

    ctypedef int (*acl_loop)(const acl_work *work) noexcept nogil

    ctypedef struct acl_window:
        int rank
        int64_t *start
        int64_t *end

    ctypedef struct acl_callee:
        acl_loop loop
        const void *params
        const acl_ukernel **ukernels


cdef extern from "steps.h":
    enum: GUARD_MOST_HOLES, TEAM_MAX_DEPTH

    ctypedef struct team_sharing:
        double cycles, least_cycles, most_rounds, most_parts
        double load_b, load_a, block_rows, block_columns, least_rows, most_columns
        int dimension, prefers_whole_y

    ctypedef struct team_machine:
        double least_work, longest_part
        int is_mixed

    ctypedef struct guard_params:
        acl_loop loop
        const void *params
        int64_t bytes, hole_count
        int64_t *holes

    ctypedef struct team_kernel:
        acl_callee callee
        acl_window window
        int64_t *steps
        team_sharing sharing
        guard_params guard
        int64_t flushes

    ctypedef struct team_tensor:
        int buffer
        int64_t offset, advance

    ctypedef struct team_step:
        const team_kernel *kernel
        double expected_runs
        int kernel_number, tensor_count
        team_tensor *tensors

    ctypedef struct team_repetition:
        int first, end, following, has_condition
        int64_t rounds
        team_tensor condition


ctypedef struct Patch:
    Py_ssize_t offset
    int kind, slot


ctypedef struct Header:
    int64_t arena_bytes, scratch_bytes, own_bytes


cdef class Patches:
    cdef Patch *entries
    cdef list sizes, callees
    cdef int put(self, char *block, void *field, int kind, value) except -1
    cdef int fill(self, char *block, char *struct, layout, values) except -1
    cdef bint apply(self, char *block, Binding binding) noexcept
    cdef list open_sizes(self)


cdef const void *numbered() noexcept
cdef tuple contract(acl_loop loop, size_t size, dict fields)


cdef class Loop:
    cdef team_kernel *block
    cdef size_t size
    cdef Patches patches
    cdef list owners
    cdef int set_window(self, window) except -1
    cdef void point_inside(self) noexcept
    cdef int copy_from(self, Loop origin) except -1
    cpdef bint _bind_from(self, Loop origin, Binding binding) except -1


cdef class Team:
    cdef public int _requested_threads
    cdef int threads(self) except -1


cdef class Program:
    cdef Header *header  # The steps, the repetitions and the literals follow it.
    cdef size_t size, literal_bytes
    cdef readonly int step_count
    cdef int repetition_count
    cdef list loops
    cdef Patches patches
    cdef Program set_up
    cdef cnp.ndarray own_memory
    cdef readonly uintptr_t _own_address
    cdef readonly Program _template
    cdef readonly Binding _binding
    cdef readonly object _holes
    cdef team_machine machine
    cdef double cycles, step_runs
    cdef bint is_small, is_tiny
    cdef bint has_long_step  # Then even one thread runs it in parts, to look for signals.
    cdef dict splits_by_threads
    cdef object chosen_splits
    cdef team_step *first_step(self) noexcept
    cdef team_repetition *first_repetition(self) noexcept
    cdef char *literals(self) noexcept
    cdef int set_repetitions(self, repetitions) except -1
    cdef void expect_runs(self) noexcept
    cdef int link(self) except -1
    cpdef Program _bound(self, Binding binding)
    cpdef int64_t _native_size(self) except -1
    cdef int execute(self, char **buffers, Team team, list spans) except -1
    cdef object refusal(self, int number)


# A program's table of buffers. An offset in the first is an address.
cdef enum:
    NULL_BUFFER, ARENA_BUFFER, OWN_BUFFER, FIRST_ARGUMENT
