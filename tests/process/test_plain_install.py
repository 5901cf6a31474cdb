"""Models run without the onnx package. Where it is installed, it is hidden; CI also runs these without it."""

import numpy as np
import pytest
from support.processes import run_python

from acl.graph.onnx.messages import pb

WITHOUT_ONNX = """
    import importlib.util, sys, acl
    if (found := importlib.util.find_spec("onnx")) and found.origin:
        sys.modules["onnx"] = None
"""
REFUSAL = """
    try:
        acl.load("model.onnx")
    except acl.ModelError as error:
        print(error)
"""
WEIGHTS = np.arange(-600_000, 600_000, dtype=np.float32).reshape(-1, 1200) % 7 - 3
COMMAND = 'pip install "acl-kernels[onnx]"'


def write_model(folder, op, opset=20):
    """`op` of the product of an input with weights that are large enough to be mapped."""
    model = pb.ModelProto(ir_version=10, opset_import=[{"version": opset}])
    model.graph.input.add(name="x").type.tensor_type.elem_type = pb.TensorProto.FLOAT
    model.graph.output.add(name="y").type.tensor_type.elem_type = pb.TensorProto.FLOAT
    model.graph.initializer.add(name="w", dims=WEIGHTS.shape, data_type=1, raw_data=WEIGHTS.tobytes())
    model.graph.node.add(op_type="MatMul", input=["x", "w"], output=["product"])
    model.graph.node.add(op_type=op, input=["product"], output=["y"])
    (folder / "model.onnx").write_bytes(model.SerializeToString())


def test_a_model_runs_and_pickles(tmp_path):
    write_model(tmp_path, "Relu")
    np.save(tmp_path / "x.npy", x := np.float32([np.arange(len(WEIGHTS)) % 5]))
    code = """
        import pickle, numpy as np
        from acl.cli import main
        np.save("y.npy", pickle.loads(pickle.dumps(acl.load("model.onnx")))(np.load("x.npy")))
        assert main(["run", "model.onnx", "x.npy", "-o", "z.npy"]) == 0
    """
    run_python(WITHOUT_ONNX, code, cwd=tmp_path)
    for name in "y.npy", "z.npy":
        np.testing.assert_array_equal(np.load(tmp_path / name), np.maximum(x @ WEIGHTS, 0))


@pytest.mark.parametrize(("op", "opset"), [("Celu", 20), ("Relu", 6), ("Relu", 99)])
def test_what_needs_onnx_gives_the_command(tmp_path, op, opset):
    write_model(tmp_path, op, opset)
    (tmp_path / "onnx").mkdir()
    assert COMMAND in run_python("import sys; sys.path.append('.')", WITHOUT_ONNX, REFUSAL, cwd=tmp_path)


def test_what_onnx_would_not_mend_does_not_ask_for_it(tmp_path):
    write_model(tmp_path, "StringNormalizer")
    message = run_python(WITHOUT_ONNX, REFUSAL, cwd=tmp_path)
    assert "the operator StringNormalizer is not supported" in message
    assert COMMAND not in message


def test_the_backend_gives_the_command():
    code = """
        try:
            acl.onnx_backend
        except ImportError as error:
            print(error)
    """
    assert COMMAND in run_python(WITHOUT_ONNX, code)
