"""Plans, their arenas, and the cache of each function."""

import gc
import itertools
import sys
import tracemalloc
import weakref

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import assert_identical, sample

import acl
from acl.core.sizes import Tape
from acl.plan import arena


@given(st.lists(st.tuples(st.integers(0, 1000), st.integers(0, 9), st.integers(0, 4)), max_size=25))
def test_tensors_that_are_alive_together_share_no_byte(blocks):
    lifetimes = {i: arena.Lifetime(size, first, first + span) for i, (size, first, span) in enumerate(blocks)}
    assert_disjoint(lifetimes, *arena.place(lifetimes))


def assert_disjoint(lifetimes, offsets, total):
    extents = {key: range(offsets[key], offsets[key] + life.nbytes) for key, life in lifetimes.items()}
    assert all(extent.start % arena.ALIGNMENT == 0 and extent.stop <= total for extent in extents.values())
    for (i, a), (j, b) in itertools.combinations(lifetimes.items(), 2):
        if a.first_step <= b.last_step and b.first_step <= a.last_step:
            assert not set(extents[i]) & set(extents[j])


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 300), st.integers(0, 9), st.integers(0, 4))),
    st.integers(0, 500),
)
def test_a_placement_made_from_sizes_holds_for_any_size(blocks, other):
    with Tape([20], [0]) as tape:
        [n] = tape.words
        lifetimes = {
            i: arena.Lifetime(a * n + b, first, first + span) for i, (a, b, first, span) in enumerate(blocks)
        }
        placed = lifetimes, *arena.place(lifetimes)
    assert_disjoint(*tape.bind([other]).resolve(placed))


def test_long_lifetimes_cost_little_more_to_place():
    def lines_run(count):
        lifetimes = {i: arena.Lifetime(64, i, count) for i in range(count)}
        lifetimes |= {~i: arena.Lifetime(256, i, i + 1) for i in range(count)}
        lines = itertools.count()

        def tracer(*_):
            next(lines)
            return tracer

        sys.settrace(tracer)
        total = arena.place(lifetimes)[1]
        sys.settrace(None)
        assert total == 64 * count + 512
        return next(lines)

    assert lines_run(800) < 16 * lines_run(100)


def test_a_chain_needs_only_two_tensors_at_a_time():
    assert arena.place({i: arena.Lifetime(6400, i, i + 1) for i in range(50)})[1] == 12800


def test_a_plan_of_several_steps_on_any_scheduler(scheduler):
    x, weights = sample((1, 16, 40, 40), np.float16, 1), sample((24, 16, 3, 3), np.float16, 2)
    conv = acl.ops.Conv2d(weights, padding=1, layout="NCHW")
    with acl.use_scheduler(scheduler), acl.profile() as profile:
        result = conv(x)
    assert len(profile.measurements) > 1
    assert_identical(result, conv(x))


def test_a_warm_call_runs_no_python_and_allocates_only_its_result():
    x = sample((200, 200), np.float16)  # Widened into the arena.
    out, frames = acl.matmul(x, x), []
    acl.matmul(x, x, out=out)
    tracemalloc.start()
    acl.matmul(x, x, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2

    acl.subtract(x[0], x[1], out=out[0])
    sys.setprofile(lambda frame, event, _: frames.append(frame.f_code.co_name) if event == "call" else None)
    acl.subtract(x[0], x[1], out=out[0])
    sys.setprofile(None)
    assert frames == []


def test_a_cache_is_bounded_and_keeps_no_array():
    x = np.zeros(600, np.float32)
    for size in range(600):
        acl.negative(x[:size], out=x[:size])
    assert len(acl.negative._cached_plans()) <= 256
    watcher = weakref.ref(x)
    del x
    gc.collect()
    assert watcher() is None


def test_equal_arguments_of_other_types_are_other_calls():
    x = np.ones(2, np.uint8)
    for _ in range(2):
        for number in 1, 1.0, True, np.int64(1), np.float32(1), 255:
            assert_identical(acl.add(x, number), x + number)
        for value in 0.0, -0.0, 1, np.float32(2), np.array(3.0):
            assert_identical(acl.pad([1.0], 1, constant_values=value), np.float64([value, 1, value]))


def test_an_argument_changed_in_place_is_read_again():
    for widths in [1, 2], np.array([1, 2]):
        assert acl.pad([1], widths).shape == (4,)
        widths[0] = 5
        assert acl.pad([1], widths).shape == (8,)


def test_values_are_never_cached():
    a, b = sample((5, 5), seed=1), sample((5, 5), seed=2)
    for product in acl.matmul, acl.gemm, acl.linear:
        weights = b.copy()
        product(a, weights)
        weights[...] = np.eye(5)
        assert_identical(product(a, weights), a)


def test_lowering_leaves_nothing_for_the_collector():
    x = sample((1, 20, 20, 32))
    conv = acl.ops.Conv2d(sample((32, 3, 3, 32)), padding=1)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        acl.tril(acl.concat([conv(x), x], 3), out=np.empty((1, 20, 20, 128), np.float32)[..., ::2])
        gc.collect()
        assert not [item for item in gc.garbage if type(item).__module__.startswith("acl.plan")]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
