"""PyTorch models whose sizes vary from run to run, for bench/export_models.py."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import samples
import torch
from torch import Tensor, nn

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
_VOCABULARY = 30522  # MiniLM's, whose tokenizer the text models share.


class WithCache(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor, positions: Tensor, past: list[Tensor]) -> tuple[Tensor, ...]:
        from transformers import DynamicCache

        cache = DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.model(input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        layers = result.past_key_values.layers
        return result.logits, *(tensor for layer in layers for tensor in (layer.keys, layer.values))


def export_decoder(target: Path, checkpoint: str = SMOLLM2) -> None:
    """A causal language model with a cache, in standard operators only."""
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32, attn_implementation="sdpa")
    config, any_size = model.config, torch.export.Dim.DYNAMIC
    names = [f"{layer}.{kind}" for layer in range(config.num_hidden_layers) for kind in ("key", "value")]
    shape = 1, config.num_key_value_heads, 5, config.hidden_size // config.num_attention_heads
    ids, mask = torch.ones(1, 3, dtype=torch.long), torch.ones(1, 8, dtype=torch.long)
    torch.onnx.export(
        WithCache(model).eval(),
        (ids, mask, torch.arange(5, 8)[None], [torch.zeros(shape) for _ in names]),
        target,
        input_names=["input_ids", "attention_mask", "position_ids", *(f"past_key_values.{n}" for n in names)],
        output_names=["logits", *(f"present.{name}" for name in names)],
        dynamic_shapes=({1: any_size}, {1: any_size}, {1: any_size}, [{2: any_size}] * len(names)),
        opset_version=18,
    )


class GruTagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(_VOCABULARY, 128)
        self.gru = nn.GRU(128, 256, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(512, 17)

    def forward(self, ids: Tensor) -> Tensor:
        return self.head(self.gru(self.embedding(ids))[0])


class TinyEncoder(nn.Module):
    """One transformer layer, small enough to run on 10,000 shapes."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.projection, self.norm = (
            nn.Embedding(100, 32),
            nn.Linear(32, 96),
            nn.LayerNorm(32),
        )
        self.feed_forward = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 32))

    def forward(self, ids: Tensor) -> Tensor:
        x = self.embedding(ids)
        heads = self.projection(x).reshape(*ids.shape, 6, 16).transpose(1, 2).split(2, 1)
        x = self.norm(x + nn.functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))
        return (x + self.feed_forward(x)).mean(1)


class _Suppress(torch.autograd.Function):
    """Exports as NonMaxSuppression. Tracing needs only a result of the right rank and type."""

    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        return torch.zeros(2, 3, dtype=torch.long)

    @staticmethod
    def symbolic(graph: Any, *inputs: Any) -> Any:
        return graph.op("NonMaxSuppression", *inputs, center_point_box_i=1)


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=1.0), nn.SiLU())


class Detector(nn.Module):
    """In YOLO's manner: two anchors at strides 8, 16 and 32, so 4,200 boxes on a frame of 320 x 320."""

    CLASSES, ANCHORS = 8, 2

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_block(3, 16, 2), _block(16, 32, 2), _block(32, 32))
        self.stages = nn.ModuleList(
            nn.Sequential(_block(c, 2 * c, 2), _block(2 * c, 2 * c)) for c in (32, 64, 128)
        )
        self.heads = nn.ModuleList(nn.Conv2d(c, self.ANCHORS * (4 + self.CLASSES), 1) for c in (64, 128, 256))
        cells = [
            ((x + 0.5) * stride, (y + 0.5) * stride, (3 + 2 * anchor) * stride, (5 - 2 * anchor) * stride)
            for stride in (8, 16, 32)
            for anchor in range(self.ANCHORS)
            for y in range(320 // stride)
            for x in range(320 // stride)
        ]
        self.centres, self.sizes = torch.tensor(cells).split(2, 1)
        self.bias = 0.0

    def predict(self, image: Tensor) -> Tensor:
        x, levels = self.stem(image), []
        for stage, head in zip(self.stages, self.heads, strict=True):
            x = stage(x)
            levels.append(head(x).reshape(x.shape[0], 4 + self.CLASSES, -1))
        return torch.cat(levels, 2)

    def fit(self, frames: Tensor) -> None:
        """Keeps activations in a realistic range, and lets a few hundred of a frame's scores be high."""
        self.train().predict(frames)
        self.bias = -1 - float(self.eval().predict(frames)[:, 4:].quantile(0.995))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        raw = self.predict(image)
        offsets, scores = raw[:, :4].transpose(1, 2).sigmoid(), (raw[:, 4:] + self.bias).sigmoid()
        centres = self.centres + (offsets[..., :2] - 0.5) * self.sizes
        boxes = torch.cat([centres, (2 * offsets[..., 2:]) ** 2 * self.sizes], 2)
        kept = _Suppress.apply(boxes, scores, torch.tensor([100]), torch.tensor([0.45]), torch.tensor([0.25]))
        labels, places = kept[:, 1], kept[:, 2]
        confidence = scores.flatten()[labels * len(self.centres) + places]
        sure = (confidence > 0.3).nonzero()[:, 0]
        return boxes[0][places[sure]], confidence[sure], labels[sure]


def _trace(model: nn.Module, example: Tensor, target: Path, axes: dict[str, dict[int, str]]) -> None:
    """`axes` names the input and then the outputs. The tracing exporter keeps a GRU as one node."""
    first, *outputs = axes
    options = {"input_names": [first], "output_names": outputs, "dynamic_axes": axes, "opset_version": 17}
    torch.onnx.export(model.eval(), (example,), target, dynamo=False, **options)


def export_gru(target: Path) -> None:
    axes = {"input_ids": {1: "length"}, "logits": {1: "length"}}
    _trace(GruTagger(), torch.ones(1, 9, dtype=torch.long), target, axes)


def export_tiny_encoder(target: Path) -> None:
    axes = {"input_ids": {0: "batch", 1: "length"}, "embedding": {0: "batch"}}
    _trace(TinyEncoder(), torch.ones(2, 9, dtype=torch.long), target, axes)


def export_detector(target: Path) -> None:
    model, frames = Detector(), torch.from_numpy(samples.scenes(8, seed=1))
    with torch.no_grad():
        model.fit(frames)
    axes = {"image": {}} | {name: {0: "count"} for name in ("boxes", "scores", "labels")}
    _trace(model, frames[:1], target, axes)


EXPORTERS: dict[str, Callable[[Path], None]] = {
    "smollm2": export_decoder,
    "gru": export_gru,
    "tiny_encoder": export_tiny_encoder,
    "detector": export_detector,
}
