"""Reductions beside NumPy, over seeded shapes, strides, types and axes."""

import math

import numpy as np
import pytest
from support import STRIDES, assert_close, assert_identical, assert_same_on_any_threads, assert_ulp, sample

import acl
from acl.core import dtypes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EXACT = ["min", "max", "any", "all"]


def awkward_arrays(rng, count):
    for _ in range(count):
        shape = rng.choice([1, 2, 3, 5, 17, 40, 150], rng.integers(0, 5))
        while shape.prod() > 30_000:
            shape = shape[1:]
        x = sample(shape, dtypes.ALL[rng.integers(len(dtypes.ALL))], rng)
        x = STRIDES[rng.choice(list(STRIDES))](x).transpose(rng.permutation(x.ndim))
        yield np.broadcast_to(x[:1], x.shape) if x.ndim and rng.random() < 0.15 else x


def some_axes(rng, x):
    return (
        None
        if rng.random() < 0.2
        else tuple(int(d) - x.ndim for d in rng.permutation(x.ndim) if rng.random() < 0.5)
    )


@pytest.mark.parametrize("name", [*EXACT, "sum", "prod", "mean", "sum_of_squares"])
def test_any_axes_strides_and_types(name, rng):
    def oracle(x, **options):
        if name != "sum_of_squares":
            return getattr(np, name)(x, **options)
        return np.sum(np.square(x, dtype=np.sum(x).dtype), **options)

    for x in awkward_arrays(rng, 120):
        if name == "prod" and x.dtype.kind == "f":
            x = np.asarray(1 + x / 512)
        options = {"axis": some_axes(rng, x), "keepdims": bool(rng.integers(2))}
        actual, expected = getattr(acl, name)(x, **options), oracle(x, **options)
        assert actual.dtype == expected.dtype and actual.flags.c_contiguous
        if name in EXACT or actual.dtype.kind != "f":
            assert_identical(actual, expected)
        else:
            wide, eps = x.astype(np.longdouble), np.finfo(actual.dtype).eps
            rounding = eps * (4 + (x.size / actual.size if name == "prod" and x.itemsize > 2 else 0))
            assert actual.shape == expected.shape
            assert np.all(
                abs(actual - oracle(wide, **options)) <= rounding * oracle(abs(wide), **options) + 1e-7
            )


@pytest.mark.parametrize("name", ["argmin", "argmax"])
def test_positions(name, rng):
    for x in awkward_arrays(rng, 150):
        options = {"axis": rng.choice([None, *range(-x.ndim, x.ndim)]), "keepdims": bool(rng.integers(2))}
        assert_identical(getattr(acl, name)(x, **options), getattr(np, name)(x, **options))


def test_cumulative_sum_and_top_k(rng):
    for x in (x for x in awkward_arrays(rng, 120) if x.ndim):
        axis = int(rng.integers(x.ndim))
        sums = acl.cumulative_sum(x, axis)
        assert sums.dtype == np.cumsum(x).dtype
        if x.dtype.kind == "f":
            assert_close(sums, np.cumsum(x, axis, np.float64))
        else:
            assert_identical(sums, np.cumsum(x, axis))
        k, largest = int(rng.integers(x.shape[axis] + 1)), bool(rng.integers(2))
        ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
        order = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(np.arange(k), axis)
        values, positions = acl.top_k(x, k, axis, largest=largest)
        assert_identical(positions, order)
        assert_identical(values, np.take_along_axis(x, order, axis))


@pytest.mark.parametrize(("shape", "axis"), [((1 << 24,), 0), ((1 << 20, 3), 0), ((1 << 16, 40), 0)])
def test_long_sums_stay_accurate(shape, axis, isa):
    x = np.full(shape, 0.1, np.float32)
    assert_ulp(acl.sum(x, axis), np.full(shape[1:], float(x.flat[0]) * shape[0]), 16)


def test_fp16_is_added_in_fp32():
    x = np.full(100_000, 300, np.float16)
    assert acl.mean(x) == 300
    assert acl.sum(x, dtype=np.float32) == 3e7
    assert acl.cumulative_sum(np.ones(4096, np.float16))[-1] == 4096


