# A list of steps, ready to run on any tensors.

cdef enum:
    # A larger arena is freed after its run, so that one huge call does not hold memory for ever.
    LARGEST_KEPT_ARENA = 512 << 20
    # Below this many cycles (a microsecond or two) releasing the GIL costs more than it allows.
    TINY_CYCLES = 4000
    CYCLES_PER_NANOSECOND = 3
    # What is expected of a repetition with a condition: enough that it does not count as tiny.
    CONDITIONAL_ROUNDS = TINY_CYCLES

cdef list idle_arenas = []

# An array of one bool. Once any thread sets it, what runs in this context raises `Stopped`.
stop_request = ContextVar("acl_stop_request", default=None)


class Stopped(Exception):
    """A run was asked to stop."""


def check_stop_request():
    request = stop_request.get()
    if request is not None and request[0]:
        raise Stopped


cdef cnp.ndarray new_bytes(cnp.npy_intp size):
    return cnp.PyArray_EMPTY(1, &size, cnp.NPY_UINT8, 0)


cdef cnp.ndarray borrow_arena(int64_t size):
    cdef cnp.ndarray arena = idle_arenas.pop() if idle_arenas else None
    if arena is not None and cnp.PyArray_DIM(arena, 0) >= size:
        return arena
    # Room to spare, or an input that grows a little each time would get fresh pages each time.
    size += size // 4 * (arena is not None)
    arena = None
    return new_bytes(size)


cdef inline int64_t round_up(int64_t size, int64_t unit) noexcept:
    return (size + unit - 1) & -unit


cdef int check_signals() except -1 with gil:
    return PyErr_CheckSignals()


