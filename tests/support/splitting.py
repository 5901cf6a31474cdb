"""Divides small work among threads, which the schedulers would keep on one."""

import itertools

import acl
from support.compare import assert_identical


class Shredder(acl.Scheduler):
    """Cuts every dimension of each window into `parts`, whatever its cost, and runs the pieces backwards."""

    def __init__(self, parts=2):
        super().__init__()
        self.parts = parts

    def num_threads(self):
        return 1

    def run_workloads(self, workloads):
        for workload in reversed(workloads):
            workload(acl.ThreadInfo())

    def schedule_op(self, kernel, hints, window, pack):
        counts = [min(self.parts, window.num_iterations(d)) for d in range(len(window))]
        for indices in itertools.product(*(reversed(range(count)) for count in counts)):
            piece = window
            for dimension, (index, count) in enumerate(zip(indices, counts, strict=True)):
                piece = piece.split(dimension, index, count)
            kernel.run_op(pack, piece, acl.ThreadInfo())


def assert_same_on_any_threads(compute):
    """`compute()` gives one array, however its work is divided. Returns that array."""
    with acl.use_scheduler(acl.SingleThreadScheduler()):
        expected = compute()
    team = acl.OpenMPScheduler()
    team.set_num_threads(3)
    for scheduler in Shredder(2), team:
        with acl.use_scheduler(scheduler):
            assert_identical(compute(), expected)
    return expected
