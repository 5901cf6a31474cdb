"""`acl run`, `acl info` and `acl bench` on models."""

import json
import re
import sys
from functools import partial

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
Image = pytest.importorskip("PIL.Image")
from support import decoders  # noqa: E402
from support.onnx_text import model  # noqa: E402

import acl  # noqa: E402
from acl.cli import model_profile  # noqa: E402

MODELS = {
    "echo.onnx": "(float[1, 3, h, w] x) => (y) { y = Identity(x) }",
    "last.onnx": "(uint8[1, 2, 2, 3] x) => (y) { y = Identity(x) }",
    "colours.onnx": "(float[n, 3, 8, 8] x) => (y) { m = GlobalAveragePool(x) y = Flatten(m) }",
    "pair.onnx": "(float[2] a, float[2] b) => (file, sum) { file = Sub(a, b) sum = Add(a, b) }",
    "counted.onnx": "(float[1, n] x) => (y) { a = NonZero(x) y = Neg(a) }",
    "stepped.onnx": """(float[n] x) => (y) { a = NonZero(x) s = Shape<start=1>(a)
        zero = Constant<value_ints=[0]>() y = Slice(x, zero, s, zero, s) }""",
    "filled.onnx": """(float[n] x) => (y) { v = ReduceMax<keepdims=0>(x) s = Shape(x) p = Concat<axis=0>(s, s)
        y = Pad(x, p, v) }""",
    "folded.onnx": "(float[n] x) => (y) { s = Constant<value_ints=[2, 3]>() y = Reshape(x, s) }",
    "picky.onnx": "(float[6] x, int64[2] s) => (y) { y = Reshape(x, s) }",
}
LAYERS = f"""(float[n, 32, 28, 28] x) => (y) {{ {"long_" * 30} = Conv<pads=[1, 1, 1, 1]>(x, w)
    r = Relu({"long_" * 30}) m = GlobalAveragePool(r) f = Flatten(m) y = MatMul(f, head) }}"""
RED = np.full((6, 9, 3), (255, 0, 0), np.uint8)


@pytest.fixture
def acl_command(command_line):
    """Runs a command line in a folder of small files, and returns what it printed."""
    for name, text in MODELS.items():
        onnx.save(model(text), name)
    onnx.save(
        model(LAYERS, w=np.ones((32, 32, 3, 3), np.float32), head=np.ones((32, 5), np.float32)), "layers.onnx"
    )
    Image.fromarray(RED).save("red.png")
    np.save("a.npy", np.float32([5, 7]))
    np.save("b.npy", np.float32([1, 2]))

    def run(line, status=0):
        printed = command_line(line, status)
        return printed.err if status else printed.out

    return run


def seen(acl_command, image, name="in.png", options="--normalize none", **saving):
    image.save(name, **saving)
    acl_command(f"run echo.onnx {name} {options} -o out.npy")
    return np.load("out.npy")[0].transpose(1, 2, 0)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "CMYK"])
def test_colour_modes(acl_command, mode):
    np.testing.assert_allclose(
        seen(acl_command, Image.fromarray(RED).convert(mode), "in.tif"), RED, atol=1e-3
    )


@pytest.mark.parametrize("pixel", [np.uint8(100), np.uint16(100 * 257)])
def test_grey(acl_command, pixel):
    np.testing.assert_allclose(seen(acl_command, Image.fromarray(np.full((2, 2), pixel))), 100, atol=1e-3)


@pytest.mark.parametrize(("highest", "pixel"), [(65535, 100 * 257), (1023, 402)])
def test_a_deep_pgm(acl_command, tmp_path, highest, pixel):
    (tmp_path / "in.pgm").write_bytes(b"P5 2 2 %d\n" % highest + np.full(4, pixel, ">u2").tobytes())
    acl_command("run echo.onnx in.pgm --normalize none -o out.npy")
    np.testing.assert_allclose(np.load("out.npy"), 100, atol=1e-3)


def test_ten_bits_in_sixteen(acl_command):
    image = Image.fromarray(np.full((2, 2), 400, np.uint16))
    np.testing.assert_allclose(seen(acl_command, image, options="--normalize none --bits 10"), 100, atol=1e-3)
    assert "none above 400" in acl_command("run echo.onnx in.png", 1)
    assert "too much for --bits 8" in acl_command("run echo.onnx in.png --bits 8", 1)


