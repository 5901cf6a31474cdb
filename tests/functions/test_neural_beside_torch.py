"""Random shapes, strides, types and arguments, beside PyTorch in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import STRIDES, assert_close, sample

import acl

torch = pytest.importorskip("torch")
F = torch.nn.functional

types = st.sampled_from([np.float32, np.float16])
sizes = st.integers(1, 9) | st.sampled_from([16, 37])


def wide(*arrays):
    return [
        None if x is None else torch.tensor(np.array(x, bool if x.dtype == bool else np.float64))
        for x in arrays
    ]


def array(data, shape, dtype, optional=False):
    if optional and data.draw(st.booleans()):
        return None
    x = sample(tuple(shape), dtype, data.draw(st.integers(0, 99)))
    return STRIDES[data.draw(st.sampled_from(list(STRIDES)))](x)


def check(data, exact, function, *arguments, **options):
    """Also into an `out` with other strides."""
    y = function(*arguments, **options)
    assert y.flags.c_contiguous
    assert y.dtype == arguments[0].dtype
    assert_close(y, exact)
    out = array(data, y.shape, y.dtype)
    assert function(*arguments, out=out, **options) is out
    assert_close(out, exact)


@given(st.data(), st.lists(sizes, min_size=1, max_size=4), types)
def test_along_an_axis(data, shape, dtype):
    x, axis = array(data, shape, dtype), data.draw(st.integers(-len(shape), len(shape) - 1))
    check(data, F.softmax(*wide(x), axis), acl.softmax, x, axis)
    check(data, F.log_softmax(*wide(x), axis), acl.log_softmax, x, axis)
    check(data, F.normalize(*wide(x), dim=axis), acl.l2_normalize, x, axis)
    weight, bias = (array(data, shape[axis:], dtype, optional=True) for _ in range(2))
    exact = F.layer_norm(*wide(x), shape[axis:], *wide(weight, bias), 0.01)
    check(data, exact, acl.layer_norm, x, weight, bias, axis=axis, eps=0.01)
    exact = F.rms_norm(*wide(x), shape[axis:], *wide(weight), 2**-23)
    check(data, exact, acl.rms_norm, x, weight, axis=axis)


@given(st.data(), st.lists(st.integers(2, 7), min_size=1, max_size=3), sizes, types, st.booleans())
def test_by_channel(data, pixels, members, dtype, channels_last):
    groups = data.draw(st.integers(1, 3))
    channels, axis = groups * members, -1 if channels_last else 1
    layout = (["NCL", "NLC"] if len(pixels) == 1 else ["NCHW", "NHWC"])[channels_last]
    x = array(data, (2, *pixels, channels) if channels_last else (2, channels, *pixels), dtype)
    weight, bias = (array(data, [channels], dtype, optional=True) for _ in range(2))
    mean, variance = array(data, [channels], dtype), np.abs(array(data, [channels], dtype))
    first, affine = wide(x)[0].movedim(axis, 1).contiguous(), wide(weight, bias)
    size, response = (
        data.draw(st.integers(1, 6)),
        {"alpha": 0.3, "beta": data.draw(st.sampled_from([0.75, 1.2])), "k": 2},
    )
    for exact, function, arguments, options in (
        (
            F.batch_norm(first, *wide(mean, variance), *affine),
            acl.batch_norm,
            (mean, variance, weight, bias),
            {},
        ),
        (F.group_norm(first, groups, *affine), acl.group_norm, (groups, weight, bias), {}),
        (F.instance_norm(first, None, None, *affine), acl.instance_norm, (weight, bias), {}),
        (F.local_response_norm(first, size, **response), acl.local_response_norm, (size,), response),
    ):
        check(data, exact.movedim(1, axis), function, x, *arguments, layout=layout, **options)


@given(st.data(), st.tuples(sizes, sizes, sizes, sizes), types)
def test_attention(data, lengths, dtype):
    queries, keys, depth, value_depth = lengths
    images, shared, group = (data.draw(st.integers(1, 3)) for _ in range(3))
    query = array(data, (images, shared * group, queries, depth), dtype)
    key, value = (
        array(data, (data.draw(st.sampled_from([1, images])), shared, keys, n), dtype)
        for n in (depth, value_depth)
    )
    shape = [data.draw(st.sampled_from([1, n])) for n in (*query.shape[:3], keys)][
        data.draw(st.integers(0, 2)) :
    ]
    mask = array(data, shape, data.draw(st.sampled_from([bool, dtype])), optional=True)
    options = {
        "is_causal": mask is None and data.draw(st.booleans()),
        "scale": data.draw(st.sampled_from([None, 0.4])),
        "enable_gqa": group > 1,
    }
    exact = F.scaled_dot_product_attention(*wide(query, key, value, mask), **options)
    check(data, exact, acl.scaled_dot_product_attention, query, key, value, mask, **options)


def drawn(data, **ranges):
    return {name: data.draw(st.integers(*limits)) for name, limits in ranges.items()}


@given(st.data(), sizes, types)
def test_transposed_convolution(data, outputs, dtype):
    options = drawn(data, stride=(1, 4), padding=(0, 2), dilation=(1, 2), groups=(1, 2))
    options["output_padding"] = data.draw(st.integers(0, options["stride"] - 1))
    x, bias = (
        array(data, (2, 4, 5, 6), dtype),
        array(data, [outputs * options["groups"]], dtype, optional=True),
    )
    weights = array(data, (4, outputs, *drawn(data, height=(1, 5), width=(1, 5)).values()), dtype)
    exact = F.conv_transpose2d(*wide(x, weights, bias), **options)
    check(data, exact, acl.conv_transpose2d, x, weights, bias, layout="NCHW", **options)
    layer = acl.ops.ConvTranspose2d(np.moveaxis(weights, 1, -1), bias, **options)
    check(data, exact.movedim(1, -1), layer, np.moveaxis(x, 1, -1))


@given(st.data(), st.integers(9, 70), st.integers(1, 5), types)
def test_sequences(data, length, size, dtype):
    x = array(data, (2, 6, length), dtype)
    step = drawn(data, stride=(1, 3), padding=(0, size // 2))
    dilation, groups, ceil_mode = drawn(data, dilation=(1, 2), groups=(1, 3), ceil_mode=(0, 1)).values()
    weights, bias = array(data, (12, 6 // groups, size), dtype), array(data, [12], dtype, optional=True)
    exact = F.conv1d(*wide(x, weights, bias), dilation=dilation, groups=groups, **step)
    check(data, exact, acl.conv1d, x, weights, bias, dilation=dilation, groups=groups, layout="NCL", **step)
    check(
        data,
        exact[0].T,
        acl.conv1d,
        x[0].T,
        weights.swapaxes(1, 2),
        bias,
        dilation=dilation,
        groups=groups,
        **step,
    )
    step["ceil_mode"] = bool(ceil_mode)
    for name, options in (
        ("max_pool1d", {"dilation": dilation}),
        ("avg_pool1d", {"count_include_pad": groups > 1}),
    ):
        exact = getattr(F, name)(*wide(x), size, **step, **options)
        check(data, exact, getattr(acl, name), x, size, layout="NCL", **step, **options)
        check(data, exact.mT, getattr(acl, name), x.swapaxes(1, 2), size, **step, **options)
    check(data, F.lp_pool1d(*wide(x), 2, size), acl.l2_pool1d, x, size, layout="NCL")


@given(st.data(), st.tuples(sizes, sizes, sizes), st.tuples(sizes, sizes), types)
def test_resize(data, shape, size, dtype):
    method = data.draw(st.sampled_from(["bilinear", "bicubic"]))
    antialias, align_corners = data.draw(st.sampled_from([(False, False), (True, False), (False, True)]))
    x = array(data, (2, *shape), dtype)
    exact = F.interpolate(*wide(x), size, mode=method, antialias=antialias, align_corners=align_corners)
    options = {
        "method": method,
        "antialias": antialias,
        "sampling": "align_corners" if align_corners else "center",
    }
    check(data, exact, acl.resize, x, size, layout="NCHW", **options)
    check(data, exact.movedim(1, -1), acl.resize, np.moveaxis(x, 1, -1), size, **options)


@given(st.data(), st.integers(5, 9), st.integers(30, 80), st.integers(1, 5))
def test_pooling_of_contiguous_planes(data, height, width, size):
    x, options = sample((2, 3, height, width)), drawn(data, stride=(1, 3), padding=(0, size // 2))
    options["ceil_mode"], counted = data.draw(st.booleans()), {"count_include_pad": data.draw(st.booleans())}
    check(data, F.max_pool2d(*wide(x), size, **options), acl.max_pool2d, x, size, layout="NCHW", **options)
    options |= counted
    check(data, F.avg_pool2d(*wide(x), size, **options), acl.avg_pool2d, x, size, layout="NCHW", **options)
    for each in x, x[0].astype(np.float16):
        check(data, F.adaptive_avg_pool2d(*wide(each), 1), acl.global_avg_pool2d, each, layout="NCHW")
        check(data, F.adaptive_max_pool2d(*wide(each), 1), acl.global_max_pool2d, each, layout="NCHW")
