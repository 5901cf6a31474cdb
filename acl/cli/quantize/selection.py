"""Which nodes of an ONNX graph to quantize, so that `acl` runs it best."""

from __future__ import annotations

from collections.abc import Collection

from onnx import GraphProto, NodeProto, TensorProto

from acl.cli.outline import with_branches

LAYERS = ("Conv", "Gemm", "MatMul")
_CLAMPS = ("Relu", "Clip")
# What `acl` computes on 8 bits, so that tensors stay in 8 bits from one convolution to the next.
_BETWEEN_LAYERS = (
    *(*_CLAMPS, "LeakyRelu", "Sigmoid", "HardSigmoid", "HardSwish", "Add", "Mul"),
    *("MaxPool", "AveragePool", "GlobalAveragePool", "ReduceMean", "Resize"),
    *("Concat", "Split", "Slice", "Pad", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze"),
)
# A smaller table saves little, and more likely holds anchors or positions than embeddings.
_SMALLEST_TABLE = 1 << 18


def nodes_in(graph: GraphProto) -> list[NodeProto]:
    return [node for nested in with_branches(graph) for node in nested.node]


def float_weights(graph: GraphProto) -> dict[str, TensorProto]:
    tensors = (tensor for nested in with_branches(graph) for tensor in nested.initializer)
    return {tensor.name: tensor for tensor in tensors if tensor.data_type == TensorProto.FLOAT}


def float_layers(graph: GraphProto) -> list[NodeProto]:
    weights, kinds = float_weights(graph), (*LAYERS, "ConvTranspose", "LSTM", "GRU", "RNN")
    return [node for node in nodes_in(graph) if node.op_type in kinds and node.input[1] in weights]


def _around_convolutions(
    graph: GraphProto, layers: Collection[str], kept: Collection[str]
) -> list[NodeProto]:
    """The nodes that lead from a convolution to another layer.

    Those after the last layer stay in float: there a detector joins boxes and scores, which no scale fits.
    """
    convolved = {n.output[0] for n in graph.node if n.op_type == "Conv" and n.name in layers}
    in_bytes, constants = set(convolved), {"", *(tensor.name for tensor in graph.initializer)}
    following = []
    for node in graph.node:
        operands = set(node.input if node.op_type in ("Add", "Mul", "Concat") else node.input[:1]) - constants
        if node.op_type in _BETWEEN_LAYERS and node.name not in kept and operands and operands <= in_bytes:
            following.append(node)
            in_bytes.update(node.output)
    needed, chosen = {node.input[0] for node in graph.node if node.name in layers}, []
    for node in reversed(following):
        if needed.intersection(node.output) or (node.op_type in _CLAMPS and node.input[0] in convolved):
            chosen.append(node)
            needed.update(node.input)
    return chosen


def chosen_nodes(graph: GraphProto, method: str, kept: Collection[str]) -> list[NodeProto]:
    weights, is_static = float_weights(graph), method == "static"

    def suits(node: NodeProto) -> bool:
        if node.op_type == "Gather" and node.input[0] in weights:
            rows, *rest = weights[node.input[0]].dims
            takes_rows = not any(attribute.i for attribute in node.attribute)
            return takes_rows and len(rest) == 1 and rows * rest[0] >= _SMALLEST_TABLE
        if node.op_type not in LAYERS or node.input[1] not in weights:
            return False
        rank = len(weights[node.input[1]].dims)
        return (
            rank in (3, 4) and is_static
            if node.op_type == "Conv"
            else rank == 2 and (is_static or node.op_type == "MatMul")
        )

    # Calibration does not see into branches.
    chosen = [
        node
        for node in (graph.node if is_static else nodes_in(graph))
        if suits(node) and node.name not in kept
    ]
    return chosen + (_around_convolutions(graph, {node.name for node in chosen}, kept) if is_static else [])
