"""Runs configured loops without the GIL."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint64_t, uintptr_t

import numpy as np

from acl.runtime.scheduling import thread_policy

cnp.import_array()


cdef extern from "team.h" nogil:
    enum: TEAM_HAS_OPENMP, TEAM_MAX_THREADS, TEAM_LINE

    ctypedef struct acl_window:
        int rank
        int64_t *start
        int64_t *end

    ctypedef struct team_tensor:
        int buffer
        int64_t offset

    ctypedef struct team_step:
        acl_loop loop
        const void *params
        const acl_ukernel *const *ukernels
        acl_window window
        int64_t *steps
        team_sharing sharing
        team_tensor *tensors
        int tensor_count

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
        int step_count
        int threads
        char **buffers
        char *scratch
        int64_t scratch_stride
        team_span *spans
        int failed_step
        int (*check_signals)() except -1 nogil

    ctypedef void (*team_callback)(void *context, int64_t index, int thread, int team) noexcept nogil

    double team_least_work(const team_machine *machine, int threads)
    double team_least_work_in_plan(const team_machine *machine, int threads, double cycles, int steps)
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


HAS_OPENMP = bool(TEAM_HAS_OPENMP)
MAX_THREADS = TEAM_MAX_THREADS
MAX_DIMS = ACL_MAX_DIMS
globals().update(CONSTANTS=NULL_BUFFER, ARENA=ARENA_BUFFER, FIRST_ARGUMENT=FIRST_ARGUMENT)

cdef enum:
    # A larger arena is freed after its run, so that one huge call does not hold memory for ever.
    LARGEST_KEPT_ARENA = 512 << 20
    # How long the limits from CPU affinity and quota are trusted, in nanoseconds.
    THREAD_LIMIT_LIFETIME = 1000000000
    # Below this many cycles (a microsecond or two) releasing the GIL costs more than it allows.
    TINY_CYCLES = 4000
    CYCLES_PER_NANOSECOND = 3

cdef list idle_arenas = []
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


cdef cnp.ndarray borrow_arena(int64_t size):
    cdef cnp.ndarray arena = idle_arenas.pop() if idle_arenas else None
    if arena is not None and cnp.PyArray_DIM(arena, 0) >= size:
        return arena
    arena = None
    return np.empty(size, np.uint8)


cdef int check_signals() except -1 with gil:
    return PyErr_CheckSignals()


cdef class Loop:
    """A loop nest with its parameters and micro-kernels. Subclasses fill in the first two."""

    _names = (), ()  # Of its tensors and of its micro-kernels, in order.

    def _set_ukernels(self, addresses):
        if self.loop != NULL:
            raise TypeError("a configured kernel cannot be configured again")
        if len(addresses) > ACL_MAX_UKERNELS:
            raise ValueError("too many micro-kernels")
        for i, address in enumerate(addresses):
            self.ukernels[i] = <const acl_ukernel *><uintptr_t>address

    def _set_sharing(self, team_sharing sharing):
        self.sharing = sharing

    def _workloads(self, team_machine machine, int threads):
        return team_workloads(&self.sharing, team_least_work(&machine, threads))

    def _guard_scratch(self, int64_t scratch_bytes, holes):
        """Put the configured loop inside one that guards its scratch. Returns the scratch now needed."""
        cdef ScratchGuard guard = ScratchGuard(scratch_bytes, holes)
        guard.values.loop, guard.values.params = self.loop, self.params
        self.guard, self.loop, self.params = guard, guarded_loop, &guard.values
        return guard_room(scratch_bytes)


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


cdef class Program:
    """Steps of (loop, window, [(buffer, offset), ...]), ready to run on any tensors.

    `holes` are the offsets of pages in the arena that must not be touched. `split` overrides
    the division of a single step.
    """

    def __init__(
        self, steps, int64_t arena_size, int64_t scratch_size, team_machine machine, holes=(), split=None
    ):
        cdef team_step *step
        cdef Loop loop
        self.loops = tuple([entry[0] for entry in steps])
        self.steps = PyMem_Malloc(len(steps) * sizeof(team_step))
        if self.steps == NULL:
            raise MemoryError
        for index, (loop, window, tensors) in enumerate(steps):
            if loop.loop == NULL or len(tensors) > ACL_MAX_TENSORS or len(window) > ACL_MAX_DIMS:
                raise ValueError("a step is not configured, or is too large")
            step = <team_step *>self.steps + <int>index
            step.loop, step.params, step.ukernels = loop.loop, loop.params, loop.ukernels
            step.sharing = loop.sharing
            self.cycles += loop.sharing.cycles
            self.has_long_step |= loop.sharing.cycles > machine.longest_part
            step.window.rank = max(len(window), 3)
            for d in range(step.window.rank):
                step.window.start[d], step.window.end[d], step.steps[d] = window[d]
            step.tensor_count = len(tensors)
            for i, (buffer, offset) in enumerate(tensors):
                step.tensors[i].buffer, step.tensors[i].offset = buffer, offset
        self.step_count = len(steps)
        self.arena_size = (arena_size + TEAM_LINE - 1) // TEAM_LINE * TEAM_LINE
        self.scratch_size = (scratch_size + TEAM_LINE - 1) // TEAM_LINE * TEAM_LINE
        self.machine, self.is_small = machine, self.cycles < 2 * machine.least_work
        self.is_tiny = self.cycles < TINY_CYCLES and split is None
        if split is not None:
            self.chosen_splits = np.array([split], np.intc)
            self.is_small, self.has_long_step, self.cycles = split.parts == 1, False, 0
        self.splits_by_threads, self.holes = {}, holes or None

    def __dealloc__(self):
        PyMem_Free(self.steps)

    def _splits(self, int threads):
        """How each step is divided, or None if none is."""
        if self.chosen_splits is not None:
            return self.chosen_splits
        cdef cnp.ndarray table = np.empty((self.step_count, 4), np.intc)
        cdef team_split *splits = <team_split *>cnp.PyArray_DATA(table)
        cdef double least = team_least_work_in_plan(&self.machine, threads, self.cycles, self.step_count)
        cdef team_step *step
        cdef int index, is_divided = False
        for index in range(self.step_count):
            step = <team_step *>self.steps + index
            splits[index] = team_split_step(
                shared_step(&step.sharing, &self.machine, &step.window, step.steps), threads, least
            )
            is_divided |= splits[index].counts[0] * splits[index].counts[1] > 1
        return table if is_divided else None

    cdef int execute(self, char **buffers, Team team, list spans) except -1:
        cdef team_job job
        cdef cnp.ndarray splits, times, arena = None
        cdef Fenced fenced = None
        cdef int64_t alignment
        job.steps, job.step_count = <team_step *>self.steps, self.step_count
        job.buffers, job.scratch_stride = buffers, self.scratch_size
        job.splits, job.spans, job.check_signals = NULL, NULL, check_signals
        job.threads = 1 if self.is_small or omp_get_level() else team.threads()
        if job.threads > 1 and self.cycles:
            job.threads = team_worth_starting(job.threads, self.cycles / CYCLES_PER_NANOSECOND)
            if spans is None and team_would_stall(self.cycles / CYCLES_PER_NANOSECOND):
                job.threads = 1
        if job.threads > 1 or self.has_long_step:
            if job.threads not in self.splits_by_threads:
                self.splits_by_threads[job.threads] = self._splits(job.threads)
            splits = self.splits_by_threads[job.threads]
            if splits is None:
                job.threads = 1
            else:
                job.splits = <team_split *>cnp.PyArray_DATA(splits)
        if spans is not None:
            times = np.zeros((self.step_count, job.threads, 2), np.int64)
            job.spans = <team_span *>cnp.PyArray_DATA(times)
            spans.append(times)
        buffers[0] = buffers[1] = NULL
        if self.arena_size or self.scratch_size:
            alignment = TEAM_LINE if self.holes is None else guard_page()
            arena = borrow_arena(self.arena_size + job.threads * self.scratch_size + alignment)
            buffers[1] = <char *>((<uintptr_t>cnp.PyArray_DATA(arena) + alignment - 1) & -alignment)
            if self.holes is not None:
                fenced = Fenced(arena, <uintptr_t>buffers[1], self.holes)
        job.scratch = <char *>(<uintptr_t>buffers[1] + self.arena_size)

        if self.is_tiny:
            team_run(&job)
        else:
            with nogil:
                team_run(&job)
        if fenced is not None:
            fenced.reopen()
        if arena is not None and cnp.PyArray_DIM(arena, 0) <= LARGEST_KEPT_ARENA:
            idle_arenas.append(arena)
        if job.failed_step >= 0:
            raise self.loops[job.failed_step]._refusal()
        return 0

    def _run(self, list arrays, Team team not None, list spans=None):
        """Run on arrays that the caller has checked. `spans` gains [step][thread][begin, end]."""
        cdef char **buffers = <char **>PyMem_Malloc((FIRST_ARGUMENT + len(arrays)) * sizeof(char *))
        if buffers == NULL:
            raise MemoryError
        try:
            for i, array in enumerate(arrays):
                buffers[FIRST_ARGUMENT + <int>i] = <char *>cnp.PyArray_DATA(<cnp.ndarray?>array)
            self.execute(buffers, team, spans)
        finally:
            PyMem_Free(buffers)


def address_of(cnp.ndarray array not None):
    return <uintptr_t>cnp.PyArray_DATA(array)
