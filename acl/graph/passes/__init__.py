"""Passes rewrite a graph into one that computes the same, for inputs of any shape, with less work."""

from __future__ import annotations

from acl.graph.ir import Graph
from acl.graph.passes import constants, layers, packing
from acl.graph.passes.rewriting import Pass

PASSES: list[Pass] = [
    Graph.drop_unused,
    constants.fold_constants,
    constants.bypass_identities,
    constants.fold_remaining_constants,
    layers.find_layers,
    layers.fold_padding,
    layers.fold_scales_and_shifts,
    layers.fuse_residuals,
    layers.fuse_activations,
    packing.pack_weights,
    Graph.drop_unused,
    packing.own_constants,
]


def simplify(graph: Graph) -> None:
    for apply in PASSES:
        for nested in list(graph.with_branches()):
            apply(nested)
