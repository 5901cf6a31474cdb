"""DequantizePacked: the block formats of GGUF files. Each decoder gets a row of bytes for each block."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from acl.core.dtypes import FP16, FP32, S8, S32, U8, DType
from acl.core.records import Record
from acl.core.tensor_info import TensorInfo
from acl.graph.ir import Node
from acl.graph.lowerings import arithmetic
from acl.graph.lowerings.arithmetic import add, multiply, number, subtract
from acl.graph.schema import Ints, operator, type_in
from acl.ops import elementwise
from acl.ops.movement import arrangement, indexing, memory
from acl.plan.tensor import Tensor

_Decoder: TypeAlias = Callable[[Tensor], Tensor]
_NONLINEAR = -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113
# The 4-bit floats are doubled, and so their scales are halved: powers of two, or floats of 4 + 3 bits.
_FP4 = [sign * size for sign in (1, -1) for size in (0, 1, 2, 3, 4, 6, 8, 12)]
_POWERS = [2.0 ** (code - 128) for code in range(256)]
_FP8 = [
    0 if c == 127 else (c % 8 + 8 * (c & 120 > 0)) * 2.0 ** (max(c >> 3 & 15, 1) - 11) for c in range(256)
]


class _Format(Record):
    elements: int
    nbytes: int
    decode: _Decoder


_FORMATS: dict[str, _Format] = {}


def _format(name: str, elements: int, nbytes: int) -> Callable[[_Decoder], _Decoder]:
    def register(decode: _Decoder) -> _Decoder:
        _FORMATS[f"gguf:{name}"] = _Format(elements, nbytes, decode)
        return decode

    return register


def _float_at(blocks: Tensor, start: int, dtype: DType = FP16) -> Tensor:
    field = memory.copy(blocks[:, start : start + dtype.itemsize])
    column = Tensor(TensorInfo((blocks.shape[0], 1), dtype), field.storage, field.offset, field.history)
    return memory.cast(column, FP32)


def _fields(data: Tensor, bits: int, run: int) -> Tensor:
    """Of each `run` of bytes, all the lowest fields come first, then all the next."""
    runs = memory.reshape(data, (data.shape[0], data.shape[1] // run, 1, run))
    shifted = elementwise.bitwise(
        "shift_right", runs, Tensor.constant(np.arange(0, 8, bits, dtype=U8)[:, None])
    )
    fields = elementwise.bitwise("and", shifted, number((1 << bits) - 1, shifted))
    return memory.reshape(fields, (data.shape[0], data.shape[1] * 8 // bits))


def _joined(low: Tensor, high: Tensor, bits: int) -> Tensor:
    return add(low, multiply(high, number(1 << bits, high)))


def _less(x: Tensor, offset: int) -> Tensor:
    return subtract(memory.cast(x, FP32), memory.scalar(offset, FP32))


def _looked_up(table: Sequence[float], codes: Tensor) -> Tensor:
    return indexing.take(Tensor.constant(np.array(table, FP32)), memory.cast(codes, S32), 0)


def _scaled(scales: Tensor, values: Tensor, offsets: Tensor | None = None) -> Tensor:
    """A block's values are in as many equal parts as it has scales."""
    parts = memory.reshape(memory.cast(values, FP32), (*scales.shape, values.shape[1] // scales.shape[1]))
    y = multiply(parts, scales[..., None])
    return memory.reshape(y if offsets is None else subtract(y, offsets[..., None]), values.shape)


def _five_bits(data: Tensor) -> Tensor:
    return _joined(_fields(data[:, 4:], 4, 16), _fields(data[:, :4], 1, 1), 4)


def _affine(blocks: Tensor, values: Tensor) -> Tensor:
    return _scaled(_float_at(blocks, 0), values, arithmetic.negative(_float_at(blocks, 2)))


def _with_one_scale(name: str, elements: int, nbytes: int, values: _Decoder, scale_at: int = 0) -> None:
    _format(name, elements, nbytes)(lambda blocks: _scaled(_float_at(blocks, scale_at), values(blocks)))


def _ternary(blocks: Tensor) -> Tensor:
    """A byte is a fraction of 256, whose first digits in base 3 are its values."""
    runs = (blocks[:, :32], 5), (blocks[:, 32:48], 5), (blocks[:, 48:52], 4)
    fractions = [multiply(run, number(3**place, run)) for run, places in runs for place in range(places)]
    return _looked_up([code * 3 // 256 - 1 for code in range(256)], arrangement.concat(fractions, 1))


_with_one_scale("q1_0", 128, 18, lambda b: _looked_up([-1, 1], _fields(b[:, 2:], 1, 1)))
_with_one_scale("q2_0", 64, 18, lambda b: _less(_fields(b[:, 2:], 2, 1), 1))
_with_one_scale("q4_0", 32, 18, lambda b: _less(_fields(b[:, 2:], 4, 16), 8))
_with_one_scale("q5_0", 32, 22, lambda b: _less(_five_bits(b[:, 2:]), 16))
_with_one_scale("q8_0", 32, 34, lambda b: b[:, 2:].viewed_as(S8))
_with_one_scale("q8_1", 32, 36, lambda b: b[:, 4:].viewed_as(S8))
_with_one_scale("iq4_nl", 32, 18, lambda b: _looked_up(_NONLINEAR, _fields(b[:, 2:], 4, 16)))
_with_one_scale("tq1_0", 256, 54, _ternary, scale_at=52)
_with_one_scale("tq2_0", 256, 66, lambda b: _less(_fields(b[:, :64], 2, 32), 1), scale_at=64)
_format("q4_1", 32, 20)(lambda b: _affine(b, _fields(b[:, 4:], 4, 16)))
_format("q5_1", 32, 24)(lambda b: _affine(b, _five_bits(b[:, 4:])))
_format("q8_k", 256, 292)(lambda b: _scaled(_float_at(b, 0, FP32), b[:, 4:260].viewed_as(S8)))


@_format("mxfp4", 32, 17)
def _mxfp4(b: Tensor) -> Tensor:
    return _scaled(_looked_up(_POWERS, b[:, :1]), _looked_up(_FP4, _fields(b[:, 1:], 4, 16)))


@_format("nvfp4", 64, 36)
def _nvfp4(b: Tensor) -> Tensor:
    return _scaled(_looked_up(_FP8, b[:, :4]), _looked_up(_FP4, _fields(b[:, 4:], 4, 8)))


@_format("q2_k", 256, 84)
def _q2_k(b: Tensor) -> Tensor:
    both = _fields(b[:, :16], 4, 16)
    scales, offsets = _scaled(_float_at(b, 80), both[:, :16]), _scaled(_float_at(b, 82), both[:, 16:])
    return _scaled(scales, _fields(b[:, 16:80], 2, 32), offsets)


@_format("q3_k", 256, 110)
def _q3_k(b: Tensor) -> Tensor:
    steps = _less(_joined(_fields(b[:, 96:104], 4, 8), _fields(b[:, 104:108], 2, 4), 4), 32)
    values = _less(_joined(_fields(b[:, 32:96], 2, 32), _fields(b[:, :32], 1, 32), 2), 4)
    return _scaled(_scaled(_float_at(b, 108), steps), values)


def _in_eight_parts(b: Tensor, values: Tensor) -> Tensor:
    """Scales and offsets have 6 bits. The last four of each keep their top two above the first four."""
    nibbles, tables = _fields(b[:, 12:16], 4, 4), []
    for kind in range(2):
        firsts = b[:, 4 + 4 * kind : 8 + 4 * kind]
        lasts = _joined(nibbles[:, 4 * kind : 4 + 4 * kind], _fields(firsts, 2, 4)[:, 12:], 4)
        steps = arrangement.concat([elementwise.bitwise("and", firsts, number(63, firsts)), lasts], 1)
        tables.append(_scaled(_float_at(b, 2 * kind), steps))
    return _scaled(tables[0], values, tables[1])


@_format("q4_k", 256, 144)
def _q4_k(b: Tensor) -> Tensor:
    return _in_eight_parts(b, _fields(b[:, 16:], 4, 32))


@_format("q5_k", 256, 176)
def _q5_k(b: Tensor) -> Tensor:
    return _in_eight_parts(b, _joined(_fields(b[:, 48:], 4, 32), _fields(b[:, 16:48], 1, 32), 4))


@_format("q6_k", 256, 210)
def _q6_k(b: Tensor) -> Tensor:
    values = _less(_joined(_fields(b[:, :128], 4, 64), _fields(b[:, 128:192], 2, 32), 4), 32)
    return _scaled(_scaled(_float_at(b, 208), b[:, 192:208].viewed_as(S8)), values)


@_format("iq4_xs", 256, 136)
def _iq4_xs(b: Tensor) -> Tensor:
    steps = _less(_joined(_fields(b[:, 4:8], 4, 1), _fields(b[:, 2:4], 2, 1), 4), 32)
    return _scaled(_scaled(_float_at(b, 0), steps), _looked_up(_NONLINEAR, _fields(b[:, 8:], 4, 16)))


def _format_fault(node: Node) -> str | None:
    name = node.attributes["format"]
    return None if name in _FORMATS else f"format={name!r} is not supported, only {sorted(_FORMATS)}"


@operator("DequantizePacked", types=[U8], result=type_in("output_dtype", FP32), check=_format_fault)
def dequantize_packed(x: Tensor, *, format: str, shape: Ints, output_dtype: DType = FP32) -> Tensor:
    elements, nbytes, decode = _FORMATS[format]
    if not shape or min(shape) < 0 or shape[-1] % elements or output_dtype.kind != "f":
        raise ValueError(f"the result must be floats, and its rows whole blocks of {elements}, not {shape}")
    count = math.prod(shape) // elements
    if x.shape != (count * nbytes,):
        raise ValueError(f"the shape {shape} needs one axis of {count * nbytes} bytes")
    if not count:
        return memory.scalar(0, output_dtype).broadcast_to(tuple(shape))
    return memory.reshape(memory.cast(decode(memory.reshape(x, (count, nbytes))), output_dtype), tuple(shape))
