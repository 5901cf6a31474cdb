"""Each TFLite operator against LiteRT, on a model of that operator alone."""

import struct
from pathlib import Path

import numpy as np
import pytest

import acl

pytest.importorskip("tflite")
pytest.importorskip("ai_edge_litert")

from flatbuffers import flexbuffers
from support.tflite_cases import (
    CASES,
    F32,
    LAYERS,
    RESCALING,
    S64,
    TYPES,
    Case,
    Fed,
    model_of,
    quantized_form,
    w,
    x,
)
from support.tflite_files import File, LiteRT, options, quantized

from acl.graph.tflite import operators, translation  # noqa: F401 (it registers the translations)


def results_of(data, inputs):
    network = acl.load(data)
    return [
        *network.run({spec.name: value for spec, value in zip(network.inputs, inputs, strict=True)}).values()
    ]


def check(case, steps=0):
    file, inputs = model_of(case)
    # Where data gives the shape, a converter leaves it open.
    is_shaped = not (
        case.kind in ("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE") and isinstance(case.operands[0], Fed)
    )
    data = file.with_shapes(*inputs) if is_shaped else bytes(file)
    # On bytes, LiteRT's own kernel has only ten bits for the ratio of the sizes. XNNPACK is exact.
    oracle = LiteRT(data, xnnpack=case.kind == "RESIZE_BILINEAR")
    for found, expected in zip(results_of(data, inputs), oracle(*inputs), strict=True):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, 2e-5, 2e-5)
        else:
            np.testing.assert_allclose(found.astype(S64), expected.astype(S64), 0, steps)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.kind)
def test_operator(case):
    check(case)


@pytest.mark.parametrize(
    ("case", "dtype"),
    [pytest.param(c, TYPES[key], id=f"{c.kind}-{TYPES[key].__name__}") for c in CASES for key in c.types],
)
def test_quantized_operator_is_within_one_step(case, dtype):
    rounds = case.kind in RESCALING or case.kind.startswith(("AVERAGE", "RESIZE_BILINEAR", "RELU"))
    check(quantized_form(case, dtype), int(rounds and case.results[0] == F32))


def with_weights(kind, weights):
    case = next(case for case in CASES if case.kind == kind)
    return model_of(case._replace(operands=[case.operands[0], weights(case.operands[1]), case.operands[2]]))


@pytest.mark.parametrize("kind", ["FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D"])
def test_dynamic_range_weights(kind):
    """Both may round the input to 8 bits, in their own ways. The truth is the float kernel's."""

    def stored(weights):
        return quantized(weights, np.int8, LAYERS[kind][3], True)

    def restored(weights):
        values, scale, _, axis = stored(weights)
        return values * scale.reshape([-1 if other == axis else 1 for other in range(values.ndim)])

    (file, inputs), (exact, _) = with_weights(kind, stored), with_weights(kind, restored)
    [found], [theirs] = results_of(bytes(file), inputs), LiteRT(bytes(file))(*inputs)
    [truth] = LiteRT(bytes(exact))(*inputs)
    assert np.linalg.norm(found - truth) <= 1.01 * np.linalg.norm(theirs - truth) + 1e-4


@pytest.mark.parametrize("kind", ["FULLY_CONNECTED", "CONV_2D"])
def test_old_dynamic_range_weights_are_signed(kind):
    def stored(weights):
        signed = quantized(weights, is_symmetric=True)
        return signed._replace(values=signed.values.view(np.uint8))

    file, inputs = with_weights(kind, stored)
    [found], [expected] = results_of(bytes(file), inputs), LiteRT(bytes(file))(*inputs)
    np.testing.assert_allclose(found, expected, 0, 0.05 * np.abs(expected).max())


