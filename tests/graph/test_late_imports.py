"""A model waits only for the modules that it needs, and that changes nothing else."""

from pathlib import Path

import pytest
from support.processes import run_python

pytest.importorskip("onnx")

from support import networks

from acl.graph import lowerings, schema


def test_an_operator_that_names_its_module_has_every_version_there():
    lowerings.register_all()
    for op, home in lowerings.HOMES.items():
        assert {v.lower.__module__ for v in schema.OPERATORS[op]} == {f"{lowerings.__name__}.{home}"}, op


def test_any_module_can_come_first_and_none_is_left_out():
    modules = sorted(path.stem for path in Path(lowerings.__file__).parent.glob("[a-z]*.py"))
    code = f"""
        import os, sys
        from acl.graph import lowerings, schema
        for module in {sorted(set(lowerings.HOMES.values()))}:
            if not os.fork():
                __import__("acl.graph.lowerings." + module)
                os._exit(0)
            assert os.wait()[1] == 0, module
        lowerings.register_all()
        print(*[module for module in {modules} if "acl.graph.lowerings." + module not in sys.modules])
    """
    assert not run_python(code).split()


def test_a_plain_model_leaves_the_rest_unloaded(tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(networks.chain(2, 8).SerializeToString())
    code = f"import acl, sys; acl.load({str(path)!r})([[1.0] * 8]); print(*sys.modules)"
    loaded = run_python(code).split()
    assert "acl.graph.lowerings.linear" in loaded
    unneeded = (
        "recurrent",
        "quantized_layers",
        "microsoft",
        "fft",
        "scale",
        "block_weights",
        "tflite",
        "random",
    )
    assert not [name for name in loaded if name.startswith("acl.") and name.endswith(unneeded)]
