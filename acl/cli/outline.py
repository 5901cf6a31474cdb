"""What a model's file declares, whether or not `acl` can run it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from acl.graph.errors import Unsupported
from acl.graph.files import ModelFiles
from acl.graph.onnx import protos
from acl.graph.onnx.messages import pb

# These hold shapes, indices and masks.
_NO_PARAMETERS = ("int64", "bool", "string")
# The inputs that hold the scales and zero points of others.
_QUANTIZATION = {
    "QuantizeLinear": (1, 2),
    "DequantizeLinear": (1, 2),
    "MatMulInteger": (2, 3),
    "ConvInteger": (2, 3),
    "QLinearConv": (1, 2, 4, 5, 6, 7),
    "QLinearMatMul": (1, 2, 4, 5, 6, 7),
    "MatMulNBits": (2, 3, 4),
    "GatherBlockQuantized": (2, 3),
}


class Outline(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    operators: Counter[str]
    parameters: int


def _type_name(number: int) -> str:
    return (
        pb.TensorProto.DataType.Name(number).lower()
        if number in pb.TensorProto.DataType.values()
        else "unknown"
    )


def _declared(value: pb.ValueInfoProto) -> str:
    try:
        return f"{value.name}: {protos.spec_of(value)}"
    except Unsupported:
        if not value.type.HasField("tensor_type"):
            return f"{value.name}: {(value.type.WhichOneof('value') or 'unknown').removesuffix('_type')}"
    tensor = value.type.tensor_type
    sizes = (str(size.dim_value or size.dim_param or "?") for size in tensor.shape.dim)
    return f"{value.name}: {_type_name(tensor.elem_type)}[{', '.join(sizes)}]"


def with_branches(graph: Any) -> Iterator[Any]:
    """Of a GraphProto, whether `acl`'s own or the onnx package's."""
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.HasField("g"):
            yield from with_branches(attribute.g)


def _of_onnx(files: ModelFiles) -> Outline:
    main = protos.parse(files)[0].graph
    nodes = [node for graph in with_branches(main) for node in graph.node]
    weights = {tensor.name: tensor for graph in with_branches(main) for tensor in graph.initializer}
    inputs = [_declared(value) for value in main.input if value.name not in weights]
    weights |= {n.output[0]: a.t for n in nodes if n.op_type == "Constant" and n.output for a in n.attribute}
    counts = {
        name: math.prod(t.dims)
        for name, t in weights.items()
        if t.dims and _type_name(t.data_type) not in _NO_PARAMETERS
    }
    for node in (node for node in nodes if node.op_type in _QUANTIZATION):
        for index, name in enumerate(node.input):
            if index in _QUANTIZATION[node.op_type]:
                counts.pop(name, None)
            elif node.domain and name in counts and weights[name].data_type == pb.TensorProto.UINT8:
                bits = next((attribute.i for attribute in node.attribute if attribute.name == "bits"), 4)
                counts[name] = math.prod(weights[name].dims) * 8 // max(1, bits)
    operators = Counter(node.op_type for node in nodes if node.op_type != "Constant")
    return Outline(inputs, [*map(_declared, main.output)], operators, sum(counts.values()))


def _of_tflite(files: ModelFiles) -> Outline:
    from acl.graph.tflite import tables

    subgraphs = tables.parse(files.model, files.name).subgraphs

    def declared(index: int) -> str:
        tensor = subgraphs[0].tensors[index]
        sizes = ("?" if size is None else str(size) for size in tensor.signature)
        return f"{tensor.name}: {tensor.type}[{', '.join(sizes)}]"

    # An int32 without a scale is a shape or an index, and not a bias.
    counts = {
        tensor.place: math.prod(tensor.shape)
        for subgraph in subgraphs
        for tensor in subgraph.tensors
        if tensor.place
        and tensor.shape
        and tensor.type not in _NO_PARAMETERS
        and (tensor.type != "int32" or tensor.scale.size)
    }
    operators = Counter(entry.kind for subgraph in subgraphs for entry in subgraph.operators)
    inputs, outputs = ([*map(declared, indices)] for indices in (subgraphs[0].inputs, subgraphs[0].outputs))
    return Outline(inputs, outputs, operators, sum(counts.values()))


def read(files: ModelFiles) -> Outline:
    return _of_tflite(files) if files.is_tflite else _of_onnx(files)
