"""QTensors through the public functions and operators."""

import pickle
import typing

import numpy as np
import pytest
from support import assert_identical
from support.quantized import (
    BYTES,
    centered,
    convolved,
    dequantized,
    finished,
    fitting,
    quantized,
    random_qtensor,
    values_of,
)

import acl
from acl.core.options import ActivationName

TYPES = [*BYTES, np.int16]
ONES = np.ones((2, 2), np.int8)


def test_known_answers(isa):
    assert acl.quantize([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5], 1, 1).values.tolist() == [-1, -1, 1, 1, 3, 3]
    a, b = acl.QTensor(np.uint8([[130, 126]]), 1, 128), acl.QTensor(np.uint8([[3], [1]]), 1, 2)
    assert acl.matmul(a, b).tolist() == [[4]]
    a, b = acl.QTensor(np.int8([[100]]), 1), acl.QTensor(np.int8([[2]]), 1)
    assert acl.matmul(a, b, requantize=acl.QuantInfo(1)).values.tolist() == [[127]]


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("dtype", TYPES)
def test_round_trip(rng, strided, dtype, axis):
    q = random_qtensor(rng, (5, 37), dtype, axis and axis % 2)
    real = acl.dequantize(acl.QTensor(strided(q.values), q.scale, q.zero_point, axis=axis))
    assert_identical(real, dequantized(q))
    out = acl.QTensor(strided(np.zeros_like(q.values)), q.scale, q.zero_point, axis=axis)
    assert acl.quantize(strided(real), q.scale, q.zero_point, dtype=dtype, axis=axis, out=out) is out
    assert_identical(out.values, q.values)


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_degenerate_shapes(shape):
    q = acl.quantize(np.ones(shape, np.float32), 0.5)
    assert_identical(acl.add(q, q, requantize=acl.QuantInfo(1)).values, np.full(shape, 2, np.int8))


@pytest.mark.parametrize("scale", [0, -1, np.inf, np.nan, 1e-60, 1e60, "1", [1, 2]])
def test_bad_scales(scale):
    for make in acl.QuantInfo, lambda s: acl.QTensor(ONES, s), lambda s: acl.quantize([1.0], s):
        with pytest.raises(ValueError, match="scale"):
            make(scale)


@pytest.mark.parametrize(
    ("dtype", "zero_point"), [("i1", 128), ("u1", -1), ("i2", 1), ("i1", 0.5), ("u1", 2**70)]
)
def test_bad_zero_points(dtype, zero_point):
    q = acl.QTensor(ONES.astype(dtype), 1)
    with pytest.raises(ValueError, match="zero point"):
        acl.QTensor(q.values, 1, zero_point)
    with pytest.raises(ValueError, match="zero point"):
        acl.add(q, q, requantize=acl.QuantInfo(1, zero_point))


def test_refusals():
    q, by_row, info = acl.QTensor(ONES, 1), acl.QTensor(ONES, [1, 2], axis=0), acl.QuantInfo(2)
    deep, tiny = acl.QTensor(np.zeros(33026, np.uint8), 1), acl.QTensor(ONES, 1e-30)
    for error, text, call in [
        (TypeError, "int8, uint8", lambda: acl.QTensor([1, 2], 1)),
        (TypeError, "dequantize", lambda: acl.floor(q)),
        (TypeError, "dequantize", lambda: np.asarray(q)),
        (TypeError, "dequantize", lambda: acl.ops.Linear(np.ones((2, 2), np.float32))(q)),
        (TypeError, "QTensor", lambda: acl.dequantize(ONES)),
        (TypeError, "QTensor", lambda: acl.add(ONES, ONES, requantize=info)),
        (TypeError, "QuantInfo", lambda: acl.add(q, q, requantize=2.0)),
        (TypeError, "both", lambda: acl.matmul(q, ONES)),
        (TypeError, "out must be a QTensor", lambda: acl.add(q, q, requantize=info, out=ONES.copy())),
        (TypeError, "requantize", lambda: acl.add(q, q, out=q)),
        (ValueError, "out must have", lambda: acl.add(q, q, requantize=info, out=q)),
        (ValueError, "one scale", lambda: acl.matmul(by_row, q)),
        (ValueError, "axis", lambda: acl.matmul(q, by_row)),
        (ValueError, "overflow", lambda: acl.matmul(deep, deep)),
        (ValueError, "cannot hold", lambda: acl.matmul(tiny, tiny)),
        (ValueError, "differently", lambda: acl.concat([q, tiny])),
    ]:
        with pytest.raises(error, match=text):
            call()


