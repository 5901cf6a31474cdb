"""Attention, by a kernel that never stores the whole matrix of scores."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal

from acl.core.dtypes import BOOL, NEURAL
from acl.core.tensor_info import broadcast_shapes
from acl.graph.ir import Node
from acl.graph.operators import arithmetic, linear, movement, shapes
from acl.graph.operators.arithmetic import converted, number
from acl.graph.schema import Flag, operator
from acl.ops import memory
from acl.ops.attention import attention as attend
from acl.runtime.tensor import Tensor


@operator("acl.Attention")
def recognised_attention(
    query: Tensor,
    transposed_key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    *,
    scale: float,
    axis: int,
    softmax: Callable[[Tensor], Tensor],
    zeroes_nan: bool,
) -> Tensor:
    """`softmax(scale * query @ transposed_key + mask) @ value`, spelled out if the shapes are unusual."""
    if min(query.ndim, transposed_key.ndim, value.ndim) >= 2:
        batch = broadcast_shapes("attention", query.shape[:-2], transposed_key.shape[:-2])
        shape = (*batch, query.shape[-2], transposed_key.shape[-1])
        is_mask_within = mask is None or broadcast_shapes("attention", mask.shape, shape) == shape
        if is_mask_within and axis in (-1, len(shape) - 1):
            if mask and mask.is_constant and not memory.evaluate(memory.distinct(mask)).any():
                mask = None
            key, unattended = transposed_key.moveaxis(-1, -2), 0 if zeroes_nan else math.nan
            return attend(
                query, key, value, mask, scale=scale, unattended=unattended, tokens_first=len(shape) == 4
            )
    scores = arithmetic.multiply(linear.matmul(query, transposed_key), number(scale, query))
    weights = softmax(scores if mask is None else arithmetic.add(scores, mask))
    if zeroes_nan:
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
