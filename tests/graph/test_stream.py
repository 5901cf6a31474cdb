"""A stream gives what a network gives when its state is fed back by hand."""

import copy
import gc
import weakref

import numpy as np
import pytest
from support import decoders
from support.decoders import ByHand, decoder, renamed, step_inputs
from support.onnx_text import floats, model

import acl
from acl.graph.onnx import reader
from acl.graph.spec import Variable

FORMS = ["plain", "standard", "fused"]
SUM = "(float[n, 3] x, float[n, 3] s) => (float[n, 3] y, float[n, 3] t) { t = Add(s, x) y = Neg(t) }"


def feed(stream, tokens, past):
    return stream.run(step_inputs([spec.name for spec in stream.inputs], tokens, past))["logits"]


def tokens_of(rng, batch, count):
    return rng.integers(0, decoders.VOCABULARY, (batch, count))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("batch", "dtype"), [(1, np.float32), (2, np.float32), (1, np.float16)])
def test_logits_are_those_of_a_cache_fed_by_hand(rng, form, batch, dtype):
    """The pieces outgrow the first buffers."""
    network = acl.load(decoder(form, dtype))
    stream, by_hand = network.stream(), ByHand(network, batch=batch)
    assert [spec.name for spec in stream.outputs] == ["logits"]
    for count in 5, 1, 1, 248, 1, 1, 1, 300, 1:
        tokens = tokens_of(rng, batch, count)
        ours = feed(stream, tokens, by_hand.length)
        np.testing.assert_allclose(ours, by_hand.logits(tokens), atol=1e-4 if dtype == np.float32 else 0.1)


@pytest.mark.parametrize("form", FORMS)
def test_a_token_moves_no_cache(rng, form):
    stream = acl.load(decoder(form)).stream()
    feed(stream, tokens_of(rng, 1, 200), 0)
    buffers = list(stream._state.held.buffers)
    with acl.profile() as profile:
        feed(stream, [[3]], 200)
    assert all(a is b for a, b in zip(buffers, stream._state.held.buffers, strict=True))
    one_cache = 200 * decoders.SHARED * decoders.DEPTH * 4
    copies = [event for event in profile._collector.events if "Copy" in event.name or "Reshape" in event.name]
    assert copies
    assert max(event.bytes for event in copies) < one_cache / 4


@pytest.mark.parametrize("form", FORMS)
def test_few_templates_serve_a_long_text(rng, form):
    stream = acl.load(decoder(form)).stream()
    feed(stream, tokens_of(rng, 1, 7), 0)
    for past in range(7, 600):
        feed(stream, [[3]], past)
    assert len(stream._state.carrier.runner.cache.templates.items) <= 6


class Interrupting(acl.Scheduler):
    def __init__(self, steps):
        self.steps, self.inner = steps, acl.SingleThreadScheduler()

    def num_threads(self):
        return 1

    def set_num_threads(self, num_threads):
        pass

    def run_workloads(self, workloads):
        self.inner.run_workloads(workloads)

    def schedule_op(self, *step):
        self.steps -= 1
        if self.steps < 0:
            raise KeyboardInterrupt
        self.inner.schedule_op(*step)


@pytest.mark.parametrize("form", FORMS)
def test_a_failed_or_interrupted_run_leaves_the_state(rng, form):
    network = acl.load(decoder(form))
    stream, by_hand, prompt = network.stream(), ByHand(network), tokens_of(rng, 1, 6)
    feed(stream, prompt, 0), by_hand.logits(prompt)
    with pytest.raises(ValueError, match="out of range"):
        feed(stream, [[1, decoders.VOCABULARY]], 6)
    with pytest.raises(ValueError, match="input_ids"):
        stream(*[np.ones(3, np.int64)] * len(stream.inputs))
    for steps in range(0, 20, 3):
        with acl.use_scheduler(Interrupting(steps)), pytest.raises(KeyboardInterrupt):
            feed(stream, [[7, 8]], 6)
    np.testing.assert_allclose(feed(stream, [[9]], 6), by_hand.logits([[9]]), atol=1e-4)


