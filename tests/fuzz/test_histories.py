"""A bound plan gives the same bits and errors as a fresh one, whatever ran before."""

import functools
import itertools
import random as random_module
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import STRIDES, Shredder, networks, sample, varying
from support.calls import FUNCTIONS, calls_of
from support.doubles import NotingScheduler
from support.pass_patterns import PATTERNS
from support.seed_networks import NETWORKS, seed_network
from support.varying import Counted, call_through, counted, declared, noting_stages, outcome

import acl

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
LAYOUTS = {"plain": np.asarray, "list": np.ndarray.tolist, **STRIDES}


def wander(random, sizes, steps):
    """Lists of sizes, each near the one before, so that most are bound and some just fail a guard."""
    sizes, moving = list(sizes), random.sample(range(len(sizes)), random.randint(1, len(sizes)))
    for _ in range(steps):
        for index in moving:
            sizes[index] = max(2, sizes[index] + random.choice([-4, -2, -1, 0, 1, 2, 4]))
        odd = (
            {random.randrange(len(sizes)): random.choice([0, 1, 1, 2, 33, 70])}
            if random.random() < 0.2
            else {}
        )
        yield [odd.get(index, size) for index, size in enumerate(sizes)]


def nudged(random, value):
    if isinstance(value, tuple):
        return tuple(nudged(random, item) for item in value)
    return value + random.choice([-3, -1, 0, 0, 1, 2, 3]) if type(value) is int else value


def history_of_calls(random, name):
    """(call, layout of `out`), all of one form."""
    form, dtype = random.randrange(12), random.choice([np.float32] * 4 + [np.float16, np.float64])
    layout, out_layout = (
        random.choice(["plain"] * 4 + list(LAYOUTS)),
        random.choice([None] * 7 + list(STRIDES)),
    )
    is_quantized = varying.takes_qtensors(name) and (name == "dequantize" or random.random() < 0.4)
    option = None
    for shape in wander(random, [2, *(random.randint(3, 10) for _ in "hw"), random.choice([6, 8, 20])], 10):
        calls = calls_of(name, shape, dtype)
        call = calls[form % len(calls)]
        call = varying.quantized(call) if is_quantized else call.with_arrays(LAYOUTS[layout])
        given = {key: p.default for key, p in call.signature.parameters.items()} | call.arguments
        option = option or random.choice([*(k for k, v in given.items() if type(v) in (int, tuple)), "none"])
        if option in given:
            call.arguments[option] = nudged(random, given[option])
        yield call, out_layout if "out" in given else None


def destination(like, layout):
    values = STRIDES[layout](np.ones_like(getattr(like, "values", like)))
    return (
        acl.QTensor(values, like.scale, like.zero_point, axis=like.axis)
        if isinstance(like, acl.QTensor)
        else values
    )


@pytest.mark.parametrize("share", range(6))
def test_functions(cases, share):
    names, served, traces = list(FUNCTIONS)[share::6], 0, 0
    for index, random in enumerate(cases(len(names))):
        function = counted(name := names[index % len(names)])
        for call, out_layout in history_of_calls(random, name):
            expected = outcome(call_through, Counted(function.original), call)
            more = {}
            if out_layout and isinstance(expected, list):
                more["out"] = destination(call.returned(), out_layout)
                expected = outcome(call_through, Counted(function.original), call, **more)
                more["out"] = destination(more["out"], out_layout)
            assert outcome(call_through, function, call, **more) == expected, (call, out_layout)
        served, traces = served + len(function._cached_plans()), traces + function.traces
    assert traces < 0.7 * served


def _bytes(*shape):
    return acl.QTensor(sample(shape, np.int8), 0.01)


LAYERS = {
    "linear": lambda: acl.ops.Linear(sample((40, 16)), sample(40), activation="gelu"),
    "winograd": lambda: acl.ops.Conv2d(sample((32, 3, 3, 16)), sample(32), padding=1),
    "depthwise": lambda: acl.ops.Conv2d(sample((16, 3, 3, 1)), groups=16, padding="same", stride=2),
    "transposed": lambda: acl.ops.ConvTranspose2d(sample((16, 4, 3, 5)), sample(5), stride=2, padding=1),
    "quantized linear": lambda: acl.ops.Linear(_bytes(40, 16), requantize=acl.QuantInfo(0.1)),
    "quantized conv": lambda: acl.ops.Conv2d(_bytes(32, 3, 3, 16), sample(32), padding=1),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers(cases, name):
    layer = Counted(LAYERS[name]())
    for random in cases(3):
        layout = random.choice([np.asarray, *STRIDES.values()])
        for shape in wander(random, [1, 9, 14], 12):
            x = (
                acl.QTensor(layout(sample((*shape, 16), np.uint8)), 0.1, 99)
                if "quantized" in name
                else layout(sample((*shape, 16)))
            )
            assert outcome(layer, x) == outcome(Counted(layer.original), x), shape
    assert layer.traces < len(layer._cached_plans())


def assert_as_with_fixed_shapes(model, inputs, bits):
    """That model is lowered on plain integers, and its kernels do all the arithmetic on shapes."""
    fixed = outcome(lambda: acl.load(declared(model, [x.shape for x in inputs]))(*inputs))
    assert isinstance(fixed, list) == isinstance(bits, list), (fixed, bits)
    for (dtype, shape, ours), (*form, theirs) in (
        zip(bits, fixed, strict=True) if isinstance(bits, list) else ()
    ):
        assert [dtype, shape] == form
        ours, theirs = np.frombuffer(ours, dtype), np.frombuffer(theirs, dtype)
        if dtype.kind == "f":
            largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=16 * np.finfo(dtype).eps * largest)
        else:
            np.testing.assert_array_equal(ours, theirs)


