"""Folds and fuses what surrounds a convolution or a dense layer into it.

`find_layers` gives both one form, with the inputs (x, weights, bias, addend). The weights and any bias
are constant; those of "acl.Dense" are (in, out). `blocks` finds a third kind, which has more inputs before
the addend.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from acl.core.dtypes import FP32, FP64, NEURAL, Array
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.lowerings.activations import ACTIVATIONS
from acl.graph.lowerings.windows import windows_of
from acl.graph.passes.rewriting import (
    LARGEST_MOVED,
    activation_of,
    either_way,
    is_finite,
    is_neural,
    is_plain_product,
    rewrite,
    scalar,
    with_addend,
)

LAYERS = ("acl.Conv", "acl.Dense", "acl.BlockDense")
X, WEIGHTS, BIAS, ADDEND = 0, 1, 2, -1
# A shift may cancel a bias down to this share. Beyond that the model may be after the rounding in between,
# as `(x + 12582912) - 12582912` is.
_LEAST_REMAINDER = 2.0**-8
_TINY = np.finfo(FP32).tiny  # Products may take anything less as zero.


def convolution_attributes(weights: Array, given: dict[str, Any]) -> dict[str, Any] | None:
    geometry = dict(given)
    groups = geometry.pop("group", 1)
    try:
        return {"windows": windows_of(weights.shape, **geometry), "groups": groups}
    except (ValueError, TypeError):
        return None  # Lowering the node as it is will report this.


def _conv_layer(graph: Graph, node: Node, weights: Array) -> Node | None:
    bias = graph.constants.get(node.input(BIAS))
    if weights.ndim not in (3, 4) or (node.input(BIAS) and (bias is None or bias.shape != weights.shape[:1])):
        return None
    if (attributes := convolution_attributes(weights, node.attributes)) is None:
        return None
    return node.but(op="acl.Conv", inputs=[*node.inputs[:BIAS], node.input(BIAS), ""], attributes=attributes)


def _dense_layer(graph: Graph, node: Node, weights: Array) -> list[Node] | None:
    if weights.ndim != 2 or not is_plain_product(node):
        return None
    matrix = graph.add_constant(weights.T) if node.attributes.get("transB") else node.inputs[WEIGHTS]
    return with_addend(node, Node("acl.Dense", [node.inputs[X], matrix, "", ""], node.outputs))


@rewrite("DeformConv")
def sample_before_convolving(graph: Graph, node: Node) -> list[Node] | None:
    """What is left is an ordinary convolution, which the passes below pack and fuse."""
    x, weights, offsets, bias, mask = map(node.input, range(5))
    given, seen = dict(node.attributes), fresh_name(node.name)
    sampling = {"offset_group": given.pop("offset_group", 1)}
    if weights not in graph.constants or not (
        found := convolution_attributes(graph.constants[weights], given)
    ):
        return None
    if graph.constants[weights].dtype not in NEURAL:
        return None
    graph.dtypes[seen] = graph.constants[weights].dtype
    geometry = {"group": found["groups"], "strides": list(found["windows"].kernel)}
    return [
        Node(
            "acl.DeformedWindows",
            [x, offsets, mask],
            [seen],
            sampling | {"windows": found["windows"]},
            node.name,
        ),
        Node("Conv", [seen, weights, bias], node.outputs, geometry, node.name),
    ]


@rewrite("Conv", "MatMul", "Gemm")
def find_layers(graph: Graph, node: Node) -> Node | list[Node] | None:
    weights = graph.constants.get(node.inputs[WEIGHTS])
    if weights is None or weights.dtype not in NEURAL or not weights.size:
        return None
    return (_conv_layer if node.op == "Conv" else _dense_layer)(graph, node, weights)


@rewrite("acl.Conv", "acl.QuantizedLayer")
def fold_padding(graph: Graph, node: Node) -> Node | None:
    """Zeros around the image become the convolution's own padding."""
    pad, windows = graph.producer(node.inputs[X], "Pad"), node.attributes.get("windows")
    if not (pad and windows) or pad.attributes.get("mode", "constant") != "constant" or pad.input(3):
        return None
    zero = 0 if node.op == "acl.Conv" else node.attributes["scaling"].zero_point
    value = scalar(graph, pad.input(2), 1) if pad.input(2) else pad.attributes.get("value", 0)
    widths = np.asarray(graph.constants.get(pad.input(1), pad.attributes.get("pads", [])))
    if value != zero or windows.auto_pad.startswith("SAME") or widths.shape != (2 * len(windows.kernel) + 4,):
        return None
    pairs = widths.reshape(2, -1).T
    if pairs[:2].any() or pairs.min() < 0:
        return None
    if not is_finite(graph, node.inputs[WEIGHTS]):
        return None  # A kernel may skip its own padding, but zero times infinity is NaN.
    pads = tuple((before, after) for before, after in (pairs[2:] + windows.pads).tolist())
    attributes = node.attributes | {"windows": windows._replace(pads=pads, auto_pad="NOTSET")}
    return node.but(inputs=[pad.inputs[0], *node.inputs[1:]], attributes=attributes)


