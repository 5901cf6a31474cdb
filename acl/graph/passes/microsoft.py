"""Spells out onnxruntime's fused operators in standard ones, so that our own fusions and packing apply."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from acl.core.dtypes import FP32, S32, S64
from acl.graph.interpreter import attribute_of, operator_of
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.lowerings.microsoft_fused import activation_attributes
from acl.graph.passes.rewriting import rewrite


class _Writer:
    """Collects the nodes that stand for one."""

    def __init__(self, graph: Graph, node: Node) -> None:
        self.graph, self.hint = graph, node.name
        self.nodes: list[Node] = []

    def several(self, count: int, op: str, *inputs: str, **attributes: Any) -> list[str]:
        node = Node(op, inputs, [fresh_name(self.hint) for _ in range(count)], attributes)
        types = operator_of(node).result_types(node, [self.graph.dtypes.get(name) for name in inputs])
        for name, dtype in zip(node.outputs, types, strict=True):
            if dtype is not None:
                self.graph.dtypes[name] = dtype
        self.nodes.append(node)
        return node.outputs

    def __call__(self, op: str, *inputs: str, **attributes: Any) -> str:
        return self.several(1, op, *inputs, **attributes)[0]

    def integers(self, values: int | list[int]) -> str:
        return self.graph.add_constant(np.array(values, S64))

    def number(self, value: float, like: str) -> str:
        return self("CastLike", self.graph.add_constant(np.array(value, FP32)), like)

    def plus(self, x: str, addend: str) -> str:
        return self("Add", x, addend) if addend else x


# Gives the value of each of the node's outputs. Whatever only an unread one needs is dropped again.
_Spelling: TypeAlias = Callable[[_Writer, Node], Sequence[str]]
_SPELLINGS: dict[str, _Spelling] = {}


def _spells(*ops: str, domain: str = "com.microsoft.") -> Callable[[_Spelling], _Spelling]:
    def register(spelling: _Spelling) -> _Spelling:
        _SPELLINGS.update({domain + op: spelling for op in ops})
        return spelling

    return register


@_spells("Gelu", "BiasGelu", "FastGelu")
def _gelu(write: _Writer, node: Node) -> list[str]:
    approximate = "tanh" if node.op.endswith("FastGelu") else "none"
    return [write("Gelu", write.plus(node.inputs[0], node.input(1)), approximate=approximate)]


@_spells("Unique")
def _unique(write: _Writer, node: Node) -> list[str]:
    values, _, places, counts = write.several(4, "Unique", node.inputs[0], sorted=0)
    return [values, places, counts]


@_spells("QuickGelu")
def _quick_gelu(write: _Writer, node: Node) -> list[str]:
    return [write("Swish", node.inputs[0], alpha=attribute_of(node, "alpha"))]


@_spells("FusedMatMul", "TransposeMatMul")
def _matmul(write: _Writer, node: Node) -> list[str]:
    operands = []
    for x, side in zip(node.inputs, "AB", strict=False):
        swaps, rows_first = attribute_of(node, f"trans{side}"), attribute_of(node, f"transBatch{side}")
        operands.append(
            write("acl.Matrices", x, swaps=swaps, rows_first=rows_first) if swaps or rows_first else x
        )
    y, alpha = write("MatMul", *operands), attribute_of(node, "alpha")
    return [y if alpha == 1 else write("Mul", y, write.number(alpha, y))]


@_spells("FusedGemm", "FusedConv")
def _layer(write: _Writer, node: Node) -> list[str]:
    own = {key: value for key, value in node.attributes.items() if not key.startswith("activation")}
    y = write(node.op.removeprefix("com.microsoft.Fused"), *node.inputs[:3], **own)
    y, activation, parameters = (
        write.plus(y, node.input(3)),
        attribute_of(node, "activation"),
        activation_attributes(node),
    )
    if activation == "Clip":
        return [write("Clip", y, *(write.number(bound, y) for bound in parameters.values()))]
    if activation == "Celu":
        alpha = write.number(parameters.get("alpha", 1.0), y)
        return [write("Mul", write("Elu", write("Div", y, alpha)), alpha)]
    return [write(activation, y, **parameters) if activation else y]


@_spells("SimplifiedLayerNormalization", domain="")
def _simplified_norm(write: _Writer, node: Node) -> list[str]:
    inverse = write(
        "acl.InverseRms", node.inputs[0], **{k: attribute_of(node, k) for k in ("axis", "epsilon")}
    )
    return [write("RMSNormalization", *node.inputs[:2], **node.attributes), inverse]


@_spells("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
def _skip_norm(write: _Writer, node: Node) -> list[str]:
    op, bias = ("RMSNormalization", 3) if "Simplified" in node.op else ("LayerNormalization", 4)
    total = write("Add", write.plus(node.inputs[0], node.input(bias)), node.inputs[1])
    operands, epsilon = (total, *node.inputs[2:bias]), attribute_of(node, "epsilon")
    if op == "LayerNormalization":
        _, mean, inverse = write.several(3, op, *operands, epsilon=epsilon)
    else:
        inverse = write("acl.InverseRms", total, epsilon=epsilon)
        mean = write("ConstantOfShape", write("Shape", inverse))
    return [write(op, *operands, epsilon=epsilon), mean, inverse, total]


@_spells("EmbedLayerNormalization")
def _embedding(write: _Writer, node: Node) -> list[str]:
    ids, segment_ids, words, positions, segments, gamma, beta, mask, position_ids = map(node.input, range(9))
    if not position_ids:
        length = write("Gather", write("Shape", ids), write.integers(1))
        position_ids = write("Range", write.integers(0), length, write.integers(1))
    total = write("Add", write("Gather", words, ids), write("Gather", positions, position_ids))
    total = write.plus(total, segment_ids and write("Gather", segments, segment_ids))
    if mask:
        ones = write("Cast", write("Equal", mask, write.number(1, mask)), to=S32)
        lengths = write("ReduceSum", ones, write.integers([1]), keepdims=0)
    else:
        lengths = write("ConstantOfShape", write("Shape", ids, end=1), value=np.zeros(1, S32))
    return [
        write("LayerNormalization", total, gamma, beta, epsilon=attribute_of(node, "epsilon")),
        lengths,
        total,
    ]


@_spells("QEmbedLayerNormalization")
def _quantized_embedding(write: _Writer, node: Node) -> Sequence[str]:
    tables = [
        node.input(place) and write("DequantizeLinear", *(node.input(place + step) for step in (0, 6, 11)))
        for place in range(2, 7)
    ]
    return _embedding(write, node.but(inputs=[*node.inputs[:2], *tables, node.input(7)]))


def _scaled_product(write: _Writer, operands: Sequence[str], scales: Sequence[str], bias: str) -> str:
    """In the form that dynamic quantization writes. The operands are those of MatMulInteger."""
    scale = write("Mul", *scales)
    sums = write("Cast", write("MatMulInteger", *operands), to=FP32)
    return write.plus(write("Mul", sums, scale), bias)


@_spells("Attention", "QAttention")
def _attention(write: _Writer, node: Node) -> list[str]:
    (x, weights, bias), widths = map(node.input, range(3)), node.attributes.get("qkv_hidden_sizes")
    if node.op.endswith("QAttention"):
        mask, past, attention_bias = node.input(5), node.input(8), ""
        joined = _scaled_product(write, [x, weights, node.input(6), node.input(7)], node.inputs[3:5], bias)
    else:
        mask, past, attention_bias = map(node.input, range(3, 6))
        joined = write.plus(write("MatMul", x, weights), bias)
    parts = write.several(3, "Split", joined, write.integers(widths) if widths else "", axis=-1)
    pasts = [past and write("Gather", past, write.integers(index)) for index in (0, 1)]
    options = {
        key: attribute_of(node, key) for key in ("num_heads", "mask_filter_value", "scale", "unidirectional")
    }
    y, *presents = write.several(
        3, "com.microsoft.MultiHeadAttention", *parts, "", mask, attention_bias, *pasts, **options
    )
    return [y, write("Concat", *(write("Unsqueeze", p, write.integers([0])) for p in presents), axis=0)]


@_spells("QuantizeLinear", "DequantizeLinear")
def _conversion(write: _Writer, node: Node) -> list[str]:
    return [write(node.op.removeprefix("com.microsoft."), *node.inputs[:3], **node.attributes)]


@_spells("QLinearConv", "NhwcMaxPool")
def _channels_last(write: _Writer, node: Node) -> list[str]:
    op = "MaxPool" if node.op.endswith("Pool") else "QLinearConv"
    own = {key: value for key, value in node.attributes.items() if key != "channels_last"}
    if not node.attributes.get("channels_last", op == "MaxPool"):
        return [write(op, *node.inputs, **own)]
    x = write("acl.MoveAxis", node.inputs[0], source=-1, destination=1)
    return [write("acl.MoveAxis", write(op, x, *node.inputs[1:], **own), source=1, destination=-1)]


@_spells("MatMulBnb4")
def _bitsandbytes(write: _Writer, node: Node) -> list[str]:
    layout = {key: node.attributes[key] for key in ("K", "N", "block_size", "quant_type")}
    return [write("MatMul", node.inputs[0], write("acl.BitsAndBytes", *node.inputs[1:3], **layout))]


@_spells("QLinearWhere")
def _where(write: _Writer, node: Node) -> list[str]:
    choices = (write("DequantizeLinear", *node.inputs[start : start + 3]) for start in (1, 4))
    return [write("QuantizeLinear", write("Where", node.inputs[0], *choices), *node.inputs[7:9])]


@_spells("DynamicQuantizeMatMul", "MatMulIntegerToFloat")
def _integer_product(write: _Writer, node: Node) -> list[str]:
    if node.op.endswith("ToFloat"):
        a, b, a_scale, b_scale, a_zero_point, b_zero_point, bias = map(node.input, range(7))
    else:
        x, b, b_scale, b_zero_point, bias = map(node.input, range(5))
        a, a_scale, a_zero_point = write.several(3, "DynamicQuantizeLinear", x)
    return [_scaled_product(write, [a, b, a_zero_point, b_zero_point], [a_scale, b_scale], bias)]


def _lstm_in_bytes(write: _Writer, node: Node) -> list[str]:
    x, weights, recurrent, bias, lengths, hidden, cell, peepholes = map(node.input, range(8))
    shape = write("Gather", write("Shape", weights), write.integers([0, 2]))
    tables = [write("Reshape", table, write.integers([0, -1])) for table in node.inputs[8:12]]

    def joined(table: str) -> str:
        return write("Reshape", write("Expand", table, shape), write.integers([-1]))

    matrix = write("Reshape", write("Transpose", weights, perm=[1, 0, 2]), write.integers([0, -1]))
    values, scale, zero_point = write.several(3, "DynamicQuantizeLinear", x)
    sums = _scaled_product(
        write,
        [values, matrix, zero_point, joined(tables[1])],
        [scale, joined(tables[0])],
        bias and joined(write.several(2, "Split", bias, axis=1)[0]),
    )
    packed = write("Transpose", recurrent, perm=[0, 2, 1]), *tables[2:], bias, peepholes
    return write.several(3, "acl.LSTMOfBytes", sums, *packed, lengths, hidden, cell, **node.attributes)


@_spells("DynamicQuantizeLSTM")
def _lstm(write: _Writer, node: Node) -> list[str]:
    """The weights come transposed, with a scale for each direction or for each of its columns."""
    if write.graph.are_constant([*node.inputs[1:4], *node.inputs[7:]]):
        return _lstm_in_bytes(write, node)

    def by_row(table: str) -> str:
        return write("Reshape", write("Cast", table, to=FP32), write.integers([0, -1, 1]))

    def dequantized(weights: str, scale: str, zero_point: str) -> str:
        rows = write("Cast", write("Transpose", weights, perm=[0, 2, 1]), to=FP32)
        return write("Mul", write("Sub", rows, by_row(zero_point)), by_row(scale))

    weights = (
        dequantized(node.inputs[1], *node.inputs[8:10]),
        dequantized(node.inputs[2], *node.inputs[10:12]),
    )
    return write.several(3, "LSTM", node.inputs[0], *weights, *node.inputs[3:8], **node.attributes)


@rewrite(*_SPELLINGS)
def _spell_out(graph: Graph, node: Node) -> list[Node]:
    write = _Writer(graph, node)
    pairs = zip(_SPELLINGS[node.op](write, node), node.outputs, strict=False)
    return write.nodes + [Node("Identity", [value], [name]) for value, name in pairs if name]


def spell_out_fused_operators(graph: Graph) -> None:
    if any(node.op in _SPELLINGS for node in graph.nodes):
        _spell_out(graph)
        graph.drop_unused()
