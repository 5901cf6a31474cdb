"""Transposed convolution, and convolution and pooling in one dimension."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import assert_close, assert_identical, assert_same_on_any_threads, neural, sample
from support.windows import nchw, pairs

import acl


@st.composite
def transposed_cases(draw):
    stride, dilation, kernel = draw(pairs(1, 4)), draw(st.just((1, 1)) | pairs(1, 3)), draw(pairs(1, 6))
    groups, depth, outputs = (
        draw(st.integers(1, 3)),
        draw(st.sampled_from([1, 5])),
        draw(st.sampled_from([1, 3, 17])),
    )
    dtype = draw(st.sampled_from([np.float32, np.float16]))
    options = {
        "stride": stride,
        "dilation": dilation,
        "groups": groups,
        "padding": (draw(pairs(0, 4)), draw(pairs(0, 4))),
        "output_padding": tuple(
            draw(st.integers(0, max(steps) - 1)) for steps in zip(stride, dilation, strict=True)
        ),
    }
    x, weights = (
        sample((2, *draw(pairs(1, 7)), groups * depth), dtype),
        sample((groups * depth, *kernel, outputs), dtype, 1),
    )
    padding = options["padding"]
    whole = neural.conv_transpose2d(x, weights, **options | {"padding": ((0, 0), (0, 0))})
    assume(all(size > sum(pads) for size, pads in zip(whole.shape[1:3], padding, strict=True)))
    return x, weights, sample(groups * outputs, dtype, 2), options


@given(transposed_cases())
def test_transposed_convolution_matches_its_definition(case):
    x, weights, bias, options = case
    exact = neural.conv_transpose2d(x, weights, **options)
    assert_close(acl.conv_transpose2d(x, weights, **options), exact)
    y = acl.conv_transpose2d(nchw(x[0]), nchw(weights), bias, activation="relu", layout="NCHW", **options)
    assert_close(y, nchw(np.maximum(exact[0] + bias, 0)))


@pytest.mark.parametrize("kernel", [1, 2, 3, 4, 7])
def test_same_padding_multiplies_the_size_by_the_stride(kernel):
    x, weights = sample((1, 3, 4, 2)), sample((2, kernel, kernel, 3))
    before = max(0, kernel - 2) // 2
    whole = neural.conv_transpose2d(
        x, weights, stride=(2, 2), padding=((0, 0), (0, 0)), output_padding=(1, 1)
    )
    y = assert_same_on_any_threads(lambda: acl.conv_transpose2d(x, weights, stride=2, padding="same"))
    assert_close(y, whole[:, before : before + 6, before : before + 8])


@pytest.mark.parametrize("stride", [(2, 2), (1, 1), (3, 2), (1, 4)])
@pytest.mark.parametrize("height", [1, 2, 3])
def test_upsampling_writes_planes(stride, height, strided):
    x, weights, bias = sample((2, 3, 5, 4)), sample((4, height, stride[1], 17)), sample(17)
    exact = nchw(neural.conv_transpose2d(x, weights, stride=stride, padding=((0, 0), (0, 0))) + bias)
    out = strided(np.zeros(exact.shape, np.float32))
    acl.conv_transpose2d(nchw(x), nchw(weights), bias, stride=stride, layout="NCHW", out=out)
    assert_close(out, exact)


def test_transposed_convolution_takes_any_strides(strided):
    x, weights, bias = sample((2, 3, 4, 5)), sample((5, 3, 3, 4)), sample(4)
    exact = neural.conv_transpose2d(x, weights, stride=(2, 2), padding=((1, 1), (1, 1))) + bias
    out = strided(np.zeros(exact.shape, np.float32))
    acl.conv_transpose2d(strided(x), strided(weights), strided(bias), stride=2, padding=1, out=out)
    assert_close(out, exact)


def test_transposed_convolution_of_no_images():
    assert acl.conv_transpose2d(sample((0, 3, 3, 2)), sample((2, 2, 2, 5)), stride=2).shape == (0, 6, 6, 5)


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ((3, 2, 2, 4), {}, r"\(1, 4, 4, 2\) has 2 channels.*\(3, 2, 2, 4\)"),
        ((2, 2, 4), {}, "I, H, W, O/groups"),
        ((2, 2, 2, 4), {"groups": 3}, "groups=3 must divide"),
        ((2, 2, 2, 4), {"output_padding": 1}, "output_padding"),
        ((2, 2, 2, 4), {"padding": 3}, "less padding"),
        ((2, 2, 2, 4), {"bias": [1.0]}, "bias"),
    ],
)
def test_transposed_convolution_names_what_is_wrong(weights, options, message):
    with pytest.raises(ValueError, match=f"conv_transpose2d.*{message}"):
        acl.conv_transpose2d(sample((1, 4, 4, 2)), sample(weights), **options)


def test_the_divisor_of_a_pool_in_ceil_mode():
    x, options = [[1.0], [2.0], [3.0], [4.0]], {"stride": 2, "padding": 1, "ceil_mode": True}
    assert_identical(acl.avg_pool1d(x, 3, **options), np.float32([[1], [3], [2]]))
    assert_identical(acl.avg_pool1d(x, 3, count_include_pad=False, **options), np.float32([[1.5], [3], [4]]))


def test_padding_before_makes_a_causal_convolution():
    y = acl.conv1d([[1.0, 2.0, 3.0]], [[[10.0, 1.0]]], padding=(1, 0), layout="NCL")
    assert_identical(y, np.float32([[1, 12, 23]]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: acl.conv1d(x, sample((4, 3, 5))), r"conv1d.*\(1, 8, 2\) has 2 channels.*\(4, 3, 5\)"),
        (lambda x: acl.conv1d(x, sample((4, 2))), "conv1d.*O, K, I/groups"),
        (lambda x: acl.max_pool1d(x, 9), "max_pool1d.*does not fit"),
        (lambda x: acl.avg_pool1d(x, 2, layout="NHWC"), "avg_pool1d.*'NLC', 'NCL'"),
        (lambda x: acl.l2_pool1d(x[None], 2), "l2_pool1d.*sequences"),
    ],
)
def test_sequence_functions_name_what_is_wrong(call, message):
    with pytest.raises(ValueError, match=message):
        call(sample((1, 8, 2)))
