"""Turns convolutions and matrix products of quantized values into integer layers, packed once."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from acl.core.dtypes import FP32, S32, Array
from acl.core.quantization import BYTES, Quantization
from acl.graph.ir import Graph, Node
from acl.graph.lowerings import arithmetic, linear
from acl.graph.lowerings.activations import activate
from acl.graph.lowerings.quantized import IntegerConv, IntegerDense, unscaled, values_of, zero_point_of
from acl.graph.passes.qdq import DEQUANTIZE, QUANTIZE, Source, described, fused, source_of
from acl.graph.passes.rewriting import activation_of, either_way
from acl.kernels.elementwise.activation import Activation
from acl.kernels.product.quantized_output import magnitude
from acl.ops.movement import memory
from acl.ops.quantized import conversion, product
from acl.ops.quantized.scaling import Scaling
from acl.ops.quantized.tensor import Quantized
from acl.plan.tensor import Tensor

# A file's bias scale is the product of the other two, rounded in its exporter's way.
_BIAS_SCALE_TOLERANCE = 1e-6
# A float bias is rounded to the sums' unit only if that is at most this share of the result's step.
_FINE_UNIT = 1 / 128
# Sums are int32, and their unit over any result's scale must be a float32.
_SUM_LIMIT, _SMALLEST_UNIT = 1 << 31, 2.0**-94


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


class QuantizedLayer(NamedTuple):
    layer: IntegerConv | IntegerDense
    zero_point: int
    scaling: Scaling

    def lower(self, x: Tensor, addend: Tensor | None = None) -> Tensor:
        assert addend is None
        return self.layer.apply(x, self.zero_point, self.scaling)


def _ending(graph: Graph, last: Node) -> tuple[Node, Activation | None, Quantization | None]:
    """The activation and the quantization that follow a node, and the last node among them."""
    activation = target = None
    reader = _sole_reader(graph, last.outputs[0])
    if reader and reader.inputs[0] == last.outputs[0] and (activation := activation_of(graph, reader)):
        last, reader = reader, _sole_reader(graph, reader.outputs[0])
    if reader and reader.op == QUANTIZE and (target := described(graph, reader)):
        last = reader
    return last, activation, target


def _largest_sum(depth: int, a: Source, b: Source) -> int:
    return depth * math.prod(magnitude(q.dtype, q.zero_point) for q in (a.quantization, b.quantization))


def _product_of_values(
    a: Tensor, b: Tensor, *, sources: list[Source], target: Quantization | None, activation: Activation | None
) -> Tensor:
    left, right = (Quantized(x, source.quantization) for x, source in zip((a, b), sources, strict=True))
    is_unit_normal = float(left.quantization.scale) * float(right.quantization.scale) >= _SMALLEST_UNIT
    if is_unit_normal and a.ndim and _largest_sum(a.shape[-1], *sources) < _SUM_LIMIT:
        return values_of(product.matmul(left, right, target, activation=activation))
    y = activate(linear.matmul(conversion.dequantize(left), conversion.dequantize(right)), activation)
    return values_of(conversion.concluded(y, target))


def _weights(graph: Graph, node: Node, source: Source) -> tuple[Quantized, int] | None:
    """The weights as the layer takes them, and their axis of channels."""
    array, q = graph.constants[source.name], source.quantization
    axis = 0 if node.op == "Conv" or node.attributes.get("transB") else 1
    if (
        array.ndim not in ((3, 4) if node.op == "Conv" else (2,))
        or not array.size
        or q.axis not in (None, axis)
    ):
        return None
    values = Tensor.constant(array.T if node.attributes.get("transB") else array)
    return Quantized(values, q), int(node.op != "Conv")


def _static_layer(graph: Graph, node: Node, x: Source, w: Source) -> tuple[Node, Node] | None:
    """The layer, and the last node that it stands for."""
    options = {"alpha": 1, "beta": 1, "transA": 0} | node.attributes
    found = _weights(graph, node, w)
    if found is None or (options["alpha"], options["beta"], options["transA"]) != (1, 1, 0):
        return None
    (weights, axis), source, last = found, x.quantization, node
    channels = weights.values.shape[axis]
    largest = _largest_sum(weights.values.size // channels, x, w)
    unit = np.broadcast_to(source.scale * w.quantization.scale, channels)
    bias = _bias(graph, node.input(2), unit)
    if (node.input(2) and bias is None) or largest >= _SUM_LIMIT:
        return None
    if bias is None and node.op != "Conv" and (add := _sole_reader(graph, node.outputs[0], "Add")):
        bias = _bias(graph, _other_operand(add, node.outputs[0]), unit)
        last = last if bias is None else add
    if bias is not None and not np.isfinite(bias).all():
        return None
    last, activation, target = _ending(graph, last)
    offsets = None if bias is None else Tensor.constant(bias)
    is_coarse = offsets and offsets.dtype == FP32 and target and (unit > _FINE_UNIT * target.scale).any()
    try:
        scaling = Scaling.of(
            node.op, source, w.quantization, channels, offsets, activation, None if is_coarse else target
        )._replace(target=target)
        layer = IntegerConv(weights, **node.attributes) if node.op == "Conv" else IntegerDense(weights)
    except (ValueError, TypeError):
        return None  # In float it either works or is reported.
    packed = QuantizedLayer(layer, int(source.zero_point), scaling)
    return Node("acl.Packed", [x.name, ""], last.outputs, {"layer": packed}, node.name), last


@np.errstate(all="ignore")
def fuse_static_layers(graph: Graph) -> None:
    for node in graph.nodes:
        if node.op not in ("Conv", "MatMul", "Gemm") or node not in graph:
            continue
        x, w = source_of(graph, node.inputs[0]), source_of(graph, node.inputs[1], per_axis=True)
        if x is None or w is None or x.quantization.dtype not in BYTES or w.quantization.dtype not in BYTES:
            continue
        if w.name in graph.constants and (found := _static_layer(graph, node, x, w)):
            graph.replace(found[1], found[0])
        elif node.op == "MatMul" and w.name not in graph.constants:
            last, activation, target = _ending(graph, node)
            lower = functools.partial(
                _product_of_values, sources=[x, w], target=target, activation=activation
            )
            graph.replace(last, fused(lower, [x.name, w.name], last.outputs, node.name))


class DynamicLayer(NamedTuple):
    """`activation(float(integer product) * scale + bias + addend)`, or without a scale the product."""

    layer: IntegerConv | IntegerDense
    channels: int
    bias: Tensor | None = None
    activation: Activation | None = None

    def lower(
        self,
        x: Tensor,
        zero_point: Tensor | None = None,
        scale: Tensor | None = None,
        addend: Tensor | None = None,
    ) -> Tensor:
        offset, is_dense = zero_point_of(x, zero_point), isinstance(self.layer, IntegerDense)
        if scale is None:
            return self.layer.apply(x, offset, Scaling())
        if scale.shape in ((), (1,), (self.channels if is_dense else 1,)):
            multipliers = memory.contiguous(scale.broadcast_to((self.channels,)))
            scaling = Scaling(multipliers, self.bias, activation=self.activation)
            if addend is None:
                return self.layer.apply(x, offset, scaling)
            if isinstance(self.layer, IntegerDense) and addend.shape == (*x.shape[:-1], self.channels):
                return self.layer.apply(x, offset, scaling, addend)
        y = arithmetic.multiply(memory.cast(self.layer.apply(x, offset, Scaling()), FP32), scale)
        bias = self.bias and self.bias.view(self.channels, *[1] * (0 if is_dense else x.ndim - 2))
        return activate(arithmetic.total(y, *filter(None, (bias, addend))), self.activation)


def _has_one_element(graph: Graph, name: str) -> bool:
    is_dynamic = (node := graph.producer(name, "DynamicQuantizeLinear")) and name != node.outputs[0]
    return bool(not name or is_dynamic or (name in graph.constants and graph.constants[name].size == 1))


def _packed_integers(graph: Graph, node: Node) -> DynamicLayer | None:
    array, zero_point = graph.constants.get(node.inputs[1]), graph.constants.get(node.input(3))
    is_conv = node.op == "ConvInteger"
    if array is None or array.dtype not in BYTES or not (is_conv or array.ndim == 2):
        return None
    if (node.input(3) and zero_point is None) or not _has_one_element(graph, node.input(2)):
        return None
    if zero_point is not None and zero_point.ndim > 1:
        return None  # Its axes may add to the result's.
    try:
        weights = unscaled(Tensor.constant(array), zero_point, int(not is_conv))
        layer = IntegerConv(weights, **node.attributes) if is_conv else IntegerDense(weights)
    except (ValueError, TypeError):
        return None
    return DynamicLayer(layer, array.shape[not is_conv])


def _with_epilogue(
    graph: Graph, node: Node, layer: DynamicLayer, last: Node
) -> tuple[Node, DynamicLayer, str]:
    """Absorbs the bias, the addend and the activation after the scaling. Returns the addend's name too."""
    spatial = (1,) * (graph.constants[node.inputs[1]].ndim - 2)
    shapes, addend = [(layer.channels, *spatial), (1, layer.channels, *spatial)][: 1 + bool(spatial)], ""
    while not addend and (add := _sole_reader(graph, last.outputs[0], "Add")):
        other = _other_operand(add, last.outputs[0])
        bias = graph.constants.get(other)
        if layer.bias is None and bias is not None and bias.shape in shapes and bias.dtype == FP32:
            layer = layer._replace(bias=Tensor.constant(bias.reshape(-1).copy()))
        elif spatial:
            break
        else:
            addend = other
        last = add
    reader = _sole_reader(graph, last.outputs[0])
    if reader and reader.inputs[0] == last.outputs[0] and (activation := activation_of(graph, reader)):
        return reader, layer._replace(activation=activation), addend
    return last, layer, addend


def fuse_dynamic_layers(graph: Graph) -> None:
    """An Integer operator, and the Cast, Mul and Add with which dynamic quantization follows it."""
    for node in graph.nodes:
        if node.op not in ("MatMulInteger", "ConvInteger") or not (layer := _packed_integers(graph, node)):
            continue
        inputs, last = [node.inputs[0], node.input(2)], node
        cast = _sole_reader(graph, node.outputs[0], "Cast")
        if cast and cast.attributes["to"] == 1 and (scaling := _sole_reader(graph, cast.outputs[0], "Mul")):
            last, layer, addend = _with_epilogue(graph, node, layer, scaling)
            inputs += [_other_operand(scaling, cast.outputs[0]), addend]
        graph.replace(last, fused(layer.lower, inputs, last.outputs, node.name))
