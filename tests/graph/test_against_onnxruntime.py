"""Operators with many attributes, on seeded random choices of them."""

import os

import numpy as np
import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
from support.onnx_text import assert_agrees, check, floats, model  # noqa: E402

import acl  # noqa: E402

ROUNDS = range(int(os.environ.get("ACL_TEST_EXAMPLES", 25)))


def by_onnxruntime(proto, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, feeds)


def draw(rng, low, high, count):
    return rng.integers(low, high + 1, count).tolist()


def check_node(rng, op, shape, attributes, inputs="x", outputs="y", opset=20, **weights):
    """On an input as it is given, and on the same values lying channels-last."""
    listed = ", ".join(f"{key}={value!r}".replace("'", '"') for key, value in attributes.items())
    node = f"{outputs} = {op}<{listed}>({inputs})" if listed else f"{outputs} = {op}({inputs})"
    last = [0, *range(2, len(shape)), 1]
    back = np.argsort(last).tolist()
    moved = f"(float{[shape[axis] for axis in last]} t) => ({outputs}) {{ x = Transpose<perm={back}>(t)"
    for start in f"(float{shape} x) => ({outputs}) {{", moved:
        text = f"{start} {node} }}"
        try:
            check(rng, model(text, opset, **weights), by_onnxruntime)
        except Exception as error:
            error.add_note(f"{text} with { ({k: v for k, v in weights.items() if np.size(v) < 9}) }")
            raise


