"""Scaled dot-product attention."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

from acl.core import registry
from acl.core.cpu import cpu_info
from acl.core.dtypes import BOOL, FP16, FP32
from acl.core.pack import Slot
from acl.core.records import Record
from acl.core.sizes import maximum, minimum, varies
from acl.core.tensor_info import TensorInfo, is_dense_from, round_up
from acl.core.window import Window
from acl.kernels.product import _loops as loops
from acl.kernels.product.tiles import panel_width, tile_for
from acl.kernels.squash import dims, squash
from acl.runtime.arrays import ALIGNMENT
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots
from acl.runtime.scheduling.splitting import Sharing

# A block of keys and its values take this share of L2, up to a length whose scores stay in L1.
_L2_SHARE, _LONGEST_BLOCK = 0.3, 512
# To show its weights, a head is one block, which may take this share.
_L2_SHARE_OF_A_HEAD = 0.75
# A block of keys is packed once for this many tiles of queries.
_TILES_IN_A_BLOCK = 96
# Up to this many queries, reading keys and values in place beats packing them. Measured on Zen 4.
DIRECT_QUERIES = 8
# Such queries meet this many keys at a time. A span is no shorter, and the heads have this many between them.
_DIRECT_BLOCK, _SPANS_TO_SHARE = 128, 48
# Cycles for a byte of keys or values, which are seldom in a cache. Measured on Zen 4.
_READ_COST = 0.1
# Cycles to pack an element, and for the reductions of a row. Measured on Zen 3.
_PACK_COST, _ROW_COST = 0.3, 60
MOST_MASKS = loops.ATTENTION_MASKS
# Which rows get weights of zero, of those whose softmax is NaN: none, those whose scores are all -inf,
# those whose last mask is, or all.
Guard: TypeAlias = Literal["none", "scores", "mask", "all"]
# With few queries, one step attends to spans of the keys, and another merges its parts.
Phase: TypeAlias = Literal["whole", "spans", "merge"]


class Fill(Record):
    """Where a mask is `hiding`, `value` takes the score's place. Unlike a sum, that hides NaN too."""

    hiding: bool
    value: float


def _mask_params(mask: TensorInfo | None, fill: Fill | None) -> dict[str, float]:
    if fill is not None:
        return {"kind": loops.MASK_FILLING, "hiding": fill.hiding, "fill": fill.value}
    kind = loops.MASK_NONE if mask is None else loops.MASK_BOOL if mask.dtype == BOOL else loops.MASK_ADDED
    return {"kind": kind, "hiding": 0, "fill": 0}


