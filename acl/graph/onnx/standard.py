"""What the ONNX standard says of its operators: their versions, and their definitions as functions.

Only this needs the onnx package, so it is imported when a model first asks.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import onnx

from acl.core.dtypes import Array, DType
from acl.graph import limits
from acl.graph.errors import ModelError, Unsupported
from acl.graph.ir import Node
from acl.graph.onnx.messages import LINEAR_ATTENTION, pb

# The standard's functions compute with these attributes where runtimes test them, so they agree only here.
_UNDISPUTED: dict[str, Callable[[pb.AttributeProto], bool]] = {
    "interleaved": lambda attribute: attribute.i in (0, 1),
    "periodic": lambda attribute: attribute.i in (0, 1),
    "scale": lambda attribute: math.isfinite(attribute.f),
    "softcap": lambda attribute: 0 <= attribute.f < math.inf,
}


@functools.cache
def _definition(op: str, opset: int) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(op, opset) if opset <= onnx.defs.onnx_opset_version() else None
    except (onnx.defs.SchemaError, TypeError):
        return None


def _linear_attention(attributes: Mapping[str, pb.AttributeProto]) -> pb.FunctionProto:
    """onnxruntime's is the standard's, except that queries and keys may have fewer heads than the state."""
    queries, states, window = (
        attributes.get(key, pb.AttributeProto()).i for key in ("q_num_heads", "kv_num_heads", "state_window")
    )
    if window:
        raise Unsupported(f"state_window={window} is not supported")
    if min(queries, states) < 1 or max(queries, states) % min(queries, states):
        raise Unsupported("one of q_num_heads and kv_num_heads must be a multiple of the other")

    def repeated(x: str, heads: int) -> str:
        return f"""
            {x}_width = Shape<start=-1>({x})  {x}_heads = Div({x}_width, depth)
            {x}_wanted = Constant<value_ints=[{heads}]>()  {x}_times = Div({x}_wanted, {x}_heads)
            {x}_split = Concat<axis=0>(kept, {x}_heads, one, depth)  {x}_apart = Reshape({x}, {x}_split)
            {x}_spread = Concat<axis=0>({x}_times, one)  {x}_copies = Expand({x}_apart, {x}_spread)
            {x}_total = Mul({x}_wanted, depth)  {x}_shape = Concat<axis=0>(kept, {x}_total)
            {x}_repeated = Reshape({x}_copies, {x}_shape)"""

    parsed = onnx.parser.parse_function(f"""
        <domain: "com.microsoft", opset_import: ["": 29]>
        LinearAttention <q_num_heads, kv_num_heads, state_window, chunk_size, scale, update_rule>
        (q, k, v, past, decay, beta) => (y, present) {{
            kept = Constant<value_ints=[0, 0]>()  one = Constant<value_ints=[1]>()
            width = Shape<start=-1>(q)  heads = Constant<value_ints=[{queries}]>()  depth = Div(width, heads)
            {repeated("q", max(queries, states))} {repeated("k", states)}
            y, present = LinearAttention<
                q_num_heads={max(queries, states)}, kv_num_heads={states},
                scale: float = @scale, update_rule: string = @update_rule
            >(q_repeated, k_repeated, v, past, decay, beta)
        }}""")
    function: pb.FunctionProto = pb.FunctionProto.FromString(parsed.SerializeToString())
    return function


class Standard:
    """For one model. The reader fills in the constants and the types as it goes."""

    def __init__(
        self, model: pb.ModelProto, constants: Mapping[str, Array], dtypes: Mapping[str, DType]
    ) -> None:
        self._model, self._constants, self._dtypes = model, constants, dtypes

    def check_newest(self, opset: int) -> None:
        if opset > (newest := onnx.defs.onnx_opset_version()):
            raise ModelError(f"the model has opset {opset}, and the onnx package knows {newest} at most")

    def check_unchanged(self, node: Node) -> None:
        """An older opset will do for an operator that has not changed since."""
        old, new = _definition(node.op, node.opset or 0), _definition(node.op, limits.OLDEST_OPSET)
        if old is None or new is None or old.since_version != new.since_version:
            raise Unsupported(f"opset {node.opset} is older than {limits.OLDEST_OPSET}; convert the model")

    def function_for(
        self, node: Node, proto: pb.NodeProto, attributes: Mapping[str, pb.AttributeProto]
    ) -> pb.FunctionProto | None:
        """The operator in terms of others. For some, that depends on the attributes and the inputs' types."""
        if node.op == LINEAR_ATTENTION:
            return _linear_attention(attributes)
        opset = node.opset or 0
        definition: Any = None if "." in node.op else _definition(node.op, opset)
        if definition is None:
            return None
        body = b""
        if plain := [version for version in definition.function_opset_versions if version <= opset]:
            body = definition.get_function_with_opset_version(max(plain))
        elif typed := [v for v in definition.context_dependent_function_opset_versions if v <= opset]:
            # Inside a function, an input that its caller left out still has a name.
            given = [name if value else "" for name, value in zip(proto.input, node.inputs, strict=True)]
            call = pb.NodeProto(op_type=node.op, input=given, output=proto.output)
            for key, attribute in attributes.items():
                call.attribute.append(attribute)
                call.attribute[-1].name = key
            types = [self._type_of(name).SerializeToString() for name in node.inputs]
            with contextlib.suppress(ValueError, RuntimeError, onnx.shape_inference.InferenceError):
                body = definition.get_context_dependent_function_with_opset_version(
                    max(typed), call.SerializeToString(), types
                )
        if not body:
            return None
        for key, attribute in attributes.items():
            if key in _UNDISPUTED and not _UNDISPUTED[key](attribute):
                raise Unsupported(f"{key}={attribute.i or attribute.f} is not supported")
        function: pb.FunctionProto = pb.FunctionProto.FromString(body)
        function.attribute.extend(definition.attributes)
        for key, entry in definition.attributes.items():
            if entry.default_value.type:
                function.attribute_proto.add().ParseFromString(entry.default_value.SerializeToString())
                function.attribute_proto[-1].name = key
        return function

    @functools.cached_property
    def _inferred_types(self) -> dict[str, pb.TypeProto]:
        graph = self._model.graph
        with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            graph = onnx.shape_inference.infer_shapes(self._model.SerializeToString()).graph
        return {value.name: value.type for value in (*graph.input, *graph.value_info, *graph.output)}

    def _type_of(self, name: str) -> pb.TypeProto:
        if name not in self._constants and name in self._inferred_types:
            return self._inferred_types[name]
        if name not in self._dtypes:
            return pb.TypeProto()
        shape = self._constants[name].shape if name in self._constants else None
        return onnx.helper.make_tensor_type_proto(
            onnx.helper.np_dtype_to_tensor_dtype(self._dtypes[name]), shape
        )
