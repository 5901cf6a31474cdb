"""The interceptor, the profiler and its trace."""

import json
import re
import threading

import numpy as np
import pytest
from support import assert_identical, sample
from support.doubles import NotingKernel, NotingScheduler
from support.processes import in_another_thread

import acl

X = sample((64, 64))


def kernels_of(measurements):
    return [measurement.name.partition("/")[0] for measurement in measurements]


def test_an_interceptor_forwards_unchanged_and_measures_once():
    class Target(NotingScheduler):
        def schedule_op(self, *arguments):
            self.arguments = arguments
            super().schedule_op(*arguments)

    spy = acl.InterceptorScheduler(target := Target())
    kernel, hints, pack = NotingKernel((0, 9, 1)), acl.Hints(0, "dynamic", 5), acl.TensorPack()
    spy.schedule_op(kernel, hints, kernel.window, pack)
    spy.schedule(kernel, hints)
    spy.run_tagged_workloads([lambda info: None] * 2, "tag")
    spy.run_workloads([lambda info: None])
    assert all(a is b for a, b in zip(target.arguments, (kernel, hints, kernel.window, pack), strict=True))
    assert target.batches == [5, 5, 2, 1]
    assert [m.name for m in spy.measurements] == ["NotingKernel", "NotingKernel", "tag", "Workload"]
    assert all(m.unit == "us" and m.value > 0 for m in spy.measurements)


def test_an_interceptor_forwards_the_thread_count():
    spy = acl.InterceptorScheduler(real := acl.OpenMPScheduler(2))
    spy.set_num_threads(5)
    assert spy.num_threads() == real.num_threads() == 5


@pytest.mark.parametrize("method", ["schedule_op", "run_workloads"])
def test_a_subclass_of_a_built_in_scheduler_sees_functions(method):
    calls = []

    def note(self, *arguments):
        calls.append(arguments)
        getattr(acl.OpenMPScheduler, method)(self, *arguments)

    with acl.use_scheduler(type("Mine", (acl.OpenMPScheduler,), {method: note})()):
        acl.floor(X)
    assert len(calls) == 1


def test_a_subclass_of_the_interceptor_sees_functions_and_measures_once():
    class Spy(acl.InterceptorScheduler):
        def schedule_op(self, kernel, *arguments):
            names.append(kernel.name)
            super().schedule_op(kernel, *arguments)

    names = []
    with acl.use_scheduler(Spy(acl.OpenMPScheduler())) as spy, acl.profile() as profile:
        acl.floor(X)
    assert len(names) == 1
    assert [m.name for m in spy.measurements] == [m.name for m in profile.measurements] == names


def test_profiles_nest_on_any_scheduler_and_change_no_result(scheduler):
    expected = acl.matmul(X, X)
    with acl.use_scheduler(scheduler):
        with acl.profile() as outer:
            acl.floor(X)
            with acl.profile() as inner:
                assert_identical(acl.matmul(X, X), expected)
        acl.floor(X)
        assert acl.get_scheduler() is scheduler
    assert kernels_of(outer.measurements) == ["CpuFloorKernel", "CpuGemmKernel"]
    assert outer.measurements[1:] == inner.measurements


def test_a_profile_ends_with_an_exception_and_ignores_other_threads():
    before = acl.get_scheduler()
    with pytest.raises(ValueError), acl.profile() as profile:
        in_another_thread(acl.floor, X)
        acl.add(X, X[:, :3])
    assert acl.get_scheduler() is before
    assert profile.measurements == []
    assert "total" in str(profile)


def test_the_table_adds_up():
    with acl.profile() as profile:
        for _ in range(3):
            acl.floor(X)
        acl.matmul(X, X)
    table = re.findall(r"^(\w+)/\w+ +(\d+) +([\d.]+) +([\d.]+)% +([\d.]+) (\S+)$", str(profile), re.MULTILINE)
    rows = {name: (int(calls), float(ms), float(rate), unit) for name, calls, ms, _, rate, unit in table}
    floors, product = sum(m.value for m in profile.measurements[:3]), profile.measurements[3].value

    def near(value, places):
        return pytest.approx(value, abs=10**-places)

    assert rows == {
        "CpuFloorKernel": (3, near(floors / 1e3, 3), near(6 * X.nbytes / floors / 1e3, 1), "GB/s"),
        "CpuGemmKernel": (1, near(product / 1e3, 3), near(2 * 64**3 / product / 1e3, 1), "GFLOP/s"),
    }
    assert sum(float(row[3]) for row in table) == pytest.approx(100, abs=0.11)


def saved_events(profile, path):
    profile.save(path)
    events = json.loads(path.read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert {event["tid"] for event in events if event["ph"] == "M"} == {event["tid"] for event in slices}
    assert all(event["ts"] >= 0 and event["dur"] >= 0 for event in slices)
    return slices


def test_a_trace_has_one_lane_for_each_thread(tmp_path):
    kernel, meeting = NotingKernel((0, 3, 1)), threading.Barrier(3, timeout=60)
    kernel.run = lambda window, info: meeting.wait()
    with acl.use_scheduler(acl.OpenMPScheduler(3)), acl.profile() as profile:
        acl.get_scheduler().schedule(kernel, acl.Hints(0))
    assert sorted(event["tid"] for event in saved_events(profile, tmp_path / "trace.json")) == [0, 1, 2]


@pytest.mark.parametrize(
    ("shapes", "is_shared"), [([(64, 1, 16384), (1, 1, 16384)], True), ([16, 16], False)]
)
def test_only_large_work_shows_on_several_threads(tmp_path, shapes, is_shared):
    a, b = (np.ones(shape, np.float32) for shape in shapes)
    # A late thread finds its share taken, so one call proves nothing.
    with acl.use_scheduler(acl.OpenMPScheduler(4)), acl.profile() as profile:
        for _ in range(50_000 if is_shared else 100):
            acl.add(a, b)
            if len(profile._collector.events[-1].spans) > 1:
                break
    slices = saved_events(profile, tmp_path / "trace.json")
    assert {event["name"] for event in slices} == {profile.measurements[0].name}
    assert (len({event["tid"] for event in slices}) > 1) == is_shared
