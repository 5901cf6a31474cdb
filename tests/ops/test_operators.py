"""Operators own their weights, pickle by their definition, and are shared by threads."""

import contextlib
import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_close, assert_identical, bounds, sample

import acl
from acl.core import registry

LEAKY = acl.Activation("leaky_relu", negative_slope=0.3)
# (class, function, the input's shape, the weights' shape, outputs, options)
CASES = {
    "linear": ("Linear", "linear", (90, 70), (50, 70), 50, {"activation": LEAKY}),
    "conv": ("Conv2d", "conv2d", (1, 30, 30, 64), (64, 3, 3, 64), 64, {"padding": 1, "activation": "relu"}),
    "planar": ("Conv2d", "conv2d", (1, 6, 20, 20), (10, 3, 2, 3), 10, {"groups": 2, "layout": "NCHW"}),
    "transposed": (
        "ConvTranspose2d",
        "conv_transpose2d",
        (1, 9, 9, 20),
        (20, 3, 4, 7),
        7,
        {"stride": [2, 2]},
    ),
    "depthwise": ("Conv2d", "conv2d", (1, 40, 40, 20), (40, 3, 3, 1), 40, {"groups": 20, "stride": [1, 2]}),
}


class Case:
    def __init__(self, name, dtype=np.float32):
        kind, function, x, weights, outputs, self.options = copy.deepcopy(CASES[name])
        self.kind, self.function = getattr(acl.ops, kind), getattr(acl, function)
        self.x, self.weights, self.bias = (
            sample(x, dtype, 1),
            sample(weights, dtype, 2),
            sample(outputs, dtype),
        )
        self.operator = self.kind(self.weights, self.bias, **self.options)


@pytest.fixture(params=CASES)
def case(request):
    return Case(request.param)


def test_it_is_its_function_on_any_input_shape(case):
    for x in case.x, np.concatenate([case.x, -case.x]), case.x[0], case.x[:0], case.x:
        assert_close(
            case.operator(x), case.function(x, case.weights, case.bias, **case.options), bounds.CONVOLUTIONS
        )


def test_it_copies_what_it_is_given(case):
    expected = case.kind(case.weights, case.bias, **case.options)(case.x)
    case.weights[...] = case.bias[...] = np.nan
    case.options.get("stride", []).clear()
    assert_identical(case.operator(case.x), expected)
    assert_identical(pickle.loads(pickle.dumps(case.operator))(case.x), expected)


def test_the_weights_are_packed_only_once(case):
    case.operator(case.x)
    with acl.profile() as profile:
        case.operator(case.x[:1] if case.x.ndim == 2 else case.x)
    shapes = [step.kernel.dst.size for plan in case.operator._cached_plans() for step in plan.steps]
    assert profile.measurements and case.weights.size not in shapes


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("name", CASES)
def test_a_pickle_holds_the_exact_definition(name, dtype):
    case = Case(name, dtype)
    expected = case.operator(case.x)
    *_, (_, definition) = case.operator.__reduce__()
    assert_identical(definition["weights"], case.weights)
    assert_identical(definition["bias"], case.bias)
    assert len(pickle.dumps(case.operator)) < case.weights.nbytes + case.bias.nbytes + 1000
    for twin in pickle.loads(pickle.dumps(case.operator)), copy.deepcopy(case.operator):
        assert type(twin) is case.kind
        assert_identical(twin(case.x), expected)


def test_a_pickle_crosses_instruction_sets(isa, case):
    pickled = pickle.dumps(case.operator)
    for other in registry.instruction_sets():
        with acl.use_isa(other):
            made_here = case.kind(case.weights, case.bias, **case.options)
            assert pickle.dumps(made_here) == pickled
            assert_identical(pickle.loads(pickled)(case.x), made_here(case.x))


def test_a_pickle_from_the_future_is_refused(case):
    *_, (version, definition) = case.operator.__reduce__()
    with pytest.raises(ValueError, match="upgrade acl"):
        case.kind.__new__(case.kind).__setstate__((version + 100, definition))


def test_lists_become_float32_and_the_bias_is_optional():
    layer = pickle.loads(pickle.dumps(acl.ops.Linear([[1, 2], [3, 4]])))
    assert_identical(layer([1, 1]), np.float32([3, 7]))
    with pytest.raises(TypeError, match=r"float32.*not float64"):
        layer(np.ones(2))


def test_bad_arguments_are_refused_at_once():
    with pytest.raises(ValueError, match="'relu'"):
        acl.ops.Linear([[1]], activation="rleu")
    with pytest.raises(ValueError, match="stride"):
        acl.ops.Conv2d([[[[1]]]], stride=0)
    with pytest.raises(TypeError, match="astype"):
        acl.ops.Linear(np.ones((2, 2)))


@pytest.mark.parametrize("profiling", [contextlib.nullcontext, acl.profile])
def test_eight_threads_share_it_while_the_scheduler_changes(case, profiling):
    inputs = [np.concatenate([case.x + i] * (1 + i % 2)) for i in range(8)]
    twin, original = copy.deepcopy(case.operator), acl.get_scheduler()
    expected, start = [twin(x) for x in inputs], threading.Barrier(8, timeout=60)

    def work(i):
        start.wait()
        for turn in range(6):
            acl.set_scheduler(schedulers[(i + turn) % len(schedulers)])
            acl.set_num_threads((i + turn) % 4)
            with profiling():
                assert_identical(case.operator(inputs[i]), expected[i])

    with ThreadPoolExecutor(8) as pool:
        schedulers = [acl.OpenMPScheduler(), acl.SingleThreadScheduler(), acl.ExecutorScheduler(pool)]
        try:
            list(pool.map(work, range(8)))
        finally:
            acl.set_scheduler(original)
