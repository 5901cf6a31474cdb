"""A file's flatbuffer as plain data, with every index checked."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import re
import struct
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import flatbuffers  # noqa: F401 (the generated classes need it)
import numpy as np

from acl.core import lazy
from acl.core.dtypes import FP32, S32, S64, U8, Array
from acl.core.records import Record
from acl.core.tensor_info import Shape
from acl.graph.errors import UnreadableModel
from acl.graph.files import Blob
from acl.graph.tflite.flatbuffer import Flatbuffer, Table

if TYPE_CHECKING:
    from flatbuffers import flexbuffers
else:
    flexbuffers = lazy.Module("flatbuffers.flexbuffers")

_VERSION = 3
# An empty table, whose fields are all at their defaults.
_NO_FIELDS = struct.pack("<IHHi", 8, 4, 4, 4)
_LONGEST_FLEXBUFFER = 4096
# How a reader meets an offset that leads nowhere.
_DAMAGE = (struct.error, LookupError, TypeError, ValueError, ArithmeticError, AttributeError)


def _generated(name: str) -> Any:
    """One module of the tflite package. Importing the package would take all two hundred."""
    with lazy.importing:
        package = importlib.util.find_spec("tflite")
        folders = package and package.submodule_search_locations
        spec = folders and importlib.machinery.PathFinder.find_spec(f"tflite.{name}", folders)
        if not spec or spec.loader is None:
            raise ModuleNotFoundError(name="tflite")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def _names(enumeration: str) -> dict[int, str]:
    members = vars(getattr(_generated(enumeration), enumeration))
    return {number: name for name, number in members.items() if not name.startswith("_")}


_OPERATORS, _TYPES = _names("BuiltinOperator"), _names("TensorType")
_OPTIONS, _FURTHER_OPTIONS = _names("BuiltinOptions"), _names("BuiltinOptions2")
_INDEX_VECTORS = {1: S32, 2: np.dtype(np.uint16), 3: U8}
_NOT_QUANTIZED = np.empty(0, FP32), np.empty(0, S64), 0, False


class Level(Record):
    """One axis of a sparse tensor: all of `size` entries, or compressed rows."""

    size: int
    segments: Array | None
    indices: Array | None


class Sparsity(Record):
    order: list[int]
    blocked_axes: list[int]
    levels: list[Level]


class TensorEntry(Record):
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


class OperatorEntry(Record):
    kind: str
    is_custom: bool
    inputs: list[int]  # -1 is one that is left out.
    outputs: list[int]
    options: dict[str, Any]  # Those that are not at their defaults.
    custom_options: bytes


class Subgraph(Record):
    name: str
    tensors: list[TensorEntry]
    operators: list[OperatorEntry]
    inputs: list[int]
    outputs: list[int]


class Signature(Record):
    key: str
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class File(Record):
    description: str
    subgraphs: list[Subgraph]
    signatures: list[Signature]
    metadata: dict[str, bytes]


class _OptionsClass(Record):
    table: Any
    slots: int
    fields: list[tuple[str, Callable[[Any], Any], Any]]  # Name, accessor and default.


@functools.cache
def _options_class(name: str) -> _OptionsClass:
    module, slots, fields = _generated(name), list[int](), []
    table = getattr(module, name)
    getattr(module, f"{name}Start")(SimpleNamespace(StartObject=slots.append))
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


def _indices(found: Sequence[int], count: int, least: int = 0) -> list[int]:
    if found and not least <= min(found) <= max(found) < count:
        raise IndexError
    return list(found)


def _text(found: bytes) -> str:
    return found.decode(errors="replace").replace("\0", "\ufffd")


# Below, fields go by their numbers in TFLite's schema, which never change.
def _place(buffer: Table) -> tuple[int, int] | None:
    """Files above 2 GiB keep their data after the flatbuffer."""
    offset = buffer.number(1, "Q")
    offset, length = (offset, buffer.number(2, "Q")) if offset > 1 else buffer.vector(0)
    if offset + length > len(buffer.buffer.data):
        raise IndexError
    return (offset, length) if length else None


def _kind(code: Table) -> tuple[str, bool]:
    number = max(code.number(0, "b"), code.number(3, "i"))  # The first is what old files have.
    name = _OPERATORS.get(number, f"number {number}")
    return (_text(code.string(1)), True) if name == "CUSTOM" else (name, False)


def _index_vector(level: Table, field: int) -> Array:
    if (vector := level.table(field + 1)) is None:
        raise ValueError
    return vector.array(0, _INDEX_VECTORS[level.number(field, "B")]).astype(S64)


def _level(level: Table) -> Level:
    if level.number(0, "b"):  # It is compressed.
        return Level(0, segments=_index_vector(level, 2), indices=_index_vector(level, 4))
    return Level(level.number(1, "i"), None, None)


def _sparsity(table: Table) -> Sparsity:
    return Sparsity([*table.integers(0)], [*table.integers(1)], [*map(_level, table.tables(2))])


def _quantization(table: Table | None) -> tuple[Array, Array, int, bool]:
    """The scale, the zero point, the axis, and whether it is of another kind."""
    if table is None:
        return _NOT_QUANTIZED
    return table.array(2, FP32), table.array(3, S64), table.number(6, "i"), bool(table.number(4, "B"))


def _tensor(table: Table, places: Sequence[tuple[int, int] | None]) -> TensorEntry:
    shape, signature = table.integers(0), table.integers(7)
    signature = signature if len(signature) == len(shape) else shape
    kind, buffer, sparsity = table.number(1, "b"), table.number(2, "I"), table.table(6)
    return TensorEntry(
        _text(table.string(3)),
        _TYPES[kind].lower() if kind in _TYPES else f"number {kind}",
        shape,
        tuple(
            [None if size < 0 or given < 0 else size for size, given in zip(shape, signature, strict=True)]
        ),
        bool(shape or table.number(8, "?")),
        places[buffer] if buffer else None,
        *_quantization(table.table(4)),
        is_variable=bool(table.number(5, "?")),
        sparsity=_sparsity(sparsity) if sparsity else None,
    )


def _options(operator: Table, field: int, names: dict[int, str]) -> dict[str, Any]:
    """A union, which takes two fields. Its members are read by their generated classes."""
    if not (kind := operator.number(field, "B")) or (union := operator.table(field + 1)) is None:
        return {}
    if kind not in names:
        return {f"of kind {kind}": True}
    known = _options_class(names[kind])
    table, options = known.table(), dict[str, Any]()
    table.Init(union.buffer.data, union.position)
    for key, read, default in known.fields:
        if isinstance(value := read(table), np.ndarray):
            union.buffer.spend(value.nbytes)
            options[key] = value.tolist()
        elif isinstance(value, bytes):
            union.buffer.spend(len(value))
            options[key] = _text(value)
        elif value != default:
            options[key] = value
    # What a later schema has added is refused along with any other option that nothing takes.
    later = range(known.slots, known.slots + 4)
    return options | {f"number {slot}": True for slot in later if union.has(slot)}


def _operator(table: Table, kinds: Sequence[tuple[str, bool]], tensors: int) -> OperatorEntry:
    kind, is_custom = kinds[table.number(0, "I")]
    return OperatorEntry(
        kind,
        is_custom,
        inputs=_indices(table.integers(1), tensors, -1),
        outputs=_indices(table.integers(2), tensors),
        options=_options(table, 3, _OPTIONS) | _options(table, 11, _FURTHER_OPTIONS),
        custom_options=table.string(5),
    )


def _subgraph(
    table: Table, places: Sequence[tuple[int, int] | None], kinds: Sequence[tuple[str, bool]]
) -> Subgraph:
    tensors = [_tensor(tensor, places) for tensor in table.tables(0)]
    return Subgraph(
        _text(table.string(4)),
        tensors,
        operators=[_operator(operator, kinds, len(tensors)) for operator in table.tables(3)],
        inputs=_indices(table.integers(1), len(tensors)),
        outputs=_indices(table.integers(2), len(tensors)),
    )


def _signature(table: Table, subgraphs: list[Subgraph]) -> Signature:
    count = len(subgraphs[number := table.number(4, "I")].tensors)
    inputs, outputs = (
        {_text(entry.string(0)): _checked(entry.number(1, "I"), count) for entry in table.tables(side)}
        for side in (0, 1)
    )
    return Signature(_text(table.string(2)), number, inputs, outputs)


def _file(model: Table) -> File:
    kinds, places = [*map(_kind, model.tables(1))], [*map(_place, model.tables(4))]
    subgraphs = [_subgraph(table, places, kinds) for table in model.tables(2)]
    _checked(0, len(subgraphs))
    metadata = {}
    for entry in model.tables(6):
        offset, length = places[entry.number(1, "I")] or (0, 0)
        model.buffer.spend(length)
        metadata[_text(entry.string(0))] = model.buffer.data[offset : offset + length]
    signatures = [_signature(table, subgraphs) for table in model.tables(7)]
    return File(_text(model.string(3)), subgraphs, signatures, metadata)


def parse(blob: Blob, name: str) -> File:
    try:
        model = Flatbuffer(blob.data).root()
        if (version := model.number(0, "I")) == _VERSION:
            return _file(model)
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
