"""Attention, rotary embedding and non-maximum suppression, row by row."""

import itertools

import numpy as np
from support import (
    assert_close,
    assert_identical,
    assert_same_on_any_threads,
    covers,
    guarded,
    neural,
    sample,
)

import acl
from acl.kernels.elementwise.rotary import CpuRotaryKernel
from acl.kernels.product.attention import Fill
from acl.ops.movement import memory
from acl.ops.product.attention import attention
from acl.plan.tensor import Tensor, emit

attend = acl.scaled_dot_product_attention
# (queries, keys, depth, depth of the values): tails, both algorithms, and several blocks of each.
SIZES = [
    (1, 1, 1, 1),
    (2, 19, 11, 21),
    (7, 33, 17, 9),
    (3, 131, 64, 80),
    (10, 33, 17, 9),
    (13, 8, 8, 35),
    (9, 530, 3, 2),
    (1, 530, 4, 4),
    (600, 5, 2, 3),
    (4, 1100, 60, 61),
]


def operands(queries, keys, depth, value_depth):
    shapes = (2, queries, depth), (2, keys, depth), (2, keys, value_depth)
    return [guarded(sample(shape, seed=seed)) for seed, shape in enumerate(shapes)]


@covers("attention")
def test_attention(row):
    for sizes in SIZES:
        tensors = operands(*sizes)
        seen, added = guarded(sample(sizes[:2], bool)), guarded(sample(sizes[1]))
        for mask, is_causal in (None, False), (None, True), (seen, False), (added, True):
            exact = neural.attention(*tensors, mask, is_causal=is_causal)
            assert_close(attend(*tensors, mask, is_causal=is_causal), exact)
    tensors = operands(13, 20, 5, 6)
    assert_same_on_any_threads(lambda: attend(*tensors, is_causal=True))


@covers("attention")
def test_attention_of_special_values(row):
    for queries in 2, 7, 9:
        query, key, value = operands(queries, 530, 2, 3)
        mask = np.zeros((queries, 530), np.float32)
        mask[0], mask[1, :400] = -np.inf, -np.inf
        mask[2:3, 500], mask[3:4, 3], mask[4:5, 3], mask[5:6, 100] = np.nan, np.nan, np.inf, 1e4
        mask[6:, 1:] = np.finfo(np.float32).min
        y = attend(query, key, value, mask)
        assert_close(y, neural.attention(query, key, value, mask))
        assert not y[:, 0].any()


@covers("attention")
def test_attention_with_masks_that_fill(row):
    for (queries, keys), fills in itertools.product(
        [(2, 19), (3, 300), (9, 530)],
        [
            [Fill(True, -np.inf)],
            [Fill(False, -2), None],
            [None, Fill(True, 1)],
            [Fill(True, 1), Fill(False, 0)],
        ],
    ):
        query, key, value = operands(queries, keys, 3, 5)
        key[:, -1] = np.nan
        scores, masks = query.astype(float) @ key.swapaxes(1, 2), []
        for seed, fill in enumerate(fills):
            masks.append(mask := sample((queries, keys), bool if fill else np.float32, seed=seed))
            if fill:
                mask[:, 0], mask[:, -1] = not fill.hiding, fill.hiding
            scores = np.where(mask == fill.hiding, fill.value, scores) if fill else scores + mask
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        y = attention(*map(Tensor.constant, (query, key, value, *masks)), fills=fills, scale=1)
        assert_close(memory.evaluate(y), powers / powers.sum(-1, keepdims=True) @ value)


@covers("attention")
def test_attention_with_a_guard_for_nan(row):
    for queries, keys, dtype in (9, 19, "f"), (2, 140, "f"), (2, 19, "e"):
        query, key, value = (x.astype(dtype) for x in operands(queries, keys, 3, 5))
        query[:, 1], value[0, 2, 3] = np.nan, np.inf
        y = memory.evaluate(attention(*map(Tensor.constant, (query, key, value)), guard="all"))
        np.testing.assert_array_equal(y[:, 1], [[0, 0, 0, np.nan, 0], [0] * 5])


@covers("attention")
def test_a_few_queries_read_half_precision_in_place(row):
    for sizes in (1, 7, 5, 3), (2, 9, 16, 64), (3, 140, 37, 69), (8, 21, 8, 4):
        halves = [guarded(x.astype(np.float16)) for x in operands(*sizes)]
        assert_identical(attend(*halves), attend(*(x.astype(np.float32) for x in halves)).astype(np.float16))


@covers("attention")
def test_spans_of_keys_give_the_same_bits_on_any_threads(row):
    tensors = operands(3, 700, 8, 8)
    assert_same_on_any_threads(lambda: attend(*tensors))


@covers("attention")
def test_one_query_of_grouped_heads(row):
    for group, keys in itertools.product([1, 3, 7], [1, 530]):
        query, mask = sample((2, 2 * group, 1, 5)), sample((2 * group, 1, keys), seed=1)
        key, value = (guarded(sample((2, 2, keys, 5), seed=seed)) for seed in (2, 3))
        for is_causal in False, True:
            exact = neural.attention(
                query, key.repeat(group, 1), value.repeat(group, 1), mask, is_causal=is_causal
            )
            assert_close(attend(query, key, value, mask, is_causal=is_causal, enable_gqa=True), exact)


@covers("rotary")
def test_rotary(row):
    for half in 1, 16, 37:
        x = guarded(sample((2, 3, 5, 2 * half))).transpose(0, 2, 1, 3)
        cos, sin = guarded(sample((3, 2 * half), seed=1)), guarded(sample((2, 1, 3, 2 * half), seed=2))
        upper, lower = x[..., half:], x[..., :half]
        tensors = [*map(Tensor.constant, (x, cos, sin, upper, lower))]
        y = emit(CpuRotaryKernel.configure(*(tensor.info for tensor in tensors)), *tensors)
        assert_identical(memory.evaluate(y), x * cos + np.concatenate([-upper, lower], -1) * sin)
        tensors[1:3] = [table[..., :half] for table in tensors[1:3]]
        y = emit(CpuRotaryKernel.configure(*(tensor.info for tensor in tensors)), *tensors)
        cos, sin = np.tile(cos[..., :half], 2), np.tile(sin[..., :half], 2)
        assert_identical(memory.evaluate(y), x * cos + np.concatenate([-upper, lower], -1) * sin)


@covers("suppression")
def test_suppression(row):
    for count in 1, 7, 150:
        rng = np.random.default_rng(count)
        boxes = guarded(rng.integers(0, 12, (count, 4)).astype(np.float32))
        scores = guarded(rng.integers(-9, 9, count).astype(np.float32))
        for threshold in 0, 0.25, 0.5, 1:
            expected = neural.non_max_suppression(boxes, scores, threshold)
            assert_identical(acl.non_max_suppression(boxes, scores, threshold), expected)
            limited = acl.non_max_suppression(boxes, scores, threshold, score_threshold=-2, max_boxes=9)
            assert_identical(limited, expected[scores[expected] > -2][:9])
            few = acl.non_max_suppression(boxes, scores, threshold, score_threshold=7)
            assert_identical(few, expected[scores[expected] > 7])
