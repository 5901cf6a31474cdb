"""Quantized ONNX models, against the same file evaluated node by node."""

import pickle

import numpy as np
import pytest

import acl

onnx = pytest.importorskip("onnx")
from onnx import helper, numpy_helper  # noqa: E402
from onnx.reference import ReferenceEvaluator  # noqa: E402
from support.onnx_text import model as text_model  # noqa: E402

SIGNS = pytest.mark.parametrize("dtype", [np.int8, np.uint8])


class Builder:
    """Scales are powers of two, so float evaluation is exact too and results must be equal."""

    def __init__(self, rng, dtype=np.int8):
        self.rng, self.dtype, self.nodes, self.constants = rng, dtype, [], []

    def op(self, op, *inputs, outputs=1, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        results = [f"{op}{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, results[0], **attributes))
        return results[0] if outputs == 1 else results

    def constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def parameters(self, exponent, offset=0):
        return np.float32(2.0**exponent), self.dtype(offset + 128 * (self.dtype == np.uint8))

    def qdq(self, x, exponent=-4, offset=5):
        parameters = self.parameters(exponent, offset)
        return self.op("DequantizeLinear", self.op("QuantizeLinear", x, *parameters), *parameters)

    def integers(self, *shape):
        return self.rng.integers(-128, 128, shape).astype(np.int8)

    def layer(self, op, x, shape, axis=0, **attributes):
        scales = np.float32(2.0 ** self.rng.integers(-11, -8, shape[axis]))
        inputs = [x, self.op("DequantizeLinear", self.integers(*shape), scales, axis=axis)]
        if op != "MatMul":
            bias = self.rng.integers(-999, 999, shape[axis], np.int32)
            inputs.append(self.op("DequantizeLinear", bias, scales / 16, axis=0))
        return self.op(op, *inputs, **attributes)

    def check(self, shape, *outputs, tolerance=0):
        """Returns the operators that were left in float."""
        x = self.rng.normal(0, 2, shape).astype(np.float32)
        inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", inputs, results, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
        network = pickle.loads(pickle.dumps(acl.load(model)))
        expected = ReferenceEvaluator(model).run(None, {"x": x})
        for ours, theirs in zip(network.run({"x": x}).values(), expected, strict=True):
            assert np.ptp(theirs.astype(float)) > 0
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, strict=True)
        return [node.op for node in network._model.left_in_float]


@SIGNS
def test_a_residual_network_stays_in_8_bits(isa, rng, dtype):
    b = Builder(rng, dtype)
    x = b.qdq(b.op("Relu", b.layer("Conv", b.qdq("x"), (8, 3, 3, 3), pads=[1, 1, 1, 1])), offset=-128)
    x = b.qdq(b.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]), offset=-128)
    y = b.layer("Conv", x, (8, 1, 2, 2), group=8, auto_pad="SAME_LOWER")
    y = b.qdq(b.op("Clip", y, np.float32(-0.25), np.float32(0.5)))
    x = b.qdq(b.op("Relu", b.op("Add", x, b.qdq(b.layer("Conv", y, (8, 4, 1, 1), group=2)))))
    x = b.qdq(b.op("Flatten", b.qdq(b.op("GlobalAveragePool", x), -5)))
    assert b.check((2, 3, 8, 8), b.layer("Gemm", x, (5, 8), transB=1)) == []


@SIGNS
def test_movement_and_activations_stay_in_8_bits(rng, dtype):
    b = Builder(rng, dtype)
    x = b.qdq(b.op("Pad", b.qdq("x"), np.int64([0, 0, 1, 2, 0, 0, 1, 0])))
    first, second = b.op("Split", x, outputs=2, axis=1, num_outputs=2)
    gate = b.qdq(b.op("Sigmoid", b.qdq(b.op("ReduceMean", first, np.int64([2, 3])))), -8, -128)
    x = b.qdq(
        b.op("Concat", b.qdq(b.op("Mul", first, gate), -5), b.op("LeakyRelu", second, alpha=0.25), axis=1), -3
    )
    x = b.qdq(b.op("Resize", x, "", np.float32([1, 1, 2, 2])), -3)
    assert b.check((1, 4, 6, 6), b.qdq(b.op("AveragePool", x, kernel_shape=[4, 4]))) == []


@SIGNS
def test_attention_stays_in_8_bits(rng, dtype):
    b = Builder(rng, dtype)
    x = b.qdq("x")
    query = b.qdq(b.op("Add", b.layer("MatMul", x, (6, 6), axis=1), np.float32([1, 2, 3, -1, 0, 0.5])))
    scores = b.qdq(b.op("MatMul", query, b.op("Transpose", x, perm=[0, 2, 1])), -3)
    assert b.check((2, 5, 6), b.op("MatMul", b.qdq(b.op("Softmax", scores), -7, -128), x)) == []


