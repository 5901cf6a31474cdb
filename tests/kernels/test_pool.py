"""Max, average and L2 pooling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    STRIDES,
    assert_close,
    assert_same_on_any_threads,
    assert_ulp,
    covers,
    dtype_of,
    guarded,
    sample,
    special_values,
    windows,
)

import acl

float_rows = covers("max_pool", "avg_pool", "l2_pool", dtypes=["fp32", "fp16"])


def pool_and_oracle(row, x, kernel_size, **options):
    kind = row.op.removesuffix("_pool")
    result = assert_same_on_any_threads(lambda: getattr(acl, f"{kind}_pool2d")(x, kernel_size, **options))
    with np.errstate(invalid="ignore"):
        return result, windows.pool2d(kind, x, kernel_size, **options)


@float_rows
@given(st.data(), st.sampled_from([1, 3, 8, 19, 67]), st.sampled_from(sorted(STRIDES)))
def test_any_geometry(row, data, channels, strides):
    size, kernel, options = data.draw(windows.geometries(dilated=row.op == "max_pool", pooling=True))
    if row.op == "avg_pool":
        options["count_include_pad"] = data.draw(st.booleans())
    x = STRIDES[strides](sample((2, *size, channels), dtype_of(row)))
    assert_close(*pool_and_oracle(row, x, kernel, **options), 0 if row.op == "max_pool" else None)


@float_rows
@pytest.mark.parametrize("channels", [1, 19])
def test_nan_and_infinity_in_each_tap(row, channels):
    for special in np.nan, np.inf, -np.inf:
        x = np.ones((9, 3, 3, channels), dtype_of(row))
        x.reshape(9, 9, channels)[range(9), range(9)] = special
        assert_close(*pool_and_oracle(row, guarded(x), 3, stride=1))


@covers("max_pool", dtypes=["fp32", "fp16"])
def test_padding_never_wins(row):
    values = special_values(dtype_of(row))
    result, _ = pool_and_oracle(row, values.reshape(1, 1, 1, -1), 3, stride=1, padding=1)
    assert_ulp(result.ravel(), values, 0)


@covers("avg_pool", dtypes=["fp16"])
def test_half_sums_in_single_precision(row):
    x = np.full((1, 8, 8, 9), 60000, np.float16)
    assert (acl.avg_pool2d(x, 8) == 60000).all()
