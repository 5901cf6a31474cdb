"""A user's scheduler that misbehaves causes an exception, never a wrong result."""

import contextlib

import numpy as np
import pytest
from support.doubles import NotingKernel, NotingScheduler

import acl


def running(run_workloads, threads=3):
    scheduler = NotingScheduler(threads)
    scheduler.run_workloads = run_workloads
    return scheduler


def double_in_place(scheduler):
    x = np.ones(1 << 20, np.float32)
    with acl.use_scheduler(scheduler):
        return acl.add(x, x, out=x)


def test_a_lost_workload():
    with pytest.raises(RuntimeError, match="before 1 of the 3 workloads"):
        double_in_place(running(lambda workloads: [run(acl.ThreadInfo()) for run in workloads[1:]]))


def test_a_workload_run_twice():
    def twice(workloads):
        for run in [*workloads, *workloads]:
            with contextlib.suppress(RuntimeError):
                run(acl.ThreadInfo())

    with pytest.raises(RuntimeError, match="twice"):
        double_in_place(running(twice))


def test_a_workload_kept_for_later():
    kept = []
    with pytest.raises(RuntimeError, match="returned before"):
        double_in_place(running(kept.extend))
    with pytest.raises(RuntimeError, match="after run_workloads returned"):
        kept[0](acl.ThreadInfo())


def test_a_swallowed_exception():
    def swallow(workloads):
        for run in workloads:
            with contextlib.suppress(ZeroDivisionError):
                run(acl.ThreadInfo())

    kernel = NotingKernel((0, 9, 1))
    kernel.run = lambda window, info: 1 / 0
    with pytest.raises(ZeroDivisionError):
        running(swallow).schedule(kernel, acl.Hints(0))


@pytest.mark.parametrize("threads", [0, -3, 2.5, None, "4"])
def test_a_thread_count_that_is_no_count(threads):
    with pytest.raises(ValueError, match=r"NotingScheduler.*num_threads"):
        double_in_place(NotingScheduler(threads))


@pytest.mark.parametrize("info", [acl.ThreadInfo(10**9, 1), acl.ThreadInfo(-1, 0), None])
def test_scratch_memory_does_not_depend_on_the_thread_info(info):
    a = np.ones((300, 300), np.float32)
    with acl.use_scheduler(running(lambda workloads: [run(info) for run in workloads], 10**9)):
        assert (acl.matmul(a, a) == 300).all()


def test_a_kept_pack_stays_valid():
    packs = []

    class Keeper(NotingScheduler):
        def schedule_op(self, kernel, hints, window, pack):
            packs.append(pack)
            super().schedule_op(kernel, hints, window, pack)

    with acl.use_scheduler(Keeper()):
        acl.ops.Linear(np.ones((600, 600), np.float16))(np.ones((600, 600), np.float16))
    # Blocks this large go back to the system when they are freed.
    assert {float(array.max()) for pack in packs for array in pack.values()} == {1, 600}
