"""Elementwise functions beside NumPy: types, promotion, Python numbers, shapes and strides."""

import itertools
import tracemalloc

import numpy as np
import pytest
from support import STRIDES, assert_identical, assert_same_on_any_threads, assert_ulp, sample, special_values
from support.casts import converted, hard_values

import acl
from acl.core import dtypes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNARY = """floor ceil round trunc negative abs sign square reciprocal sqrt exp log sin cos tanh isnan isinf
logical_not bitwise_invert"""
TESTS = "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor"
BINARY = f"""add subtract multiply divide floor_divide remainder pow minimum maximum {TESTS} bitwise_and
bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"""
ROUNDED = {"exp", "log", "sin", "cos", "tanh", "pow", "floor_divide"}


def assert_as_numpy(name, *arguments):
    try:
        expected = np.asarray(getattr(np, name)(*arguments))
    except (TypeError, OverflowError) as error:
        with pytest.raises(OverflowError if isinstance(error, OverflowError) else TypeError):
            getattr(acl, name)(*arguments)
        return
    actual = getattr(acl, name)(*arguments)
    assert actual.dtype == expected.dtype, [getattr(argument, "dtype", argument) for argument in arguments]
    if name in ROUNDED and expected.dtype.kind == "f":
        assert_ulp(actual, expected, 6)
    else:
        np.testing.assert_array_equal(actual, expected, repr(arguments), strict=True)


def values(dtype):
    return np.concatenate([special_values(dtype), np.array([3, 7, 100]).astype(dtype)])


@pytest.mark.parametrize("name", UNARY.split())
def test_unary_types(name):
    for dtype in dtypes.ALL:
        x = values(dtype)
        if name == "reciprocal" and dtype.kind != "f":
            x = x[x != 0]  # What NumPy gives depends on the CPU.
        if (dtype.kind == "b" and name in ("floor", "ceil", "round", "trunc")) or (
            dtype.kind in "iu" and name in ("floor", "ceil", "trunc")
        ):
            assert_identical(getattr(acl, name)(x), x)
        else:
            assert_as_numpy(name, x)
    # Before 2.1, NumPy rounded integers to floats.
    rounds_to_floats = name in ("floor", "ceil", "trunc") and np.floor(1).dtype.kind == "f"
    for number in (-2.5, [1.5]) if rounds_to_floats else (3, -2.5, [1.5], [[1, 2]]):
        assert_as_numpy(name, number)


@pytest.mark.parametrize("name", BINARY.split())
def test_pairs_of_types(name):
    pairs = list(itertools.product(dtypes.ALL, repeat=2))
    for first, second in pairs if name in ("add", "less") else pairs[len(name) % 5 :: 5]:
        b = values(second)
        assert_as_numpy(
            name, values(first)[:, None], b[b >= 0] if name == "pow" and second.kind == "i" else b
        )


@pytest.mark.parametrize("name", BINARY.split())
def test_python_numbers_are_weak(name):
    for dtype in map(np.dtype, ["?", "u1", "i8", "u8", "f2", "f4"]):
        x = np.array([0, 1, 3, 100]).astype(dtype)
        for number in True, 2, 300, 2.5, 1e300, 2**40, 2**63, 2**70, [1.5], *([] if name == "pow" else [-3]):
            if number in (2**63, 2**70) and name in TESTS.split():  # NumPy refuses some of these.
                assert_identical(getattr(acl, name)(x, number), getattr(np, name)(x, np.float64(number)))
                continue
            assert_as_numpy(name, x, number)
            assert_as_numpy(name, number, x)
    for pair in (3, 2), (3, 2.5), (1.5, True):
        assert_as_numpy(name, *pair)


@pytest.mark.parametrize("name", TESTS.split()[:6])
def test_two_numbers_that_no_type_holds_are_not_compared(name):
    for pair in (2**63, 2**63), (2**70, 2**71), (-(2**70), -(2**70)):
        with pytest.raises(OverflowError, match=f"{name}.*does not fit int64"):
            getattr(acl, name)(*pair)
    assert_as_numpy(name, 2**63, 2**63 - 1)


def test_where_and_clip_promote():
    flags = np.array([True, False, True])
    for first, second in list(itertools.product(dtypes.ALL, repeat=2))[::5]:
        a, b = values(first)[-3:], values(second)[:3]
        assert_as_numpy("where", flags, a, b)
        assert_as_numpy("where", b, a, 2.5)
        assert_as_numpy("clip", a, b, a[::-1])
        assert_as_numpy("clip", a, None, b)
    for bounds in (1, 5), (0.5, None), (5, 1), (np.nan, 1):
        for dtype in dtypes.NUMBERS:
            assert_as_numpy("clip", np.resize(values(dtype), 67), *bounds)
    assert_as_numpy("where", 0.5, 1, 2)
    assert_identical(acl.clip(np.uint8([0, 255]), -5, 300), np.uint8([0, 255]))


@pytest.mark.parametrize("source", dtypes.ALL, ids=str)
def test_cast_between_all_types(source, isa):
    x = hard_values(source)
    for target in dtypes.ALL:
        assert_identical(acl.cast(x, target), converted(x, target))
        assert_identical(acl.cast(x[::-2], target), converted(x[::-2], target))


