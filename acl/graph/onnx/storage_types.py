"""Types that only store numbers: bfloat16, and integers of 4 and 2 bits. No lowering computes in them.

A node on bfloat16 works in float32 and rounds its results. One that makes narrow integers makes bytes, and
brings them into range.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from acl.core import lazy
from acl.core.dtypes import FP32, Array, DType, is_bf16
from acl.core.records import Record
from acl.graph.errors import Unsupported
from acl.graph.ir import Node, fresh_name
from acl.graph.onnx.element_types import callers_type, narrow_bits, plain

_CASTS = "Cast", "CastLike", "BitCast"
# These take any type as it is, and so do those with a subgraph or a sequence.
_UNTYPED = *_CASTS, "Identity", "Shape", "Size", "Optional", "OptionalGetElement", "OptionalHasElement"


class Packed(Record):
    """A weight of narrow integers, as its file has it."""

    data: Array
    dtype: DType
    shape: tuple[int, ...]

    @property
    def attributes(self) -> dict[str, Any]:
        """Those of "acl.Unpack"."""
        return {"bits": narrow_bits(self.dtype), "dtype": plain(self.dtype), "shape": list(self.shape)}


def _is_bf16(value: object) -> bool:
    dtype = value.dtype if isinstance(value, np.ndarray) else value
    return isinstance(dtype, np.dtype) and is_bf16(dtype)


def judged_as(dtype: DType | None) -> DType | None:
    """An operator that takes float32 takes bfloat16."""
    return FP32 if _is_bf16(dtype) else dtype


def _hands_on(node: Node) -> bool:
    return node.op in _UNTYPED or bool(node.branches) or "Sequence" in node.op.removeprefix("ReverseSequence")


class StorageTypes:
    """For one model, whose constants and types it adds to."""

    def __init__(self, constants: dict[str, Array], dtypes: dict[str, DType]) -> None:
        self._constants, self._dtypes = constants, dtypes
        self._packed: dict[str, tuple[str, Packed]] = {}

    def _fresh(self, hint: str, dtype: DType) -> str:
        self._dtypes[name := fresh_name(hint)] = dtype
        return name

    def _constant(self, array: Array) -> str:
        self._constants[name := self._fresh("constant", array.dtype)] = array
        return name

    def add_packed(self, name: str, weight: Packed) -> None:
        self._packed[name], self._dtypes[name] = (self._constant(weight.data), weight), weight.dtype

    def with_weights(self, nodes: list[Node], outputs: list[str]) -> tuple[list[Node], list[str]]:
        """Each graph unpacks the weights that it reads, so that its passes see them."""
        if not self._packed:
            return nodes, outputs
        unpacking: dict[str, Node] = {}

        def unpacked(name: str) -> str:
            if name in self._packed and name not in unpacking:
                data, weight = self._packed[name]
                result = self._fresh(name, weight.dtype)
                unpacking[name] = Node("acl.Unpack", [data], [result], weight.attributes, name)
            return unpacking[name].outputs[0] if name in unpacking else name

        for node in nodes:
            node.inputs = [*map(unpacked, node.inputs)]
        outputs = [*map(unpacked, outputs)]
        return [*unpacking.values(), *nodes], outputs

    def taken(self, name: str) -> list[Node]:
        """For an input of narrow integers, the node that makes bytes of what ml_dtypes stores."""
        if not (bits := narrow_bits(dtype := self._dtypes[name])):
            return []
        self._dtypes[name] = callers_type(dtype)
        attributes = {"bits": bits, "dtype": plain(dtype)}
        return [Node("acl.LowBits", [name], [self._fresh(name, dtype)], attributes, name)]

    def returned(self, name: str) -> list[Node]:
        """The same for an output, the other way."""
        if not (bits := narrow_bits(self._dtypes.get(name))):
            return []
        dtype = callers_type(self._dtypes[name])
        return [Node("acl.LowBits", [name], [self._fresh(name, dtype)], {"bits": bits, "dtype": dtype}, name)]

    def adapted(self, node: Node) -> list[Node]:
        """The nodes that stand for one whose outputs' types are recorded."""
        types = [*map(self._dtypes.get, node.inputs + node.outputs)]
        if all(dtype is None or dtype.isbuiltin == 1 for dtype in types):
            return [node]
        if node.op == "com.microsoft.GatherBlockQuantized" and narrow_bits(types[0]):
            node.op = "acl.GatherNarrow"  # Plain bytes would hold several values each.
        nodes = self._in_float32(node) if any(map(_is_bf16, types)) and not _hands_on(node) else [node]
        if any(map(narrow_bits, types)) and node.op in (
            *_CASTS,
            "QuantizeLinear",
            "com.microsoft.QuantizeLinear",
        ):
            nodes[-1:] = self._in_range(nodes[-1])
        return nodes

    def _in_float32(self, node: Node) -> list[Node]:
        before: list[Node] = []
        after: list[Node] = []
        for names, casts in (node.inputs, before), (node.outputs, after):
            for place, name in enumerate(names):
                if _is_bf16(dtype := self._dtypes.get(name)):
                    names[place] = wide = self._fresh(name, FP32)
                    source, result, to = (name, wide, FP32) if casts is before else (wide, name, dtype)
                    casts.append(Node("Cast", [source], [result], {"to": to}, node.name))
        for key, value in node.attributes.items():
            if _is_bf16(value):
                node.attributes[key] = value.astype(FP32) if isinstance(value, np.ndarray) else FP32
        return [*before, node, *after]

    def _in_range(self, node: Node) -> list[Node]:
        source, dtype = self._dtypes.get(node.inputs[0]), self._dtypes.get(node.outputs[0])
        if node.op == "BitCast" and narrow_bits(source) != narrow_bits(dtype):
            raise Unsupported("BitCast between types of different widths is not supported")
        if dtype is None or not (bits := narrow_bits(dtype)):
            return [node]
        if node.op in _CASTS:
            attributes = {"bits": bits, "dtype": plain(dtype)}
            return [Node("acl.NarrowCast", node.inputs[:1], node.outputs, attributes, node.name)]
        with lazy.importing:
            from acl.graph.lowerings.narrow import ends
        wide = self._fresh(node.name, plain(dtype))
        bounds = [self._constant(np.array(end, plain(dtype))) for end in ends(bits, dtype)]
        return [node.but(outputs=[wide]), Node("Clip", [wide, *bounds], node.outputs, name=node.name)]
