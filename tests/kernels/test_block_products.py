"""The kernels on block-quantized weights. On rounded rows every tile gives the formula's bits."""

import numpy as np
import pytest
from support import (
    EMULATED,
    assert_close,
    assert_identical,
    assert_same_on_any_threads,
    covers,
    guarded,
    sample,
)
from support.blocks import Matrix, packed

from acl.core import registry
from acl.kernels.product.block_panels import BlockLayout, Source
from acl.ops.layers.block_weights import Blocks, BlockWeights
from acl.ops.layers.dense import Dense
from acl.ops.layers.public import LayerCall
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

# Columns, depth, bits, block, the kind of zero points, and the type that holds the scales.
KINDS = [
    (33, 64, 4, 32, None, np.float16),
    (7, 50, 4, 16, "whole", np.float32),
    (12, 70, 4, 32, "whole", np.float16),
    (19, 300, 8, 256, "whole", np.float16),
    (70, 33, 8, 32, None, np.float32),
    (17, 130, 4, 64, "float", np.float32),
    (1, 1, 4, 128, "float", np.float16),
]


def weights_of(matrix, rounds_rows):
    (_, blocks, block), bits, zeros = matrix.values.shape, matrix.bits, matrix.zero_points
    layout = BlockLayout(matrix.depth, bits, block, Source(bits, blocks * block, 1))
    if zeros is not None and zeros.dtype == np.uint8:
        zeros = packed(zeros, bits)
        layout = layout._replace(zero_points=Source(bits, zeros.shape[1] * 8 // bits, 1))
    elif zeros is not None:
        layout = layout._replace(zero_points=Source(32))
    arrays = packed(matrix.values, bits), matrix.scales, zeros
    tensors = [None if array is None else Tensor.constant(guarded(array)) for array in arrays]
    return BlockWeights([Blocks(layout, *tensors)], rounds_rows)


def layer_of(matrix, rounds_rows, bias=None, activation=None):
    bias = None if bias is None else Tensor.constant(bias)
    return LayerCall("linear", Dense(weights_of(matrix, rounds_rows), bias, activation, np.dtype("f")), {})


def result_of(layer, a, columns):
    return layer(guarded(a), out=guarded(np.full((len(a), columns), np.nan, np.float32)))


@covers("block_gemm", "block_round")
def test_rounded_rows_of_every_height_and_kind(row):
    for index, kind in enumerate(KINDS):
        matrix, bias = Matrix.random(*kind), sample(kind[0], seed=2)
        layer = layer_of(matrix, True, bias)
        for rows in (1, 2, 3, 4 + index % 3, 19 + index) if row.op == "block_gemm" else (3,):
            a = sample((rows, matrix.depth), seed=rows)
            assert_identical(result_of(layer, a, kind[0]), matrix.times_rounded(a) + bias)


@covers("block_gemm")
def test_a_lone_row_reads_several_panels_at_once(row):
    for columns, *kind in (270, 64, 4, 32, None, np.float16), *[(150, *kind[1:]) for kind in KINDS[1:6]]:
        matrix, bias = Matrix.random(columns, *kind), sample(columns, seed=2)
        a = sample((1, matrix.depth))
        assert_identical(result_of(layer_of(matrix, True, bias), a, columns), matrix.times_rounded(a) + bias)


@covers("block_widen")
def test_many_rows_share_widened_panels(row):
    if registry.select("block_gemm", "qs8").compiled_for != row.compiled_for:
        pytest.skip("this CPU has no tile of that width")
    for kind in [*KINDS[:3], (9, 64, 4, 32, None, np.float32)]:
        matrix = Matrix.random(*kind)
        a = sample((23, matrix.depth))
        assert_identical(result_of(layer_of(matrix, True), a, kind[0]), matrix.times_rounded(a))


@covers("block_gemm")
def test_no_sum_overflows_at_the_ends_of_the_ranges(row):
    a = np.float32([[1] * 256, [-1] * 256, [1, -1] * 128] * 6)
    for bits in 4, 8:
        for zero_points in None, "whole":
            matrix = Matrix.random(4, 256, bits, 256, zero_points)
            matrix.values[:2], matrix.values[2:] = 0, (1 << bits) - 1
            if zero_points:
                matrix.zero_points[::2], matrix.zero_points[1::2] = 0, (1 << bits) - 1
            layer = layer_of(matrix, True)
            for rows in a[:3], a:
                assert_identical(layer(rows), matrix.times_rounded(rows))


@covers("block_round")
def test_ties_and_blocks_that_are_zero_tiny_or_not_finite(row):
    matrix, a = Matrix.random(5, 32 * 19), sample((7, 32 * 19))
    a[0, :32], a[1], a[2], a[3] = [127, *np.arange(31) - 14.5], 0, a[2] * 1e-33, a[3] * 1e30
    a[4, 40], a[5, -1] = np.nan, -np.inf
    y, finite = layer_of(matrix, True)(a), [0, 1, 2, 3, 6]
    assert_identical(y[finite], matrix.times_rounded(a[finite]))
    assert np.isnan(y[4:6]).all()


@covers("block_gemv", "block_dequantize")
def test_rows_of_floats(row):
    for kind in KINDS:
        matrix, bias = Matrix.random(*kind), sample(kind[0], seed=2)
        layer = layer_of(matrix, False, bias, "relu")
        for rows in (1, 2, 7, 8) if row.op == "block_gemv" else (9,):
            a = sample((rows, matrix.depth), seed=rows)
            expected = a.astype(np.float64) @ matrix.dequantized.T + bias
            assert_close(result_of(layer, a, kind[0]), np.maximum(expected, 0))


@covers("block_pack", "block_column")
def test_packing_loses_nothing_and_keeps_halves_where_it_can(row):
    for kind in [*KINDS, (9, 70, 2, 16, None, np.float16), (9, 1100, 2, 512, "whole", np.float32)]:
        for rounds_rows in False, True:
            weights = weights_of(matrix := Matrix.random(*kind), rounds_rows)
            assert_identical(memory.evaluate(weights.unpacked()), matrix.dequantized)
            assert weights.panel.scale_size == np.dtype(kind[-1]).itemsize
    for scale, size in (2**-24, 2), (-0.0, 2), (65504, 2), (2**-25, 4), (65536, 4), (1e-40, 4), (np.nan, 4):
        matrix = Matrix.random(40, 32, scales=np.float16)
        matrix.scales[-1] = scale
        weights = weights_of(matrix, True)
        assert weights.panel.scale_size == size
        assert_identical(memory.evaluate(weights.unpacked()), matrix.dequantized)


@pytest.mark.skipif(EMULATED, reason="the loop is the same on every CPU, and these sizes are slow")
@pytest.mark.parametrize(("rounds_rows", "rows"), [(True, 1), (True, 230), (False, 6), (False, 40)])
def test_products_larger_than_the_caches_on_any_threads(rounds_rows, rows):
    matrix, a, bias = Matrix.random(200, 4100, zero_points="whole"), sample((rows, 4100)), sample(200)
    layer = layer_of(matrix, rounds_rows, bias, "softplus")
    sums = matrix.times_rounded(a) if rounds_rows else a.astype(np.float64) @ matrix.dequantized.T
    assert_close(assert_same_on_any_threads(lambda: layer(a)), np.logaddexp(sums + bias, 0))
