"""Known faults, empty and awkward arrays, and bad input, for normalisation, attention and vision."""

import tracemalloc

import numpy as np
import pytest
from support import assert_close, assert_identical, neural, sample

import acl
from acl.ops.product import attention
from acl.ops.reduction import channels
from acl.ops.tracing import TracedCall
from acl.runtime._call import Role

attend = acl.scaled_dot_product_attention
ones = np.ones(3, np.float32)
# Each takes (..., height, width, 3) and keeps that shape.
SHAPE_KEEPING = {
    "softmax": acl.softmax,
    "log_softmax": lambda x, **out: acl.log_softmax(x, -2, **out),
    "layer_norm": lambda x, **out: acl.layer_norm(x, axis=-2, **out),
    "rms_norm": acl.rms_norm,
    "l2_normalize": lambda x, **out: acl.l2_normalize(x, -2, **out),
    "batch_norm": lambda x, **out: acl.batch_norm(x, ones, ones, **out),
    "group_norm": lambda x, **out: acl.group_norm(x, 1, **out),
    "instance_norm": acl.instance_norm,
    "local_response_norm": lambda x, **out: acl.local_response_norm(x, 3, **out),
    "normalize": lambda x, **out: acl.normalize(x, ones, 2, **out),
    "attention": lambda x, **out: attend(x, x, x, **out),
}
each_function = pytest.mark.parametrize("function", SHAPE_KEEPING.values(), ids=list(SHAPE_KEEPING))


def traced(lower, count):
    """A lowering with options that only networks reach, as a function of arrays."""
    return TracedCall("lowering", lower, {f"x{i}": Role.TENSOR for i in range(count)}, count, set())


@each_function
@pytest.mark.parametrize("shape", [(0, 4, 5, 3), (2, 0, 5, 3), (2, 4, 0, 3)])
def test_empty_arrays(function, shape):
    assert function(sample(shape)).shape == shape


@each_function
def test_in_place_lists_and_broadcasts(function):
    x = sample((2, 4, 5, 3))
    expected = function(x)
    assert_identical(function(x.tolist()), expected)
    assert_close(function(x[0]), expected[0])
    repeated = np.broadcast_to(x[:, :1], x.shape)
    assert_close(function(repeated), function(repeated.copy()))
    assert_identical(function(x, out=x), expected)


@each_function
def test_other_types_are_refused(function):
    with pytest.raises(TypeError, match=r"float32.*not float64.*astype"):
        function(np.zeros((2, 4, 5, 3)))


@each_function
def test_nan_never_vanishes(function, isa):
    x = sample((2, 4, 5, 3))
    x[0, 1, 2, 0] = np.nan
    y = function(x)
    assert np.isnan(y[0, 1, 2, 0])
    assert np.isfinite(y[1]).all()


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 1, 1)])
def test_softmax_counts_axes_as_numpy_does(shape):
    y = acl.softmax(np.float32([[4, 5, 8], [2, 9, 15]]).reshape(shape), 1)
    np.testing.assert_allclose(y[0].ravel(), [0.0171478, 0.0466126, 0.9362396], atol=1e-7)


def test_softmax_of_one_number():
    assert_identical(acl.softmax(np.float32(3)), np.array(1, np.float32))


def test_long_sums_do_not_drift(isa):
    x = sample((1 << 20, 2)) / 10 + np.float32([0, 300])
    assert_close(acl.softmax(x, 0), neural.softmax(x, 0), 2e-6)
    assert_close(acl.softmax(x.T.copy()), neural.softmax(x.T), 2e-6)
    assert_close(acl.layer_norm(x.T), neural.standardized(x.T), 2e-6)
    assert_close(acl.instance_norm(x, layout="NLC"), neural.standardized(x, 0), 2e-6)
    assert_close(acl.l2_normalize(x, 0), x / np.linalg.norm(x.astype(np.float64), axis=0), 2e-6)


def test_an_outlier_at_the_start_costs_no_precision(isa):
    x = sample((1, 64, 64, 8)) + 50
    x[0, 0, 0] = 1e4
    assert_close(acl.instance_norm(x), neural.group_norm(x, 8), 2e-6)


def test_a_channels_last_view_is_read_in_place():
    x = sample((1, 6, 7, 16)).transpose(0, 3, 1, 2)
    for run in lambda: acl.group_norm(x, 4, layout="NCHW"), lambda: acl.softmax(x, 1):
        with acl.profile() as profile:
            run()
        assert not any("Copy" in entry.name for entry in profile.measurements[:-1])


