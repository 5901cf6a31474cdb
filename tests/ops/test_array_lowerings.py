"""The forms of indexing and reduction that only networks reach."""

import numpy as np
import pytest
from support import assert_identical, sample

from acl.kernels.elementwise.maps import CpuAddKernel
from acl.ops import elementwise
from acl.ops.movement import arrangement, indexing, memory
from acl.ops.reduction import reductions
from acl.plan.builder import build_plan
from acl.plan.tensor import Tensor


def run(lowering, *arguments, **options):
    symbolic = [Tensor.constant(a) if isinstance(a, np.ndarray) else a for a in arguments]
    return memory.evaluate(lowering(*symbolic, **options))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_index_tuples(count, rng):
    x, tuples = sample((4, 3, 5)), rng.integers(-3, 3, (4, 2, count))
    places = tuple(np.moveaxis(tuples, -1, 0))
    assert_identical(run(indexing.gather_nd, x, tuples), x[places])
    if count < 3:
        assert_identical(run(indexing.gather_nd, x, tuples, 1), x[(np.arange(4)[:, None], *places)])
    updates, expected = sample(x[places].shape), x.copy()
    np.maximum.at(expected, places, updates)
    assert_identical(run(indexing.scatter_nd, x, tuples, updates, "max"), expected)


def test_each_part_of_a_tuple_is_checked():
    with pytest.raises(IndexError, match="size 3"):
        run(indexing.gather_nd, sample((4, 3)), np.array([[0, 3]]))


def test_indices_smaller_than_the_data():
    x, indices = sample((4, 3)), np.array([[2, 0]])
    expected = x.copy()
    expected[0, [2, 0]] = 5, 6
    assert_identical(run(indexing.scatter, x, indices, np.float32([[5, 6]]), 1, crop=True), expected)


def test_last_position():
    x = np.float32([[1, 3, 3, 0], [2, 2, 1, 2]])
    assert_identical(run(reductions.position, "argmax", x, 1, last=True), np.array([2, 3]))


@pytest.mark.parametrize(
    ("exclusive", "reverse", "sums"),
    [(True, False, [0, 1, 3]), (False, True, [6, 5, 3]), (True, True, [5, 3, 0])],
)
def test_cumulative_forms(exclusive, reverse, sums):
    x = np.int32([1, 2, 3])
    assert_identical(
        run(reductions.cumulative_sum, x, 0, x.dtype, exclusive=exclusive, reverse=reverse), np.int32(sums)
    )


def test_a_spent_part_is_computed_in_place():
    x = sample((3, 4))
    plain = Tensor.constant(x)
    joined = arrangement.concat([elementwise.arithmetic(CpuAddKernel, plain, plain), plain], 1, spent={0})
    assert len(build_plan([joined]).steps) == 2
    assert_identical(memory.evaluate(joined), np.concatenate([x + x, x], 1))
