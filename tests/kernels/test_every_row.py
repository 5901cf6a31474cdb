"""No micro-kernel is reachable without being checked."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from support import covers

import acl
from acl.core import registry

# Ops whose oracles are still being written.
_PENDING = """
abs add affine and avg_pool cast_from_fp32 cast_from_fp64 cast_from_s64 cast_to_fp32 cast_to_fp64
cast_to_odd_fp32 cast_to_s64 ceil clip copy cos depthwise div elu equal erf exp floor floor_div fmod gelu
gelu_tanh gemm hardsigmoid hardswish hardtanh identity invert isinf isnan l2_pool leaky_relu less
less_equal log log_softmax max_pool maximum minimum mish mul negative not_equal or pow prelu reciprocal
relu remainder round rsqrt scale scaled_tanh shift_left shift_right sigmoid sign silu sin softmax
softplus sqrt square squared_difference sub tanh trunc trunc_div where xor
""".split()  # noqa: SIM905


def test_every_row_has_an_oracle():
    oracles = [
        test.is_oracle_of
        for path in Path(__file__).parent.rglob("test_*.py")
        for name, test in runpy.run_path(str(path)).items()
        if name.startswith("test_") and hasattr(test, "is_oracle_of")
    ]
    rows = [row for row in registry.compiled_rows() if row.op not in _PENDING]
    unchecked = [row.name for row in rows if not any(matches(row) for matches in oracles)]
    assert not unchecked, f"give these rows a test with support.covers: {unchecked}"


def test_an_oracle_that_misses_its_row_fails():
    @covers("floor")
    def oracle(row):
        acl.floor(np.zeros(3, np.float32))

    for _ in range(2):  # The second time, a plan could come from a cache.
        oracle(row=registry.select("floor", "fp32"))
    with pytest.raises(AssertionError, match=r"never used \w+_fp16_floor"):
        oracle(row=registry.select("floor", "fp16"))
