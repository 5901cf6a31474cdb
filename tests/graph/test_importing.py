"""Loading needs only ONNX's messages, and gets on with the whole package in either order."""

import os
import subprocess
import sys

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
from support.onnx_text import model  # noqa: E402

import acl  # noqa: E402

SCRIPT = """
import sys, acl
assert acl.load("plain.onnx")([-1, 3]).tolist() == [0, 3]
assert not {"onnx", "ml_dtypes"} & set(sys.modules)
assert acl.load("function.onnx")([0, 3]).tolist() == [0, 3]
import onnx
onnx.checker.check_model(proto := onnx.load("plain.onnx"))
assert isinstance(proto.graph, onnx.onnx_ml_pb2.GraphProto)
assert acl.load(proto)([-1, 3]).tolist() == [0, 3]
"""


def python(script, folder, **variables):
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = os.environ | variables | {"PYTHONPATH": path}
    return subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("protobuf", ["upb", "python"])
def test_onnx_is_imported_only_for_its_functions(tmp_path, protobuf):
    for name, op in ("plain", "Relu"), ("function", "Celu"):
        onnx.save(model(f"(float[2] x) => (float[2] y) {{ y = {op}(x) }}"), tmp_path / f"{name}.onnx")
    finished = python(SCRIPT, tmp_path, PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=protobuf)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("dtype", list("?bBhHiIlLefd"))
def test_weights_that_are_listed_and_not_raw(dtype):
    values = np.array([0, 1, -1, -100, 2**40 + 3]).astype(dtype) if dtype != "e" else np.float16([-1.5, 3e-7])
    number = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
    proto = model("() => (y) { y = Identity(w) }")
    proto.graph.initializer.append(onnx.helper.make_tensor("w", number, values.shape, values))
    assert not proto.graph.initializer[0].raw_data
    np.testing.assert_array_equal(acl.load(proto)(), values, strict=True)
