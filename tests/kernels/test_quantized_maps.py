"""Quantization, quantized arithmetic, tables and max pooling, bit for bit."""

import numpy as np
import pytest
from support import assert_identical, covers, dtype_of, guarded, sample, special_values
from support.quantized import BYTES, dequantized, quantized, random_qtensor

import acl

LENGTHS = [1, 17, 67, 300]


@covers("quantize")
def test_quantize(row, rng):
    values = np.concatenate([special_values(np.float32), np.arange(-9, 9) / 8, sample(300, seed=rng) * 30])
    x = guarded(values.astype(np.float32))
    kinds = [(np.int8, 1), (np.uint8, 200)] if row.dtype == "qs8" else [(np.int16, 0)]
    for (dtype, zero_point), scale in zip(kinds * 2, [0.25, 0.3, 0.3, 0.25], strict=False):
        expected = quantized(x, acl.QuantInfo(scale, zero_point, dtype))
        assert_identical(acl.quantize(x, scale, zero_point, dtype=dtype).values, expected)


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


@covers("lookup")
def test_tables(row, rng):
    for dtype, result in (np.int8, np.uint8), (np.uint8, np.int16):
        q = acl.QTensor(guarded(rng.permutation(259).astype(dtype)), 0.1, 5)
        info = acl.QuantInfo(0.13, 0, result)
        assert_identical(acl.abs(q, requantize=info).values, quantized(np.abs(dequantized(q)), info))
        assert_identical(acl.abs(q), np.abs(dequantized(q)))


@covers("max_pool", dtypes=["u8", "s8"])
def test_max_pool(row, rng):
    for channels in 1, 32, 71:
        q = random_qtensor(rng, (2, 5, 6, channels), dtype_of(row))
        padded = np.pad(q.values, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=np.iinfo(q.dtype).min)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
        assert_identical(acl.max_pool2d(q, 3, stride=2, padding=1).values, windows.max((4, 5)))
