"""What every scheduler does, and the choice of the current one."""

import asyncio
import collections
import itertools
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_identical, sample
from support.doubles import NotingKernel, NotingScheduler
from support.processes import in_another_thread, run_python

import acl
from acl import Hints, Slot, TensorPack, Window

ALL_HINTS = [Hints(0), Hints(1), Hints(2), Hints(1, "dynamic"), Hints(0, "dynamic", 7), Hints(Hints.ALL)]


def note_runs(count, runs):
    return [lambda info, index=index: runs.append((index, info)) for index in range(count)]


@pytest.mark.parametrize("count", [0, 1, 3, 10, 100])
def test_each_workload_runs_exactly_once(scheduler, count):
    for run in scheduler.run_workloads, lambda workloads: scheduler.run_tagged_workloads(workloads, "tag"):
        runs = []
        run(note_runs(count, runs))
        assert sorted(index for index, _ in runs) == list(range(count))
        assert all(0 <= info.thread_id < info.num_threads <= 4 for _, info in runs)


def test_workloads_inside_a_workload(scheduler):
    runs, x = [], sample(1 << 18)

    def outer(info):
        scheduler.run_workloads(note_runs(10, runs))
        assert acl.get_scheduler() is scheduler
        assert_identical(acl.floor(x), np.floor(x))

    with acl.use_scheduler(scheduler):
        scheduler.run_workloads([outer] * 5)
    assert collections.Counter(index for index, _ in runs) == dict.fromkeys(range(10), 5)


@pytest.mark.parametrize("setting", [{"OMP_THREAD_LIMIT": "2"}, {"OMP_DYNAMIC": "true"}], ids=str)
def test_no_work_is_skipped_when_openmp_gives_fewer_threads(setting):
    code = """
        import acl, numpy as np
        acl.set_num_threads(4)
        runs, x = [], np.arange(1 << 20, dtype="f4")
        acl.get_scheduler().run_workloads([lambda info, i=i: runs.append(i) for i in range(10)])
        assert sorted(runs) == list(range(10))
        assert (acl.add(x, x, out=np.zeros_like(x)) == x + x).all()
    """
    run_python(code, **setting)


@pytest.mark.parametrize("kind", ["openmp", "executor"])
def test_workloads_really_run_at_once(kind):
    meeting, threads = threading.Barrier(4, timeout=60), {}

    def meet(info):
        threads[info.thread_id] = threading.get_ident()
        meeting.wait()

    with ThreadPoolExecutor(3) as pool:
        scheduler = acl.OpenMPScheduler(4) if kind == "openmp" else acl.ExecutorScheduler(pool, 4)
        scheduler.run_workloads([meet] * 4)
    assert len(set(threads.values())) == 4
    assert threads[0] == threading.get_ident()


@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt(), SystemExit(3)], ids=repr)
@pytest.mark.parametrize("position", [0, 2, 9])
def test_an_exception_in_a_workload_reaches_the_caller(scheduler, error, position):
    def fail(info):
        raise error

    workloads = note_runs(10, [])
    workloads[position] = fail
    with pytest.raises(type(error)) as raised:
        scheduler.run_workloads(workloads)
    assert raised.value is error
    scheduler.run_workloads(note_runs(10, runs := []))
    assert len(runs) == 10


@pytest.mark.parametrize("hints", ALL_HINTS, ids=repr)
def test_the_windows_of_a_users_kernel_cover_each_position_once(scheduler, hints):
    def positions(window):
        return list(itertools.product(*(range(*window[d]) for d in range(3))))

    kernel = NotingKernel((3, 50, 4), (0, 9, 1), (1, 3, 1))
    scheduler.schedule(kernel, hints)
    scheduler.schedule_op(kernel, hints, kernel.window, TensorPack())
    assert sorted(p for w in kernel.windows for p in positions(w)) == sorted(2 * positions(kernel.window))


@pytest.mark.parametrize("hints", ALL_HINTS, ids=repr)
def test_a_built_in_kernel_under_any_hints(scheduler, hints):
    a, b = sample((700, 1001), seed=1), sample((700, 1), seed=2)
    kernel = acl.kernels.CpuSubKernel.configure(acl.TensorInfo.of(a), acl.TensorInfo.of(b))
    out = a.copy()  # In place, so that a part done twice shows too.
    pack = TensorPack({Slot.SRC_0: out, Slot.SRC_1: b, Slot.DST: out})
    scheduler.schedule(kernel.bind(pack), hints)
    assert_identical(out, a - b)
    scheduler.schedule_op(kernel, hints, kernel.window.split(Window.DIM_Y, 1, 2), pack)
    assert_identical(out, np.concatenate([(a - b)[:350], (a - b - b)[350:]]))


