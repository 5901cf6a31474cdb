"""Quantization, quantized arithmetic, tables and max pooling, bit for bit."""

import numpy as np
import pytest
from support import assert_identical, covers, dtype_of, guarded, sample, special_values
from support.quantized import BYTES, centered, dequantized, quantized, random_qtensor

import acl
from acl.ops.movement import memory
from acl.ops.quantized.conversion import quantize_dynamically
from acl.plan.tensor import Tensor

LENGTHS = [1, 17, 67, 300]


@covers("quantize")
def test_quantize(row, rng):
    values = np.concatenate([special_values(np.float32), np.arange(-9, 9) / 8, sample(300, seed=rng) * 30])
    x = guarded(values.astype(np.float32))
    kinds = [(np.int8, 1), (np.uint8, 200)] if row.dtype == "qs8" else [(np.int16, 0)]
    for (dtype, zero_point), scale in zip(kinds * 2, [0.25, 0.3, 0.3, 0.25], strict=False):
        expected = quantized(x, acl.QuantInfo(scale, zero_point, dtype))
        assert_identical(acl.quantize(x, scale, zero_point, dtype=dtype).values, expected)


@covers("quantize", dtypes=["qs8"])
def test_values_beside_each_half_round_as_their_quotients(row, rng):
    for scale in np.float32([1e-39, 2e-9, 5e8, 1e35, *rng.uniform(0.01, 2, 20)]):
        halves = (np.arange(256, dtype=np.float32) + np.float32(0.5)) * scale
        x = (halves.view(np.int32)[:, None] + np.arange(-2, 3, dtype=np.int32)).view(np.float32)
        for values, zero_point in (x, 0), (-x, 255):
            expected = quantized(values, acl.QuantInfo(scale, zero_point, np.uint8))
            assert_identical(acl.quantize(values, scale, zero_point, dtype=np.uint8).values, expected)


@np.errstate(all="ignore")
def dynamically_quantized(x):
    low, high = x.min(initial=0), x.max(initial=0)
    scale = (high - low) / np.float32(255) or np.float32(1)
    zero_point = np.clip(np.nan_to_num(np.rint(-low / scale)), 0, 255)
    values = np.clip(np.nan_to_num(np.rint(x / scale), posinf=255, neginf=-255) + zero_point, 0, 255)
    return values.astype(np.uint8), np.asarray(scale), np.asarray(zero_point, np.uint8)


@covers("value_range")
@pytest.mark.parametrize("length", [0, *LENGTHS, 4099, 70_001])
def test_dynamic_quantization(row, rng, length):
    x = rng.standard_normal(length, np.float32)
    cases = [x, np.abs(x), -np.abs(x), x * 0, x * np.float32(1e-42)]
    for special in (np.nan, np.inf, -np.inf, 9, -9) if length else ():
        for place in {0, length // 2, length - 1}:
            cases.append(x.copy())
            cases[-1][place] = special
    for case in cases:
        results = quantize_dynamically(Tensor.constant(guarded(case)))
        for ours, expected in zip(results, dynamically_quantized(case), strict=True):
            assert_identical(memory.evaluate(ours), expected)


@covers("dequantize")
@pytest.mark.parametrize("dtype", BYTES)
def test_dequantize(row, rng, dtype):
    for length in LENGTHS:
        q = random_qtensor(rng, (length,), dtype, axis=None if row.dtype == "qs8" else 0)
        assert_identical(acl.dequantize(q), dequantized(q))


@covers("add", "sub", "mul", dtypes=["qs8"])
def test_arithmetic(row, rng):
    name = {"add": "add", "sub": "subtract", "mul": "multiply"}[row.op]
    for index, length in enumerate(LENGTHS):
        a, b = (random_qtensor(rng, (length,), BYTES[bit]) for bit in divmod(index, 2))
        info = acl.QuantInfo(0.05, 9, BYTES[index % 2])
        expected = quantized(getattr(np, name)(dequantized(a), dequantized(b)), info)
        assert_identical(getattr(acl, name)(a, b, requantize=info).values, expected)


@covers("add", "mul", dtypes=["qs8"])
@pytest.mark.parametrize(
    "scales", [(0.1, 0.3, 0.2), (1e9, 1e9, 1e-9), (3e37, 3e37, 1), (1e-20, 1e-20, 1e-38)]
)
@np.errstate(all="ignore")
def test_arithmetic_with_ties_and_extreme_scales(row, scales):
    name, values = {"add": "add", "mul": "multiply"}[row.op], np.arange(-128, 128, dtype=np.int8)
    a, b = acl.QTensor(values[:, None], scales[0], 3), acl.QTensor(values[::5], scales[1], -8)
    info = acl.QuantInfo(scales[2], 9, np.int8)
    expected = quantized(getattr(np, name)(dequantized(a), dequantized(b)), info)
    assert_identical(getattr(acl, name)(a, b, requantize=info).values, expected)


@covers("lookup")
def test_tables(row, rng):
    for dtype, result in (np.int8, np.uint8), (np.uint8, np.int16):
        q = acl.QTensor(guarded(rng.permutation(259).astype(dtype)), 0.1, 5)
        info = acl.QuantInfo(0.13, 0, result)
        assert_identical(acl.abs(q, requantize=info).values, quantized(np.abs(dequantized(q)), info))
        assert_identical(acl.abs(q), np.abs(dequantized(q)))


@covers("max_pool", dtypes=["u8", "s8"])
def test_max_pool(row, rng):
    for channels in 1, 12, 32, 71, 300:
        q = random_qtensor(rng, (2, 5, 6, channels), dtype_of(row))
        padded = np.pad(q.values, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=np.iinfo(q.dtype).min)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
        assert_identical(acl.max_pool2d(q, 3, stride=2, padding=1).values, windows.max((4, 5)))


@covers("centered_mean")
def test_means_of_bytes(row, rng):
    for shape, order, axes in [
        ((2, 3, 5, 157), (0, 1, 2, 3), (1, 2)),
        ((2, 17, 31, 9), (0, 3, 1, 2), (3, 2)),
        ((3, 5, 301), (0, 1, 2), (2,)),
        ((4, 3, 16), (0, 1, 2), (0, 2)),
    ]:
        q = random_qtensor(rng, shape, dtype_of(row))
        limits = np.iinfo(q.dtype)
        q.values[..., 0], q.values[..., 1] = limits.min, limits.max
        q = acl.QTensor(q.values.transpose(order), q.scale, q.zero_point)
        count = np.float32(np.prod([q.shape[axis] for axis in axes]))
        for keepdims in False, True:
            expected = np.float32(centered(q).sum(axes, keepdims=keepdims)) / count * q.scale
            assert_identical(acl.mean(q, axes, keepdims=keepdims), expected)
