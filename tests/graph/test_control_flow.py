"""Loops, scans, sequences and optionals, beside onnxruntime."""

import pickle

import numpy as np
import pytest

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
from support import varying
from support.control_flow import (
    NATIVE,
    SEQUENCES,
    STAGED,
    assert_same,
    body,
    built,
    choice,
    counted,
    session_of,
)
from support.doubles import NotingScheduler
from support.onnx_text import floats, kernels, model

import acl
import acl.ort

MODELS = NATIVE | STAGED | SEQUENCES


def results(network, **feeds):
    return [*network.run(feeds).values()]


@pytest.mark.parametrize("name", MODELS)
def test_beside_onnxruntime(rng, name):
    proto = built(MODELS[name])
    network, session = acl.load(proto), session_of(proto)
    with varying.noting_stages() as stages:
        for rows, shift in (5, 1), (1, -1), (2, 0), (7, -0.2), (6, 0.3):
            x = floats(rng, rows, 4) / 2 + np.float32(shift)
            assert_same(ours := results(network, x=x), session.run(None, {"x": x}))
    assert any(task.node.op == "acl.Loop" for stage in stages for task in stage.tasks) == (name in STAGED)
    with acl.use_scheduler(NotingScheduler()):
        assert_same(results(network, x=x), ours, 0)
    with acl.profile():
        assert_same(results(network, x=x), ours, 0)
    fixed = pickle.loads(pickle.dumps(acl.load(built(MODELS[name], "float[6, 4] x"))))
    assert_same(results(fixed, x=x), ours, 0)


@pytest.mark.parametrize("name", ["cell", "while with a count", "slices", "appending other shapes", "uneven"])
def test_traces_do_not_grow_with_the_trips(rng, name):
    network = acl.load(built(MODELS[name]))
    with varying.noting_stages() as stages:
        for rows in range(20, 60, 4):
            network(floats(rng, rows, 4))
    assert len(stages) <= 16


@pytest.mark.parametrize("name", ["cell", "scan", "slices", "changing rank", "appending", "map"])
def test_without_a_trip(name):
    y, *z = results(acl.load(built(MODELS[name])), x=np.zeros((0, 4), np.float32))
    nodes, x = MODELS[name], np.zeros((0, 4), np.float32)
    if name == "scan":  # onnxruntime cannot, so a loop stands in.
        nodes = MODELS["cell"]
    assert_same([y, *z], [[]] if name == "map" else session_of(built(nodes)).run(None, {"x": x}))


@pytest.mark.parametrize("lengths", [None, [3, 1, 2]])
@pytest.mark.parametrize("direction", [0, 1])
def test_scans_of_batches(rng, lengths, direction):
    cell = "b(float[2] h, float[2] r) => (float[2] g, float[2] o) { g = Sub(r, h)  o = Mul(g, r) }"
    call = (
        f"Scan<body = {cell}, num_scan_inputs = 1, directions = [{direction}]>({'n' * bool(lengths)}, s, x)"
    )
    text = f"(float[3, 2] s, float[3, 3, 2] x) => (y, z) {{ y, z = {call} }}".replace("(, ", '("", ')
    proto, feeds = model(text, 8, n=lengths or 0), {"s": floats(rng, 3, 2), "x": floats(rng, 3, 3, 2)}
    assert_same(results(acl.load(proto), **feeds), session_of(proto).run(None, feeds))


def test_threads_follow_the_conditions(rng):
    """Steps that are shared alternate with some that are not, and each row ends its inner loop elsewhere."""
    step = f"m = MatMul(h, w)  t = Tanh(m)  k = Gather(flags, i)  g = {choice('k', 'Add(t, x)', 'Neg(t)')}"
    loop = body("h", "g", f"{step}  go = Less(i, stop)")
    text = f"(float[256, 256] x, bool[n] flags, int64 stop) => (y) {{ y = Loop{loop}(most, yes, x) }}"
    w, x, flags = floats(rng, 256, 256) / 32, floats(rng, 256, 256), rng.random(12) < 0.5
    network, expected = acl.load(model(text, w=w, most=100, yes=True)), x.astype(float)
    for flag in flags:
        expected = np.tanh(expected @ w) + x if flag else -np.tanh(expected @ w)
    seen = []
    for threads in 1, 2, 5:
        with acl.use_scheduler(acl.OpenMPScheduler(threads)), acl.profile():
            seen.append(network(x, flags, np.int64(11)))
    np.testing.assert_allclose(seen[0], expected, atol=1e-4)
    assert all((y == seen[0]).all() for y in seen)
    with acl.use_scheduler(acl.OpenMPScheduler(3)), pytest.raises(ValueError, match="Gather node 'k'"):
        network(x, flags, np.int64(12))