def _open_layer(graph: Graph, name: str) -> Node | None:
    """The layer that computes a value for one reader, and does nothing yet after adding its bias."""
    layer = graph.sole_producer(name, *LAYERS)
    return layer if layer and not layer.inputs[ADDEND] and "activation" not in layer.attributes else None


def _per_channel(graph: Graph, layer: Node, name: str) -> Array | None:
    """A constant operand as one value for each of the layer's channels, if that is how it broadcasts."""
    array, weights = graph.constants.get(name), graph.constants[layer.inputs[WEIGHTS]]
    if array is None or array.dtype != weights.dtype:
        return None
    is_conv = layer.op == "acl.Conv"
    shape = (1, weights.shape[0], *[1] * (weights.ndim - 2)) if is_conv else weights.shape[1:]
    if array.ndim > len(shape) or any(
        a not in (1, b) for a, b in zip(array.shape[::-1], shape[::-1], strict=False)
    ):
        return None
    return np.broadcast_to(array, shape).reshape(-1)


def _batch_norm_terms(graph: Graph, layer: Node, node: Node) -> tuple[Array, Array] | None:
    channels = graph.constants[layer.inputs[WEIGHTS]].shape[:1]
    given = [graph.constants[name].astype(FP64) for name in node.inputs[1:] if name in graph.constants]
    is_training = node.attributes.get("training_mode") or any(node.outputs[1:])
    if layer.op != "acl.Conv" or is_training or [array.shape for array in given] != [channels] * 4:
        return None
    gain, shift, mean, variance = given
    scale = gain / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return scale, shift - mean * scale


def _terms(graph: Graph, layer: Node, node: Node, other: str) -> tuple[Array | None, Array | float] | None:
    """What a node does to a layer's result, as a scale and a shift for each channel."""
    if node.op == "BatchNormalization":
        return _batch_norm_terms(graph, layer, node) if node.attributes.get("spatial", 1) else None
    values = _per_channel(graph, layer, other)
    if values is None:
        return None
    if node.op in ("Add", "Sub"):
        return None, values if node.op == "Add" else -values
    return values if node.op == "Mul" else 1 / values.astype(FP64), 0


def _scaled_weights(weights: Array, scale: Array) -> Array | None:
    """None if a weight would vanish, or grow so that products overflow. In fp16 too many would."""
    if weights.dtype != FP32:
        return None
    factors = scale.astype(FP32)
    scaled = weights * factors
    sizes = np.abs(scaled)
    if not sizes.max() < LARGEST_MOVED or ((np.abs(factors) < _TINY) & (scale != 0)).any():
        return None
    has_vanished = sizes.min() < _TINY and ((sizes < _TINY) & (np.abs(weights) >= _TINY) & (scale != 0)).any()
    return None if has_vanished else scaled


