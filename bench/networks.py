"""Whole networks beside onnxruntime, OpenVINO and ncnn. Run bench/export_models.py first."""

import runpy
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
import numpy as np
import runtimes
from harness import Case
from runtimes import Feeds, Run, models

import acl

CONVOLUTIONAL = {
    "ResNet-18": ("resnet18", 1.3),
    "ResNet-50": ("resnet50", 1.3),
    "MobileNetV2": ("mobilenetv2_100", 1.3),
    "MobileNetV3-small": ("mobilenetv3_small_100", 1.15),
}
RELATIVES = ("efficientnet_b0", "regnety_008", "convnext_tiny", "densenet121", "deit_tiny_patch16_224")
OTHER_SHAPES = ((1, 3, 160, 160), (1, 3, 288, 384), (8, 3, 224, 224))
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
# Signed and unsigned files, as measured beside the peers' fastest modes, which are inexact.
QUANTIZED = ("resnet18.u8", "resnet18.s8", "mobilenetv2_100.u8", "mobilenetv2_100.s8")


def photo() -> Feeds:
    return {"input": np.load(models() / "photos.npy")[1:2]}


def tokens(batch: int, length: int) -> Feeds:
    ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
    mask = np.arange(length) < length - np.arange(batch)[:, None] * length // (2 * batch)
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}


def contest(name: str, file: str, feeds: Feeds, peers: str, target: float, tolerance: float = 1e-4) -> Case:
    model = models() / f"{file}.onnx"
    contestants = {key: partial(runtimes.RUNTIMES[key], model, feeds) for key in ("acl", *peers.split())}
    return Case(name, contestants, target, tolerance)


def with_any_shape(file: str) -> str:
    """A copy of a convolutional classifier that takes any batch and image size."""
    path = models() / f"{file}.any.onnx"
    if not path.exists():
        import onnx

        model = onnx.load(models() / f"{file}.onnx")
        for axis, name in (0, "batch"), (2, "height"), (3, "width"):
            model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
        model.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "batch"
        del model.graph.value_info[:]
        for node in (node for node in model.graph.node if node.op_type == "Reshape"):
            node.CopyFrom(onnx.helper.make_node("Flatten", node.input[:1], node.output))
        onnx.save(model, path)
    return path.stem


def pipeline_on_acl(model: Path, frame: np.ndarray) -> Run:
    network = acl.load(model)
    return lambda: acl.top_k(
        network(acl.normalize(acl.resize(frame, (224, 224)), MEAN, STD, layout="NCHW")), 5
    )[0]


def pipeline_on_peers(model: Path, frame: np.ndarray) -> Run:
    cv2, session = harness.opencv(), harness.onnxruntime_session(model)
    scale, shift = (1 / (255 * STD))[:, None, None], (MEAN / STD)[:, None, None]

    def run() -> np.ndarray:
        planes = cv2.resize(frame[0], (224, 224)).transpose(2, 0, 1).astype(np.float32, order="C")
        planes *= scale
        planes -= shift
        logits = session.run(None, {"input": planes[None]})[0][0]
        best = np.argpartition(logits, -5)[-5:]
        return logits[best[np.argsort(-logits[best])]]

    return run


def example_on_acl(images: np.ndarray) -> Run:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "classify.py"))
    return partial(example["ResNet18"](example["pretrained_weights"]()), images.transpose(0, 2, 3, 1).copy())


def whisper_encoder() -> Iterator[Case]:
    """The published file also returns its attention maps."""
    feeds, peers = {"input_features": harness.random(1, 80, 3000)}, "onnxruntime openvino"
    yield contest("Whisper's encoder, with maps", "whisper_encoder", feeds, peers, 1.15, 1e-3)
    whole, part = (models() / f"whisper_encoder{suffix}.onnx" for suffix in ("", ".hidden"))
    if whole.exists() and not part.exists():
        import onnx

        model = onnx.load(whole)
        del model.graph.output[1:]
        onnx.save(model, part)
    yield contest("Whisper's encoder, hidden state", part.stem, feeds, peers, 1.15, 1e-3)


def cases() -> Iterator[Case]:
    image = photo()
    for name, (file, target) in CONVOLUTIONAL.items():
        yield contest(name, file, image, "onnxruntime openvino ncnn", target)
    for length in 16, 128:
        yield contest(f"MiniLM, {length} tokens", "minilm", tokens(1, length), "onnxruntime openvino", 1.05)
    yield from whisper_encoder()
    yield contest("ViT-base", "vit_base", image, "onnxruntime openvino", 1.05)
    for file in QUANTIZED:
        yield contest(f"int8: {file}", file, image, "onnxruntime openvino", runtimes.int8_target(), 0.25)
    frame = np.random.default_rng(0).integers(0, 256, (1, 135, 240, 3), np.uint8).repeat(8, 1).repeat(8, 2)
    model = models() / "mobilenetv2_100.onnx"
    pipelines = {
        "acl": partial(pipeline_on_acl, model, frame),
        "onnxruntime": partial(pipeline_on_peers, model, frame),
    }
    # The two resizes may differ by one level.
    yield Case("1080p frame to top five", pipelines, 1.25, 0.02)
    peer = partial(runtimes.on_onnxruntime, models() / "resnet18.onnx", image)
    yield Case(
        "other: examples/classify.py",
        {"acl": partial(example_on_acl, image["input"]), "onnxruntime": peer},
        0.8,
    )
    for file in RELATIVES:
        yield contest(f"other: {file}", file, image, "onnxruntime", 1.0)
    for file in "resnet18", "mobilenetv2_100":
        for shape in OTHER_SHAPES:
            name = f"other: {file}, {'x'.join(map(str, shape))}"
            yield contest(name, with_any_shape(file), {"input": harness.random(*shape)}, "onnxruntime", 1.0)
    for batch, length in (8, 32), (4, 200):
        yield contest(
            f"other: MiniLM, {batch}x{length} padded", "minilm", tokens(batch, length), "onnxruntime", 1.0
        )


if __name__ == "__main__":
    harness.main(__file__)
