"""A file's flatbuffer as plain data, with every index checked."""

from __future__ import annotations

import functools
import re
import struct
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import tflite
from flatbuffers import flexbuffers

from acl.core.dtypes import FP32, S64, Array
from acl.core.tensor_info import Shape
from acl.graph.errors import UnreadableModel
from acl.graph.files import Blob

_VERSION = 3
# An empty table, whose fields are all at their defaults.
_NO_FIELDS = struct.pack("<IHHi", 8, 4, 4, 4)
_LONGEST_FLEXBUFFER = 4096
# Tables may share a vector, so a small file could list without end. A sound one is read about once.
_READINGS = 8
_TABLE_BYTES = 8
# How the flatbuffers package meets an offset that leads nowhere.
_DAMAGE = (struct.error, LookupError, TypeError, ValueError, ArithmeticError, AttributeError)


def _names(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if not name.startswith("_")}


_OPERATORS, _TYPES = _names(tflite.BuiltinOperator), _names(tflite.TensorType)
_OPTIONS, _FURTHER_OPTIONS = _names(tflite.BuiltinOptions), _names(tflite.BuiltinOptions2)
_INDEX_VECTORS = {1: tflite.Int32Vector, 2: tflite.Uint16Vector, 3: tflite.Uint8Vector}


class Level(NamedTuple):
    """One axis of a sparse tensor: all of `size` entries, or compressed rows."""

    size: int
    segments: Array | None
    indices: Array | None


class Sparsity(NamedTuple):
    order: list[int]
    blocked_axes: list[int]
    levels: list[Level]


class TensorEntry(NamedTuple):
    name: str
    type: str
    shape: Shape
    signature: tuple[int | None, ...]  # The shape, with None for each open size.
    has_rank: bool  # Without it an empty shape may be a scalar's, or unknown.
    place: tuple[int, int] | None  # The offset and length of a constant's data.
    scale: Array  # Empty if it is not quantized.
    zero_point: Array
    axis: int
    has_other_quantization: bool
    is_variable: bool
    sparsity: Sparsity | None


class OperatorEntry(NamedTuple):
    kind: str
    is_custom: bool
    inputs: list[int]  # -1 is one that is left out.
    outputs: list[int]
    options: dict[str, Any]  # Those that are not at their defaults.
    custom_options: bytes


class Subgraph(NamedTuple):
    name: str
    tensors: list[TensorEntry]
    operators: list[OperatorEntry]
    inputs: list[int]
    outputs: list[int]


class Signature(NamedTuple):
    key: str
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class File(NamedTuple):
    description: str
    subgraphs: list[Subgraph]
    signatures: list[Signature]
    metadata: dict[str, bytes]


class _OptionsClass(NamedTuple):
    table: Any
    slots: int
    fields: list[tuple[str, Callable[[Any], Any], Any]]  # Name, accessor and default.


@functools.cache
def _options_class(name: str) -> _OptionsClass:
    table, slots, fields = getattr(tflite, name), list[int](), []
    getattr(sys.modules[table.__module__], f"{name}Start")(SimpleNamespace(StartObject=slots.append))
    for field, accessor in vars(table).items():
        if re.fullmatch(
            r"(?!Init$|GetRootAs)[A-Z]\w*(?<!Length)(?<!IsNone)(?<!AsNumpy)(?<!Identifier)", field
        ):
            read = getattr(table, f"{field}AsNumpy", accessor)
            if read.__code__.co_argcount == 1:
                key = re.sub(r"(?<!^)(?=[A-Z])", "_", field).lower()
                fields.append((key, read, read(table.GetRootAs(_NO_FIELDS))))
    return _OptionsClass(table, slots[0], fields)


def _checked(index: int, count: int) -> int:
    if not 0 <= index < count:
        raise IndexError
    return index


