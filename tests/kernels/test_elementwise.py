"""Every elementwise row, over tails, special values, guard pages and repeated operands."""

import itertools
import operator

import numpy as np
import pytest
from support import EMULATED, LENGTHS, assert_identical, covers, dtype_of, guarded, sample, special_values
from support.elementwise import BINARY, ORACLES, UNARY, fmod, truncated_divide

import acl
from acl.functions.function import ArrayLike, function
from acl.ops import elementwise

FLOATS = ("fp16", "fp32", "fp64")
INTEGERS = [f"{sign}{bits}" for sign in "us" for bits in (8, 16, 32, 64)]
# The last is past every unrolled loop, and every block of a repeated operand.
TAILS = (67,) if EMULATED else (*LENGTHS, 1100)
# Operators share a few loops, so under emulation these stand for the others' tails and broadcasts.
ON_EACH_LOOP = ("sub", "less", "clip", "pow", "exp", "log", "sin")


def operands(dtype, count, length=1100):
    """Every combination of special values, then ordinary ones."""
    specials = special_values(dtype)[:: 2 if count == 3 else 1]
    columns = np.array(list(itertools.product(specials, repeat=count)), dtype).T
    scale = 4 if dtype.kind == "f" else 1
    return [
        np.append(column, scale * sample(length - len(column), dtype, i)) for i, column in enumerate(columns)
    ]


def assert_position_is_irrelevant(function, arrays):
    whole = function(*arrays)
    for length, edge in zip(TAILS, itertools.cycle(["end", "start"])):
        out = guarded(np.zeros(length, whole.dtype), edge)
        pieces = [guarded(np.roll(x, -length)[:length], edge) for x in arrays]
        acl.reshape(function(*pieces), -1, out=out)
        assert_identical(out, np.roll(whole, -length)[:length])


def with_each_repeated(arrays):
    """One operand has a single value for each row."""
    for index in range(len(arrays)) if len(arrays) > 1 else ():
        yield [guarded(x[[5, -1], None] if i == index else x[:1090]) for i, x in enumerate(arrays)]


@covers(*ORACLES, dtypes=FLOATS)
def test_floats(row):
    oracle = ORACLES[row.op]
    arrays = operands(dtype_of(row), 1 if row.op in UNARY else 2 if row.op in BINARY else 3)
    oracle.check(*arrays)
    if EMULATED and row.op not in ON_EACH_LOOP:
        return
    assert_position_is_irrelevant(oracle.ours, arrays)
    for broadcast in with_each_repeated(arrays):
        oracle.check(*np.broadcast_arrays(*broadcast))


@covers("snake")
def test_snake(row):
    def body(x: "ArrayLike", frequency: "ArrayLike", gain: "ArrayLike"):
        return elementwise.numeric("snake", x, frequency, gain)

    arrays, snake = operands(dtype_of(row), 3), function(body)
    x, frequency, gain = (array.astype(np.float32) for array in arrays)
    with np.errstate(all="ignore"):
        square = np.sin((x * frequency).astype(float)) ** 2
        wave = gain * square.astype(np.float32).astype(float)  # It underflows, as in a model's own Pow.
        exact, y = x + wave, snake(*arrays)
        slack = 12 * np.finfo(np.float32).eps * (abs(x) + abs(wave)) + np.spacing(abs(y))
        assert (
            (abs(y - exact) <= slack) | (y == exact.astype(y.dtype)) | (np.isnan(y) & np.isnan(exact))
        ).all()
    assert_position_is_irrelevant(snake, arrays)


def _truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


def _power(a, b):
    return pow(a, b, 2**64) if b >= 0 else a ** (b % 2) if abs(a) == 1 else 0


