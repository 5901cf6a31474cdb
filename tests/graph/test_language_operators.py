"""GroupQueryAttention and both RotaryEmbeddings, beside onnxruntime."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")
from onnx import helper  # noqa: E402
from support import decoders  # noqa: E402
from support.onnx_text import floats  # noqa: E402

import acl  # noqa: E402

HEADS, SHARED, DEPTH = 6, 2, 32
SLOTS = "query key value past_key past_value lasts total cos sin positions bias head_sink".split()  # noqa: SIM905


def one_node(op, slots, feeds, outputs, domain="com.microsoft", **attributes):
    """Every size is open."""
    names = [name if name in feeds else "" for name in slots[: 1 + max(map(slots.index, feeds))]]
    kinds = {name: helper.np_dtype_to_tensor_dtype(x.dtype) for name, x in feeds.items()}
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, domain=domain, **attributes)],
        op,
        [helper.make_tensor_value_info(name, kinds[name], [None] * x.ndim) for name, x in feeds.items()],
        [helper.make_tensor_value_info(name, kinds[slots[0]], None) for name in outputs],
    )
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def by_onnxruntime(model, feeds):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(model, options).run(None, feeds)


def attention_inputs(rng, count, held, lengths, total, extras=""):
    batch, extras = len(lengths), extras.split()
    widths = {"query": HEADS, "key": SHARED, "value": SHARED}
    widths = {"query": HEADS + 2 * SHARED} if "packed" in extras else widths
    feeds = {name: floats(rng, batch, count, heads * DEPTH) for name, heads in widths.items()}
    if held is not None:
        feeds |= {name: floats(rng, batch, SHARED, held, DEPTH) for name in ("past_key", "past_value")}
    feeds |= {"lasts": np.int32(lengths) - 1, "total": np.array(total, np.int32)}
    if "tables" in extras:
        angles = floats(rng, total + 9, DEPTH // (4 if "partial" in extras else 2))
        feeds |= {"cos": np.cos(angles), "sin": np.sin(angles)}
    if "positions" in extras:
        feeds["positions"] = rng.integers(0, 9, (batch, count))
    if "bias" in extras:
        feeds["bias"] = floats(rng, batch, 1, count, total)
    return {k: x.astype("e") if "half" in extras and x.dtype == "f" else x for k, x in feeds.items()}


def attention_model(feeds, **attributes):
    attributes = {"num_heads": HEADS, "kv_num_heads": SHARED} | attributes
    return one_node("GroupQueryAttention", SLOTS, feeds, ["y", "keys", "values"], **attributes)


# New tokens, the cache's length, each sequence's length afterwards, and the total.
STEPS = [
    (7, None, [7, 7], 7),
    (21, 0, [21, 3, 10], 21),
    (1, 9, [10, 10], 10),
    (1, 300, [301, 4, 140], 301),
    (11, 20, [31], 31),
    (1, 40, [13, 5], 13),
    (3, 40, [9], 9),
]
OPTIONS = [
    ("", {}),
    ("packed tables", {"do_rotary": 1, "scale": 0.3}),
    ("tables partial", {"do_rotary": 1, "rotary_interleaved": 1}),
    ("tables partial positions", {"do_rotary": 1}),
    ("", {"local_window_size": 5}),
    ("bias", {"local_window_size": 8, "softcap": 1.5}),
    ("", {"causal": 0}),
    ("packed tables half", {"do_rotary": 1}),
]


@pytest.mark.parametrize(("extras", "attributes"), OPTIONS)
def test_group_query_attention(rng, extras, attributes):
    """What belongs to padding is unspecified."""
    for count, held, lengths, total in STEPS:
        feeds = attention_inputs(rng, count, held, lengths, total, extras)
        model = attention_model(feeds, **attributes)
        ours, theirs = acl.load(model).run(feeds).values(), by_onnxruntime(model, feeds)
        for a, b in zip(ours, theirs, strict=True):
            assert (a.shape, a.dtype) == (b.shape, b.dtype)
            for row, length in enumerate(lengths):
                real = row, ..., slice(length), slice(None)
                np.testing.assert_allclose(a[real], b[real], atol=0.01 if "half" in extras else 2e-5)


@pytest.mark.parametrize("extras", ["tables", "bias"])
@pytest.mark.parametrize("capacity", [5, 8])
def test_a_sliding_cache_keeps_what_onnxruntimes_does(rng, capacity, extras):
    options = {"local_window_size": 5, "sliding_window_cache": 1, "do_rotary": int(extras == "tables")}
    for count, lengths in (3, [3, 3]), (21, [21]), (1, [capacity + 1, 2, 40]), (1, [31]), (11, [29]):
        feeds = attention_inputs(rng, count, capacity, lengths, max(lengths), extras)
        model = attention_model(feeds, **options)
        (y, *ours), (expected, *theirs) = acl.load(model).run(feeds).values(), by_onnxruntime(model, feeds)
        np.testing.assert_allclose(y, expected, atol=2e-5)
        for row, kept in enumerate(lengths):
            while kept > capacity:
                kept -= capacity - 4
            np.testing.assert_allclose(*(np.array(x)[:, row, :, :kept] for x in (ours, theirs)), atol=2e-5)
    with pytest.raises(ValueError, match="4 positions cannot hold a window of 5"):
        acl.load(model).run(attention_inputs(rng, 1, 4, [3], 3, extras))


def test_a_sliding_cache_generates_as_a_whole_one_does():
    def tokens(**attributes):
        proto = decoders.decoder("fused")
        node = next(node for node in proto.graph.node if node.op_type == "GroupQueryAttention")
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        return list(acl.generate(acl.load(proto), range(9), max_new_tokens=12))

    assert tokens(local_window_size=4, sliding_window_cache=1) == tokens(local_window_size=4) != tokens()


def test_a_padded_batch_streams_as_its_sequences_do_alone(rng):
    network, lengths = acl.load(decoders.decoder("fused")), np.array([6, 2, 4])
    tokens, mask = rng.integers(0, 50, (3, 6)), np.int64(np.arange(6) < lengths[:, None])
    stream, alone = network.stream(), [decoders.ByHand(network) for _ in lengths]
    logits = stream(tokens, mask)
    for row, length in enumerate(lengths):
        np.testing.assert_allclose(
            logits[row, :length], alone[row].logits([tokens[row, :length]])[0], atol=1e-4
        )
    buffers = stream._state.held.buffers
    for _ in range(3):
        tokens, mask = rng.integers(0, 50, (3, 1)), np.pad(mask, [(0, 0), (0, 1)], constant_values=1)
        expected = [each.logits([row])[0] for each, row in zip(alone, tokens, strict=True)]
        np.testing.assert_allclose(stream(tokens, mask), expected, atol=1e-4)
    assert stream._state.held.buffers[0] is buffers[0]


@pytest.mark.parametrize(
    "attributes",
    [
        {"smooth_softmax": 1},
        {"qk_output": 1},
        {"sliding_window_cache": 1},
        {"k_quant_type": "PER_TENSOR"},
        {"kv_cache_bit_width": 8},
        {"local_window_size": 0},
        {"softcap": -1.0},
        {"do_rotary": 1},
        {"kv_num_heads": 4},
    ],
    ids=str,
)
def test_what_attention_leaves_out_is_refused(rng, attributes):
    with pytest.raises(acl.ModelError, match=next(iter(attributes))):
        acl.load(attention_model(attention_inputs(rng, 1, 2, [3], 3), **attributes))


def test_a_sink_is_refused(rng):
    with pytest.raises(acl.ModelError, match="head_sink"):
        acl.load(attention_model(attention_inputs(rng, 1, 2, [3], 3) | {"head_sink": floats(rng, HEADS)}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lasts": np.int32([7])}, "below the total length of 5"),
        ({"lasts": np.int32([-1])}, "below the total length of 5"),
        ({"lasts": np.int32([4, 4])}, "each of 1 sequences"),
        ({"lasts": np.int32([8]), "total": np.int32(9)}, "8 earlier tokens, but the cache holds 4"),
        ({"past_value": np.zeros((1, SHARED, 2, DEPTH), "f")}, "the cache holds 2"),
        ({"past_key": np.zeros((1, SHARED, 4, 8), "f")}, "does not fit"),
        ({"cos": np.zeros((4, 16), "f")}, "more than the model's context of 4"),
        ({"sin": np.zeros((9, 32), "f")}, "do not fit"),
    ],
)
def test_lengths_that_do_not_fit_are_refused(rng, changes, message):
    feeds = attention_inputs(rng, 1, 4, [5], 5, "tables")
    with pytest.raises(ValueError, match=message):
        acl.load(attention_model(feeds, do_rotary=1)).run(feeds | changes)


@pytest.mark.parametrize("domain", ["", "com.microsoft"])
@pytest.mark.parametrize("shape", [(2, 5, 3 * 16), (2, 3, 5, 16)])
@pytest.mark.parametrize(("interleaved", "width"), [(0, 0), (1, 0), (0, 8), (1, 6)])
def test_rotary_embedding(rng, domain, shape, interleaved, width):
    angles, ids = floats(rng, 20, (width or 16) // 2), rng.integers(0, 20, (2, 5))
    feeds = {"x": floats(rng, *shape), "cos": np.cos(angles), "sin": np.sin(angles), "ids": ids}
    attributes = {"interleaved": interleaved, "rotary_embedding_dim": width}
    attributes |= {"num_heads": 3} if width or not domain else {}
    if domain:
        slots, other = ["x", "ids", "cos", "sin"], feeds | {"ids": np.int64([4])}
    else:
        slots, other = [*feeds], {"x": feeds["x"], "cos": feeds["cos"][ids], "sin": feeds["sin"][ids]}
    for given in feeds, other:
        model = one_node("RotaryEmbedding", slots, given, ["y"], domain, **attributes)
        np.testing.assert_allclose(acl.load(model)(**given), by_onnxruntime(model, given)[0], atol=1e-6)
    with pytest.raises(ValueError, match="out of range"):
        acl.load(one_node("RotaryEmbedding", slots, feeds, ["y"], domain, **attributes)).run(
            feeds | {"ids": ids + 20}
        )
