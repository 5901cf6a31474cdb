"""Turns convolutions and matrix products of quantized values into integer layers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from acl.core.dtypes import FP32, S32, U8, Array
from acl.core.quantization import BYTES, Quantization
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.lowerings.quantized import unscaled
from acl.graph.lowerings.quantized_fusions import SUM_LIMIT, largest_sum
from acl.graph.passes.layers import convolution_attributes, transposed_attributes
from acl.graph.passes.qdq import DEQUANTIZE, QUANTIZE, Source, described, source_of
from acl.graph.passes.rewriting import activation_of, either_way, rewrite
from acl.kernels.elementwise.activation import Activation
from acl.ops.movement import memory
from acl.ops.quantized.scaling import Scaling
from acl.plan.tensor import Tensor

# A file's bias scale is the product of the other two, rounded in its exporter's way.
_BIAS_SCALE_TOLERANCE = 1e-6
# A float bias is rounded to the sums' unit only if that is at most this share of the result's step.
_FINE_UNIT = 1 / 128
# The inputs of "acl.QuantizedDynamicLayer".
_X, _WEIGHTS, _ZERO_POINT, _SCALE, _BIAS, _ADDEND, _INPUT_SCALE = range(7)


def _sole_reader(graph: Graph, name: str, *ops: str) -> Node | None:
    readers = graph.readers(name)
    return readers[0] if readers and graph.uses(name) == 1 and (not ops or readers[0].op in ops) else None


def _other_operand(node: Node, name: str) -> str:
    return next(other for one, other in either_way(node) if one == name)


def _bias(graph: Graph, name: str, unit: Array) -> Array | None:
    """One value for each channel: int32 if it is in the sums' unit, and else float32."""
    array, node = graph.constants.get(name), graph.producer(name, DEQUANTIZE)
    if node is not None and graph.are_constant(node.inputs):
        values, scale, zero_point = (graph.constants.get(node.input(i), np.zeros((), S32)) for i in range(3))
        if values.shape != unit.shape or {scale.shape, zero_point.shape} - {(), (1,), unit.shape}:
            return None
        if (
            values.dtype == S32
            and not zero_point.any()
            and np.allclose(scale, unit, _BIAS_SCALE_TOLERANCE, 0)
        ):
            return values.copy()
        array = (values.astype(np.int64) - zero_point).astype(FP32) * scale
    return array.copy() if array is not None and (array.dtype, array.shape) == (FP32, unit.shape) else None


def _ending(graph: Graph, last: Node) -> tuple[Node, Activation | None, Quantization | None]:
    """The activation and the quantization that follow a node, and the last node among them."""
    activation = target = None
    reader = _sole_reader(graph, last.outputs[0])
    if reader and reader.inputs[0] == last.outputs[0] and (activation := activation_of(graph, reader)):
        last, reader = reader, _sole_reader(graph, reader.outputs[0])
    if reader and reader.op == QUANTIZE and (target := described(graph, reader)):
        last = reader
    return last, activation, target


def _layer_attributes(node: Node, array: Array, given: Quantization | Array | None) -> dict[str, Any] | None:
    """Those from which `integer_layer` is made, given the weights' quantization or only their zero point."""
    is_conv = node.op in ("Conv", "ConvInteger")
    if array.ndim not in ((3, 4) if is_conv else (2,)):
        return None
    transposes = not is_conv and not node.attributes.get("transB")
    attributes = convolution_attributes(array, node.attributes) if is_conv else {"transposes": transposes}
    if isinstance(given, Quantization) and given.axis:
        given = given.zero_point.astype(given.dtype)  # The layer has its channels first.
    try:
        if not isinstance(given, Quantization):
            given = unscaled(array.dtype, array.shape[:: -1 if transposes else 1], given)
    except (ValueError, TypeError):
        return None  # Lowering the node as it is will report this.
    return attributes and attributes | {"quantization": given}


def _transposed_attributes(node: Node, array: Array, q: Quantization) -> dict[str, Any] | None:
    """For a layer with one zero point, whose taps reach every phase of the stride."""
    attributes = transposed_attributes(array, node.attributes) if array.ndim in (3, 4) else None
    zero_points = set(q.zero_point.ravel().tolist())
    if not attributes or len(zero_points) > 1 or attributes["groups"] < 1:
        return None
    windows = attributes["windows"]
    axes = zip(windows.kernel, windows.strides, windows.dilations, strict=True)
    if any(kernel < stride or math.gcd(stride, dilation) > 1 for kernel, stride, dilation in axes):
        return None
    if attributes["groups"] > 1 and q.scale.size > 1:
        return None
    return attributes | {"quantization": Quantization(node.op, q.dtype, 1, zero_points.pop())}


