"""Every row that converts a type."""

import numpy as np
from support import EMULATED, LENGTHS, assert_identical, covers, dtype_of, guarded
from support.casts import converted, hard_values

import acl


def types_of(row):
    if row.op == "cast_to_odd_fp32":
        return np.dtype("f8"), np.dtype("f2")
    hub = dtype_of(row._replace(dtype=row.op.rpartition("_")[2]))
    return (dtype_of(row), hub) if row.op.startswith("cast_to") else (hub, dtype_of(row))


@covers("cast_*", where=lambda row: row.dtype != "bf16")  # See test_half_precision.py.
def test_cast(row):
    source, target = types_of(row)
    x = hard_values(source)
    expected = converted(x, target)
    for length in (len(x), 3) if EMULATED else (len(x), *LENGTHS, 1100):
        out = guarded(np.zeros(length, target))
        acl.cast(guarded(np.resize(x, length)), target, out=out)
        assert_identical(out, np.resize(expected, length))
    small = np.resize(np.arange(100), 300)  # Blocks of small values may take a shorter way.
    assert_identical(acl.cast(small.astype(source), target), small.astype(source).astype(target))
