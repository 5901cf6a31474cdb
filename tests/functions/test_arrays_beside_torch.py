"""The functions that take their names and defaults from PyTorch, beside it."""

import numpy as np
import pytest
from support import assert_identical, sample, special_values

import acl

torch = pytest.importorskip("torch")
functional = torch.nn.functional

ACTIVATIONS = [
    *((name, {}) for name in "relu relu6 hardtanh leaky_relu sigmoid softplus elu selu".split()),  # noqa: SIM905
    *((name, {}) for name in ("hardsigmoid", "hardswish", "silu", "gelu", "mish", "erf", "rsqrt")),
    ("gelu", {"approximate": "tanh"}),
    ("softplus", {"beta": 2.5, "threshold": 4}),
    ("softplus", {"beta": -0.5, "threshold": 100}),
    ("leaky_relu", {"negative_slope": -3}),
    ("hardtanh", {"min_val": 0.25, "max_val": 4}),
    ("elu", {"alpha": 0.3}),
]


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize(("name", "options"), ACTIVATIONS)
def test_activations(name, options, dtype, strided):
    x = np.concatenate([special_values(dtype), 5 * sample(301, dtype)]).reshape(8, -1)
    theirs = getattr(functional, name, None) or getattr(torch, name)
    # One at a time and in float64, since PyTorch's vector forms differ from its own at infinity.
    expected = [theirs(value, **options).item() for value in torch.from_numpy(x.astype(float)).ravel()]
    with np.errstate(over="ignore"):
        expected = np.reshape(expected, x.shape).astype(dtype)
    actual = getattr(acl, name)(strided(x), **options)
    np.testing.assert_allclose(actual, expected, rtol=8 * np.finfo(dtype).eps, atol=1e-7, strict=True)


def test_top_k_and_scatter(rng):
    x = sample((5, 300))
    for k, largest in (1, True), (7, False), (120, True):
        ours, theirs = (
            acl.top_k(torch.from_numpy(x), k, largest=largest),
            torch.topk(torch.from_numpy(x), k, largest=largest),
        )
        assert_identical(ours[0], theirs.values.numpy())
        assert_identical(ours[1], theirs.indices.numpy())
    indices = rng.integers(0, 300, x.shape)
    expected = torch.from_numpy(x).scatter_reduce(1, torch.from_numpy(indices), torch.from_numpy(-x), "amax")
    assert_identical(acl.scatter(x, indices, -x, reduction="max"), expected.numpy())


def test_shuffles():
    x = sample((2, 12, 4, 6))
    tensor, options = torch.from_numpy(x), {"mode": "CRD", "layout": "NCHW"}
    assert_identical(acl.depth_to_space(x, 2, **options), functional.pixel_shuffle(tensor, 2).numpy())
    assert_identical(acl.space_to_depth(x, 2, **options), functional.pixel_unshuffle(tensor, 2).numpy())
    assert_identical(acl.channel_shuffle(x, 3, layout="NCHW"), torch.channel_shuffle(tensor, 3).numpy())


def test_a_tensor_given_as_an_option_is_read_on_every_call():
    x, scale = np.float32([4, 8]), torch.tensor(1.0)
    assert acl.quantize(x, scale).values.tolist() == [4, 8]
    scale.mul_(2)
    assert acl.quantize(x, scale).values.tolist() == [2, 4]


def test_an_operator_takes_a_modules_parameters():
    module, x = torch.nn.Linear(3, 4), sample((2, 3))
    expected = module(torch.from_numpy(x)).detach().numpy()
    np.testing.assert_allclose(acl.ops.Linear(module.weight, module.bias)(x), expected, atol=1e-5)


def test_a_lazily_negated_or_conjugated_tensor_is_read_rightly_and_refused_as_out():
    z = sample((4, 2)).view(np.complex64)[:, 0]
    view = torch.from_numpy(z.copy()).conj()
    assert_identical(acl.fft.fft(view), acl.fft.fft(z.conj()))
    assert_identical(acl.identity(view.imag), -z.imag)
    for function, x, out in (acl.fft.fft, z, view), (acl.identity, z.real, view.imag):
        with pytest.raises(ValueError, match="out is a negated or conjugated view"):
            function(x, out=out)