def _cancels(bias: Array | float, shift: Array | float) -> bool:
    sizes = np.abs(np.add(bias, shift, dtype=FP64))
    usual = np.sort(sizes)[len(sizes) // 2]  # One channel may cancel by chance.
    return bool((np.maximum(sizes, usual) < _LEAST_REMAINDER * np.abs(bias)).any())


def _operands(node: Node) -> Iterable[tuple[str, str]]:
    return either_way(node) if node.op in ("Add", "Mul") else [(node.inputs[0], node.inputs[1])]


def _is_undone(graph: Graph, layer: Node, name: str, bias: Array) -> bool:
    """Whether the next node cancels a bias. Sums start from theirs, so each term would be rounded to it."""
    return any(
        operand == name and (terms := _terms(graph, layer, reader, other)) and _cancels(bias, terms[1])
        for reader in graph.readers(name)
        if reader.op in ("Add", "Sub")
        for operand, other in _operands(reader)
    )


@rewrite("BatchNormalization", "Add", "Sub", "Mul", "Div")
@np.errstate(all="ignore")
def fold_scales_and_shifts(graph: Graph, node: Node) -> Node | None:
    """Batch norm, a bias, and any other constant scale or shift of the channels go into the weights."""
    for name, other in _operands(node):
        layer = _open_layer(graph, name)
        terms = _terms(graph, layer, node, other) if layer else None
        if layer is None or terms is None:
            continue
        (scale, shift), inputs = terms, list(layer.inputs)
        weights, bias = graph.constants[inputs[WEIGHTS]], graph.constants.get(inputs[BIAS], 0.0)
        bias = bias if scale is None else bias * scale.astype(FP64)
        total = np.add(bias, shift, dtype=FP64)
        if not np.abs(total).max() < LARGEST_MOVED:
            continue
        if _cancels(bias, shift) or _is_undone(graph, layer, node.outputs[0], total):
            continue
        if scale is not None:
            factors = scale.reshape(-1, *[1] * (weights.ndim - 1) * (layer.op == "acl.Conv"))
            if layer.op == "acl.BlockDense" or (scaled := _scaled_weights(weights, factors)) is None:
                continue
            inputs[WEIGHTS] = graph.add_constant(scaled)
        inputs[BIAS] = graph.add_constant(total.astype(weights.dtype))
        return layer.but(inputs=inputs, outputs=node.outputs[:1])
    return None


@rewrite("Add", "Sum")
def fuse_residuals(graph: Graph, node: Node) -> Node | None:
    """Of two layers that are added, the later takes the other's result as its addend."""
    found = [(layer, other) for name, other in either_way(node) if (layer := _open_layer(graph, name))]
    if not found:
        return None
    layer, addend = max(found, key=lambda pair: pair[0].position)
    return layer.but(inputs=[*layer.inputs[:ADDEND], addend], outputs=node.outputs)


@rewrite("Clip", *ACTIVATIONS)
def fuse_activations(graph: Graph, node: Node) -> Node | None:
    layer = graph.sole_producer(node.inputs[0], *LAYERS)
    if layer is None or "activation" in layer.attributes or not (activation := activation_of(graph, node)):
        return None
    return layer.but(outputs=node.outputs, attributes=layer.attributes | {"activation": activation})


@rewrite("BatchNormalization")
@np.errstate(all="ignore")
def precompute_batch_norms(graph: Graph, node: Node) -> Node | None:
    """One that no layer absorbed need not work out its scales on every run."""
    tables = [graph.constants[name] for name in node.inputs[1:] if name in graph.constants]
    if node.attributes.get("training_mode") or len(tables) < 4 or len({t.shape for t in tables}) > 1:
        return None
    if not node.attributes.get("spatial", 1) or not is_neural(graph, node.inputs[0]):
        return None
    gain, shift, mean, variance = tables
    scale = gain / np.sqrt(variance.astype(FP64) + node.attributes.get("epsilon", 1e-5))
    names = [graph.add_constant(table.astype(FP32)) for table in (mean, scale, shift)]
    return Node("acl.Rescale", [node.inputs[0], *names], node.outputs[:1])


def transposed_attributes(weights: Array, given: dict[str, Any]) -> dict[str, Any] | None:
    """With an output_shape the padding, and so the packing, depends on the input's size."""
    geometry = dict(given)
    extras = tuple(geometry.pop("output_padding", ()))
    attributes = None if "output_shape" in given else convolution_attributes(weights, geometry)
    return attributes and attributes | {"output_padding": extras}


@rewrite("ConvTranspose")
def find_transposed_layers(graph: Graph, node: Node) -> Node | None:
    if not graph.are_constant(node.inputs[1:]):
        return None
    if not (attributes := transposed_attributes(graph.constants[node.inputs[WEIGHTS]], node.attributes)):
        return None
    return Node("acl.ConvTranspose", [*node.inputs[:BIAS], node.input(BIAS)], node.outputs, attributes)


@rewrite("RNN", "GRU", "LSTM")
def find_recurrent_layers(graph: Graph, node: Node) -> Node | None:
    x, weights, recurrent, bias, lengths, hidden, cell, peepholes = map(node.input, range(8))
    if not graph.are_constant(packed := [weights, recurrent, bias, peepholes]):
        return None
    inputs = [x, *packed, lengths, hidden, cell]
    return node.but(op=f"acl.{node.op}", inputs=inputs, attributes=node.attributes | {"kind": node.op})


@rewrite("Concat")
def concatenate_in_place(graph: Graph, node: Node) -> Node | None:
    """A layer whose only reader is a Concat writes straight into that result."""
    writers = *LAYERS, "acl.ConvTranspose", "acl.QuantizedLayer", "acl.QuantizedConvTranspose"
    spent = [index for index, name in enumerate(node.inputs) if graph.sole_producer(name, *writers)]
    return node.but(op="acl.Concat", attributes=node.attributes | {"spent": spent}) if spent else None


@rewrite("acl.Conv")
def mark_last_convolutions(graph: Graph, node: Node) -> Node | None:
    """No later layer wants their channels last, so they may write the planes of the output themselves."""
    is_last = node.outputs[0] in graph.outputs and graph.uses(node.outputs[0]) == 1
    return node.but(attributes=node.attributes | {"is_result": True}) if is_last else None