def check_history(model, history):
    """Returns how many runs succeeded on templates alone."""
    network, bound = acl.load(model), 0
    for inputs in history:
        with noting_stages() as stages:
            bits = outcome(network, *inputs)
        try:
            assert bits == outcome(acl.load(model), *inputs)
            if not stages:
                assert_as_with_fixed_shapes(model, inputs, bits)
        except AssertionError as error:
            error.add_note(f"{[x if x.size < 9 else x.shape for x in inputs]}")
            raise
        bound += not stages and isinstance(bits, list)
    return bound


def history_of_example(random, example):
    changes_settings = random.random() < 0.3
    for sizes in wander(random, example.sizes or [2], 5):
        inputs = example.resized(dict(zip(example.sizes, sizes, strict=False)))
        for index, x in enumerate(inputs):
            if changes_settings and varying.is_setting(x) and x.dtype.kind == "i":
                inputs[index] = (
                    np.array(nudged(random, tuple(x.reshape(-1).tolist()))).astype(x.dtype).reshape(x.shape)
                )
        yield inputs


@pytest.mark.parametrize("share", range(4))
def test_the_standards_examples(cases, share):
    examples, bound, count = varying.standard_examples()[share::4], 0, 0
    for random in cases(25):
        example = random.choice(examples)
        if example.name.startswith(("bernoulli", "training_dropout")):
            continue  # Each run differs from the one before.
        try:
            acl.load(example.model)
        except acl.ModelError:
            continue
        try:
            bound, count = (
                bound + check_history(example.model, history_of_example(random, example)),
                count + 1,
            )
        except AssertionError as error:
            error.add_note(example.name)
            raise
    assert bound > count


def with_few_high(random, shape):
    """Counts of 0 and 1 are common."""
    x = sample(shape, seed=random.randrange(1000))
    if random.random() < 0.3:
        x = -np.abs(x)
        x.flat[: random.randrange(3)] = 1
    return x


@pytest.mark.parametrize("name", varying.SETTINGS_FROM_SIZES)
def test_settings_that_come_from_sizes_and_counts(cases, name):
    history = ([with_few_high(r, shape)] for r in cases(1) for shape in wander(r, [6, 9], 14))
    assert check_history(varying.with_settings_from_sizes(name), history)


@pytest.mark.parametrize("name", NETWORKS)
def test_networks(cases, name):
    shape, model = NETWORKS[name], seed_network(name)
    moving = {"classifier": (0, 2, 3), "encoder": (0, 1)}.get(name, (0, 2))

    def history():
        for random in cases(1):
            for sizes in wander(random, [shape[axis] + 4 for axis in moving], 12):
                yield [
                    sample([dict(zip(moving, sizes, strict=True)).get(*pair) for pair in enumerate(shape)])
                ]

    assert check_history(declared(model, [[None] * len(shape)]), history())


@pytest.mark.parametrize("name", PATTERNS)
def test_what_the_passes_fuse(cases, name):
    for model, random in zip(itertools.cycle(PATTERNS[name]), cases(len(PATTERNS[name]))):
        specs = acl.load(model).inputs
        names = sorted({size for spec in specs for size in spec.shape if isinstance(size, str)})
        steps = (
            dict(zip(names, sizes, strict=False)) for sizes in wander(random, [7] * (len(names) or 1), 4)
        )
        history = ([sample([sizes.get(n, n) for n in s.shape], s.dtype) for s in specs] for sizes in steps)
        check_history(model, history)


@functools.cache
def runs_with_stages():
    """A model with two cuts and derived constants, and inputs with their results from fresh networks."""
    model, random = varying.with_settings_from_sizes("causal_mask"), random_module.Random(0)
    model.graph.output.add(name="found")
    inputs = [with_few_high(random, shape) for shape in wander(random, [9, 30], 45)]
    return model, inputs, [outcome(acl.load(model), x) for x in inputs]


def test_threads_that_share_a_network():
    model, inputs, expected = runs_with_stages()
    network = acl.load(model)

    def run(seed):
        order = np.random.default_rng(seed).integers(len(inputs), size=150)
        return all(outcome(network, inputs[i]) == expected[i] for i in order)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(4)))


class Inspector(NotingScheduler):
    def __init__(self):
        super().__init__()
        self.seen = []

    def schedule_op(self, kernel, hints, window, pack):
        numbers = [
            kernel.split_dimension,
            kernel.get_mws(acl.cpu_info(), 3),
            *kernel.dst.shape,
            *kernel.dst.strides,
        ]
        numbers += [number for entry in (*window, *kernel.window) for number in entry]
        assert {type(number) for number in numbers} == {int}
        self.seen.append((kernel.name, kernel.dst, window))
        super().schedule_op(kernel, hints, window, pack)


@pytest.mark.parametrize("kind", ["network", "function"])
def test_schedulers_and_profiles_see_a_bound_plan_as_a_fresh_one(kind):
    def make():
        return acl.load(networks.encoder()) if kind == "network" else counted("softmax")

    def observed(run, x):
        with acl.use_scheduler(inspector := Inspector()):
            bits = outcome(run, x)
        with acl.use_scheduler(Shredder()):
            assert outcome(run, x) == bits
        with acl.profile() as profile:
            assert outcome(run, x) == bits
        assert inspector.seen
        work = [(event.name, event.flops, event.bytes) for event in profile._collector.events]
        assert {type(number) for _, *numbers in work for number in numbers} <= {int, float}
        return bits, inspector.seen, work

    used = make()
    for length in range(20, 26):
        assert observed(used, x := sample((2, length, 8))) == observed(make(), x)
    assert len((used._model.runner.cache if kind == "network" else used._cache).templates.items) < 4
