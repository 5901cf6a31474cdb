"""No micro-kernel is reachable without being checked."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from support import covers

import acl
from acl.core import registry


def test_every_row_has_an_oracle():
    oracles = [
        test.is_oracle_of
        for path in Path(__file__).parent.rglob("test_*.py")
        for name, test in runpy.run_path(str(path)).items()
        if name.startswith("test_") and hasattr(test, "is_oracle_of")
    ]
    rows = registry.compiled_rows()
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
