"""ONNX's own test cases, through `acl.onnx_backend`. Each passes, unless it is pinned as refused."""

import importlib
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from support import EMULATED

onnx = pytest.importorskip("onnx")
from onnx.backend.test import loader  # noqa: E402
from onnx.backend.test.case import node as generators  # noqa: E402

import acl  # noqa: E402
from acl.graph.onnx.protos import innermost  # noqa: E402

# A case must be refused if, and only if, it has another type or one of these operators.
TYPES = """
    FLOAT FLOAT16 BFLOAT16 DOUBLE BOOL INT2 INT4 INT8 INT16 INT32 INT64 UINT2 UINT4 UINT8 UINT16 UINT32 UINT64
"""
MISSING_OPERATORS = """
    ImageDecoder TfIdfVectorizer
"""
# What a later opset defines may be refused too, until the lists above are brought up to it.
PINNED_OPSET = 29
# Earlier versions of onnx expect other values of these: sums that wrap, and a fractional output length.
CORRECTED = "qlinearmatmul_.D_int8_.* resize_downsample_scales_(linear|cubic)_align_corners"
# These expect NumPy's random numbers, so only shapes and types can agree. test_random.py checks the values.
RANDOM = "bernoulli.* training_dropout(_default)?(_mask)?"
# Importing a generator makes its cases. These are quick, and reach each family of kernels.
SPREAD = """
    add argmax conv convinteger convtranspose gather gemm globalaveragepool lstm matmul
    nonmaxsuppression pad qlinearconv qlinearmatmul reducesum resize sigmoid softmax topk transpose unique
"""
LIGHT = Path(loader.DATA_DIR) / "light"
LIGHT_MODELS = (
    "bvlc_alexnet densenet121 inception_v1 inception_v2 resnet50 shufflenet squeezenet vgg19 zfnet512"
)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def node_cases():
    with warnings.catch_warnings(action="ignore"):
        if not EMULATED:
            return generators.collect_testcases(None)
        for name in SPREAD.split():
            importlib.import_module(f"{generators.__name__}.{name}")
    return generators._NodeTestCases


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def is_among(case, patterns):
    return any(re.fullmatch(f"test_{pattern}", case.name) for pattern in patterns.split())


def is_pinned(case):
    graph = case.model.graph
    types = {innermost(value.type).tensor_type.elem_type for value in (*graph.input, *graph.output)}
    return not types <= set(map(onnx.TensorProto.DataType.Value, TYPES.split())) or any(
        node.domain or node.op_type in MISSING_OPERATORS.split() for node in nodes_of(graph)
    )


def is_newer(case):
    return any(not entry.domain and entry.version > PINNED_OPSET for entry in case.model.opset_import)


def assert_close(ours, theirs, rtol, atol):
    """As ONNX's runner compares, which allows bfloat16 two steps."""
    if ours.dtype == theirs.dtype and ours.dtype.kind == "V":
        rtol = max(rtol, 2**-6) if ours.dtype.name == "bfloat16" else 0
        ours, theirs = ours.astype(np.float32), theirs.astype(np.float32)
    np.testing.assert_allclose(ours, theirs, rtol, atol, strict=True)


def run(case):
    prepared = acl.onnx_backend.prepare(case.model)
    for inputs, outputs in case.data_sets:
        for ours, theirs in zip(prepared.run(list(map(as_array, inputs))), outputs, strict=True):
            if is_among(case, RANDOM):
                assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            elif isinstance(theirs, list):
                assert type(ours) is list
                for a, b in zip(ours, theirs, strict=True):
                    assert_close(a, as_array(b), case.rtol, case.atol)
            else:
                assert_close(ours, as_array(theirs), case.rtol, case.atol)


def test_node_cases():
    cases, passes, surprises = node_cases(), 0, {}
    if onnx.defs.onnx_opset_version() < PINNED_OPSET:
        cases = [case for case in cases if not is_among(case, CORRECTED)]
    for case in cases:
        try:
            run(case)
        except acl.ModelError as error:
            if not (is_pinned(case) or is_newer(case)):
                surprises[case.name] = f"is refused: {error}"
        except Exception as error:
            surprises[case.name] = f"is wrong: {error!r}"
        else:
            passes += 1
            if is_pinned(case):
                surprises[case.name] = "passes, but is pinned as refused"
    print(f"{passes} of {len(cases)} cases pass")
    assert not surprises, "\n".join(f"{name} {what[:300]}" for name, what in surprises.items())
    assert passes


@pytest.mark.skipif(EMULATED, reason="whole networks are too slow to emulate")
@pytest.mark.parametrize("name", LIGHT_MODELS.split())
def test_light_models(name):
    prepared = acl.onnx_backend.prepare(onnx.load(LIGHT / f"light_{name}.onnx"))
    shape = 1, 3, 224, 224
    [y] = prepared.run((np.arange(np.prod(shape)).reshape(shape) / np.prod(shape)).astype(np.float32))
    expected = as_array(onnx.load_tensor(str(LIGHT / f"light_{name}_output_0.pb")))
    np.testing.assert_allclose(y, expected, rtol=2e-3, atol=1e-7, strict=True)


def test_the_rest_of_the_interface():
    node, x = onnx.helper.make_node("Neg", ["x"], ["y"]), np.float32([1, -2])
    assert acl.onnx_backend.run_node(node, [x])["y"].tolist() == [-1, 2]
    assert acl.onnx_backend.supports_device("CPU")
    assert not acl.onnx_backend.supports_device("CUDA")
    assert not acl.onnx_backend.is_compatible(onnx.ModelProto())
