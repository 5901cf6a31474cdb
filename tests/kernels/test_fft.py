"""Fourier transforms against NumPy's in higher precision, on each path of the kernel."""

import numpy as np
from support import EMULATED, assert_identical, assert_same_on_any_threads, covers, dtype_of, guarded, sample
from support.bounds import FOURIER_EPSILONS

import acl

# Each radix alone, first and last; factors narrower than a vector; odd halves; and convolutions.
LENGTHS = [1, 2, 3, 4, 5, 8, 9, 14, 20, 25, 33, 61, 64, 67, 70, 122, 134, 143, 256, 375, 400, 578, 1024]
if not EMULATED:
    LENGTHS += [*range(6, 130, 7), 243, 1009, 2018, 3721, 4096, 4099, 6000, 7442, 1 << 15]


def signal(shape, dtype, is_real):
    parts = sample((*shape, 2), dtype, seed=sum(shape))
    return parts[..., 0].copy() if is_real else parts.view(np.result_type(dtype, 1j))[..., 0]


def check(name, x, *args, edge="end"):
    # Where long double is emulated in software it is too slow, and double's own error then counts too.
    wide = np.float64 if EMULATED or x.real.dtype == np.float32 else np.longdouble
    exact = getattr(np.fft, name)(x.astype(np.result_type(x.dtype, wide)), *args)
    out = np.full(exact.shape, np.nan, x.real.dtype if name == "irfft" else np.result_type(x.dtype, 1j))
    y = getattr(acl.fft, name)(guarded(x, edge), *args, out=guarded(out, edge))
    error = np.linalg.norm((y - exact).astype(complex))
    bound = FOURIER_EPSILONS * np.finfo(x.dtype).eps * np.linalg.norm(exact.astype(complex))
    assert error <= bound, (name, args)


@covers("fft", "fft_table")
def test_single_lines(row):
    for n in LENGTHS if row.op == "fft" else [20, 67, 400]:
        real, pairs = (signal((n,), dtype_of(row), is_real) for is_real in (True, False))
        edge = "start" if n % 3 == 1 else "end"
        for name, x in [("fft", pairs), ("ifft", pairs), ("rfft", real), ("fft", real), ("ifft", real)]:
            check(name, x, n, edge=edge)
        check("irfft", pairs[: n // 2 + 1], n, edge=edge)


@covers("fft")
def test_batches_along_either_axis(row):
    lanes = row.vector_bytes // dtype_of(row).itemsize
    for n in [1, 20, 35, 67, 134] + [8, 64, 200, 400, 1024, 5000] * (not EMULATED):
        for axis, shape in enumerate([(n, lanes + 3), (lanes + 3, n)]):
            real, pairs = (signal(shape, dtype_of(row), is_real) for is_real in (True, False))
            for name, x in [("fft", pairs), ("ifft", pairs), ("rfft", real), ("fft", real), ("irfft", pairs)]:
                check(name, x, n, axis)


@covers("fft")
def test_cutting_and_padding(row):
    for given, n in [(7, 20), (30, 20), (300, 512), (600, 512), (100, 67), (5, 401)]:
        for name in "fft", "rfft", "irfft":
            check(name, signal((3, given), dtype_of(row), name == "rfft"), n)
        check("irfft", signal((3, given), dtype_of(row), True), n)


@covers("fft")
def test_tapered_frames(row):
    for n, hop, is_real in [(20, 5, True), (20, 7, False), (75, 9, True), (400, 160, True), (72, 50, False)]:
        for frames in 2, 19:
            x = signal((n + hop * (frames - 1),), dtype_of(row), is_real)
            window = sample(n, dtype_of(row))
            y = acl.stft(guarded(x), n, hop, guarded(window), center=False)
            exact = np.fft.fft(np.lib.stride_tricks.sliding_window_view(x.astype(complex), n)[::hop] * window)
            exact = exact.T[: n // 2 + 1 if is_real else n]
            assert np.linalg.norm(y - exact) <= FOURIER_EPSILONS * np.finfo(x.dtype).eps * np.linalg.norm(
                exact
            )


@covers("fft")
def test_lines_do_not_affect_each_other(row):
    for n in 20, 134, 512:
        x = signal((21, n), dtype_of(row), True)
        clean = assert_same_on_any_threads(lambda x=x: acl.fft.rfft(x).view(x.dtype))
        x[3, 5], x[20, 0] = np.nan, np.inf
        spoiled = acl.fft.rfft(x)
        assert np.isnan(spoiled[3]).all()
        assert not np.isfinite(spoiled[20]).any()
        others = [*range(3), *range(4, 20)]
        assert_identical(spoiled[others].view(x.dtype), clean[others])
