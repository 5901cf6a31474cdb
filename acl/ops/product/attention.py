"""Scaled dot-product attention."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from acl.core import arguments
from acl.core.dtypes import BOOL, FP16, FP32, DType
from acl.core.sizes import maximum, sqrt
from acl.core.tensor_info import Shape, broadcast_shapes, is_dense_from
from acl.kernels.product.attention import (
    DIRECT_QUERIES,
    MOST_MASKS,
    CpuAttentionKernel,
    Fill,
    Guard,
    takes_spans,
)
from acl.ops.movement import memory
from acl.ops.movement.memory import widened
from acl.ops.promotion import Literal, neural_type
from acl.plan.tensor import Tensor, emit, emit_all, info_of

_OP = "scaled_dot_product_attention"


def _dense_rows(x: Tensor) -> Tensor:
    """`x` with a contiguous last axis. What is broadcast along the others stays so."""
    if is_dense_from(x.info, -1):
        return x
    distinct = x[tuple(slice(None if stride else 1) for stride in x.strides[:-1])]
    return memory.copy(distinct).broadcast_to(x.shape)


def _shared_heads(query: Tensor, key: Tensor, value: Tensor) -> int:
    """How many heads of keys and values the query's heads share."""
    if min(query.ndim, key.ndim, value.ndim) >= 3:
        heads = maximum(key.shape[-3], value.shape[-3])
        if heads and query.shape[-3] % heads == 0 and all(x.shape[-3] in (1, heads) for x in (key, value)):
            return heads
    raise ValueError(
        f"{_OP}: with enable_gqa, key {key.shape} and value {value.shape} need the same number of heads "
        f"(axis -3), which must divide that of query {query.shape}"
    )


