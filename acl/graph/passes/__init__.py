"""Passes rewrite a graph into one that computes the same, for inputs of any shape, with less work."""

from __future__ import annotations

from acl.graph.ir import Graph
from acl.graph.passes import (
    activations,
    attention,
    blocks,
    constants,
    counting,
    embeddings,
    layers,
    microsoft,
    normalization,
    phases,
    qdq,
    qlinear,
    quantized_layers,
    scalars,
)
from acl.graph.passes.rewriting import Pass

PASSES: list[Pass] = [
    Graph.drop_unused,
    constants.drop_unused_branch_results,
    constants.drop_unused_indices,
    microsoft.spell_out_fused_operators,
    qlinear.spell_out_microsoft_operators,
    counting.count_before_selecting,
    constants.fold_constants,
    constants.bypass_identities,
    constants.unpack_weights,
    blocks.find_block_layers,
    blocks.find_block_gathers,
    qlinear.spell_out_products,
    qdq.dequantize_later,
    constants.fold_constants,
    qdq.quantize_before_joining,
    quantized_layers.fuse_static_layers,
    qdq.fuse_averages,
    qdq.fuse_elementwise,
    constants.bypass_identities,
    qdq.tabulate_chains,
    constants.fold_remaining_constants,
    scalars.drop_idle_axes,
    activations.recognise_activations,
    activations.recognise_snake,
    phases.settle_phases_of_real_bins,
    normalization.recognise_normalizations,
    normalization.fuse_weights_and_biases,
    normalization.recognise_group_norm,
    normalization.recognise_softmax,
    attention.recognise_attention,
    attention.recognise_rotary,
    quantized_layers.fuse_dynamic_layers,
    quantized_layers.join_dynamic_projections,
    layers.sample_before_convolving,
    layers.find_layers,
    layers.fold_padding,
    layers.fold_scales_and_shifts,
    layers.precompute_batch_norms,
    layers.fuse_residuals,
    layers.fuse_activations,
    scalars.join_scale_and_shift,
    embeddings.tie_gathers,
    attention.join_projections,
    layers.find_transposed_layers,
    layers.find_recurrent_layers,
    layers.concatenate_in_place,
    Graph.drop_unused,
]


def simplify(graph: Graph) -> None:
    graph.apply(PASSES)
