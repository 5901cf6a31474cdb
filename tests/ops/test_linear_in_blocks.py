"""`acl.ops.Linear` with `bits`."""

import pickle

import numpy as np
import pytest
from support import assert_close, assert_identical, sample
from support.blocks import Matrix

import acl


def quantized(weights, bits, block):
    """By the formula in docs/quantization.md."""
    (columns, depth), middle = weights.shape, 1 << bits - 1
    x = np.pad(weights.astype(np.float32), [(0, 0), (0, -depth % block)]).reshape(columns, -1, block)
    furthest = np.where(x.max(-1) > -x.min(-1), x.max(-1), x.min(-1))
    scales = (furthest / -middle).astype(weights.dtype).astype(np.float32)
    steps = np.rint(x / np.where(scales == 0, np.inf, scales)[..., None])
    return Matrix(np.clip(steps + middle, 0, 2 * middle - 1).astype(np.uint8), scales, None, depth, bits)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(("bits", "block"), [(4, 32), (4, 16), (8, 256)])
def test_the_formulas_and_a_pickle(bits, block, dtype):
    weights, bias, x = sample((45, 300), dtype), sample(45, dtype), sample((2, 6, 300), dtype, seed=1)
    weights[3], weights[4, :2] = 0, [9, -9]
    matrix = quantized(weights, bits, block)
    assert_close(matrix.dequantized, weights, 1.01 / (1 << bits - 1))
    for fast_math in False, True:
        layer = acl.ops.Linear(
            weights, bias, activation="relu", bits=bits, block_size=block, fast_math=fast_math
        )
        rows = x.reshape(12, 300)
        sums = matrix.times_rounded(rows) if fast_math else rows.astype(np.float64) @ matrix.dequantized.T
        y = layer(x)
        assert y.dtype == dtype
        assert_close(y, np.maximum(sums + bias, 0).reshape(2, 6, 45))
        assert_close(layer(x[1, 2]), y[1, 2])
        copy = pickle.loads(stored := pickle.dumps(layer))
        assert_identical(copy(x), y)
        assert repr(copy) == repr(layer)
        assert len(stored) < matrix.values.size * bits / 8 + matrix.scales.nbytes + 1000


def test_any_strides(strided):
    weights, x = sample((20, 40)), sample((5, 40), seed=1)
    expected = acl.ops.Linear(weights, bits=4, fast_math=True)(x)
    layer, out = acl.ops.Linear(strided(weights), bits=4, fast_math=True), np.zeros((20, 5), np.float32).T
    assert_identical(layer(strided(x)), expected)
    assert_identical(layer(x, out=out), expected)
    assert layer(x[:0]).shape == (0, 20)


@pytest.mark.parametrize(
    ("weights", "options", "error", "message"),
    [
        (sample((2, 3)), {"bits": 3}, ValueError, "bits must be 4 or 8"),
        (sample((2, 3)), {"bits": 4, "block_size": 48}, ValueError, r"one of \[16, 32, 64, 128, 256\]"),
        (sample((2, 3)), {"bits": 4.0}, ValueError, "bits must be an integer"),
        (sample((2, 3)), {"block_size": 64}, ValueError, "block_size needs bits"),
        (sample(3), {"bits": 4}, ValueError, r"must be \(out, in\)"),
        (sample((2, 0)), {"bits": 4}, ValueError, "not empty"),
        ([[1, np.nan]], {"bits": 4}, ValueError, "must be finite"),
        ([[1, np.inf]], {"bits": 8}, ValueError, "must be finite"),
        (acl.QTensor(np.ones((2, 3), np.int8), 0.5), {"bits": 8}, TypeError, "acl.dequantize"),
    ],
)
def test_refusals(weights, options, error, message):
    with pytest.raises(error, match=message):
        acl.ops.Linear(weights, **options)


def test_a_call_neither_quantizes_nor_packs():
    layer = acl.ops.Linear(np.ones((64, 64), np.float32), bits=4)
    with acl.profile() as profile:
        layer(np.ones((1, 64), np.float32))
    assert [name.partition("/")[0] for name, *_ in profile.measurements] == ["CpuBlockGemmKernel"]
