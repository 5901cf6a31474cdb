"""Attention, by a kernel that never stores the whole matrix of scores."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

from acl.core.dtypes import BOOL, FP32, NEURAL
from acl.core.tensor_info import Shape, broadcast_shapes
from acl.graph.ir import Node
from acl.graph.lowerings import arithmetic, linear, movement, normalization, reductions, shapes
from acl.graph.lowerings.arithmetic import converted, number
from acl.graph.schema import Flag, Ints, operator
from acl.kernels.product.attention import Fill, Guard, can_show_weights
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


def _planned_shapes(shape: Shape, targets: Sequence[Ints | None], allow_zeros: Sequence[Flag]) -> list[Shape]:
    """That of the scores after each place where they may be reshaped."""
    return [
        shape := shape if target is None else shapes.reshaped(shape, target, allowzero)
        for target, allowzero in zip(targets, allow_zeros, strict=True)
    ]


def _with_batch(x: Tensor, old: Shape, new: Shape) -> Tensor:
    return memory.reshape(x.broadcast_to((*old, *x.shape[-2:])), (*new, *x.shape[-2:]))


@operator("acl.Attention")
def recognised_attention(
    query: Tensor,
    transposed_key: Tensor,
    value: Tensor,
    before_masks: Ints | None = None,
    before_softmax: Ints | None = None,
    after_softmax: Ints | None = None,
    before_values: Ints | None = None,
    *masks: Tensor,
    fills: Sequence[Fill | None],
    scale: float,
    axis: int,
    flattens: bool,
    guard: Guard,
    allow_zeros: Sequence[Flag],
    outputs: int,
) -> tuple[Tensor, Tensor | None]:
    """`softmax(masked(scale * query @ transposed_key)) @ value`, spelled out if the shapes are unusual.

    The scores may be reshaped in four places. With `flattens` the softmax takes the axes after `axis` too,
    as it did before opset 13. A second output is the softmax.
    """
    targets, shows_weights = (before_masks, before_softmax, after_softmax, before_values), outputs > 1
    if min(query.ndim, transposed_key.ndim, value.ndim) >= 2:
        batch = broadcast_shapes("attention", query.shape[:-2], transposed_key.shape[:-2])
        shape = (*batch, query.shape[-2], transposed_key.shape[-1])
        masked = shape if before_masks is None else shapes.reshaped(shape, before_masks, allow_zeros[0])
        if broadcast_shapes("attention", masked, *(mask.shape for mask in masks)) == masked:
            _, weighed, shown, last = _planned_shapes(shape, targets, allow_zeros)
            keeps_rows = last == shape and masked[-2:] == weighed[-2:] == shape[-2:]
            regroups = bool(masks) and masked != shape
            fits = not shows_weights or (
                value.shape[:-2] == batch
                and value.shape[-1] > 0
                and can_show_weights(shape[-2], shape[-1], query.shape[-1] + value.shape[-1])
            )
            if (
                fits
                and keeps_rows
                and axis in (-1, len(weighed) - 1)
                and (not regroups or value.shape[:-2] == batch)
            ):
                needed = [i for i, mask in enumerate(masks) if fills[i] or not _is_zero(mask)]
                operands = [query, transposed_key.moveaxis(-1, -2), value]
                operands = [_with_batch(x, batch, masked[:-2]) for x in operands] if regroups else operands
                maps = Tensor.empty(masked if regroups else shape, FP32) if shows_weights else None
                y = attend(
                    *operands,
                    *(masks[i] for i in needed),
                    fills=[fills[i] for i in needed],
                    scale=scale,
                    guard="none" if guard == "mask" and len(masks) - 1 not in needed else guard,
                    # Heads that return to one axis with a batch could not stay between the tokens.
                    tokens_first=len(masked) == 4 and bool(not regroups or masked[0] == 1),
                    weights=maps,
                )
                maps = maps and memory.cast(memory.reshape(maps, shown), y.dtype)
                return _with_batch(y, masked[:-2], batch) if regroups else y, maps

    def at(place: int, x: Tensor) -> Tensor:
        target = targets[place]
        return x if target is None else shapes.reshape(x, target, allowzero=allow_zeros[place])

    # A lone number can only have had its axis from a scale, which is now part of `scale`.
    left, right = (x if x.ndim else x[None] for x in (query, transposed_key))
    scores = at(0, arithmetic.multiply(linear.matmul(left, right), number(scale, query)[None]))
    for mask, fill in zip(masks, fills, strict=True):
        scores = _masked(scores, mask, fill)
    scores = at(1, scores)
    if flattens:
        weights = normalization.over_later_axes(normalization.softmax, scores, axis)
    else:
        weights = normalization.softmax(scores, axis=axis)
    if guard == "mask":
        is_hidden = arithmetic.equal(reductions.maximum(masks[-1], [-1]), number(-math.inf, weights))
        weights = arithmetic.where(is_hidden, number(0, weights), weights)
    elif guard == "all":
        weights = arithmetic.where(arithmetic.is_nan(weights), number(0, weights), weights)
    weights = at(2, weights)
    return linear.matmul(at(3, weights), value), weights if shows_weights else None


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


def by_head(x: Tensor, heads: int | None) -> Tensor:
    if x.ndim == 4:
        return x
    if x.ndim != 3 or not heads:
        raise ValueError("the inputs must have 4 axes, or 3 and the numbers of heads")
    return shapes.reshape(x, [0, 0, heads, x.shape[2] // heads]).moveaxis(2, 1)


_attention = functools.partial(
    operator, "Attention", types=NEURAL, result=(0, 1, 2, 0), check=_beyond_the_kernel
)


@_attention(since=24)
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
        by_head(query, q_num_heads),
        by_head(key, kv_num_heads),
        by_head(value, kv_num_heads),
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


@_attention(forwards_to=attention)
def attention_with_broadcast_mask(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    **options: Any,
) -> tuple[Tensor, Tensor, Tensor]:
    """Before opset 24 a mask of one column serves every key. From then on it hides all but the first."""
    if mask and mask.ndim and mask.shape[-1] == 1:
        mask = mask.broadcast_to((*mask.shape[:-1], sum(x.shape[-2] for x in (key, past_key) if x)))
    return attention(query, key, value, mask, past_key, past_value, **options)
