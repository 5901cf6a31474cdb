# The native half of a configured kernel.

cdef dict contracts = {}
cdef object sharing_layout = layout_of((<team_sharing *>numbered())[0])


cdef tuple contract(acl_loop loop, size_t size, dict fields):
    """`fields` is the loop's struct of parameters, read from `numbered()`."""
    assert size <= sizeof(numbered_words)
    return <uintptr_t>loop, size, layout_of(fields)


cdef class Loop:
    """One block of memory: a `team_kernel`, and then the loop's parameters. A subclass gives `_contract`."""

    _names = (), ()  # Of its tensors and of its micro-kernels, in order.

    def __dealloc__(self):
        PyMem_Free(self.block)

    def _set_up(self, params, list ukernels, sharing, window, bint flushes):
        if self.block != NULL:
            raise TypeError("a configured kernel cannot be configured again")
        if len(ukernels) > ACL_MAX_UKERNELS or len(window) > ACL_MAX_DIMS:
            raise ValueError("too many micro-kernels or dimensions")
        known = contracts.get(type(self))
        loop, size, layout = known or contracts.setdefault(type(self), self._contract())
        self.size, self.patches = sizeof(team_kernel) + <size_t>size, Patches()
        self.block = <team_kernel *>copy_of(NULL, self.size)
        self.block.callee.loop = <acl_loop><uintptr_t>loop
        self.block.flushes = flushes
        for index, address in enumerate(ukernels):
            self.block.callee.ukernels[<int>index] = <const acl_ukernel *><uintptr_t>address
        self.patches.fill(<char *>self.block, <char *>(self.block + 1), layout, params)
        self.patches.fill(<char *>self.block, <char *>&self.block.sharing, sharing_layout, sharing)
        self.set_window(window)
        self.point_inside()

    cdef int set_window(self, window) except -1:
        cdef team_kernel *kernel = self.block
        cdef int d
        kernel.window.rank = kernel.window.rank or max(len(window), 3)
        for d in range(kernel.window.rank):
            start, end, step = window[d]
            self.patches.put(<char *>kernel, &kernel.window.start[d], INT64, start)
            self.patches.put(<char *>kernel, &kernel.window.end[d], INT64, end)
            self.patches.put(<char *>kernel, &kernel.steps[d], INT64, step)
        return 0

    cdef void point_inside(self) noexcept:
        self.block.guard.params = self.block.callee.params = self.block + 1
        if self.block.guard.loop != NULL:
            self.block.callee.params = &self.block.guard

    def _guard_scratch(self, scratch_bytes, holes):
        """Put the loop inside one that guards its scratch. Returns the scratch now needed."""
        cdef guard_params *guard = &self.block.guard
        assert len(holes) <= GUARD_MOST_HOLES
        guard.loop, guard.hole_count = self.block.callee.loop, len(holes)
        self.block.callee.loop = guarded_loop
        self.point_inside()
        self.patches.put(<char *>self.block, &guard.bytes, INT64, scratch_bytes)
        for index, hole in enumerate(holes):
            self.patches.put(<char *>self.block, &guard.holes[<int>index], INT64, hole)
        return (scratch_bytes > 0) * (scratch_bytes + GUARD_LINE + 3 * PAGE)

    def _workloads(self, team_machine machine, int threads):
        return team_workloads(&self.block.sharing, team_least_work(&machine, threads))

    def _open_sizes(self):
        return self.patches.open_sizes()

    def _native_bytes(self):
        """The block itself. Two loops do the same work if theirs are equal, apart from addresses."""
        return (<char *>self.block)[:self.size]

    def _over(self, window):
        """A copy for part of the window."""
        cdef Loop copy = Loop.__new__(Loop)
        copy.copy_from(self)
        copy.patches = Patches()
        copy.set_window(window)
        return copy

    cdef int copy_from(self, Loop origin) except -1:
        self.block, self.size = <team_kernel *>copy_of(origin.block, origin.size), origin.size
        self.patches, self.owners = NO_PATCHES, [origin]
        self.point_inside()
        return 0

    cpdef bint _bind_from(self, Loop origin, Binding binding) except -1:
        """Become a copy with other sizes. False if one does not fit its field."""
        cdef Loop bound
        self.copy_from(origin)
        for offset, callee in origin.patches.callees:
            bound = Loop.__new__(Loop)
            if not bound._bind_from(callee, binding):
                return False
            self.owners.append(bound)
            (<uintptr_t *>(<char *>self.block + <Py_ssize_t>offset))[0] = <uintptr_t>bound.block
        return origin.patches.apply(<char *>self.block, binding)


cdef Patches NO_PATCHES = Patches()
