"""fp16 networks in fp32, where the faster algorithms are and no layer converts its input and its result."""

from __future__ import annotations

import numpy as np

from acl.core.dtypes import FP16, FP32
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.lowerings.activations import ACTIVATIONS

# The kinds of layer, and the bytes of fp16 weights beyond which they keep their size. Products of a few rows,
# as in decoding, are also faster so once their weights leave the caches.
_LAYERS = {("Conv", "ConvTranspose"): 256 << 20, ("MatMul", "Gemm"): 64 << 20}
# Operators whose results have the type of their operands.
_FOLLOWERS = frozenset(
    """Add Sub Mul Div Pow Sum Max Min Neg Abs Exp Log Sqrt Erf Clip PRelu Where MatMul Softmax LogSoftmax
    ReduceMean ReduceSum ReduceMax ReduceL2 MaxPool AveragePool GlobalMaxPool GlobalAveragePool Resize
    Upsample BatchNormalization InstanceNormalization LayerNormalization Reshape Flatten Squeeze Unsqueeze
    Transpose Slice Split Pad Gather Concat DepthToSpace SpaceToDepth acl.Attention acl.GroupNorm
    acl.Normalize""".split()  # noqa: SIM905
).union(ACTIVATIONS)


def _is_tied(graph: Graph, layer: Node) -> bool:
    """Weights that are also an embedding are held once, and a wider copy would triple them."""
    tables = (graph.constants.get(gather.inputs[0]) for gather in graph.nodes_of(["Gather"]))
    weights = graph.constants[layer.inputs[1]]
    return any(table is not None and np.may_share_memory(table, weights) for table in tables)


def _layers_to_widen(graph: Graph) -> set[Node]:
    found: set[Node] = set()
    for ops, most_bytes in _LAYERS.items():
        nodes = [node for node in graph.nodes if node.op in ops and node.input(1) in graph.constants]
        halves = {node: w.nbytes for node in nodes if (w := graph.constants[node.inputs[1]]).dtype == FP16}
        if sum(halves.values()) <= most_bytes:
            found.update(node for node in halves if not _is_tied(graph, node))
    return found


def _rounds(graph: Graph, name: str) -> bool:
    """Whether adding this constant leaves no fraction in fp16, as a model may intend."""
    return name in graph.constants and bool((abs(graph.constants[name]) >= 1024).any())


def _follows(graph: Graph, node: Node, computed: set[str]) -> bool:
    if node.op in ("Add", "Sub", "Sum") and any(_rounds(graph, name) for name in node.inputs):
        return False
    # A cache of keys and values would be converted whole at each step, so it stays as it is.
    if node.op == "Concat":
        return all(name in computed or name in graph.constants for name in node.inputs)
    deciding = node.inputs[1:2] if node.op in ("acl.Attention", "MatMul") else node.inputs
    return node.op in _FOLLOWERS and not computed.isdisjoint(deciding)


def widen_layers(graph: Graph) -> None:
    """Layers, and what follows from them, work in fp32. Other readers get a result rounded to fp16."""
    layers = _layers_to_widen(graph)
    twins: dict[str, str] = {}
    computed: set[str] = set()
    for node in graph.nodes if layers else ():
        is_typed = all(name in graph.dtypes for name in (*node.inputs, *node.outputs) if name)
        if not (node in graph and is_typed and (node in layers or _follows(graph, node, computed))):
            continue
        before, after = [], []
        for name in (*node.inputs, *node.outputs):
            if not name or graph.dtypes[name] != FP16 or name in twins:
                continue
            graph.dtypes[twins.setdefault(name, fresh_name(name))] = FP32
            if name in graph.constants:
                graph.add_constant(graph.constants[name].astype(FP32), twins[name])
            elif name in node.outputs:
                computed.add(name)
                after.append(Node("Cast", [twins[name]], [name], {"to": FP16}))
            else:
                before.append(Node("Cast", [name], [twins[name]], {"to": FP32}))
        inputs, outputs = ([twins.get(name, name) for name in names] for names in (node.inputs, node.outputs))
        graph.replace(node, *before, node.but(inputs=inputs, outputs=outputs), *after)
