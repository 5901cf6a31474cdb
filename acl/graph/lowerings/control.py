"""Operators that choose or pass on values, and compute nothing."""

from collections.abc import Sequence

from acl.core.dtypes import BOOL, DType
from acl.graph.ir import Graph, Node
from acl.graph.schema import operator
from acl.plan.tensor import Tensor


@operator("Identity")
def identity(x: Tensor) -> Tensor:
    return x


def _branch_fault(node: Node) -> str | None:
    fits = [branch for branch in node.branches if len(branch.outputs) == len(node.outputs)]
    return None if len(fits) == 2 else "both branches must be graphs with as many outputs as the node"


def _branch_type(node: Node, given: Sequence[DType | None]) -> DType | None:
    types = {branch.dtypes.get(name) for branch in node.branches for name in branch.outputs}
    return types.pop() if len(types) == 1 else None


@operator("If", types=[BOOL], result=_branch_type, check=_branch_fault)
def choose(condition: bool, *captured: Tensor, then_branch: Graph, else_branch: Graph, outputs: int) -> None:
    """Only a schema: the nodes of the branch that is taken stand in for the If."""