class _Parser:
    def __init__(self, blob: Blob) -> None:
        self.data, self.allowance = blob.data, _READINGS * len(blob.data)
        self.model = tflite.Model.GetRootAs(self.data)
        self.places = [self.place(buffer) for buffer in self.each(self.model, "Buffers")]
        self.kinds = [self.kind(code) for code in self.each(self.model, "OperatorCodes")]

    def spend(self, nbytes: int) -> None:
        self.allowance -= nbytes
        if self.allowance < 0:
            raise ValueError

    def each(self, table: Any, field: str) -> Iterator[Any]:
        count = getattr(table, f"{field}Length")()
        self.spend(count * _TABLE_BYTES * _READINGS)
        return map(getattr(table, field), range(count))

    def array(self, found: Array | int, dtype: Any = S64) -> Array:
        """The accessors give 0 for a vector that is left out."""
        if isinstance(found, int):
            return np.empty(0, dtype)
        self.spend(found.nbytes)
        return found.astype(dtype)

    def indices(self, found: Array | int, count: int, least: int = 0) -> list[int]:
        return [_checked(index - least, count - least) + least for index in self.array(found).tolist()]

    def text(self, found: bytes | None) -> str:
        self.spend(len(found or b""))
        return (found or b"").decode(errors="replace").replace("\0", "\ufffd")

    def place(self, buffer: Any) -> tuple[int, int] | None:
        """Files above 2 GiB keep their data after the flatbuffer."""
        offset, length = buffer.Offset(), buffer.Size()
        if offset <= 1:
            length = buffer.DataLength()
            offset = length and buffer._tab.Vector(buffer._tab.Offset(4))
        if offset + length > len(self.data):
            raise IndexError
        return (offset, length) if length else None

    def kind(self, code: Any) -> tuple[str, bool]:
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        if number == tflite.BuiltinOperator.CUSTOM:
            return self.text(code.CustomCode()), True
        return _OPERATORS.get(number, f"number {number}"), False

    def index_vector(self, kind: int, union: Any) -> Array:
        vector = _INDEX_VECTORS[kind]()
        vector.Init(union.Bytes, union.Pos)
        return self.array(vector.ValuesAsNumpy())

    def level(self, level: Any) -> Level:
        if level.Format() == tflite.DimensionType.DENSE:
            return Level(level.DenseSize(), None, None)
        segments = self.index_vector(level.ArraySegmentsType(), level.ArraySegments())
        return Level(0, segments, self.index_vector(level.ArrayIndicesType(), level.ArrayIndices()))

    def sparsity(self, table: Any) -> Sparsity:
        order, blocked = self.array(table.TraversalOrderAsNumpy()), self.array(table.BlockMapAsNumpy())
        return Sparsity(order.tolist(), blocked.tolist(), [*map(self.level, self.each(table, "DimMetadata"))])

    def tensor(self, table: Any) -> TensorEntry:
        shape = tuple(self.array(table.ShapeAsNumpy()).tolist())
        signature = self.array(table.ShapeSignatureAsNumpy()).tolist()
        signature = signature if len(signature) == len(shape) else shape
        quantization = table.Quantization() or tflite.QuantizationParameters.GetRootAs(_NO_FIELDS)
        buffer, sparsity = table.Buffer(), table.Sparsity()
        return TensorEntry(
            self.text(table.Name()),
            _TYPES.get(table.Type(), f"number {table.Type()}").lower(),
            shape,
            tuple(None if min(pair) < 0 else pair[0] for pair in zip(shape, signature, strict=True)),
            bool(shape or table.HasRank()),
            self.places[buffer] if buffer else None,
            self.array(quantization.ScaleAsNumpy(), FP32),
            self.array(quantization.ZeroPointAsNumpy()),
            quantization.QuantizedDimension(),
            bool(quantization.DetailsType()),
            table.IsVariable(),
            sparsity and self.sparsity(sparsity),
        )

    def options(self, names: dict[int, str], kind: int, union: Any) -> dict[str, Any]:
        if not kind or union is None:
            return {}
        if kind not in names:
            return {f"of kind {kind}": True}
        known = _options_class(names[kind])
        table, options = known.table(), {}
        table.Init(union.Bytes, union.Pos)
        for key, read, default in known.fields:
            if isinstance(value := read(table), np.ndarray):
                options[key] = self.array(value, value.dtype).tolist()
            elif value != default:
                options[key] = self.text(value) if isinstance(value, bytes) else value
        # What a later schema has added is refused along with any other option that nothing takes.
        later = range(known.slots, known.slots + 4)
        return options | {f"number {slot}": True for slot in later if union.Offset(4 + 2 * slot)}

    def operator(self, table: Any, tensors: int) -> OperatorEntry:
        kind, is_custom = self.kinds[table.OpcodeIndex()]
        return OperatorEntry(
            kind,
            is_custom,
            self.indices(table.InputsAsNumpy(), tensors, -1),
            self.indices(table.OutputsAsNumpy(), tensors),
            self.options(_OPTIONS, table.BuiltinOptionsType(), table.BuiltinOptions())
            | self.options(_FURTHER_OPTIONS, table.BuiltinOptions2Type(), table.BuiltinOptions2()),
            self.array(table.CustomOptionsAsNumpy(), np.uint8).tobytes(),
        )

    def subgraph(self, table: Any) -> Subgraph:
        tensors = [*map(self.tensor, self.each(table, "Tensors"))]
        return Subgraph(
            self.text(table.Name()),
            tensors,
            [self.operator(operator, len(tensors)) for operator in self.each(table, "Operators")],
            self.indices(table.InputsAsNumpy(), len(tensors)),
            self.indices(table.OutputsAsNumpy(), len(tensors)),
        )

    def signature(self, table: Any, subgraphs: list[Subgraph]) -> Signature:
        count = len(subgraphs[table.SubgraphIndex()].tensors)
        inputs, outputs = (
            {
                self.text(entry.Name()): _checked(entry.TensorIndex(), count)
                for entry in self.each(table, side)
            }
            for side in ("Inputs", "Outputs")
        )
        return Signature(self.text(table.SignatureKey()), table.SubgraphIndex(), inputs, outputs)

    def file(self) -> File:
        subgraphs = [*map(self.subgraph, self.each(self.model, "Subgraphs"))]
        _checked(0, len(subgraphs))
        metadata = {}
        for entry in self.each(self.model, "Metadata"):
            offset, length = self.places[entry.Buffer()] or (0, 0)
            self.spend(length)
            metadata[self.text(entry.Name())] = self.data[offset : offset + length]
        signatures = [self.signature(table, subgraphs) for table in self.each(self.model, "SignatureDefs")]
        return File(self.text(self.model.Description()), subgraphs, signatures, metadata)


