"""Fits blocks of known sizes and lifetimes into the gaps between each other."""

from acl.runtime.scheduling.planning import let_other_threads_run


cdef Py_ssize_t bisect(list ends, value, bint after_equal) except -1:
    cdef Py_ssize_t low = 0, high = len(ends), middle
    while low < high:
        middle = (low + high) // 2
        if ends[middle] <= value if after_equal else ends[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


cdef bint take(list taken, begin, end) except -1:
    """Add a range to the sorted ends of disjoint ones. False if it was taken already."""
    cdef Py_ssize_t low = bisect(taken, begin, False), high = bisect(taken, end, True)
    cdef list ends = [begin] if low % 2 == 0 else []
    if high % 2 == 0:
        ends.append(end)
    if taken[low:high] == ends:
        return False
    taken[low:high] = ends
    return True


cdef object lowest_gap(list all_taken, size):
    cdef list taken
    cdef Py_ssize_t at
    offset, tried = 0, -1
    while offset != tried:
        tried = offset
        for taken in all_taken:
            at = bisect(taken, offset, True)
            while at < len(taken) and (at % 2 or taken[at] < offset + size):
                offset = taken[at | 1]
                at = bisect(taken, offset, True)
    return offset


cdef list spanning_nodes(Py_ssize_t first, Py_ssize_t end):
    """In a binary tree numbered as a heap, the fewest nodes whose leaves are these."""
    cdef list nodes = []
    while first < end:
        if first & 1:
            nodes.append(first)
        if end & 1:
            nodes.append(end - 1)
        first, end = (first + 1) // 2, end // 2
    return nodes


def largest_first(lifetimes):
    """Each goes in the lowest gap. A tree over the steps keeps long lifetimes from costing more."""
    cdef Py_ssize_t leaves = 1, first, last, node
    for life in lifetimes.values():
        while leaves <= life.last_step:
            leaves *= 2
    # What is taken during all of a node's steps, and during some.
    cdef list throughout = [[] for _ in range(2 * leaves)], sometimes = [[] for _ in range(2 * leaves)]
    cdef list nodes, taken
    offsets = {}
    for key, (size, first, last) in sorted(lifetimes.items(), key=lambda item: -item[1].nbytes):
        let_other_threads_run()
        nodes = spanning_nodes(leaves + first, leaves + last + 1) if size else []
        taken = [sometimes[node] for node in nodes]
        first, last = leaves + first, leaves + last
        while first and size:
            taken += [throughout[first]] if first == last else [throughout[first], throughout[last]]
            first, last = first // 2, last // 2
        offset = offsets[key] = lowest_gap(taken, size)
        end = offset + size
        for node in nodes:
            take(throughout[node], offset, end)
            while node and take(sometimes[node], offset, end):
                node //= 2
    return offsets
