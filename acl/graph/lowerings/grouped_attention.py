"""onnxruntime's GroupQueryAttention. Its sequences' lengths are counts, so the plan is cut before it."""

import math
from collections.abc import Sequence
from typing import Literal

from acl.core.dtypes import FP32, NEURAL, S64
from acl.core.records import Record
from acl.core.sizes import maximum
from acl.core.tensor_info import Shape, round_up
from acl.graph.ir import Node
from acl.graph.lowerings import arithmetic, movement, rotary, shapes
from acl.graph.lowerings.attention import by_head
from acl.graph.lowerings.microsoft_fused import refusing
from acl.graph.schema import Flag, Ints, operator
from acl.kernels.product.attention import Fill
from acl.ops.movement import indexing, memory
from acl.ops.movement.growth import Growable
from acl.ops.product.attention import attention as attend
from acl.plan.tensor import Tensor

_LEFT_OUT = refusing(
    dict(
        enumerate(["head_sink", "k_scale", "v_scale", "q_norm_weight", "k_norm_weight", "query_seqlens"], 11)
    ),
    {3: "output_qk"},
)


def _fault(node: Node) -> str | None:
    given = node.attributes.get
    heads, shared, window = given("num_heads", 0), given("kv_num_heads", 0), given("local_window_size", -1)
    if min(heads, shared) < 1 or heads % shared:
        return "num_heads must be a multiple of kv_num_heads, and both positive"
    if not (0 <= given("softcap", 0) < math.inf and math.isfinite(given("scale", 0))):
        return "the scale and softcap must be finite, and softcap not negative"
    if window != -1 and (window < 1 or not given("causal", 1)):
        return "local_window_size must be -1, or with causal attention positive"
    if given("sliding_window_cache") and (window < 1 or not node.input(3)):
        return "sliding_window_cache needs a local_window_size and past keys"
    if given("do_rotary") and not (node.input(7) and node.input(8)):
        return "do_rotary needs cos_cache and sin_cache"
    if any(bool(node.input(place)) != bool(node.input(place + 1)) for place in (1, 3)):
        return "keys and values must be given together"
    return _LEFT_OUT(node)


def _by_heads(
    query: Tensor, key: Tensor | None, value: Tensor | None, heads: int, shared: int
) -> list[Tensor]:
    """Without keys and values, the first holds all three."""
    arithmetic.require_one_type(query, key, value)
    if any(x.ndim != 3 for x in (query, key, value) if x):
        raise ValueError("queries, keys and values must have 3 axes")
    if key is None or value is None:
        packed = by_head(query, heads + 2 * shared)
        return [packed[:, :heads], packed[:, heads:-shared], packed[:, -shared:]]
    query, key, value = by_head(query, heads), by_head(key, shared), by_head(value, shared)
    if not key.shape == value.shape == (query.shape[0], shared, *query.shape[2:]):
        raise ValueError("keys and values must have the queries' batch, tokens and size of a head")
    return [query, key, value]


def _groups(numbers: Sequence[tuple[int, int]]) -> list[tuple[slice, int, int]]:
    """The whole batch if its sequences are alike, or else each on its own."""
    if all(pair == numbers[0] for pair in numbers[1:]):
        return [(slice(None), *(numbers[0] if numbers else (0, 0)))]
    return [(slice(index, index + 1), *pair) for index, pair in enumerate(numbers)]


def _positions(x: Tensor, start: int, count: int) -> Tensor:
    """A slice that is known to be in range. Its length stays a constant if `count` is one."""
    return x.strided((*x.shape[:-2], count, x.shape[-1]), x.strides, start * x.strides[-2])


