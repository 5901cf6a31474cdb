"""Passes leave plain data, and only the phase after them packs weights."""

import re
import weakref
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("onnx")
from support.onnx_text import floats, model
from support.pass_patterns import PATTERNS

import acl.graph
from acl.core.quantization import Quantization
from acl.graph import passes
from acl.graph.execution import packing
from acl.graph.files import ModelFiles
from acl.graph.ir import Graph, Node
from acl.graph.onnx import reader
from acl.ops.layers.dense import Dense

FOLDER = Path(acl.graph.__file__).parent
VALUES = type(None), int, float, str, np.ndarray, np.dtype, Quantization, acl.Activation, Graph


def is_data(value):
    return all(map(is_data, value)) if isinstance(value, list | tuple) else isinstance(value, VALUES)


def simplified(proto):
    graph = reader.read(ModelFiles.of(proto)).graph
    passes.simplify(graph)
    return graph


@pytest.mark.parametrize("name", PATTERNS)
def test_nodes_hold_only_data(name):
    for proto in PATTERNS[name]:
        for graph in simplified(proto).with_branches():
            for node in graph.nodes:
                assert type(node) is Node and is_data(list(node.attributes.values())), node


def test_the_ir_and_the_passes_know_neither_execution_nor_protobuf():
    paths = [FOLDER / f"{name}.py" for name in ("ir", "schema", "interpreter")]
    for path in [*paths, *FOLDER.glob("passes/*.py"), *FOLDER.glob("lowerings/*.py")]:
        imports = re.findall(r"^\s*(?:from \S+ )?import (?:\([^)]*\)|.*)", path.read_text(), re.MULTILINE)
        assert not re.search(r"\b(execution|onnx|protobuf|files)\b", " ".join(imports)), path


def test_a_type_is_no_number():
    [cast] = simplified(model("(float[2] x) => (y) { y = Cast<to=7>(x) }")).nodes
    assert cast.attributes["to"] == np.dtype(np.int64)


def test_branches_share_their_weights(rng):
    text = """(float[n, 4] x, bool c) => (y) { y = If<
        then_branch=t () => (p) { a = MatMul(x, w) b = Add(a, bias) p = Gather(b, table) },
        else_branch=e () => (q) { d = MatMul(x, w) f = Add(d, bias) q = Gather<axis=1>(f, table) }>(c) }"""
    graph = simplified(model(text, w=floats(rng, 4, 1100), bias=floats(rng, 1100), table=[0, 1]))
    [choice] = graph.nodes
    for branch in choice.branches:  # As in a file, where a weight may begin at any byte.
        branch.constants["table"] = np.ndarray(2, np.int64, b"." + np.int64([0, 1]).tobytes(), 1)
    for phase in packing.PHASES:
        phase(graph)
    first, second = choice.branches
    assert first.nodes[0].layer is second.nodes[0].layer
    assert first.constants["table"] is second.constants["table"]


def test_equal_layers_share_a_packing_and_each_original_goes_at_once(rng, monkeypatch):
    text = "(float[n, 4] x) => (y) { a = MatMul(x, v) b = MatMul(a, v) y = MatMul(b, w) }"
    graph = simplified(model(text, v=floats(rng, 4, 4), w=floats(rng, 4, 4)))
    originals, alive, construct = [weakref.ref(graph.constants[n]) for n in "vw"], [], Dense.__init__

    def recording(*arguments):
        alive.append([original() is not None for original in originals])
        construct(*arguments)

    monkeypatch.setattr(Dense, "__init__", recording)
    packing.pack_weights(graph)
    first, second, third = (node.layer for node in graph.nodes)
    assert first is second is not third
    assert alive == [[True, True], [False, True]] and not graph.constants
