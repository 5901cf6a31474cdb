"""Movement beside NumPy, over seeded shapes, strides, types and arguments."""

import numpy as np
import pytest
from support import STRIDES, assert_identical, assert_same_on_any_threads, guarded, sample

import acl
from acl.core import dtypes


def restrided(rng, x):
    return STRIDES[rng.choice(list(STRIDES))](x) if x.size else x


def any_array(rng, shape, dtype=None):
    return restrided(rng, sample(shape, dtype or dtypes.ALL[rng.integers(len(dtypes.ALL))], rng))


def resized(shape, axis, size):
    return (*shape[:axis], int(size), *shape[axis + 1 :])


def any_indices(rng, shape, length):
    dtype = np.dtype(rng.choice(["i8", "i4", "i1", "u2", "u8"]))
    return restrided(rng, np.asarray(rng.integers(-length * (dtype.kind == "i"), length, shape, dtype)))


def calls(rng, x, axis):
    """(function, arguments, options, expected)"""
    parts = [x, any_array(rng, resized(x.shape, axis, rng.integers(4))), x]
    yield acl.concat, [parts], {"axis": axis}, np.concatenate(parts, axis)
    yield acl.concat, [parts], {"axis": None}, np.concatenate(parts, None)
    parts = [x, any_array(rng, x.shape)]
    yield acl.stack, [parts], {"axis": -1 - axis}, np.stack(parts, -1 - axis)
    yield acl.flip, [x], {"axis": axis}, np.flip(x, axis)
    yield acl.flip, [x], {}, np.flip(x)
    counts = rng.integers(0 if rng.random() < 0.1 else 1, 4, rng.integers(0, 5)).tolist()
    yield acl.tile, [x, counts], {}, np.tile(x, counts)
    order = rng.permutation(x.ndim).tolist()
    yield acl.permute_dims, [x, order], {}, x.transpose(order)
    yield acl.reshape, [x, x.shape[::-1]], {}, x.reshape(x.shape[::-1])
    start, stop = (
        [rng.choice([None, -(2**63), 2**63, *range(-7, 8)]) for _ in range(axis + 1)] for _ in "ab"
    )
    step = rng.choice([1, 2, 3, -1, -2], axis + 1).tolist()
    yield acl.strided_slice, [x, start, stop, step], {}, x[tuple(map(slice, start, stop, step))]
    yield acl.strided_slice, [x, 1, None], {"axes": -1}, x[..., 1:]
    yield acl.full, [(2, *x.shape), x], {}, np.full((2, *x.shape), x)
    if x.ndim > 1:
        k = int(rng.integers(-8, 9))
        yield acl.tril, [x], {"k": k}, np.tril(x, k)
        yield acl.triu, [x], {"k": k}, np.triu(x, k)
    if x.size:
        picks = any_indices(rng, rng.integers(0, 4, rng.integers(3)), x.shape[axis])
        yield acl.take, [x, picks], {"axis": axis}, np.take(x, picks.astype(int), axis)
        yield acl.take, [x, picks], {}, np.take(x, picks.astype(int))
        shape = resized([rng.choice([1, size, size]) for size in x.shape], axis, rng.integers(5))
        each = any_indices(rng, shape, x.shape[axis])
        taken = np.take_along_axis(x, each.astype(int), axis)
        yield acl.take_along_axis, [x, each], {"axis": axis}, taken
        updates, scattered = any_array(rng, taken.shape, x.dtype), x.copy()
        np.put_along_axis(scattered, each.astype(int, "C"), updates.copy(), axis)
        yield acl.scatter, [x, each, updates], {"axis": axis}, scattered


@pytest.mark.parametrize("seed", range(4))
def test_beside_numpy(seed, rng):
    for _ in range(30):
        x = any_array(rng, rng.choice([0, 1, 2, 3, 4, 9], rng.integers(1, 5), p=[0.03, 0.17, *[0.2] * 4]))
        for function, arguments, options, expected in calls(rng, x, int(rng.integers(x.ndim))):
            out = restrided(rng, np.zeros_like(expected)) if rng.random() < 0.5 else None
            actual = function(*arguments, **options, out=out)
            assert_identical(actual, expected)
            assert actual is out or (actual.flags.c_contiguous and not np.shares_memory(actual, x))


