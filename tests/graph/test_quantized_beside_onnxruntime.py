"""Files from onnxruntime's quantizer, and a float16 file, against that runtime with no optimisation."""

import numpy as np
import pytest

import acl

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
quantization = pytest.importorskip("onnxruntime.quantization")

_TEXT = """<ir_version: 10, opset_import: ["" : 17]>
net (TYPE[1, 3, 14, 14] x) => (TYPE[1, 5] y) {
    a = Conv <pads = [1, 1, 1, 1]> (x, w1, b1)
    b = LeakyRelu <alpha = 0.2> (a)
    c = Conv <pads = [1, 1, 1, 1]> (b, w2)
    d = Conv <pads = [1, 1, 1, 1], group = 16> (c, w3, b1)
    e = Add (b, d)
    mean = GlobalAveragePool (e)
    gate = Sigmoid (mean)
    f = Mul (e, gate)
    g = Concat <axis = 1> (f, b)
    h = AveragePool <kernel_shape = [7, 7], strides = [7, 7]> (g)
    i = Flatten (h)
    j = Gemm <transB = 1> (i, w4, b4)
    y = Softmax <axis = 1> (j)
}"""
_SHAPES = {"w1": (16, 3, 3, 3), "b1": 16, "w2": (16, 16, 3, 3), "w3": (16, 1, 3, 3), "w4": (5, 128), "b4": 5}


def small_network(rng, dtype=np.float32):
    model = onnx.parser.parse_model(_TEXT.replace("TYPE", "float" if dtype == np.float32 else "float16"))
    for name, shape in _SHAPES.items():
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(rng.normal(0, 0.15, shape).astype(dtype), name)
        )
    return model


def unoptimised(model, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options).run(None, {"x": x})[0]


@pytest.mark.parametrize(
    ("form", "activations"),
    [("QDQ", "QInt8"), ("QDQ", "QUInt8"), ("QOperator", "QInt8"), ("QOperator", "QUInt8"), ("dynamic", "")],
)
def test_quantized_files(rng, tmp_path, form, activations):
    images, path = rng.normal(size=(4, 1, 3, 14, 14)).astype(np.float32), tmp_path / "quantized.onnx"
    feeds = iter({"x": image} for image in images)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self):
            return next(feeds, None)

    if form == "dynamic":
        quantization.quantize_dynamic(small_network(rng), path, weight_type=quantization.QuantType.QUInt8)
    else:
        # With 7-bit weights the peer's kernels cannot saturate.
        options = {
            "activation_type": quantization.QuantType[activations],
            "per_channel": True,
            "reduce_range": True,
        }
        quantization.quantize_static(
            small_network(rng), path, Reader(), quantization.QuantFormat[form], **options
        )
    network = acl.load(path)
    assert form == "dynamic" or not network._model.left_in_float
    for image in images:
        np.testing.assert_allclose(network(image), unoptimised(path, image), atol=2.1 / 255)


def test_a_float16_file(rng):
    model, x = small_network(rng, np.float16), rng.normal(size=(1, 3, 14, 14)).astype(np.float16)
    network = acl.load(model)
    np.testing.assert_allclose(network(x), unoptimised(model.SerializeToString(), x), atol=2e-3, strict=True)
