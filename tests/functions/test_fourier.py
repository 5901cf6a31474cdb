"""The conventions of `acl.fft` beside NumPy's, and of `acl.stft` beside PyTorch's."""

import pickle
import sys

import numpy as np
import pytest
from support import STRIDES, assert_close, assert_identical, sample
from support.varying import Counted

import acl

every_transform = pytest.mark.parametrize("name", acl.fft.__all__)


def input_of(name, shape, dtype=np.float32):
    x = sample(shape, dtype)
    return x if name.startswith("rfft") else x + 1j * sample(shape, dtype, seed=1)


def check(name, x, **options):
    y, theirs = (getattr(module, name)(x, **options) for module in (acl.fft, np.fft))
    assert y.dtype == theirs.dtype and y.flags.c_contiguous
    # NumPy rounds its scale to float16 for that type.
    assert_close(y, theirs, 2e-3 if np.asarray(x).dtype == np.float16 else None)
    return y


@every_transform
def test_lengths_axes_and_norms(name):
    x = input_of(name, (5, 6, 7))
    if name.endswith("2"):
        choices = [{"axes": (0, 2)}, {"axes": (2, 0, 1)}, {"axes": None}, {"s": (9, 5), "axes": (1, 0)}]
        choices += [{"s": (-1, 4), "axes": (0, 1)}, {"s": (3, 11)}]
    else:
        choices = [{"axis": 0}, {"axis": -2, "n": 9}, {"n": 4}, {"n": 1}]
    for options in [{}, *choices, *({"norm": norm} for norm in ("backward", "ortho", "forward"))]:
        check(name, x, **options)


@every_transform
def test_result_types(name):
    for dtype in bool, np.uint8, np.int64, np.float16, np.float32, np.float64:
        check(name, sample((4, 6), dtype))
    check(name, input_of(name, (4, 6), np.float64))
    check(name, input_of(name, (4, 6)).tolist())
    check(name, input_of(name, (0, 4, 6)))


@every_transform
def test_any_strides_and_overlap(name):
    x = input_of(name, (18, 72))
    function, expected = getattr(acl.fft, name), check(name, x)
    for restride in STRIDES.values():
        out = restride(np.ones_like(expected))
        assert function(restride(x), out=out) is out
        assert_close(out, expected)
    check(name, np.broadcast_to(x[:, :1], x.shape))
    memory = np.zeros(x.nbytes + expected.nbytes, np.uint8)
    shared, out = (np.ndarray(like.shape, like.dtype, memory) for like in (x, expected))
    shared[...] = x
    assert_identical(function(shared, out=out), expected)


def test_an_empty_axis_is_padded():
    assert_identical(acl.fft.fft(np.zeros((2, 0), np.float32), 70), np.zeros((2, 70), np.complex64))


@pytest.mark.parametrize("n", [20, 21, 400, 134])
def test_the_ends_of_a_real_spectrum_have_a_phase_of_zero_or_pi(n):
    y = acl.fft.rfft(sample((20, n)))
    assert_identical(y[:, [0, 0 if n % 2 else -1]].imag, np.zeros((20, 2), np.float32))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: acl.fft.fft(x, 0), ValueError, "fft: .*at least one point"),
        (lambda x: acl.fft.ifft(x, 2.5), ValueError, "ifft: n must be an integer"),
        (lambda x: acl.fft.fft(x, axis=2), np.exceptions.AxisError, "fft"),
        (lambda x: acl.fft.fft(1.0), np.exceptions.AxisError, "fft"),
        (lambda x: acl.fft.fft(x, norm="unit"), ValueError, "norm must be one of"),
        (lambda x: acl.fft.irfft(x[:, :1]), ValueError, "irfft: .*at least one point"),
        (lambda x: acl.fft.rfft(x + 1j), TypeError, "rfft takes real numbers"),
        (lambda x: acl.fft.fft(x.astype(np.longdouble)), TypeError, "fft supports"),
        (lambda x: acl.fft.fft(x, out=x), ValueError, "out must be complex64"),
        (lambda x: acl.fft.fft2(x, (1, 2, 3)), ValueError, "fft2: s must"),
        (lambda x: acl.fft.fft2(x[0]), np.exceptions.AxisError, "fft2"),
        (lambda x: acl.stft(x, 16), ValueError, "centring reflects 8"),
        (lambda x: acl.stft(x, 9, center=False), ValueError, "longer than the signal"),
        (lambda x: acl.stft(x, 4, 0), ValueError, "step between frames"),
        (lambda x: acl.stft(x, 4, 1, x[0]), ValueError, "window must have 1 to 4"),
        (lambda x: acl.stft(x, 8, 1, x[0] + 1j), TypeError, "window"),
    ],
)
def test_faults(call, error, message):
    with pytest.raises(error, match=message):
        call(sample((3, 8)))


@every_transform
def test_a_few_templates_serve_every_size_with_the_bits_of_a_first_call(name):
    function, rng = Counted(getattr(acl.fft, name)), np.random.default_rng(0)
    for shape in rng.integers(3, (40, 300), (12, 2)):
        x = input_of(name, shape)
        assert_identical(function(x), Counted(function.original)(x))
    assert function.traces <= 3 and not function.pins


def test_a_repeated_call_runs_no_python_and_functions_pickle_by_name():
    x, frames, rfft = sample(400), [], acl.fft.rfft
    rfft(x), rfft(x, 512, norm="ortho")
    sys.setprofile(lambda frame, event, _: frames.append(frame) if event == "call" else None)
    rfft(x), rfft(x, 512, norm="ortho")
    sys.setprofile(None)
    assert not frames
    assert pickle.loads(pickle.dumps(rfft)) is rfft


@pytest.mark.filterwarnings("ignore:A window was not provided")
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(
    ("n_fft", "hop", "width"), [(400, 160, 400), (20, 5, 20), (64, None, None), (51, 60, 30), (512, 7, 401)]
)
def test_stft_beside_torch(n_fft, hop, width, center):
    torch = pytest.importorskip("torch")
    window = width and torch.from_numpy(sample(width))
    for x in sample(1003), sample((3, 1003), np.float64), input_of("fft", (2, 700)):
        theirs = torch.stft(torch.from_numpy(x), n_fft, hop, width, window, center, return_complex=True)
        ours = acl.stft(torch.from_numpy(x), n_fft, hop, window, center=center)
        assert ours.dtype == theirs.numpy().dtype
        assert_close(ours, theirs.numpy())
