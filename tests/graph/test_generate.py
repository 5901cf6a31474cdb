"""`generate` beside a loop written by hand, and its draws beside their probabilities."""

import itertools

import numpy as np
import pytest
from support import decoders
from support.decoders import CONTEXT, VOCABULARY, ByHand, decoder, renamed
from support.onnx_text import floats, model

import acl

FORMS = ["plain", "standard", "fused"]


@pytest.fixture(scope="module")
def network():
    return acl.load(decoder("fused"))


def greedy_by_hand(network, prompt, count):
    by_hand, tokens = ByHand(network), [list(prompt)]
    for _ in range(count):
        tokens.append([int(by_hand.logits(tokens[-1:])[0, -1].argmax())])
    return [token for [token] in tokens[1:]]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("length", "dtype"), [(1, np.float32), (600, np.float32), (9, np.float16)])
def test_greedy_tokens_are_those_of_a_loop_by_hand(rng, form, length, dtype):
    network, prompt = acl.load(decoder(form, dtype)), rng.integers(0, VOCABULARY, length)
    tokens = list(acl.generate(network, prompt, max_new_tokens=8))
    assert tokens == greedy_by_hand(network, prompt, 8)
    assert {type(token) for token in tokens} == {int}


def test_it_ends_before_a_stop(network):
    tokens = list(acl.generate(network, [4, 5], max_new_tokens=20))
    end = tokens.index(tokens[6])
    assert list(acl.generate(network, (4, 5), stop=np.array([tokens[6], 999]))) == tokens[:end]
    assert list(acl.generate(network, [4, 5], max_new_tokens=0)) == []


def test_two_texts_may_take_turns(network):
    alone = [list(acl.generate(network, [first], max_new_tokens=6)) for first in (1, 2)]
    together = zip(*(acl.generate(network, [first], max_new_tokens=6) for first in (1, 2)), strict=True)
    assert [*together] == [*zip(*alone, strict=True)]


def test_a_long_prompt_goes_in_pieces_and_gets_one_row_of_logits(network):
    with acl.profile() as profile:
        next(acl.generate(network, [1] * 600))
    events = profile._collector.events
    heads = [event.flops for event in events if event.label == "head" and event.flops]
    assert heads == [2 * decoders.WIDTH * VOCABULARY] * 3


@pytest.mark.parametrize("form", FORMS)
def test_a_full_context_is_an_error(form):
    network = acl.load(decoder(form))
    with pytest.raises(
        ValueError, match=f"has {CONTEXT + 1} tokens, and the model's context holds {CONTEXT}"
    ):
        acl.generate(network, [1] * (CONTEXT + 1))
    tokens = acl.generate(network, [1] * (CONTEXT - 2))
    assert len([*itertools.islice(tokens, 3)]) == 3
    with pytest.raises(ValueError, match=f"context of {CONTEXT} tokens is full"):
        next(tokens)