def test_dtype_converts_first_and_wraps():
    x = np.array([200, 100, 7], np.uint8)
    for dtype in np.uint8, np.int8, np.int32, np.float32, np.bool_:
        assert_identical(acl.sum(x, dtype=dtype), np.sum(x, dtype=dtype))
        assert_identical(acl.prod(x, dtype=dtype), np.prod(x, dtype=dtype))
        assert_identical(acl.cumulative_sum(x, dtype=dtype), np.cumsum(x, dtype=dtype))
    assert acl.prod(np.full(64, 2), dtype=bool)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "argmax", "cumulative_sum"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((300_001,), 0), ((300, 700), 0), ((300, 700), 1), ((9000, 3), 0)]
)
def test_threads_change_nothing(name, shape, axis):
    x = sample(shape)
    assert_same_on_any_threads(lambda: getattr(acl, name)(x, axis))


@pytest.mark.parametrize("name", ["sum", "argmax"])
def test_a_full_reduction_is_shared_among_threads(name):
    class Counter(acl.Scheduler):
        most = 0

        def num_threads(self):
            return 4

        def run_workloads(self, workloads):
            self.most = max(self.most, len(workloads))
            for workload in workloads:
                workload(acl.ThreadInfo())

    counter = Counter()
    with acl.use_scheduler(counter):
        getattr(acl, name)(np.zeros(1 << 22, np.float32))
    assert counter.most >= 4


def test_the_first_of_equals_wins_across_chunks():
    x = np.zeros(20_000, np.float32)
    x[[9000, 9001, 15_000]] = 1
    assert acl.argmax(x) == 9000
    x[[13_000, 19_999]] = math.nan
    assert acl.argmax(x) == acl.argmin(x) == 13_000


@pytest.mark.parametrize("axis", [None, 0, 1, ()])
def test_empty(axis):
    x = np.zeros((0, 3), np.float32)
    for name in "sum", "prod", "mean", "any", "all":
        assert_identical(getattr(acl, name)(x, axis), getattr(np, name)(x, axis))
    for name in "min", "max", "argmax":
        if axis == 1:
            assert_identical(getattr(acl, name)(x, axis), getattr(np, name)(x, axis))
        elif axis != ():
            with pytest.raises(ValueError, match=f"{name}: .* no elements"):
                getattr(acl, name)(x, axis)
    assert_identical(acl.cumulative_sum(x, 0, include_initial=True), np.zeros((1, 3), np.float32))
    assert acl.top_k(x, 2)[1].shape == (0, 2)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "any", "argmax", "cumulative_sum"])
def test_out(name, strided):
    x = sample((4, 5, 6))
    expected = getattr(acl, name)(x, 1)
    out = strided(np.zeros_like(expected))
    assert getattr(acl, name)(x, 1, out=out) is out
    assert_identical(out, expected)


def test_out_may_overlap_the_input():
    x = sample((6, 6))
    expected = acl.sum(x, 1)
    assert_identical(acl.sum(x, 1, out=x[5]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: acl.sum(x, 2), "sum: axis 2"),
        (lambda x: acl.mean(x, (0, -2)), "same axis twice"),
        (lambda x: acl.argmax(x, (0, 1)), "argmax: axis must be an integer"),
        (lambda x: acl.cumulative_sum(x), "give an axis"),
        (lambda x: acl.top_k(x, 4), "at most 3"),
        (lambda x: acl.top_k(x, -1), "at least 0"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(sample((2, 3)))


@pytest.mark.parametrize(("dtype", "value"), [(np.uint8, 255), (np.int8, -127), (bool, True)])
def test_sums_of_bytes_are_exact_beyond_what_float32_counts(dtype, value):
    x = np.full((5_600_001 if dtype is bool else 300_001, 3), value, dtype)
    for axis in None, 0:
        assert_identical(acl.sum(x, axis), np.asarray(x.sum(axis)))
        assert_identical(acl.mean(x, axis), np.asarray(x.mean(axis)))


@pytest.mark.parametrize("columns", [2, 3, 7])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8, np.int64])
def test_the_first_winner_down_a_few_long_columns(columns, dtype, rng):
    x = rng.integers(1, 100, (2, 5000, columns)).astype(dtype)
    x[0, 4100:, 0], x[1, 2047:, -1] = 120, 0
    for view in x, x[:, ::-1], x[..., ::2], x[:, :70]:
        assert_identical(acl.argmax(view, 1), view.argmax(1))
        assert_identical(acl.argmin(view, 1), view.argmin(1))