def window(rng, rank, may_dilate=True):
    kernel, mode = (
        draw(rng, 1, 3, rank),
        str(rng.choice(["NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])),
    )
    attributes = {"kernel_shape": kernel, "strides": draw(rng, 1, 3, rank), "auto_pad": mode}
    if mode == "NOTSET":
        attributes["pads"] = [int(rng.integers(size)) for size in kernel * 2]
        attributes["dilations"] = draw(rng, 1, 1 + may_dilate, rank)
    elif mode != "VALID":
        attributes["strides"] = np.minimum(attributes["strides"], kernel).tolist()
    return attributes


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_convolutions(rng, op):
    for _ in ROUNDS:
        rank, (groups, inputs, outputs) = int(rng.integers(1, 4 if op == "Conv" else 3)), draw(rng, 1, 3, 3)
        attributes = window(rng, rank) | {"group": groups}
        if op == "ConvTranspose" and attributes["auto_pad"] == "NOTSET":
            attributes["output_padding"] = [int(rng.integers(stride)) for stride in attributes["strides"]]
        filters = (groups * outputs, inputs) if op == "Conv" else (groups * inputs, outputs)
        weights = {
            "w": floats(rng, *filters, *attributes["kernel_shape"]),
            "b": floats(rng, groups * outputs),
        }
        check_node(rng, op, [2, groups * inputs, *draw(rng, 5, 8, rank)], attributes, "x, w, b", **weights)


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pooling(rng, op):
    for _ in ROUNDS:
        rank = int(rng.integers(1, 4))
        attributes = window(rng, rank, op != "AveragePool")
        attributes["ceil_mode"] = int(rng.integers(2)) * (attributes["auto_pad"] == "NOTSET")
        attributes |= {
            "AveragePool": {"count_include_pad": int(rng.integers(2))},
            "LpPool": {"p": int(rng.integers(1, 4))},
        }.get(op, {})
        check_node(rng, op, [2, 3, *draw(rng, 5, 8, rank)], attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(rng, mode):
    transformations = [
        "half_pixel",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "half_pixel_symmetric",
    ]
    for _ in ROUNDS:
        attributes = {
            "mode": mode,
            "coordinate_transformation_mode": str(rng.choice(transformations)),
            "nearest_mode": str(rng.choice(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])),
        }
        shape = [2, 3, *draw(rng, 3, 14, 2)]
        check_node(rng, "Resize", shape, attributes, 'x, "", "", s', s=[2, 3, *draw(rng, 2, 30, 2)])
        scales = np.float32([1, 1, *rng.choice([0.75, 1.5, 2, 3], 2)])
        check_node(rng, "Resize", shape, attributes, 'x, "", s', s=scales)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(("op", "opset", "scales"), [("Upsample", 9, [2, 1.5]), ("Resize", 10, [0.6, 2])])
def test_older_resizes(rng, mode, op, opset, scales):
    check_node(rng, op, [1, 2, 7, 6], {"mode": mode}, "x, s", opset=opset, s=np.float32([1, 1, *scales]))


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
@pytest.mark.parametrize("opset", [11, 13])
def test_softmax_in_both_definitions(rng, op, opset):
    for attributes in {}, {"axis": 2}, {"axis": -1}:
        check_node(rng, op, [2, 3, 4, 5], attributes, opset=opset)


def test_slices(rng):
    for _ in ROUNDS:
        bounds = {"s": draw(rng, -8, 8, 2), "e": draw(rng, -8, 8, 2), "k": rng.choice([-2, -1, 1, 3], 2)}
        check_node(rng, "Slice", [2, 5, 6], {}, "x, s, e, a, k", a=[-1, 1], **bounds)


@pytest.mark.parametrize(
    "equation", ["abc,cd->abd", "abc,cd", "...c,cd->d...", "abc,cb->a", "abc,bb->ca", "abc,de->be"]
)
def test_einsum(rng, equation):
    check_node(rng, "Einsum", [2, 4, 4], {"equation": equation}, "x, w", w=floats(rng, 4, 4))


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("is_plain", [True, False])
def test_recurrent_layers(rng, op, gates, direction, is_plain):
    sides, attributes = 1 + (direction == "bidirectional"), {"direction": direction, "hidden_size": 5}
    shapes = {"w": (gates * 5, 4), "r": (gates * 5, 5), "b": (gates * 10,), "h": (3, 5), "p": (15,)}
    weights = {name: floats(rng, sides, *shape) / 2 for name, shape in shapes.items()}
    inputs, outputs = "x, w, r", "y, last, cell" if op == "LSTM" else "y, last"
    if not is_plain:
        inputs += ", b, lengths, h, h, p" if op == "LSTM" else ", b, lengths, h"
        attributes |= {"GRU": {"linear_before_reset": 1}, "LSTM": {"input_forget": 1}, "RNN": {"clip": 0.7}}[
            op
        ]
    check_node(rng, op, [6, 3, 4], attributes, inputs, outputs, lengths=np.int32([6, 2, 4]), **weights)


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("corners", [0, 1])
def test_grid_sample(rng, mode, padding, corners):
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": corners}
    check_node(rng, "GridSample", [2, 3, 5, 7], attributes, "x, grid", grid=floats(rng, 2, 6, 4, 2) * 1.5)
    ties = np.float32(rng.integers(-24, 25, (1, 9, 9, 2)) / 8)
    check_node(rng, "GridSample", [1, 9, 4 + corners, 8 + corners], attributes, "x, grid", grid=ties)
    if mode != "cubic":
        check_node(rng, "GridSample", [1, 4, 3, 5, 2], attributes, "x, grid", grid=floats(rng, 1, 2, 3, 4, 3))


@pytest.mark.parametrize("opset", [11, 16])
@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align(rng, opset, mode, ratio):
    regions = np.sort(rng.uniform(-6, 22, (9, 2, 2)), axis=1).astype(np.float32).reshape(9, 4)
    attributes = {"output_height": 3, "output_width": 2, "sampling_ratio": ratio, "spatial_scale": 0.5}
    attributes["mode"] = mode
    given = {"regions": regions, "images": rng.integers(2, size=9)}
    check_node(rng, "RoiAlign", [2, 3, 8, 9], attributes, "x, regions, images", opset=opset, **given)


def test_max_roi_pool(rng):
    corners = np.sort(rng.integers(-6, 22, (40, 2, 2)), axis=1).reshape(-1, 4)
    regions = np.float32(np.column_stack([rng.integers(2, size=40), corners]))
    attributes = {"pooled_shape": [3, 7], "spatial_scale": 0.5}
    check_node(rng, "MaxRoiPool", [2, 5, 8, 9], attributes, "x, regions", regions=regions)


@pytest.mark.parametrize("_", ROUNDS[:8])
def test_indices_of_maxima(rng, _):
    rank = int(rng.integers(1, 4))
    attributes = {"kernel_shape": draw(rng, 2, 3, rank), "strides": draw(rng, 1, 3, rank)}
    attributes |= {"pads": draw(rng, 0, 1, 2 * rank), "dilations": draw(rng, 1, 2, rank)}
    attributes |= dict(zip(("storage_order", "ceil_mode"), draw(rng, 0, 1, 2), strict=True))
    check_node(rng, "MaxPool", [2, 3, *draw(rng, 5, 8, rank)], attributes, outputs="y, at")


def test_pooling_quantized_values_and_unpooling(rng):
    text = """(float[n, 3, h, 6] x) => (y, at) {
        q = QuantizeLinear(x, half)  d = DequantizeLinear(q, half)  s = Shape(x)
        p, at = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(d)
        y = MaxUnpool<kernel_shape=[2, 2], strides=[2, 2]>(p, at, s) }"""
    check(rng, model(text, half=0.5), by_onnxruntime, n=2, h=4)


@pytest.mark.parametrize("_", ROUNDS[:8])
def test_transposed_volumes(rng, _):
    groups, strides = int(rng.integers(1, 3)), draw(rng, 1, 3, 3)
    attributes = {"strides": strides, "dilations": draw(rng, 1, 2, 3), "pads": draw(rng, 0, 1, 6)}
    attributes |= {"group": groups, "output_padding": [int(rng.integers(step)) for step in strides]}
    weights = {"w": floats(rng, 4, 3, *draw(rng, 1, 4, 3)), "b": floats(rng, 3 * groups)}
    check_node(rng, "ConvTranspose", [2, 4, *draw(rng, 3, 5, 3)], attributes, "x, w, b", **weights)


@pytest.mark.parametrize(("groups", "offset_groups"), [(1, 1), (2, 3), (6, 2)])
def test_deformable_convolution(rng, groups, offset_groups):
    """Beside ONNX's reference, as older versions of onnxruntime lack the operator."""
    taps = 6 * offset_groups
    given = {"w": floats(rng, 6, 6 // groups, 2, 3), "b": floats(rng, 6)}
    text = f"""(float[n, 6, 4, 4] x, float[n, {2 * taps}, 2, 2] at, float[n, {taps}, 2, 2] mask) => (y) {{
        y = DeformConv<group={groups}, offset_group={offset_groups}, strides=[2, 1], dilations=[1, 2],
                       pads=[1, 0, 0, 2]>(x, w, at, b, mask) }}"""
    check(rng, model(text, **given), n=1 + (groups > 2))


def test_a_detection_head(rng):
    text = """(float[2, 40, 4] boxes, float[2, 3, 40] scores) => (picked, kept) {
        picked = NonMaxSuppression(boxes, scores, limit, overlap, least)
        where = Gather<axis=1>(picked, columns)
        kept = GatherND(boxes, where) }"""
    proto = model(text, limit=[7], overlap=0.3, least=1.0, columns=[0, 2])
    network = acl.load(proto)
    for shift in 0, 1, -9:
        feeds = {"boxes": floats(rng, 2, 40, 4), "scores": floats(rng, 2, 3, 40) + shift}
        assert_agrees(network.run(feeds), by_onnxruntime(proto, feeds))


@pytest.mark.parametrize("op", ["Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Tan"])
def test_composed_functions_over_a_wide_range(op):
    x = np.float32([0, 1e-30, 1e-9, 1e-4, 0.3, 0.999, 1, 1.001, 3, 89, 1e4, 1e20, np.inf, np.nan])
    x = np.concatenate([x, -x])
    with np.errstate(all="ignore"):
        expected = getattr(np, op.lower().replace("a", "arc", op[0] == "A"))(x.astype(float)).astype(
            np.float32
        )
    np.testing.assert_allclose(
        acl.load(model(f"(float[n] x) => (y) {{ y = {op}(x) }}"))(x), expected, rtol=2e-6
    )
