"""An operator's lowering is one function on symbolic tensors, and its signature is the schema.

Positional parameters are the inputs. One annotated `Tensor` stays symbolic. One annotated `Ints`,
`Floats`, `int`, `float`, `bool`, `Number` or `Array` gets its value, and if that depends on data the plan
is cut there. Attributes bind by name, so one that later opsets made an input needs no second function.
`Literal[...]` or `Annotated[DType, (...)]` lists the values that an attribute may have, and a parameter
named `outputs` gets the node's number of outputs. One named `generator` makes the operator random. Attributes
that operators share are listed once, as the keyword-only parameters of the function that their
`**options` go to. Only an input annotated `Symbolic` may be a sequence or an empty optional.
"""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, Union, get_args, get_origin

import numpy as np

from acl.core import dtypes
from acl.core.dtypes import Array, DType
from acl.core.records import Record
from acl.graph import lowerings
from acl.graph.containers import Symbolic
from acl.graph.ir import Graph, Node
from acl.ops.movement import memory
from acl.plan.tensor import Tensor

Ints: TypeAlias = Sequence[int]
Floats: TypeAlias = Sequence[float]
Names: TypeAlias = Sequence[str]
Flag: TypeAlias = Literal[0, 1]
# An output's element type: fixed, that of the input with this index, worked out, or None for unknown.
# A function may give a list, with one for each output.
TypeRule: TypeAlias = (
    "DType | int | Callable[[Node, Sequence[DType | None]], DType | list[DType | None] | None] | None"
)
Lowering = TypeVar("Lowering", bound=Callable[..., Any])
# Parameters that no file gives.
_SUPPLIED = "outputs", "generator"


class Number(Record):
    value: Any
    dtype: DType


def _only_number(x: Tensor) -> Any:
    if x.size != 1:
        raise ValueError(f"expected one number, not shape {x.shape}")
    return memory.numbers(x)[0]


# Numbers that come from shapes or counts are sizes.
_CONVERSIONS: dict[object, Callable[[Tensor], Any]] = {
    Ints: lambda x: memory.numbers(x) if x.dtype.kind in "iu" else [*map(math.trunc, memory.numbers(x))],
    Floats: memory.numbers,
    int: lambda x: math.trunc(_only_number(x)),
    float: _only_number,
    bool: lambda x: bool(_only_number(x)),
    Number: lambda x: Number(_only_number(x), x.dtype),
    Array: memory.evaluate,
}
_ATTRIBUTE_TYPES: dict[object, type | tuple[type, ...]] = {
    **dict.fromkeys((Ints, Floats, Names), list),
    int: int,
    float: (int, float),
    str: str,
    Array: np.ndarray,
    DType: np.dtype,
    Tensor: (),
    Symbolic: (),
    Graph: Graph,
}


class Parameter(Record):
    name: str
    kind: object
    default: object
    choices: tuple[Any, ...]
    is_required: bool
    conversion: Callable[[Tensor], Any] | None
    attribute_type: type | tuple[type, ...]


class Signature(Record):
    inputs: list[Parameter]
    is_variadic: bool
    by_name: dict[str, Parameter]
    required: list[str]
    valued: list[int]  # The places of the inputs that have a conversion.