def test_streams_of_one_network_are_apart_and_start_again(rng):
    network = acl.load(decoder("plain"))
    first, second, prompt = network.stream(), network.stream(), tokens_of(rng, 1, 4)
    start = feed(first, prompt, 0)
    feed(second, tokens_of(rng, 2, 9), 0)
    following = feed(first, [[1]], 4)
    second.reset()
    np.testing.assert_array_equal(feed(second, prompt, 0), start)
    np.testing.assert_array_equal(feed(second, [[1]], 4), following)


@pytest.mark.parametrize("text", [SUM, SUM.replace("n,", "2,"), SUM.replace("n,", "?,")])
def test_other_state_starts_at_zero(rng, text):
    stream, xs = acl.load(model(text)).stream({"s": "t"}), floats(rng, 4, 2, 3)
    np.testing.assert_allclose([stream(x) for x in xs], -xs.cumsum(0), atol=1e-6)
    with pytest.raises(ValueError, match="'x'"):
        stream(floats(rng, 2, 4))
    stream.reset()
    assert stream.run({"x": xs[0]}).keys() == {"y"}
    np.testing.assert_allclose(stream(x=xs[1]), -xs[:2].sum(0), atol=1e-6)


def test_state_may_start_from_given_values(rng):
    start, x = floats(rng, 2, 3), floats(rng, 2, 3)
    stream, expected = acl.load(model(SUM)).stream({"s": "t"}, initial={"s": start}), -(start + x)
    start[...] = 0
    for _ in range(2):
        np.testing.assert_array_equal(stream(x), expected)
        stream.reset()


GROWING = {
    "appended": "t = Concat<axis=0>(s, x) y = Neg(t)",
    "in parts": "t = Concat<axis=0>(s, x, x) y = Neg(t)",
    "prepended": "t = Concat<axis=0>(x, s) y = Neg(t)",
    "appended twice": "u = Neg(x) t = Concat<axis=0>(s, x) y = Concat<axis=0>(s, u)",
    "appended and read": "u = Neg(x) t = Concat<axis=0>(s, x) r = Abs(s) y = Concat<axis=0>(r, u)",
    "changed": "y = Concat<axis=0>(s, x) t = Neg(y)",
    "a window": "y = Concat<axis=0>(s, x) t = Slice(y, back, far)",
    "cut short": "y = Concat<axis=0>(s, x) t = Slice(y, start, back)",
    "across a count": "t = Concat<axis=0>(s, x) r = Relu(t) n = NonZero(r) y = GatherElements(n, corner)",
}


@pytest.mark.parametrize("body", GROWING.values(), ids=GROWING)
def test_any_state_that_changes_its_size(rng, body):
    """The inputs' second axis says nothing of how much it grows."""
    text = f"(float[k, 2] x, float[m, 2] s) => (y, float[?, 2] t) {{ {body} }}"
    network = acl.load(model(text, back=[-3], far=[10**6], start=[0], corner=[[0]]))
    state = floats(rng, 1, 2)
    stream = network.stream({"s": "t"}, initial={"s": state})
    for count in 4, 1, 2, 700, 0, 5:
        x = abs(floats(rng, count, 2))
        expected, state = network(x, state)
        np.testing.assert_array_equal(stream(x), expected, strict=True)


MERGED = """(float[1, n, 2] x, float[1, e, 2] heard, float[1, p, 2] own, float[1, q, 2] other,
    bool[1] use_cache_branch) => (y, float[1, ?, 2] next_own, float[1, ?, 2] next_other) {
    y, next_own, next_other = If<
        then_branch=later () => (a, b, c) {
            b = Concat<axis=1>(own, x) m = ReduceSum(other, one) a = Add(b, m) c = Identity(nothing) },
        else_branch=first () => (d, f, g) {
            f = Identity(x) g = Neg(heard) k = ReduceSum(g, one) d = Add(f, k) }
    >(use_cache_branch) }"""