def test_plans_are_not_shared_between_scales_and_weights_are_not_stale():
    for scale in 1, 2:
        b = acl.QTensor(ONES.copy(), scale)
        assert acl.matmul(b, b).tolist() == [[2 * scale**2] * 2] * 2
        b.values[...] = 0
        assert not acl.matmul(b, b).any()


def test_out_may_be_an_input(rng):
    a, b = random_qtensor(rng, (9, 9)), random_qtensor(rng, (9, 9))
    info = acl.QuantInfo(a.scale, a.zero_point)
    for function in acl.subtract, acl.matmul:
        expected = function(a, b, requantize=info).values
        assert_identical(function(a, b, requantize=info, out=a).values, expected)


@pytest.mark.parametrize("dtype", TYPES)
def test_arithmetic_broadcasts(isa, rng, dtype):
    a, b = random_qtensor(rng, (4, 1, 7), dtype), random_qtensor(rng, (3, 7), np.uint8, axis=1)
    info = acl.QuantInfo(0.07)
    assert_identical(
        acl.subtract(a, b, requantize=info).values, quantized(dequantized(a) - dequantized(b), info, dtype)
    )
    assert_identical(acl.multiply(a, 3), dequantized(a) * 3)


@pytest.mark.parametrize(
    "shapes",
    [
        [(5,), (5,)],
        [(5,), (2, 5, 3)],
        [(2, 4, 5), (5,)],
        [(2, 1, 4, 5), (3, 5, 6)],
        [(3, 0), (0, 2)],
        [(0, 3), (3, 2)],
        [(2, 3), (3, 0)],
    ],
)
def test_matmul_shapes(rng, strided, shapes):
    a, b = (random_qtensor(rng, shape, np.uint8) for shape in shapes)
    expected = finished(np.asarray(centered(a) @ centered(b)), a, b)
    a, b = (acl.QTensor(strided(q.values), q.scale, q.zero_point) for q in (a, b))
    assert_identical(acl.matmul(a, b, out=strided(np.zeros_like(expected))), np.asarray(expected))


@pytest.mark.parametrize("result", [None, *TYPES])
@pytest.mark.parametrize("bias_type", [np.int32, np.float32])
@pytest.mark.parametrize("dtype", BYTES)
def test_linear(isa, rng, dtype, bias_type, result):
    x, weights = random_qtensor(rng, (2, 7, 33), dtype), random_qtensor(rng, (21, 33), dtype, axis=0)
    sums = centered(x) @ centered(weights).T
    bias = (rng.normal(size=21) * (9999 if bias_type == np.int32 else 9)).astype(bias_type)
    options = {"activation": acl.Activation("hardtanh", min_val=-9, max_val=50)}
    options["requantize"] = info = result and fitting(sums, x, weights, result)
    expected, layer = (
        finished(sums, x, weights, bias, info, (-9, 50)),
        acl.ops.Linear(weights, bias, **options),
    )
    transposed = acl.QTensor(weights.values.T, weights.scale, weights.zero_point, axis=1)
    results = [acl.linear(x, weights, bias, **options), acl.gemm(x, transposed, bias, **options)]
    weights.values[...], bias[...] = 0, 0
    for y in *results, layer(x), pickle.loads(pickle.dumps(layer))(x):
        assert_identical(values_of(y), expected)