def test_a_body_has_its_layers_fused_and_packed_once(rng):
    loop = counted("h", "g", "m = MatMul(h, turned)  a = Add(m, h0)  g = Relu(a)")
    network = acl.load(built(f"turned = Transpose(w)  y = Loop{loop}(n, yes, x)"))
    names = kernels(network, {"x": floats(rng, 40, 4)})
    assert sum("Gemm" in name for name in names) == 1 and len(names) <= 6, names
    assert not any(x.shape == (4, 4) for x in network._model.runner._weights.values())


def test_sequences_of_known_length_cost_nothing(rng):
    nodes = (
        "s = SplitToSequence(x)  t = SequenceInsert(s, x)  u = SequenceErase(t, zero)  k = SequenceAt(u, one)"
    )
    assert len(kernels(acl.load(built(f"{nodes}  y = Neg(k)")), {"x": floats(rng, 9, 4)})) == 1


def test_random_numbers_are_fresh_on_each_trip():
    y = acl.load(built(f"y = Loop{counted('', 'o', 'o = RandomUniform<shape=[2]>()')}(n, yes)"))(
        np.ones((9, 4), "f")
    )
    assert len(np.unique(y)) == 18


CONTAINERS = f"""(seq(float[]) s, optional(float[2]) o, optional(seq(float[])) l)
    => (seq(float[]) y, optional(float[2]) z, float[] k, optional(seq(float[])) same) {{
    has = OptionalHasElement(o)  first = SequenceAt(s, zero)
    k = {choice("has", "OptionalGetElement(o)", "ConcatFromSequence<axis=0>(s)")}
    y = SequenceInsert(s, first)  z = Identity(o)  same = Identity(l) }}"""


def test_lists_and_none_in_and_out(rng):
    import onnxruntime

    data = model(CONTAINERS, zero=0).SerializeToString()
    ours, theirs = acl.ort.InferenceSession(data), onnxruntime.InferenceSession(data)
    for listed in "get_inputs", "get_outputs":
        assert [a.type for a in getattr(ours, listed)()] == [a.type for a in getattr(theirs, listed)()]
    s = [floats(rng, 3), floats(rng, 10)[::2].copy()]
    for feeds in {"s": s, "o": floats(rng, 2), "l": s[:1]}, {"s": s, "o": None, "l": None}:
        assert_same(got := ours.run(None, feeds), theirs.run(None, feeds))
    assert_same(ours.run(None, {"s": s}), got)
    assert_same([*acl.load(data)(s)], got)
    assert len(s) == 2 and not any(np.shares_memory(a, b) for a in got[0][:2] for b in (*s, got[0][2]))


@pytest.mark.parametrize(
    ("s", "message"),
    [
        (np.ones((2, 2), "f"), "must be a list"),
        (None, "must be a list"),
        ([np.ones(2)], "sequence of float32"),
        ([], "position 0 is out of range for a sequence of 0"),
        ([np.ones(2, "f"), np.ones((2, 2), "f")], "cannot be joined"),
    ],
)
def test_wrong_sequences(s, message):
    with pytest.raises(ValueError, match=message):
        acl.load(model(CONTAINERS, zero=0))(s)


