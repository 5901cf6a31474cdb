"""onnxruntime's MultiHeadAttention, to which its Attention is reduced as well."""

import numpy as np

from acl.core.dtypes import NEURAL, S32
from acl.core.sizes import sqrt
from acl.graph.lowerings import arithmetic, linear, movement, shapes
from acl.graph.lowerings.arithmetic import number
from acl.graph.lowerings.attention import by_head
from acl.graph.lowerings.microsoft_fused import refusing
from acl.graph.schema import Flag, operator
from acl.ops.movement import memory
from acl.ops.product.attention import attention as attend
from acl.plan.tensor import Tensor


def _is_seen(mask: Tensor, batch: int, keys: int) -> Tensor:
    """For scores of (batch, heads, queries, keys). One axis holds each sequence's end, then any starts."""
    if mask.dtype != S32 or mask.ndim not in (1, 2, 3):
        raise ValueError("the mask must be int32, with 1 to 3 axes")
    if mask.ndim > 1:
        is_seen = arithmetic.greater(mask, number(0, mask))
        return is_seen[:, None, None] if mask.ndim == 2 else is_seen[:, None]
    places, bounds = memory.sequence(0, 1, keys, S32), mask[:, None, None, None]
    if mask.shape[0] == batch:
        return arithmetic.less(places, bounds)
    if mask.shape[0] != 2 * batch:
        raise ValueError("a mask with one axis must have one or two numbers for each sequence")
    return arithmetic.logical_and(
        arithmetic.less(places, bounds[:batch]), arithmetic.greater_or_equal(places, bounds[batch:])
    )


def _scores(query: Tensor, key: Tensor, masks: list[Tensor], scale: float, is_causal: Flag) -> Tensor:
    """What the softmax is taken of. The kernel never stores it."""
    products = linear.matmul(query, key.moveaxis(2, 3))
    factor = number(scale or 1 / sqrt(query.shape[3]), query)
    scores = arithmetic.total(arithmetic.multiply(products, factor), *masks)
    if not is_causal:
        return scores
    queries, keys = scores.shape[2:]
    ends = memory.sequence(keys - queries, 1, queries, S32)[:, None]
    is_later = arithmetic.less(ends, memory.sequence(0, 1, keys, S32))
    return arithmetic.where(is_later, number(np.finfo(query.dtype).min, query), scores)


@operator(
    "com.microsoft.MultiHeadAttention",
    types=NEURAL,
    result=(0, 0, 0, 0),
    check=refusing({8: "past_sequence_length", 9: "cache_indirection"}),
)
def multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None = None,
    key_padding_mask: Tensor | None = None,
    attention_bias: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    past_sequence_length: Tensor | None = None,
    cache_indirection: Tensor | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    scale: float = 0,
    unidirectional: Flag = 0,
    outputs: int,
) -> list[Tensor]:
    if query.ndim != 3 or key.ndim != value.ndim or (past_key is None) != (past_value is None):
        raise ValueError("the query must have 3 axes, and keys and values must be given alike")
    if bias is not None:
        width = query.shape[2]
        query = arithmetic.add(query, bias[:width])
        if key.ndim == 3:  # Those that come by head have had their bias.
            key, value = (
                arithmetic.add(key, bias[width : 2 * width]),
                arithmetic.add(value, bias[2 * width :]),
            )
    query, key, value = (by_head(x, num_heads) for x in (query, key, value))
    if unidirectional and key.shape[2] != query.shape[2]:
        raise ValueError("unidirectional attention needs as many new keys as queries")
    if past_key and past_value:
        key, value = movement.concat(past_key, key, axis=2), movement.concat(past_value, value, axis=2)
    masks = [] if attention_bias is None else [attention_bias]
    if key_padding_mask is not None:
        is_seen = _is_seen(key_padding_mask, query.shape[0], key.shape[2])
        masks.append(arithmetic.where(is_seen, number(0, query), number(mask_filter_value, query)))
    y = attend(
        query,
        key,
        value,
        *masks,
        is_causal=bool(unidirectional),
        scale=scale or None,
        past=past_key.shape[2] if past_key else 0,
        tokens_first=True,
    )
    results = [shapes.reshape(y.moveaxis(1, 2), [0, 0, y.shape[1] * y.shape[3]]), key, value]
    return results if outputs < 4 else [*results, _scores(query, key, masks, scale, unidirectional)]
