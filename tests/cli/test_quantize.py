"""`acl quantize`, with onnxruntime as the judge of what it writes."""

import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
Image = pytest.importorskip("PIL.Image")
from support.onnx_text import model  # noqa: E402

from acl.cli.quantize import report  # noqa: E402

CONVOLUTIONS = """(float[1, 3, 8, 8] x) => (float[1, 10] y) {
    first = Conv<pads=[1, 1, 1, 1]>(x, w1) a = Relu(first) second = Conv(a, w2) b = Add(a, second)
    m = GlobalAveragePool(b) f = Flatten(m) head = Gemm<transB=1>(f, w3, bias) y = Softmax(head) }"""
TEXT = """(int64[1, n] ids, float[1, n, 1] mask) => (float[1, n, 64] y) {
    rows = Gather(table, ids) first = MatMul(rows, w1) a = Mul(first, mask) y = MatMul(a, w2) }"""
SHAPES = {
    CONVOLUTIONS: {"w1": (16, 3, 3, 3), "w2": (16, 16, 1, 1), "w3": (10, 16), "bias": (10,)},
    TEXT: {"table": (4096, 64), "w1": (64, 64), "w2": (64, 64)},
}


def save(text, name="float.onnx", opset=17, change=lambda weights: None, **saving):
    rng, proto = np.random.default_rng(0), model(text, opset=opset)
    weights = {key: rng.standard_normal(shape, np.float32) / 4 for key, shape in SHAPES[text].items()}
    change(weights)
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(w, key) for key, w in weights.items())
    onnx.save(proto, name, **saving)


def sentence(seed):
    rng = np.random.default_rng(seed)
    return {"ids": rng.integers(0, 4096, (1, 20 + seed)), "mask": np.ones((1, 20 + seed, 1), np.float32)}


@pytest.fixture(autouse=True)
def data(command_line):
    rng = np.random.default_rng(1)
    for folder in "photos/cats", "arrays", "texts":
        os.makedirs(folder)
    for index in range(10):
        Image.fromarray(rng.integers(0, 256, (8, 8, 3), np.uint8)).save(f"photos/cats/{index}.png")
        np.save(f"arrays/{index}.npy", rng.standard_normal((1, 3, 8, 8), np.float32))
        np.savez(f"texts/{index}.npz", **sentence(index))
    save(CONVOLUTIONS, save_as_external_data=True, location="float.data")


