"""PyTorch modules through both exporters, and then through onnxruntime's optimizer and quantizer.

Each module takes its turn of the opsets and modes. With ACL_TEST_EXAMPLES set, it takes them all.
"""

import copy
import functools
import io
import os

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
torch = pytest.importorskip("torch")
ort = pytest.importorskip("onnxruntime")
from onnxruntime import quantization  # noqa: E402
from support.onnx_text import assert_agrees  # noqa: E402
from support.zoo import IDS, ZOO  # noqa: E402

import acl  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")

SIZES = [
    {"batch": 2, "height": 16, "width": 12, "length": 7},
    {"batch": 1, "height": 12, "width": 20, "length": 12},
    {"batch": 3, "height": 24, "width": 8, "length": 5},
]
OPSETS = range(7, 21)
LEVELS = "BASIC", "EXTENDED", "ALL"
# The format, the types of activations and of weights, and whether each channel has a scale.
STATIC = [
    (form, *types, per_channel)
    for form in ("QDQ", "QOperator")
    for types in (("QUInt8", "QInt8"), ("QInt8", "QInt8"), ("QUInt8", "QUInt8"))
    for per_channel in (False, True)
] + [
    ("QDQ", "QUInt16", "QInt8", True),
    ("QDQ", "QInt16", "QInt16", False),
    ("QDQ", "QUInt8", "QInt4", True),
    ("QDQ", "QUInt16", "QUInt4", False),
]


def in_turn(choices, step):
    """For each module every `step`th choice, so that together they cover all."""
    step = 1 if "ACL_TEST_EXAMPLES" in os.environ else step
    return [(name, choice) for turn, name in enumerate(ZOO) for choice in choices[turn % step :: step]]


@functools.cache
def samples(name):
    rng, shape = np.random.default_rng(0), ZOO[name].shape
    shapes = [[sizes.get(size, size) for size in shape] for sizes in SIZES]
    return [rng.integers(0, 50, s) if shape == IDS else rng.standard_normal(s, np.float32) for s in shapes]


@functools.cache
def built(name):
    torch.manual_seed(0)
    module = ZOO[name]()
    module(torch.from_numpy(samples(name)[0]))  # Gives the batch norms statistics.
    return module.eval()


@functools.cache
def exported(name, opset=17):
    """By TorchScript, or without an opset by dynamo."""
    module, example = built(name), (torch.from_numpy(samples(name)[0]),)
    axes = {axis: size for axis, size in enumerate(module.shape) if isinstance(size, str)}
    if opset is None:
        pytest.importorskip("onnxscript")
        shapes = [dict.fromkeys(axes, torch.export.Dim.AUTO)]
        program = torch.onnx.export(module, example, input_names=["x"], dynamic_shapes=shapes, verbose=False)
        return program.model_proto.SerializeToString()
    options = {"input_names": ["x"], "dynamic_axes": {"x": axes}, "opset_version": opset, "dynamo": False}
    torch.onnx.export(module, example, file := io.BytesIO(), **options)
    return file.getvalue()


def session(model, level="", saved=""):
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = getattr(
        ort.GraphOptimizationLevel, f"ORT_ENABLE_{level}" if level else "ORT_DISABLE_ALL"
    )
    options.optimized_model_filepath = str(saved)
    return ort.InferenceSession(model, options)


def by_torch(name, x):
    with torch.no_grad():
        return built(name)(torch.from_numpy(x)).numpy()


def assert_as_torch(name, model, count=None):
    network = acl.load(model)
    for x in samples(name)[:count]:
        assert_agrees(network.run({"x": x}), [by_torch(name, x)])


def assert_as_onnxruntime(name, path):
    """A value on a tie may round either way, so the two need only agree better than with the float model."""
    network, peer = acl.load(path), session(path)
    results = [(network(x), peer.run(None, {"x": x})[0], by_torch(name, x)) for x in samples(name)]
    assert all(ours.shape == theirs.shape for ours, theirs, _ in results)
    ours, theirs, exact = (np.concatenate([*map(np.ravel, arrays)]) for arrays in zip(*results, strict=True))
    # onnxruntime's dynamic LSTM rounds its state to other steps than ours.
    share = 1.5 if b"DynamicQuantizeLSTM" in path.read_bytes() else 0.5
    norm = np.linalg.norm
    assert norm(ours - theirs) <= share * norm(theirs - exact) + 2e-5 * norm(exact)


def cut_at(proto, arrays):
    """A model that also gives these tensors, and whose nodes read each from an input named "given ..."."""
    cut = copy.deepcopy(proto)
    for values in (node.input for node in cut.graph.node):
        values[:] = [f"given {value}" if value in arrays else value for value in values]
    for key, array in arrays.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        cut.graph.input.append(onnx.helper.make_tensor_value_info(f"given {key}", kind, None))
        cut.graph.output.add(name=key)
    return cut.SerializeToString()


