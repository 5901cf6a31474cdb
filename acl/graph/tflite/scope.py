"""One call of a subgraph: which value of the graph each of its tensors is."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from acl.core.dtypes import Array, DType
from acl.core.records import Record
from acl.graph import schema
from acl.graph.errors import ModelError, Unsupported
from acl.graph.files import ModelFiles
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.onnx.faults import Faults
from acl.graph.tflite import tensors
from acl.graph.tflite.tables import File, OperatorEntry
from acl.graph.tflite.translation import BUILT_IN, CUSTOM, FROM_PLANES, TO_PLANES, Site


class Value(Record):
    name: str
    is_planes: bool = False


class Shared:
    """What all the scopes of a model have in common."""

    def __init__(self, files: ModelFiles, file: File) -> None:
        self.files, self.file, self.faults = files, file, Faults()
        self.constants: dict[str, Array] = {}
        self.dtypes: dict[str, DType] = {}
        self.weights: dict[tuple[int, int], str] = {}  # By subgraph and tensor.
        self.fixed: set[str] = set()  # The values that passes will make constants.
        self.initial: dict[Hashable, tuple[str, Array]] = {}  # Each variable's input, and its first value.

    def add_variable(self, key: Hashable, initial: Array) -> str:
        name = fresh_name("variable")
        self.initial[key], self.dtypes[name] = (name, initial), initial.dtype
        return name

    @contextlib.contextmanager
    def noting(self, place: object) -> Iterator[None]:
        try:
            yield
        except Unsupported as problem:
            for text in problem.args:
                self.faults.add(text, place)


class Scope:
    """`nodes` is the graph that it adds to, and `variables` has each variable's latest value there."""

    def __init__(
        self, shared: Shared, number: int, nodes: list[Node], variables: dict[Hashable, str], is_nested: bool
    ) -> None:
        self.is_nested = is_nested
        self.shared, self.number, self.nodes, self.variables = shared, number, nodes, variables
        self.subgraph = shared.file.subgraphs[number]
        self.tensors, self.dtypes = self.subgraph.tensors, shared.dtypes
        self.values: dict[int, Value] = {}
        self.producers: dict[int, OperatorEntry] = {}
        self.handles: dict[int, Hashable] = {}  # The variable that each tensor of type resource names.
        self.complex_parts: dict[int, list[str]] = {}
        self._other_forms: dict[Value, str] = {}

    def nested(self) -> Scope:
        """For the body of a branch or a loop."""
        return Scope(self.shared, self.number, [], dict(self.variables), True)

    def call(self, number: int, arguments: Sequence[Hashable]) -> list[Hashable]:
        """Add a subgraph's nodes to this graph. Arguments and results are names, or variables' handles."""
        inner = Scope(self.shared, number, self.nodes, self.variables, self.is_nested)
        for index, argument in zip(inner.subgraph.inputs, arguments, strict=True):
            if isinstance(argument, str):
                inner.define(index, argument)
            else:
                inner.handles[index] = argument
        inner.translate()
        return [inner.handles.get(index) or inner.name_of(index) for index in inner.subgraph.outputs]

    def placeholder(self, like: str | DType) -> str:
        """A new name, for a value of this type or of that of another value."""
        name, dtype = fresh_name("carried"), self.dtypes.get(like) if isinstance(like, str) else like
        if dtype is not None:
            self.dtypes[name] = dtype
        return name

    def is_sound(self, name: str) -> bool:
        """A fault stays in its branch or body, which may never run."""
        return name not in self.shared.faults.spoiled

    def share_type(self, *names: str) -> None:
        known = {self.dtypes[name] for name in names if name in self.dtypes}
        if len(known) > 1:
            raise ValueError("the types that its subgraphs give differ")
        self.dtypes.update({name: dtype for name in names for dtype in known})

    def add_constant(self, array: Array) -> str:
        name = fresh_name("constant")
        self.shared.fixed.add(name)
        self.shared.constants[name], self.dtypes[name] = array, array.dtype
        return name

    def emit(
        self, op: str, inputs: list[str], count: int, attributes: dict[str, Any], name: str, origin: str
    ) -> list[str]:
        node = Node(op, inputs, [fresh_name(name) for _ in range(count)], attributes, name, origin=origin)
        if (operator := schema.find(node)) is None:
            raise Unsupported(f"the operator {op} is not supported")
        given = [self.dtypes.get(name) for name in inputs]
        # A layer's signature is that of its node once the weights are packed.
        mismatches = [] if operator.packing else operator.mismatches(node)
        if faults := mismatches or [*filter(None, [operator.shortfall(node, given)])]:
            raise Unsupported(*faults)
        for output, dtype in zip(node.outputs, operator.result_types(node, given), strict=True):
            if dtype is not None:
                self.dtypes[output] = dtype
        if self.shared.fixed.issuperset(filter(None, inputs)):
            self.shared.fixed.update(node.outputs)
        self.nodes.append(node)
        return node.outputs

    def value(self, index: int) -> Value:
        if index in self.values:
            return self.values[index]
        tensor, key = self.tensors[index], (self.number, index)
        if tensor.is_variable:
            return Value(self.variables[key])
        if key not in self.shared.weights:
            if not (tensor.place or tensor.sparsity or 0 in tensor.shape):
                tensors.dtype_of(tensor)
                raise ModelError(f"the tensor {tensor.name!r} is read before anything defines it")
            self.shared.weights[key] = self.add_constant(tensors.array_of(tensor, self.shared.files.model))
        return Value(self.shared.weights[key])

    def constant(self, index: int) -> Array | None:
        return self.shared.constants.get(self.value(index).name)

    def name_of(self, index: int, planes: bool = False) -> str:
        """As planes, a tensor of fewer axes gains those that broadcasting would give it."""
        value, tensor = self.value(index), self.tensors[index]
        if value.is_planes == planes:
            return value.name
        if value not in self._other_forms:
            site, x = Site(self, _NO_OPERATOR, tensor.name), value.name
            if planes and (array := self.shared.constants.get(x)) is not None and not array.ndim:
                return x
            if planes and 0 < len(tensor.shape) < 4:
                x = site.emit("Unsqueeze", x, range(4 - len(tensor.shape)))
            self._other_forms[value] = site.emit("Transpose", x, perm=TO_PLANES if planes else FROM_PLANES)
        return self._other_forms[value]

    def define(self, index: int, name: str, planes: bool = False) -> None:
        tensor, found = self.tensors[index], self.dtypes.get(name)
        declared = tensors.dtype_of(tensor)
        if found is not None and found != declared:
            raise Unsupported(f"its operands give {found}, and a result of {declared} is not supported")
        self.dtypes[name], self.values[index] = declared, Value(name, planes)

    def _refuse(self, entry: OperatorEntry, name: str, texts: tuple[str, ...]) -> None:
        """Only an operator that does nothing but give results can be dead code."""
        inputs = [self.values[index].name for index in entry.inputs if index in self.values]
        node = Node(entry.kind, inputs, [fresh_name(name) for _ in entry.outputs], name=name)
        if not entry.outputs or any(self.tensors[i].type == "resource" for i in entry.inputs if i >= 0):
            for text in texts:
                self.shared.faults.add(text, node)
        self.nodes.append(self.shared.faults.stand_in(node, texts))
        self.values.update(zip(entry.outputs, map(Value, node.outputs), strict=True))

    def translate(self) -> None:
        for position, entry in enumerate(self.subgraph.operators):
            # Converters join the names of all the nodes that they fuse.
            names = self.tensors[entry.outputs[0]].name if entry.outputs else ""
            name = names.lstrip(";").partition(";")[0] or f"operator {position}"
            try:
                if (translation := (CUSTOM if entry.is_custom else BUILT_IN).get(entry.kind)) is None:
                    kind = "Flex " if entry.kind.startswith("Flex") else "custom " * entry.is_custom
                    raise Unsupported(f"the {kind}operator {entry.kind} is not supported")
                translation.apply(Site(self, entry, name), entry.options)
                self.producers.update(dict.fromkeys(entry.outputs, entry))
            except Unsupported as problem:
                self._refuse(entry, name, problem.args)
            except ModelError:
                raise
            except (ValueError, TypeError, LookupError, ArithmeticError) as error:
                place = f"{entry.kind} node {name!r}"
                raise ModelError(f"{self.shared.files.name} is damaged at {place}: {error}") from error

    def graph(self, outputs: Sequence[str], inputs: Sequence[str] = ()) -> Graph:
        used, constants = {name for node in self.nodes for name in node.inputs}, self.shared.constants
        needed = {name: constants[name] for name in used.union(outputs) if name in constants}
        return Graph(self.nodes, outputs, needed, self.dtypes, inputs)


_NO_OPERATOR = OperatorEntry("", False, [], [], {}, b"")