def _present(
    past: Tensor | None, new: Tensor, total: int, groups: Sequence[tuple[slice, int, int]]
) -> Tensor:
    """With the past in place and zeros at the end, around the room for what is new."""
    arithmetic.require_one_type(new, past)
    batch, heads, count, depth = new.shape
    held = past.shape[2] if past else 0
    if isinstance(past, Growable) and total == held + count:
        present, is_in_place = past.grown(new.shape), True
    elif past and held and past.shape != (batch, heads, held, depth):
        raise ValueError(f"a cache of shape {past.shape} does not fit heads of shape {new.shape}")
    else:
        present, is_in_place = Tensor.empty((batch, heads, maximum(held, total), depth), new.dtype), False
    for rows, start, _ in groups:
        if start > held:
            raise ValueError(f"seqlens_k counts {start} earlier tokens, but the cache holds {held}")
        if past and held and not is_in_place:
            memory.copy(past[rows, :, :start], present[rows, :, :start])
        end = maximum(start + count, held) if is_in_place else start + count
        if end < present.shape[2]:
            memory.fill(present[rows, :, end:], 0)
    return present


class _SlidingCache(Record):
    """A cache of a fixed capacity. When it overflows, it keeps only the last window."""

    capacity: int
    window: int

    def evicted(self, length: int) -> int:
        """How many positions have gone from a sequence of this length."""
        return round_up(maximum(0, length - self.capacity), self.capacity - self.window + 1)

    def remains(self, x: Tensor, groups: Sequence[tuple[slice, int, int]]) -> Tensor:
        """Of `x`, which holds each group's positions before its step and then the new ones."""
        kept = Tensor.empty((*x.shape[:2], self.capacity, x.shape[3]), x.dtype)
        memory.fill(kept, 0)
        for rows, start, end in groups:
            first, count = self.evicted(end) - self.evicted(start), end - self.evicted(end)
            memory.copy(_positions(x[rows], first, count), _positions(kept[rows], 0, count))
        return kept


def _sliding_cache(past: Tensor | None, window: int) -> _SlidingCache | None:
    """Nobody sees a stream's cache, so that one grows as any other does."""
    if past is None or isinstance(past, Growable):
        return None
    if past.shape[2] < window:
        raise ValueError(f"a sliding cache of {past.shape[2]} positions cannot hold a window of {window}")
    return _SlidingCache(past.shape[2], window)


def _angles(table: Tensor, start: int, count: int, positions: Tensor | None) -> Tensor:
    if table.ndim != 2:
        raise ValueError("cos_cache and sin_cache must have 2 axes")
    if positions is not None:
        return indexing.take(table, positions, 0, "GroupQueryAttention")[:, None]
    if start + count > table.shape[0]:
        raise ValueError(f"{start + count} positions are more than the model's context of {table.shape[0]}")
    return _positions(table, start, count)


def _too_old(scores: Shape, past: int, window: int) -> Tensor:
    """1 where a key has left a query's window. Each row is the one before it, moved along by one."""
    queries, keys = scores
    distances = memory.sequence(past + queries - 1, -1, queries + keys - 1, S64)
    line = memory.cast(arithmetic.greater_or_equal(distances, memory.scalar(window, S64)), FP32)
    return line.strided(scores, (-FP32.itemsize, FP32.itemsize), (queries - 1) * FP32.itemsize)


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    past: int,
    window: int,
    scale: float,
    softcap: float,
    is_causal: bool,
) -> Tensor:
    masks: list[tuple[Tensor, Fill | None]] = [(bias, None)] if bias else []
    if window > 0:
        first = maximum(0, past + 1 - window)
        key, value, past = key[:, :, first:], value[:, :, first:], past - first
        masks = [(mask[..., first:], fill) for mask, fill in masks]
        if query.shape[2] > 1 and key.shape[2] > window:
            masks.append((_too_old((query.shape[2], key.shape[2]), past, window), Fill(True, -math.inf)))
    return attend(
        query,
        key,
        value,
        *(mask for mask, _ in masks),
        fills=[fill for _, fill in masks],
        is_causal=is_causal,
        scale=scale or None,
        enable_gqa=True,
        past=past,
        softcap=softcap,
        tokens_first=True,
    ).moveaxis(1, 2)


