"""How many parts the hints and the minimum workload size make."""

import numpy as np
import pytest
from support.doubles import NotingKernel, NotingScheduler

import acl
from acl import Hints, Window


def windows(kernel, hints, threads=4):
    acl.OpenMPScheduler(threads).schedule(kernel, hints)
    return kernel.windows


def test_static_makes_one_window_for_each_thread():
    parts = windows(NotingKernel((0, 8, 1), (0, 10, 1)), Hints(Window.DIM_Y))
    assert parts == [Window([(0, 8, 1), (*rows, 1)]) for rows in [(0, 3), (3, 6), (6, 8), (8, 10)]]


@pytest.mark.parametrize(("threshold", "expected"), [(0, 16), (7, 7), (1000, 100)])
def test_dynamic_makes_up_to_the_threshold(threshold, expected):
    assert len(windows(NotingKernel((0, 100, 1)), Hints(0, "dynamic", threshold))) == expected


@pytest.mark.parametrize(
    ("width", "height", "part"), [(64, 64, (32, 32)), (400, 4, (100, 4)), (1, 8, (1, 2))]
)
def test_two_dimensions_make_the_squarest_parts(width, height, part):
    parts = windows(NotingKernel((0, width, 1), (0, height, 1)), Hints(Hints.ALL))
    assert [(w.num_iterations(0), w.num_iterations(1)) for w in parts] == [part] * 4


@pytest.mark.parametrize(("iterations", "expected"), [(1, 1), (255, 1), (256, 2), (511, 3), (10_000, 4)])
def test_no_part_is_below_the_minimum_workload_size(iterations, expected):
    assert len(windows(NotingKernel((0, iterations, 1), mws=128), Hints(0))) == expected


@pytest.mark.parametrize(("shapes", "parts"), [([(64, 1, 16384), (1, 1, 16384)], 3), ([(16,), (16,)], 1)])
def test_functions_share_only_work_that_is_worth_it(shapes, parts):
    with acl.use_scheduler(NotingScheduler(3)) as scheduler:
        acl.add(*(np.ones(shape, np.float32) for shape in shapes))
    assert scheduler.batches == [parts]


@pytest.mark.parametrize("arguments", [(-2,), (1000,), (0.5,), (0, "guided"), (0, "dynamic", -1)])
def test_bad_hints(arguments):
    with pytest.raises(ValueError, match="Hints"):
        Hints(*arguments)
