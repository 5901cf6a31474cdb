"""Errors speak of the user's model, and of classes that the user can name."""

import pickle
import re
import traceback

import numpy as np
import pytest

pytest.importorskip("onnx")
from support.onnx_text import model

import acl
from acl.graph.spec import input_array


def run(text, *inputs, **weights):
    return lambda: acl.load(model(text, **weights))(*inputs)


ONES = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "last_line"),
    [
        (run("(float[2, 3] x) => (y) { y = Neg(x) }", np.ones((2, 3))), "TypeError: .* with astype$"),
        (
            run("(float[2, 3] x) => (y) { y = Neg(x) }", np.ones(4)),
            "TypeError: .* astype, and mend its shape",
        ),
        (run("(float[2] x) => (y) { y = Neg(x) }", "cat.jpg"), "TypeError: .* an array, .* not 'cat.jpg'$"),
        (run("(float[a, b] x) => (y) { y = Gemm(x, w) }", ONES, w=ONES), "acl.ModelError: .* Gemm node 'y'"),
        (
            run("(float[a, b, c] x) => (y) { c = Conv(x, w) y = Relu(c) }", ONES[None], w=ONES[:, :, None]),
            "acl.ModelError: .* Conv node 'c'",
        ),
        (run("(float[2, 3] x, int64 i) => (y) { y = Gather(x, i) }", ONES, 5), "ValueError: Gather node 'y'"),
        (lambda: acl.load(b"GGUF"), "acl.ModelError: .* GGUF"),
        (lambda: acl.add(np.uint8([1]), 300), "ValueError: "),
    ],
)
def test_a_traceback_has_only_public_names(call, last_line):
    with pytest.raises(ValueError) as caught:
        call()
    error = caught.value
    while error is not None:
        assert re.match(r"(acl\.ModelError|[A-Z]\w+): ", traceback.format_exception_only(error)[0])
        error = error.__cause__
    assert re.match(last_line, traceback.format_exception_only(caught.value)[0])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert type(copy) is type(caught.value) and copy.args == caught.value.args


def test_floats_for_a_quantized_input_are_told_to_be_quantized():
    spec, x = acl.TensorSpec("x", np.dtype(np.int8), (2,), 0.5, -3), np.float32([1, -2])
    with pytest.raises(TypeError) as caught:
        input_array(spec, x)
    advice = str(caught.value).partition("convert it with ")[2]
    assert input_array(spec, eval(advice)).tolist() == [-1, -7]


@pytest.mark.parametrize(
    "make",
    [
        lambda: acl.ops.Linear(ONES),
        lambda: acl.ops.Conv2d(ONES[None, None]),
        lambda: acl.ops.RNN({"weight_ih_l0": ONES, "weight_hh_l0": ONES[:, :2]}),
    ],
)
def test_a_wrong_argument_names_the_operator(make):
    layer = make()
    for call in layer, lambda: layer(ONES, stride=2):
        with pytest.raises(TypeError, match=rf"^{type(layer).__name__}\.__call__\(\) "):
            call()
