"""A network computes the same with and without each pass: on the pass's pattern and on near-misses of it,
for ordinary, NaN, infinite and empty inputs."""

import copy
import zlib

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
from onnx import numpy_helper  # noqa: E402
from support.onnx_text import by_reference  # noqa: E402
from support.pass_patterns import PATTERNS  # noqa: E402

import acl  # noqa: E402
from acl.graph import passes  # noqa: E402
from acl.graph.execution import packing  # noqa: E402
from acl.graph.files import ModelFiles  # noqa: E402
from acl.graph.onnx import reader  # noqa: E402

PASSES = (*passes.PASSES, *packing.PHASES)
NAMES = sorted({apply.__name__ for apply in PASSES} | set(PATTERNS))
# No network can run without these, so each is compared with a network that has no other passes.
ESSENTIAL = "count_before_selecting", "spell_out_fused_operators", "spell_out_microsoft_operators"
NEAR_MISSES = 10
SIZES = {"n": 2, "d": 4, "h": 4, "l": 4, "s": 4}


def cases():
    """A pass without patterns gets an empty list, and fails."""
    return [(name, index) for name in NAMES for index in range(len(PATTERNS.get(name, [None])))]


def load(proto, chosen):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "PASSES", chosen)
        patch.setattr(packing, "PHASES", [])
        return acl.load(proto)


def without(name):
    if name in ESSENTIAL:
        return [apply for apply in PASSES if apply.__name__ == name]
    return [apply for apply in PASSES if apply.__name__ != name]


def expose_a_value(rng, graph):
    graph.output.add(name=rng.choice([node.output[0] for node in graph.node]))


def read_a_value_again(rng, graph):
    value = rng.choice([node.output[0] for node in graph.node])
    graph.node.add(op_type="Concat", input=[value, value], output=[f"again{len(graph.node)}"])
    graph.node[-1].attribute.append(onnx.helper.make_attribute("axis", 0))
    graph.output.add(name=graph.node[-1].output[0])


def swap_operands(rng, graph):
    inputs = graph.node[rng.integers(len(graph.node))].input
    inputs[-2:] = inputs[-2:][::-1]


def alias_an_operand(rng, graph):
    index = rng.integers(len(graph.node))
    earlier = [name for node in graph.node[: index + 1] for name in node.input]
    inputs = graph.node[index].input
    inputs[rng.integers(len(inputs))] = rng.choice(earlier)


def change_an_attribute(rng, graph):
    attributes = [attribute for node in graph.node for attribute in node.attribute if attribute.name != "to"]
    if attributes:
        attribute = attributes[rng.integers(len(attributes))]
        if attribute.ints:
            attribute.ints[rng.integers(len(attribute.ints))] += 1
        elif attribute.type == attribute.INT:
            attribute.i -= 1
        elif attribute.type == attribute.FLOAT:
            attribute.f *= rng.choice([0, -2])


def change_a_constant(rng, graph):
    """For one reader only, so that what a pattern has twice may differ."""
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    uses = [(node, index) for node in graph.node for index, name in enumerate(node.input) if name in arrays]
    if not uses:
        return
    node, index = uses[rng.integers(len(uses))]
    array = arrays[node.input[index]].copy()
    if rng.random() < 0.3:
        array = (
            array.reshape(rng.choice([1, -1]), *[1] * rng.integers(5))
            if array.size == 1
            else array[..., None]
        )
    else:
        at = rng.integers(array.size)
        old = array.flat[at].item()
        floats = [old * (1 - 5e-6), old * 0.99, -old, 0, np.inf, -np.inf, np.nan]
        array.flat[at] = rng.choice(floats) if array.dtype.kind == "f" else old - 1
    node.input[index] = f"changed{len(arrays)}"
    graph.initializer.append(numpy_helper.from_array(array, node.input[index]))


def use_doubles(rng, graph):
    for value in graph.input:
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            value.type.tensor_type.elem_type = onnx.TensorProto.DOUBLE
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype("d"), tensor.name))


MUTATIONS = [
    *(expose_a_value, read_a_value_again, swap_operands, change_an_attribute, use_doubles),
    *[alias_an_operand] * 2,
    *[change_a_constant] * 5,
]