def test_ten_bits_of_colour_are_pointed_out(acl_command, command_line, tmp_path):
    (tmp_path / "in.ppm").write_bytes(b"P6 2 2 65535\n" + np.full(12, 1000, ">u2").tobytes())
    assert "nearly black" in command_line("run echo.onnx in.ppm").err


@pytest.mark.parametrize(
    "line",
    [
        "run colours.onnx --top 1 red.png",
        "run --top 1 colours.onnx red.png",
        "--top 1 run colours.onnx red.png",
    ],
)
def test_options_stand_anywhere(acl_command, line):
    assert acl_command(line) == acl_command("run colours.onnx red.png --top 1")


def test_a_folder_is_a_batch(acl_command, command_line, tmp_path, monkeypatch):
    (tmp_path / "all/more").mkdir(parents=True)
    Image.fromarray(RED).save("all/red.png")
    Image.fromarray(RED[..., ::-1]).save("all/more/blue.png")
    (tmp_path / "all/.DS_Store").write_text("hidden")
    line = "run colours.onnx all --normalize unit -o out.npz"
    assert command_line(line).err == ""
    (tmp_path / "all/notes.txt").write_text("no image")
    (tmp_path / "out.npz").unlink()
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    said = command_line(line, 1).err
    assert "skipped: all/notes.txt" in said and "1 of the 3 files" in said and "] 1/3" in said
    with np.load("out.npz") as saved:
        assert {key: saved[key].argmax() for key in saved} == {"all/more/blue.png:y": 2, "all/red.png:y": 0}


def test_what_is_transparent_is_white(acl_command):
    np.testing.assert_allclose(seen(acl_command, Image.new("RGBA", (2, 2), (9, 9, 9, 0))), 255, atol=1e-3)


def test_a_rotated_photo_is_upright(acl_command):
    pixels, exif = np.arange(18, dtype=np.uint8).reshape(2, 3, 3), Image.Exif()
    exif[0x0112] = 6
    np.testing.assert_allclose(
        seen(acl_command, Image.fromarray(pixels), exif=exif), np.rot90(pixels, -1), atol=1e-3
    )


@pytest.mark.parametrize(
    ("options", "pixel"),
    [
        ("", [(1 - 0.485) / 0.229, -0.456 / 0.224, -0.406 / 0.225]),
        ("--normalize symmetric --bgr", [-1, -1, 1]),
        ("--mean 0.5,0,0.25 --std 0.5 --size 3x2", [1, 0, -0.5]),
    ],
)
def test_normalisation(acl_command, options, pixel):
    np.testing.assert_allclose(
        seen(acl_command, Image.fromarray(RED), options=options)[0, 0], pixel, atol=1e-5
    )


