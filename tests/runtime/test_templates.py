"""A few templates serve a whole range of sizes, for every function and operator."""

import itertools
import random

import numpy as np
import pytest
from support import EMULATED, assert_identical, sample, varying
from support.calls import FUNCTIONS

import acl
from acl.runtime import guards

pytestmark = [
    pytest.mark.skipif(EMULATED, reason="lowering is the same Python on every target"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
# Algorithms change at a few sizes, and a cache must first learn which sizes vary.
SHAPES, MOST_TRACES = 24, 12
# What still takes a plan for each size, of those that vary here.
PINNING_QUANTIZED_FUNCTIONS = {"conv2d": "the number of filters", "resize": "the number of taps"}
PINNING_OPERATORS = {
    "ConvInteger": "the number of filters",
    "ConvTranspose": "the sides of the filters",
    "GatherND": "the length of an index",
}


@pytest.fixture(autouse=True)
def _as_users_run(monkeypatch):
    monkeypatch.setattr(guards, "are_on", False)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    rng = random.Random(0)
    shapes = [
        [step * rng.randint(*span) for step, span in [(2, (1, 2)), *[(2, (2, 7))] * 2, (4, (2, 7))]]
        for _ in range(SHAPES)
    ]
    for calls in zip(*(varying.forms_of(name, shape) for shape in shapes), strict=True):
        function = varying.counted(name)
        for call in calls:
            varying.call_through(function, call)
        may_pin = name in PINNING_QUANTIZED_FUNCTIONS and "requantize" in call.arguments
        assert function.traces <= MOST_TRACES and (may_pin or not function.pins), call


def lowered(model, history):
    """The number of times that a stage is lowered, for each stage that a run has; and the nodes that pin."""
    network = acl.load(model)
    with varying.noting_stages() as stages:
        for inputs in history:
            varying.outcome(network, *inputs)
    return max(map([s.rest is None for s in stages].count, (False, True))), [
        n for s in stages for n in s.pinning
    ]


@pytest.mark.parametrize("name", varying.SETTINGS_FROM_SIZES)
def test_settings_that_come_from_sizes_and_counts(name):
    pytest.importorskip("onnx")
    rng, model = random.Random(0), varying.with_settings_from_sizes(name)
    history = [[sample((rng.randint(5, 28), rng.randint(5, 28)), seed=seed)] for seed in range(2 * SHAPES)]
    acl.load(model)(*history[0])
    traces, pinning = lowered(model, history)
    assert traces <= MOST_TRACES and not pinning


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pads_that_are_zero_for_some_sizes(mode):
    pytest.importorskip("onnx")
    from support.onnx_text import model

    text = f"""(float[a, b, c] x) => (y) {{ s = Shape(x)  odd = Mod(s, twos)
        pads = Concat<axis=0>(odd, odd)  y = Pad<mode="{mode}">(x, pads) }}"""
    network = acl.load(model(text, twos=[2]))
    with varying.noting_stages() as stages:
        for shape in (9, 11, 13), (15, 17, 19), *itertools.product((3, 4), (5, 6), (7, 8)):
            x = sample(shape)
            assert_identical(network(x), np.pad(x, [(size % 2, size % 2) for size in shape], mode))
    assert len(stages) <= 3  # The first shape, any padding, and none.


@pytest.mark.parametrize(
    ("body", "shapes"),
    [
        ("Conv<group=8>(x, filters)", [(n, 8, h, 9) for n, h in [(2, 9), (3, 7), (6, 6), (7, 5)]]),
        ("Add(x, row)", [(1, 1, n, w) for n, w in [(2, 300), (3, 400), (4, 600), (5, 900)]]),
    ],
    ids=["rows_or_images", "repeated_row"],
)
def test_close_choices_of_speed_take_no_template(body, shapes):
    pytest.importorskip("onnx")
    from support.onnx_text import model

    text = f"(float[n, c, h, w] x) => (y) {{ row = ReduceMax(x, twos)  y = {body} }}"
    proto = model(text, twos=[2], filters=sample((8, 1, 3, 3)))
    history = [[sample(shape)] for shape in shapes]
    assert lowered(proto, history) == lowered(proto, history[:2])


def with_constant_settings(example):
    from onnx import numpy_helper

    model = varying.declared(example.model, [[None] * x.ndim for x in example.inputs])
    for index, x in reversed(list(enumerate(example.inputs))):
        if varying.is_setting(x):
            model.graph.initializer.append(numpy_helper.from_array(x, model.graph.input.pop(index).name))
    return example._replace(model=model, inputs=[x for x in example.inputs if not varying.is_setting(x)])


def steps_that_run(example):
    """For each size, 1 if it can be any other, itself if it can be a multiple, or else 0."""
    network = acl.load(example.model)

    def runs(sizes):
        return isinstance(varying.outcome(network, *example.resized(sizes)), list)

    return {n: 1 if runs({n: n + 1}) else n * runs({n: 2 * n}) for n in example.sizes} if runs({}) else {}


def test_an_example_of_each_operator():
    pytest.importorskip("onnx")
    tried, surprises = set(), {}
    for example in varying.standard_examples():
        first, *others = example.model.graph.node
        if others or first.op_type in tried or not example.sizes:
            continue
        try:
            steps = steps_that_run(example := with_constant_settings(example))
        except acl.ModelError:
            continue
        if any(steps.values()):
            tried.add(first.op_type)
            rng = random.Random(0)
            sizes = (
                {n: n + k * rng.randint(0, 9 if k == 1 else 3) for n, k in steps.items()}
                for _ in range(SHAPES)
            )
            traces, pinning = lowered(example.model, map(example.resized, sizes))
            if (traces > MOST_TRACES or pinning) and first.op_type not in PINNING_OPERATORS:
                surprises[example.name] = traces, pinning[:1]
    assert not surprises, str(surprises)
    assert len(tried) > 120


def test_selecting_takes_a_few_steps():
    pytest.importorskip("onnx")
    from support.onnx_text import kernels, model

    x = sample((1, 40, 4))
    feeds = {"x": x, "scores": sample((1, 3, 40)), "flags": x.ravel() > 0}
    for body, most in ("NonZero(x)", 3), ("Compress(x, flags)", 4), ("NonMaxSuppression(x, scores, all)", 3):
        text = f"(float[1, n, 4] x, float[1, 3, n] scores, bool[m] flags) => (y) {{ y = {body} }}"
        assert len(kernels(acl.load(model(text, all=[2**63 - 1])), feeds)) <= most, body


def test_a_few_rows_keep_their_template_as_they_grow_long():
    add = varying.counted("add")
    for length in 5, 7, 30, 39, 40, 41, 300:
        x, column = sample((6, length)), sample((6, 1))
        assert_identical(add(x, column), x + column)
    assert add.traces == 2
