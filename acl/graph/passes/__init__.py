"""Passes rewrite a graph into one that computes the same, for inputs of any shape, with less work."""

from __future__ import annotations

from typing import TYPE_CHECKING

from acl.core import lazy
from acl.graph.ir import Graph, Node
from acl.graph.passes import (
    activations,
    attention,
    constants,
    counting,
    halves,
    layers,
    normalization,
    phases,
    scalars,
)
from acl.graph.passes.rewriting import Pass

if TYPE_CHECKING:  # For bundlers, which read imports.
    from acl.graph.passes import blocks, embeddings, microsoft, qdq, qlinear, quantized_layers  # noqa: F401

# How the names of operators begin.
_FUSED = "com.microsoft.", "SimplifiedLayerNormalization"
_QLINEAR = "com.microsoft.Q", "QLinear"
_IN_BLOCKS = "DequantizeLinear", "com.microsoft.MatMulNBits", "com.microsoft.GatherBlock", "acl.GatherNarrow"
_QUANTIZED = "Quantize", "Dequantize", "DynamicQuantize", "MatMulInteger", "ConvInteger", "acl.Quantized"
_GATHERS = "Gather", "acl.BlockGather"


def _only_with(prefixes: tuple[str, ...], path: str) -> Pass:
    """A pass that changes only graphs with such an operator. Others need not wait for its imports."""
    module, name = path.split(".")
    home = lazy.Module(f"{__name__}.{module}")

    def apply(graph: Graph) -> None:
        if graph.has_operator(prefixes):
            getattr(home, name)(graph)

    apply.__name__ = name
    return apply


PASSES: list[Pass] = [
    constants.capture_unchanged_values,
    Graph.drop_unused,
    constants.drop_unused_branch_results,
    constants.drop_unused_indices,
    _only_with(_FUSED, "microsoft.spell_out_fused_operators"),
    _only_with(_QLINEAR, "qlinear.spell_out_microsoft_operators"),
    counting.count_before_selecting,
    constants.fold_constants,
    constants.bypass_identities,
    constants.unpack_weights,
    _only_with(_IN_BLOCKS, "blocks.find_block_layers"),
    _only_with(_IN_BLOCKS, "blocks.find_block_gathers"),
    _only_with(_QLINEAR, "qlinear.spell_out_products"),
    _only_with(_QUANTIZED, "qdq.dequantize_later"),
    constants.fold_constants,
    _only_with(_QUANTIZED, "qdq.quantize_before_joining"),
    _only_with(_QUANTIZED, "quantized_layers.fuse_static_layers"),
    _only_with(_QUANTIZED, "qdq.fuse_averages"),
    _only_with(_QUANTIZED, "qdq.fuse_elementwise"),
    constants.bypass_identities,
    _only_with(_QUANTIZED, "qdq.tabulate_chains"),
    constants.fold_remaining_constants,
    scalars.drop_idle_axes,
    activations.recognise_activations,
    activations.recognise_prelu,
    activations.recognise_snake,
    phases.settle_phases_of_real_bins,
    normalization.recognise_normalizations,
    normalization.fuse_weights_and_biases,
    normalization.recognise_group_norm,
    normalization.recognise_softmax,
    attention.recognise_attention,
    attention.recognise_rotary,
    _only_with(_QUANTIZED, "quantized_layers.fuse_dynamic_layers"),
    _only_with(_QUANTIZED, "quantized_layers.join_dynamic_projections"),
    halves.widen_layers,
    layers.sample_before_convolving,
    layers.find_layers,
    layers.fold_padding,
    layers.fold_scales_and_shifts,
    layers.precompute_batch_norms,
    layers.fuse_residuals,
    layers.fuse_activations,
    scalars.join_scale_and_shift,
    _only_with(_GATHERS, "embeddings.tie_gathers"),
    attention.join_projections,
    layers.find_transposed_layers,
    layers.find_recurrent_layers,
    layers.concatenate_in_place,
    layers.mark_last_convolutions,
    Graph.drop_unused,
]


def simplify(graph: Graph) -> None:
    graph.apply(PASSES)


def left_in_float(graph: Graph) -> list[Node]:
    """The nodes of a quantized network that compute on floats; none for a network that is not quantized."""

    def reads(node: Node, kinds: str) -> bool:
        return any(name in graph.dtypes and graph.dtypes[name].kind in kinds for name in node.inputs[:1])

    conversions = ("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear")
    if not any(nested.has_operator((*conversions, "acl.Quantized")) for nested in graph.with_branches()):
        return []
    nodes = [node for nested in graph.with_branches() for node in nested.nodes]
    views = (
        "Shape",
        "Reshape",
        "Flatten",
        "Squeeze",
        "Unsqueeze",
        "Transpose",
        "acl.MoveAxis",
        "Identity",
        "Split",
    )
    return [node for node in nodes if node.op not in (*conversions, *views) and not reads(node, "iub")]