def test_a_users_kernel_computes_on_its_pack(scheduler):
    class Double(acl.Kernel):
        name, window = "Double", Window([(0, 1000, 1)])

        def run_op(self, pack, window, info):
            part = slice(*window[Window.DIM_X])
            pack[Slot.DST][part] += 2 * pack[Slot.SRC][part]

    pack = TensorPack({Slot.SRC: np.arange(1000), Slot.DST: np.zeros(1000, int)})
    scheduler.schedule_op(Double(), Hints(Window.DIM_X), Double.window, pack)
    scheduler.schedule(Double().bind(pack), Hints(Window.DIM_X))
    assert_identical(pack[Slot.DST], 4 * np.arange(1000))
    with pytest.raises(NotImplementedError, match="Double holds no tensors"):
        scheduler.schedule(Double(), Hints(Window.DIM_X))


def test_a_subclass_of_a_built_in_kernel_has_its_overrides_called(scheduler):
    calls = []

    class Floor(acl.kernels.CpuFloorKernel):
        def get_mws(self, cpu_info, thread_count):
            return 10

        def run_op(self, pack, window, info):
            calls.append(window)
            super().run_op(pack, window, info)

    x, out = sample(40), np.empty(40, np.float32)
    kernel = Floor.configure(acl.TensorInfo.of(x))
    scheduler.schedule(kernel.bind(TensorPack({Slot.SRC: x, Slot.DST: out})), Hints(0))
    assert len(calls) == scheduler.num_threads()
    assert_identical(out, np.floor(x))


def test_an_empty_window_runs_nothing(scheduler):
    kernel = NotingKernel((0, 100, 1), (5, 5, 1))
    scheduler.schedule(kernel, Hints(0))
    assert kernel.calls == []


@pytest.mark.parametrize("count", [-1, 1.5, "2", None, 10**6])
def test_a_bad_thread_count_changes_nothing(count):
    scheduler = acl.OpenMPScheduler(3)
    with pytest.raises(ValueError, match="num_threads"):
        scheduler.set_num_threads(count)
    assert scheduler.num_threads() == 3


def test_zero_restores_the_default_thread_count():
    with acl.use_scheduler(acl.OpenMPScheduler()) as scheduler:
        default = acl.get_num_threads()
        acl.set_num_threads(7)
        assert acl.get_num_threads() == scheduler.num_threads() == 7
        acl.set_num_threads(0)
        assert acl.get_num_threads() == default


def test_an_executor_needs_threads():
    with ProcessPoolExecutor(1) as pool, pytest.raises(TypeError, match="ThreadPoolExecutor"):
        acl.ExecutorScheduler(pool)
    with pytest.raises(TypeError, match="ThreadPoolExecutor"):
        acl.ExecutorScheduler(4)


def test_a_full_pool_can_call_its_own_scheduler():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(acl.ExecutorScheduler(pool, 4).run_workloads, note_runs(10, runs := [])).result(60)
    assert len(runs) == 10


def test_set_scheduler_is_for_the_process_and_use_scheduler_for_the_thread():
    default, mine, local = acl.get_scheduler(), NotingScheduler(), NotingScheduler()
    assert type(default) is acl.OpenMPScheduler
    acl.set_scheduler(mine)
    try:
        with acl.use_scheduler(local):
            in_another_thread(acl.floor, 1.5)
            assert (mine.batches, local.batches) == ([1], [])
            acl.floor(1.5)
            assert (mine.batches, local.batches) == ([1], [1])
        assert acl.get_scheduler() is mine
    finally:
        acl.set_scheduler(default)


def test_each_task_has_its_own_scheduler():
    async def task():
        with acl.use_scheduler(NotingScheduler()) as mine:
            await asyncio.sleep(0)
            return acl.get_scheduler() is mine

    async def both():
        return await asyncio.gather(task(), task())

    assert asyncio.run(both()) == [True, True]


@pytest.mark.parametrize("value", [None, acl.OpenMPScheduler, "openmp"])
def test_only_a_scheduler_is_accepted(value):
    with pytest.raises(TypeError, match=r"acl\.Scheduler"):
        acl.set_scheduler(value)
    with pytest.raises(TypeError, match=r"acl\.Scheduler"), acl.use_scheduler(value):
        pass
