"""The lowerings beside every version of ONNX's schemas since opset 7, and onnxruntime's CPU kernels."""

import collections
import copy
import itertools
import os
import re
import warnings

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")
from onnx.backend.test.case import node as generators  # noqa: E402
from onnxruntime.capi import onnxruntime_pybind11_state as peer  # noqa: E402

import acl  # noqa: E402
from acl.core import dtypes  # noqa: E402
from acl.graph import limits, schema  # noqa: E402
from acl.graph.ir import Node  # noqa: E402

TYPES = {
    f"tensor({onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(dtype)).lower()})": dtype
    for dtype in dtypes.ALL
}
LEFT_OUT = "ImageDecoder RegexFullMatch StringConcat StringNormalizer StringSplit TfIdfVectorizer"
RANDOM = "Bernoulli Dropout Multinomial RandomNormalLike RandomUniformLike"
# Cases that onnxruntime itself fails. We give what the standard expects.
DISPUTED = "test_(averagepool.*dilations_same_.*|mvn_zero_variance|attention.*qk_matmul_bias.*causal"
DISPUTED += "|scatter.*_mean.*)"
ACCEPTED = {
    "BatchNormalization lacks outputs",  # Those of training, before opset 14.
    # onnxruntime lists these kernels, and they only raise an error.
    "GRU lacks float64",
    "LSTM lacks float64",
    # A bound that is left out lets infinities through, as in ONNX's reference.
    "Clip has another default for max",
    "Clip has another default for min",
    "GridSample has another default for mode",  # "bilinear" is "linear".
}

KERNELS = collections.defaultdict(list)
for kernel in peer.get_all_opkernel_def():
    if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
        KERNELS[kernel.op_name].append(kernel)
VERSIONS = collections.defaultdict(dict)
for entry in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda entry: entry.since_version):
    if not entry.domain and entry.since_version <= limits.TESTED_OPSET:
        VERSIONS[entry.name][max(entry.since_version, limits.OLDEST_OPSET)] = entry


def types_in_onnxruntime(definition):
    """Those of the first input. It runs float16 wherever it runs float32."""
    names = {
        name
        for kernel in KERNELS[definition.name]
        if definition.inputs
        and kernel.version_range[0] <= definition.since_version <= kernel.version_range[1]
        for name in kernel.type_constraints.get(definition.inputs[0].type_str, ())
    }
    allowed = definition.inputs[0].types if definition.inputs else ()
    names |= {"tensor(float16)"} & {*allowed} if "tensor(float)" in names else set()
    return [dtype for name, dtype in TYPES.items() if name in names]


def has_default(parameter, attribute):
    if not attribute.default_value.type:
        return attribute.required or not parameter.is_required
    if parameter.is_required or parameter.default is None or parameter.kind == dtypes.DType:
        return not parameter.is_required
    default = onnx.helper.get_attribute_value(attribute.default_value)
    return parameter.default == (default.decode() if isinstance(default, bytes) else pytest.approx(default))


def gaps(definition, opset):
    operator = schema.find(Node(definition.name, [], [], opset=opset))
    if operator is None:
        if not (definition.has_function or definition.has_context_dependent_function):
            yield "is missing"
        return
    inputs, is_variadic, by_name, *_ = operator.signature
    for name, attribute in definition.attributes.items():
        if name not in by_name:
            yield f"lacks {name}"
        elif not has_default(by_name[name], attribute):
            yield f"has another default for {name}"
    if len(definition.inputs) > len(inputs) and not is_variadic:
        yield "lacks inputs"
    for formal, parameter in zip(definition.inputs, inputs, strict=False):
        if formal.option.name == "Optional" and parameter.is_required:
            yield f"requires {formal.name}"
    if len(definition.outputs) > len(operator.results) and "outputs" not in by_name:
        yield "lacks outputs"
    yield from (f"lacks {dtype}" for dtype in types_in_onnxruntime(definition) if dtype not in operator.types)


def test_signatures_cover_the_schemas():
    found = {
        f"{name} {gap}"
        for name, versions in VERSIONS.items()
        if name not in (*LEFT_OUT.split(), "Constant")  # The reader takes constants.
        for opset, definition in versions.items()
        for gap in gaps(definition, opset)
    }
    assert not found - ACCEPTED, "\n".join(sorted(found - ACCEPTED))


def retyped(array, dtype):
    """Small, and positive as integers, so that nothing overflows or divides by zero."""
    if array.dtype == dtype:
        return array
    array = np.nan_to_num(array.astype(float)).clip(-9, 9)
    return np.asarray(array if dtype.kind == "f" else abs(array) % 3 + 1).astype(dtype)


