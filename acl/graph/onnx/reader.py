"""Reads a model into a graph: expands its functions, and lists all that it needs and `acl` lacks."""

from __future__ import annotations

import contextlib
import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from acl.core import lazy
from acl.core.dtypes import FP32, S64, Array, DType
from acl.core.records import Record
from acl.graph import limits, schema
from acl.graph.errors import ModelError, Unsupported
from acl.graph.files import ModelFiles
from acl.graph.formats import Contents
from acl.graph.ir import Graph, Node, fresh_name
from acl.graph.onnx import loops, protos
from acl.graph.onnx.faults import Faults
from acl.graph.onnx.messages import INSTALL_ONNX, LINEAR_ATTENTION, defined_as_functions, pb
from acl.graph.onnx.storage_types import Packed, StorageTypes, judged_as
from acl.graph.spec import TensorSpec

if TYPE_CHECKING:
    from acl.graph.onnx.standard import Standard

_CONSTANT_TYPES = {"value_float": FP32, "value_floats": FP32, "value_int": S64, "value_ints": S64}
_BLOCKED_CHANNELS = (
    "onnxruntime laid out this model for the CPU that optimized it, which the file does not name; "
    "load the original, or save it at the level ORT_ENABLE_EXTENDED"
)


class _Names(dict[str, str]):
    """From a scope's names in the file to the graph's. Indexing also finds those of the scopes around it."""

    def __init__(self, outer: _Names | None = None) -> None:
        self.outer = outer

    def __missing__(self, name: str) -> str:
        if self.outer is None:
            raise KeyError(name)
        return self.outer[name]


class _Scope(Record):
    """Where a node stands: in the main graph, a branch, or one call of a function."""

    names: _Names
    opsets: Mapping[str, int]
    attributes: Mapping[str, pb.AttributeProto]  # Those of the function's call.
    caller: str
    depth: int

    def deeper(self, **changes: Any) -> _Scope:
        if self.depth >= limits.NESTING:
            raise ModelError(f"branches or functions are nested more than {limits.NESTING} deep, the limit")
        return self._replace(depth=self.depth + 1, **changes)


def _opsets(imports: Sequence[pb.OperatorSetIdProto]) -> dict[str, int]:
    return {"" if entry.domain == "ai.onnx" else entry.domain: entry.version for entry in imports}


def _has_onnx() -> bool:
    """A folder of models that is named onnx, as exporters leave them, is no package."""
    spec = importlib.util.find_spec("onnx")
    return spec is not None and spec.origin is not None