@pytest.mark.parametrize(
    ("prompt", "options", "error", "message"),
    [
        ([], {}, ValueError, "the prompt is empty"),
        ([1, VOCABULARY], {}, ValueError, "token 50, at position 1, is outside the vocabulary of 50"),
        ([-1], {}, ValueError, "outside the vocabulary"),
        ([[1]], {}, ValueError, "1-D array"),
        ([1.0], {}, TypeError, "must be integers"),
        ("hello", {}, TypeError, "not text"),
        ([1], {"stop": 2}, TypeError, "collection of token ids"),
        ([1], {"stop": ["</s>"]}, TypeError, "collection of token ids"),
        ([1], {"max_new_tokens": -1}, ValueError, "max_new_tokens"),
        ([1], {"temperature": -1}, ValueError, "temperature"),
        ([1], {"temperature": np.nan}, ValueError, "temperature"),
        ([1], {"top_k": 0}, ValueError, "top_k"),
        ([1], {"top_p": 0}, ValueError, "top_p"),
        ([1], {"top_p": 1.5}, ValueError, "top_p"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(network, prompt, options, error, message):
    with pytest.raises(error, match=message):
        acl.generate(network, prompt, **options)


def test_other_models_are_refused():
    with pytest.raises(acl.ModelError, match="needs a language model"):
        acl.generate(acl.load(model("(float[n] x) => (y) { y = Neg(x) }")), [1])
    text = "(int64[1, n] input_ids, float[1, n] x) => (logits) { logits = Neg(x) }"
    with pytest.raises(acl.ModelError, match=r"cannot supply the inputs \['x'\]"):
        acl.generate(acl.load(model(text)), [1])


SUMS = "e = Gather(table, input_ids) {} logits = MatMul(s, w)"


def test_a_model_without_a_cache_reads_the_whole_text(rng):
    table, w = floats(rng, 9, 4), floats(rng, 4, 9)
    text = "(int32[1, n] input_ids) => (logits) {" + SUMS.format("s = CumSum(e, one)") + "}"
    tokens = [3, 1]
    for _ in range(5):
        tokens.append((table[tokens].sum(0) @ w).argmax())
    network = acl.load(model(text, table=table, w=w, one=1))
    assert list(acl.generate(network, [3, 1], max_new_tokens=5)) == tokens[2:]


def test_a_multimodal_model_gets_three_equal_positions():
    text = """(int64[1, n] input_ids, int64[3, 1, n] position_ids) => (logits) {
        total = ReduceSum<keepdims=0>(position_ids, first) logits = Gather(table, total) }"""
    network = acl.load(model(text, table=np.eye(12, dtype="f"), first=[0]))
    assert list(acl.generate(network, [1, 1], max_new_tokens=3)) == [3, 6, 9]


def test_a_mask_for_only_a_whole_prompt_or_one_token_gets_those():
    proto, prompt = decoders.decoder("plain"), np.arange(300) % 50
    expected = list(acl.generate(acl.load(proto), prompt, max_new_tokens=3))
    # Its mask compares the new positions with each other, and so is square.
    comparison = next(node for node in proto.graph.node if node.op_type == "Greater")
    comparison.input[0] = "position_ids"
    assert list(acl.generate(acl.load(proto), prompt, max_new_tokens=3)) == expected


def test_a_merged_decoder_takes_its_prompt_in_its_first_branch(rng):
    """Its later branch, as exported, is right only for one token."""
    table, w, prompt = floats(rng, 9, 4), floats(rng, 4, 9), rng.integers(0, 9, 300)
    text = """(int64[1, n] input_ids, float[1, p, 4] past, bool[1] use_cache_branch) => (logits, now) {
        e = Gather(table, input_ids)
        logits, now = If<
            then_branch=later () => (a, b) {
                f = Slice(e, start, axes, axes) b = Concat<axis=1>(past, f)
                s = ReduceSum(b, axes) a = MatMul(s, w) },
            else_branch=first () => (c, d) { d = Identity(e) t = CumSum(e, one) c = MatMul(t, w) }
        >(use_cache_branch) }"""
    proto = model(text, table=table, w=w, one=1, axes=[1], start=[0])
    network = acl.load(renamed(proto, {"past": "past_key_values.0", "now": "present.0"}))
    tokens = [*prompt]
    for _ in range(4):
        tokens.append((table[tokens].sum(0) @ w).argmax())
    assert list(acl.generate(network, prompt, max_new_tokens=4)) == tokens[300:]


def always(logits):
    text = "(int64[1, n] input_ids) => (logits) { z = Min(input_ids, zero) logits = Gather(row, z) }"
    return acl.load(model(text, row=np.float32([logits]), zero=0))


CHANCES = np.array([0.1, 0.4, 0.05, 0.3, 0.15])


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, CHANCES),
        ({"temperature": 0.5}, CHANCES**2),
        ({"temperature": 1e-45}, [0, 1, 0, 0, 0]),
        ({"top_k": 2}, [0, 4, 0, 3, 0]),
        ({"top_k": 10**6}, CHANCES),
        ({"top_p": 0.75}, [0, 4, 0, 3, 1.5]),
        ({"top_p": 1e-60}, [0, 1, 0, 0, 0]),
        ({"top_k": 3, "top_p": 0.75}, [0, 4, 0, 3, 0]),
    ],
)
def test_draws_follow_the_probabilities(options, weights):
    network = always([*np.log(CHANCES), *[-np.inf] * 300])
    tokens = list(acl.generate(network, [0], max_new_tokens=1000, seed=1, **{"temperature": 1} | options))
    shares, expected = np.bincount(tokens, minlength=5) / 1000, np.divide(weights, np.sum(weights))
    np.testing.assert_allclose(shares, expected, atol=0.05)
    np.testing.assert_array_equal(shares == 0, expected == 0)


def test_top_p_may_reach_far():
    network = always(-np.arange(1000) * 1e-6)
    tokens = list(acl.generate(network, [0], max_new_tokens=300, temperature=1, top_p=0.6, seed=0))
    assert 580 < max(tokens) <= 600


def test_a_seed_repeats_the_draws(network):
    texts = [
        list(acl.generate(network, [1], max_new_tokens=20, temperature=9, seed=s))
        for s in (3, 3, 4, None, None)
    ]
    assert texts[0] == texts[1]
    assert len({*map(tuple, texts)}) == 4


@pytest.mark.parametrize("temperature", [0, 1])
def test_logits_that_mean_nothing_are_an_error(temperature):
    with pytest.raises(ValueError, match="largest logit is nan"):
        next(acl.generate(always([1, np.nan, 2]), [0], temperature=temperature))