def _fuse_static_layer(graph: Graph, node: Node, x: Source, w: Source) -> None:
    options = {"alpha": 1, "beta": 1, "transA": 0} | node.attributes
    array, q, source, last = graph.constants[w.name], w.quantization, x.quantization, node
    axis = 0 if node.op == "Conv" or node.attributes.get("transB") else 1
    if (options["alpha"], options["beta"], options["transA"]) != (1, 1, 0) or q.axis not in (None, axis):
        return
    is_transposed = node.op == "ConvTranspose"
    describe = _transposed_attributes if is_transposed else _layer_attributes
    if not array.size or not (attributes := describe(node, array, q)):
        return
    channels = array.shape[axis] * (attributes["groups"] if is_transposed else 1)
    largest = largest_sum(array.size // channels, source, q)
    unit = np.broadcast_to(source.scale * w.quantization.scale, channels)
    bias = _bias(graph, node.input(2), unit)
    if (node.input(2) and bias is None) or largest >= SUM_LIMIT:
        return
    if bias is None and array.ndim == 2 and (add := _sole_reader(graph, node.outputs[0], "Add")):
        bias = _bias(graph, _other_operand(add, node.outputs[0]), unit)
        last = last if bias is None else add
    if bias is not None and not np.isfinite(bias).all():
        return
    last, activation, target = _ending(graph, last)
    offsets = None if bias is None else Tensor.constant(bias)
    is_coarse = offsets and offsets.dtype == FP32 and target and (unit > _FINE_UNIT * target.scale).any()
    try:
        scaling = Scaling.of(
            node.op, source, w.quantization, channels, offsets, activation, None if is_coarse else target
        )._replace(target=target)
    except (ValueError, TypeError):
        return  # In float it either works or is reported.
    tables = [
        graph.add_constant(memory.evaluate(t)) if t else "" for t in (scaling.multipliers, scaling.bias)
    ]
    attributes["scaling"] = scaling._replace(multipliers=None, bias=None)
    op = "acl.QuantizedConvTranspose" if is_transposed else "acl.QuantizedLayer"
    graph.replace(last, Node(op, [x.name, w.name, *tables], last.outputs, attributes, node.name))


@rewrite("Conv", "ConvTranspose", "MatMul", "Gemm")
@np.errstate(all="ignore")
def fuse_static_layers(graph: Graph, node: Node) -> None:
    x, w = source_of(graph, node.inputs[0]), source_of(graph, node.inputs[1], per_axis=True)
    if x is None or w is None or x.quantization.dtype not in BYTES or w.quantization.dtype not in BYTES:
        return
    if w.name in graph.constants:
        _fuse_static_layer(graph, node, x, w)
    elif node.op == "MatMul":
        last, activation, target = _ending(graph, node)
        attributes = {"sources": (x.quantization, w.quantization), "target": target, "activation": activation}
        product = Node("acl.QuantizedMatMul", [x.name, w.name], last.outputs, attributes, node.name)
        graph.replace(last, product)


def _has_one_element(graph: Graph, name: str) -> bool:
    is_dynamic = (node := graph.producer(name, "DynamicQuantizeLinear")) and name != node.outputs[0]
    return bool(not name or is_dynamic or (name in graph.constants and graph.constants[name].size == 1))


def _dynamic_attributes(graph: Graph, node: Node) -> dict[str, Any] | None:
    array, zero_point = graph.constants.get(node.inputs[1]), graph.constants.get(node.input(3))
    if array is None or array.dtype not in BYTES:
        return None
    if (node.input(3) and zero_point is None) or not _has_one_element(graph, node.input(2)):
        return None
    if zero_point is not None and zero_point.ndim > 1:
        return None  # Its axes may add to the result's.
    attributes = _layer_attributes(node, array, zero_point)
    if attributes and node.op == "MatMulInteger":
        widest = unscaled(U8, (), None)  # The input's zero point may be any.
        if largest_sum(len(array), widest, attributes["quantization"]) >= SUM_LIMIT:
            return None  # The operator's own lowering sums it in parts.
    return attributes


def _epilogue(graph: Graph, weights: Array, last: Node) -> tuple[Node, str, str, Activation | None]:
    """The last node of the bias, the addend and the activation that follow the scaling, and those three."""
    spatial, bias, addend = (1,) * (weights.ndim - 2), "", ""
    shapes = [(len(weights), *spatial), (1, len(weights), *spatial)] if spatial else [weights.shape[1:]]
    while not addend and (add := _sole_reader(graph, last.outputs[0], "Add")):
        other = _other_operand(add, last.outputs[0])
        array = graph.constants.get(other)
        if not bias and array is not None and array.shape in shapes and array.dtype == FP32:
            bias = graph.add_constant(array.reshape(-1).copy())
        elif spatial:
            break
        else:
            addend = other
        last = add
    reader = _sole_reader(graph, last.outputs[0])
    if reader and reader.inputs[0] == last.outputs[0] and (activation := activation_of(graph, reader)):
        return reader, bias, addend, activation
    return last, bias, addend, None


def _scales(graph: Graph, node: Node, name: str) -> tuple[str, str]:
    """A dense layer's scale as one for each channel and the input's own, or else as it is."""
    product, source = graph.producer(name, "Mul"), graph.producer(node.input(2), "DynamicQuantizeLinear")
    if product and source and node.op == "MatMulInteger":
        channels = graph.constants[node.inputs[1]].shape[1]
        for own, other in either_way(product):
            array = graph.constants.get(other)
            if (
                own == source.outputs[1]
                and array is not None
                and array.dtype == FP32
                and array.shape in ((), (1,), (channels,))
            ):
                return graph.add_constant(np.full(channels, array)), own
    return name, ""


@rewrite("MatMulInteger", "ConvInteger")
def fuse_dynamic_layers(graph: Graph, node: Node) -> None:
    """An Integer operator, and the Cast, Mul and Add with which dynamic quantization follows it."""
    if not (attributes := _dynamic_attributes(graph, node)):
        return
    inputs, last = [*node.inputs[:2], node.input(2)], node
    cast = _sole_reader(graph, node.outputs[0], "Cast")
    if cast and cast.attributes["to"] == FP32 and (scaling := _sole_reader(graph, cast.outputs[0], "Mul")):
        last, bias, addend, attributes["activation"] = _epilogue(graph, graph.constants[inputs[1]], scaling)
        scale, input_scale = _scales(graph, node, _other_operand(scaling, cast.outputs[0]))
        inputs += [scale, bias, addend, input_scale]
    graph.replace(last, Node("acl.QuantizedDynamicLayer", inputs, last.outputs, attributes, node.name))


def _projection_kind(graph: Graph, node: Node) -> tuple[object, ...] | None:
    """What dynamic dense layers must have in common to become one."""
    if node.op != "acl.QuantizedDynamicLayer" or not node.input(_INPUT_SCALE):
        return None
    if node.inputs[_ADDEND] or node.attributes["activation"] or graph.uses(node.inputs[_WEIGHTS]) > 1:
        return None
    weights = graph.constants[node.inputs[_WEIGHTS]]
    return *(node.inputs[i] for i in (_X, _ZERO_POINT, _INPUT_SCALE)), len(weights), weights.dtype


@rewrite("acl.QuantizedDynamicLayer")
def join_dynamic_projections(graph: Graph, node: Node) -> None:
    """As `join_projections`. Each column keeps its own scale and zero point, and so its bits."""
    kind = _projection_kind(graph, node)
    readers = sorted(set(graph.readers(node.inputs[_X])), key=lambda reader: reader.position)
    siblings = [reader for reader in readers if kind and _projection_kind(graph, reader) == kind]
    if len(siblings) < 2 or node is not siblings[0]:
        return
    widths, inputs = [graph.constants[n.inputs[_SCALE]].size for n in siblings], list(node.inputs)
    pairs = list(zip(siblings, widths, strict=True))
    for index in _WEIGHTS, _SCALE, _BIAS:
        parts = [graph.constants.get(n.inputs[index], np.zeros(width, FP32)) for n, width in pairs]
        inputs[index] = graph.add_constant(np.concatenate(parts, -1))
    weights, joined = graph.constants[inputs[_WEIGHTS]], fresh_name(node.name)
    zero_points = [np.full(width, n.attributes["quantization"].zero_point) for n, width in pairs]
    quantization = unscaled(weights.dtype, weights.T.shape, np.concatenate(zero_points).astype(weights.dtype))
    attributes = node.attributes | {"quantization": quantization}
    layer = Node(node.op, inputs, [joined], attributes, f"{node.name} and {len(siblings) - 1} more")
    split = Node("Split", [joined], [n.outputs[0] for n in siblings], {"axis": -1, "split": widths})
    graph.replace(node, layer, split, absorbed=siblings[1:])
