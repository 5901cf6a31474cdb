"""A network with convolution and attention, small enough to run under emulation."""

import numpy as np
import pytest

pytest.importorskip("onnx")
from support.onnx_text import assert_agrees, by_reference, floats, kernels, model

import acl

TEXT = """(float[batch, 3, 12, 12] x) => (float[batch, 5] y) {
    stem = Conv<pads=[1, 1, 1, 1], strides=[2, 2]>(x, stem_w, bias)
    active = Relu(stem)
    spatial = Conv<pads=[1, 1, 1, 1], group=16>(active, depthwise_w)
    skipped = Add(spatial, active)
    pooled = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(skipped)
    flat = Reshape(pooled, to_tokens)
    tokens = Transpose<perm=[0, 2, 1]>(flat)
    normal = LayerNormalization(tokens, gain, bias)
    projected = MatMul(normal, qkv_w)
    by_head = Reshape(projected, to_heads)
    heads = Transpose<perm=[0, 2, 1, 3]>(by_head)
    q, k, v = Split<axis=1, num_outputs=3>(heads)
    kt = Transpose<perm=[0, 1, 3, 2]>(k)
    products = MatMul(q, kt)
    scores = Mul(products, scale)
    weights = Softmax(scores)
    mixed = MatMul(weights, v)
    smooth = Gelu(mixed)
    means = ReduceMean<keepdims=0>(smooth, token_axis)
    features = Flatten(means)
    y = Gemm<transB=1>(features, head_w)
}"""


def test_convolution_and_attention(isa, rng):
    shapes = {"stem_w": (16, 3, 3, 3), "depthwise_w": (16, 1, 3, 3), "qkv_w": (16, 48), "head_w": (5, 16)}
    weights = {
        name: floats(rng, *shape) / 4 for name, shape in (shapes | {"bias": (16,), "gain": (16,)}).items()
    }
    proto = model(TEXT, to_tokens=[0, 16, -1], to_heads=[0, 0, 6, 8], token_axis=[2], scale=0.35, **weights)
    network, feeds = acl.load(proto), {"x": floats(rng, 2, 3, 12, 12)}
    [expected] = by_reference(proto, feeds)
    assert np.ptp(expected) > 0.01
    assert_agrees(network.run(feeds), [expected])
    assert "CpuAttentionKernel" in kernels(network, feeds)