def results(feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return [onnxruntime.InferenceSession(f"{m}.onnx", options).run(None, feeds)[0] for m in ("float", "out")]


def error_of(exact, rounded):
    return np.linalg.norm(exact - rounded) / np.linalg.norm(exact)


def operators():
    return [node.op_type for node in onnx.load("out.onnx").graph.node]


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(("folder", "opset"), [("photos", 17), ("arrays", 9)])
def test_static(command_line, folder, opset):
    Path(folder, "notes.txt").write_text("no image")
    save(CONVOLUTIONS, "old.onnx", opset)
    before = everything()
    printed = command_line(f"quantize -o out.onnx {'old' if opset < 13 else 'float'}.onnx {folder}")
    assert everything().items() - before.items() == {(Path("out.onnx"), Path("out.onnx").read_bytes())}
    assert "notes.txt" in printed.err and "2 inputs, held out from the 8" in printed.out
    assert re.search(r"^in float +1 Softmax: y$", printed.out, re.M)
    assert 0 < error_of(*results({"x": np.load("arrays/0.npy")})) < 0.05


@pytest.mark.parametrize(
    ("method", "operator", "bound"),
    [("static", "QuantizeLinear", 0.05), ("dynamic", "MatMulInteger", 0.03), ("4bit", "MatMulNBits", 0.2)],
)
def test_several_inputs(command_line, method, operator, bound):
    save(TEXT, opset=12)
    printed = command_line(f"quantize float.onnx texts -o out.onnx --method {method}").out
    error = error_of(*results(sentence(50)))
    assert operators().count(operator) == 2 and error < bound
    assert float(re.search(r"y: (\S+)%", printed)[1]) / 100 == pytest.approx(error, rel=0.4)
    assert os.path.getsize("out.onnx") < os.path.getsize("float.onnx") / 3.5


@pytest.mark.parametrize("method", ["dynamic", "4bit"])
def test_without_data_the_convolutions_are_named(command_line, method):
    printed = command_line(f"quantize float.onnx -o out.onnx --method {method}").out
    assert "not measured" in printed and "2 Conv: first, second" in printed and "Gemm" not in operators()


def test_the_layer_that_loses_most_is_named_and_can_be_kept(command_line):
    def hide_an_outlier(weights):
        weights["w1"][:, 0] *= 300
        weights["w2"][0] = 0

    save(TEXT, change=hide_an_outlier)
    printed = command_line("quantize float.onnx texts -o out.onnx --method dynamic").out
    assert re.search(r"^lose most .* MatMul y$", printed, re.M) and "the error is large" in printed
    printed = command_line("quantize float.onnx texts -o out.onnx --method dynamic --keep-float y").out
    assert "MatMul: y" in printed and error_of(*results(sentence(50))) < 0.03


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("float.onnx arrays -o float.onnx", "overwrite float.onnx"),
        ("float.onnx arrays -o float.data", "overwrite"),
        ("float.onnx arrays -o link.onnx", "overwrite float.onnx"),
        ("float.onnx arrays -o arrays/0.npy", "overwrite"),
        ("float.onnx arrays -o gone/out.onnx", "no folder"),
        ("float.onnx arrays -o pipe", "not an ordinary file"),
        ("float.onnx gone -o out.onnx", "gone"),
        ("float.onnx -o out.onnx", "too few inputs"),
        ("float.onnx arrays/0.npy nan.npy -o out.onnx", "too few inputs: DATA has 1"),
        ("float.onnx texts -o out.onnx --method dynamic", "none of the files"),
        ("float.onnx arrays -o out.onnx --keep-float third", "no node 'third'"),
        ("model.tflite arrays -o out.onnx", "TFLite"),
        ("plain.onnx arrays -o out.onnx", "no layer"),
    ],
)
def test_a_refusal_changes_nothing(command_line, line, message):
    os.link("float.onnx", "link.onnx")
    os.mkfifo("pipe")
    np.save("nan.npy", np.full((1, 3, 8, 8), np.nan, np.float32))
    Path("model.tflite").write_bytes(b"\0\0\0\0TFL3")
    onnx.save(model("(float[1, 3, 8, 8] x) => (float[1, 3, 8, 8] y) { y = Relu(x) }"), "plain.onnx")
    before = everything()
    assert message in command_line(f"quantize {line}", 1).err.splitlines()[-1]
    assert everything() == before


def test_a_quantized_model_is_refused(command_line):
    command_line("quantize float.onnx arrays -o out.onnx")
    assert "already quantized" in command_line("quantize out.onnx arrays -o again.onnx", 1).err


def test_an_interruption_keeps_the_old_file(command_line, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(report, "speed", interrupt)
    Path("out.onnx").write_text("old")
    before = everything()
    command_line("quantize float.onnx arrays -o out.onnx", 130)
    assert everything() == before


def test_a_kill_leaves_nothing(command_line, monkeypatch):
    monkeypatch.setattr(report, "speed", lambda *_: signal.raise_signal(signal.SIGTERM))
    before = everything()
    with pytest.raises(SystemExit):
        command_line("quantize float.onnx arrays -o out.onnx")
    assert everything() == before


def test_a_large_result_has_its_weights_beside_it(command_line, monkeypatch):
    monkeypatch.setattr("acl.cli.quantize.command._MOST_BYTES_IN_ONE_FILE", 0)
    save(TEXT)
    command_line("quantize float.onnx -o out.onnx --method dynamic")
    assert os.path.exists("out.onnx.data") and error_of(*results(sentence(50))) < 0.03


def test_the_extra_is_named(command_line, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "acl.cli.quantize.command", raising=False)
    monkeypatch.delattr("acl.cli.quantize.command", raising=False)
    assert "acl-kernels[quantize]" in command_line("quantize float.onnx -o out.onnx", 1).err
