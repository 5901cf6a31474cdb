"""Tiny language models with a cache, in the forms that exporters write, and ways to run them by hand."""

import json

import numpy as np

from support.onnx_text import floats, model

VOCABULARY, HEADS, SHARED, DEPTH, CONTEXT, LAYERS = 50, 4, 2, 8, 700, 2
WIDTH = HEADS * DEPTH

_PROJECTIONS = (
    "n@ = RMSNormalization(x@, gain) q@ = MatMul(n@, wq@) k@ = MatMul(n@, wk@) v@ = MatMul(n@, wv@) "
)
_BY_HEAD = "".join(
    f"{x}s@ = Reshape({x}@, heads) {x}h@ = Transpose<perm=[0, 2, 1, 3]>({x}s@) " for x in "qkv"
)
_REPEATED = (
    "{0}@ = Concat<axis=-2>(past_{0}@, {1}h@) {1}1@ = Unsqueeze({0}@, two) "
    "{1}2@ = Expand({1}1@, repeats) {1}3@ = Reshape({1}2@, all_heads) "
)
_ATTENTION = {
    "plain": _BY_HEAD
    + _REPEATED.format("key", "k")
    + _REPEATED.format("value", "v")
    + """kt@ = Transpose<perm=[0, 1, 3, 2]>(k3@) s@ = MatMul(qh@, kt@) t@ = Add(s@, mask) p@ = Softmax(t@)
    o@ = MatMul(p@, v3@) ot@ = Transpose<perm=[0, 2, 1, 3]>(o@) a@ = Reshape(ot@, merged) """,
    "standard": f"""a@, key@, value@ = Attention<q_num_heads={HEADS}, kv_num_heads={SHARED}>(
    q@, k@, v@, mask, past_key@, past_value@) """,
    "fused": f"""a@, key@, value@ = com.microsoft.GroupQueryAttention<num_heads={HEADS},
    kv_num_heads={SHARED}, do_rotary=1>(
    q@, k@, v@, past_key@, past_value@, last_places, total32, cos, sin) """,
}
_MASK = """places = Range(nought, total, unit) rows = Unsqueeze(position_ids, beside)
    later = Greater(places, rows) mask = Where(later, lowest, no_change) """
_LENGTHS = """counts = ReduceSum<keepdims=0>(attention_mask, one) lasts = Sub(counts, unit)
    last_places = Cast<to=6>(lasts) total32 = Cast<to=6>(total) """


