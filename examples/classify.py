"""Classify a photo with a pretrained ResNet-18 built from `acl.ops`.

pip install "acl-kernels[examples]"
python examples/classify.py PHOTO
"""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors.numpy import load_file

import acl

Floats = NDArray[np.float32]
Weights = Mapping[str, Floats]

SIDE, CROP_SHARE = 224, 0.95
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCH_NORM_EPSILON = 1e-5


def convolution(
    weights: Weights, conv: str, norm: str, stride: int, activation: str | None
) -> acl.ops.Conv2d:
    """A convolution with the batch norm after it folded in."""
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + BATCH_NORM_EPSILON)
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    filters = weights[f"{conv}.weight"].transpose(0, 2, 3, 1) * scale[:, None, None, None]
    return acl.ops.Conv2d(filters, bias, stride=stride, padding=filters.shape[1] // 2, activation=activation)


class Block:
    def __init__(self, weights: Weights, name: str) -> None:
        shrinks = f"{name}.downsample.0.weight" in weights
        self.first = convolution(weights, f"{name}.conv1", f"{name}.bn1", 2 if shrinks else 1, "relu")
        self.second = convolution(weights, f"{name}.conv2", f"{name}.bn2", 1, None)
        self.shortcut = (
            convolution(weights, f"{name}.downsample.0", f"{name}.downsample.1", 2, None) if shrinks else None
        )

    def __call__(self, x: Floats) -> Floats:
        y = self.second(self.first(x))
        acl.add(y, x if self.shortcut is None else self.shortcut(x), out=y)
        return acl.relu(y, out=y)


class ResNet18:
    def __init__(self, weights: Weights) -> None:
        self.stem = convolution(weights, "conv1", "bn1", 2, "relu")
        self.blocks = [Block(weights, f"layer{stage}.{index}") for stage in (1, 2, 3, 4) for index in (0, 1)]
        self.head = acl.ops.Linear(weights["fc.weight"], weights["fc.bias"])

    def __call__(self, images: Floats) -> Floats:
        """The logits of a batch of normalised NHWC images."""
        x = acl.max_pool2d(self.stem(images), 3, stride=2, padding=1)
        for block in self.blocks:
            x = block(x)
        return self.head(acl.global_avg_pool2d(x)[:, 0, 0])


def pretrained_weights() -> Weights:
    return load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))


def label_names() -> dict[str, str]:
    config = Path(hf_hub_download("microsoft/resnet-50", "config.json"))
    return json.loads(config.read_text(encoding="utf-8"))["id2label"]


def prepare(photo: Path) -> Floats:
    """The middle of the photo, upright, as a normalised batch of one."""
    with Image.open(photo) as image:
        pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    side = max(1, round(min(pixels.shape[:2]) * CROP_SHARE))
    top, left = ((size - side) // 2 for size in pixels.shape[:2])
    square = pixels[None, top : top + side, left : left + side]
    small = acl.resize(square, (SIDE, SIDE), method="bicubic", antialias=True)
    return acl.normalize(small, MEAN, STD)


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Print a photo's five likeliest labels, and the kernel profile."
    )
    parser.add_argument("photo", type=Path)
    photo = parser.parse_args().photo
    try:
        images = prepare(photo)
    except OSError as error:
        parser.error(f"cannot read {photo}: {error}")
    network, labels = ResNet18(pretrained_weights()), label_names()
    network(images)  # The first run configures the kernels.
    with acl.profile() as profile:
        logits = network(images)
    for probability, label in zip(*acl.top_k(acl.softmax(logits[0]), 5), strict=True):
        print(f"{probability:6.1%}  {labels[str(label)]}")
    print(f"\n{profile}")


if __name__ == "__main__":
    main()
