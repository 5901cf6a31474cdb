"""What exporters make of a transformer runs as few kernels, and gives the reference's values."""

import numpy as np
import pytest

pytest.importorskip("onnx")
from support import Shredder, assert_identical
from support.onnx_text import assert_agrees, by_reference, feeds_for, floats, kernels, model
from support.pass_patterns import PATTERNS

import acl

ATTENTION = "CpuAttentionKernel"


def checked_kernels(rng, proto, **sizes):
    network = acl.load(proto)
    feeds = feeds_for(rng, network, **sizes)
    assert_agrees(network.run(feeds), by_reference(proto, feeds))
    return kernels(network, feeds)


def repeating(layout, key_axis, value_axis, groups=2):
    """Each of `groups` heads three times. The new axis follows the heads', or else whole sets repeat."""
    inputs, body, weights = f"float[n, {3 * groups}, l, 4] q", "", {}
    for name, axis in ("k", key_axis), ("v", value_axis):
        inputs += f", float[n, {layout.format(groups)}, 4] {name}"
        sizes = [3 * groups, -1] if layout == "{}, s" else [-1, 3 * groups]
        weights |= {f"{name}a": [axis], f"{name}r": [3 if i == axis else 1 for i in range(5)]}
        weights[f"{name}s"] = [0, *sizes, 4]
        order = [0, 1, 2, 3] if layout == "{}, s" else [0, 2, 1, 3]
        body += f"""{name}1 = Unsqueeze({name}, {name}a) {name}2 = Expand({name}1, {name}r)
            {name}3 = Reshape({name}2, {name}s) {name}4 = Transpose<perm={order}>({name}3) """
    body += """t = Transpose<perm=[0, 1, 3, 2]>(k4) j = Mul(t, half) p = MatMul(q, j) f = Add(p, m)
        a = Softmax(f) o = MatMul(a, v4) y = Transpose<perm=[0, 2, 1, 3]>(o)"""
    return model(f"({inputs}, float[{3 * groups}, l, s] m) => (y) {{ {body} }}", half=0.5, **weights)


@pytest.mark.parametrize(("n", "queries", "keys"), [(1, 1, 1), (1, 1, 9), (2, 1, 6), (2, 7, 3)])
@pytest.mark.parametrize("groups", [1, 2])
def test_repeated_heads_are_read_in_place(rng, n, queries, keys, groups):
    for layout, axis in ("{}, s", 2), ("s, {}", 3):
        found = checked_kernels(rng, repeating(layout, axis, axis, groups), n=n, l=queries, s=keys)
        assert ATTENTION in found and "CpuReshapeKernel" not in found


@pytest.mark.parametrize(("key_axis", "value_axis"), [(1, 1), (2, 1), (1, 2), (3, 3)])
def test_other_repetitions_keep_their_meaning(rng, key_axis, value_axis):
    for keys in 3, 6:
        assert ATTENTION in checked_kernels(rng, repeating("{}, s", key_axis, value_axis), n=2, l=1, s=keys)


@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize("outputs", ["y", "y, w"])
def test_attention_on_merged_heads_in_a_branch(rng, n, outputs):
    branch = """() => (o, shown) { p = MatMul(q, k) r = Reshape(p, parted) f = Add(r, m)
        t = Reshape(f, merged) a = Softmax(t)
        shown = Reshape(a, parted) b = Reshape(shown, merged) o = MatMul(b, v) }"""
    text = f"""(float[h, 5, 4] q, float[h, 4, 6] k, float[h, 6, 2] v, float[n, 1, 5, 6] m, bool c)
        => ({outputs}) {{ y, w = If<then_branch=one {branch}, else_branch=other {branch}>(c) }}"""
    found = checked_kernels(rng, model(text, parted=[-1, 3, 5, 6], merged=[-1, 5, 6]), n=n, h=3 * n)
    assert (ATTENTION in found) == (outputs == "y")


def test_rotary_embedding_is_one_kernel(rng):
    assert checked_kernels(rng, PATTERNS["recognise_rotary"][0], n=2, l=3) == ["CpuRotaryKernel"]


@pytest.mark.parametrize("rows", [1, 5, 700])
def test_dynamic_projections_are_three_kernels_with_the_same_bits(rng, rows):
    body, weights = "i, s, z = DynamicQuantizeLinear(x)", {}
    for name, width in ("q", 40), ("k", 7), ("v", 70):
        weights[f"{name}w"] = rng.integers(-128, 128, (33, width), np.int8)
        weights |= {f"{name}s": floats(rng, width), f"{name}b": floats(rng, width)}
        weights[f"{name}z"] = np.int8(width % 5)
        body += f""" {name}1 = MatMulInteger(i, {name}w, z, {name}z) {name}2 = Cast<to=1>({name}1)
            {name}3 = Mul(s, {name}s) {name}4 = Mul({name}2, {name}3) {name} = Add({name}4, {name}b)"""
    proto = model(f"(float[n, 33] x) => (q, k, v) {{ {body} }}", **weights)
    network, feeds = acl.load(proto), {"x": floats(rng, rows, 33)}
    with acl.use_scheduler(Shredder()):
        shredded = network.run(feeds)
    for results in network.run(feeds), shredded:
        for ours, theirs in zip(results.values(), by_reference(proto, feeds), strict=True):
            assert_identical(ours, theirs)
    computing = [name for name in kernels(network, feeds) if name != "CpuCopyKernel"]
    assert computing == ["CpuValueRangeKernel", "CpuDynamicQuantizeKernel", "CpuQuantizedGemmKernel"]
