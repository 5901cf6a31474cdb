"""Reads a model into a graph: inlines its subgraphs, and lists all that it needs and `acl` lacks."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from acl.graph import limits
from acl.graph.errors import ModelError
from acl.graph.files import ModelFiles
from acl.graph.formats import Contents
from acl.graph.ir import fresh_name
from acl.graph.spec import TensorSpec, Variable
from acl.graph.tflite import operators, tables, tensors  # noqa: F401 (it registers the translations)
from acl.graph.tflite.scope import Scope, Shared
from acl.graph.tflite.tables import File, Signature, Subgraph


def _sizes(file: File, number: int, known: dict[int, int], depth: int = 0) -> int:
    """The number of operators once subgraphs are inlined. `known` gains it for each one that is reached."""
    if depth > limits.NESTING:
        raise ModelError(
            f"subgraphs call themselves, or are nested more than {limits.NESTING} deep, the limit"
        )
    if not 0 <= number < len(file.subgraphs):
        raise ModelError(f"the model calls subgraph {number}, which it does not have")
    if number not in known:
        entries = file.subgraphs[number].operators
        called = [
            entry.options.get(f"{role}_subgraph_index", 0)
            for entry in entries
            for role in _CALLS.get(entry.kind, ())
        ]
        known[number] = 1 + len(entries) + sum(_sizes(file, other, known, depth + 1) for other in called)
    return known[number]


# A loop's condition stands before it, and again in its body.
_CALLS = {
    "IF": ("then", "else"),
    "WHILE": ("cond", "cond", "body"),
    "CALL_ONCE": ("init",),
    "STABLEHLO_COMPOSITE": ("decomposition",),
}


def _signature(file: File, key: str | None, model_name: str) -> Signature:
    """By default that of the first subgraph, which is the one that LiteRT's interpreter runs."""
    for signature in file.signatures:
        if signature.key == key or (key is None and signature.subgraph == 0):
            return signature
    if key is not None:
        keys = [signature.key for signature in file.signatures]
        raise ModelError(f"{model_name} has no signature {key!r}; its signatures are {keys}")
    return Signature("", 0, {}, {})


def _named(subgraph: Subgraph, indices: Sequence[int], given: Mapping[str, int], role: str) -> dict[str, int]:
    """In the subgraph's order. Tensors' own names may be empty, or repeat."""
    named: dict[str, int] = {}
    unused: dict[int, list[str]] = {}
    for name, index in given.items():
        unused.setdefault(index, []).append(name)
    for position, index in enumerate(indices):
        name = unused[index].pop(0) if unused.get(index) else subgraph.tensors[index].name
        while not name or name in named:
            name = f"{name or role}_{position}"
        named[name] = index
    return named


def _text_or_bytes(value: bytes) -> str | bytes:
    """Converters pad their text with NULs."""
    text = value.rstrip(b"\0").decode(errors="replace")
    return value if "\0" in text or "\ufffd" in text else text


def _declare_states(shared: Shared, subgraphs: Iterable[int]) -> dict[Hashable, str]:
    """The tensors in which recurrent layers keep their states. They start at zero."""
    variables: dict[Hashable, str] = {}
    for number in subgraphs:
        for index, tensor in enumerate(shared.file.subgraphs[number].tensors):
            if tensor.is_variable:
                limits.check_bytes(
                    f"the variable {tensor.name!r}", 8 * math.prod(tensor.shape), limits.FOLDED_BYTES
                )
                with shared.noting(f"variable {tensor.name!r}"):
                    zeros = np.broadcast_to(tensors.zero_of(tensor), tensor.shape)
                    variables[number, index] = shared.add_variable((number, index), zeros)
    return variables


def _carried(scope: Scope) -> tuple[list[Variable], list[str]]:
    """The variables that a run changes, and their last values. The others become constants."""
    variables, results = [], []
    for key, (name, initial) in scope.shared.initial.items():
        if scope.variables[key] == name:
            scope.shared.constants[name] = initial
        else:
            scope.share_type(name, scope.variables[key])
            variables.append(Variable(name, fresh_name("variable"), initial.copy()))
            results.append(scope.variables[key])
    return variables, results


def _chosen(
    scope: Scope, named: Mapping[str, int], outputs: list[str], wanted: Sequence[str]
) -> dict[str, int]:
    known = {t.name: index for index, t in enumerate(scope.tensors) if index in scope.values or t.place}
    known |= named
    if unknown := [name for name in wanted if name not in known]:
        raise ModelError(
            f"{scope.shared.files.name} has no tensors named {unknown}; its outputs are {outputs}"
        )
    return {name: known[name] for name in wanted}


def _read(files: ModelFiles, file: File, wanted: Sequence[str] | None, key: str | None) -> Contents:
    signature, shared, reached = _signature(file, key, files.name), Shared(files, file), dict[int, int]()
    if _sizes(file, signature.subgraph, reached) > limits.NODES:
        raise ModelError(f"the model expands to more than {limits.NODES:,} nodes, the limit")
    for number in reached:
        tensors.sign_old_weights(file.subgraphs[number])
    scope = Scope(shared, signature.subgraph, [], _declare_states(shared, reached), False)
    main, inputs, outputs, results = scope.subgraph, [], [], []
    given = _named(main, main.inputs, signature.inputs, "input")
    for name, index in given.items():
        with shared.noting(f"input {name!r}"):
            inputs.append(tensors.spec_of(name, main.tensors[index]))
            scope.define(index, name)
    scope.translate()
    returned = _named(main, main.outputs, signature.outputs, "output")
    if wanted is not None:
        returned = _chosen(scope, given | returned, [*returned], wanted)
    for name, index in returned.items():
        if index in scope.values:
            results.append(scope.name_of(index))
        with shared.noting(f"output {name!r}"):
            outputs.append(tensors.spec_of(name, main.tensors[index], may_lack_rank=True))
            if index not in scope.values:
                results.append(scope.name_of(index))
    variables, last_values = _carried(scope)
    graph = scope.graph(results + last_values)
    shared.faults.judge(graph, files.name)
    if not outputs:
        raise ModelError(f"{files.name} has no outputs")
    inputs += [TensorSpec(name, initial.dtype, initial.shape) for name, _, initial in variables]
    outputs += [TensorSpec(name, initial.dtype, initial.shape) for _, name, initial in variables]
    metadata = {name: _text_or_bytes(value) for name, value in file.metadata.items()}
    header = {"description": file.description, "graph_name": main.name, "version": 0}
    header |= dict.fromkeys(("domain", "graph_description", "producer_name"), "")
    return Contents(graph, inputs, outputs, metadata, header, variables)


def read(files: ModelFiles, outputs: Sequence[str] | None = None, signature: str | None = None) -> Contents:
    try:
        return _read(files, tables.parse(files.model, files.name), outputs, signature)
    except ModelError:
        raise
    except ValueError as error:
        raise ModelError(f"{files.name} is damaged: {error}") from error
