"""The GEMM tiles, as matrix products and as convolutions."""

import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    assert_close,
    assert_identical,
    assert_same_on_any_threads,
    covers,
    dtype_of,
    guarded,
    sample,
    windows,
)

import acl
from acl.kernels.product import gemv, tiles
from acl.ops.product import thin_product

# (rows, depth, columns): every height of an edge tile, and widths around a vector and a panel.
_SHAPES = list(
    zip(
        range(2, 18),
        itertools.cycle((1, 2, 3, 4, 5, 9)),
        itertools.cycle((2, 5, 8, 9, 12, 16, 17, 25, 33, 67)),
    )
)
fp32_tiles = covers("gemm", dtypes=["fp32"])


@pytest.fixture(autouse=True, scope="module")
def small_products_take_the_tile():
    with mock.patch.object(thin_product, "small_row", return_value=None):
        yield


@covers("gemm", dtypes=["fp32", "fp64"])
@pytest.mark.parametrize("edge", ["start", "end"])
def test_edge_tiles(row, edge):
    for rows, depth, columns in [(1, 7, 9), (9, 7, 1), *_SHAPES]:
        a, b = sample((rows, depth), dtype_of(row), 1), sample((depth, columns), dtype_of(row), 2)
        for right in guarded(b, edge), guarded(b.T, edge).T:
            out = guarded(np.full((rows, columns), np.nan, a.dtype), edge)
            assert_close(acl.matmul(guarded(a, edge), right, out=out), a.astype(np.float64) @ b)


@covers("gemm", dtypes=["fp32", "fp64"])
def test_equal_columns_give_equal_results(row):
    dtype = dtype_of(row)
    width = tiles.panel_width(row, dtype)
    depth = gemv._SHORTEST_RUN - 1  # Any deeper, and three columns would not take the tile.
    a, column = sample((7, depth), dtype, 1), sample((depth, 1), dtype, 2)
    for columns in 3, width + 1, width + width // 2, 5 * width + 2:
        y = acl.matmul(a, np.tile(column, columns))
        assert_identical(y, np.tile(y[:, :1], columns))


@covers("gemm", dtypes=["fp32", "fp64", "x16"])
def test_a_matrix_of_one_panel_is_read_in_place(row):
    dtype = dtype_of(row)
    a, b = sample((2, 13, 7), dtype, 1), sample((2, 7, tiles.panel_width(row, dtype)), dtype, 2)
    unaligned = np.frombuffer(b"0" + b.tobytes(), dtype, offset=1).reshape(b.shape)
    for right in guarded(b), unaligned:
        assert_identical(acl.matmul(a, right), acl.matmul(a, b[..., ::-1].copy()[..., ::-1]))
    assert_close(acl.matmul(a, b), a @ b)


@covers("gemm", dtypes=["x8", "x16", "x32", "x64", "b8"])
def test_integers_wrap_exactly(row):
    unsigned = dtype_of(row)
    for dtype in {unsigned, np.dtype(unsigned.str.replace("u", "i"))}:
        for rows, depth, columns in _SHAPES[::3]:
            a, b = guarded(sample((rows, depth), dtype, 1)), guarded(sample((depth, columns), dtype, 2))
            assert_identical(acl.matmul(a, b), a @ b)


@fp32_tiles
@pytest.mark.parametrize(
    ("activation", "formula"),
    [(None, lambda y: y), ("relu6", lambda y: y.clip(0, 6)), ("tanh", np.tanh)],
    ids=["none", "in_registers", "in_cache"],
)
def test_epilogue(row, activation, formula):
    for rows, depth, columns in _SHAPES[::2]:
        a, b = guarded(sample((rows, depth), seed=1)), guarded(sample((depth, columns), seed=2))
        c, bias = guarded(sample((rows, columns), seed=3)), guarded(sample(columns, seed=4))
        product = a.astype(np.float64) @ b
        scaled = acl.gemm(a, b, c, alpha=0.5, beta=-2, activation=activation)
        assert_close(scaled, formula(0.5 * product - 2 * c))
        assert_close(acl.ops.Linear(b.T, bias, activation=activation)(a), formula(product + bias))


@fp32_tiles
def test_nothing_outside_the_result_changes(row):
    a, b = sample((7, 5), seed=1), sample((5, 19), seed=2)
    canvas = np.full((9, 60), 7, np.float32)
    acl.matmul(a, b, out=canvas[1:8, 20:39])
    assert_close(canvas[1:8, 20:39], a.astype(np.float64) @ b)
    canvas[1:8, 20:39] = 7
    assert (canvas == 7).all()


@fp32_tiles
@pytest.mark.parametrize("activation", [None, "relu", "relu6", "sigmoid"])
def test_nan_stays_in_its_row_and_column(row, activation):
    a, b = sample((9, 5), seed=1), sample((5, 19), seed=2)
    a[2, 4] = b[0, 17] = np.nan
    expected = np.isnan(a.astype(np.float64) @ b)
    assert_identical(np.isnan(acl.gemm(a, b, activation=activation)), expected)
    assert_identical(np.isnan(acl.ops.Linear(b.T, activation=activation)(a)), expected)


@fp32_tiles
def test_infinities_and_subnormals(row):
    a = np.float32([[np.inf, 1], [-np.inf, 1], [1e-30, 0], [3e38, 3e38]] * 3)
    b = np.float32([[1, 0, 1e-10], [1, 0, 0]])
    expected = np.float32([[np.inf, np.nan, np.inf], [-np.inf, np.nan, -np.inf], [1e-30, 0, 1e-40]])
    result = acl.matmul(a, b)
    np.testing.assert_array_equal(result[:3], expected)
    assert result[3, 0] == np.inf


@fp32_tiles
def test_any_division_gives_the_same_bits(row):
    a, b = sample((2, 27, 11), seed=1), sample((2, 11, 70), seed=2)
    assert_close(assert_same_on_any_threads(lambda: acl.matmul(a, b)), a.astype(np.float64) @ b)


@fp32_tiles
@given(windows.geometries(slack=4), st.sampled_from([1, 3, 17]), st.sampled_from([9, 21]), st.integers(1, 2))
def test_convolution(row, geometry, depth, filters, groups):
    size, kernel, options = geometry
    x, bias = guarded(sample((2, *size, groups * depth), seed=1)), guarded(sample(groups * filters, seed=3))
    weights = guarded(sample((groups * filters, *kernel, depth), seed=2))
    result = assert_same_on_any_threads(lambda: acl.conv2d(x, weights, bias, groups=groups, **options))
    assert_close(result, windows.conv2d(x, weights, bias, groups=groups, **options))


@fp32_tiles
@pytest.mark.parametrize(("activation", "formula"), [("relu", lambda y: y.clip(0)), ("tanh", np.tanh)])
def test_several_tiles_in_one_call(row, activation, formula):
    a, b = guarded(sample((67, 5), seed=1)), guarded(sample((5, 83), seed=2))
    c, x = guarded(sample((67, 90), seed=3))[:, :83], guarded(sample((2, 5, 75, 17), seed=4))
    weights, options = sample((19, 3, 3, 17), seed=5) / 8, {"stride": 2, "padding": 1}
    results = [
        assert_same_on_any_threads(lambda: acl.gemm(a, b, c, activation=activation)),
        assert_same_on_any_threads(lambda: acl.conv2d(x, weights, activation=activation, **options)),
    ]
    assert_close(results[0], formula(a.astype(np.float64) @ b + c))
    assert_close(results[1], formula(windows.conv2d(x, weights, None, **options)))
