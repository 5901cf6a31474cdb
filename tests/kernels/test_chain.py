from unittest import mock

import numpy as np
import pytest
from support import assert_identical, assert_same_on_any_threads, guarded, sample

import acl
from acl.core.dtypes import FP32, S8
from acl.core.quantization import Quantization
from acl.ops.image import bands, pool2d
from acl.ops.layers.convolution import Convolution
from acl.ops.movement import memory
from acl.ops.quantized import conversion
from acl.ops.quantized.tensor import Quantized
from acl.plan import builder
from acl.plan.tensor import Tensor
from acl.runtime._call import run_plan

pytestmark = pytest.mark.usefixtures("along_the_channels")


def conv(outputs, size, inputs, **options):
    weights, bias = sample((outputs, size, size, inputs)), sample(outputs, seed=1)
    return Convolution(Tensor.constant(weights), Tensor.constant(bias), FP32, **options).lower


def inverted_residual(x):
    wide = conv(10, 1, 4, activation="hardswish")(x)
    return conv(4, 1, 10)(conv(10, 3, 1, groups=10, padding=1, activation="relu")(wide), x)


def strided_and_dilated(x):
    y = conv(6, 3, 2, groups=2, stride=2, padding=((2, 0), (1, 1)))(x)
    return conv(6, 3, 1, groups=6, dilation=2, padding=2)(y)


def skipping_rows_and_reading_only_padding(x):
    return conv(5, 1, 8, stride=3, padding=((4, 5), (0, 0)))(conv(8, 1, 4)(x))


def pooled(x):
    return pool2d.pool("max", conv(9, 1, 4)(x), "NHWC", kernel_size=3, stride=2, padding=1, ceil_mode=True)


def quantized_block(x):
    def layer(outputs, size, inputs, **options):
        values = Tensor.constant(sample((outputs, size, size, inputs), np.int8))
        weights = Quantized(values, Quantization("", S8, 0.004, 0, None, values.shape))
        return Convolution(weights, None, **options).lower

    target = acl.QuantInfo(0.05, 3)
    y = conversion.quantize(x, Quantization("", S8, 0.03, -5, None, x.shape))
    y = layer(10, 3, 1, groups=10, padding=1, stride=2, requantize=target)(
        layer(10, 1, 4, requantize=target)(y)
    )
    return layer(4, 1, 10)(y)


def compiled(block, x, band_rows):
    source = memory.placeholder(acl.TensorInfo.of(x))
    result = block(source)
    with (
        mock.patch.multiple(bands, _WORTHWHILE_SHARE=0, _ROWS_FOR_EACH_CORE=0),
        mock.patch.object(bands, "_band_rows", lambda run: band_rows),
    ):
        plan = builder.build_plan([source, result], *[bands.chain_bands] * bool(band_rows))

    def run():
        out = guarded(np.full(result.shape, np.nan, FP32))
        run_plan(plan, [x, out])
        return out

    return plan, run


@pytest.mark.parametrize(
    "block",
    [inverted_residual, strided_and_dilated, skipping_rows_and_reading_only_padding, pooled, quantized_block],
)
def test_a_chain_gives_the_bits_of_its_kernels(block):
    x = guarded(sample((2, 11, 5, 4)))
    expected = compiled(block, x, None)[1]()
    for band_rows in 1, 3, 100:
        plan, run = compiled(block, x, band_rows)
        assert plan.steps[-1].kernel.name.startswith("CpuChainKernel/")
        assert len(plan.steps) == 1 + (block is quantized_block)
        assert_identical(run(), expected)
    assert_same_on_any_threads(run)


def test_an_intermediate_that_something_else_reads_is_kept():
    def block(x):
        wide = conv(8, 1, 4)(x)
        return conv(8, 1, 8)(wide, wide)

    x = sample((1, 6, 5, 4))
    plan, run = compiled(block, x, 2)
    assert len(plan.steps) == 2
    assert_identical(run(), compiled(block, x, None)[1]())


@pytest.mark.parametrize("size", [1, 3], ids=["tiles", "winograd"])
@pytest.mark.parametrize("other_use", [None, "as_the_source", "afterwards"])
def test_a_result_takes_the_place_of_a_residual_that_ends_with_it(size, other_use):
    def block(x):
        y = conv(32, 1, 32)(x)
        first = y
        for _ in range(2):
            y = conv(32, size, 32, padding=size // 2)(y if other_use == "as_the_source" else x, y)
        return conv(32, 1, 32)(y, first if other_use == "afterwards" else None)

    x = sample((1, 23, 22, 32))
    plan, run = compiled(block, x, None)
    assert ("Winograd" in plan.steps[1].kernel.name) == (size == 3)
    assert plan.arena_bytes // x.nbytes == (2 if other_use else 1)
    with mock.patch.object(builder, "_pass_on_memory", lambda *_: {}):
        expected = compiled(block, x, None)[1]()
    assert_identical(assert_same_on_any_threads(run), expected)