cdef class Program:
    """Steps of (loop, [(buffer, offset, advance), ...]).

    Any of the numbers may be a size, and `_bound` then gives the program for other sizes.
    holes: the offsets of pages in the arena that must not be touched.
    literals: (offset, dtype, number) in the program's own memory, of which `set_up` computes the rest.
    repetitions: (first step, end, rounds, the condition's place or None), each before those inside it.
    split: overrides the division of a single step.
    """

    def __init__(
        self,
        steps,
        arena_bytes,
        scratch_bytes,
        team_machine machine,
        holes=(),
        repetitions=(),
        own_bytes=0,
        literals=(),
        Program set_up=None,
        split=None,
    ):
        cdef team_step *step
        cdef Patches patches = Patches()
        cdef dict numbers = {}
        self.step_count, self.loops, self.patches = len(steps), [], patches
        self.literal_bytes = max([offset + sizeof(tape_value) for offset, _, _ in literals], default=0)
        self.repetition_count = len(repetitions)
        self.size = sizeof(Header) + self.step_count * sizeof(team_step) + self.literal_bytes
        self.size += self.repetition_count * sizeof(team_repetition)
        cdef char *block = copy_of(NULL, self.size)
        self.header = <Header *>block
        patches.put(block, &self.header.arena_bytes, INT64, arena_bytes)
        patches.put(block, &self.header.scratch_bytes, INT64, scratch_bytes)
        patches.put(block, &self.header.own_bytes, INT64, own_bytes)
        for index, (loop, tensors) in enumerate(steps):
            if (<Loop?>loop).block == NULL or len(tensors) > ACL_MAX_TENSORS:
                raise ValueError("a step is not configured, or is too large")
            step = self.first_step() + <int>index
            step.kernel_number = numbers.setdefault(id(loop), len(numbers))
            if step.kernel_number == len(self.loops):
                self.loops.append(loop)
            step.tensor_count = len(tensors)
            for i, (buffer, offset, advance) in enumerate(tensors):
                step.tensors[<int>i].buffer = buffer
                patches.put(block, &step.tensors[<int>i].offset, INT64, offset)
                patches.put(block, &step.tensors[<int>i].advance, INT64, advance)
        self.set_repetitions(repetitions)
        for offset, dtype, number in literals:
            patches.put(block, self.literals() + <int64_t>offset, FIELD_TYPES[dtype], number)
        self.machine, self.set_up, self._holes = machine, set_up, holes
        self.link()
        if split is not None:
            self.chosen_splits = np.array([split], np.intc)
            self.is_small, self.is_tiny, self.has_long_step, self.cycles = split.parts == 1, False, False, 0

    def __dealloc__(self):
        PyMem_Free(self.header)

    cdef team_step *first_step(self) noexcept:
        return <team_step *>(self.header + 1)

    cdef team_repetition *first_repetition(self) noexcept:
        return <team_repetition *>(self.first_step() + self.step_count)

    cdef char *literals(self) noexcept:
        return <char *>(self.first_repetition() + self.repetition_count)

    cdef int set_repetitions(self, repetitions) except -1:
        cdef team_repetition *listed = self.first_repetition()
        cdef team_repetition *repetition
        cdef list enclosing = []
        for index, (first, end, rounds, condition) in enumerate(repetitions):
            while enclosing and listed[<int>enclosing[-1]].end <= first:
                listed[<int>enclosing.pop()].following = index
            enclosing.append(index)
            if len(enclosing) > TEAM_MAX_DEPTH:
                raise ValueError(f"repetitions are nested more than {TEAM_MAX_DEPTH} deep")
            repetition = listed + <int>index
            repetition.first, repetition.end, repetition.following = first, end, self.repetition_count
            self.patches.put(<char *>self.header, &repetition.rounds, INT64, rounds)
            if condition is not None:
                repetition.has_condition, repetition.condition.buffer = True, condition[0]
                self.patches.put(<char *>self.header, &repetition.condition.offset, INT64, condition[1])
        return 0

    cdef void expect_runs(self) noexcept:
        cdef team_repetition repetition
        cdef int index, number
        for index in range(self.step_count):
            self.first_step()[index].expected_runs = 1
        for number in range(self.repetition_count):
            repetition = self.first_repetition()[number]
            if repetition.has_condition and repetition.rounds > CONDITIONAL_ROUNDS:
                repetition.rounds = CONDITIONAL_ROUNDS
            for index in range(repetition.first, repetition.end):
                self.first_step()[index].expected_runs *= repetition.rounds

    cdef int link(self) except -1:
        """Point the steps at their loops, add up their work, and fill the memory of their own."""
        cdef team_step *step
        cdef int index
        self.expect_runs()
        for index in range(self.step_count):
            step = self.first_step() + index
            step.kernel = (<Loop>self.loops[step.kernel_number]).block
            self.cycles += step.kernel.sharing.cycles * step.expected_runs
            self.step_runs += step.expected_runs
            self.has_long_step |= step.kernel.sharing.cycles > self.machine.longest_part
        self.is_small = self.cycles < 2 * self.machine.least_work
        self.is_tiny = self.cycles < TINY_CYCLES and self.step_runs < TINY_CYCLES
        self.splits_by_threads = {}
        if self.header.own_bytes:
            self.own_memory = new_bytes(self.header.own_bytes + self.literal_bytes + TEAM_LINE)
            self._own_address = round_up(<uintptr_t>cnp.PyArray_DATA(self.own_memory), TEAM_LINE)
            memcpy(<char *>self._own_address, self.literals(), self.literal_bytes)
        cdef char *buffers[FIRST_ARGUMENT]
        if self.set_up is not None:
            self.set_up._own_address = self._own_address
            self.set_up.execute(buffers, None, None)
        return 0

    cpdef Program _bound(self, Binding binding):
        """None if a size does not fit its field."""
        cdef Program bound = new_instance(type(self))
        cdef Loop loop, copy
        bound.header, bound.size = <Header *>copy_of(self.header, self.size), self.size
        bound.step_count, bound.literal_bytes = self.step_count, self.literal_bytes
        bound.repetition_count, bound.machine = self.repetition_count, self.machine
        bound._template, bound._binding, bound.loops = self, binding, []
        bound._holes = binding.resolve(self._holes) if self._holes else ()
        if not self.patches.apply(<char *>bound.header, binding):
            return None
        for loop in self.loops:
            copy = Loop.__new__(Loop) if loop.patches.sizes or loop.patches.callees else loop
            if copy is not loop and not copy._bind_from(loop, binding):
                return None
            bound.loops.append(copy)
        if self.set_up is not None:
            bound.set_up = self.set_up._bound(binding)
            if bound.set_up is None:
                return None
        bound.link()
        return bound

    def _open_sizes(self):
        found = self.patches.open_sizes() + (self.set_up._open_sizes() if self.set_up else [])
        return found + [size for loop in self.loops for size in loop._open_sizes()]

    @property
    def arena_bytes(self):
        return self.header.arena_bytes

    @property
    def scratch_bytes(self):
        return self.header.scratch_bytes

    cpdef int64_t _native_size(self) except -1:
        """The memory that it holds, apart from constants and Python's description of it."""
        cdef int64_t size = self.size + self.header.own_bytes
        for loop in self.loops:
            size += (<Loop>loop).size
        if self._binding is not None:
            size += self._binding.tape.count * sizeof(tape_value)
        return size + (0 if self.set_up is None else self.set_up._native_size())

    def _splits(self, int threads):
        """How each step is divided, or None if none is."""
        if self.chosen_splits is not None:
            return self.chosen_splits
        cdef cnp.npy_intp[2] shape = [self.step_count + len(self.loops), 4]
        cdef cnp.ndarray table = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT, 0)
        cdef team_split *splits = <team_split *>cnp.PyArray_DATA(table)
        cdef team_split *by_loop = splits + self.step_count
        cdef double least = team_least_work_in_plan(&self.machine, threads, self.cycles, self.step_runs)
        cdef team_kernel *kernel
        cdef int index, is_divided = False
        for index in range(len(self.loops)):
            kernel = (<Loop>self.loops[index]).block
            by_loop[index] = team_split_step(
                shared_step(&kernel.sharing, &self.machine, &kernel.window, kernel.steps), threads, least
            )
            is_divided |= by_loop[index].counts[0] * by_loop[index].counts[1] > 1
        for index in range(self.step_count):
            splits[index] = by_loop[self.first_step()[index].kernel_number]
        return table[:self.step_count] if is_divided else None

    cdef int execute(self, char **buffers, Team team, list spans) except -1:
        """Without a team, on the calling thread."""
        cdef team_job job
        cdef cnp.ndarray splits, times, runs, request, arena = None
        cdef Fenced fenced = None
        cdef int64_t alignment, arena_size = round_up(self.header.arena_bytes, TEAM_LINE)
        job.steps, job.step_count = self.first_step(), self.step_count
        job.repetitions, job.repetition_count = self.first_repetition(), self.repetition_count
        request = None if self.is_tiny or team is None else stop_request.get()
        job.stop_request = NULL if request is None else <char *>cnp.PyArray_DATA(request)
        job.buffers, job.scratch_stride = buffers, round_up(self.header.scratch_bytes, TEAM_LINE)
        job.has_mixed_cores = self.machine.is_mixed
        job.splits, job.spans, job.check_signals = NULL, NULL, check_signals
        job.threads = 1 if self.is_small or team is None or omp_get_level() else team.threads()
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
            runs = np.zeros(self.step_count, np.int64)
            job.runs = <int64_t *>cnp.PyArray_DATA(runs)
            spans += times, runs
        buffers[NULL_BUFFER] = buffers[ARENA_BUFFER] = NULL
        buffers[OWN_BUFFER] = <char *>self._own_address
        if arena_size or job.scratch_stride:
            alignment = guard_page() if self._holes else TEAM_LINE
            arena = borrow_arena(arena_size + job.threads * job.scratch_stride + alignment)
            buffers[ARENA_BUFFER] = <char *>round_up(<uintptr_t>cnp.PyArray_DATA(arena), alignment)
            if self._holes:
                fenced = Fenced(arena, <uintptr_t>buffers[ARENA_BUFFER], [*map(example, self._holes)])
        job.scratch = <char *>(<uintptr_t>buffers[ARENA_BUFFER] + arena_size)

        if self.is_tiny:
            team_run(&job)
        else:
            with nogil:
                team_run(&job)
        if fenced is not None:
            fenced.reopen()
        if arena is not None and cnp.PyArray_DIM(arena, 0) <= LARGEST_KEPT_ARENA:
            idle_arenas.append(arena)
        if job.was_stopped:
            raise Stopped
        if job.failed_step >= 0:
            raise self.refusal(job.steps[job.failed_step].kernel_number)
        return 0

    cdef object refusal(self, int number):
        if self._template is not None:
            return self._binding.resolve(self._template.loops[number])._refusal()
        cdef Loop loop = self.loops[number]
        return (loop.owners[0] if type(loop) is Loop else loop)._refusal()

    def _run(self, list arrays, Team team not None, list spans=None):
        """Run on arrays that the caller has checked.

        `spans` gains [step][thread][begin, end], and then how often each step ran.
        """
        cdef char **buffers = <char **>resized(NULL, (FIRST_ARGUMENT + len(arrays)) * sizeof(char *))
        try:
            for i, array in enumerate(arrays):
                buffers[FIRST_ARGUMENT + <int>i] = <char *>cnp.PyArray_DATA(<cnp.ndarray?>array)
            self.execute(buffers, team, spans)
        finally:
            PyMem_Free(buffers)


cdef object new_instance = Program.__new__
