"""A resize of a new size is bound natively, and its tables are made there."""

import numpy as np
import pytest
from support import assert_identical, neural
from support.bounds import RESIZE_LEVELS

import acl
from acl.kernels import CpuScaleKernel
from acl.ops.tracing import TracedCall

FILTERS = [
    {"method": "bilinear"},
    {"method": "bilinear", "antialias": True},
    {"method": "bicubic", "sampling": "align_corners"},
    {"method": "area"},
]


@pytest.fixture
def traces(monkeypatch):
    made, compile_call = [], TracedCall._compile
    monkeypatch.setattr(TracedCall, "_compile", lambda *args: made.append(1) or compile_call(*args))
    return made


def by_kernel(x, size, **options):
    kernel = CpuScaleKernel.configure(acl.TensorInfo.of(x), size=size, **options)
    y = np.empty(kernel.dst.shape, x.dtype)
    kernel.run_op(acl.TensorPack({acl.Slot.SRC: x, acl.Slot.DST: y}), kernel.window, acl.ThreadInfo())
    return y


@pytest.mark.parametrize("options", FILTERS)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("channels", [1, 3, 17])
def test_crops_share_a_few_plans(rng, traces, channels, dtype, options):
    frame = rng.integers(0, 256, (70, 70, channels)).astype(dtype)
    for index in range(30):
        size = tuple(rng.integers(2, 34, 2).tolist())
        height, width = rng.integers(2, 68, 2) if index % 5 else np.multiply(size, 2)
        x = frame[:height, :width]
        y, exact = acl.resize(x, size, **options), neural.resize(x, size, **options)
        assert np.abs(y - exact).max() < (RESIZE_LEVELS if dtype == np.uint8 else 1e-3)
        assert_identical(y, by_kernel(x, size, **options))
    assert len(traces) <= 8


def test_a_long_column_becomes_a_long_row(rng):
    """A ring with room for every tap would take 80 GB."""
    for length in 100_000, 100_001, 100_002:
        x = rng.random((length, 1), np.float32)
        y = acl.resize(x, (1, length), method="area")
        assert np.abs(y - x.mean(dtype=float)).max() < 1e-4