class _Reader:
    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        self.model, self.places = protos.parse(files)
        self.functions = {(f.domain, f.name, f.overload): f for f in self.model.functions}
        self.constants: dict[str, Array] = {}
        self.dtypes: dict[str, DType] = {}
        self.faults = Faults()
        self.storage = StorageTypes(self.constants, self.dtypes)
        self.expanded_sizes: dict[tuple[str, str, str], int] = {}
        self._standard: Standard | None = None

    @contextlib.contextmanager
    def noting(self, place: object, value: str | None = None) -> Iterator[None]:
        try:
            yield
        except Unsupported as problem:
            for text in problem.args:
                self.faults.add(text, place, value)

    def read(self, wanted: Sequence[str] | None) -> Contents:
        main, opsets = self.model.graph, _opsets(self.model.opset_import)
        if opsets.get("", 0) > limits.TESTED_OPSET:
            with self.noting("the model"):
                self.standard(f"opset {opsets['']}, being newer than {limits.TESTED_OPSET},").check_newest(
                    opsets[""]
                )
        if self.expanded_size(main.node, 0) > limits.NODES:
            raise ModelError(f"the model expands to more than {limits.NODES:,} nodes, the limit")
        scope = _Scope(_Names(), opsets, {}, "", 0)
        weights = {tensor.name for tensor in main.initializer} | {
            s.values.name for s in main.sparse_initializer
        }
        inputs, taking = [], []
        for value in (value for value in main.input if value.name not in weights):
            self.define(value.name, scope)
            with self.noting(f"input {value.name!r}"):
                inputs.append(protos.spec_of(value))
                self.dtypes[value.name] = protos.element_type(
                    protos.innermost(value.type).tensor_type.elem_type
                )
                for node in self.storage.taken(value.name):
                    taking.append(node)
                    [scope.names[value.name]] = node.outputs
        results = list(main.output) if wanted is None else self.chosen(wanted)
        graph = self.at_borders(self.graph(main, results, scope), taking)
        outputs = [self.output_spec(*pair) for pair in zip(results, graph.outputs, strict=True)]
        self.faults.judge(graph, self.files.name)
        if not outputs:
            raise ModelError(f"{self.files.name} has no outputs")
        metadata = {entry.key: entry.value for entry in self.model.metadata_props}
        return Contents(graph, inputs, outputs, metadata, protos.header_of(self.model))

    def at_borders(self, graph: Graph, taking: list[Node]) -> Graph:
        """With the nodes that convert from and to the types of the caller's arrays."""
        returning: dict[str, Node] = {}
        with self.noting("an output"):
            returning = {name: node for name in graph.outputs for node in self.storage.returned(name)}
        if not taking and not returning:
            return graph
        outputs = [returning[name].outputs[0] if name in returning else name for name in graph.outputs]
        return Graph([*taking, *graph.nodes, *returning.values()], outputs, graph.constants, self.dtypes)

    def chosen(self, names: Sequence[str]) -> list[pb.ValueInfoProto]:
        """Values of the main graph, with what the file declares of them."""
        main = self.model.graph
        known = {name for node in main.node for name in node.output if name}
        known.update(value.name for values in (main.input, main.initializer) for value in values)
        known.update(sparse.values.name for sparse in main.sparse_initializer)
        if unknown := [name for name in names if name not in known]:
            outputs = [value.name for value in main.output]
            raise ModelError(f"{self.files.name} has no tensors named {unknown}; its outputs are {outputs}")
        declared = {value.name: value for value in (*main.value_info, *main.input, *main.output)}
        return [declared[name] if name in declared else pb.ValueInfoProto(name=name) for name in names]

    def output_spec(self, value: pb.ValueInfoProto, name: str) -> TensorSpec:
        if protos.innermost(value.type).tensor_type.elem_type or name not in self.dtypes:
            with self.noting(f"output {value.name!r}"):
                return protos.spec_of(value)
        return TensorSpec(value.name, self.dtypes.get(name, FP32), None)

    def expanded_size(self, nodes: Sequence[pb.NodeProto], depth: int) -> int:
        """The number of nodes once local functions are expanded, without expanding them."""
        if not self.functions:
            return len(nodes)
        if depth > limits.NESTING:
            raise ModelError(f"functions call themselves, or are nested more than {limits.NESTING} deep")
        total = len(nodes)
        for node in nodes:
            total += sum(self.expanded_size(a.g.node, depth + 1) for a in node.attribute if a.HasField("g"))
            if (key := (node.domain, node.op_type, node.overload)) in self.functions:
                if key not in self.expanded_sizes:
                    self.expanded_sizes[key] = self.expanded_size(self.functions[key].node, depth + 1)
                total += self.expanded_sizes[key]
        return total

    def define(self, name: str, scope: _Scope) -> str:
        if not name:
            return ""
        if name in scope.names:
            raise ModelError(f"the value {name!r} is defined twice")
        scope.names[name] = fresh_name(name) if scope.depth else name
        return scope.names[name]

    def resolve(self, name: str, scope: _Scope, reader: object) -> str:
        try:
            return name and scope.names[name]
        except KeyError:
            raise ModelError(f"{reader} needs {name!r}, which nothing in the model defines") from None

    def add_constant(self, name: str, array: Array | Packed) -> None:
        if isinstance(array, Packed):
            self.storage.add_packed(name, array)
        else:
            self.constants[name], self.dtypes[name] = array, array.dtype

    def graph(self, proto: pb.GraphProto, results: Sequence[pb.ValueInfoProto], scope: _Scope) -> Graph:
        # Of initializers with one name, the last counts.
        for index, tensor in {t.name: (index, t) for index, t in enumerate(proto.initializer)}.values():
            name, place = self.define(tensor.name, scope), None if scope.depth else self.places.get(index)
            with self.noting(f"weight {tensor.name!r}", name):
                self.add_constant(name, protos.weight_of(tensor, self.files, place))
        for sparse in proto.sparse_initializer:
            name = self.define(sparse.values.name, scope)
            with self.noting(f"weight {sparse.values.name!r}", name):
                self.add_constant(name, protos.dense_array_of(sparse, self.files))
        nodes = self.nodes(proto.node, scope)
        outputs = [self.resolve(value.name or "''", scope, "an output") for value in results]
        nodes, outputs = self.storage.with_weights(nodes, outputs)
        used = {name for node in nodes for name in node.inputs}.union(outputs)
        return Graph(nodes, outputs, {n: self.constants[n] for n in used if n in self.constants}, self.dtypes)

    def nodes(self, listed: Sequence[pb.NodeProto], scope: _Scope) -> list[Node]:
        found = []
        for proto in protos.in_order(listed[:]):
            for node in self.node(proto, scope):
                if node.op.startswith("acl.") and not node.origin:
                    node.origin = proto.op_type
                found.append(node)
        return found

    def node(self, proto: pb.NodeProto, scope: _Scope) -> list[Node]:
        # Slices, since a repeated field ends each iteration by formatting an error.
        domain, outputs = "" if proto.domain == "ai.onnx" else proto.domain, proto.output[:]
        op = f"{domain}.{proto.op_type}" if domain else proto.op_type
        name = scope.caller or proto.name or (outputs[0] if outputs else "")
        node, attributes = Node(op, [], [], None, name, scope.opsets.get(domain, 0)), {}
        node.inputs = [self.resolve(value, scope, node) for value in proto.input[:]]
        for attribute in proto.attribute[:]:
            given = scope.attributes.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
            if given is not None:
                attributes[attribute.name] = given
        function = (
            self.functions.get((proto.domain, proto.op_type, proto.overload)) if self.functions else None
        )
        if function is None and op == "If":
            self.branches(node, attributes, scope)
        body = attributes.get("body") if function is None and op in loops.OPERATORS else None
        if body is not None and body.HasField("g"):
            node.attributes["body"] = self.body(node, attributes.pop("body").g, scope)
        node.outputs = [self.define(value, scope) for value in outputs]
        try:
            if function is not None:
                return self.call(function, node, attributes, scope)
            if not domain and scope.opsets.get("", 0) < limits.OLDEST_OPSET:
                self.standard(f"opset {node.opset}, being older than {limits.OLDEST_OPSET},").check_unchanged(
                    node
                )
            if op == "Constant":
                self.constant(node, attributes)
                return []
            operator = None if op.startswith("acl.") else schema.find(node)
            shortfall: str | None = f"the operator {op} is not supported"
            if domain == "com.microsoft.nchwc":
                raise Unsupported(_BLOCKED_CHANNELS)
            if operator is not None:
                for key, attribute in attributes.items():
                    node.attributes[key] = protos.attribute_value(attribute, self.files)
                shortfall = self.check(node, operator)
            if shortfall is not None:
                return self.call(self.definition(node, proto, attributes, shortfall), node, attributes, scope)
            if body is not None:
                return loops.spelled_out(node, body.g)
            return self.storage.adapted(node)
        except Unsupported as problem:
            return [self.faults.stand_in(node, problem.args)]

    def definition(
        self, node: Node, proto: pb.NodeProto, attributes: dict[str, pb.AttributeProto], shortfall: str
    ) -> pb.FunctionProto:
        """The standard's function for a node that no lowering takes."""
        if node.op in defined_as_functions() or node.op == LINEAR_ATTENTION or _has_onnx():
            purpose = f"{shortfall}; the standard's own definition of {node.op}"
            standard = self.standard(purpose if node.op in schema.OPERATORS else f"the operator {node.op}")
            if (function := standard.function_for(node, proto, attributes)) is not None:
                return function
        raise Unsupported(shortfall)

    def check(self, node: Node, operator: schema.Operator) -> str | None:
        """Turns type numbers into types, records the outputs' types, and returns the shortfall."""
        for key, number in list(node.attributes.items()):
            parameter = operator.signature.by_name.get(key)
            if parameter and parameter.attribute_type is np.dtype and isinstance(number, int):
                del node.attributes[key]
                if number:  # 0 is a type that is left out.
                    node.attributes[key] = protos.element_type(number)
        if len(node.outputs) > len(operator.results):
            self.drop_further_outputs(node, operator)
        if mismatches := operator.mismatches(node):
            raise Unsupported(*mismatches)
        given = [*map(self.dtypes.get, node.inputs)]
        for name, dtype in zip(node.outputs, operator.result_types(node, given), strict=True):
            if name and dtype is not None:
                self.dtypes[name] = dtype
        return operator.shortfall(node, [*map(judged_as, given[:1])])

    def drop_further_outputs(self, node: Node, operator: schema.Operator) -> None:
        """Outputs that the lowering lacks are a fault only if they are read."""
        count = len(operator.results)
        # A batch norm with further outputs is in training mode, which changes its first.
        if "outputs" in operator.signature.by_name or node.op == "BatchNormalization":
            return
        if any(node.outputs[:count]) and any(node.outputs[count:]):
            for name in filter(None, node.outputs[count:]):
                self.faults.add(f"only {count} outputs are supported, not {len(node.outputs)}", node, name)
            del node.outputs[count:]

    def constant(self, node: Node, attributes: dict[str, pb.AttributeProto]) -> None:
        if len(attributes) != 1 or len(node.outputs) != 1:
            raise Unsupported("a constant must have one value")
        [(key, attribute)] = attributes.items()
        value = protos.attribute_value(attribute, self.files)
        if not isinstance(value, np.ndarray) and (
            key not in _CONSTANT_TYPES or attribute.s or attribute.strings
        ):
            raise Unsupported(f"the attribute {key!r} is not supported")
        self.add_constant(node.outputs[0], np.asarray(value, _CONSTANT_TYPES.get(key)))

    def branches(self, node: Node, attributes: dict[str, pb.AttributeProto], scope: _Scope) -> None:
        """Read an If's branches. What they use from outside becomes further inputs of the node."""
        for key in [
            key for key, attribute in attributes.items() if attribute.type == pb.AttributeProto.GRAPH
        ]:
            body = attributes.pop(key).g
            branch = self.graph(body, body.output, scope.deeper(names=_Names(scope.names)))
            outside = [name for name in branch.captured() if name not in self.faults.spoiled]
            node.inputs += [name for name in outside if name not in node.inputs[1:]]
            node.attributes[key] = branch

    def body(self, node: Node, proto: pb.GraphProto, scope: _Scope) -> Graph:
        """Its values have the types of the node's operands, or where those are unknown, the declared ones."""
        scope, weights = scope.deeper(names=_Names(scope.names)), {t.name for t in proto.initializer}
        declared = [value for value in proto.input if value.name not in weights]
        inputs = [self.define(value.name, scope) or fresh_name("unread") for value in declared]
        for name, operand in zip(inputs, loops.operands_of_body(node), strict=False):
            if operand in self.dtypes:
                self.dtypes[name] = self.dtypes[operand]
        self.declare(inputs, declared)
        body = self.graph(proto, proto.output, scope)
        self.declare(body.outputs, proto.output)
        body.inputs = inputs
        return body

    def declare(self, names: Sequence[str], values: Sequence[pb.ValueInfoProto]) -> None:
        for name, value in zip(names, values, strict=True):
            with contextlib.suppress(Unsupported):
                self.dtypes.setdefault(
                    name, protos.element_type(protos.innermost(value.type).tensor_type.elem_type)
                )

    def call(
        self, function: pb.FunctionProto, node: Node, attributes: dict[str, pb.AttributeProto], scope: _Scope
    ) -> list[Node]:
        defaults = {attribute.name: attribute for attribute in function.attribute_proto}
        if unknown := [key for key in attributes if key not in defaults and key not in function.attribute]:
            raise Unsupported(*(f"the attribute {key!r} is not supported" for key in unknown))
        if len(node.inputs) > len(function.input) or len(node.outputs) > len(function.output):
            raise Unsupported("the function has fewer inputs or outputs than its call")
        inner = scope.deeper(
            names=_Names(),
            opsets={**scope.opsets, **_opsets(function.opset_import)},
            attributes=defaults | attributes,
            caller=node.name,
        )
        inner.names.update({name: node.input(index) for index, name in enumerate(function.input)})
        nodes = self.nodes(function.node, inner)
        for formal, actual in zip(function.output, node.outputs, strict=False):
            if actual:
                source = self.resolve(formal, inner, str(node))
                nodes.append(Node("Identity", [source], [actual], name=node.name))
                if source in self.dtypes:
                    self.dtypes[actual] = self.dtypes[source]
        return nodes

    def standard(self, purpose: str) -> Standard:
        if self._standard is None:
            if not _has_onnx():
                raise Unsupported(f"{purpose} {INSTALL_ONNX}")
            with lazy.importing:
                from acl.graph.onnx.standard import Standard
            self._standard = Standard(self.model, self.constants, self.dtypes)
        return self._standard


def read(files: ModelFiles, outputs: Sequence[str] | None = None) -> Contents:
    try:
        return _Reader(files).read(outputs)
    except (TypeError, UnicodeError) as error:  # Protobuf hands over text that is not UTF-8 as bytes.
        raise ModelError(f"{files.name} is damaged: {error}") from error