def _unrepeated(x: Tensor) -> Tensor | None:
    """The distinct heads, if `x` is a copy that repeats each in a row. Unless it is read, it is not made."""
    source = memory.before_reshape(x)
    if source is None or x.ndim < 3 or not x.size or source.dtype != x.dtype:
        return None
    counts = [
        size for size, stride in zip(source.shape, source.strides, strict=True) if not stride and size > 1
    ]
    if not counts or x.shape[-3] % counts[-1]:
        return None
    groups = x.view(*x.shape[:-3], x.shape[-3] // counts[-1], counts[-1], *x.shape[-2:])
    order = groups.dense_order()
    dense = groups.transpose(*order)
    if not dense.fills_storage or not (view := source.try_reshape(dense.shape)):
        return None
    view = view.untransposed(order)
    return None if view.strides[-3] else view.along(-3, 0)


def _batch_shape(query: Tensor, key: Tensor, value: Tensor, is_grouped: bool) -> Shape:
    shapes = f"query {query.shape}, key {key.shape} and value {value.shape}"
    if (
        min(query.ndim, key.ndim, value.ndim) < 2
        or query.shape[-1] != key.shape[-1]
        or key.shape[-2] != value.shape[-2]
    ):
        raise ValueError(f"{_OP}: {shapes} must be (..., L, E), (..., S, E) and (..., S, Ev)")
    batches = [(*x.shape[:-3], 1) if is_grouped else x.shape[:-2] for x in (key, value)]
    try:
        return broadcast_shapes(_OP, query.shape[:-2], *batches)
    except ValueError:
        raise ValueError(
            f"{_OP}: the batch axes of {shapes} do not broadcast; for grouped heads pass enable_gqa=True"
        ) from None


def _prepared_mask(mask: Tensor, fill: Fill | None, dtype: DType, scores: Shape) -> Tensor:
    if isinstance(mask, Literal) and mask.dtype.kind == "f":
        mask.adopt(FP32)
    if mask.dtype not in (BOOL, FP32, dtype):
        raise TypeError(
            f"{_OP}: attn_mask must be bool, where True attends, or {dtype}, which is added to the scores, "
            f"not {mask.dtype}; convert with attn_mask.astype(bool) or attn_mask.astype(np.{dtype})"
        )
    if broadcast_shapes(f"{_OP} of attn_mask and the scores", mask.shape, scores) != scores:
        raise ValueError(f"{_OP}: attn_mask of shape {mask.shape} must broadcast to the scores' {scores}")
    return _dense_rows((widened(mask) if fill is None else memory.cast(mask, FP32)).broadcast_to(scores))


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *masks: Tensor | None,
    fills: Sequence[Fill | None] = (),
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    past: int = 0,
    softcap: float = 0,
    guard: Guard = "scores",
    tokens_first: bool = False,
    weights: Tensor | None = None,
) -> Tensor:
    """(..., heads, L, Ev), which with `tokens_first` lies in memory as (..., L, heads, Ev).

    A causal query i sees keys 0 to `i + past`. With `softcap`, scores become `softcap * tanh(score /
    softcap)` before they are masked. Up to two masks apply in order: each is added, unless it has one of
    the `fills`. A bool mask without one adds -inf where it is false, and must be the only mask.
    The softmax is written to `weights`, within the limits that `CpuAttentionKernel` states.
    """
    dtype = neural_type(_OP, query, key, value)
    if query.ndim >= 3 and query.shape[-3:-2] == key.shape[-3:-2] == value.shape[-3:-2]:
        keys_once, values_once = _unrepeated(key), _unrepeated(value)
        if keys_once and values_once and keys_once.shape[-3] == values_once.shape[-3]:
            key, value, enable_gqa = keys_once, values_once, True
    shared = _shared_heads(query, key, value) if enable_gqa else 0
    batch = _batch_shape(query, key, value, bool(shared))
    (queries, depth), keys = query.shape[-2:], key.shape[-2]
    scores = (*batch, queries, keys)
    fills = [*fills, *[None] * (MOST_MASKS - len(fills))]
    mask, next_mask = (
        given and _prepared_mask(given, fill, dtype, scores)
        for given, fill in zip([*masks, *[None] * (MOST_MASKS - len(masks))], fills, strict=True)
    )

    def by_head(x: Tensor) -> Tensor:
        x = x.broadcast_to((*batch, *x.shape[-2:]))
        return x.view(*batch[:-1], shared, batch[-1] // shared, *x.shape[-2:]) if shared else x

    result = Tensor.empty((*batch, queries, value.shape[-1]), FP32)
    is_swapped = tokens_first and bool(batch)
    if is_swapped:
        result = result.view(*batch[:-1], queries, batch[-1], value.shape[-1]).moveaxis(-3, -2)
    # The heads of a group become its queries, so that its keys and values are read once.
    joins_heads = bool(shared and query.size and queries == 1 and (not is_causal or past + 1 >= keys))
    reads_halves = (
        key.dtype == value.dtype == FP16
        and (batch[-1] // shared if joins_heads else queries) <= DIRECT_QUERIES
    )
    query = _dense_rows(widened(query))
    key, value = (_dense_rows(x if reads_halves else widened(x)) for x in (key, value))
    query, dst = by_head(query), by_head(result) if shared else result
    mask, next_mask = mask and by_head(mask), next_mask and by_head(next_mask)
    key, value = (
        (x[..., None, :, :] if shared else x).broadcast_to((*query.shape[:-2], *x.shape[-2:]))
        for x in (key, value)
    )
    if joins_heads:
        query, dst, key, value = query[..., 0, :], dst[..., 0, :], key[..., 0, :, :], value[..., 0, :, :]
        mask, next_mask = mask and mask[..., 0, :], next_mask and next_mask[..., 0, :]
    operands = query, key, value, mask, next_mask
    kernel = functools.partial(
        CpuAttentionKernel.configure,
        *map(info_of, operands),
        dst=dst.info,
        scale=1 / sqrt(maximum(depth, 1)) if scale is None else arguments.real(_OP, "scale", scale),
        horizon=past + 1 if is_causal else None,
        softcap=softcap,
        fills=tuple(fills),
        guard=guard if keys else "all",  # A sum of no terms is zero.
    )
    if takes_spans(query.info, key.info):
        emit(kernel(phase="merge"), *operands, emit(kernel(phase="spans"), *operands), dst=dst)
    else:
        emit_all(kernel(weights=info_of(weights)), operands, dst, dst_1=weights)
    if is_swapped:
        return memory.cast(result.moveaxis(-2, -3), dtype).moveaxis(-3, -2)
    return memory.cast(result, dtype)
