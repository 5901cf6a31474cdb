"""Wrong and extreme arguments, for fuzzing."""

import numpy as np

import acl
from support.arrays import STRIDES, sample, special_values

# What bad input may raise.
REFUSALS = (ValueError, TypeError, IndexError, OverflowError, MemoryError)
TYPES = ["f4", "f4", "f4", "f2", "f8", "?", "u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8"]

# No size lies between the small and the impossible, where it would really fill the memory.
_INTEGERS = [-5, -2, -1, 0, 0, 1, 1, 2, 2, 3, 4, 7, 33, 2**44, 2**61, 2**63 - 1, -(2**63), 2**64, 10**400]
_OTHERS = [None, True, 0.0, 0.5, -1.5, 1e300, np.nan, np.inf, 1j, "", "same", "NCHW", "relu", b"x", (), {}]
_OTHERS += [
    np.int8(2),
    np.float16(3),
    np.array(1),
    np.array([1, 2]),
    np.float32,
    object(),
    acl.Activation("elu"),
]


def integer(random):
    return random.choice(_INTEGERS)


def value(random, depth=0):
    roll = random.random()
    if roll < 0.3 and depth < 2:
        return tuple(value(random, depth + 1) for _ in range(random.choice([1, 2, 2, 2, 3, 4])))
    return integer(random) if roll < 0.8 else random.choice(_OTHERS)


def shape_near(random, shape):
    sizes = list(shape)
    for _ in range(random.choice([0, 1, 1, 2])):
        at, size = random.randint(0, len(sizes)), random.choice([0, 1, 1, 2, 3, 9, 17])
        sizes[at : at + random.choice([0, 1, 1, 1])] = [size] * random.choice([0, 1, 1, 1])
    return tuple(sizes)


def array(random, shape, dtype):
    """Between guard pages or with gaps, and at times with special values."""
    values = sample(shape, dtype, random.getrandbits(32))
    if values.size and random.random() < 0.2:
        values.flat[random.randrange(values.size)] = random.choice(special_values(dtype))
    if values.dtype == bool and random.random() < 0.3:  # As Pillow's one-bit images hold True.
        values.view(np.uint8)[...] *= 255
    return STRIDES[random.choice(sorted(STRIDES))](values)