def test_an_even_response_window_can_lean_either_way():
    x = sample((2, 7, 3, 3))
    forward = traced(lambda x: channels.local_response_norm(x, 4, 0.5, 0.75, 1, leans_back=False), 1)(x)
    assert_close(forward, acl.local_response_norm(x[:, ::-1], 4, alpha=0.5, layout="NCHW")[:, ::-1])


def test_attention_reads_and_writes_tokens_first_in_one_kernel():
    query, key, value = sample((2, 19, 3, 4, 8)).transpose(2, 0, 3, 1, 4)
    out = np.empty((2, 19, 4, 8), np.float32).swapaxes(1, 2)
    with acl.profile() as profile:
        attend(query, key, value, out=out)
    assert len(profile.measurements) == 1
    assert_close(out, neural.attention(query, key, value))


def test_attention_never_stores_the_scores_or_a_broadcast_mask():
    x, mask = sample((2000, 4)), sample(4000, bool)[::2]
    tracemalloc.start()
    try:
        attend(x, x, x, mask)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2000 * 2000 / 4


@pytest.mark.parametrize("options", [{"past": 5}, {"past": -3}, {"past": 5, "softcap": 0.7}])
@pytest.mark.parametrize("queries", [2, 9])
def test_attention_options_of_networks(options, queries):
    query, (key, value) = sample((2, 3, queries, 5)), sample((2, 2, 3, 14, 5), seed=1)
    run = traced(lambda *x: attention.attention(*x, is_causal=True, tokens_first=True, **options), 3)
    assert_close(run(query, key, value), neural.attention(query, key, value, is_causal=True, **options))


@pytest.mark.parametrize("queries", [1, 9])
def test_attention_without_keys_or_depth(queries):
    assert_identical(
        attend(sample((queries, 4)), sample((0, 4)), sample((0, 3))), np.zeros((queries, 3), np.float32)
    )
    value = sample((5, 3))
    assert_close(attend(sample((queries, 0)), sample((5, 0)), value), np.tile(value.mean(0), (queries, 1)))


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float16])
def test_normalize_takes_any_strides(strided, layout, dtype):
    x, mean, std = sample((2, 5, 7, 3), dtype), [0.485, 0.456, 0.406], np.array([0.229, 0.224, 0.225])
    exact = (x / (255 if dtype == np.uint8 else 1) - mean) / std
    exact = exact if layout == "NHWC" else np.moveaxis(exact, -1, 1)
    out = strided(np.zeros(exact.shape, np.float32))
    assert_close(acl.normalize(strided(x), mean, std, layout=layout, out=out), exact)
    assert_close(acl.normalize(strided(x[0]), mean, std, layout=layout), exact[0])
    assert_close(acl.normalize(x, 127.5, 127.5, scale=1), x.astype(np.float64) / 127.5 - 1)


@pytest.mark.parametrize("method", ["nearest", "bilinear", "bicubic", "area"])
def test_resize_takes_any_strides_and_layout(strided, method):
    x = sample((2, 9, 21, 3), np.uint8)
    expected = acl.resize(x, (5, 30), method=method)
    assert_identical(acl.resize(strided(x), (5, 30), method=method, out=strided(expected * 0)), expected)
    planes = acl.resize(strided(np.moveaxis(x, -1, 1)), (5, 30), method=method, layout="NCHW")
    assert np.abs(np.moveaxis(planes, 1, -1).astype(int) - expected).max() <= 1
    assert (
        np.abs(
            acl.resize(strided(x[0, ..., 0]), (5, 30), method=method).astype(int) - expected[0, ..., 0]
        ).max()
        <= 1
    )
    assert_identical(acl.resize(x, (9, 21), method=method), x)
    assert acl.resize(x[:0], (5, 30), method=method).shape == (0, 5, 30, 3)
    assert acl.resize(x[..., :0], (5, 30), method=method).shape == (2, 5, 30, 0)


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (900, 2)])
def test_a_flat_image_stays_flat(isa, size):
    for level in 0, 1, 255:
        for options in {"method": "area"}, {"method": "bicubic"}, {"method": "bicubic", "antialias": True}:
            assert (acl.resize(np.full((600, 500), level, np.uint8), size, **options) == level).all()


