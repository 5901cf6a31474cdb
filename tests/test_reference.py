"""The reference is made from docstrings: their examples run, and their error bounds are the tested ones."""

import doctest
import inspect
import re
import sys

import numpy as np
import pytest
from support import bounds
from support.elementwise import ORACLES
from support.manual import write_models
from support.processes import ROOT

import acl
from acl.graph.stream import Stream

pytest.importorskip("onnx")

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (acl, acl.fft, acl.kernels, acl.onnx_backend, acl.ops, acl.ort, acl.registry)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
PUBLIC["acl.graph.stream.Stream"] = Stream  # Users are given one, and never import it.


@pytest.fixture
def own_onnxruntime():
    """One example calls `acl.ort.install()`, which later tests must not see."""

    def imported():
        return {name: module for name, module in sys.modules.items() if name.split(".")[0] == "onnxruntime"}

    before = imported()
    yield
    for name in imported():
        del sys.modules[name]
    sys.modules.update(before)


@pytest.mark.parametrize("name", PUBLIC)
def test_example(name, tmp_path, monkeypatch, own_onnxruntime):
    text, report = PUBLIC[name].__doc__, []
    example = doctest.DocTestParser().get_doctest(text, {"acl": acl, "np": np}, name, None, None)
    # An object of a class may come from elsewhere, but a function must be called.
    needed = "" if inspect.isclass(PUBLIC[name]) else f"{name}("
    assert any(needed in step.source for step in example.examples), "give it an example"
    write_models(tmp_path, text)
    monkeypatch.chdir(tmp_path)
    assert not doctest.DocTestRunner(verbose=False).run(example, out=report.append).failed, "".join(report)


def test_the_reference_lists_every_public_name_once():
    pages = "".join(page.read_text() for page in (ROOT / "docs" / "reference").glob("*.md"))
    listed = re.findall(r"^::: (\S+)", pages, re.MULTILINE)
    assert sorted(listed) == sorted([*PUBLIC, "acl.core.options"])


def of_the_largest(bound):
    return f"{bounds.written(bound)} of the largest result, or {bounds.written(bounds.HALF_SUMS)} in float16"


def enforced_bounds():
    ulp = {op: f"{oracle.ulp:g} ULP" for op, oracle in ORACLES.items() if oracle.ulp > 0.5}
    ulp["gelu"] += f", or {ulp['gelu_tanh']} in the tanh form"
    ulp |= {"floor_divide": ulp["floor_div"], "selu": ulp["elu"]}
    fourier = f"{bounds.FOURIER_EPSILONS} epsilons for each axis, in root mean square"
    families = {
        r"sum|prod|sum_of_squares|mean|.*softmax|.*_norm|.*normalize|.*(avg|l2)_pool.d|.*attention"
        r"|grid_sample|roi_align": of_the_largest(bounds.SUMS),
        r"matmul|gemm|linear": of_the_largest(bounds.PRODUCTS),
        r"conv(_transpose)?\dd": of_the_largest(bounds.CONVOLUTIONS),
        r"resize": f"{of_the_largest(bounds.SUMS)}, or {bounds.RESIZE_LEVELS} of a level in uint8",
        r"convert_color": f"{bounds.COLOR_LEVELS} of a level in uint8",
        r"fft\..*": fourier,
        r"stft": f"{bounds.written(bounds.SUMS)} of the largest result",
    }
    return {f"acl.{op}": bound for op, bound in ulp.items() if f"acl.{op}" in PUBLIC} | {
        name: bound
        for pattern, bound in families.items()
        for name in PUBLIC
        if re.fullmatch(rf"acl\.({pattern})", name)
    }


def test_the_stated_error_bounds_are_the_enforced_ones():
    found = {
        name: re.search(r"Error: at most (.*)\.$", v.__doc__, re.MULTILINE) for name, v in PUBLIC.items()
    }
    assert {name: match[1] for name, match in found.items() if match} == enforced_bounds()
