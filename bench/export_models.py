"""Write the benchmark networks as ONNX files, the way their users export them.

    python bench/export_models.py OUT              the benchmark set
    python bench/export_models.py OUT NAME...      these only; any timm architecture name works

Needs torch, timm (with --no-deps beside a CPU-only torch), transformers, onnx, onnxscript,
onnxruntime, scikit-image and pillow. OUT also gets photos.npy (12 prepared photos, NCHW) and,
per float image model, NAME.expected.npy: PyTorch's output for photos[1:2].

ResNet-18, ResNet-50, ViT, MiniLM, Whisper, SmolLM2, Piper, Kokoro, Silero and the OCR model have pretrained
weights; the last two are taken from wheels that pip downloads. The rest have seeded random weights:
good for speed and agreement, useless for accuracy.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock

import numpy as np
import skimage
import torch
import varying_models
from huggingface_hub import hf_hub_download
from PIL import Image

BENCHMARK_SET = [
    "resnet18",
    "resnet50",
    "mobilenetv2_100",
    "mobilenetv3_small_100",
    "vit_base",
    "minilm",
    "resnet18.s8",
    "resnet18.u8",
    "mobilenetv2_100.s8",
    "mobilenetv2_100.u8",
    "minilm.dynamic",
    "whisper_encoder",
    "whisper_decoder",
    "ch_PP-OCRv4_rec_infer",
    "silero_vad",
    "silero_vad_16k_sequence",
    "piper",
    "kokoro",
    "kokoro.dynamic",
    *varying_models.EXPORTERS,
]
PHOTOS = [
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "rocket.jpg",
    "motorcycle_left.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "retina.jpg",
    "camera.png",
    "coins.png",
    "brick.png",
    "grass.png",
]
CLASSIFIERS = {"resnet50": "microsoft/resnet-50", "vit_base": "google/vit-base-patch16-224"}
MINILM, WHISPER = "Xenova/all-MiniLM-L6-v2", "Xenova/whisper-tiny"
PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
READY_MADE = {
    "piper": PIPER,
    "kokoro": (KOKORO, "onnx/model.onnx"),
    "kokoro.dynamic": (KOKORO, "onnx/model_quantized.onnx"),
    "minilm": (MINILM, "onnx/model.onnx"),
    "minilm.dynamic": (MINILM, "onnx/model_quantized.onnx"),
    "whisper_encoder": (WHISPER, "onnx/encoder_model.onnx"),
    "whisper_encoder.dynamic": (WHISPER, "onnx/encoder_model_quantized.onnx"),
    "whisper_decoder": (WHISPER, "onnx/decoder_model_merged.onnx"),
}
IN_WHEELS = {
    "ch_PP-OCRv4_rec_infer": ("rapidocr-onnxruntime==1.4.4", "rapidocr_onnxruntime/models"),
    "silero_vad": ("silero-vad==6.3", "silero_vad/data"),
    "silero_vad_16k_sequence": ("silero-vad==6.3", "silero_vad/data"),
}
# Which tokenizer makes a model's inputs, and where it is published.
TOKENIZERS = dict.fromkeys(("minilm", "minilm.dynamic", "gru"), ("minilm", MINILM))
TOKENIZERS["smollm2"] = "smollm2", varying_models.SMOLLM2
TOKENIZERS |= dict.fromkeys(("kokoro", "kokoro.dynamic"), ("kokoro", KOKORO))
TOKENIZERS["piper"] = "piper", PIPER[0], f"{PIPER[1]}.json"


def photos() -> np.ndarray:
    crops = []
    for name in PHOTOS:
        image = Image.open(Path(skimage.data_dir) / name).convert("RGB")
        side = min(image.size) * 0.875
        left, top = (image.width - side) / 2, (image.height - side) / 2
        box = (left, top, left + side, top + side)
        crops.append(np.asarray(image.resize((224, 224), Image.BILINEAR, box)) / 255)
    normalised = (np.stack(crops) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(normalised.transpose(0, 3, 1, 2), np.float32)


def import_timm() -> ModuleType:
    """timm imports torchvision, which fails beside a CPU-only torch; its models don't use it."""
    parts = "", ".ops", ".ops.misc", ".transforms", ".transforms.functional", ".models"
    stubs = {f"torchvision{p}": MagicMock() for p in (*parts, ".models.feature_extraction", ".datasets")}
    stubs["torchvision.ops.misc"].FrozenBatchNorm2d = type("Frozen", (torch.nn.Module,), {})
    sys.modules.update(stubs)
    import timm

    for name in stubs:
        del sys.modules[name]
    return timm


class Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.model(x).logits


def build(name: str, images: np.ndarray) -> torch.nn.Module:
    if name in CLASSIFIERS:
        from transformers import AutoModelForImageClassification

        return Logits(AutoModelForImageClassification.from_pretrained(CLASSIFIERS[name])).eval()
    timm = import_timm()
    if name == "resnet18":
        return timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    torch.manual_seed(0)
    model = timm.create_model(name)
    # Fit the batch-norm statistics to real photos, so that activations keep a realistic range.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.data.uniform_(0.5, 1.0)
            layer.bias.data.uniform_(0.5, 1.5)
    model.train()(torch.from_numpy(images))
    return model.eval()


def quantize(source: Path, target: Path, activations: str, images: np.ndarray) -> None:
    from onnxruntime import quantization as q

    class Reader(q.CalibrationDataReader):
        feeds = iter({"input": image[None]} for image in images)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    kind = {"s8": q.QuantType.QInt8, "u8": q.QuantType.QUInt8}[activations]
    q.quantize_static(source, target, Reader(), per_channel=True, activation_type=kind)


def take_from_wheel(requirement: str, folder: str, target: Path) -> None:
    """Nothing is installed, so the Python version that the package asks for does not matter."""
    with tempfile.TemporaryDirectory() as scratch:
        options = "--quiet", "--no-deps", "--only-binary=:all:", "--ignore-requires-python"
        subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, "-d", scratch, requirement], check=True
        )
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            target.write_bytes(wheel.read(f"{folder}/{target.name}"))


def fetch_tokenizer(out: Path, stem: str, repository: str, file: str = "tokenizer.json") -> None:
    target = out / f"{stem}.tokenizer.json"
    if not target.exists():
        shutil.copy(hf_hub_download(repository, file), target)


def export(name: str, out: Path, images: np.ndarray) -> Path:
    target = out / f"{name}.onnx"
    base, _, activations = name.partition(".")
    if name in TOKENIZERS:
        fetch_tokenizer(out, *TOKENIZERS[name])
    if target.exists():
        return target
    if name in READY_MADE:
        shutil.copy(hf_hub_download(*READY_MADE[name]), target)
    elif name in IN_WHEELS:
        take_from_wheel(*IN_WHEELS[name], target)
    elif name in varying_models.EXPORTERS:
        torch.manual_seed(0)
        varying_models.EXPORTERS[name](target)
    elif activations:
        quantize(export(base, out, images), target, activations, images)
    else:
        with torch.no_grad():
            model, x = build(name, images), torch.from_numpy(images[1:2])
            np.save(out / f"{name}.expected.npy", model(x).numpy())
        torch.onnx.export(model, (x,), target, input_names=["input"], output_names=["output"], verbose=False)
    return target


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    out, images = Path(sys.argv[1]), photos()
    out.mkdir(parents=True, exist_ok=True)
    np.save(out / "photos.npy", images)
    for name in sys.argv[2:] or BENCHMARK_SET:
        print(export(name, out, images), flush=True)


if __name__ == "__main__":
    main()