def near_miss(rng, proto):
    missed = copy.deepcopy(proto)
    while missed == proto:
        for _ in range(rng.integers(1, 3)):
            MUTATIONS[rng.integers(len(MUTATIONS))](rng, missed.graph)
    return missed


def ordinary_feeds(rng, network, **sizes):
    feeds = {}
    for spec in network.inputs:
        shape = [(SIZES | sizes).get(size, size) for size in spec.shape]
        values = rng.standard_normal(shape) if spec.dtype.kind == "f" else rng.integers(0, 256, shape)
        feeds[spec.name] = values < 100 if spec.dtype.kind == "b" else values.astype(spec.dtype)
    return feeds


def all_feeds(rng, network, most_empty):
    yield ordinary_feeds(rng, network)
    for spec in network.inputs:
        for special in (np.nan, np.inf, -np.inf) if spec.dtype.kind == "f" else ():
            feeds = ordinary_feeds(rng, network)
            feeds[spec.name].flat[rng.integers(feeds[spec.name].size, size=2)] = special
            yield feeds
    named = sorted({size for spec in network.inputs for size in spec.shape if isinstance(size, str)})
    for size in rng.permutation(named)[:most_empty]:
        yield ordinary_feeds(rng, network, **{size: 0})


def assert_same(ours, theirs, message):
    """But for rounding, which may move a quantized value by a step. NaN and infinities must agree."""
    for a, b in zip(ours, map(np.asarray, theirs), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), message
        a, b, kind = a.astype(float), b.astype(float), b.dtype
        largest = np.abs(b[np.isfinite(b)]).max(initial=0)
        slack = 2e-5 * largest if kind.kind == "f" else int(kind in (np.int8, np.uint8))
        np.testing.assert_allclose(a, b, rtol=0, atol=slack, err_msg=message)


def compare(rng, proto, name, most_empty):
    """Returns whether the model is valid, which is so if it runs without the pass."""
    try:
        plain = load(proto, without(name))
    except acl.ModelError:
        return False
    network, text = None, onnx.printer.to_text(proto.graph)
    for feeds in all_feeds(rng, plain, most_empty):
        try:
            expected = plain.run(feeds)
        except acl.ModelError:
            continue
        network = network or acl.load(proto)
        assert_same(network.run(feeds).values(), expected.values(), f"{text}\n{feeds}")
    return network is not None


def state_of(graph):
    return [(node, *node.inputs) for node in graph.nodes], [*map(id, graph.constants.values())]


@pytest.mark.parametrize(("name", "index"), cases())
def test_a_pass_fires_on_its_pattern(name, index):
    graph, fired = reader.read(ModelFiles.of(PATTERNS[name][index])).graph, set()
    for key, array in graph.constants.items():  # As in a file, where a weight may begin at any byte.
        graph.constants[key] = np.ndarray(array.shape, array.dtype, b"." + array.tobytes(), 1)
    for apply in PASSES:
        before = state_of(graph)
        apply(graph)
        if state_of(graph) != before:
            fired.add(apply.__name__)
    assert name in fired


@pytest.mark.parametrize(("name", "index"), cases())
def test_a_pass_keeps_the_value(name, index):
    rng, proto = np.random.default_rng([zlib.crc32(name.encode()), index]), PATTERNS[name][index]
    assert compare(rng, proto, name, most_empty=len(SIZES))
    valid = 0
    for _ in range(10 * NEAR_MISSES):
        if (valid := valid + compare(rng, near_miss(rng, proto), name, most_empty=1)) == NEAR_MISSES:
            break
    assert valid == NEAR_MISSES


@pytest.mark.parametrize(("name", "index"), cases())
def test_a_pattern_agrees_with_an_oracle(rng, name, index):
    proto = PATTERNS[name][index]
    network = acl.load(proto)
    feeds = ordinary_feeds(rng, network)
    if name in ("spell_out_fused_operators", "spell_out_microsoft_operators"):
        session = pytest.importorskip("onnxruntime").InferenceSession(proto.SerializeToString())
        expected = session.run(None, feeds)
    else:
        expected = by_reference(proto, feeds)
    assert_same(network.run(feeds).values(), expected, name)
