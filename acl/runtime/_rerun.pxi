# A network's run on arrays like the last, without Python.

cdef enum:
    RERUN_BUFFERS = 64


@cython.final
cdef class Rerun:
    """A plan that is the whole of a run, on no more threads than `cap` unless that is 0.

    inputs: an example of each, by name, in the model's order.
    arguments: the names of those that the plan takes, before its results.
    results: (name, shape, dtype) of each.

    Its methods return None for whatever else they are given, which Python then checks and converts.
    """

    cdef Program plan
    cdef tuple names, layouts, positions, result_names, allocators
    cdef Team capped

    def __init__(self, Program plan not None, dict inputs, arguments, results, int cap):
        self.plan, self.names = plan, tuple(inputs)
        self.layouts = tuple([Allocator.__new__(Allocator, x.shape, x.dtype) for x in inputs.values()])
        self.positions = tuple([self.names.index(name) for name in arguments])
        self.result_names = tuple([name for name, _, _ in results])
        self.allocators = tuple([Allocator.__new__(Allocator, shape, dtype) for _, shape, dtype in results])
        if cap:
            self.capped = Team.__new__(Team)
            self.capped._requested_threads = cap

    cpdef list in_order(self, tuple values):
        cdef char *buffers[RERUN_BUFFERS]
        cdef Py_ssize_t i, count = FIRST_ARGUMENT
        cdef list results = []
        team = native_team()
        if team is None or len(values) != len(self.layouts):
            return None
        if FIRST_ARGUMENT + len(self.positions) + len(self.allocators) > RERUN_BUFFERS:
            return None
        for i in range(len(values)):
            if not (<Allocator>self.layouts[i]).would_make(values[i]):
                return None
        for i in self.positions:
            buffers[count] = <char *>cnp.PyArray_DATA(<cnp.ndarray>values[i])
            count += 1
        for allocator in self.allocators:
            result = (<Allocator>allocator).allocate()
            results.append(result)
            buffers[count] = <char *>cnp.PyArray_DATA(<cnp.ndarray>result)
            count += 1
        if self.capped is not None and self.capped._requested_threads < team.threads():
            team = self.capped
        self.plan.execute(buffers, team, None)
        return results

    def by_name(self, feeds):
        cdef Py_ssize_t i
        if type(feeds) is not dict or len(<dict>feeds) != len(self.names):
            return None
        results = self.in_order(tuple([(<dict>feeds).get(name) for name in self.names]))
        return None if results is None else {self.result_names[i]: results[i] for i in range(len(results))}