def decoder(form, dtype=np.float32):
    """The fused form has no `position_ids`, and leaves the size of its heads open, as its builder does."""
    rng, is_fused = np.random.default_rng(5), form == "fused"
    kind = {np.float32: "float", np.float16: "float16"}[dtype]
    weights = {"words": floats(rng, VOCABULARY, WIDTH), "head": floats(rng, WIDTH, VOCABULARY)}
    weights |= {"gain": 1 + floats(rng, WIDTH) / 8, "lowest": np.float32(-np.inf), "no_change": np.float32(0)}
    angles = np.arange(CONTEXT)[:, None] * 100.0 ** -np.linspace(0, 1, DEPTH // 2)
    weights |= {"cos": np.cos(angles), "sin": np.sin(angles), "spots": floats(rng, CONTEXT, WIDTH)}
    body = "sizes = Shape(attention_mask) total = Gather(sizes, unit) "
    if is_fused:
        body += _LENGTHS + "x0 = Gather(words, input_ids) "
    else:
        body += _MASK + "e = Gather(words, input_ids) f = Gather(spots, position_ids) x0 = Add(e, f) "
    for layer in range(LAYERS):
        widths = {"wq": WIDTH, "wk": SHARED * DEPTH, "wv": SHARED * DEPTH, "wo": WIDTH}
        weights |= {f"{name}{layer}": floats(rng, WIDTH, size) / 6 for name, size in widths.items()}
        text = _PROJECTIONS + _ATTENTION[form] + f"r@ = MatMul(a@, wo@) x{layer + 1} = Add(x@, r@) "
        body += text.replace("@", str(layer))
    body += f"final = RMSNormalization(x{LAYERS}, gain) logits = MatMul(final, head)"
    weights = {name: value.astype(dtype) for name, value in weights.items()}
    weights |= {"nought": 0, "unit": 1, "one": [1], "two": [2], "beside": [1, 3], "merged": [0, 0, WIDTH]}
    weights |= {"heads": [0, 0, -1, DEPTH], "all_heads": [0, HEADS, -1, DEPTH]}
    weights["repeats"] = [1, 1, HEADS // SHARED, 1, 1]

    caches = [(part, layer) for layer in range(LAYERS) for part in ("key", "value")]
    depth = "depth" if is_fused else DEPTH
    inputs = ["int64[batch, new] input_ids", "int64[batch, total] attention_mask"]
    inputs += ["int64[batch, new] position_ids"] * (not is_fused)
    inputs += [f"{kind}[batch, {SHARED}, past, {depth}] past_{part}{layer}" for part, layer in caches]
    outputs = [f"{kind}[batch, new, {VOCABULARY}] logits"]
    outputs += [f"{kind}[batch, {SHARED}, total, {depth}] {part}{layer}" for part, layer in caches]
    used = set(body.replace("(", " ").replace(")", " ").replace(",", " ").split())
    text = f"({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {body} }}"
    proto = model(text, 23, **{name: value for name, value in weights.items() if name in used})
    proto.opset_import.add(domain="com.microsoft", version=1)
    proto.graph.node[-1].name = "head"
    names = {f"past_{part}{layer}": f"past_key_values.{layer}.{part}" for part, layer in caches}
    return renamed(proto, names | {f"{part}{layer}": f"present.{layer}.{part}" for part, layer in caches})


def write_chat_folder(folder, stop=0):
    """As onnxruntime-genai's builder leaves one. The word for token 7 is "w7"; 1 to 3 mark the turns."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({f"w{token}": token for token in range(VOCABULARY)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "model.onnx").write_bytes(decoder("fused").SerializeToString())
    (folder / "genai_config.json").write_text(json.dumps({"model": {"eos_token_id": stop}}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"bos_token": "w1"}))
    (folder / "chat_template.jinja").write_text(
        "{{ bos_token }}{% for turn in messages %} {{ 'w2' if turn.role == 'user' else 'w3' }} "
        "{{ turn.content }}{% endfor %}{{ ' w3' if add_generation_prompt }}"
    )
    return folder


def renamed(proto, names):
    """ONNX's text form takes no dots in a name."""
    graphs = [proto.graph]
    for graph in graphs:
        for value in (*graph.input, *graph.output):
            value.name = names.get(value.name, value.name)
        for node in graph.node:
            graphs += [attribute.g for attribute in node.attribute if attribute.HasField("g")]
            for listed in node.input, node.output:
                listed[:] = [names.get(name, name) for name in listed]
    return proto


def step_inputs(names, tokens, past):
    tokens = np.asarray(tokens, np.int64)
    total = past + tokens.shape[1]
    feeds = {"input_ids": tokens, "attention_mask": np.ones((len(tokens), total), np.int64)}
    feeds["position_ids"] = np.tile(np.arange(past, total), (len(tokens), 1))
    return {name: value for name, value in feeds.items() if name in names}


class ByHand:
    """Feeds a cache back through `run`, which is a network's or that of any other runtime."""

    def __init__(self, network, run=None, batch=1):
        self.run, self.names = run or network.run, [spec.name for spec in network.inputs]
        pasts = [spec for spec in network.inputs if spec.name.startswith("past_key_values")]
        self.cache = {spec.name: np.zeros((batch, SHARED, 0, DEPTH), spec.dtype) for spec in pasts}
        self.length = 0

    def logits(self, tokens, **others):
        results = self.run(step_inputs(self.names, tokens, self.length) | self.cache | others)
        self.cache = {name: results[name.replace("past_key_values", "present")] for name in self.cache}
        self.length += len(tokens[0])
        return results["logits"]
