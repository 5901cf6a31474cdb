"""Softmax, the normalisations, attention, convolutions and pooling, at 262,144 elements unless named."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import harness
import numpy as np
from harness import Case, random

import acl

Maker = Callable[[], Callable[[], Any]]
LEVEL, NEAR = 1.0, 0.8
IMAGES = (1, 64, 64, 64)


def ours(function: Callable[..., Any], *args: Any, **options: Any) -> Maker:
    return lambda: partial(function, *args, **options)


def torch(name: str, *args: Any, channels_last: bool = False, **options: Any) -> Maker:
    """A function of torch.nn.functional or torch. With `channels_last`, 4-D arrays are NHWC, in and out."""

    def make() -> Callable[[], Any]:
        library = harness.torch()
        function = getattr(library.nn.functional, name, None) or getattr(library, name)
        given = [library.from_numpy(a) if isinstance(a, np.ndarray) else a for a in args]
        if not channels_last:
            return partial(function, *given, **options)
        given = [a.permute(0, 3, 1, 2) if getattr(a, "ndim", 0) == 4 else a for a in given]
        return lambda: function(*given, **options).permute(0, 2, 3, 1)

    return make


def runtime(op: str, *inputs: np.ndarray, fixed: bool = True, **attributes: Any) -> Maker:
    """With `fixed`, every input but the first is a constant."""
    constants = tuple(range(1, len(inputs))) if fixed else ()
    return lambda: harness.onnxruntime_op(op, *inputs, constants=constants, **attributes)


def case(name: str, mine: Maker, target: float = NEAR, tolerance: float = 1e-4, **peers: Maker) -> Case:
    return Case(name, {"acl": mine, **peers}, target, tolerance)


def along_an_axis() -> Iterator[Case]:
    for shape, axis in ((256, 1024), 1), ((2048, 128), 1), ((26214, 10), 1), ((8, 32768), 1), ((64, 4096), 0):
        x = random(*shape)
        for name, op, target in ("softmax", "Softmax", LEVEL), ("log_softmax", "LogSoftmax", NEAR):
            peers = {"torch": torch(name, x, axis), "onnxruntime": runtime(op, x, axis=axis)}
            yield case(
                f"{name} {shape} axis {axis}", ours(getattr(acl, name), x, axis), target, 1e-4, **peers
            )
    for shape in (256, 1024), (4096, 64), (16, 384), (128, 384), (197, 768):
        x, (weight, bias) = random(*shape), random(2, shape[1])
        yield case(
            f"layer_norm {shape}",
            ours(acl.layer_norm, x, weight, bias),
            LEVEL,
            torch=torch("layer_norm", x, shape[1:], weight, bias),
            onnxruntime=runtime("LayerNormalization", x, weight, bias),
        )
    x, weight = random(256, 1024), random(1024)
    half = x.astype(np.float16)
    yield case("softmax fp16", ours(acl.softmax, half), NEAR, 2e-3, torch=torch("softmax", half, -1))
    yield case(
        "layer_norm fp16", ours(acl.layer_norm, half), NEAR, 2e-3, torch=torch("layer_norm", half, (1024,))
    )
    yield case(
        "rms_norm",
        ours(acl.rms_norm, x, weight, eps=1e-5),
        torch=torch("rms_norm", x, (1024,), weight, 1e-5),
        onnxruntime=runtime("SimplifiedLayerNormalization", x, weight, epsilon=1e-5, axis=-1),
    )
    for axis in 1, 0:
        yield case(
            f"l2_normalize axis {axis}",
            ours(acl.l2_normalize, x, axis),
            torch=torch("normalize", x, dim=axis),
            onnxruntime=runtime("LpNormalization", x, axis=axis),
        )


def in_both_layouts(
    name: str, mine: Callable[..., Maker], on_torch: Callable[..., Maker], on_runtime: Maker | None
) -> Iterator[Case]:
    """onnxruntime has only NCHW."""
    peers = {"onnxruntime": on_runtime} if on_runtime else {}
    yield case(f"{name} NCHW", mine(layout="NCHW"), NEAR, 1e-4, torch=on_torch(), **peers)
    yield case(f"{name} NHWC", mine(layout="NHWC"), torch=on_torch(channels_last=True))


def by_channel() -> Iterator[Case]:
    x, (mean, root, weight, bias) = random(*IMAGES), random(4, 64)
    variance = root * root + 1
    yield from in_both_layouts(
        "batch_norm",
        partial(ours, acl.batch_norm, x, mean, variance, weight, bias),
        partial(torch, "batch_norm", x, mean, variance, weight, bias),
        runtime("BatchNormalization", x, weight, bias, mean, variance),
    )
    yield from in_both_layouts(
        "instance_norm",
        partial(ours, acl.instance_norm, x, weight, bias),
        partial(torch, "group_norm", x, 64, weight, bias),
        runtime("InstanceNormalization", x, weight, bias),
    )
    yield from in_both_layouts(
        "group_norm",
        partial(ours, acl.group_norm, x, 8, weight, bias),
        partial(torch, "group_norm", x, 8, weight, bias),
        runtime("GroupNormalization", x, weight, bias, num_groups=8),
    )
    yield from in_both_layouts(
        "local_response_norm",
        partial(ours, acl.local_response_norm, x, 5),
        partial(torch, "local_response_norm", x, 5),
        runtime("LRN", x, size=5),
    )


def unfused_attention(query: np.ndarray, key: np.ndarray, value: np.ndarray) -> Callable[[], Any]:
    """onnxruntime's products and softmax, with the scale and the transposition done beforehand."""
    from onnx import parser

    model = parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> '
        "attention (float[B,H,L,E] q, float[B,H,E,S] k, float[B,H,S,E] v) => (float[B,H,L,E] y) "
        "{ s = MatMul(q, k) p = Softmax(s) y = MatMul(p, v) }"
    )
    feeds = {"q": query * query.shape[-1] ** -0.5, "k": key.swapaxes(2, 3).copy(), "v": value}
    return partial(harness.onnxruntime_session(model.SerializeToString()).run, None, feeds)


