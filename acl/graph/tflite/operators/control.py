"""Calls of subgraphs, and variables. A variable is whichever value was last assigned to it."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from acl.core.dtypes import BOOL, S64
from acl.graph.errors import Unsupported
from acl.graph.loops import loop_node
from acl.graph.passes.constants import fold_remaining_constants
from acl.graph.tflite.scope import Scope
from acl.graph.tflite.translation import Site, translates


def _is_handle(site: Site, position: int) -> bool:
    return site.index(position) in site.scope.handles


def _handle(site: Site, position: int) -> Hashable:
    if not _is_handle(site, position):
        raise Unsupported("a variable that is chosen as the model runs is not supported")
    return site.scope.handles[site.index(position)]


def _arguments(site: Site, first: int = 0) -> list[Hashable]:
    """Each is a value's name, or a variable's handle."""
    return [_handle(site, i) if _is_handle(site, i) else site.raw(i) for i in site.inputs[first:]]


def _give_all(site: Site, results: Sequence[Hashable]) -> None:
    for position, result in zip(site.outputs, results, strict=True):
        if isinstance(result, str):
            site.give_raw(result, position)
        else:
            site.scope.handles[site.entry.outputs[position]] = result


def _names(results: Sequence[Hashable]) -> list[str]:
    return [result for result in results if isinstance(result, str)]


def _renamed(results: Sequence[Hashable], names: Sequence[str]) -> list[Hashable]:
    remaining = iter(names)
    return [next(remaining) if isinstance(result, str) else result for result in results]


def _check_variables(site: Site, scopes: Sequence[Scope], *results: Sequence[Hashable]) -> None:
    """Whichever way a run takes, there must be the same variables, under the same handles."""
    if any(a != b for a, b in zip(*results, strict=True) if not (isinstance(a, str) and isinstance(b, str))):
        raise Unsupported("a variable that is chosen as the model runs is not supported")
    if any(inner.variables.keys() != site.scope.variables.keys() for inner in scopes):
        raise Unsupported("a variable without an initial value is not supported")


@translates("VAR_HANDLE")
def handle(site: Site, *, container: str = "", shared_name: str = "") -> None:
    site.scope.handles[site.entry.outputs[0]] = container, shared_name


@translates("READ_VARIABLE")
def read(site: Site) -> None:
    if _handle(site, 0) not in site.scope.variables:
        raise Unsupported("a variable without an initial value is not supported")
    site.give_raw(site.scope.variables[_handle(site, 0)])


@translates("ASSIGN_VARIABLE")
def assign(site: Site) -> None:
    site.scope.variables[_handle(site, 0)] = site.raw(1)


@translates("CALL_ONCE")
def initialize(site: Site, *, init_subgraph_index: int = 0) -> None:
    """It runs now, and gives the variables their initial values."""
    if site.scope.is_nested:
        raise Unsupported("initialisation inside a branch or a loop is not supported")
    inner = site.scope.nested()
    inner.variables.clear()
    inner.call(init_subgraph_index, [])
    graph = inner.graph([*inner.variables.values()])
    graph.drop_unused()
    fold_remaining_constants(graph)
    if not graph.are_constant(graph.outputs):
        raise Unsupported("variables whose initial values are not constant are not supported")
    for key, name in zip(inner.variables, graph.outputs, strict=True):
        site.scope.variables[key] = site.scope.shared.add_variable(key, graph.constants[name])


@translates("STABLEHLO_COMPOSITE")
def composite(
    site: Site,
    *,
    decomposition_subgraph_index: int = 0,
    name: str = "",
    version: int = 0,
    composite_attributes: Sequence[int] = (),
) -> None:
    """The decomposition alone defines it. The rest lets a runtime choose a kernel of its own."""
    _give_all(site, site.scope.call(decomposition_subgraph_index, _arguments(site)))


@translates("IF")
def choose(site: Site, *, then_subgraph_index: int = 0, else_subgraph_index: int = 0) -> None:
    arguments, variables = _arguments(site, 1), site.scope.variables
    scopes = site.scope.nested(), site.scope.nested()
    results = [
        *map(lambda inner, n: inner.call(n, arguments), scopes, (then_subgraph_index, else_subgraph_index))
    ]
    _check_variables(site, scopes, *results)
    changed = [key for key, name in variables.items() if any(s.variables[key] != name for s in scopes)]
    first, second = (
        inner.graph([*_names(given), *map(inner.variables.__getitem__, changed)])
        for inner, given in zip(scopes, results, strict=True)
    )
    names = []
    if first.outputs:
        condition, captured = (
            site.emit("Cast", site.raw(0), to=BOOL),
            filter(site.scope.is_sound, dict.fromkeys(first.captured() + second.captured())),
        )
        names = site.emit_all(
            len(first.outputs), "If", condition, *captured, then_branch=first, else_branch=second
        )
    for outer, *inner_names in zip(names, first.outputs, second.outputs, strict=True):
        site.scope.share_type(outer, *inner_names)
    _give_all(site, _renamed(results[0], names))
    variables.update(zip(changed, names[len(names) - len(changed) :], strict=True))


@translates("WHILE")
def repeat(site: Site, *, cond_subgraph_index: int = 0, body_subgraph_index: int = 0) -> None:
    """The condition is tested before the loop, and then at the end of each trip."""

    def holds(where: Site, arguments: Sequence[Hashable]) -> str:
        [condition] = _names(where.scope.call(cond_subgraph_index, arguments))
        return where.emit("Reshape", where.emit("Cast", condition, to=BOOL), [])

    arguments, variables = _arguments(site), site.scope.variables
    condition = holds(site, arguments)
    inner, initial = site.nested(), [*_names(arguments), *variables.values()]
    carried = [*map(site.scope.placeholder, initial)]
    inner.scope.variables.update(zip(variables, carried[len(carried) - len(variables) :], strict=True))
    results = inner.scope.call(body_subgraph_index, _renamed(arguments, carried))
    goes_on = holds(inner, results)
    _check_variables(site, [inner.scope], arguments, results)
    last = _loop(
        site,
        inner,
        ("", condition),
        initial,
        carried,
        [goes_on, *_names(results), *inner.scope.variables.values()],
    )
    _give_all(site, _renamed(results, last))
    variables.update(zip(variables, last[len(last) - len(variables) :], strict=True))


def _loop(
    site: Site,
    inner: Site,
    limits: tuple[str, str],
    initial: list[str],
    carried: list[str],
    results: list[str],
    trip: str = "",
) -> list[str]:
    """`limits` are the trips and the first condition. `results` begin with the next condition."""
    trip = trip or site.scope.placeholder(S64)
    for names in zip(carried, results[1:], strict=False):
        site.scope.share_type(*names)
    outputs = [*map(site.scope.placeholder, results[1:])]
    rows = [(0, 0)] * (len(outputs) - len(carried))
    body = inner.scope.graph(results, [trip, *carried])
    node = loop_node(*limits, initial, body, outputs, site.name, rows)
    site.scope.nodes.append(node.but(inputs=[*filter(site.scope.is_sound, node.inputs)]))
    return outputs


def scan(
    site: Site,
    step: Callable[[Site, str, list[str]], list[str]],
    x: str,
    states: list[str],
    is_reversed: bool,
) -> list[str]:
    """Applies `step` to each entry of x and the states. Gives each step's first state, and the last ones."""
    order = {"axis": 0, "is_reversed": is_reversed}
    x, inner, trip = site.emit("acl.ScanInput", x, **order), site.nested(), site.scope.placeholder(S64)
    carried = [*map(site.scope.placeholder, states)]
    updated = step(inner, inner.emit("Gather", x, trip), carried)
    results = [site.scope.add_constant(np.array(True)), *updated, updated[0]]
    *last, rows = _loop(site, inner, (site.emit("acl.ScanLength", x), ""), states, carried, results, trip)
    return [site.emit("acl.ScanOutput", rows, **order), *last]