@pytest.mark.parametrize("name", ["negative", "subtract", "less", "where", "clip"])
def test_any_shapes_and_strides(name, isa, rng):
    def restrided(x):
        return STRIDES[rng.choice(list(STRIDES))](x) if x.size else x

    def operand(shape):
        own = [1 if rng.random() < 0.3 else size for size in shape][rng.integers(len(shape) + 1) // 2 :]
        return restrided(sample(own, rng.choice(["f4", "f4", "f4", "f2", "u1", "i4", "f8"]), rng))

    for _ in range(80):
        shape = rng.choice([0, 1, 2, 3, 7, 32, 49, 130, 700, 2500], rng.integers(5), p=[0.01, *[0.11] * 9])
        while shape.prod() > 40_000:
            shape = shape[1:]
        arrays = [operand(shape) for _ in range({"negative": 1, "where": 3, "clip": 3}.get(name, 2))]
        expected = np.asarray(getattr(np, name)(*arrays))
        out = restrided(np.zeros_like(expected)) if rng.random() < 0.5 else None
        actual = getattr(acl, name)(*arrays, out=out)
        np.testing.assert_array_equal(actual, expected, strict=True)
        assert actual is out or actual.flags.c_contiguous


@pytest.mark.parametrize("other", [(300, 301), (301,), (300, 1), ()])
@pytest.mark.parametrize("name", ["subtract", "pow", "less"])
def test_threads_change_nothing(name, other):
    a, b = abs(sample((300, 301))), sample(other, seed=1)
    assert_same_on_any_threads(lambda: getattr(acl, name)(a, b))


@pytest.mark.parametrize("dtype", ["f4", "f2", "i4", "u1"])
@pytest.mark.parametrize(
    "view", [lambda x: x, np.transpose, np.flipud, lambda x: x[0], lambda x: x[:, :1], lambda x: x[0, 0, ...]]
)
def test_out_may_be_an_input(view, dtype):
    x = sample((70, 70), dtype)
    expected = x - view(x)
    assert_identical(acl.subtract(x, view(x), out=x), expected)


def test_out_leaves_its_gaps_alone():
    buffer, x = np.full((5, 14), 7, np.float32), sample((5, 7))
    acl.add(x, x, out=buffer[:, ::2])
    assert_identical(buffer[:, ::2], x + x)
    assert (buffer[:, 1::2] == 7).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda wide, out: acl.subtract(wide, np.float32([1]), out=out),
        lambda wide, out: acl.exp(wide, out=out),
        lambda wide, out: acl.sum(wide, 0, dtype=np.float32, out=out[0]),
        lambda wide, out: acl.argmax(wide, 1),
        lambda wide, out: acl.any(wide),
    ],
)
def test_a_broadcast_is_never_materialised(call):
    wide, out = np.broadcast_to(sample(2000, np.int16), (2000, 2000)), np.empty((2000, 2000), np.float32)
    tracemalloc.start()
    call(wide, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < wide.size // 4


def test_a_newcomers_calls():
    assert_identical(acl.floor([1.5]), np.array([1.0]))
    image, mean = sample((9, 11, 3), np.uint8), np.float32([123.7, 116.3, 103.5])
    assert_identical(acl.subtract(image, mean), image - mean)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: acl.add(x, x.T), ValueError, r"add: shapes \(2, 3\) and \(3, 2\)"),
        (lambda x: acl.add(x, x, policy="clamp"), ValueError, "'saturate'"),
        (lambda x: acl.exp(x + 1j), TypeError, "exp supports float32"),
        (lambda x: acl.floor(["a"]), TypeError, "floor supports"),
        (lambda x: acl.bitwise_and(x, x), TypeError, "bitwise_and supports"),
        (lambda x: acl.relu(x.astype(int)), TypeError, "astype"),
        (lambda x: acl.prelu(x[0], x), ValueError, "must broadcast"),
        (lambda x: acl.hardtanh(x, 2, 1), ValueError, "lower bound"),
        (lambda x: acl.gelu(x, "erf"), ValueError, "'tanh'"),
        (lambda x: acl.cast(x, complex), TypeError, "cast: dtype must be"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(sample((2, 3)))


@pytest.mark.parametrize("offset", [0, 1, 4, 20])
def test_a_result_too_large_for_the_cache_at_any_address(offset):
    size = (1 << 22) + 5
    a = np.arange(size, dtype=np.float32)
    out = np.zeros(4 * size + offset, np.uint8)[offset:].view(np.float32)
    with acl.use_scheduler(acl.SingleThreadScheduler()):
        assert np.array_equal(acl.subtract(a, a[::-1].copy(), out=out), a - a[::-1])
        assert np.array_equal(acl.subtract(a, 3, out=out), a - 3)


def test_a_number_out_of_range_names_the_operator_after_one_that_fitted():
    assert acl.maximum(np.int8([1]), 127) == 127
    with pytest.raises(ValueError, match="maximum: 128 does not fit int8"):
        acl.maximum(np.int8([1]), 128)


@pytest.mark.parametrize("dtype", dtypes.ALL)
def test_cast_to_and_from_bfloat16(dtype):
    bf16 = pytest.importorskip("ml_dtypes").bfloat16
    x = np.array([0, 1, 3.3, 100.7, 127]).astype(dtype)
    assert_identical(acl.cast(x, bf16).view(np.uint16), x.astype(bf16).view(np.uint16))
    assert_identical(acl.cast(x.astype(bf16), dtype), x.astype(bf16).astype(dtype))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int32, np.uint32])
@pytest.mark.parametrize("name", ["add", "subtract", "multiply"])
def test_saturation_takes_a_number_beyond_the_type(name, dtype):
    x, limits = special_values(dtype), np.iinfo(dtype)
    for number in -10, 300, -32768, -32767, 32767, 70_000, -(2**40):
        for pair in (x, number), (number, x):
            exact = getattr(np, name)(*(np.array(side, object) for side in pair))
            expected = np.clip(exact, limits.min, limits.max).astype(dtype)
            assert_identical(getattr(acl, name)(*pair, policy="saturate"), expected)
