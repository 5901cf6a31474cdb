"""Fourier transforms beside NumPy and SciPy, ONNX's signal operators, and recurrent layers."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import harness
import numpy as np
from harness import Case

import acl


def signal(name: str, shape: tuple[int, ...], dtype: str) -> np.ndarray:
    x = harness.random(*shape).astype(dtype)
    if name.startswith("rfft"):
        return x
    x = x + 1j * harness.random(*shape, seed=1)
    return x[..., : shape[-1] // 2 + 1].copy() if name.startswith("irfft") else x


def transform(name: str, shape: tuple[int, ...], dtype: str = "float32", **options: Any) -> Case:
    def bound(module: str, **more: Any) -> Callable[[], Any]:
        function = getattr(importlib.import_module(module), name)
        return partial(function, signal(name, shape, dtype), **options, **more)

    contestants = {
        "acl": lambda: bound("acl.fft"),
        "numpy": lambda: bound("numpy.fft"),
        "scipy": lambda: bound("scipy.fft", workers=harness.threads()),
    }
    return Case(f"{name} {dtype} {shape}" + " axis 0" * bool(options), contestants, 1.0)


def changing_lengths() -> Case:
    """More lengths than any library's cache holds, so each call plans."""

    def bound(module: str) -> Callable[[], Any]:
        rfft, x = importlib.import_module(module).rfft, harness.random(4096)
        return lambda: [rfft(x[:length]) for length in range(256, 4096, 7)]

    contestants = {library: partial(bound, f"{library}.fft") for library in ("acl", "numpy", "scipy")}
    return Case("rfft of 549 lengths", contestants, 1.0)


def spectrogram(samples: int, n_fft: int, hop: int) -> Case:
    x, window = harness.random(samples), np.hanning(n_fft).astype(np.float32)

    def in_torch() -> Callable[[], Any]:
        torch = harness.torch()
        signal, weights = torch.from_numpy(x), torch.from_numpy(window)
        return partial(torch.stft, signal, n_fft, hop, window=weights, return_complex=True)

    contestants = {"acl": lambda: partial(acl.stft, x, n_fft, hop, window), "torch": in_torch}
    return Case(f"stft {samples} by {n_fft}, hop {hop}", contestants, 0.8)


def node(label: str, op: str, *inputs: Any, fed: int = 1, **attributes: Any) -> Case:
    """The inputs after the first `fed` are constants."""
    arrays = [np.asarray(np.float32(x) if isinstance(x, float) else x) for x in inputs]
    constants = tuple(range(fed, len(arrays)))

    def ours() -> Callable[[], Any]:
        model, _ = harness.one_node(op, *arrays, constants=constants, **attributes)
        return partial(acl.load(model), *arrays[:fed])

    def theirs() -> Callable[[], Any]:
        return harness.onnxruntime_op(op, *arrays, constants=constants, **attributes)

    # onnxruntime's transforms of lengths that are no power of two are good to about this.
    return Case(f"onnx {op} {label}", {"acl": ours, "onnxruntime": theirs}, 0.8, 1e-3)


def nodes() -> Iterator[Case]:
    for batch, length in (1, 16), (1, 512), (100, 400), (100, 1024):
        yield node(f"{batch} of {length}", "DFT", harness.random(batch, length, 2))
        yield node(f"{batch} of {length}, real", "DFT", harness.random(batch, length, 1), onesided=1)
    for samples, length, hop in (24000, 20, 5), (48000, 400, 160), (48000, 512, 128):
        x, window = harness.random(1, samples, 1), harness.random(length)
        yield node(f"{samples} by {length}", "STFT", x, hop, window, length)
    for name in "Hann", "Hamming", "Blackman":
        yield node("400", f"{name}Window", 400)
    yield node("80 bands", "MelWeightMatrix", 80, 400, 16000, 0.0, 8000.0, fed=5)
    x, weights = harness.random(100, 1, 64), [harness.random(1, 512, n) / 16 for n in (64, 128)]
    gates = ["HardSigmoid", "Tanh", "Tanh"]
    yield node("with hard gates", "LSTM", x, *weights, hidden_size=128, activations=gates)


def recurrent(kind: str, steps: int, batch: int, hidden: int, **options: Any) -> Case:
    x = harness.random(steps, batch, hidden)

    def module() -> Any:
        harness.torch().manual_seed(0)
        return getattr(harness.torch().nn, kind)(hidden, hidden, **options)

    contestants = {
        "acl": lambda: partial(getattr(acl.ops, kind)(module().state_dict()), x),
        "torch": lambda: partial(module(), harness.torch().from_numpy(x)),
    }
    return Case(f"{kind} {steps}x{batch}x{hidden} {' '.join(options)}", contestants, 0.8)


def cases() -> Iterator[Case]:
    for dtype in "float32", "float64":
        for length in 256, 400, 512, 1024, 2048, 4096:
            for name in "fft", "rfft", "irfft":
                yield transform(name, (length,), dtype)
                yield transform(name, (131072 // length, length), dtype)
    for shape in (4096, 20), (1009,), (64, 1009), (64, 2 * 61), (1 << 16,), (1 << 20,):
        yield transform("fft", shape)
    yield transform("fft", (1024, 128), axis=0)
    yield transform("rfft", (16384, 2), axis=0)
    yield transform("fft2", (512, 512))
    yield transform("rfft2", (480, 640))
    yield changing_lengths()
    yield from (spectrogram(480000, 400, 160), spectrogram(120000, 20, 5), spectrogram(220500, 2048, 512))
    yield from nodes()
    yield recurrent("LSTM", 1, 1, 128)
    yield recurrent("LSTM", 100, 1, 256, num_layers=2, bidirectional=True)
    yield recurrent("LSTM", 50, 16, 256)
    yield recurrent("LSTM", 50, 1, 512, proj_size=128)
    yield recurrent("GRU", 100, 4, 128)


if __name__ == "__main__":
    harness.main(__file__)
