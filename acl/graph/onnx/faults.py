"""What a model has and `acl` lacks. Only what the outputs depend on is held against it."""

from __future__ import annotations

from acl.graph import passes
from acl.graph.errors import ModelError
from acl.graph.ir import NESTING, Graph, Node, fresh_name
from acl.graph.passes import constants

_PLACES_NAMED = 5


class Faults:
    """A fault spoils one value, which nothing then defines, or else the whole model."""

    def __init__(self) -> None:
        self._found: list[tuple[str, str, str | None]] = []
        self.spoiled: set[str] = set()

    def add(self, text: str, place: object, value: str | None = None) -> None:
        self._found.append((text, str(place), value))
        if value is not None:
            self.spoiled.add(value)

    def stand_in(self, node: Node, texts: tuple[str, ...]) -> Node:
        """For a node that cannot run. It reads a spoiled value, so no pass folds it."""
        value = fresh_name("fault")
        for text in texts:
            self.add(text, node, value)
        return Node("acl.Refused", [*node.inputs, value], node.outputs, name=node.name)

    def judge(self, graph: Graph, model_name: str) -> None:
        """Drop dead code, and raise an error that lists the faults that remain."""
        if not self._found:
            return
        graph.apply([Graph.drop_unused])
        try:
            if any(node.op in NESTING for node in graph.nodes):
                # Folding the conditions drops the branches that are never taken.
                last = passes.PASSES.index(constants.fold_constants)
                graph.apply([*passes.PASSES[: last + 1], Graph.drop_unused])
        except ModelError:
            self._refuse_if_needed(graph, model_name)
            raise
        self._refuse_if_needed(graph, model_name)

    def _refuse_if_needed(self, graph: Graph, model_name: str) -> None:
        needed = {name for nested in graph.with_branches() for name in self.spoiled if nested.uses(name)}
        causes: dict[str, dict[str, None]] = {}
        for text, place, value in self._found:
            if value is None or value in needed:
                causes.setdefault(text, {})[place] = None
        lines = [f"{model_name} cannot run:"]
        for text, places in causes.items():
            more = f" and {len(places) - _PLACES_NAMED} more" if len(places) > _PLACES_NAMED else ""
            lines.append(f"  {text} ({', '.join([*places][:_PLACES_NAMED])}{more})")
        if causes:
            raise ModelError("\n".join(lines))