def attention() -> Iterator[Case]:
    name = "scaled_dot_product_attention"
    for heads, queries, keys, depth in (
        (12, 16, 16, 32),
        (12, 128, 128, 32),
        (12, 197, 197, 64),
        (4, 1024, 1024, 64),
        (12, 1, 512, 64),
    ):
        q, (k, v) = random(1, heads, queries, depth), random(2, 1, heads, keys, depth)
        mine, label = (
            partial(ours, acl.scaled_dot_product_attention),
            f"attention {heads}x{queries}x{keys}x{depth}",
        )
        yield case(
            label, mine(q, k, v), torch=torch(name, q, k, v), onnxruntime=partial(unfused_attention, q, k, v)
        )
        if queries == 128:
            mask = (np.arange(keys) < 100)[None]
            yield case(f"{label} masked", mine(q, k, v, mask), torch=torch(name, q, k, v, mask))
        if queries == 1024:
            yield case(
                f"{label} causal", mine(q, k, v, is_causal=True), torch=torch(name, q, k, v, is_causal=True)
            )
    for left, right in (
        ((64, 64, 64), (64, 64, 64)),
        ((4, 1, 128, 32), (1, 4, 32, 128)),
        ((4096, 8, 8), (4096, 8, 8)),
    ):
        a, b = random(*left), random(*right, seed=1)
        yield case(
            f"matmul {left} {right}",
            ours(acl.matmul, a, b),
            numpy=ours(np.matmul, a, b),
            torch=torch("matmul", a, b),
            onnxruntime=runtime("MatMul", a, b, fixed=False),
        )


def layer(
    kind: Callable[..., Any], x: np.ndarray, weights: np.ndarray, *, layout: str, **options: Any
) -> Maker:
    stored = weights if layout == "NCHW" else np.moveaxis(weights, 1, -1)
    return lambda: partial(kind(stored, layout=layout, **options), x)


def torch_layer(
    name: str, x: np.ndarray, weights: np.ndarray, channels_last: bool = False, **options: Any
) -> Maker:
    stored = np.moveaxis(weights, 1, -1).copy() if channels_last else weights
    return torch(name, x, stored, channels_last=channels_last, **options)