@operator("com.microsoft.GroupQueryAttention", types=NEURAL, result=(0, 0, 0, 0), check=_fault)
def group_query_attention(
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    seqlens_k: Ints = (),
    total: int = 0,
    cos: Tensor | None = None,
    sin: Tensor | None = None,
    positions: Tensor | None = None,
    bias: Tensor | None = None,
    head_sink: Tensor | None = None,
    k_scale: Tensor | None = None,
    v_scale: Tensor | None = None,
    q_norm_weight: Tensor | None = None,
    k_norm_weight: Tensor | None = None,
    query_seqlens: Tensor | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    causal: Flag = 1,
    do_rotary: Flag = 0,
    rotary_interleaved: Flag = 0,
    local_window_size: int = -1,
    scale: float = 0,
    softcap: float = 0,
    smooth_softmax: Literal[-1, 0] = 0,
    qk_output: Literal[0] = 0,
    qk_norm_epsilon: float = 1e-6,  # Only the norm weights would use it.
    sliding_window_cache: Flag = 0,
    k_quant_type: Literal["NONE"] = "NONE",
    v_quant_type: Literal["NONE"] = "NONE",
) -> tuple[Tensor, Tensor, Tensor]:
    """A sequence that is shorter than the others is padded at its end. Padding counts as tokens in a first
    prompt, where no real token sees it, and later tokens take its place in the cache."""
    query, key, value = _by_heads(query, key, value, num_heads, kv_num_heads)
    batch, _, count, depth = query.shape
    if len(seqlens_k) != batch or count > total or not all(0 <= last < total for last in seqlens_k):
        raise ValueError(
            f"seqlens_k, {list(seqlens_k)}, must hold the last position of each of {batch} sequences, "
            f"below the total length of {total}, which must cover the {count} new tokens"
        )
    if any(past.ndim != 4 for past in (past_key, past_value) if past):
        raise ValueError("past keys and values must have 4 axes")
    if bias and (bias.ndim != 4 or bias.shape[0] not in (1, batch) or bias.shape[3] != total):
        raise ValueError(f"attention_bias must have 4 axes, of which the last has the total length, {total}")
    is_first = count == total
    if positions and do_rotary:
        if positions.ndim != 2 or positions.shape[0] != batch or positions.shape[1] < count:
            raise ValueError(f"position_ids must have the shape {(batch, count)}")
        positions = rotary.following_positions(positions[:1, :1], count) if is_first else positions[:, :count]
        positions = positions.broadcast_to((batch, count))
    starts = [0 if is_first else maximum(0, last + 1 - count) for last in seqlens_k]
    groups = _groups(
        [(at, at + count if causal else last + 1) for at, last in zip(starts, seqlens_k, strict=True)]
    )
    sliding = _sliding_cache(past_key, local_window_size) if sliding_window_cache else None
    gone = [sliding.evicted(start) if sliding else 0 for _, start, _ in groups]
    held = [(rows, start - n, end - n) for (rows, start, end), n in zip(groups, gone, strict=True)]
    room = sliding.capacity + count if sliding else total
    keys, values = _present(past_key, key, room, held), _present(past_value, value, room, held)

    results = []
    for (rows, start, seen), first in zip(held, gone, strict=True):
        asking = query[rows]
        new_keys, new_values = (_positions(x[rows], start, count) for x in (keys, values))
        if do_rotary and cos and sin:
            angles = [_angles(x, first + start, count, positions and positions[rows]) for x in (cos, sin)]
            asking = Tensor.empty(asking.shape, asking.dtype)
            for dst, x in (asking, query[rows]), (new_keys, key[rows]):
                rotary.rotate_into(dst, x, angles[0], angles[1], bool(rotary_interleaved))
        else:
            memory.copy(key[rows], new_keys)
        memory.copy(value[rows], new_values)
        own_bias = bias and bias.broadcast_to((batch, *bias.shape[1:]))[rows, :, :, first : first + seen]
        operands = asking, _positions(keys[rows], 0, seen), _positions(values[rows], 0, seen), own_bias
        results.append(_attend(*operands, start, local_window_size, scale, softcap, bool(causal)))
    if sliding:
        keys, values = sliding.remains(keys, groups), sliding.remains(values, groups)
    y = movement.concat(*results, axis=0) if results[1:] else results[0]
    return shapes.reshape(y, [batch, count, num_heads * depth], allowzero=1), keys, values
