"""Finds the products and gathers whose weights are quantized in blocks, so that those stay small.

"acl.BlockDense" is a dense layer with the inputs (x, scales, bias, values, zero points, addend). Its scales
are (blocks, out), and so stand where the other passes look for the weights' type and width.
"acl.BlockGather" has indices for x, and no addend.
"""

from __future__ import annotations

import numpy as np

from acl.core.dtypes import NEURAL, S8, U8, Array
from acl.core.records import Record
from acl.graph.interpreter import attribute_of
from acl.graph.ir import Graph, Node
from acl.graph.lowerings.blocks import INT8_ACCURACY, nbits_layout
from acl.graph.passes.rewriting import is_plain_product, rewrite, with_addend
from acl.kernels.product._loops import SHORTEST_BLOCK
from acl.kernels.product.block_panels import BlockLayout, Source
from acl.plan.tensor import Tensor

_PACKED_GATHER, _NARROW_GATHER = "com.microsoft.GatherBlockQuantized", "acl.GatherNarrow"


class _Matrix(Record):
    layout: BlockLayout
    values: Array
    scales: Array  # Of (columns, blocks).
    zero_points: Array | None

    def node(
        self, graph: Graph, op: str, x: str, outputs: list[str], bias: str = "", rounds: bool = False
    ) -> Node:
        scales, values = graph.add_constant(self.scales.T), graph.add_constant(self.values)
        zero_points = "" if self.zero_points is None else graph.add_constant(self.zero_points)
        inputs = [x, scales, bias, values, zero_points, *[""] * (op == "acl.BlockDense")]
        return Node(op, inputs, outputs, {"layouts": (self.layout,), "rounds_rows": rounds})


def _nbits_matrix(
    b: Array, scales: Array, zero_points: Array | None, depth: int, columns: int, bits: int, block: int
) -> _Matrix | None:
    given = None if zero_points is None else Tensor.constant(zero_points)
    try:
        layout = nbits_layout(Tensor.constant(b), Tensor.constant(scales), given, depth, columns, bits, block)
    except (ValueError, TypeError):
        return None  # Lowering the node as it is will report this.
    shaped = None if zero_points is None else zero_points.reshape(columns, -1)
    return _Matrix(layout, b, scales.reshape(columns, -1), shaped)


class _Integers(Record):
    """A constant matrix, as its file has it."""

    data: Array
    bits: int
    is_signed: bool
    shape: tuple[int, ...]

    @classmethod
    def of(cls, graph: Graph, name: str) -> _Integers | None:
        if (array := graph.constants.get(name)) is not None:
            return cls(array, 8, array.dtype == S8, array.shape) if array.dtype in (S8, U8) else None
        node = graph.producer(name, "acl.Unpack")
        if node is None or node.inputs[0] not in graph.constants:
            return None
        bits, dtype, shape = (node.attributes[key] for key in ("bits", "dtype", "shape"))
        return cls(graph.constants[node.inputs[0]], bits, dtype == S8, tuple(shape))

    def source(self, depth_axis: int) -> Source:
        steps = self.shape[1], 1
        return Source(self.bits, steps[1 - depth_axis], steps[depth_axis])


