"""Pickles that released versions wrote still open, and pickles name nothing that can move.

To store a new release's: `PYTHONPATH=tests python tests/released/test_pickles.py`. Never replace one.
"""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_identical, networks

import acl

FOLDER = Path(__file__).parent


def ramp(*shape, dtype=np.float32):
    return (np.arange(np.prod(shape)) % 7 - 3).astype(dtype).reshape(shape)


def quantized(*shape):
    return acl.QTensor(ramp(*shape, dtype=np.int8), np.linspace(0.5, 1, shape[0]), axis=0)


def examples():
    leaky = acl.Activation("leaky_relu", negative_slope=0.25)
    target = acl.QuantInfo(0.5, 3, np.uint8)
    layers = [networks.node("MatMul", ["x", "w"], ["a"]), networks.node("Relu", ["a"], ["y"])]
    return {
        "linear": acl.ops.Linear(ramp(3, 4), ramp(3), activation=leaky, fast_math=True),
        "linear in blocks": acl.ops.Linear(ramp(3, 4), ramp(3), fast_math=True, bits=4, block_size=16),
        "conv": acl.ops.Conv2d(
            ramp(4, 2, 2, 2), stride=(2, 1), padding="same", dilation=(1, 2), groups=2, layout="NCHW"
        ),
        "transposed": acl.ops.ConvTranspose2d(ramp(4, 2, 2, 3), ramp(3), stride=2, output_padding=1),
        "quantized linear": acl.ops.Linear(quantized(3, 4), ramp(3, dtype=np.int32), requantize=target),
        "quantized conv": acl.ops.Conv2d(quantized(2, 2, 2, 4), ramp(2), activation="relu"),
        "network": acl.load(networks.network(layers, ["n", 4, 4], w=ramp(4, 2))),
        "network with options": acl.load(
            networks.network(layers, ["n", 4, 4], w=ramp(4, 2)), outputs=["a"], num_threads=1
        ),
        "tensor": acl.QTensor(ramp(2, 3, dtype=np.int8), [0.5, 2], [1, -1], axis=0),
    }


def behaviour(name, example):
    if name == "tensor":
        return acl.dequantize(example)
    x = acl.quantize(ramp(4, 4, 4), 0.5, 1) if name.startswith("quantized") else ramp(4, 4, 4)
    y = example(x)
    return acl.dequantize(y) if isinstance(y, acl.QTensor) else y


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if module.partition(".")[0] != "numpy":
            assert name in {"acl": acl, "acl.ops": acl.ops}[module].__all__
        return super().find_class(module, name)


@pytest.mark.parametrize("release", ["0.1.0", "network-format-2", "operator-format-2", "present"])
def test_pickles_open_by_public_names_alone(release):
    fresh = examples()
    stored = pickle.dumps(fresh) if release == "present" else (FOLDER / f"{release}.pickle").read_bytes()
    for name, example in PublicUnpickler(io.BytesIO(stored)).load().items():
        assert repr(example) == repr(fresh[name])
        assert_identical(behaviour(name, example), behaviour(name, fresh[name]))


@pytest.mark.parametrize("is_fresh", [False, True])
def test_a_tflite_network(is_fresh):
    """The model is one ADD of a constant, under the signature "shift"."""
    pytest.importorskip("tflite")
    network = PublicUnpickler(io.BytesIO((FOLDER / "network-format-3.pickle").read_bytes())).load()
    network = PublicUnpickler(io.BytesIO(pickle.dumps(network))).load() if is_fresh else network
    assert network.__getstate__()[::3] == (3, {"signature": "shift"})
    assert_identical(network.run({"x": ramp(2, 4)})["y"], ramp(2, 4) + ramp(4))


if __name__ == "__main__":
    with open(FOLDER / f"{acl.__version__}.pickle", "xb") as file:
        pickle.dump(examples(), file, protocol=4)