def test_suppression_of_nothing_and_of_nan():
    assert_identical(acl.non_max_suppression([], [], 0.5), np.zeros(0, np.int64))
    boxes = [[0, 0, 2, 2], [0, 0, 2, np.nan], [0, 0, 2, 2.1], [5, 5, 6, 6]]
    assert acl.non_max_suppression(boxes, [1, 3, 2, np.nan], 0.5).tolist() == [3, 1, 2]
    assert acl.non_max_suppression(boxes, [1, 3, 2, np.nan], 0.5, score_threshold=0).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: acl.softmax(x, 4), "softmax.*axis 4"),
        (lambda x: acl.layer_norm(x, sample(5)), r"layer_norm: weight of shape \(5,\).*\(3,\)"),
        (lambda x: acl.layer_norm(x, eps=-1), "layer_norm: eps"),
        (lambda x: acl.batch_norm(x, ones, ones, layout="NCHW"), "batch_norm.*4 channels.*layout"),
        (lambda x: acl.group_norm(x, 2), "group_norm: num_groups=2 must divide the 3"),
        (lambda x: acl.group_norm(x, 1, layout="NLC"), "group_norm.*does not fit"),
        (lambda x: acl.instance_norm(x[0, 0]), "instance_norm: shape"),
        (lambda x: acl.local_response_norm(x, 0), "local_response_norm: size"),
        (lambda x: attend(x, x[..., :2], x), r"attention: query \(2, 4, 5, 3\), key \(2, 4, 5, 2\)"),
        (lambda x: attend(x, x[:, :2], x[:, :2]), "attention.*enable_gqa=True"),
        (lambda x: attend(x, x[:, :3], x[:, :3], enable_gqa=True), "attention.*must divide"),
        (lambda x: attend(x, x, x, sample((5, 4))), "attention.*attn_mask"),
        (lambda x: acl.normalize(x, [1, 2]), "normalize.*mean must be one number or 3"),
        (lambda x: acl.normalize(x, scale=0), "normalize: scale"),
        (lambda x: acl.resize(x, (0, 3)), "resize: size"),
        (lambda x: acl.resize(x[:, :0], (2, 3)), "resize: sides"),
        (lambda x: acl.resize(x, (2, 3), method="linear"), "resize: method.*bilinear"),
        (lambda x: acl.non_max_suppression(x[0, 0], ones, 0.5), r"non_max_suppression.*\(N, 4\)"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(sample((2, 4, 5, 3)))


@pytest.mark.parametrize("mask", [np.ones((5, 5), np.int64), [1, 1, 1, 0, 0]])
def test_an_integer_mask_is_refused(mask):
    x = sample((5, 3))
    with pytest.raises(TypeError, match=r"attn_mask.astype\(bool\)"):
        attend(x, x, x, mask)


@pytest.mark.parametrize("function", [acl.layer_norm, acl.rms_norm])
@pytest.mark.parametrize("normalized_shape", [6, (6,), [4, 6]])
def test_pytorchs_normalized_shape_is_not_taken_for_a_weight(function, normalized_shape):
    with pytest.raises(ValueError, match="no normalized_shape"):
        function(sample((4, 6)), normalized_shape)
    assert_identical(function(sample((4, 6)), [1] * 6), function(sample((4, 6))))


@pytest.mark.parametrize("call", [lambda x: acl.silu(x, False), lambda x: acl.elu(x, 1.0, False)])
def test_pytorchs_inplace_is_not_taken_for_a_factor(call):
    with pytest.raises(TypeError, match="positional"):
        call(sample(4))


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_normalize_takes_a_grey_image(layout):
    grey = sample((5, 19), np.uint8)
    assert_close(acl.normalize(grey, 0.5, 0.25, layout=layout), (grey / 255 - 0.5) / 0.25)


def test_resize_takes_one_reversed_channel():
    x = sample((4, 5, 1))
    assert_identical(acl.resize(x[..., ::-1], (3, 3)), acl.resize(x, (3, 3)))


@pytest.mark.parametrize("width", [2, 3, 7, 8, 15, 16])
@pytest.mark.parametrize("axis", [1, 2])
def test_many_short_rows(width, axis, isa):
    x = sample((2, 41, width))
    x[0, 3, 1], x[1, 5, 0] = np.nan, -np.inf
    terms = np.exp(x.astype(np.float64))
    exact = terms / terms.sum(axis, keepdims=True)
    assert_close(acl.softmax(x, axis), exact)
    assert_close(np.exp(acl.log_softmax(x, axis)), exact)
    assert_close(acl.l2_normalize(x[0], axis - 1), x[0] / np.linalg.norm(x[0], axis=axis - 1, keepdims=True))