@pytest.mark.parametrize("gives_flag", [False, True])
def test_a_merged_decoder_keeps_what_only_its_first_run_gives(rng, gives_flag):
    names = {name: f"past_key_values.{name}" for name in ("own", "other")}
    names |= {f"next_{name}": f"present.{name}" for name in ("own", "other")}
    proto = renamed(model(MERGED, one=[1], nothing=np.zeros((0, 1, 2), "f")), names)
    stream, heard, xs = acl.load(proto).stream(), floats(rng, 1, 5, 2), floats(rng, 1, 5, 2)
    assert [spec.name for spec in stream.inputs] == ["x", "heard"]
    for start, end in (0, 2), (2, 3), (3, 4), (4, 5):
        flag = {"use_cache_branch": np.array([start > 0])} if gives_flag else {}
        y = stream(xs[:, start:end], heard, **flag)
        np.testing.assert_allclose(y, xs[:, :end] - heard.sum(1), atol=1e-6)


@pytest.mark.parametrize("text", [SUM.replace("[n, 3] s", "[1, 3] s"), SUM.replace("n,", "1,")])
def test_a_file_may_keep_variables_to_itself(rng, monkeypatch, text):
    read, start, x = reader.read, floats(rng, 1, 3), floats(rng, 1, 3)
    monkeypatch.setattr(reader, "read", lambda *a: read(*a)._replace(variables=[Variable("s", "t", start)]))
    network = acl.load(model(text))
    assert [spec.name for spec in (*network.inputs, *network.outputs)] == ["x", "y"]
    stream = network.stream()
    for count in 1, 2:
        np.testing.assert_allclose(stream(x), -(start + count * x), atol=1e-6)
        np.testing.assert_array_equal(network(x), -(start + x))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "say what is fed back"),
        ({"carry": ["s"]}, TypeError, "must be a dict"),
        ({"carry": {"z": "t"}}, ValueError, "no input 'z'"),
        ({"carry": {"s": "z"}}, ValueError, "no output 'z'"),
        ({"carry": {"s": "c"}}, ValueError, "does not fit"),
        ({"carry": {"s": "t"}, "initial": {"x": [[0.0] * 3]}}, ValueError, "the carried inputs are"),
        ({"carry": {"s": "t"}, "initial": {"s": [0.0]}}, ValueError, "must be float32"),
    ],
)
def test_wrong_options_are_refused(options, error, message):
    text = SUM.replace(") {", ", int64[n, 3] c) { c = Cast<to=7>(x)")
    with pytest.raises(error, match=message):
        acl.load(model(text)).stream(**options)


def test_a_carried_input_cannot_be_given_and_a_stream_cannot_be_copied(rng):
    stream, x = acl.load(model(SUM)).stream({"s": "t"}), floats(rng, 1, 3)
    with pytest.raises(ValueError, match=r"no input 's'. The stream's inputs are \['x'\]"):
        stream.run({"x": x, "s": x})
    with pytest.raises(TypeError, match="cannot be pickled or copied"):
        copy.copy(stream)


def test_a_network_that_had_a_stream_goes_without_the_collector():
    network = acl.load(decoder("plain"))
    feed(network.stream(), [[1, 2]], 0)
    gc.disable()
    try:
        alive = weakref.ref(network._model)
        del network
        assert alive() is None
    finally:
        gc.enable()


def test_fixed_shapes_are_checked_and_the_state_is_not_shared():
    text = "(float[2] total, float[2] x) => (next, y) { next = Add(total, x)  y = Identity(next) }"
    stream, x = acl.load(model(text)).stream({"total": "next"}), np.float32([1, 2])
    stream(x)[:] = 100
    with pytest.raises(ValueError, match=r"'x' must be float32\[2\], not float32\[1\]"):
        stream(x[:1])
    assert stream(x).tolist() == [2, 4]


@pytest.mark.parametrize("ending", [".0.conv", "_conv.0", "_0"])
def test_any_past_is_carried_from_its_present(ending):
    proto = renamed(model(SUM), {"s": f"past{ending}", "t": f"present{ending}"})
    stream, x = acl.load(proto).stream(), np.ones((2, 3), np.float32)
    assert [stream(x)[0, 0] for _ in range(3)] == [-1, -2, -3]
