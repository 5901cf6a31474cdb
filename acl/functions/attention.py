"""Attention."""

from __future__ import annotations

from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Result, function
from acl.ops.product.attention import attention


@function
def scaled_dot_product_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    attn_mask: ArrayLike | None = None,
    *,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    out: Array | None = None,
) -> Result:
    """`softmax(query @ key.mT * scale + attn_mask) @ value`, without storing the matrix of scores.

    The shapes are (..., L, E), (..., S, E) and (..., S, Ev), and `scale` defaults to `1 / sqrt(E)`. The mask
    broadcasts to (..., L, S); a bool one is True where a query attends. With `is_causal`, query i sees keys
    0 to i. With `enable_gqa`, each head (axis -3) of key and value serves a run of the query's heads. A query
    that sees no key gives zeros. Transposed views of (batch, tokens, heads, dim) need no copy, in `out` too.

    Error: at most 1e-5 of the largest result, or 1e-3 in float16.

    Examples:
        >>> query = key = np.zeros((2, 8), np.float32)
        >>> acl.scaled_dot_product_attention(query, key, [[2.0], [4.0]], is_causal=True).round(3)
        array([[2.],
               [3.]], dtype=float32)
    """
    return attention(query, key, value, attn_mask, is_causal=is_causal, scale=scale, enable_gqa=enable_gqa)