def assert_each_layer_as_onnxruntime(name, path):
    """A value on a tie may round either way, and later layers magnify that. So onnxruntime computes each
    quantized tensor from our earlier ones, and must come within a step, mostly to the very value."""
    proto, xs = onnx.load(path), samples(name)
    names = [value for node in proto.graph.node for value in node.output if value]
    everything = acl.load(path, outputs=names).outputs
    cuts = [spec.name for spec in everything if spec.dtype.kind in "iu" and spec.dtype.itemsize <= 2]
    network, opened = acl.load(path), acl.load(path, outputs=[proto.graph.output[0].name, *cuts])
    peer, errors = None, []
    for x in xs:
        y, *ours = opened(x)
        assert_agrees(network.run({"x": x}), [y])
        peer = peer or session(cut_at(proto, dict(zip(cuts, ours, strict=True))))
        feeds = {f"given {key}": array for key, array in zip(cuts, ours, strict=True)}
        expected, *theirs = peer.run(None, feeds | {"x": x})
        assert_agrees({"y": y}, [expected])
        for key, a, b in zip(cuts, ours, theirs, strict=True):
            np.testing.assert_allclose(a.astype(int), b.astype(int), rtol=0, atol=1, err_msg=key, strict=True)
            errors.append(np.ravel(a != b))
    assert np.concatenate(errors).mean() < 0.02


def assert_runs_once_optimized(name, model, level, check, tmp_path):
    session(model, level, path := tmp_path / "optimized.onnx")
    if any(node.domain == "com.microsoft.nchwc" for node in onnx.load(path).graph.node):
        with pytest.raises(acl.ModelError, match="ORT_ENABLE_EXTENDED"):
            acl.load(path)
    else:
        check(name, path)


@pytest.mark.parametrize(("name", "opset"), [(n, o) for n, o in in_turn(OPSETS, 3) if o >= ZOO[n].since])
def test_torchscript(name, opset):
    assert_as_torch(name, exported(name, opset))


@pytest.mark.parametrize("name", ZOO)
def test_dynamo(name, tmp_path):
    # It writes the example's length into the graph of a recurrent layer.
    check = functools.partial(assert_as_torch, count=1 if name == "recurrent" else None)
    check(name, exported(name, None))
    assert_runs_once_optimized(name, exported(name, None), "EXTENDED", check, tmp_path)


@pytest.mark.parametrize(("name", "level"), in_turn(LEVELS, 1))
def test_the_optimizer(name, level, tmp_path):
    assert_runs_once_optimized(name, exported(name), level, assert_as_torch, tmp_path)


@pytest.mark.parametrize(("name", "mode"), in_turn(STATIC, 4), ids=str)
def test_static_quantization(name, mode, tmp_path):
    feeds, (form, activations, weights, per_channel) = iter({"x": x} for x in samples(name)), mode

    class Reader(quantization.CalibrationDataReader):
        def get_next(self):
            return next(feeds, None)

    quantization.quantize_static(
        onnx.load_from_string(exported(name)),
        path := tmp_path / "quantized.onnx",
        Reader(),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        reduce_range=weights == "QInt8",  # With 7-bit weights the peer's kernels cannot saturate.
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
        nodes_to_exclude=["/Concat"] * (name == "indexing"),  # The quantizer fails on the one in `roll`.
    )
    assert_each_layer_as_onnxruntime(name, path)
    assert_runs_once_optimized(name, path, "ALL", assert_each_layer_as_onnxruntime, tmp_path)


@pytest.mark.parametrize(("name", "weights"), in_turn(["QInt8", "QUInt8"], 2))
def test_dynamic_quantization(name, weights, tmp_path):
    quantization.quantize_dynamic(
        onnx.load_from_string(exported(name)),
        path := tmp_path / "quantized.onnx",
        per_channel=weights == "QInt8",
        reduce_range=True,
        weight_type=quantization.QuantType[weights],
    )
    assert_as_onnxruntime(name, path)
    assert_runs_once_optimized(name, path, "ALL", assert_as_onnxruntime, tmp_path)


@pytest.mark.parametrize("name", ["vision_transformer", "bert", "decoder"])
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
@pytest.mark.parametrize("is_symmetric", [False, True])
def test_weights_of_four_bits(name, form, is_symmetric, tmp_path):
    nbits = pytest.importorskip("onnxruntime.quantization.matmul_nbits_quantizer")
    quantizer = nbits.MatMulNBitsQuantizer(
        onnx.load_from_string(exported(name, 20)),
        block_size=16,
        is_symmetric=is_symmetric,
        quant_format=quantization.QuantFormat[form],
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path := tmp_path / "quantized.onnx")
    assert_as_onnxruntime(name, path)