@functools.cache
def _meaning(annotation: Any) -> tuple[object, tuple[Any, ...]]:
    """The type, without any `| None`, and the values that it is limited to."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType) and members[1:] == (NoneType,):
        return _meaning(members[0])
    if origin is Annotated:
        return members[0], members[1]
    return annotation, members if origin is Literal else ()


@functools.cache
def _signature(function: Callable[..., Any], forwards_to: Callable[..., Any] | None = None) -> Signature:
    inputs, by_name, is_variadic = [], {}, False
    if forwards_to is not None:
        shared = _signature(forwards_to)
        by_name = {name: entry for name, entry in shared.by_name.items() if entry not in shared.inputs}
    for name, entry in inspect.signature(function).parameters.items():
        if entry.kind in (entry.VAR_POSITIONAL, entry.VAR_KEYWORD):
            is_variadic |= entry.kind == entry.VAR_POSITIONAL
            continue
        if isinstance(entry.annotation, str):
            raise TypeError(f"{function.__module__} defines operators, so it must not postpone annotations")
        kind, choices = _meaning(entry.annotation)
        by_kind = _CONVERSIONS.get(kind), _ATTRIBUTE_TYPES.get(kind, object)
        by_name[name] = Parameter(name, kind, entry.default, choices, entry.default is entry.empty, *by_kind)
        if entry.kind != entry.KEYWORD_ONLY:
            inputs.append(by_name[name])
    required = [name for name, entry in by_name.items() if entry.is_required and name not in _SUPPLIED]
    valued = [place for place, entry in enumerate(inputs) if entry.conversion]
    return Signature(inputs, is_variadic, by_name, required, valued)


def _is_among(value: object, choices: tuple[Any, ...]) -> bool:
    """The reader computes bfloat16 in float32."""
    if isinstance(value, np.dtype) and dtypes.is_bf16(value):
        value = dtypes.FP32
    return not isinstance(value, np.ndarray) and value in choices


class Packing(Record):
    """`make` turns some constant inputs, and the attributes that it names, into a layer.

    The lowering takes that as `layer`, in place of those inputs.
    """

    make: Callable[..., Any]
    inputs: slice

    def attributes(self, node: Node) -> dict[str, Any]:
        named = _signature(self.make).by_name
        return {name: value for name, value in node.attributes.items() if name in named}


@dataclass(eq=False, repr=False)
class Operator:
    lower: Callable[..., Any]
    since: int
    types: Collection[DType]
    results: tuple[TypeRule, ...]
    folds_late: bool
    check: Callable[[Node], str | None] | None
    forwards_to: Callable[..., Any] | None
    packing: Packing | None
    signature: Signature = field(init=False)  # Once `find` has been asked for the operator.

    @property
    def is_random(self) -> bool:
        """Then no two runs or nodes give the same, whatever the inputs."""
        return "generator" in self.signature.by_name

    def valued_inputs(self, node: Node) -> list[str]:
        """The inputs whose values, not only shapes, the lowering needs."""
        valued = self.signature.valued
        return [*filter(None, map(node.input, valued))] if valued else []

    def given_attributes(self, node: Node) -> dict[str, Any]:
        """An optional list that is empty counts as left out, since a file stores no more for it."""
        if not node.attributes:
            return {}
        by_name = self.signature.by_name
        if self.packing:
            return {name: value for name, value in node.attributes.items() if name in by_name}
        return {
            name: value
            for name, value in node.attributes.items()
            if not isinstance(value, list) or value or by_name[name].is_required
        }

    def result_types(self, node: Node, given: Sequence[DType | None]) -> Iterator[DType | None]:
        for index in range(len(node.outputs)):
            rule = self.results[min(index, len(self.results) - 1)]
            if isinstance(rule, int):
                yield given[rule] if rule < len(given) else None
            else:
                found = rule(node, given) if callable(rule) else rule
                yield found[index] if isinstance(found, list) else found

    def mismatches(self, node: Node) -> list[str]:
        """The ways in which a node does not fit the signature."""
        inputs, is_variadic, by_name, required, _ = self.signature
        filled = {parameter.name for name, parameter in zip(node.inputs, inputs, strict=False) if name}
        found = []
        for name, value in node.attributes.items():
            parameter = by_name.get(name)
            if parameter is None or name in filled or name in _SUPPLIED:
                found.append(f"the attribute {name!r} is not supported")
            elif not isinstance(value, parameter.attribute_type):
                found.append(f"the attribute {name!r} cannot be of type {type(value).__name__}")
            elif parameter.choices and not _is_among(value, parameter.choices):
                found.append(f"{name}={value!r} is not supported, only {list(parameter.choices)}")
        found += [
            f"{name!r} is missing" for name in required if name not in filled and name not in node.attributes
        ]
        if not is_variadic and any(node.inputs[len(inputs) :]):
            found.append(f"only {len(inputs)} inputs are supported, not {len(node.inputs)}")
        if "outputs" not in by_name and any(node.outputs[len(self.results) :]):
            found.append(f"only {len(self.results)} outputs are supported, not {len(node.outputs)}")
        if not any(node.outputs):
            found.append("it has no output")
        if is_variadic and not all(node.inputs[sum(not p.is_required for p in inputs) :]):
            found.append("an input is left out")
        return found

    def shortfall(self, node: Node, given: Sequence[DType | None]) -> str | None:
        """Why this lowering cannot take a node that fits its signature, whatever the shapes."""
        if given and given[0] is not None and given[0] not in self.types:
            return f"the type {given[0]} is not supported, only {', '.join(map(str, self.types))}"
        return self.check(node) if self.check else None


OPERATORS: dict[str, list[Operator]] = {}
# Those whose versions are all registered, and have signatures.
_prepared: dict[str, list[Operator]] = {}


def operator(
    *names: str,
    since: int = 1,
    types: Collection[DType] = dtypes.ALL,
    result: TypeRule | tuple[TypeRule, ...] = 0,
    folds_late: bool = False,
    check: Callable[[Node], str | None] | None = None,
    forwards_to: Callable[..., Any] | None = None,
    packing: Packing | None = None,
) -> Callable[[Lowering], Lowering]:
    """Register a lowering, from opset `since` onwards. Names in other domains are "domain.Name".

    types: those that the first input may have.
    result: the type of the output, or a tuple for several.
    folds_late: on constants it stays a node until the fusions are done, since they look for it.
    check: says at load why a node is unsupported, where the signature cannot.
    forwards_to: the function whose keyword-only parameters are further attributes.
    packing: for an operator that is a layer, how its weights are packed.
    """

    def register(function: Lowering) -> Lowering:
        results = result if isinstance(result, tuple) else (result,)
        for name in names:
            versions = OPERATORS.setdefault(name, [])
            versions.append(
                Operator(function, since, types, results, folds_late, check, forwards_to, packing)
            )
            versions.sort(key=lambda version: -version.since)
        return function

    return register


def _prepare(op: str) -> list[Operator]:
    lowerings.register(op)
    if op not in OPERATORS:
        return []
    for version in OPERATORS[op]:
        version.signature = _signature(version.lower, version.forwards_to)
    return _prepared.setdefault(op, OPERATORS[op])


def find(node: Node) -> Operator | None:
    for version in _prepared.get(node.op) or _prepare(node.op):
        if node.opset is None or version.since <= node.opset:
            return version
    return None


def type_in(attribute: str, default: DType | None = None) -> TypeRule:
    """The rule for an output whose type an attribute gives, or else `default` or the first input."""

    def rule(node: Node, given: Sequence[DType | None]) -> DType | None:
        dtype: DType | None = node.attributes.get(attribute, given[0] if default is None else default)
        return dtype

    return rule
