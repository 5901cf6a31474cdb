"""Keeps tensors in 8 bits between a QuantizeLinear and the DequantizeLinear before it."""

from __future__ import annotations

from typing import Any

import numpy as np

from acl.core.dtypes import FP32, FP64, U8
from acl.core.quantization import BYTES, Quantization
from acl.core.records import Record
from acl.graph import interpreter
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.lowerings.activations import ACTIVATIONS
from acl.graph.lowerings.quantization import QUANTIZED_TYPES, quantization_of
from acl.graph.passes.rewriting import activation_of, rewrite, scalar
from acl.kernels.elementwise.activation import formula_of
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

QUANTIZE, DEQUANTIZE = "QuantizeLinear", "DequantizeLinear"
# Each element of their results is an element of the first input.
_PICKING = [
    *("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Gather"),
    *("DepthToSpace", "SpaceToDepth", "MaxPool", "GlobalMaxPool", "Resize", "Pad"),
]
_BINARY = {"Add": "add", "Sub": "subtract", "Mul": "multiply"}
_ON_ELEMENTS = "acl.QuantizedActivation", "acl.QuantizedBinary", "acl.QuantizedCopy", "acl.QuantizedTable"
# Within these scales no float that a fusion skips would overflow, and neither does a multiplier.
_LARGEST_SCALE, _SMALLEST_RESULT_SCALE = 2.0**32, 2.0**-60


class Source(Record):
    """The integers behind a float value."""

    name: str
    quantization: Quantization


def described(graph: Graph, node: Node) -> Quantization | None:
    """What a conversion to or from float32 says of its integers, if that is constant and valid."""
    integers, floats = (node.inputs[0], node.outputs[0])[:: 1 if node.op == DEQUANTIZE else -1]
    scale, zero_point = (graph.constants.get(node.input(index)) for index in (1, 2))
    if (
        scale is None
        or (node.input(2) and zero_point is None)
        or node.attributes.get("block_size")
        or node.attributes.get("precision", FP32) != FP32
        or not any(graph.dtypes.get(integers, FP32) == dtype for dtype in QUANTIZED_TYPES)
        or floats not in graph.dtypes
        or graph.dtypes[floats] != FP32
    ):
        return None
    least, sizes = _SMALLEST_RESULT_SCALE if node.op == QUANTIZE else 0, scale.astype(FP64)
    if not ((least <= sizes) & (sizes <= _LARGEST_SCALE)).all():
        return None
    shape = graph.constants[integers].shape if integers in graph.constants else ()
    try:
        return quantization_of(
            "", graph.dtypes[integers], scale, zero_point, node.attributes.get("axis", 1), shape
        )
    except (ValueError, TypeError):
        return None  # Lowering the node as it is will report this, or else cope.


def source_of(graph: Graph, name: str, per_axis: bool = False) -> Source | None:
    node = graph.producer(name, DEQUANTIZE)
    quantization = described(graph, node) if node else None
    if node is None or quantization is None or not (per_axis or quantization.axis is None):
        return None
    return Source(node.inputs[0], quantization)


def typed_name(graph: Graph, hint: str, dtype: Any) -> str:
    name = fresh_name(hint)
    graph.dtypes[name] = dtype
    return name


def _may_see_only_padding(pool: Node) -> bool:
    """Such a window gives the type's lowest value, which no integer stands for."""
    pads, kernel = pool.attributes.get("pads") or [0], pool.attributes["kernel_shape"]
    is_padded = any(pads) or pool.attributes.get("auto_pad", "").startswith("SAME")
    if max(pool.attributes.get("dilations") or [1]) > 1:
        return is_padded
    return any(pad >= size for pad, size in zip(pads, kernel * 2, strict=False))


def _on_integers(graph: Graph, node: Node, source: Source) -> list[str] | None:
    """The inputs with which a picking operator does the same to the integers."""
    inputs, dtype = [source.name, *node.inputs[1:]], source.quantization.dtype
    mode = node.attributes.get("mode")
    if node.op == "Pad" and mode in (None, "constant"):
        if len(inputs) < 2 or (node.input(2) and scalar(graph, inputs[2], 1) != 0):
            return None
        inputs[2:3] = [graph.add_constant(source.quantization.zero_point.astype(dtype))]
    if node.op == "MaxPool" and (len(node.outputs) > 1 or _may_see_only_padding(node)):
        return None
    is_cropping = node.attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    if node.op == "Resize" and (mode not in (None, "nearest") or is_cropping):
        return None
    return inputs if dtype in interpreter.operator_of(node).types else None


@rewrite(*_PICKING)
def dequantize_later(graph: Graph, node: Node) -> list[Node] | None:
    """Elements are moved while they are still integers."""
    source = source_of(graph, node.inputs[0], per_axis=node.op == "Transpose")
    conversion = graph.producer(node.inputs[0])
    if source is None or conversion is None or (inputs := _on_integers(graph, node, source)) is None:
        return None
    attributes = dict(conversion.attributes)
    if (axis := source.quantization.axis) is not None:
        order = node.attributes.get("perm") or range(graph.constants[source.name].ndim)[::-1]
        if axis not in order:
            return None
        attributes["axis"] = order.index(axis)
    moved = [output and typed_name(graph, output, source.quantization.dtype) for output in node.outputs]
    return [
        node.but(inputs=inputs, outputs=moved),
        *(
            conversion.but(inputs=[integers, *conversion.inputs[1:]], outputs=[output], attributes=attributes)
            for integers, output in zip(moved, node.outputs, strict=True)
            if output
        ),
    ]