@SIGNS
@pytest.mark.parametrize(
    ("shape", "geometry", "is_fused"),
    [
        ((17, 18, 4, 4), {"strides": [2, 2], "pads": [1, 1, 1, 1]}, True),
        ((3, 5, 2, 2), {"strides": [2, 2]}, True),
        ((3, 5, 3, 3), {"strides": [2, 3], "dilations": [3, 1], "output_padding": [1, 2]}, True),
        ((4, 3, 7), {"strides": [3], "pads": [2, 1]}, True),
        ((3, 5, 1, 2), {"strides": [2, 2]}, False),  # Some phases get no tap.
    ],
)
def test_transposed_convolution(rng, dtype, shape, geometry, is_fused):
    b = Builder(rng, dtype)
    y, z = (b.layer("ConvTranspose", b.qdq("x"), shape, axis=1, **geometry) for _ in range(2))
    left = b.check((2, shape[0], 3, 4)[: len(shape)], b.qdq(b.op("Relu", y)), z)
    assert (left == []) == is_fused


@SIGNS
def test_a_float_bias_finer_than_the_sums_is_not_rounded_away(rng, dtype):
    b = Builder(rng, dtype)
    weights = b.op("DequantizeLinear", b.integers(4, 3) // 64, np.float32(1))
    y = b.op("Relu", b.op("Gemm", b.qdq("x", 0), weights, np.float32([0.375, -0.25, 1.5])))
    assert b.check((9, 4), b.qdq(y, -3)) == []


def test_weights_that_are_quantized_and_transposed_in_the_graph(rng):
    b, scales = Builder(rng), np.float32([0.25, 0.5, 0.125])
    weights = b.op(
        "QuantizeLinear", rng.normal(0, 9, (3, 4)).astype(np.float32), scales, np.int8([1, 0, 2]), axis=0
    )
    weights = b.op("DequantizeLinear", weights, scales, np.int8([1, 0, 2]), axis=0)
    assert b.check((5, 4), b.op("MatMul", b.qdq("x"), b.op("Transpose", weights))) == []


def test_what_cannot_be_fused_runs_in_float_and_is_listed(rng):
    b = Builder(rng)
    x = b.qdq(b.layer("MatMul", b.qdq("x"), (4, 3), axis=0))  # The scale varies along the depth.
    assert len(b.check((2, 4), b.qdq(b.op("Sin", x)))) == 2


def test_a_value_with_several_readers_keeps_its_float_form(rng):
    b = Builder(rng)
    y = b.layer("Conv", b.qdq("x"), (4, 2, 3), strides=[2], dilations=[2], auto_pad="SAME_UPPER")
    b.check((1, 2, 11), y, b.qdq(b.op("Relu", y)))


@SIGNS
def test_qlinear_operators(rng, dtype):
    b = Builder(rng, dtype)
    source, middle, scales = b.parameters(-4, 3), b.parameters(-3, -9), np.float32([2**-9, 2**-8] * 2)
    weights, bias = (b.integers(4, 2, 3, 3), scales, np.int8([0, 0, 0, 0])), np.int32([5, -900, 0, 77])
    x = b.op(
        "QLinearConv", b.op("QuantizeLinear", "x", *source), *source, *weights, *middle, bias, pads=[1] * 4
    )
    y = b.op("QLinearMatMul", x, *middle, b.integers(5, 3), scales[0], np.int8(4), *source)
    assert b.check((1, 2, 5, 5), y, tolerance=1) == []  # The reference adds the zero point before it rounds.


@pytest.mark.parametrize("weight_type", [np.int8, np.uint8])
def test_dynamic_quantization(isa, rng, weight_type):
    b = Builder(rng)
    values, scale, zero_point = b.op("DynamicQuantizeLinear", "x", outputs=3)

    def layer(op, shape, scales, bias, **attributes):
        sums = b.op(
            op, values, b.integers(*shape).view(weight_type), zero_point, weight_type(100), **attributes
        )
        return b.op("Add", bias, b.op("Mul", b.op("Cast", sums, to=1), b.op("Mul", scale, scales)))

    row, planes = rng.normal(size=7).astype(np.float32), rng.normal(size=(1, 3, 1, 1)).astype(np.float32)
    outputs = [
        b.op("Relu", b.op("Add", layer("MatMulInteger", (7, 7), np.abs(row), row), "x")),
        layer("MatMulInteger", (7, 7), planes, planes),
        layer("ConvInteger", (3, 3, 3, 3), np.float32(0.01), planes, pads=[1] * 4),
        layer("ConvInteger", (3, 1, 3, 3), np.float32(0.01), planes, pads=[1] * 4, group=3),
        b.op("MatMulInteger", values, b.integers(7, 2), zero_point),
    ]
    assert set(b.check((2, 3, 5, 7), *outputs)) == {"Mul"}


@pytest.mark.parametrize(
    ("scale", "expected"), [(0, [0, 9, 255]), (-1, [11, 9, 6]), (np.inf, [9, 9, 9]), (np.nan, [9, 9, 9])]
)
def test_an_odd_scale_divides_like_any_other(scale, expected):
    """Quantizers write these for constant tensors and for masks. NaN becomes the zero point."""
    network = acl.load(
        text_model("(float[3] x) => (y) { y = QuantizeLinear(x, s, z) }", s=float(scale), z=np.uint8(9))
    )
    assert network([-2, 0, 3]).tolist() == expected
