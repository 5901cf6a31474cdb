"""The error bounds of the manual, over all of fp16 and the whole range of fp32.

ACL_TEST_EXAMPLES=1000000 takes that many fp32 values for each sweep.
"""

import os

import numpy as np
import pytest
from support.elementwise import BINARY, UNARY

COUNT = max(40_000, int(os.environ.get("ACL_TEST_EXAMPLES", 0)))


def any_bits(rng, dtype, count=COUNT):
    """Every exponent is as likely as any other. NaN is quiet, as arithmetic makes it."""
    x = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isnan(x), np.nan, x)


@pytest.mark.parametrize("op", UNARY)
def test_every_fp16_value(op, isa):
    UNARY[op].check(np.arange(1 << 16, dtype=np.uint16).view(np.float16))


@pytest.mark.parametrize("op", UNARY)
def test_fp32_over_its_whole_range(op, isa, rng):
    UNARY[op].check(any_bits(rng, np.float32))
    for reach in 2, 16, 110:
        UNARY[op].check(rng.uniform(-reach, reach, COUNT // 2).astype(np.float32))


@pytest.mark.parametrize(("op", "middle"), [("gelu", -13.052), ("sigmoid", -3.438), ("log", 0.967)])
def test_every_float_where_the_error_is_greatest(op, middle, isa):
    bits = np.float32(middle).view(np.int32) + np.arange(-1 << 14, 1 << 14, dtype=np.int32)
    UNARY[op].check(bits.view(np.float32))


@pytest.mark.parametrize("op", ["sin", "cos"])
def test_angles_beside_the_zeros(op, isa):
    UNARY[op].check((np.arange(12_000) * (np.pi / 2)).astype(np.float32))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("op", BINARY)
def test_pairs(op, dtype, isa, rng):
    BINARY[op].check(any_bits(rng, dtype), any_bits(rng, dtype))
    BINARY[op].check(*rng.uniform(-30, 30, (2, COUNT)).astype(dtype))
    BINARY[op].check(rng.uniform(-30, 30, COUNT).astype(dtype), rng.integers(-30, 30, COUNT).astype(dtype))


def test_powers_that_span_the_range(isa, rng):
    x = np.exp(rng.standard_normal(COUNT) * 10.0 ** rng.uniform(-6, 1, COUNT)).astype(np.float32)
    x = x[x != 1]
    BINARY["pow"].check(x, (rng.uniform(-150, 128, x.size) / np.log2(x)).astype(np.float32))


def test_the_tanh_form_of_gelu_is_close_outside_its_tail(isa, rng):
    UNARY["gelu_tanh"]._replace(ulp=12).check(rng.uniform(-2, 10, COUNT).astype(np.float32))
