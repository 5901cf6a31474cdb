"""A model waits only for the modules that it needs, and that changes nothing else."""

import re
from pathlib import Path

import pytest
from support.processes import run_python

pytest.importorskip("onnx")

from support import networks
from support.onnx_text import model

from acl.core import lazy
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


def test_a_convolutional_model_waits_only_for_its_own_kernels(tmp_path):
    text = """(float[1, 1, 4, 4] x) => (y) <float[1, 1, 1, 1] w = {2}> {
        c = Conv(x, w)
        y = ReduceMean<axes = [2, 3]>(c)
    }"""
    (path := tmp_path / "model.onnx").write_bytes(model(text, opset=13).SerializeToString())
    loaded = run_python(f"import acl, sys; acl.load({str(path)!r}); print(*sys.modules)").split()
    assert "acl.ops.layers.convolution" in loaded
    unneeded = "volumes", "transposed", "color", "scale", "gemv", "product.attention", "repetition"
    assert not [name for name in loaded if name.startswith("acl.") and name.endswith(unneeded)]


def test_each_stand_in_names_the_module_that_type_checkers_see():
    for path in Path(lowerings.__file__).parents[2].rglob("*.py"):
        source = path.read_text()
        for name, package, module in re.findall(r'(\w+) = lazy.Module\("([\w.]+)\.(\w+)"\)', source):
            imported = module if name == module else f"{module} as {name}"
            assert re.search(rf"from {package} import (.*, )?{imported}(,|\n)", source), (path, name)


def test_a_stand_in_follows_its_module(monkeypatch):
    stand_in = lazy.Module("acl.graph.schema")
    assert stand_in.find is schema.find
    monkeypatch.setattr(schema, "find", print)
    assert stand_in.find is print
    with pytest.raises(AttributeError, match=r"acl\.graph\.schema"):
        stand_in.missing  # noqa: B018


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
