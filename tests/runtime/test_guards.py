"""The guards trip, and the pooled arena that they replace gives the same results."""

import signal

import numpy as np
import pytest
from support import assert_identical, sample
from support.calls import FUNCTIONS, LARGE, calls_of
from support.processes import run_python

import acl
from acl.functions.function import Function
from acl.runtime import guards

SETUP = """
    import resource, numpy as np, acl
    from acl.kernels.image import chain
    from acl.ops.image import bands
    from acl.runtime import guards, native_kernel
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    guards.are_on = True
"""
SHORT_SCRATCH = """
    kind, guard = native_kernel.NativeKernel, native_kernel.NativeKernel._guard_scratch
    kind._guard_scratch = lambda self, size, holes: guard(self, size - {} if size else 0, holes)
    acl.conv2d(np.ones((24, 24, 64), "f4"), np.ones((64, 3, 3, 64), "f4"))
"""
SHORT_TENSORS = """
    from acl.plan import arena
    place = arena.lay_out
    arena.lay_out = lambda lives: place({k: v._replace(nbytes=v.nbytes - 4) for k, v in lives.items()})
    acl.set_scheduler(%s)
    acl.normalize(np.ones((4, 4, 3), "u1"), [0.5] * 3)
"""
SHORT_BANDS = """
    from support import networks
    sizes = chain.band_bytes
    chain.band_bytes = lambda kernels, rows: [size - 4 for size in sizes(kernels, rows)]
    bands._WORTHWHILE_SHARE = bands._ROWS_FOR_EACH_CORE = 0
    acl.load(networks.classifier())(np.ones((1, 3, 8, 8), "f4"))
"""


@pytest.mark.parametrize(
    "fault",
    [
        SHORT_SCRATCH.format("size // 2"),
        SHORT_TENSORS % "acl.OpenMPScheduler()",
        SHORT_TENSORS % "type('Stepwise', (acl.OpenMPScheduler,), {})()",
        SHORT_BANDS,
    ],
    ids=["scratch", "intermediate", "intermediate_step_by_step", "band"],
)
def test_an_overrun_ends_the_process(fault):
    if fault is SHORT_BANDS:
        pytest.importorskip("onnx")
    with pytest.raises(AssertionError, match=f"exit status -({signal.SIGSEGV:d}|{signal.SIGBUS:d})\n"):
        run_python(SETUP, fault)


def test_an_overrun_within_the_last_line_of_scratch_is_noticed():
    code = """
        kind, guard = native_kernel.NativeKernel, native_kernel.NativeKernel._guard_scratch
        kind._guard_scratch = lambda self, size, holes: guard(self, min(size, 1), holes)
        acl.non_max_suppression(np.float32([[0, 0, 1, 1]]), np.float32([1]), 0.5)
    """
    with pytest.raises(AssertionError, match="a kernel wrote outside its scratch"):
        run_python(SETUP, code)


def test_scales_of_bytes_are_not_read_as_floats():
    pytest.importorskip("onnx")
    from support.onnx_text import model

    text = """(uint8[2, 4] x, uint8[4] scale) => (y) {
        a = MatMulInteger(x, w)  b = Cast<to=1>(a)  y = Mul(b, scale) }"""
    with pytest.raises(acl.ModelError, match="uint8"):
        acl.load(model(text, w=np.eye(4, dtype=np.int8)))(np.ones((2, 4), np.uint8), np.ones(4, np.uint8))


def assert_same_when_pooled(monkeypatch, compute):
    """`compute` must plan afresh."""
    results = []
    for are_on in True, False:
        monkeypatch.setattr(guards, "are_on", are_on)
        with acl.use_scheduler(acl.OpenMPScheduler(3)):
            results.append(compute())
    for guarded, pooled in zip(*results, strict=True):
        assert_identical(pooled, guarded)


@pytest.mark.parametrize(
    "name", [name for name, f in FUNCTIONS.items() if isinstance(f, Function) and "quantize" not in name]
)
def test_functions_in_the_pooled_arena(monkeypatch, name):
    calls = calls_of(name, LARGE, np.float16)  # Often widened into intermediates.

    def compute():
        monkeypatch.setitem(FUNCTIONS, name, Function(FUNCTIONS[name].__wrapped__))
        return [result for call in calls for result in call()]

    assert_same_when_pooled(monkeypatch, compute)


@pytest.mark.parametrize(("name", "shape"), [("classifier", (2, 3, 224, 224)), ("encoder", (3, 200, 8))])
def test_networks_in_the_pooled_arena(monkeypatch, name, shape):
    from support import networks

    assert_same_when_pooled(monkeypatch, lambda: [acl.load(getattr(networks, name)())(sample(shape))])
