"""fp16 and bf16 weights: their tiles, the widening of blocks, and the casts of bf16."""

import pickle

import numpy as np
import pytest
from support import EMULATED, assert_same_on_any_threads, covers, guarded
from support.quantized import convolved

import acl
from acl.ops.movement import memory
from acl.plan.tensor import Tensor


def half_type(token):
    return np.dtype(np.float16 if token == "fp16" else pytest.importorskip("ml_dtypes").bfloat16)


def small_integers(rng, shape, dtype):
    """Their sums are exact in any order, even in fp16."""
    return guarded(rng.integers(-3, 4, shape).astype(np.float32).astype(dtype))


def check_layers(rng, dtype, **options):
    for rows, depth, columns in zip(
        range(1, 10), [1, 3, 4, 8, 9, 17, 0, 40, 23], range(1, 60, 7), strict=True
    ):
        x, weights, bias = (small_integers(rng, s, dtype) for s in [(rows, depth), (columns, depth), columns])
        expected = np.maximum(x.astype(float) @ weights.astype(float).T + bias.astype(float), 0)
        result = acl.ops.Linear(weights, bias, activation="relu", **options)(x)
        assert result.dtype == dtype
        np.testing.assert_array_equal(result.astype(float), expected)
    for channels, groups in (3, 1), (18, 2):
        shapes = (2, 4, 9, channels), (10, 3, 3, channels // groups), 10
        x, weights, bias = (small_integers(rng, shape, dtype) for shape in shapes)
        expected = convolved(x.astype(float), weights.astype(float), padding=((1, 1), (1, 1)), groups=groups)
        layer = acl.ops.Conv2d(weights, bias, padding=1, groups=groups, **options)
        result = assert_same_on_any_threads(lambda: layer(x).astype(float))  # noqa: B023
        np.testing.assert_array_equal(result, expected + bias.astype(float))


@covers("gemm", "gemm_fast_math", dtypes=["fp16", "bf16"])
def test_tiles(row, rng):
    check_layers(rng, half_type(row.dtype), fast_math=row.op != "gemm")


@pytest.mark.parametrize("token", ["fp16", "bf16"])
def test_every_instruction_set(isa, rng, token):
    check_layers(rng, half_type(token))


@pytest.mark.parametrize("token", ["fp16", "bf16"])
def test_sums_are_fp32_across_blocks(isa, token):
    """In half precision the sum would stop growing at 2048 or sooner."""
    dtype, depth = half_type(token), 8192
    x, weights = np.ones((2, depth), dtype), np.ones((3 if EMULATED else 70, depth), dtype)
    for result in acl.ops.Linear(weights)(x), acl.linear(x, weights), acl.matmul(x, weights.T):
        assert result.dtype == dtype and (result.astype(float) == depth).all()


@pytest.mark.parametrize("fast_math", [False, True])
@pytest.mark.parametrize("token", ["fp16", "bf16"])
def test_functions_and_pickles(rng, token, fast_math):
    dtype = half_type(token)
    a, b, c = (small_integers(rng, shape, dtype) for shape in [(2, 5, 9), (9, 19), (19,)])
    product = a.astype(float) @ b.astype(float)
    layer = pickle.loads(pickle.dumps(acl.ops.Linear(b.T, c, fast_math=fast_math)))
    assert layer._layer.packed.tensor.dtype == dtype
    out = np.empty((19, 5, 2), dtype).T
    for result, expected in [
        (acl.matmul(a, b, fast_math=fast_math, out=out), product),
        (acl.gemm(a, b, c, alpha=2, beta=-1, fast_math=fast_math), 2 * product - c.astype(float)),
        (acl.conv2d(a, b.T[:, None, None], c, fast_math=fast_math), product + c.astype(float)),
        (layer(a), product + c.astype(float)),
    ]:
        assert result.dtype == dtype
        np.testing.assert_array_equal(result.astype(float), expected)


@covers("cast_*", dtypes=["bf16"])
def test_bf16_casts(row, rng):
    dtype = half_type("bf16")
    high = np.concatenate([rng.integers(0, 1 << 16, 61), [0, 1, 0x7F7F, 0x7F80, 0xFF80, 0x7FFF]])
    bits = high[:, None] << 16 | [0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF]
    floats = guarded(bits.astype(np.uint32).view(np.float32))
    result = memory.evaluate(memory.cast(memory.cast(Tensor.constant(floats), dtype), floats.dtype))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(result, floats.astype(dtype).astype(np.float32))


def test_bf16_is_refused_elsewhere():
    x = np.ones((2, 2), half_type("bf16"))
    with pytest.raises(TypeError, match="not bfloat16; convert"):
        acl.exp(x)
    with pytest.raises(TypeError, match="both bfloat16 and float32"):
        acl.matmul(x, x.astype(np.float32))
