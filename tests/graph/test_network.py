"""Loading, running, branching and pickling, as a user sees them."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
from support.onnx_text import assert_agrees, by_reference, check, floats, model  # noqa: E402

import acl  # noqa: E402
from acl.graph import limits  # noqa: E402

DENSE = "(float[n, 600] x) => (float[n, 500] y, float[1, 600] t) { y = MatMul(x, w) t = Gather(table, row) }"
PAIR = "(float[n, 3] a, int64[n] b) => (float[n, 3] y, int64[n] z) { y = Neg(a) z = Identity(b) }"


@pytest.fixture
def dense(rng):
    return model(DENSE, w=floats(rng, 600, 500), table=floats(rng, 4, 600), row=[2])


def test_a_repeated_run_takes_only_arrays_like_the_last():
    network = acl.load(model("(float[n, 2] a, float[n, 2] unused, float[n, 2] b) => (y) { y = Sub(b, a) }"))
    a = np.float32([[1, 2], [3, 5]])
    unaligned = np.frombuffer(b"\0" + a.tobytes(), np.float32, offset=1).reshape(2, 2)
    for other in a + 1, a.T, a[::-1], unaligned, a.tolist(), a[:1]:
        b = np.full(np.shape(other), 7, np.float32)
        first = network(a, a, 2 * a)
        assert np.array_equal(network(other, b, b), b - other)
        assert np.array_equal(network.run({"b": 2 * b, "unused": b, "a": other})["y"], 2 * b - other)
        assert np.array_equal(first, a)
    network(a, a, a)
    for wrong in (a.view(np.int32), a, a), (a, a[..., None], a), (a, a), (a, a, a, a):
        with pytest.raises(ValueError, match="input"):
            network(*wrong)
    with pytest.raises(ValueError, match="no input 'c'"):
        network.run({"a": a, "unused": a, "c": a})
    with acl.profile() as profile:
        network(a, a, a)
    assert "sub" in str(profile)


def test_specs_and_both_ways_to_call():
    network = acl.load(model(PAIR))
    assert network.inputs[0] == acl.TensorSpec("a", np.float32, ("n", 3))
    assert [spec.name for spec in network.outputs] == ["y", "z"]
    a, b = np.ones((2, 3), np.float32), np.arange(2)
    for results in (
        network(a, b),
        network(a, b=b),
        network(a.tolist(), [0, 1]),
        network.run({"b": b, "a": a}).values(),
    ):
        assert [result.tolist() for result in results] == [[[-1] * 3] * 2, [0, 1]]


def test_a_dict_is_pointed_to_run():
    with pytest.raises(TypeError, match=r"net.run\(inputs\)"):
        acl.load(model(PAIR))({"a": np.ones((1, 3), "f"), "b": [0]})


def test_any_strides(rng, strided):
    a = floats(rng, 4, 3)
    np.testing.assert_array_equal(acl.load(model(PAIR))(strided(a), np.arange(4))[0], -a)


def test_outputs_belong_to_the_caller(rng):
    text = "(float[3] x) => (x, y, z, c) { y = Relu(x) z = Identity(y) }"
    network, x = acl.load(model(text, c=floats(rng, 3))), floats(rng, 3)
    first = network(x)
    expected = [array.copy() for array in first]
    for index, array in enumerate(first):
        assert not any(np.shares_memory(array, other) for other in (x, *first[:index]))
        array[:] = 7
    np.testing.assert_array_equal(network(x), expected)
    np.testing.assert_array_equal(first, 7)


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"a": np.ones((2, 4), "f"), "b": [0, 1]}, r"'a' must be float32\[n, 3\], not float32\[2, 4\]"),
        ({"a": np.ones((2, 3)), "b": [0, 1]}, r"'a' must be float32\[n, 3\], not float64\[2, 3\]"),
        ({"a": np.ones((2, 3), "f"), "b": [0.5, 1]}, r"'b' must be int64\[n\], not float64\[2\]"),
        ({"a": np.ones(3, "f"), "b": [0]}, r"'a' must be float32\[n, 3\], not float32\[3\]"),
        ({"a": np.ones((2, 3), "f"), "c": [0, 1]}, r"'b', int64\[n\], is missing; there is no input 'c'"),
    ],
)
def test_a_wrong_input_is_named(feeds, message):
    with pytest.raises(ValueError, match=message):
        acl.load(model(PAIR)).run(feeds)


def test_inputs_that_do_not_fit_each_other_are_named():
    network = acl.load(model("(float[n] a, float[n] b) => (y) { y = Add(a, b) }"))
    with pytest.raises(ValueError, match=r"'a' of shape \[2\].*'b' of shape \[3\].*Add node 'y'"):
        network(np.ones(2, "f"), np.ones(3, "f"))


@pytest.mark.parametrize("index", [4, -5, 2**40])
def test_an_index_out_of_range_is_an_error(rng, index):
    network = acl.load(model("(int64[1] i) => (y) { y = Gather(table, i) }", table=floats(rng, 4, 2)))
    with pytest.raises(ValueError, match=r"Gather node 'y'.*out of range"):
        network([index])
    assert network([-4]).shape == (1, 2)


def test_the_cache_is_bounded_and_plans_share_weights(rng, dense, monkeypatch):
    monkeypatch.setattr(limits, "CACHED_BYTES", 50_000)
    network = acl.load(dense)
    for rows in range(1, 30):
        feeds = {"x": floats(rng, rows, 600)}
        assert_agrees(network.run(feeds), by_reference(dense, feeds))
    stages = [stage for stage, _ in network._model.runner.cache.templates.items.values()]
    assert 1 < len(stages) < 10
    assert len({id(max(stage.plan._layouts[0].constants, key=np.size)) for stage in stages}) == 1


def test_threads_share_a_network(rng, dense):
    network, inputs = acl.load(dense), [floats(rng, 1 + index % 7, 600) for index in range(60)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(network, inputs))
    for x, (y, _) in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(y, network(x)[0])


def test_profiles_name_the_node(rng, dense):
    dense.graph.node[0].name = "model/" * 20 + "encoder/projection"
    network = acl.load(dense)
    with acl.profile() as profile:
        network(floats(rng, 9, 600))
    assert "encoder/projection: Cpu" in str(profile)
    assert max(map(len, str(profile).splitlines())) <= 100


@pytest.mark.parametrize("is_external", [False, True])
def test_a_network_and_its_pickle_outlive_the_files(rng, dense, tmp_path, is_external):
    feeds = {"x": floats(rng, 2, 600)}
    expected = by_reference(dense, feeds)
    onnx.save(dense, tmp_path / "m.onnx", save_as_external_data=is_external, location="weights")
    network = acl.load(tmp_path / "m.onnx")
    for path in tmp_path.iterdir():
        path.unlink()
    assert_agrees(network.run(feeds), expected)
    assert_agrees(pickle.loads(pickle.dumps(network)).run(feeds), expected)


def test_an_overwritten_file_spoils_only_pickling(rng, dense, tmp_path):
    feeds = {"x": floats(rng, 2, 600)}
    onnx.save(dense, tmp_path / "m.onnx")
    network = acl.load(tmp_path / "m.onnx")
    os.truncate(tmp_path / "m.onnx", 0)
    assert_agrees(network.run(feeds), by_reference(dense, feeds))
    with pytest.raises(acl.ModelError, match="has changed since it was loaded"):
        pickle.dumps(network)


def test_a_pickle_from_a_later_format_is_refused():
    with pytest.raises(acl.ModelError, match="format 99"):
        acl.Network.__new__(acl.Network).__setstate__((99,))


def test_a_network_keeps_its_instruction_set(rng, dense):
    with acl.use_isa("neon"):
        network = acl.load(dense)
    with acl.profile() as profile:
        network(floats(rng, 9, 600))
    assert all("/neon" in measurement.name for measurement in profile.measurements)


def test_onnx_is_imported_only_when_needed():
    script = "import sys, acl; acl.load; assert 'onnx' not in sys.modules; acl.onnx_backend.prepare"
    subprocess.run([sys.executable, "-c", script], check=True)


BRANCHES = """(float[n, 3] x) => (y) {
    total = ReduceSum<keepdims=0>(x)  shifted = Identity(x)  is_positive = Greater(total, zero)
    chosen = If(is_positive) <
        then_branch = a () => (p) { p = MatMul(shifted, w) },
        else_branch = b () => (q) {
            is_small = Less(total, low)
            q = If(is_small) <then_branch = c () => (r) { r = Neg(x) },
                              else_branch = d () => (r) { r = Abs(w) }>
        }>
    y = Relu(chosen)
}"""


def test_nested_branches_on_data(rng):
    proto = model(BRANCHES, zero=0.0, low=-10.0, w=floats(rng, 3, 5))
    network = acl.load(proto)
    for value in 1, -1, -9, 2, -8:
        feeds = {"x": np.full((2, 3), value, np.float32)}
        assert_agrees(network.run(feeds), by_reference(proto, feeds))


@pytest.mark.parametrize("condition", ["c = Identity(yes)", "s = Size(x) c = Greater(s, many)"])
def test_a_branch_on_constants_or_shapes_needs_no_cut(rng, condition):
    text = f"""(float[n] x) => (y) {{ {condition}
        y = If(c) <then_branch = a () => (p) {{ p = Add(x, k) }},
                   else_branch = b () => (q) {{ q = Neg(x) }}> }}"""
    network = check(rng, model(text, yes=True, many=4, k=2.0), n=3)
    assert len(network._model.runner.cache.bound.items) == 1


def test_a_size_from_data_is_cached_by_the_size(rng):
    proto = model("(float[6] x) => (y) { k = Greater(x, zero) c = Compress(x, k) y = Exp(c) }", zero=0.0)
    network = acl.load(proto)
    for x in [1, 2, -1, -1, -1, -1], [-1, -1, 3, -1, 4, -1], [-1] * 6:
        feeds = {"x": np.float32(x)}
        assert_agrees(network.run(feeds), by_reference(proto, feeds))
    assert len(network._model.runner.cache.bound.items) == 2


FUNCTIONS = """
<domain: "local", opset_import: ["": 20]>
Leak <slope: float = 0.5> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }
<domain: "local", opset_import: ["": 20, "local": 1]>
Twice <slope> (a) => (b) { x = local.Leak<slope: float = @slope>(a) b = local.Leak(x) }"""


def test_local_functions_expand():
    proto = model(
        "(float[2] x) => (y) { h = local.Twice<slope=0.25>(x) y = local.Twice(h) }", functions=FUNCTIONS
    )
    assert acl.load(proto)([-64, 3]).tolist() == [-2, 3]


def test_nodes_may_come_in_any_order():
    assert acl.load(model("(float[1] x) => (y) { y = Neg(h) h = Relu(x) }"))([2]).tolist() == [-2]


def test_thousands_of_outputs_some_of_them_equal():
    names = [f"y{index}" for index in range(3000)]
    nodes = " ".join(
        f"{name} = {'Identity(y0)' if index % 2 else 'Neg(x)'}" for index, name in enumerate(names)
    )
    results = acl.load(model(f"(float[2] x) => ({', '.join(names)}) {{ {nodes} }}"))([1, -2])
    np.testing.assert_array_equal(results, [[-1, 2]] * len(names))
    assert len({result.ctypes.data for result in results}) == len(names)