def convolutions() -> Iterator[Case]:
    x, weights = random(*IMAGES), random(64, 64, 3, 3)
    yield from in_both_layouts(
        "conv2d 3x3",
        partial(layer, acl.ops.Conv2d, x, weights, padding=1),
        partial(torch_layer, "conv2d", x, weights, padding=1),
        runtime("Conv", x, weights, pads=[1] * 4),
    )
    for size, padding, outputs, groups in (
        (2, 0, 32, 1),
        (4, 1, 32, 1),
        (3, 1, 32, 1),
        (4, 1, 3, 1),
        (4, 1, 1, 64),
    ):
        weights, options = (
            random(64, outputs, size, size),
            {"stride": 2, "padding": padding, "groups": groups},
        )
        yield from in_both_layouts(
            f"conv_transpose2d {size}x{size} to {outputs}x{groups}",
            partial(layer, acl.ops.ConvTranspose2d, x, weights, **options),
            partial(torch_layer, "conv_transpose2d", x, weights, **options),
            runtime("ConvTranspose", x, weights, strides=[2, 2], pads=[padding] * 4, group=groups),
        )
    x, weights = random(1, 64, 4096), random(64, 64, 3)
    yield case(
        "conv1d NCL",
        ours(acl.conv1d, x, weights, padding=1, layout="NCL"),
        torch=torch("conv1d", x, weights, padding=1),
        onnxruntime=runtime("Conv", x, weights, pads=[1, 1]),
    )


def image_filters() -> Iterator[Case]:
    for channels, size in (1, 3), (1, 7), (3, 3), (3, 7):
        x, taps = random(512, 512 // channels, channels), random(size, size)
        weights = np.broadcast_to(taps[..., None], (channels, size, size, 1))

        def on_opencv(x: np.ndarray = x, taps: np.ndarray = taps) -> Callable[[], Any]:
            cv2 = harness.opencv()
            return partial(cv2.filter2D, x, -1, taps, borderType=cv2.BORDER_CONSTANT)

        mine = ours(acl.conv2d, x, weights.copy(), padding="same", groups=channels)
        yield case(f"conv2d {size}x{size} filter of {channels} channels", mine, opencv=on_opencv)


def windows() -> Iterator[Case]:
    x, line = random(*IMAGES), random(1, 64, 4096)
    for kind, op, extra in ("max", "MaxPool", {}), ("avg", "AveragePool", {"count_include_pad": 1}):
        for size, padding in (2, 0), (3, 1):
            yield from in_both_layouts(
                f"{kind}_pool2d {size}x{size}",
                partial(ours, getattr(acl, f"{kind}_pool2d"), x, size, stride=2, padding=padding),
                partial(torch, f"{kind}_pool2d", x, size, 2, padding),
                runtime(op, x, kernel_shape=[size] * 2, strides=[2, 2], pads=[padding] * 4, **extra),
            )
        yield case(
            f"{kind}_pool1d NCL",
            ours(getattr(acl, f"{kind}_pool1d"), line, 3, stride=2, layout="NCL"),
            torch=torch(f"{kind}_pool1d", line, 3, 2),
            onnxruntime=runtime(op, line, kernel_shape=[3], strides=[2]),
        )
        yield from in_both_layouts(
            f"global_{kind}_pool2d",
            partial(ours, getattr(acl, f"global_{kind}_pool2d"), x),
            partial(torch, f"adaptive_{kind}_pool2d", x, 1),
            runtime(f"Global{op}", x),
        )
    yield from in_both_layouts(
        "l2_pool2d",
        partial(ours, acl.l2_pool2d, x, 2),
        partial(torch, "lp_pool2d", x, 2, 2),
        runtime("LpPool", x, kernel_shape=[2, 2], strides=[2, 2]),
    )
    yield case(
        "l2_pool1d NCL",
        ours(acl.l2_pool1d, line, 2, layout="NCL"),
        torch=torch("lp_pool1d", line, 2, 2),
        onnxruntime=runtime("LpPool", line, kernel_shape=[2], strides=[2]),
    )
    for mode in "constant", "reflect":
        widths = (0, 0), (0, 0), (1, 1), (1, 1)
        yield case(
            f"pad {mode}",
            ours(acl.pad, x, widths, mode),
            numpy=ours(np.pad, x, widths, mode),
            torch=torch("pad", x, (1, 1, 1, 1), mode),
            onnxruntime=runtime("Pad", x, np.array(widths).T.ravel(), mode=mode),
        )
    for layout, axes in ("NHWC", (1, 2)), ("NCHW", (2, 3)):
        view = np.lib.stride_tricks.sliding_window_view(x, (3, 3), axes)
        patches = np.moveaxis(view, 3, -1) if layout == "NHWC" else np.moveaxis(view, 1, 3)
        yield case(f"im2col {layout}", ours(acl.im2col, x, 3, layout=layout), numpy=ours(patches.copy))


def cases() -> Iterator[Case]:
    for family in along_an_axis, by_channel, attention, convolutions, image_filters, windows:
        yield from family()


if __name__ == "__main__":
    harness.main(__file__)
