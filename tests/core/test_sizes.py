"""A tape gives what Python's arithmetic gives, for the words that it recorded and for any that it accepts."""

import math
import operator
import random

import numpy as np
import pytest

from acl.core import sizes


def _single(x):
    with np.errstate(over="ignore"):
        return float(np.float32(float(x)))


def _both(*functions):
    return [(function, function) for function in functions]


def _operators(names):
    return _both(*(getattr(operator, name) for name in names.split()))


# By the number of operands: what runs on sizes, and its meaning on plain numbers.
FUNCTIONS = {
    1: [
        *_operators("neg pos abs not_"),
        *_both(
            math.floor,
            math.ceil,
            math.trunc,
            round,
            int,
            float,
            bool,
            lambda x: x**2,
            lambda x: sizes.whole(x) >> 2,
        ),
        (sizes.sqrt, math.sqrt),
        (sizes.to_single, _single),
        (sizes.whole, operator.index),
    ],
    2: [
        *_operators("add sub mul floordiv mod") * 3,
        *_operators("truediv eq ne lt le gt ge and_ or_ xor"),
        *_both(min, max, lambda a, b: a or b),
        (sizes.minimum, min),
        (sizes.maximum, max),
    ],
    3: [(sizes.select, lambda condition, a, b: a if condition else b)],
}
CONSTANTS = [0, 1, -1, 2, 3, -7, 16, 0.5, -2.5, 0.1, 1e300, True, False, 2**31, 2**62, -(2**63), 2**64]
ERRORS = ArithmeticError, TypeError, ValueError


def program(rng):
    """Each step is a function, and the places of its operands among the values so far."""
    steps = []
    for known in range(5, 13):
        arity = rng.choice([1, 2, 2, 2, 3])
        steps.append((rng.choice(FUNCTIONS[arity]), [rng.randrange(known) for _ in range(arity)]))
    return rng.sample(CONSTANTS, 2), steps


def evaluated(constants, steps, words, side):
    """A step that fails gives None, and so do those that read it."""
    values = [*words, *constants]
    for functions, places in steps:
        operands = [values[place] for place in places]
        # A choice between a whole number and a real is a real, which only later steps could tell.
        is_mixed = len({sizes.is_whole(x) for x in operands[-2:]}) > 1
        chooses = functions[0] in (sizes.minimum, sizes.maximum, sizes.select)
        try:
            is_skipped = any(x is None for x in operands) or (chooses and is_mixed)
            # Python divides and compares the integers that a double cannot hold exactly, and a tape does not.
            if not is_skipped and (is_mixed or functions[0] is operator.truediv):
                is_skipped = any(sizes.is_whole(x) and abs(x) > 2**53 for x in operands)
            values.append(None if is_skipped else functions[side](*operands))
        except ERRORS:
            values.append(None)
    return values


def assert_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        assert (a == b or (a != a and b != b)) and isinstance(a, float) == isinstance(b, float), (
            ours,
            theirs,
        )
        assert not isinstance(a, float) or a != 0 or repr(a) == repr(b), (ours, theirs)


@pytest.mark.parametrize("seed", range(4))
def test_replaying_agrees_with_python(seed):
    rng, accepted = random.Random(seed), 0

    def word():
        return (
            rng.randint(-9, 40) if rng.random() < 0.9 else rng.choice([2**31, 2**53 + 1, 2**63 - 1, -(2**63)])
        )

    for _ in range(600):
        (constants, steps), first = program(rng), [word(), word(), word()]
        with sizes.Tape(first, [0, 1, 2]) as tape:
            recorded = evaluated(constants, steps, tape.words, 0)
        assert_same(tape.bind(first).resolve(recorded), evaluated(constants, steps, first, 1))
        for _ in range(6):
            words = [word(), word(), word()]
            if binding := tape.bind(words):
                assert_same(binding.resolve(recorded), evaluated(constants, steps, words, 1))
                accepted += 1
    assert accepted > 500


@pytest.mark.parametrize(
    "leak",
    [
        int,
        float,
        hash,
        range,
        np.array,
        np.sqrt,
        lambda n: [0] * n,
        lambda n: n.bit_length(),
        "abcdefg".__getitem__,
    ],
)
def test_whatever_needs_a_plain_number_pins_it(leak):
    with sizes.Tape([5], [0]) as tape:
        leak(tape.words[0])
    assert tape.pins == 1 and tape.bind([5]) and not tape.bind([6])


def test_constants_and_equal_words_are_guarded():
    with sizes.Tape([5, 5, 7], [0, 0, -1]) as tape:
        assert tape.words[0] is tape.words[1] and type(tape.words[2]) is int
    assert tape.bind([9, 9, 7]) and not tape.bind([9, 5, 7]) and not tape.bind([5, 5, 8])
