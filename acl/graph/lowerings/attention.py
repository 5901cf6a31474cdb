"""Attention, by a kernel that never stores the whole matrix of scores."""

import math
from collections.abc import Sequence
from typing import Literal

from acl.core.dtypes import BOOL, NEURAL
from acl.core.tensor_info import broadcast_shapes
from acl.graph.ir import Node
from acl.graph.lowerings import arithmetic, linear, movement, normalization, reductions, shapes
from acl.graph.lowerings.arithmetic import converted, number
from acl.graph.schema import Flag, operator
from acl.kernels.product.attention import Fill, Guard
from acl.ops.movement import memory
from acl.ops.product.attention import attention as attend
from acl.plan.tensor import Tensor


def _is_zero(mask: Tensor) -> bool:
    elements = memory.distinct(mask) if mask.is_constant else mask
    return elements.is_known and not memory.evaluate(elements).any()


def _masked(scores: Tensor, mask: Tensor, fill: Fill | None) -> Tensor:
    if fill is None:
        return arithmetic.add(scores, mask)
    filler = number(fill.value, scores)
    return arithmetic.where(mask, *((filler, scores) if fill.hiding else (scores, filler)))


@operator("acl.Attention")
def recognised_attention(
    query: Tensor,
    transposed_key: Tensor,
    value: Tensor,
    *masks: Tensor,
    fills: Sequence[Fill | None],
    scale: float,
    axis: int,
    flattens: bool,
    guard: Guard,
) -> Tensor:
    """`softmax(masked(scale * query @ transposed_key)) @ value`, spelled out if the shapes are unusual.

    With `flattens` the softmax takes the axes after `axis` too, as it did before opset 13.
    """
    if min(query.ndim, transposed_key.ndim, value.ndim) >= 2:
        batch = broadcast_shapes("attention", query.shape[:-2], transposed_key.shape[:-2])
        shape = (*batch, query.shape[-2], transposed_key.shape[-1])
        are_masks_within = broadcast_shapes("attention", shape, *(mask.shape for mask in masks)) == shape
        if are_masks_within and axis in (-1, len(shape) - 1):
            needed = [i for i, mask in enumerate(masks) if fills[i] or not _is_zero(mask)]
            return attend(
                query,
                transposed_key.moveaxis(-1, -2),
                value,
                *(masks[i] for i in needed),
                fills=[fills[i] for i in needed],
                scale=scale,
                guard="none" if guard == "mask" and len(masks) - 1 not in needed else guard,
                tokens_first=len(shape) == 4,
            )
    # A lone number can only have had its axis from a scale, which is now part of `scale`.
    left, right = (x if x.ndim else x[None] for x in (query, transposed_key))
    scores = arithmetic.multiply(linear.matmul(left, right), number(scale, query)[None])
    for mask, fill in zip(masks, fills, strict=True):
        scores = _masked(scores, mask, fill)
    if flattens:
        weights = memory.reshape(normalization.softmax(shapes.flatten(scores, axis=axis)), scores.shape)
    else:
        weights = normalization.softmax(scores, axis=axis)
    if guard == "mask":
        is_hidden = arithmetic.equal(reductions.maximum(masks[-1], [-1]), number(-math.inf, weights))
        weights = arithmetic.where(is_hidden, number(0, weights), weights)
    elif guard == "all":
        weights = arithmetic.where(arithmetic.is_nan(weights), number(0, weights), weights)
    return linear.matmul(weights, value)


def _beyond_the_kernel(node: Node) -> str | None:
    """For these the reader falls back on ONNX's own definition, in small operators."""
    if not (
        0 <= node.attributes.get("softcap", 0) < math.inf and math.isfinite(node.attributes.get("scale", 1))
    ):
        return "the scale and softcap must be finite, and softcap not negative"
    has_window = any(node.attributes.get(f"{side}_window_size", -1) != -1 for side in ("left", "right"))
    if (
        has_window
        or node.input(6)
        or any(node.outputs[3:])
        or node.attributes.get("softmax_precision", 1) != 1
    ):
        return "windows, cache lengths, the scores as an output and other precisions are not supported"
    return None


def _by_head(x: Tensor, heads: int | None) -> Tensor:
    if x.ndim == 4:
        return x
    if x.ndim != 3 or not heads:
        raise ValueError("the inputs must have 4 axes, or 3 and the numbers of heads")
    return shapes.reshape(x, [0, 0, heads, x.shape[2] // heads]).moveaxis(2, 1)


@operator("Attention", types=NEURAL, result=(0, 1, 2, 0), check=_beyond_the_kernel)
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    cache_lengths: Tensor | None = None,
    *,
    is_causal: Flag = 0,
    kv_num_heads: int | None = None,
    q_num_heads: int | None = None,
    qk_matmul_output_mode: Literal[0, 1, 2, 3] = 0,
    scale: float | None = None,
    softcap: float = 0,
    softmax_precision: int = 1,
    left_window_size: int = -1,
    right_window_size: int = -1,
) -> tuple[Tensor, Tensor, Tensor]:
    queries, key, value = (
        _by_head(query, q_num_heads),
        _by_head(key, kv_num_heads),
        _by_head(value, kv_num_heads),
    )
    if (past_key is None) != (past_value is None):
        raise ValueError("past keys and values must be given together")
    if past_key and past_value:
        key, value = movement.concat(past_key, key, axis=2), movement.concat(past_value, value, axis=2)
    if mask is not None:
        mask = mask if mask.dtype == BOOL else converted(mask, query)
        if mask.ndim and mask.shape[-1] < key.shape[2]:
            excluded = 0 if mask.dtype == BOOL else -math.inf
            mask = movement.pad(mask, [0, key.shape[2] - mask.shape[-1]], excluded, [-1])
    y = attend(
        queries,
        key,
        converted(value, query),
        mask,
        is_causal=bool(is_causal),
        scale=scale,
        enable_gqa=True,
        past=past_key.shape[2] if past_key else 0,
        softcap=softcap,
        tokens_first=query.ndim == 3,
    )
    if query.ndim == 3:
        y = shapes.reshape(y.moveaxis(1, 2), [0, 0, y.shape[1] * y.shape[3]])
    return y, key, value
