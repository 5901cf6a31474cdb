"""A flatbuffer's tables, by the numbers of their fields.

The classes that flatbuffers generates take a dozen calls for each field, which is a third of a model's load.
"""

from __future__ import annotations

import mmap
import struct
from typing import Any

import numpy as np

from acl.core.dtypes import Array, DType

_OFFSET, _SIGNED_OFFSET, _VTABLE_SIZE = (struct.Struct(code).unpack_from for code in ("<I", "<i", "<H"))
# Tables may share a vector, so a small file could list without end. A sound one is read about once.
_READINGS = 8
_TABLE_BYTES = 8
# No table that is read here has more.
_MOST_FIELDS = 32


class Flatbuffer:
    """An offset that leads nowhere raises struct.error or ValueError."""

    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data, self._allowance = data, _READINGS * len(data)
        self._vtables: dict[int, tuple[int, ...]] = {}

    def root(self) -> Table:
        return Table(self, _OFFSET(self.data, 0)[0])

    def spend(self, nbytes: int) -> None:
        self._allowance -= nbytes
        if self._allowance < 0:
            raise ValueError

    def fields_of(self, table: int) -> tuple[int, ...]:
        """The offset of each within a table, or 0 if it is left out."""
        at = table - _SIGNED_OFFSET(self.data, table)[0]
        if at not in self._vtables:
            if at < 0:
                raise ValueError
            count = min(max(0, _VTABLE_SIZE(self.data, at)[0] - 3) // 2, _MOST_FIELDS)
            self._vtables[at] = struct.unpack_from(f"<{count}H", self.data, at + 4) + (0,) * _MOST_FIELDS
        return self._vtables[at]


class Table:
    """A field that is left out reads as zero, or as empty. A `code` is one of the struct module's."""

    __slots__ = ("_fields", "buffer", "position")

    def __init__(self, buffer: Flatbuffer, position: int) -> None:
        self.buffer, self.position, self._fields = buffer, position, buffer.fields_of(position)

    def has(self, field: int) -> bool:
        return self._fields[field] != 0

    def number(self, field: int, code: str) -> Any:
        offset = self._fields[field]
        return offset and struct.unpack_from("<" + code, self.buffer.data, self.position + offset)[0]

    def _target(self, field: int) -> int:
        if not (offset := self._fields[field]):
            return 0
        target: int = self.position + offset + _OFFSET(self.buffer.data, self.position + offset)[0]
        return target

    def table(self, field: int) -> Table | None:
        return Table(self.buffer, at) if (at := self._target(field)) else None

    def vector(self, field: int) -> tuple[int, int]:
        """Where its elements begin, and how many they are."""
        return (at + 4, _OFFSET(self.buffer.data, at)[0]) if (at := self._target(field)) else (0, 0)

    def integers(self, field: int, code: str = "i") -> tuple[int, ...]:
        """Of 32 bits."""
        start, count = self.vector(field)
        self.buffer.spend(4 * count)
        return struct.unpack_from(f"<{count}{code}", self.buffer.data, start) if count else ()

    def array(self, field: int, dtype: DType) -> Array:
        start, count = self.vector(field)
        self.buffer.spend(count * dtype.itemsize)
        return np.frombuffer(self.buffer.data, dtype, count, start).copy() if count else np.empty(0, dtype)

    def string(self, field: int) -> bytes:
        start, count = self.vector(field)
        self.buffer.spend(count)
        if start + count > len(self.buffer.data):
            raise ValueError
        return self.buffer.data[start : start + count]

    def tables(self, field: int) -> list[Table]:
        start, count = self.vector(field)
        self.buffer.spend(count * _TABLE_BYTES * _READINGS)
        offsets = self.integers(field, "I")
        return [Table(self.buffer, start + 4 * index + offset) for index, offset in enumerate(offsets)]