def _packed_block(keys: int, floats_a_key: int, width: int) -> int:
    longest = minimum(_LONGEST_BLOCK, int(cpu_info().l2_bytes * _L2_SHARE) // (4 * maximum(1, floats_a_key)))
    blocks = maximum(1, -(-keys // maximum(longest, width)))
    return maximum(1, -(-keys // (blocks * width))) * width


def can_show_weights(queries: int, keys: int, floats_a_key: int) -> bool:
    head_bytes = keys * floats_a_key * FP32.itemsize
    return queries > DIRECT_QUERIES and 0 < head_bytes <= int(cpu_info().l2_bytes * _L2_SHARE_OF_A_HEAD)


def takes_spans(query: TensorInfo, key: TensorInfo) -> bool:
    """A lone span changes no bit, so a growing number of keys needs no second template."""
    queries, keys = query.shape[-2], key.shape[-2]
    return queries <= DIRECT_QUERIES and (varies(keys) or keys > _DIRECT_BLOCK)


def _spans(heads: int, keys: int) -> tuple[int, int]:
    """How many, and the length of all but the last."""
    wanted = minimum(-(-_SPANS_TO_SHARE // maximum(1, heads)), maximum(1, -(-keys // _DIRECT_BLOCK)))
    length = round_up(maximum(1, -(-keys // wanted)), ALIGNMENT // FP32.itemsize)
    return maximum(1, -(-keys // length)), length


class CpuAttentionKernel(NativeKernel, loops.AttentionLoop):
    """All tensors have the same batch axes. Query i sees the keys before `i + horizon`, if that is given.

    Both steps of a split take the same arguments. Keys and values may be fp16 if the queries are few.
    `weights` (DST_1) gets the softmax. It needs `can_show_weights`, no horizon and no guard.
    """

    _is_float_product = True

    def __init__(
        self,
        query: TensorInfo,
        key: TensorInfo,
        value: TensorInfo,
        mask: TensorInfo | None,
        next_mask: TensorInfo | None,
        dst: TensorInfo | None = None,
        *,
        scale: float,
        horizon: int | None,
        softcap: float,
        fills: Sequence[Fill | None],
        guard: Guard,
        phase: Phase = "whole",
        weights: TensorInfo | None = None,
    ) -> None:
        *batch, queries, depth = query.shape
        keys, value_depth = value.shape[-2:]
        dst = self._destination("attention", dst, (*batch, queries, value_depth), FP32)
        sources = {"query": query, "key": key, "value": value, "mask": mask, "next_mask": next_mask}
        infos = [{**sources, "parts": None, "dst": dst, "weights": weights}[name] for name in self._names[0]]
        if not all(is_dense_from(info, -1) for info in infos if info is not None):
            raise UnsupportedStrides("attention: the last axis of each tensor must be contiguous")
        strides = [(0,) * dst.ndim if info is None else info.strides for info in infos]
        axes = squash(tuple(batch), [each[:-2] for each in strides])
        row, tile = registry.select("attention", "fp32"), tile_for(FP32)
        width, heads = panel_width(tile, FP32), math.prod(batch)

        is_direct, is_merge = queries <= DIRECT_QUERIES, phase == "merge"
        spans, span_keys = (1, keys) if phase == "whole" else _spans(heads, keys)
        part = round_up(value_depth + loops.PART_STATISTICS, ALIGNMENT // FP32.itemsize)
        parts = TensorInfo((heads * spans * queries * part,), FP32)
        tensors = in_slots(dst, **sources, parts=parts if is_merge else None)
        tensors["weights"] = (Slot.DST_1, weights)
        if phase == "spans":
            tensors |= {"parts": (Slot.DST, parts), "dst": None}
        rows = [
            part * FP32.itemsize if name == "parts" else each[-2]
            for name, each in zip(self._names[0], strides, strict=True)
        ]

        floats_a_key = depth + round_up(value_depth, width)
        block_keys = _DIRECT_BLOCK if is_direct else _packed_block(keys, floats_a_key, width)
        block_keys = block_keys if weights is None else round_up(keys, width)
        block_queries = _TILES_IN_A_BLOCK * tile.tile_rows
        score_stride, packed_keys = block_keys + width, 0 if is_direct else block_keys
        floats = {
            "keys": packed_keys * depth,
            "values": packed_keys * round_up(value_depth, width),
            "scores": tile.tile_rows * score_stride,
            "peaks": block_queries,
            "sums": block_queries,
        }

        seen = keys if horizon is None else maximum(0, minimum(keys, horizon + queries // 2))
        products = heads * queries * (spans * value_depth if is_merge else seen * (depth + value_depth))
        loading = (_READ_COST * key.dtype.itemsize if is_direct else _PACK_COST) * keys * floats_a_key
        softmax = queries * (row.cost * seen / 8 + _ROW_COST * spans)
        cycles = tile.cost * products / 8 + heads * (_ROW_COST * queries if is_merge else softmax + loading)
        units = heads * spans if phase == "spans" else heads
        self._configure(
            {
                "queries": queries,
                "keys": keys,
                "spans": spans,
                "span_keys": span_keys,
                "depth": depth,
                "value_depth": value_depth,
                "horizon": keys if horizon is None else horizon,
                "block_queries": block_queries,
                "block_keys": block_keys,
                "panel_width": width,
                "score_stride": score_stride,
                "batch_rank": len(axes),
                "batch": dims(axis.size for axis in axes),
                "strides": [
                    {"row": stride, "batch": dims(axis.strides[index] for axis in axes)}
                    for index, stride in enumerate(rows)
                ],
                "masks": [_mask_params(*pair) for pair in zip((mask, next_mask), fills, strict=True)],
                "is_direct": is_direct,
                "is_half": key.dtype == FP16,
                "phase": loops.PHASES[phase],
                "scale": scale,
                "softcap": softcap,
                "guard": loops.GUARDS[guard],
            },
            {"attend": row, "tile": tile},
            tensors,
            Window(
                [
                    (0, queries if value_depth else 0, DIRECT_QUERIES if is_direct else tile.tile_rows),
                    (0, units, 1),
                ]
            ),
            cycles=cycles,
            flops=2 * products,
            scratch_bytes={name: count * FP32.itemsize for name, count in floats.items()},
            sharing=Sharing(prefers_whole_y=not is_direct),  # Each part packs its head's keys.
            split_dimension=Window.DIM_Y if is_direct or heads > 1 else Window.DIM_X,
        )