@rewrite(QUANTIZE)
def quantize_before_joining(graph: Graph, node: Node) -> list[Node] | None:
    concat, target = graph.sole_producer(node.inputs[0], "Concat"), described(graph, node)
    if concat is None or target is None:
        return None
    parts = [typed_name(graph, name, target.dtype) for name in concat.inputs]
    pairs = zip(concat.inputs, parts, strict=True)
    conversions = [node.but(inputs=[name, *node.inputs[1:]], outputs=[part]) for name, part in pairs]
    return [*conversions, concat.but(inputs=parts, outputs=node.outputs)]


def _single_axis(softmax: Node) -> int | None:
    """Before opset 13 a softmax also took all the later axes."""
    axis: int = interpreter.attribute_of(softmax, "axis")
    return axis if axis == -1 or (softmax.opset or 13) >= 13 else None


def _fused_binary(graph: Graph, node: Node, inner: Node, target: Quantization) -> Node | None:
    clamp = activation_of(graph, inner)
    if clamp is not None and formula_of(clamp).bounds:
        inner = graph.sole_producer(inner.inputs[0]) or inner
    sources = [source for name in inner.inputs if (source := source_of(graph, name))]
    if inner.op not in _BINARY or len(sources) != 2:
        return None
    names, quantizations = zip(*sources, strict=True)
    attributes = {"name": _BINARY[inner.op], "sources": quantizations, "target": target, "clamp": clamp}
    return Node("acl.QuantizedBinary", names, node.outputs, attributes, inner.name)


@rewrite(QUANTIZE)
def fuse_elementwise(graph: Graph, node: Node) -> Node | None:
    target = described(graph, node)
    if target is None:
        return None
    ends: dict[str, Any]
    if source := source_of(graph, node.inputs[0]):
        if source.quantization == target:
            return Node("Identity", [source.name], node.outputs)
        ends = {"source": source.quantization, "target": target}
        return Node("acl.QuantizedCopy", [source.name], node.outputs, ends)
    inner = graph.sole_producer(node.inputs[0], "Softmax", "Clip", *ACTIVATIONS, *_BINARY)
    if inner is None:
        return None
    if inner.op in _BINARY or not (source := source_of(graph, inner.inputs[0])):
        return _fused_binary(graph, node, inner, target)
    ends = {"source": source.quantization, "target": target}
    if activation := activation_of(graph, inner):
        op, attributes = "acl.QuantizedActivation", ends | {"activation": activation}
    elif inner.op == "Softmax" and (axis := _single_axis(inner)) is not None:
        op, attributes = "acl.QuantizedSoftmax", ends | {"axis": axis}
    else:
        return None
    return Node(op, [source.name], node.outputs, attributes, inner.name)


@rewrite(*_ON_ELEMENTS)
def tabulate_chains(graph: Graph, node: Node) -> Node | None:
    """Steps that depend on one byte alone, as in `x * sigmoid(x)`, become one table. No bit changes."""
    earlier = [*filter(None, (graph.sole_producer(name, *_ON_ELEMENTS) for name in node.inputs))]
    chain = [*earlier, node]
    given = {name for step in chain for name in step.inputs} - {step.outputs[0] for step in earlier}
    numbers = {name: graph.constants[name] for name in given if scalar(graph, name) is not None}
    if len(given) != len(numbers) + 1 or not (earlier or numbers):
        return None
    [x] = given - numbers.keys()
    if x not in graph.dtypes or graph.dtypes[x] not in BYTES:
        return None
    arrays = numbers | {x: np.arange(256, dtype=U8).view(graph.dtypes[x])}
    values = {name: Tensor.constant(interpreter.aligned(array)) for name, array in arrays.items()}
    for step in chain:
        [values[step.outputs[0]]] = interpreter.lower(step, values)
    table = memory.evaluate(values[node.outputs[0]])
    return Node("acl.QuantizedTable", [x], node.outputs, {"table": table}, node.name)


@rewrite("AveragePool", "GlobalAveragePool", "ReduceMean")
def fuse_averages(graph: Graph, node: Node) -> Node | None:
    """Their sums become exact, and so the same on every CPU."""
    source = source_of(graph, node.inputs[0])
    if source is None:
        return None
    if node.op == "AveragePool":
        attributes = node.attributes | {"source": source.quantization}
        return Node("acl.QuantizedAveragePool", [source.name], node.outputs, attributes)
    axes = np.ravel(graph.constants.get(node.input(1), node.attributes.get("axes", []))).tolist() or None
    if node.op == "ReduceMean" and axes is None:
        return None
    keepdims = bool(node.attributes.get("keepdims", 1))
    attributes = {"source": source.quantization, "axes": axes, "keepdims": keepdims}
    return Node("acl.QuantizedMean", [source.name], node.outputs, attributes)
