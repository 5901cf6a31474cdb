"""Networks in fp16 beside their fp32 forms, both on acl. Run bench/export_models.py first."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import Case
from networks import photo, tokens
from runtimes import RUNTIMES, Feeds, Run, models


def export_detector(target: Path) -> None:
    """Its layers, without the suppression."""
    from varying_models import Detector

    torch, frames = harness.torch(), harness.random(2, 3, 320, 320)
    detector = Detector()
    detector.fit(torch.from_numpy(frames))
    detector.forward = detector.predict  # type: ignore[method-assign, assignment]
    torch.onnx.export(detector, (torch.from_numpy(frames[:1]),), target, input_names=["input"], dynamo=False)


def in_fp16(file: str, feeds: Feeds) -> Run:
    source, target = models() / f"{file}.onnx", models() / f"{file}.fp16.onnx"
    if file == "yolo_layers" and not source.exists():
        export_detector(source)
    if not target.exists():
        import onnx
        from onnxruntime.transformers.float16 import convert_float_to_float16

        onnx.save(convert_float_to_float16(onnx.load(source)), target)
    halves = {name: x.astype(np.float16) if x.dtype.kind == "f" else x for name, x in feeds.items()}
    return RUNTIMES["acl"](target, halves)


def cases() -> Iterator[Case]:
    for name, file, feeds in (
        ("YOLO-like", "yolo_layers", {"input": harness.random(1, 3, 320, 320)}),
        ("ResNet-18", "resnet18", photo()),
        ("MobileNetV2", "mobilenetv2_100", photo()),
        ("MiniLM, 16 tokens", "minilm", tokens(1, 16)),
        ("MiniLM, 128 tokens", "minilm", tokens(1, 128)),
    ):
        single = partial(RUNTIMES["acl"], models() / f"{file}.onnx", feeds)
        yield Case(name, {"acl": partial(in_fp16, file, feeds), "acl fp32": single}, 0.97, 0.02)


if __name__ == "__main__":
    harness.main(__file__)
