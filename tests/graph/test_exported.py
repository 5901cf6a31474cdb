"""Small models of several kinds as the TorchScript exporter writes them, against PyTorch itself."""

import io

import pytest

pytest.importorskip("onnx")
torch = pytest.importorskip("torch")
from support.onnx_text import assert_agrees, kernels  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional as F  # noqa: E402

import acl  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")


def block(inputs, outputs, activation=nn.ReLU, **options):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, **options), nn.BatchNorm2d(outputs), activation()
    )


class Segmenter(nn.Module):
    def __init__(self):
        super().__init__()
        self.top, self.down = block(3, 8, nn.PReLU), block(8, 16, nn.Hardswish, stride=2)
        self.up, self.norm = nn.ConvTranspose2d(16, 8, 2, 2), nn.GroupNorm(2, 8)
        self.context, self.head = nn.Conv2d(16, 8, 1), nn.Conv2d(32, 5, 3, dilation=2)

    def forward(self, x):
        top = self.top(x)
        low = self.down(top)
        up = self.norm(self.up(low)) + self.context(F.adaptive_avg_pool2d(low, 1))
        wide = F.interpolate(low, size=top.shape[2:], mode="bilinear")
        logits = self.head(F.pad(torch.cat([top, up, wide], 1), [2] * 4, mode="reflect"))
        return logits.softmax(1), logits.argmax(1)


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.mix = block(12, 16, nn.SiLU), block(8, 8, nn.LeakyReLU, groups=8)
        self.head = nn.Conv2d(32, 3 * 7, 1)

    def forward(self, x):
        x = self.stem(torch.cat([x[..., i::2, j::2] for i in (0, 1) for j in (0, 1)], 1))
        kept, mixed = x.chunk(2, 1)
        n, _, h, w = x.shape
        x = torch.cat([kept, self.mix(mixed)], 1).view(n, 2, 8, h, w).transpose(1, 2).reshape(n, 16, h, w)
        x = torch.cat([x, F.interpolate(F.max_pool2d(x, 3, 2, 1), scale_factor=2.0)], 1)
        cells = self.head(x).view(n, 3, 7, h, w).permute(0, 1, 3, 4, 2).sigmoid()
        grid = torch.stack(torch.meshgrid(torch.arange(h), torch.arange(w), indexing="ij"), -1)
        cells[..., :2] = cells[..., :2] * 2 + grid
        rows = cells.reshape(-1, 7)
        scores, best = rows[:, 4].topk(5)
        return rows[rows[:, 5] > 0.5], scores, rows[best]


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches, self.norm = nn.Conv2d(3, 16, 4, 4), nn.LayerNorm(16)
        self.q, self.k, self.v, self.out = (nn.Linear(16, 16) for _ in range(4))
        self.register_buffer("causal", torch.ones(64, 64).triu(1).bool())

    def forward(self, x):
        x = self.norm(self.patches(x).flatten(2).transpose(1, 2))
        n, length, _ = x.shape
        q, k, v = (layer(x).view(n, length, 2, 8).transpose(1, 2) for layer in (self.q, self.k, self.v))
        scores = (q @ k.transpose(-1, -2) / 8**0.5).masked_fill(self.causal[:length, :length], -torch.inf)
        y = x + self.out((scores.softmax(-1) @ v).transpose(1, 2).reshape(n, length, 16))
        return F.gelu(y), F.normalize(F.gelu(y, approximate="tanh").mean(1))


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.features, self.along = block(3, 8, nn.ELU), nn.Conv1d(8, 8, 3)
        self.lstm = nn.LSTM(8, 6, 2, bidirectional=True)

    def forward(self, x):
        columns = self.along(F.instance_norm(self.features(x)).amax(2)).permute(2, 0, 1)
        return (self.lstm(columns)[0].log_softmax(-1),)


def exported(kind, opset):
    torch.manual_seed(0)
    module, file = kind(), io.BytesIO()
    module(torch.randn(4, 3, 16, 16))  # Gives the batch norms statistics.
    module.eval()
    axes = {"x": {0: "batch", 2: "height", 3: "width"}}
    example = (torch.randn(1, 3, 16, 16),)
    torch.onnx.export(
        module, example, file, input_names=["x"], dynamic_axes=axes, opset_version=opset, dynamo=False
    )
    return module, acl.load(file.getvalue())


@pytest.mark.parametrize("opset", [11, 14, 17, 20])
@pytest.mark.parametrize("kind", [Segmenter, Detector, Transformer, Reader])
def test_any_batch_and_image_size(kind, opset):
    module, network = exported(kind, opset)
    for shape in (1, 3, 16, 16), (3, 3, 24, 12):
        x = torch.randn(shape)
        with torch.no_grad():
            assert_agrees(network.run({"x": x}), module(x))
    if kind is Transformer:
        assert {"CpuAttentionKernel", "CpuNormalizationKernel"} <= set(kernels(network, {"x": x}))
