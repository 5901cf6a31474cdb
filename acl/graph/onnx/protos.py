"""ONNX's messages as arrays and plain values."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

from acl.core import lazy
from acl.core.dtypes import U8, Array, DType, is_half
from acl.graph import limits
from acl.graph.errors import ModelError, UnreadableModel, Unsupported
from acl.graph.files import ModelFiles
from acl.graph.onnx.element_types import callers_type, narrow_bits
from acl.graph.onnx.element_types import element_type as element_type
from acl.graph.onnx.messages import pb
from acl.graph.onnx.skeleton import without_weights
from acl.graph.onnx.storage_types import Packed
from acl.graph.spec import ContainerSpec, TensorSpec
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

# The tag of `ir_version`, with which every writer begins.
_FIRST_BYTE = b"\x08"
_NO_VERSION = 2**63 - 1
# A message class is slow to give its constants.
_Kind, _EXTERNAL = SimpleNamespace(**dict(pb.AttributeProto.AttributeType.items())), pb.TensorProto.EXTERNAL
_LISTS = {
    "float32": ("float_data", "float32"),
    "float64": ("double_data", "float64"),
    "int64": ("int64_data", "int64"),
    "uint32": ("uint64_data", "uint64"),
    "uint64": ("uint64_data", "uint64"),
}


def parse(files: ModelFiles) -> tuple[pb.ModelProto, dict[int, tuple[int, int]]]:
    """The model, and where in its file the data of its large initializers lies."""
    start = bytes(files.model.data[:32])
    try:
        skeleton, places = without_weights(files.model.data)
        model = pb.ModelProto.FromString(skeleton)
    except (IndexError, ValueError, DecodeError) as error:
        if not start.startswith(_FIRST_BYTE):
            raise UnreadableModel(f"{files.name} is not an ONNX file") from None
        if isinstance(error, IndexError):
            raise UnreadableModel(f"{files.name} is truncated: it ends in the middle of the model") from None
        raise UnreadableModel(f"{files.name} is damaged, nested too deeply, or not an ONNX file") from None
    if not model.HasField("graph") or not model.opset_import:
        cause = "truncated, or not an ONNX file" if start else "empty, and so not an ONNX file"
        raise UnreadableModel(
            f"{files.name} is {cause}: it has no {'opset' if model.HasField('graph') else 'graph'}"
        )
    return model, places


def header_of(model: pb.ModelProto) -> dict[str, Any]:
    """What a model says of itself, under onnxruntime's names."""
    return {
        "description": model.doc_string,
        "domain": model.domain,
        "graph_description": model.graph.doc_string,
        "graph_name": model.graph.name,
        "producer_name": model.producer_name,
        "version": model.model_version if model.HasField("model_version") else _NO_VERSION,
    }


def _external(tensor: pb.TensorProto, nbytes: int, files: ModelFiles) -> Array:
    entries = {entry.key: entry.value for entry in tensor.external_data[:]}
    location, offset, length = entries.get("location", ""), entries.get("offset", "0"), entries.get("length")
    blob = files.weights(location)
    # A length of 0 is one that is left out.
    if not offset.isdecimal() or length not in (None, "0", str(nbytes)):
        raise ModelError(f"the weight {tensor.name!r} of {nbytes} bytes has a wrong offset or length")
    if int(offset) + nbytes > len(blob.data):
        raise ModelError(f"the weight file {location!r} is truncated: {tensor.name!r} lies past its end")
    return blob.view(int(offset), nbytes)


def _listed(tensor: pb.TensorProto, dtype: DType) -> Array:
    """Data in the list for its type. Whatever is narrower than 32 bits is listed as int32, by its bits."""
    field, listed = _LISTS.get(dtype.name, ("int32_data", "int32"))
    values = np.array(getattr(tensor, field)[:], listed)
    return values.astype(np.uint16 if is_half(dtype) else dtype)


