"""Lowers one node to kernels, or computes it now if its inputs are constant."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from acl.core.dtypes import Array
from acl.core.sizes import maximum
from acl.core.status import shown_as
from acl.graph import limits, schema
from acl.graph.containers import Container, Symbolic, described
from acl.graph.errors import ModelError
from acl.graph.ir import NESTING, Graph, Node
from acl.ops.movement import memory
from acl.plan.builder import steps_behind
from acl.plan.tensor import Tensor, current_label
from acl.runtime.profiling.events import Label

_PLAIN = {Tensor, type(None)}


class Budget:
    """What constant folding may still allocate."""

    def __init__(self, weight_bytes: int = 0) -> None:
        self.limit = limits.FOLDED_BYTES + limits.FOLDED_PER_WEIGHT_BYTE * weight_bytes
        self.spent = self.kept = 0

    def spend(self, nbytes: int) -> None:
        self.spent += nbytes
        limits.check_bytes("constant folding", self.spent, self.limit)


@shown_as(ModelError)
class NodeError(ModelError):
    """A node cannot take the shapes, types or values that it is given."""


def operator_of(node: Node) -> schema.Operator:
    operator = schema.find(node)
    assert operator is not None, node
    return operator


def is_random(node: Node) -> bool:
    """Whether it or a node inside it draws random numbers, so that it must never be folded."""
    operator = schema.find(node)
    if node.op in NESTING:
        return any(is_random(inner) for branch in node.branches for inner in branch.nodes)
    return operator is not None and operator.is_random


def attribute_of(node: Node, name: str) -> Any:
    """As the node gives it, or else the default in the node's opset."""
    return node.attributes.get(name, operator_of(node).signature.by_name[name].default)


def _check_kinds(given: Sequence[Symbolic | None], operator: schema.Operator) -> None:
    parameters = operator.signature.inputs
    takes_any = [parameter.kind == Symbolic for parameter in parameters] or [False]
    for index, value in enumerate(given):
        if isinstance(value, Container) and not takes_any[min(index, len(takes_any) - 1)]:
            raise TypeError(f"expected a tensor, not {value}")


def _convert(arguments: list[Any], parameters: Sequence[schema.Parameter]) -> None:
    """Gives defaults to the inputs that are left out, and values to those that need them."""
    for index, (tensor, parameter) in enumerate(zip(arguments, parameters, strict=False)):
        if tensor is None:
            arguments[index] = parameter.default
        elif parameter.conversion:
            if tensor.info.nbytes > limits.FOLDED_BYTES:
                limits.check_bytes(f"the input {parameter.name!r}", tensor.info.nbytes, limits.FOLDED_BYTES)
            arguments[index] = parameter.conversion(tensor)


def lower(node: Node, values: Mapping[str, Any], layer: object = None) -> list[Any]:
    """A node's outputs. The inputs whose values it needs must be constant. Its layer may be made already.

    Values are tensors, but for those of the operators on sequences and optionals.
    """
    operator = operator_of(node)
    parameters, _, by_name, _, valued = operator.signature
    given = [values[name] if name else None for name in node.inputs]
    extra: dict[str, object] = {"outputs": len(node.outputs)} if "outputs" in by_name else {}
    token = current_label.set(label := Label.of(node.name, node.kind))
    try:
        if not _PLAIN.issuperset(map(type, given)):
            _check_kinds(given, operator)
        if packing := operator.packing:
            extra["layer"] = layer or packing.make(*given[packing.inputs], **packing.attributes(node))
            del given[packing.inputs]
        while given and given[-1] is None:
            given.pop()
        arguments: list[object] = list(given)
        if valued or None in given:
            _convert(arguments, parameters)
        returned = operator.lower(*arguments, **operator.given_attributes(node), **extra)
        results = [returned] if isinstance(returned, Symbolic) else list(returned)
        label.shapes = [x.shape for x in (*given[:1], *results[:1]) if isinstance(x, Tensor)]
        if any(node.outputs[len(results) :]):
            raise ValueError(f"it gives {len(results)} outputs, not {len(node.outputs)}")
        for result in results:
            if isinstance(result, Tensor) and result.info.nbytes > limits.PLAN_BYTES:
                limits.check_bytes(f"a result of shape {result.shape}", result.info.nbytes, limits.PLAN_BYTES)
    except (ValueError, TypeError, IndexError, ArithmeticError) as error:
        inputs = ", ".join(described(tensor) for tensor in given if tensor is not None)
        raise NodeError(f"{node}, given {inputs}: {error}") from error
    finally:
        current_label.reset(token)
    return results


def fold(node: Node, results: Sequence[Tensor], budget: Budget) -> list[Tensor]:
    """The outputs, as constants, of a node whose inputs are all constant."""
    folded = []
    for name, result in zip(node.outputs, results, strict=False):
        if name and not result.is_constant:
            written = {t.storage for step in steps_behind([result]) for t in step.tensors.values()}
            try:
                budget.spend(
                    maximum(result.info.nbytes, sum(s.nbytes for s in written if s.constant is None))
                )
                result = memory.frozen(result)
                budget.kept += result.info.nbytes if result.is_known else 0
            except (ValueError, IndexError) as error:
                raise NodeError(f"{node}: {error}") from error
        folded.append(result)
    return folded


def aligned(array: Array) -> Array:
    """A weight inside a model's file may begin at any byte."""
    return array if array.flags.aligned else array.copy()


def taken_branch(node: Node, condition: Symbolic) -> list[Node]:
    """The nodes that stand for an If whose condition is known."""
    if not isinstance(condition, Tensor):
        raise NodeError(f"{node}: the condition must be a tensor, not {condition}")
    if condition.size != 1:
        raise NodeError(f"{node}: the condition must have one element, not shape {condition.shape}")
    branch: Graph = node.attributes["then_branch" if memory.numbers(condition)[0] else "else_branch"]
    pairs = zip(branch.outputs, node.outputs, strict=True)
    return branch.nodes + [Node("Identity", [inner], [outer], name=node.name) for inner, outer in pairs]
