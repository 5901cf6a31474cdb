"""Runs configured loops without the GIL."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport int64_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from acl.core.sizes cimport Binding, Size, is_open, tape_value

from contextvars import ContextVar

import numpy as np

from acl.core.sizes import example, whole
from acl.runtime.scheduling import thread_policy

cnp.import_array()


cdef extern from "team.h" nogil:
    enum: TEAM_HAS_OPENMP, TEAM_MAX_THREADS, TEAM_LINE

    ctypedef struct team_split:
        int counts[2]

    ctypedef struct shared_step:
        const team_sharing *sharing
        const team_machine *machine
        const acl_window *window
        const int64_t *steps

    ctypedef struct team_span:
        pass

    ctypedef struct team_job:
        const team_step *steps
        const team_split *splits
        const team_repetition *repetitions
        int step_count, repetition_count
        int threads
        char **buffers
        char *scratch
        int64_t scratch_stride
        team_span *spans
        int64_t *runs
        const char *stop_request
        bint has_mixed_cores, was_stopped
        int failed_step
        int (*check_signals)() except -1 nogil

    ctypedef void (*team_callback)(void *context, int64_t index, int thread, int team) noexcept nogil

    double team_least_work(const team_machine *machine, int threads)
    double team_least_work_in_plan(const team_machine *machine, int threads, double cycles, double steps)
    double team_workloads(const team_sharing *sharing, double least_work)
    team_split team_split_step(shared_step step, int team, double least_work)
    int omp_get_max_threads()
    int omp_get_level()
    int64_t team_now()
    bint team_would_stall(double nanoseconds_of_work)
    int team_run(team_job *job) except -1
    void team_for_each(team_callback callback, void *context, int64_t count, int threads)
    int team_worth_starting(int threads, double nanoseconds_of_work)
    int team_pinned_cpus()
    void team_guard_fork(bint is_late)


cdef extern from "float_mode.h" nogil:
    uint64_t float_mode()
    uint64_t swap_float_mode(uint64_t mode)


include "_guards.pxi"
include "_patches.pxi"
include "_loop.pxi"
include "_program.pxi"


HAS_OPENMP = bool(TEAM_HAS_OPENMP)
MAX_THREADS = TEAM_MAX_THREADS
MAX_DIMS = ACL_MAX_DIMS
globals().update(CONSTANTS=NULL_BUFFER, ARENA=ARENA_BUFFER, OWN=OWN_BUFFER, FIRST_ARGUMENT=FIRST_ARGUMENT)

cdef enum:
    # How long the limits from CPU affinity and quota are trusted, in nanoseconds.
    THREAD_LIMIT_LIFETIME = 1000000000

cdef int known_thread_limit = 1
cdef int64_t thread_limit_expiry = 0

team_guard_fork(thread_policy.OPENMP_MAY_BE_INHERITED)


def now():
    """The clock of the spans, in nanoseconds."""
    return team_now()


def in_this_float_mode(function):
    """`function`, made to run in this thread's present floating-point mode on any thread."""
    cdef uint64_t mode = float_mode()

    def call(*args):
        cdef uint64_t own = swap_float_mode(mode)
        try:
            return function(*args)
        finally:
            swap_float_mode(own)

    return call


def thread_limit():
    return min(thread_policy.thread_limit(team_pinned_cpus()), MAX_THREADS)


def forget_thread_limit():
    global thread_limit_expiry
    thread_limit_expiry = 0


cdef class Workloads:
    cdef object run_one
    cdef list errors


cdef void run_workload(void *context, int64_t index, int thread, int team) noexcept with gil:
    cdef Workloads workloads = <Workloads>context
    try:
        if not workloads.errors:
            workloads.run_one(index, thread, team)
    except BaseException as error:
        workloads.errors.append(error)


cdef class Team:
    """A number of OpenMP threads: the requested one, or the default if that is 0."""

    cdef int threads(self) except -1:
        global known_thread_limit, thread_limit_expiry
        if self._requested_threads == 1 or not TEAM_HAS_OPENMP:
            return 1
        if self._requested_threads:
            return self._requested_threads
        if team_now() > thread_limit_expiry:
            known_thread_limit = thread_limit()
            thread_limit_expiry = team_now() + THREAD_LIMIT_LIFETIME
        return min(omp_get_max_threads(), known_thread_limit)

    def _threads(self):
        return self.threads()

    def _for_each(self, run_one, int64_t count):
        """Call run_one(index, thread, team size) for each index, and raise the first exception."""
        cdef Workloads workloads = Workloads()
        workloads.run_one, workloads.errors = run_one, []
        cdef int threads = self.threads()
        if count == 1 or threads == 1 or omp_get_level():
            for index in range(count):
                run_one(index, 0, 1)
            return
        with nogil:
            team_for_each(run_workload, <void *>workloads, count, threads)
        if workloads.errors:
            raise workloads.errors[0]


def address_of(cnp.ndarray array not None):
    return <uintptr_t>cnp.PyArray_DATA(array)