def weight_of(
    tensor: pb.TensorProto, files: ModelFiles, place: tuple[int, int] | None = None
) -> Array | Packed:
    """`place` is where the data lies in the model's file, if it was kept from the parser."""
    dtype, shape = element_type(tensor.data_type), tuple(tensor.dims[:])
    bits = narrow_bits(dtype)
    nbytes = -(-math.prod(shape) * (bits or 8 * dtype.itemsize) // 8)
    try:
        if shape and min(shape) < 0:
            raise ValueError
        if tensor.data_location == _EXTERNAL:
            data = _external(tensor, nbytes, files)
        elif place is not None:
            data = files.model.view(*place)
        elif tensor.HasField("raw_data"):
            data = np.frombuffer(tensor.raw_data, np.uint8)
        else:
            data = _listed(tensor, U8 if bits else dtype)
        return Packed(data.reshape(nbytes), dtype, shape) if bits else data.view(dtype).reshape(shape)
    except ModelError:
        raise
    except ValueError:
        raise ModelError(f"the data of {tensor.name!r} does not fill its shape {shape} of {dtype}") from None


def array_of(tensor: pb.TensorProto, files: ModelFiles) -> Array:
    weight = weight_of(tensor, files)
    if isinstance(weight, Packed):
        with lazy.importing:
            from acl.graph.lowerings.narrow import unpack
        return memory.evaluate(unpack(Tensor.constant(weight.data), **weight.attributes)).view(weight.dtype)
    return weight


def dense_array_of(sparse: pb.SparseTensorProto, files: ModelFiles) -> Array:
    values, indices = array_of(sparse.values, files), array_of(sparse.indices, files)
    limits.check_bytes("a sparse weight", math.prod(sparse.dims) * values.itemsize, limits.FOLDED_BYTES)
    try:
        dense = np.zeros(tuple(sparse.dims), values.dtype)
        places = indices if indices.ndim == 1 else np.ravel_multi_index(indices.T, dense.shape)
        dense.reshape(-1)[places] = values
    except (IndexError, ValueError, TypeError):
        raise ModelError(f"the sparse weight {sparse.values.name!r} has wrong indices") from None
    return dense


def attribute_value(attribute: pb.AttributeProto, files: ModelFiles) -> Any:
    match attribute.type:
        case _Kind.INT:
            return attribute.i
        case _Kind.INTS:
            return attribute.ints[:]
        case _Kind.FLOAT:
            return attribute.f
        case _Kind.FLOATS:
            return attribute.floats[:]
        case _Kind.STRING:
            return attribute.s.decode(errors="replace")
        case _Kind.STRINGS:
            return [text.decode(errors="replace") for text in attribute.strings]
        case _Kind.TENSOR:
            return array_of(attribute.t, files)
        case _Kind.SPARSE_TENSOR:
            return dense_array_of(attribute.sparse_tensor, files)
        case _Kind.TYPE_PROTO:
            return element_type(innermost(attribute.tp).tensor_type.elem_type)
    raise Unsupported(f"the kind of the attribute {attribute.name!r} is not supported")


def _within_optional(declared: pb.TypeProto) -> pb.TypeProto:
    return declared.optional_type.elem_type if declared.HasField("optional_type") else declared


def innermost(declared: pb.TypeProto) -> pb.TypeProto:
    """The type of the elements of a sequence or an optional, or else the type itself."""
    inner = _within_optional(declared)
    return inner.sequence_type.elem_type if inner.HasField("sequence_type") else inner


def spec_of(value: pb.ValueInfoProto) -> TensorSpec:
    kind = innermost(value.type).WhichOneof("value")
    if kind != "tensor_type":
        where = "" if innermost(value.type) == value.type else " as an element"
        raise Unsupported(f"the type {(kind or 'undefined').removesuffix('_type')} is not supported{where}")
    declared = innermost(value.type).tensor_type
    sizes = tuple(
        size.dim_value if size.HasField("dim_value") and size.dim_value >= 0 else size.dim_param or None
        for size in declared.shape.dim
    )
    fields = (
        value.name,
        callers_type(element_type(declared.elem_type)),
        sizes if declared.HasField("shape") else None,
    )
    is_sequence = _within_optional(value.type).HasField("sequence_type")
    if (is_optional := value.type.HasField("optional_type")) or is_sequence:
        return ContainerSpec(*fields, is_sequence=is_sequence, is_optional=is_optional)
    return TensorSpec(*fields)


def _names_read(node: pb.NodeProto) -> list[str]:
    names: list[str] = node.input[:]
    for attribute in node.attribute[:]:
        if attribute.type == _Kind.GRAPH:
            branch = attribute.g
            own = {name for inner in branch.node for name in inner.output}
            own.update(value.name for values in (branch.input, branch.initializer) for value in values)
            read = [name for inner in branch.node for name in _names_read(inner)]
            names += {*read, *(value.name for value in branch.output)} - own
    return names


def in_order(nodes: Sequence[pb.NodeProto]) -> list[pb.NodeProto]:
    """The nodes, each after those that it reads, and otherwise as they were."""
    producers = {name: index for index, node in enumerate(nodes) for name in node.output[:] if name}
    for index, node in enumerate(nodes):
        if max(map(producers.get, _names_read(node), itertools.repeat(-1)), default=-1) >= index:
            return _sorted(nodes, producers)
    return list(nodes)


def _sorted(nodes: Sequence[pb.NodeProto], producers: dict[str, int]) -> list[pb.NodeProto]:
    waits_for = [{producers[name] for name in _names_read(node) if name in producers} for node in nodes]
    followers: list[list[int]] = [[] for _ in nodes]
    for index, earlier in enumerate(waits_for):
        for other in earlier:
            followers[other].append(index)
    ready, ordered = [index for index, earlier in enumerate(waits_for) if not earlier], []
    while ready:
        index = heapq.heappop(ready)
        ordered.append(nodes[index])
        for follower in followers[index]:
            waits_for[follower].remove(index)
            if not waits_for[follower]:
                heapq.heappush(ready, follower)
    if len(ordered) < len(nodes):
        index, seen = next(index for index, earlier in enumerate(waits_for) if earlier), set()
        while index not in seen:
            seen.add(index)
            index = min(waits_for[index])
        node = nodes[index]
        raise ModelError(f"the graph has a cycle through {node.op_type} node {node.name or node.output[0]!r}")
    return ordered
