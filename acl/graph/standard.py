"""What the ONNX standard says of its operators: their versions, and their definitions as functions."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import onnx
from onnx import AttributeProto, FunctionProto, NodeProto, TypeProto

from acl.graph import limits
from acl.graph.ir import Node
from acl.graph.protos import Unsupported

# The standard's functions compute with these attributes where runtimes test them, so they agree only here.
_UNDISPUTED: dict[str, Callable[[AttributeProto], bool]] = {
    "interleaved": lambda attribute: attribute.i in (0, 1),
    "periodic": lambda attribute: attribute.i in (0, 1),
    "scale": lambda attribute: math.isfinite(attribute.f),
    "softcap": lambda attribute: attribute.f >= 0,
}


@functools.cache
def _definition(op: str, opset: int) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(op, opset)
    except (onnx.defs.SchemaError, TypeError):
        return None


def check_opset(node: Node) -> None:
    """An older opset will do for an operator that has not changed since."""
    if node.opset is not None and node.opset < limits.OLDEST_OPSET:
        old, new = _definition(node.op, node.opset), _definition(node.op, limits.OLDEST_OPSET)
        if old is None or new is None or old.since_version != new.since_version:
            raise Unsupported(f"opset {node.opset} is older than {limits.OLDEST_OPSET}; convert the model")


def function_for(
    node: Node,
    proto: NodeProto,
    attributes: Mapping[str, AttributeProto],
    type_of: Callable[[str], TypeProto],
) -> FunctionProto | None:
    """The operator in terms of others. For some, that depends on the attributes and the inputs' types."""
    opset = node.opset or 0
    definition: Any = None if "." in node.op else _definition(node.op, opset)
    if definition is None:
        return None
    body = b""
    if plain := [version for version in definition.function_opset_versions if version <= opset]:
        body = definition.get_function_with_opset_version(max(plain))
    elif typed := [v for v in definition.context_dependent_function_opset_versions if v <= opset]:
        call = NodeProto(op_type=node.op, input=proto.input, output=proto.output)
        for key, attribute in attributes.items():
            call.attribute.append(attribute)
            call.attribute[-1].name = key
        types = [type_of(name).SerializeToString() for name in node.inputs]
        with contextlib.suppress(ValueError, RuntimeError, onnx.shape_inference.InferenceError):
            body = definition.get_context_dependent_function_with_opset_version(
                max(typed), call.SerializeToString(), types
            )
    if not body:
        return None
    for key, attribute in attributes.items():
        if key in _UNDISPUTED and not _UNDISPUTED[key](attribute):
            raise Unsupported(f"{key}={onnx.helper.get_attribute_value(attribute)} is not supported")
    function: FunctionProto = FunctionProto.FromString(body)
    function.attribute.extend(definition.attributes)
    for key, entry in definition.attributes.items():
        if entry.default_value.type:
            function.attribute_proto.append(entry.default_value)
            function.attribute_proto[-1].name = key
    return function