def variant(case, opset, definition, dtype, has_weights):
    """The case's node in another opset, with another type wherever the first input's goes.

    Inputs that were attributes then become so again. With `has_weights`, all but the first are constant.
    """
    node, (arrays, _) = copy.deepcopy(case.model.graph.node[0]), case.data_sets[0]
    given, feeds = dict(zip((value.name for value in case.model.graph.input), arrays, strict=True)), {}
    newest = VERSIONS[node.op_type][max(VERSIONS[node.op_type])].inputs
    for place, name in enumerate(node.input):
        key = newest[min(place, len(newest) - 1)].name.lower().removeprefix("constant_")
        if name and place >= len(definition.inputs) and key in definition.attributes:
            kind, values = definition.attributes[key].type, np.ravel(given[name]).tolist()
            value = (
                values if kind.name.endswith("S") else float(values[0]) if kind.name == "FLOAT" else values[0]
            )
            node.attribute.append(onnx.helper.make_attribute(key, value, attr_type=int(kind)))
        elif name:
            formal, array = definition.inputs[min(place, len(definition.inputs) - 1)], np.asarray(given[name])
            feeds[name] = retyped(array, dtype) if formal.type_str == definition.inputs[0].type_str else array
    while node.input and node.input[-1] not in feeds:
        node.input.pop()
    weights = [onnx.numpy_helper.from_array(feeds.pop(name), name) for name in [*feeds][1:] if has_weights]
    inputs = [
        onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in feeds.items()
    ]
    outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
    graph = onnx.helper.make_graph([node], case.name, inputs, outputs, weights)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", opset)], ir_version=10)
    return model.SerializeToString(), feeds


def variants(is_wide):
    """Unless `is_wide`, one case serves for each set of attributes. It takes each type and each opset."""
    with warnings.catch_warnings(action="ignore"):
        cases = generators.collect_testcases(None)
    seen, turns = set(), itertools.cycle([False, True, True])
    for case in cases:
        (node, *others), (arrays, _) = case.model.graph.node, case.data_sets[0]
        is_numeric = all(isinstance(a, np.ndarray | np.generic) and a.dtype in dtypes.ALL for a in arrays)
        if others or node.domain or not is_numeric or case.model.graph.initializer:
            continue
        if node.op_type in (*LEFT_OUT.split(), *RANDOM.split()) or re.fullmatch(DISPUTED, case.name):
            continue
        kind = (case.name,) if is_wide else (node.op_type, *(a.s or a.name for a in node.attribute))
        for opset, definition in VERSIONS[node.op_type].items():
            for dtype in types_in_onnxruntime(definition) or [a.dtype for a in arrays[:1]]:
                keys = {(*kind, opset), (*kind, dtype.char)}
                if not keys <= seen:
                    seen |= keys
                    name = f"{case.name} in opset {opset} on {dtype}"
                    yield name, *variant(case, opset, definition, dtype, has_weights=next(turns))


@np.errstate(all="ignore")
def test_what_onnxruntime_runs_in_other_opsets_and_types():
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    refusals = peer.Fail, peer.InvalidArgument, peer.InvalidGraph, peer.NotImplemented, peer.RuntimeException
    compared, faults = 0, []
    for name, model, feeds in variants("ACL_TEST_EXAMPLES" in os.environ):
        try:
            expected = ort.InferenceSession(model, options).run(None, feeds)
        except refusals:
            continue
        compared += 1
        try:
            for ours, theirs in zip(acl.load(model).run(feeds).values(), expected, strict=True):
                theirs = np.asarray(theirs)
                share = {"e": 4e-3, "f": 1e-4, "d": 1e-6}.get(theirs.dtype.char, 0)
                slack = share * np.abs(theirs[np.isfinite(theirs)].astype(float)).max(initial=1)
                slack = slack or name.startswith("test_resize")  # It truncates where the standard rounds.
                np.testing.assert_allclose(ours, theirs, rtol=0, atol=slack, strict=True)
        except (ValueError, AssertionError) as error:
            faults.append(f"{name}: {' '.join(str(error).split())[:230]}")
    assert not faults, "\n".join(faults)
    assert compared > 1000


def test_the_defaults_that_onnxruntime_writes_are_taken():
    """Its optimizer, which `acl quantize` runs too, saves every attribute that has a default."""
    faults, count = [], 0
    for definition in peer.get_all_operator_schema():
        node = Node(f"com.microsoft.{definition.name}", [], ["y"])
        if definition.domain != "com.microsoft" or not (operator := schema.find(node)):
            continue
        for name, attribute in definition.attributes.items():
            if attribute._default_value:
                value = onnx.helper.get_attribute_value(
                    onnx.AttributeProto.FromString(attribute._default_value)
                )
                node.attributes[name] = value.decode() if isinstance(value, bytes) else value
        count += len(node.attributes)
        faults += [f"{node.op}: {text}" for text in operator.mismatches(node) if "supported" in text]
    assert count and not faults