@pytest.mark.parametrize("sections", [1, 3, [], [2, 2, 5], [4, 1], [-2, 99]])
def test_split(sections, strided):
    x = strided(sample((2, 6, 3)))
    for actual, expected in zip(acl.split(x, sections, 1), np.split(x, sections, 1), strict=True):
        assert_identical(actual, expected)
        assert not np.shares_memory(actual, x)


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
@pytest.mark.parametrize("reduction", ["add", "multiply", "min", "max"])
def test_scatter_reductions(dtype, reduction, rng):
    x, updates = (rng.integers(-2, 3, (n, 3)).astype(dtype) for n in (4, 7))
    indices, expected = rng.integers(-4, 4, (7, 3)), x.copy()
    combine = getattr(np, {"min": "minimum", "max": "maximum"}.get(reduction, reduction))
    combine.at(expected, (indices, np.arange(3)), updates)
    np.testing.assert_array_equal(
        acl.scatter(x, indices, updates, 0, reduction=reduction), expected, strict=True
    )


@pytest.mark.parametrize("reduction", [None, "add"])
@pytest.mark.parametrize("axis", [0, 1])
def test_colliding_updates_do_not_depend_on_threads(reduction, axis, rng):
    x, indices = sample((300, 300)), rng.integers(0, 5, (300, 300))
    assert_same_on_any_threads(lambda: acl.scatter(x, indices, x, axis, reduction=reduction))


@pytest.mark.parametrize("bad", [np.array([0, 3]), np.array([-4, 0]), np.array([0, 2**64 - 1], np.uint64)])
def test_a_refused_index_writes_nothing(bad):
    x, out = sample(3), np.zeros(3, np.float32)
    for call in (
        lambda: acl.take(x, bad, out=out[:2]),
        lambda: acl.take_along_axis(x, bad, out=out[:2]),
        lambda: acl.scatter(x, bad, 1.0, out=out),
        lambda: acl.take(np.zeros((3, 0)), bad, 0),
    ):
        with pytest.raises(ValueError, match="out of range for an axis of size 3"):
            call()
        assert not out.any()


def test_lists_and_numbers():
    assert_identical(acl.take([1.5, 2.5], []), np.zeros(0))
    assert_identical(acl.take([1.5, 2.5], -1), np.array(2.5))
    assert_identical(acl.scatter(np.zeros(3, np.int8), [2], 7), np.array([0, 0, 7], np.int8))
    assert_identical(acl.stack([1, 2.5]), np.array([1, 2.5]))
    assert_identical(acl.stack([np.float32(1), 300]), np.stack([np.float32(1), 300]))
    assert_identical(acl.concat([[1], [2, 3]]), np.array([1, 2, 3]))


@pytest.mark.parametrize(
    "arguments",
    [(3, 1), ((2, 3), 1.5), ((), True), (0, 1), (2, 7, "f2"), (2, 2.9, "i4"), (2, 2**63), ((2, 2), [1, 2])],
)
def test_full(arguments):
    assert_identical(acl.full(*arguments), np.full(*arguments))


