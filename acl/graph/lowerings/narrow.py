"""Integers of 4 and 2 bits. A graph holds each in a byte, and the reader adds the nodes that see to that."""

import functools
import math

import numpy as np

from acl.core.dtypes import FP64, S8, U8, DType
from acl.core.tensor_info import TensorInfo
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.arithmetic import number
from acl.graph.lowerings.memory_order import mapped
from acl.graph.schema import Ints, operator, type_in
from acl.ops import elementwise
from acl.ops.movement import memory
from acl.plan.tensor import Tensor


def _shifted(direction: str, x: Tensor, bits: int) -> Tensor:
    return elementwise.bitwise(f"shift_{direction}", x, number(bits, x))


@operator("acl.LowBits", result=type_in("dtype"))
def low_bits(x: Tensor, *, bits: int, dtype: DType) -> Tensor:
    """Of elements of one byte, as numbers that are signed if `dtype` is int8."""
    if dtype == S8:
        return mapped(lambda x: _shifted("right", _shifted("left", x, 8 - bits), 8 - bits), x.viewed_as(S8))
    masked = mapped(lambda x: elementwise.bitwise("and", x, number((1 << bits) - 1, x)), x.viewed_as(U8))
    return masked.viewed_as(dtype)


def ends(bits: int, dtype: DType) -> tuple[int, int]:
    low = -(1 << bits - 1) if dtype == S8 else 0
    return low, low + (1 << bits) - 1


@operator("acl.NarrowCast", result=type_in("dtype"))
def narrow_cast(x: Tensor, *, bits: int, dtype: DType) -> Tensor:
    """Integers wrap. Floats round as in onnxruntime, and out of range give 0, as ONNX's own tests expect."""
    if x.dtype.kind not in "iub":
        x, (low, high) = arithmetic.cast(x, to=FP64), ends(bits, dtype)
        fits = arithmetic.logical_and(
            arithmetic.less(number(low - 0.5, x), x), arithmetic.less(x, number(high + 0.5, x))
        )
        away = arithmetic.add(x, arithmetic.multiply(arithmetic.sign(x), number(0.5, x)))
        x = arithmetic.where(fits, away, number(0, x))
    return low_bits(arithmetic.cast(x, to=dtype), bits=bits, dtype=dtype)


@operator("acl.Unpack", result=type_in("dtype"), folds_late=True)
def unpack(packed: Tensor, *, bits: int, dtype: DType, shape: Ints) -> Tensor:
    """`packed` has the file's bytes: all elements in C order, the first of each byte in its lowest bits."""
    count = 8 // bits
    words = memory.cast(packed, np.dtype(f"u{count}"))
    shifts = (_shifted("left", words, place * (8 - bits)) for place in range(1, count))
    words = functools.reduce(functools.partial(elementwise.bitwise, "or"), shifts, words)
    spread = Tensor(TensorInfo((math.prod(shape),), U8), words.storage, words.offset, words.history)
    return low_bits(spread, bits=bits, dtype=dtype).view(*shape)
