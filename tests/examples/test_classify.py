import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_close

pytest.importorskip("huggingface_hub")
pytest.importorskip("safetensors")
skimage = pytest.importorskip("skimage")

SCRIPT = Path(__file__).parents[2] / "examples" / "classify.py"
CAT = Path(skimage.data_dir) / "chelsea.png"


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(SCRIPT))


def test_a_cat_is_a_cat(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(CAT)])
    example["main"]()
    lines = capsys.readouterr().out.splitlines()
    assert "cat" in lines[0]
    assert any(line.startswith("CpuConv2dKernel/") for line in lines)


def test_a_missing_photo_is_named(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), "absent.jpg"])
    with pytest.raises(SystemExit, match="2"):
        example["main"]()
    assert "cannot read absent.jpg" in capsys.readouterr().err


def test_logits_agree_with_pytorch(example):
    torch = pytest.importorskip("torch")
    functional, arrays = torch.nn.functional, example["pretrained_weights"]()
    w = {name: torch.tensor(array) for name, array in arrays.items()}

    def layer(x, conv, norm, stride):
        x = functional.conv2d(
            x, w[f"{conv}.weight"], stride=stride, padding=w[f"{conv}.weight"].shape[2] // 2
        )
        return functional.batch_norm(
            x, *(w[f"{norm}.{n}"] for n in ("running_mean", "running_var", "weight", "bias"))
        )

    images = example["prepare"](CAT)
    x = functional.max_pool2d(
        layer(torch.tensor(images).permute(0, 3, 1, 2), "conv1", "bn1", 2).relu(), 3, 2, 1
    )
    for stage, index in np.ndindex(4, 2):
        name, stride = f"layer{stage + 1}.{index}", 2 if stage and not index else 1
        y = layer(layer(x, f"{name}.conv1", f"{name}.bn1", stride).relu(), f"{name}.conv2", f"{name}.bn2", 1)
        x = (y + (x if stride == 1 else layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2))).relu()
    expected = functional.linear(x.mean((2, 3)), w["fc.weight"], w["fc.bias"])
    assert_close(example["ResNet18"](arrays)(images), expected.numpy(), 1e-4)