_SUM = "body = b(float[] p, float[] q) => (float[] o) { o = Add(p, q) }"


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (f"y = Loop{counted('h', 'g', 'g = Neg(h)')}(n, yes, x, x)", "must have 4 inputs"),
        (f"y = Loop{counted('h', 'g', 'g = Neg(h)')}(shape, yes, x)", "number of trips must be one int64"),
        (f"y = Loop{counted('h', 'g', 'g = local.Magic(h)')}(n, yes, x)", "Magic is not supported"),
        (f"y = Loop{counted('h', 'g', 'g = Add(h, parts)')}(n, yes, x)", "Add node 'g'"),
        (f"y = Loop{body('h', 'g', 'g = Neg(h)  go = Less(h, h)')}(n, yes, x)", "condition must be one bool"),
        (
            f"y, z = Loop{counted('h', 'g, o', 'g = Concat<axis=0>(h, h)  o = Neg(g)')}(n, yes, x)",
            "changes from",
        ),
        ("y = Loop<body = 1>(n, yes, x)", "'body' cannot be of type int"),
        (f"y = Scan<{_SUM}, num_scan_inputs = 2>(x, w)", r"one length, not \[3, 4\]"),
        (f"y = Scan<{_SUM}, num_scan_inputs = 3>(x, x)", "num_scan_inputs must be from 1 to 2"),
        (f"y = Scan<{_SUM}, num_scan_inputs = 2, scan_input_axes = [0]>(x, x)", "must have 2 entries"),
        (f"y = Scan<{_SUM}, num_scan_inputs = 2, scan_input_axes = [0, 2]>(x, x)", "axis 2"),
        (
            f"y = Scan<{_SUM}, num_scan_inputs = 2, directions = [0, 1]>(x, x)",
            "'directions' is not supported",
        ),
        (f"s = SplitToSequence(x)  t = SplitToSequence(w)  y = SequenceMap<{_SUM}>(s, t)", "one length"),
        ("s = SplitToSequence(x)  y = Relu(s)", "expected a tensor, not a sequence of 3"),
        ("s = SplitToSequence(x)  y = Shape(s)", "expected a tensor"),
        ("s = SplitToSequence(x)  y = SequenceAt(s, three)", "position 3 is out of range"),
        ("s = SplitToSequence(x)  y = SequenceInsert(s, n)", "float32 cannot hold a tensor of int64"),
        ("y = SequenceLength(x)", "expected a sequence"),
        ("y = SplitToSequence(x, zero)", "must be positive"),
        ("y = SplitToSequence(x, parts)", "cannot be split"),
        ("s = SequenceEmpty()  y = ConcatFromSequence<axis=0>(s)", "is empty"),
        ("o = Optional<type = float[]>()  y = OptionalGetElement(o)", "has no element"),
    ],
)
def test_faults(nodes, message):
    with pytest.raises(acl.ModelError, match=message):
        acl.load(built(nodes))(np.ones((3, 4), np.float32))


def test_a_fault_in_a_body_that_never_runs():
    x = np.ones((3, 4), np.float32)
    assert_same(acl.load(built(f"y = Loop{counted('h', 'g', 'g = Add(h, parts)')}(n, no, x)"))(x), x)


@pytest.mark.parametrize("trips", [0, 1, 3])
def test_values_that_a_loop_carries_unchanged(trips):
    """Beside two that change places, and one that takes an unchanged one's value."""
    text = """(int64 n, float[2] x, seq(float[2]) items) => (a, b, kept, copy, seq(float[2]) same, rows) {
        a, b, kept, copy, same, rows = Loop<body=trip (int64 i, bool go, float[2] p, float[2] q, float[2] k,
            float[2] c, seq(float[2]) s) => (go, q, p, k2, k, s, float[2] row) {
            k2 = Identity(k) item = SequenceAt(s, i) row = Mul(item, k) }>(n, , x, w, w, x, items) }"""
    x, w, items = np.float32([1, 2]), np.float32([3, 5]), [*np.float32([[1, 1], [2, 0], [0, 4]])]
    results = acl.load(model(text, w=w))(trips, x, items)
    pair = [w, x] if trips % 2 else [x, w]
    expected = [*pair, w, w if trips else x, items, (w * items)[:trips]]
    assert [np.array(y).tolist() for y in results] == [np.array(y).tolist() for y in expected]