def test_bytes_channels_last_from_the_centre(acl_command):
    Image.fromarray(np.pad(RED[:2, :2], ((0, 0), (3, 3), (0, 0)))).save("wide.png")
    acl_command("run last.onnx wide.png -o out.npy")
    np.testing.assert_array_equal(np.load("out.npy")[0], RED[:2, :2])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.txt", "\ufeffrouge foncé\r\ngreen\r\nblue\r\n\r\n"),
        ("l.json", '["rouge foncé", "green", "blue"]'),
        ("l.json", '{"id2label": {"2": "blue", "0": "rouge foncé", "1": "green"}}'),
    ],
)
def test_labels(acl_command, tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    lines = acl_command(f"run colours.onnx red.png --labels {name} --top 1 --normalize unit").splitlines()
    assert lines[1:] == [" 100.00%      0  rouge foncé"]


def test_several_inputs_and_outputs(acl_command):
    np.savez("both.npz", b=np.load("b.npy"), a=np.load("a.npy"))
    for files in "a.npy b.npy", "b.npy a=a.npy", "both.npz":
        assert "file: float32[2] [4. 5.]" in acl_command(f"run pair.onnx {files} -o out.npz")
        with np.load("out.npz") as saved:
            assert {name: saved[name].tolist() for name in saved} == {"file": [4, 5], "sum": [6, 9]}


def test_profile_and_trace(acl_command, tmp_path):
    assert "sum: CpuAddKernel" in acl_command("run pair.onnx a.npy b.npy --profile --trace t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert {event["args"].get("node") for event in events} >= {"file", "sum"}


def test_info_counts(acl_command):
    printed = acl_command("info layers.onnx --shape n=2")
    assert f"parameters {32 * 32 * 9 + 32 * 5:,}\n" in printed and "1 Conv, 1 Relu" in printed
    assert f"operations {2 * 2 * (28 * 28 * 32 * 32 * 9 + 32 * 5) / 1e6:.2f} million" in printed
    assert "on disk" in printed


def test_info_shows_the_inputs_of_a_refused_model(command_line):
    onnx.save(model("(string[n] words, float[2] x) => (y) { y = StringNormalizer(words) }"), "text.onnx")
    printed = command_line("info text.onnx", 1)
    assert "input   words: string[n]\ninput   x: float32[2]\n" in printed.out
    assert "\n  the operator StringNormalizer is not supported" in printed.err


@pytest.mark.parametrize("form", ["plain", "standard", "fused"])
def test_a_decoder_reads_a_prompt_with_an_empty_cache(command_line, tmp_path, form):
    onnx.save(decoders.decoder(form), "decoder.onnx")
    assert "failed" not in command_line("info decoder.onnx").out
    printed = command_line("bench decoder.onnx --runs 1 --shape batch=2 --json b.json").out
    assert "past_key_values.0.key and 3 more" in printed and "tokens/s on a prompt of 128" in printed
    shapes = json.loads((tmp_path / "b.json").read_text())["results"]["shapes"]
    assert (shapes[0], shapes[-1]) == ([2, 128], [2, decoders.SHARED, 0, decoders.DEPTH])

    command_line("bench decoder.onnx --runs 1 --shape new=1 --shape past=9 --shape total=10 --json b.json")
    shapes = json.loads((tmp_path / "b.json").read_text())["results"]["shapes"]
    assert (shapes[0], shapes[-1]) == ([1, 1], [1, decoders.SHARED, 9, decoders.DEPTH])


@pytest.mark.parametrize(
    ("inputs", "chosen"),
    [
        ("float[n, 4] x, float[2, n, 4] h", "x [1, 4], h [2, 1, 4]"),
        ("float[2, Batch_size, 4] x, float[4] h", "x [2, 1, 4], h [4]"),
    ],
)
def test_a_batch_need_not_come_first(command_line, inputs, chosen):
    onnx.save(model(f"({inputs}) => (y) {{ y = Add(x, h) }}"), "state.onnx")
    assert chosen in command_line("info state.onnx").out


def test_bench_profile(acl_command, tmp_path):
    printed = acl_command("bench layers.onnx --profile --runs 3 --shape n=2 --json b.json --trace t.json")
    tables = printed[printed.index("Kernels take") :]
    assert max(map(len, printed.splitlines())) <= 100 and "of 3 runs" in tables
    assert tables.index("Conv (1)") < tables.index("slowest") < tables.index("2x32x28x28 -> 2x32x28x28")
    nodes = {node["operator"]: node for node in json.loads((tmp_path / "b.json").read_text())["profile"]}
    assert (
        nodes["Conv"]["flops"] == 2 * 2 * 28 * 28 * 32 * 32 * 9 and nodes["MatMul"]["shapes"] == "2x32 -> 2x5"
    )
    assert re.fullmatch(r"CpuWinogradKernel/\w+_fp32_gemm", nodes["Conv"]["kernel"])
    slices = {
        event["name"]: event["args"] for event in json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    }
    assert slices["y"]["operator"] == "MatMul"


def test_labels_follow_the_shapes_of_each_run(acl_command):
    network = acl.load("layers.onnx")
    for batch in 2, 3, 4:
        [head] = [
            n
            for n in model_profile.measure(partial(network, np.ones((batch, 32, 28, 28), "f")), 1)
            if n.name == "y"
        ]
        assert head.shapes == f"{batch}x32 -> {batch}x5"


def test_bench_beside_peers(acl_command, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setitem(sys.modules, "openvino", None)
    printed = acl_command("bench layers.onnx --peers --scaling --runs 1 --json b.json")
    assert re.search(r"^onnxruntime .*x  0.00%$", printed, re.M) and re.search(
        "openvino +not installed", printed
    )
    assert list(json.loads((tmp_path / "b.json").read_text())["peers"]) == ["acl", "onnxruntime"]


def test_a_peer_that_fails_is_reported(acl_command, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setitem(sys.modules, "openvino", None)
    monkeypatch.setattr("onnxruntime.InferenceSession", None)
    assert re.search("onnxruntime +failed", acl_command("bench pair.onnx --peers --runs 1"))


def test_info(acl_command):
    printed = acl_command("info colours.onnx --shape n=4")
    assert "x: float32[n, 3, 8, 8]" in printed and "x [4, 3, 8, 8]" in printed and "Kernel/" in printed
    assert "again" not in printed and "onwards" not in printed


@pytest.mark.parametrize(
    ("name", "report", "first_waiting"),
    [
        ("counted", "", "NonZero node 'a'"),
        ("stepped", "each shape:\n  Slice node 'y'\n", "NonZero node 'a'"),
        ("filled", "each value that data gives it:\n  Pad node 'y'\n", "Pad node 'y'"),
        ("picky", "simple inputs failed: Reshape node 'y'", "Reshape node 'y'"),
    ],
)
def test_info_names_what_is_planned_again(acl_command, name, report, first_waiting):
    printed = acl_command(f"info {name}.onnx")
    assert report in printed and printed.count("Planned again") == report.startswith("each")
    assert ("operations at least" in printed) == ("failed" in report)
    assert printed.splitlines()[-1].startswith(f"The plans from {first_waiting} onwards")


@pytest.mark.parametrize("load", [0, 9999])
def test_bench_points_out_a_busy_machine(acl_command, monkeypatch, load):
    monkeypatch.setattr("os.getloadavg", lambda: (load, 0, 0))
    assert ("load average" in acl_command("bench pair.onnx --runs 1")) == bool(load)


def test_bench(acl_command, tmp_path):
    printed = acl_command("bench echo.onnx --runs 7 --shape x=1x3x5x5 --json b.json")
    assert all(word in printed for word in ("load", "p50", "p99", "over 7 runs", "peak"))
    assert json.loads((tmp_path / "b.json").read_text())["results"]["shapes"] == [[1, 3, 5, 5]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run gone.onnx a.npy", "gone.onnx"),
        ("run red.png a.npy", "red.png is not an ONNX file"),
        ("run pair.onnx a.npy", "'b', float32[2], is missing"),
        ("run pair.onnx a.npy b.npy a.npy", "too many files"),
        ("run pair.onnx a.npy red.png", "not an image"),
        ("run pair.onnx a.npy b.npy -o out.npy", "2 outputs"),
        ("run echo.onnx a.npy", "'x' must be float32[1, 3, h, w], not float32[2]"),
        ("run echo.onnx echo.onnx", "neither a .npy file nor an image"),
        ("run echo.onnx cut.png", "cannot read the image cut.png"),
        ("run echo.onnx cut.npy", "cannot read cut.npy"),
        ("run echo.onnx red.png -o red.png", "overwrite"),
        ("run echo.onnx red.png -o no/out.npy", "no folder"),
        ("run echo.onnx red.png --mean 123,116,103", "by 255"),
        ("run colours.onnx red.png --labels two.txt", "the 2 labels"),
        ("run echo.onnx red.png -o out.txt", "a .npy or .npz file"),
        ("bench --runs 3", "need a MODEL"),
        ("bench --profile", "need a MODEL"),
        ("bench pair.onnx --json pair.onnx", "overwrite"),
        ("run colours.onnx red.png gone.png", "gone.png"),
        ("info --shape n=2", "needs a MODEL"),
        ("info echo.onnx --selectors", "either"),
        ("bench echo.onnx --shape batch=2", "no input or size 'batch'"),
        ("info folded.onnx", "as in --shape x="),
        ("bench folded.onnx", "as in --shape x="),
        ("info echo.onnx --shape x=2x2", "'x' must be"),
    ],
)
def test_a_mistake_is_one_line(acl_command, tmp_path, line, message):
    (tmp_path / "two.txt").write_text("cat\ndog\n")
    (tmp_path / "cut.png").write_bytes((tmp_path / "red.png").read_bytes()[:50])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-2])
    [error] = acl_command(line, 1).splitlines()
    assert error.startswith("acl: error:") and message in error