@pytest.mark.parametrize(
    "arguments",
    [
        (5,),
        (0,),
        (-3,),
        (2, 11, 3),
        (11, 2, -4),
        (1, 2, 0.1),
        (3.5,),
        (2**62, 2**62 + 3),
        (0, 256, 1, "u1"),
        (0, 5, 0.5, "f2"),
        (-3, 3, 0.5, "i4"),
    ],
)
def test_arange(arguments):
    assert_identical(acl.arange(*arguments), np.arange(*arguments))


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("block", [1, 2, 3])
def test_blocks_and_shuffles(mode, layout, block, strided):
    def arranged(x):
        return x if layout == "NHWC" else np.moveaxis(x, -1, -3)

    deep, wide = sample((2, 3, 9, 4 * block**2)), np.empty((2, 3 * block, 9 * block, 4), np.float32)
    for y, x, c in np.ndindex(block, block, 4):
        place = y * block + x
        wide[:, y::block, x::block, c] = deep[..., place * 4 + c if mode == "DCR" else c * block**2 + place]
    assert_identical(
        acl.depth_to_space(strided(arranged(deep)), block, mode=mode, layout=layout), arranged(wide)
    )
    assert_identical(
        acl.space_to_depth(strided(arranged(wide[0])), block, mode=mode, layout=layout), arranged(deep[0])
    )
    order = np.arange(deep.shape[-1]).reshape(block, -1).T.ravel()
    assert_identical(
        acl.channel_shuffle(strided(arranged(deep)), block, layout=layout), arranged(deep[..., order])
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: acl.concat([]), ValueError, "at least one"),
        (lambda x: acl.concat([x, x.T]), ValueError, r"\(2, 3\) and \(3, 2\)"),
        (lambda x: acl.stack([x, x[0]]), ValueError, "one shape"),
        (lambda x: acl.split(x, 2, 1), ValueError, "no 2 equal parts"),
        (lambda x: acl.strided_slice(x, 0, 1, 0), ValueError, "no step may be 0"),
        (lambda x: acl.strided_slice(x, [0, 0], [1]), ValueError, "for each of axes"),
        (lambda x: acl.tile(x, -1), ValueError, "at least 0"),
        (lambda x: acl.take(x, [0.5]), TypeError, "indices"),
        (lambda x: acl.take(x[:0], [0], 0), IndexError, "no elements"),
        (lambda x: acl.take_along_axis(x, [0]), ValueError, "as many axes"),
        (lambda x: acl.scatter(x, [[0]] * 3, 1.0), ValueError, "broadcast"),
        (lambda x: acl.scatter(x[:1], [[0]] * 3, 1.0), ValueError, "broadcast"),
        (lambda x: acl.scatter(x, [[0]], x), ValueError, "broadcast"),
        (lambda x: acl.scatter([1, 2], [0], 0.5), TypeError, "acl.cast"),
        (lambda x: acl.scatter(x, [[0]], 1.0, reduction="mean"), ValueError, "'multiply'"),
        (lambda x: acl.full(2, x), ValueError, "broadcast"),
        (lambda x: acl.full(2, 1, complex), TypeError, "complex"),
        (lambda x: acl.arange(0, 1, 0), ValueError, "nonzero step"),
        (lambda x: acl.arange(np.inf), ValueError, "finite"),
        (lambda x: acl.arange(300, dtype="u1"), ValueError, "do not fit"),
        (lambda x: acl.tril(x[0]), ValueError, "matrix"),
        (lambda x: acl.depth_to_space(x[None], 2), ValueError, "multiple"),
        (lambda x: acl.space_to_depth(x[None], 2), ValueError, "multiples"),
        (lambda x: acl.channel_shuffle(x[None], 2), ValueError, "multiple"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(sample((2, 3)))


def test_full_takes_any_number_of_64_bits_and_no_larger():
    for value in -(2**63), 2**63 - 1, 2**63, 2**64 - 1:
        assert_identical(acl.full(2, value), np.full(2, value))
    for value in -(2**63) - 1, 2**64:
        with pytest.raises(ValueError, match=f"full: {value} does not fit"):
            acl.full(2, value)


def test_an_empty_axis_does_not_split_into_endless_parts():
    assert [part.shape for part in acl.split(np.zeros((0, 2)), 3)] == [(0, 2)] * 3
    with pytest.raises(ValueError, match="too many"):
        acl.split(np.zeros((0, 2)), 2**44)


@pytest.mark.parametrize("shape", [(2, 5, 300), (300, 5), (1, 300), (2, 300, 1)])
def test_triangles_of_long_matrices(shape, rng):
    for k in -(10**18), -301, -299, -297, -100, -4, -1, 0, 1, 4, 100, 297, 299, 301:
        x = any_array(rng, shape)
        assert_identical(acl.tril(x, k), np.tril(x, max(k, -999)))
        assert_identical(acl.triu(x, k), np.triu(x, max(k, -999)))


@pytest.mark.parametrize("width", [1, 2, 3, 5, 8, 9, 16, 17, 33, 64, 65, 128, 129])
def test_rows_of_each_width_move_whole(width, rng):
    x, picks = guarded(sample((3, 6, width), np.uint8)), np.array([5, -6, 2, 2])
    assert_identical(acl.take(x, picks, 1, out=guarded(np.zeros((3, 4, width), np.uint8))), x[:, picks])
    updates, expected = guarded(sample((3, 4, width), np.uint8, rng)), x.copy()
    for position, pick in enumerate(picks):
        expected[:, pick] = updates[:, position]
    assert_identical(acl.scatter(x, picks[None, :, None], updates, 1), expected)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_few_columns_of_many_rows_keep_the_order_of_updates(axis, rng):
    x, updates = (sample((3, 300, 4), np.float32, rng)[..., :3] for _ in "ab")
    each, expected = rng.integers(0, 3, (3, 301, 4))[:, 1:, :3], x.copy()
    assert_identical(acl.take_along_axis(x, each, axis), np.take_along_axis(x, each, axis))
    for place in np.ndindex(x.shape):
        expected[resized(place, axis, each[place])] = updates[place]
    assert_identical(acl.scatter(x, each, updates, axis), expected)


def test_a_bad_index_in_the_last_plane_is_refused_before_anything_is_written():
    x, out = np.ones((3, 3, 5), np.float32), np.zeros((3, 3, 5), np.float32)
    each = np.zeros((3, 4, 6), np.int64)[:, :3, :5]
    each[-1, -1, -1] = 5
    with pytest.raises(IndexError, match="out of range"):
        acl.take_along_axis(x, each, out=out)
    assert not out.any()