# On Python's integers, before wrapping.
EXACT = {
    "add": (acl.add, operator.add),
    "sub": (acl.subtract, operator.sub),
    "mul": (acl.multiply, operator.mul),
    "equal": (acl.equal, operator.eq),
    "not_equal": (acl.not_equal, operator.ne),
    "less": (acl.less, operator.lt),
    "less_equal": (acl.less_equal, operator.le),
    "minimum": (acl.minimum, min),
    "maximum": (acl.maximum, max),
    "clip": (acl.clip, lambda x, low, high: min(max(x, low), high)),
    "negative": (acl.negative, operator.neg),
    "abs": (acl.abs, abs),
    "sign": (acl.sign, lambda x: (x > 0) - (x < 0)),
    "trunc_div": (truncated_divide, _truncated),
    "floor_div": (acl.floor_divide, lambda a, b: a // b if b else 0),
    "fmod": (fmod, lambda a, b: a - b * _truncated(a, b) if b else 0),
    "remainder": (acl.remainder, lambda a, b: a % b if b else 0),
    "pow": (acl.pow, _power),
    "shift_left": (acl.bitwise_left_shift, lambda a, b: a << b if 0 <= b < 64 else 0),
    "shift_right": (acl.bitwise_right_shift, lambda a, b: a >> (b if 0 <= b < 64 else 64)),
    "and": (acl.bitwise_and, operator.and_),
    "or": (acl.bitwise_or, operator.or_),
    "xor": (acl.bitwise_xor, operator.xor),
    "invert": (acl.bitwise_invert, operator.invert),
}


def on_python_integers(function, arrays):
    return np.frompyfunc(function, len(arrays), 1)(*(x.astype(object) for x in arrays))


@covers(*EXACT, dtypes=[*INTEGERS, "x8", "x16", "x32", "x64"])
def test_integers(row):
    (ours, exact), dtype = EXACT[row.op], dtype_of(row)
    arrays = operands(dtype, {"clip": 3, "negative": 1, "abs": 1, "sign": 1, "invert": 1}.get(row.op, 2))
    arrays[-1][900:] %= 70
    checked = [x[np.r_[:90, -30:0]] for x in arrays] if EMULATED else arrays
    expected = (on_python_integers(exact, checked) % 2**64).astype(np.uint64)
    assert_identical(
        ours(*checked), expected.astype(bool if "equal" in row.op or row.op == "less" else dtype)
    )
    if row.op in ("add", "sub", "mul"):
        saturated = np.clip(on_python_integers(exact, checked), np.iinfo(dtype).min, np.iinfo(dtype).max)
        assert_identical(ours(*checked, policy="saturate"), saturated.astype(dtype))
    if not EMULATED or row.op in ON_EACH_LOOP:
        assert_position_is_irrelevant(ours, arrays)
        for broadcast in with_each_repeated(arrays):
            assert_identical(ours(*broadcast), ours(*map(np.copy, np.broadcast_arrays(*broadcast))))


LOGIC = {name: f"logical_{name}" for name in ("not", "and", "or", "xor")}


@covers(*LOGIC, "equal", "less", "less_equal", dtypes=["b8"])
def test_any_byte_but_zero_is_true(row):
    name = LOGIC.get(row.op, row.op)
    values = np.random.default_rng(0).choice(np.uint8([0, 0, 1, 2, 128, 255]), (1 + (row.op != "not"), 1100))
    result = getattr(acl, name)(*values.view(bool))
    assert_identical(result.view(np.uint8), getattr(np, name)(*(values != 0)).view(np.uint8))
    assert_position_is_irrelevant(getattr(acl, name), values.view(bool))


@covers("floor_div", "remainder", dtypes=["u8", "s8", "u16", "s16", "u32", "s32"])
def test_quotients_beside_a_whole_number(row):
    dtype, name = dtype_of(row), {"floor_div": "floor_divide"}.get(row.op, row.op)
    y = sample(300, dtype) >> np.arange(300, dtype=int).astype(dtype) % (8 * dtype.itemsize - 1) | 1
    multiples = np.iinfo(dtype).max // y * y
    for x in multiples, multiples - 1, -multiples, -multiples + 1:
        assert_identical(getattr(acl, name)(x, y), getattr(np, name)(x, y))


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "sigmoid", "silu", "gelu", "softplus", "mish"])
def test_a_rare_neighbour_changes_nothing(isa, name):
    x = abs(sample(256)) * 20 if name == "log" else sample(256) * 20
    for rare in 1e30, -100, 0, np.inf, np.nan:
        mixed = np.where(np.arange(256) % 19, x, np.float32(rare))
        UNARY[name].check(mixed)
        assert_identical(UNARY[name].ours(mixed)[mixed == x], UNARY[name].ours(x)[mixed == x])


@pytest.mark.parametrize("start", range(8))
def test_in_place_at_any_alignment(isa, start):
    for length in 7, 8, 9, 40, 41:
        x = sample(start + length)[start:]
        expected = x * x
        assert_identical(acl.multiply(x, x, out=x), expected)


@covers("where")
def test_where(row):
    arrays = [sample(1100, bool), *operands(dtype_of(row), 2)]
    assert_position_is_irrelevant(acl.where, arrays)
    for broadcast in arrays, *with_each_repeated(arrays):
        assert_identical(acl.where(*broadcast), np.where(*broadcast))


@covers("pow", dtypes=["fp32", "fp64"])
@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, 0.5, -0.5, -1, -2, -3, 2.2, 2**24 - 1, 2**24])
def test_one_exponent(row, exponent):
    [x] = operands(dtype_of(row), 1, 100)
    x = abs(x) if exponent == 0.5 else x  # NumPy's versions differ on -0 and -inf.
    BINARY["pow"].check(x, np.broadcast_to(np.float32(exponent), x.shape))


def test_a_power_that_fp32_holds_is_exact(isa):
    pairs = [(x, y) for x in range(-99, 100) for y in range(25) if abs(x) ** y < 2**24]
    assert acl.pow(*np.array(pairs, np.float32).T).tolist() == [x**y for x, y in pairs]


@pytest.mark.parametrize("length", [1, 15, 16, 17, 67])
def test_known_faults(isa, length):
    def repeated(values, dtype=np.float32):
        return np.resize(np.array(values, dtype), length)

    inf, nan = np.inf, np.nan
    sigmoid = acl.sigmoid(repeated([-110.5, -40, 0, 110.5, -inf, inf]))
    np.testing.assert_allclose(sigmoid, repeated([0, 4.248354e-18, 0.5, 1, 0, 1]), rtol=3e-7)
    assert_identical(acl.tanh(repeated([4, 5, 8, 12], "f2")), repeated([0.9995, 1, 1, 1], "f2"))
    assert_identical(acl.tanh(repeated([0, 10, 90])), repeated([0, 1, 1]))
    assert_identical(
        acl.floor(repeated([3e9, -3e9, inf, nan, -0.0, -0.5])), repeated([3e9, -3e9, inf, nan, -0.0, -1])
    )
    assert_identical(
        acl.cast(repeated([300, -300, 3e9, inf, nan, -1.9]), "i1"),
        repeated([127, -128, 127, 127, 0, -1], "i1"),
    )
