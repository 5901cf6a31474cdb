"""Operators that choose, repeat or pass on values."""

from collections.abc import Sequence

from acl.core import arguments
from acl.core.dtypes import BOOL, S64, DType
from acl.graph.containers import Symbolic
from acl.graph.ir import Graph, Node
from acl.graph.lowerings.sequences import common_length
from acl.graph.schema import Ints, operator
from acl.ops.movement import arrangement, memory
from acl.plan.tensor import Tensor


@operator("Identity")
def identity(x: Symbolic) -> Symbolic:
    return x


def _branch_fault(node: Node) -> str | None:
    fits = [branch for branch in node.branches if len(branch.outputs) == len(node.outputs)]
    return None if len(fits) == 2 else "both branches must be graphs with as many outputs as the node"


def _branch_types(node: Node, given: Sequence[DType | None]) -> list[DType | None]:
    if _branch_fault(node):
        return [None] * len(node.outputs)
    types = zip(*(map(branch.dtypes.get, branch.outputs) for branch in node.branches), strict=True)
    return [one if len({one, other}) == 1 else None for one, other in types]


@operator("If", types=[BOOL], result=_branch_types, check=_branch_fault)
def choose(condition: bool, *captured: Tensor, then_branch: Graph, else_branch: Graph, outputs: int) -> None:
    """Only a schema: the nodes of the branch that is taken stand in for the If."""


@operator("acl.Loop", "Loop", result=None)
def loop(
    trips: Tensor | None = None,
    condition: Tensor | None = None,
    *values: Symbolic,
    body: Graph,
    outputs: int,
) -> None:
    """Only a schema; see acl/graph/loops.py."""


@operator("Scan", since=8, result=None)
def batched_scan(
    lengths: Tensor | None = None,
    *values: Tensor,
    body: Graph,
    num_scan_inputs: int,
    directions: Ints | None = None,
    outputs: int,
) -> None:
    """Only a schema: it is read as a loop in a loop."""


@operator("Scan", since=9, result=None)
def scan(
    *values: Tensor,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Ints | None = None,
    scan_input_directions: Ints | None = None,
    scan_output_axes: Ints | None = None,
    scan_output_directions: Ints | None = None,
    outputs: int,
) -> None:
    """Only a schema: it is read as a loop."""


@operator("acl.ScanInput")
def scan_input(x: Tensor, *, axis: int, is_reversed: int) -> Tensor:
    rows = x.moveaxis(arguments.axis_index("Scan", axis, x.ndim), 0)
    return rows[::-1] if is_reversed else rows


@operator("acl.ScanOutput")
def scan_output(rows: Tensor, *, axis: int, is_reversed: int) -> Tensor:
    return (rows[::-1] if is_reversed else rows).moveaxis(0, arguments.axis_index("Scan", axis, rows.ndim))


@operator("acl.ScanLength", result=S64)
def scan_length(*series: Tensor) -> Tensor:
    if not all(x.ndim for x in series):
        raise ValueError("an input has no axis to go along")
    return memory.scalar(common_length([x.shape[0] for x in series]), S64)


@operator("acl.FirstRows")
def first_rows(x: Tensor, count: int) -> Tensor:
    if not (x.ndim and 0 <= count <= x.shape[0]):
        raise ValueError(f"the length {count} is out of range")
    return x[:count]


@operator("acl.PaddedRows")
def padded_rows(x: Tensor, like: Tensor) -> Tensor:
    """With zeros, to as many as `like` has."""
    return arrangement.pad(x, [(0, like.shape[0] - x.shape[0]), *[(0, 0)] * (x.ndim - 1)], "constant", 0)
