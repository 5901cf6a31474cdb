"""A file that is overwritten during loading gives an error, and other bus errors stay fatal."""

import numpy as np
import pytest
from support.processes import run_python

onnx = pytest.importorskip("onnx")
from support.onnx_text import model  # noqa: E402

LOAD = """
    import os, signal, acl, numpy as np
    from acl.graph import passes
    from acl.graph.onnx import protos

    def load_with(module, name, disturb):
        original = getattr(module, name)
        setattr(module, name, lambda *arguments: (disturb(), original(*arguments))[1])
        try:
            acl.load("m.onnx")
        except acl.ModelError as error:
            print(error)
        setattr(module, name, original)
"""


def save(folder, is_external):
    proto = model("(float[n, 1000] x) => (y) { y = MatMul(x, w) }", w=np.ones((1000, 1000), np.float32))
    onnx.save(proto, folder / "m.onnx", save_as_external_data=is_external, location="weights")


@pytest.mark.parametrize("change", ["os.truncate(path, 0)", "os.truncate(path, 5000)", "overwrite()"])
@pytest.mark.parametrize(
    ("path", "moment"),
    [("m.onnx", "protos, 'parse'"), ("m.onnx", "passes, 'simplify'"), ("weights", "passes, 'simplify'")],
)
def test_a_file_that_changes_is_refused(tmp_path, path, moment, change):
    save(tmp_path, path == "weights")
    code = f"""
        path = {path!r}
        whole = open(path, "rb").read()
        overwrite = lambda: open(path, "wb").write(whole)
        load_with({moment}, lambda: {change})
        overwrite()
        assert (acl.load("m.onnx")(np.ones((1, 1000), "f4")) == 1000).all()
    """
    assert f"{path} changed while it was being loaded" in run_python(LOAD, code, cwd=tmp_path)


@pytest.mark.parametrize("when", ["load_with(passes, 'simplify', fault)", "acl.load('m.onnx'); fault()"])
def test_other_bus_errors_reach_the_earlier_handler(tmp_path, when):
    save(tmp_path, False)
    code = f"""
        other = np.memmap("other", "u1", "w+", shape=9000)
        os.truncate("other", 0)
        fault = other.sum
        {when}
    """
    with pytest.raises(AssertionError, match="Fatal Python error: Bus error"):
        run_python(LOAD, code, cwd=tmp_path)
