"""Small ONNX models from their text form, and oracles for them."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import acl
from acl.graph.files import ModelFiles
from acl.graph.onnx import reader


def model(text, opset=20, functions="", **weights):
    """`text` is "(inputs) => (outputs) { nodes }". Python floats become float32, and lists int64."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    proto = onnx.parser.parse_model(f"{header} test {text} {functions}")
    for name, value in weights.items():
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        proto.graph.initializer.append(numpy_helper.from_array(array, name))
    return proto


def floats(rng, *shape):
    return np.asarray(rng.standard_normal(shape, np.float32))


def feeds_for(rng, network, **sizes):
    shapes = [[sizes.get(size, size) for size in spec.shape] for spec in network.inputs]
    return {
        s.name: floats(rng, *shape).astype(s.dtype) for s, shape in zip(network.inputs, shapes, strict=True)
    }


def by_reference(proto, feeds):
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(proto).run(None, feeds)


def assert_agrees(ours, theirs, tolerance=2e-5):
    """Relative to the largest output."""
    for a, b in zip(ours.values(), map(np.asarray, theirs), strict=True):
        largest = np.abs(b[np.isfinite(b)].astype(float)).max(initial=0)
        np.testing.assert_allclose(
            a, b, rtol=0, atol=tolerance * largest * (b.dtype.kind == "f"), strict=True
        )


def check(rng, proto, oracle=by_reference, tolerance=2e-5, **sizes):
    network = acl.load(proto)
    feeds = feeds_for(rng, network, **sizes)
    assert_agrees(network.run(feeds), oracle(proto, feeds), tolerance)
    return network


def after(proto, *passes):
    """The operators that are left when only these passes run."""
    graph = reader.read(ModelFiles.of(proto)).graph
    for apply in passes:
        apply(graph)
    return [node.op for node in graph.nodes]


def kernels(network, feeds):
    with acl.profile() as profile:
        network.run(feeds)
    return [measurement.name.partition("/")[0] for measurement in profile.measurements]
