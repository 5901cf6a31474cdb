"""The layers of fp16 networks work in fp32."""

import numpy as np
from support import assert_identical
from support.onnx_text import model

import acl
from acl.graph.passes import halves

ONES = np.ones((4, 4), np.float16)
# Its sum lies between two values of fp16.
X = np.float16([[16, 2**-7, 0, 0]])


def run(body, **weights):
    text = f"(float16[1, 4] x) => (float16[1, 4] y) {{ p = MatMul(x, w) {body} }}"
    return acl.load(model(text, w=ONES, **weights))(X)


def test_nothing_is_rounded_on_the_way():
    assert_identical(run("r = Abs(p) y = Sub(r, c)", c=np.float16(16)), ONES[:1] / 128)


def test_a_cast_still_rounds():
    y = run("a = Abs(p) f = Cast<to=1>(a) r = Cast<to=10>(f) y = Sub(r, c)", c=np.float16(16))
    assert_identical(y, 0 * ONES[:1])


def test_large_models_keep_their_weights(monkeypatch):
    monkeypatch.setitem(halves._LAYERS, ("MatMul", "Gemm"), ONES.nbytes - 1)
    assert_identical(run("r = Abs(p) y = Sub(r, c)", c=np.float16(16)), 0 * ONES[:1])