def _blocked_matrix(graph: Graph, names: list[str], axis: int, block: int, depth_axis: int) -> _Matrix | None:
    """From DequantizeLinear's inputs, if the blocks lie along the depth."""
    values, scales = _Integers.of(graph, names[0]), graph.constants.get(names[1])
    if values is None or scales is None or len(values.shape) != 2 or not values.data.size:
        return None
    if axis not in (depth_axis, depth_axis - 2) or block < 1 or block % SHORTEST_BLOCK:
        return None
    depth, columns = values.shape[depth_axis], values.shape[1 - depth_axis]
    by_column = scales if depth_axis else scales.T
    if scales.dtype not in NEURAL or by_column.shape != (columns, -(-depth // block)):
        return None
    if not np.isfinite(scales).all():
        # A product may scale a block's sum, which is then infinite where its terms would give NaN.
        return None
    layout = BlockLayout(depth, values.bits, block, values.source(depth_axis), is_signed=values.is_signed)
    if not names[2]:
        if values.is_signed:
            return _Matrix(layout, values.data, by_column, None)
        zero = values.data.reshape(-1)[:1] & 0
        return _Matrix(layout._replace(zero_points=Source(values.bits)), values.data, by_column, zero)
    zeros = _Integers.of(graph, names[2])
    if zeros is None or zeros[1:] != (values.bits, values.is_signed, scales.shape):
        return None
    if values.is_signed and not zeros.data.any():
        return _Matrix(layout, values.data, by_column, None)
    return _Matrix(layout._replace(zero_points=zeros.source(depth_axis)), values.data, by_column, zeros.data)


def _dequantized_matrix(graph: Graph, name: str, depth_axis: int) -> _Matrix | None:
    turn = graph.producer(name, "Transpose")
    if turn is not None and turn.attributes.get("perm", [1, 0]) == [1, 0]:
        name, depth_axis = turn.inputs[0], 1 - depth_axis
    node = graph.producer(name, "DequantizeLinear")
    if node is None or graph.dtypes.get(name) != graph.dtypes.get(node.inputs[1]):
        return None
    axis, block = attribute_of(node, "axis"), attribute_of(node, "block_size")
    return _blocked_matrix(graph, [*map(node.input, range(3))], axis, block, depth_axis)


def _nbits_layer(graph: Graph, node: Node) -> Node | None:
    if not graph.are_constant(node.inputs[1:]):
        return None
    b, scales, zero_points = (
        *map(graph.constants.__getitem__, node.inputs[1:3]),
        graph.constants.get(node.input(3)),
    )
    sizes = [attribute_of(node, name) for name in ("K", "N", "bits", "block_size")]
    matrix, bias = _nbits_matrix(b, scales, zero_points, *sizes), graph.constants.get(node.input(5))
    if matrix is None or (bias is not None and (bias.shape, bias.dtype) != ((sizes[1],), scales.dtype)):
        return None
    rounds = attribute_of(node, "accuracy_level") == INT8_ACCURACY
    return matrix.node(graph, "acl.BlockDense", node.inputs[0], node.outputs, node.input(5), rounds)


@rewrite("com.microsoft.MatMulNBits", "MatMul", "Gemm")
def find_block_layers(graph: Graph, node: Node) -> Node | list[Node] | None:
    if node.op not in ("MatMul", "Gemm"):
        return _nbits_layer(graph, node)
    if not is_plain_product(node):
        return None
    if (matrix := _dequantized_matrix(graph, node.inputs[1], node.attributes.get("transB", 0))) is None:
        return None
    return with_addend(node, matrix.node(graph, "acl.BlockDense", node.inputs[0], node.outputs))


def _gathered_matrix(graph: Graph, node: Node) -> _Matrix | None:
    if node.op == "Gather":
        return (
            _dequantized_matrix(graph, node.inputs[0], 1) if attribute_of(node, "axis") in (0, -2) else None
        )
    names = [node.inputs[0], node.inputs[2], node.input(3)]
    axis, block, bits = (attribute_of(node, name) for name in ("quantize_axis", "block_size", "bits"))
    if attribute_of(node, "gather_axis") not in (0, -2):
        return None
    if node.op == _NARROW_GATHER:
        return _blocked_matrix(graph, names, axis, block, 1)
    if not graph.are_constant(names) or axis not in (1, -1):
        return None
    data, scales, zero_points = (
        graph.constants[names[0]],
        graph.constants[names[1]],
        graph.constants.get(names[2]),
    )
    if data.ndim != 2 or scales.ndim != 2 or (zero_points is not None and zero_points.dtype != U8):
        return None
    return _nbits_matrix(data, scales, zero_points, data.shape[1] * 8 // bits, data.shape[0], bits, block)


@rewrite("Gather", _PACKED_GATHER, _NARROW_GATHER)
def find_block_gathers(graph: Graph, node: Node) -> Node | None:
    if (matrix := _gathered_matrix(graph, node)) is None:
        return None
    gather = matrix.node(graph, "acl.BlockGather", node.inputs[1], node.outputs)
    return gather.but(attributes=gather.attributes | {"refuses_strays": int(node.op == "Gather")})