def parse(blob: Blob, name: str) -> File:
    try:
        if (version := tflite.Model.GetRootAs(blob.data).Version()) == _VERSION:
            return _Parser(blob).file()
    except _DAMAGE:
        raise UnreadableModel(f"{name} is a truncated or damaged TFLite file") from None
    raise UnreadableModel(
        f"{name} is damaged, or has version {version} of TFLite's schema and not {_VERSION}"
    )


def _plain(value: Any) -> Any:
    if value.IsVector or value.IsTypedVector:
        vector = value.AsVector if value.IsVector else value.AsTypedVector
        return [vector[index].AsInt for index in range(_checked(len(vector), _LONGEST_FLEXBUFFER))]
    return value.AsString if value.IsString else value.AsFloat if value.IsFloat else value.AsInt


def custom_options(data: bytes) -> dict[str, Any]:
    """A custom operator's flexbuffer of numbers, words and lists of integers."""
    try:
        entries = flexbuffers.GetRoot(data).AsMap
        if max(len(data), len(entries)) > _LONGEST_FLEXBUFFER:
            raise ValueError
        found = {key.AsKey: entries[index] for index, key in enumerate(entries.Keys)}
        return {key: _plain(value) for key, value in found.items()}
    except _DAMAGE:
        raise ValueError("its options cannot be read") from None