@pytest.mark.parametrize(("rows", "depth"), [(1, 5), (3, 200), (40, 384)])
def test_dynamic_range_products_keep_their_integers(rows, depth, rng):
    """Whole numbers that reach 127 in every block are rounded without loss."""
    given, weights = (
        F32(rng.integers(-127, 128, (rows, depth))),
        quantized(w(21, depth), axis=0, is_symmetric=True),
    )
    given[:, ::8] = 127
    operands, table = [Fed(given), weights, w(21)], options("FullyConnected", fusedActivationFunction=1)
    file, inputs = model_of(Case("FULLY_CONNECTED", operands, table, [F32], "", b""), is_open=True)
    network = acl.load(bytes(file))
    assert "acl.BlockDense" in [node.op for node in network._model.runner._nodes]
    np.testing.assert_allclose(network(given), LiteRT(bytes(file))(*inputs)[0], 1e-5, 1e-3)


@pytest.mark.parametrize("kind", ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"])
def test_random_numbers_have_the_same_distribution(kind):
    data = bytes(model_of(Case(kind, [[200, 100]], options("Random", seed=1, seed2=2), [F32], "", b""))[0])
    network, [expected], shares = acl.load(data, seed=0), LiteRT(data)(), np.linspace(0.1, 0.9, 9)
    found = network()
    assert found.shape == expected.shape and not np.array_equal(found, network())
    np.testing.assert_allclose(np.quantile(found, shares), np.quantile(expected, shares), 0, 0.06)


@pytest.mark.parametrize(("padding", "taps", "size"), [(1, 2, 8), (1, 3, 8), (1, 4, 8), (2, 3, 9)])
def test_mediapipes_transposed_convolution(padding, taps, size):
    """LiteRT has it only in XNNPACK."""
    operands, custom = [x(1, 4, 4, 3), w(2, taps, taps, 3), w(2)], struct.pack("<3i", padding, 2, 2)
    file, inputs = model_of(
        Case("Convolution2DTransposeBias", operands, None, [w(1, size, size, 2)], "", custom)
    )
    [found], [expected] = results_of(bytes(file), inputs), LiteRT(bytes(file), xnnpack=True)(*inputs)
    np.testing.assert_allclose(found, expected, 2e-5, 2e-5)


@pytest.mark.parametrize(("kind", "reduce"), [("AveragePool3D", np.mean), ("MaxPool3D", np.max)])
def test_pooling_in_three_dimensions(kind, reduce):
    """LiteRT's Python package leaves these out."""
    custom = {
        "ksize": [1, 2, 3, 1, 1],
        "strides": [1, 2, 3, 1, 1],
        "padding": "VALID",
        "data_format": "NDHWC",
    }
    file, inputs = model_of(Case(kind, [x(2, 4, 6, 3, 5)], None, [F32], "", flexbuffers.Dumps(custom)))
    expected = reduce(inputs[0].reshape(2, 2, 2, 2, 3, 3, 5), (2, 4))
    np.testing.assert_allclose(results_of(bytes(file), inputs)[0], expected, 1e-5, 1e-6)


@pytest.mark.parametrize(("shape", "lengths"), [((2, 5, 12), [4, 16]), ((3, 1, 20), [1, 16])])
def test_spectra(shape, lengths):
    file, signal = File(), w(*shape)
    main = file.main
    spectrum = main.op("RFFT2D", [main.input(signal), main.constant(lengths)], "complex64")
    spectrum = main.op("RESHAPE", [spectrum, main.constant([-1, 9])], "complex64")
    main.give(*(main.op(kind, [spectrum], F32) for kind in ("REAL", "IMAG", "COMPLEX_ABS")))
    np.testing.assert_allclose(results_of(bytes(file), [signal]), LiteRT(bytes(file))(signal), 1e-5, 1e-5)


def test_every_translation_is_documented_and_tested():
    here = {case.kind for case in CASES} | {"Convolution2DTransposeBias", "AveragePool3D", "MaxPool3D"}
    elsewhere = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    kinds = {*translation.BUILT_IN, *translation.CUSTOM}
    manual = (Path(__file__).parents[3] / "docs" / "tflite.md").read_text()
    assert [kind for kind in kinds if f"`{kind}`" not in manual] == []
    assert [kind for kind in kinds - here if f'"{kind}"' not in elsewhere] == []
