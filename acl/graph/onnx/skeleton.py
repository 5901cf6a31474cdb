"""Cuts the weights out of a model's bytes before protobuf parses them.

Protobuf cannot say where in the file a field lies. It copies every weight, again for each access, and
frees none until all are read, so with it alone loading takes twice the model's size in memory.
"""

from __future__ import annotations

import mmap
from collections.abc import Iterator

from acl.graph.files import SMALL_WEIGHT

# Field numbers and wire types of ONNX's protocol buffers.
_GRAPH, _INITIALIZER, _RAW_DATA = 7, 5, 9
_VARINT, _DELIMITED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}


def _varint(data: bytes | mmap.mmap, at: int) -> tuple[int, int]:
    if (value := data[at]) < 128:
        return value, at + 1
    value = 0
    for shift in range(0, 70, 7):
        byte = data[at]
        value, at = value | (byte & 127) << shift, at + 1
        if byte < 128:
            return value, at
    raise ValueError("a number is too long")


def _fields(data: bytes | mmap.mmap, at: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Each delimited field of a message: its number, and the offsets of its tag, payload and end."""
    while at < end:
        start = at
        tag, at = _varint(data, at)
        if tag & 7 == _DELIMITED:
            length, payload = _varint(data, at)
            at = payload + length
            if at > end:
                raise IndexError("a field runs past the end")
            yield tag >> 3, start, payload, at
        elif tag & 7 == _VARINT:
            at = _varint(data, at)[1]
        elif tag & 7 in _FIXED_SIZES:
            at += _FIXED_SIZES[tag & 7]
        else:
            raise ValueError("an unknown wire type")


def _delimited(number: int, payload: bytes) -> bytes:
    header, length = bytearray([number << 3 | _DELIMITED]), len(payload)
    while length > 127:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length]) + payload


def without_weights(data: bytes | mmap.mmap) -> tuple[bytes, dict[int, tuple[int, int]]]:
    """The model without its large initializers' data, and by index the offset and length of that data.

    Raises IndexError if the data stops short, or else ValueError.
    """
    places, count = {}, 0

    def stripped(start: int, end: int, path: tuple[int, ...]) -> bytes:
        nonlocal count
        parts = []
        for number, tag, payload, stop in _fields(data, start, end):
            if number != path[0]:
                continue
            count += len(path) == 2
            # The graph may come in several fields, and the initializers of a small one count too.
            if stop - payload > SMALL_WEIGHT or len(path) == 3:
                parts.append(data[start:tag])
                start = stop
                if len(path) > 1:
                    parts.append(_delimited(number, stripped(payload, stop, path[1:])))
                else:
                    places[count - 1] = payload, stop - payload
        return b"".join([*parts, data[start:end]])

    skeleton = stripped(0, len(data), (_GRAPH, _INITIALIZER, _RAW_DATA))
    if isinstance(data, mmap.mmap):
        data.madvise(mmap.MADV_DONTNEED)
    return skeleton, places