def test_other_activations_follow_the_float_result(rng):
    x, weights, info = random_qtensor(rng, (7, 3)), random_qtensor(rng, (9, 3)), acl.QuantInfo(0.1)
    expected = quantized(acl.gelu(acl.linear(x, weights)), info, np.int8)
    assert_identical(acl.linear(x, weights, activation="gelu", requantize=info).values, expected)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize(
    ("groups", "outputs", "size"), [(1, 70, 3), (1, 9, 1), (4, 8, 3), (40, 40, 3), (40, 80, 5)]
)
def test_convolution(isa, rng, layout, groups, outputs, size):
    x = random_qtensor(rng, (2, 15, 17, 40), np.uint8)
    weights = random_qtensor(rng, (outputs, size, size, 40 // groups), axis=0, symmetric=True)
    sums = convolved(centered(x), centered(weights), padding=[(size // 2,) * 2] * 2, groups=groups)
    bias, info = rng.normal(size=outputs).astype(np.float32), fitting(sums, x, weights)
    order = (0, 1, 2, 3) if layout == "NHWC" else (0, 3, 1, 2)
    expected = finished(sums, x, weights, bias, info, (0, np.inf)).transpose(order)
    x, weights = (
        acl.QTensor(q.values.transpose(order).copy(), q.scale, q.zero_point, axis=q.axis)
        for q in (x, weights)
    )
    options = {
        "padding": "same",
        "groups": groups,
        "activation": "relu",
        "layout": layout,
        "requantize": info,
    }
    layer = pickle.loads(pickle.dumps(acl.ops.Conv2d(weights, bias, **options)))
    assert_identical(acl.conv2d(x, weights, bias, **options).values, expected)
    assert_identical(layer(acl.QTensor(x.values[1], x.scale, x.zero_point)).values, expected[1])


@pytest.mark.parametrize("name", typing.get_args(ActivationName))
def test_activations(name):
    q, info = acl.QTensor(np.arange(256, dtype=np.uint8), 0.1, 120), acl.QuantInfo(0.0317, 99)
    real = getattr(acl, name)(q)
    np.testing.assert_allclose(real, getattr(acl, name)(dequantized(q)), rtol=1e-4, atol=1e-6)
    assert_identical(acl.activate(q, name, requantize=info).values, quantized(real, info, np.uint8))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("pad", {"pad_width": 1}),
        ("pad", {"pad_width": 1, "mode": "reflect"}),
        ("im2col", {"kernel_size": 3, "padding": 1}),
        ("max_pool2d", {"kernel_size": 2, "padding": 1, "layout": "NCHW"}),
        ("global_max_pool2d", {}),
        ("permute_dims", {}),
        ("max", {"axis": 1}),
    ],
)
def test_movement_keeps_the_quantization(rng, dtype, name, arguments):
    q, function = random_qtensor(rng, (2, 5, 6, 3), dtype), getattr(acl, name)
    assert_identical(dequantized(function(q, **arguments)), function(dequantized(q), **arguments))


def test_pad_and_concat_requantize(rng):
    a, b = random_qtensor(rng, (2, 3)), random_qtensor(rng, (2, 4), np.uint8)
    info = acl.QuantInfo(0.05, -7)
    joined = np.concatenate([dequantized(a), dequantized(b)], 1)
    assert_identical(acl.concat([a, b], 1, requantize=info).values, quantized(joined, info, np.int8))
    expected = quantized(np.pad(dequantized(a), 1, constant_values=1.5), info, np.int8)
    assert_identical(acl.pad(a, 1, constant_values=1.5, requantize=info).values, expected)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("avg_pool2d", {"kernel_size": 3, "stride": 2, "padding": 1}),
        ("avg_pool2d", {"kernel_size": 3, "padding": 1, "count_include_pad": False, "layout": "NCHW"}),
        ("global_avg_pool2d", {}),
        ("global_avg_pool2d", {"layout": "NCHW"}),
        ("mean", {}),
        ("mean", {"axis": (0, 2), "keepdims": True}),
        ("softmax", {}),
        ("softmax", {"axis": 1}),
        ("resize", {"size": (14, 5)}),
        ("resize", {"size": (4, 13), "method": "bicubic", "antialias": True, "layout": "NCHW"}),
        ("resize", {"size": (4, 13), "method": "nearest"}),
    ],
)
def test_averages_match_floats_and_are_the_same_on_every_instruction_set(rng, dtype, name, arguments):
    q, function, info = random_qtensor(rng, (2, 9, 11, 5), dtype), getattr(acl, name), acl.QuantInfo(0.01)
    real = function(q, **arguments)
    np.testing.assert_allclose(real, function(dequantized(q), **arguments), atol=2e-5)
    assert_identical(
        function(q, **arguments, requantize=info).values, np.asarray(quantized(real, info, dtype))
    )
    with acl.use_isa("neon"):
        assert_identical(function(q, **arguments), real)


def test_the_mean_of_many_elements_is_exact():
    q = acl.QTensor(np.full(3_000_001, 255, np.uint8), 1, 2)
    assert acl.mean(q) == np.float32(3_000_001 * 253) / np.float32(3_000_001)
