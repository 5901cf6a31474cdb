"""ONNX's own test cases, through `acl.onnx_backend`. Each passes or is refused; none is wrong."""

import warnings
from pathlib import Path

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
from onnx.backend.test import loader  # noqa: E402

import acl  # noqa: E402

FEWEST_PASSES = 1150
LIGHT = Path(loader.DATA_DIR) / "light"
LIGHT_MODELS = (
    "bvlc_alexnet densenet121 inception_v1 inception_v2 resnet50 shufflenet squeezenet vgg19 zfnet512"
)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def run(case):
    prepared = acl.onnx_backend.prepare(case.model)
    for inputs, outputs in case.data_sets:
        for ours, theirs in zip(prepared.run(list(map(as_array, inputs))), outputs, strict=True):
            np.testing.assert_allclose(ours, as_array(theirs), case.rtol, case.atol, strict=True)


def test_node_cases():
    with warnings.catch_warnings(action="ignore"):
        cases = loader.load_model_tests(kind="node")
    passed, refused, wrong = [], [], {}
    for case in cases:
        try:
            run(case)
            passed.append(case.name)
        except acl.ModelError:
            refused.append(case.name)
        except Exception as error:
            wrong[case.name] = repr(error)[:300]
    print(f"{len(passed)} pass, {len(refused)} are refused and {len(wrong)} are wrong, of {len(cases)}")
    assert not wrong
    assert len(passed) >= FEWEST_PASSES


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
