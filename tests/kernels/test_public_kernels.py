"""What every public kernel class promises."""

import numpy as np
import pytest
from support import assert_close, assert_identical, guarded, sample, windows

import acl
from acl import Slot, TensorInfo, TensorPack, ThreadInfo, Window, kernels

X, Y = sample((2, 5, 6, 4), seed=1), sample((2, 5, 6, 4), seed=2)
A, B, FILTERS = sample((13, 7), seed=3), sample((7, 37), seed=4), sample((3, 3, 4), seed=5)

# Class: (the selector's end, sources, options, the exact result).
CASES = {
    "CpuFloorKernel": ("fp32_floor", [X], {}, np.floor(X)),
    "CpuAddKernel": ("fp32_add", [X, Y], {}, X + Y),
    "CpuSubKernel": ("fp32_sub", [X, Y], {}, X - Y),
    "CpuActivationKernel": ("fp32_tanh", [X], {"activation": "tanh"}, np.tanh(X)),
    "CpuPadKernel": ("x32_copy", [X], {"pad_width": 1}, np.pad(X, 1)),
    "CpuReshapeKernel": ("x32_copy", [X], {"shape": (10, -1)}, X.reshape(10, -1)),
    "CpuIm2ColKernel": ("x32_copy", [X], {"kernel_size": 2}, windows.patches(X, 2).reshape(2, 20, 16)),
    "CpuGemmKernel": ("fp32_gemm", [A, B], {}, A.astype(np.float64) @ B),
    "CpuDepthwiseConv2dKernel": (
        "fp32_nhwc_depthwise",
        [X, FILTERS],
        {},
        windows.conv2d(X, np.moveaxis(FILTERS, 2, 0)[..., None], groups=4),
    ),
    "CpuPool2dKernel": ("fp32_nhwc_max_pool", [X], {"kernel_size": 2}, windows.pool2d("max", X, 2, stride=2)),
    "CpuScaleKernel": ("fp32_nhwc_scale", [X], {"size": (5, 3)}, (X[:, :, ::2] + X[:, :, 1::2]) / 2),
}


class Case:
    def __init__(self, name):
        self.selector, self.sources, self.options, self.expected = CASES[name]
        self.kind, self.infos = getattr(kernels, name), [TensorInfo.of(x) for x in self.sources]
        self.kernel = self.configure()
        self.out = guarded(np.full(self.expected.shape, np.nan, np.float32))
        self.tensors = {**{Slot(i): guarded(x) for i, x in enumerate(self.sources)}, Slot.DST: self.out}
        self.pack = TensorPack(self.tensors)

    def configure(self, *dst, **more):
        return self.kind.configure(*self.infos, *dst, **self.options, **more)

    def assert_refused(self, message, replaced=(), window=None, error=ValueError):
        tensors = {slot: x for slot, x in {**self.tensors, **dict(replaced)}.items() if x is not None}
        window, hints = window or self.kernel.window, acl.Hints(self.kernel.split_dimension)
        with pytest.raises(error, match=message):
            self.kernel.run_op(TensorPack(tensors), window, ThreadInfo())
        with pytest.raises(error, match=message):
            acl.get_scheduler().schedule_op(self.kernel, hints, window, TensorPack(tensors))
        assert np.isnan(self.out).all()


@pytest.fixture(params=CASES)
def case(request):
    return Case(request.param)


def test_these_are_all_the_public_classes():
    assert sorted(kernels.__all__) == sorted(CASES)


def test_the_name_shows_the_micro_kernel(isa, case):
    name, selector = case.configure().name.split("/")
    assert name == case.kind.__name__
    assert selector.startswith(f"{isa}_{case.selector}")
    assert selector in acl.registry.names()


def test_a_named_micro_kernel_or_an_error(case):
    for name in acl.registry.names():
        if name.partition("_")[2] == case.selector:
            assert case.configure(ukernel=name).name.endswith(f"/{name}")
    with pytest.raises(ValueError, match="'neon_u8_add' does not compute"):
        case.configure(ukernel="neon_u8_add")
    with pytest.raises(ValueError, match="'mmx_fp32_floor' is not in this"):
        case.configure(ukernel="mmx_fp32_floor")


def test_the_destination_is_inferred_or_checked(case):
    dst = TensorInfo.of(case.out)
    assert case.kernel.dst == dst == case.configure(dst).dst
    status = case.kind.validate(*case.infos, dst, **case.options)
    assert status and status.message == ""


@pytest.mark.parametrize("fault", ["shape", "type", "broadcast", "array"])
def test_validate_says_what_configure_would_raise(case, fault):
    shape = case.out.shape
    dst = {
        "shape": TensorInfo((*shape, 2), np.float32),
        "type": TensorInfo(shape, np.int32),
        "broadcast": TensorInfo(shape, np.float32, [0] * len(shape)),
        "array": case.out,
    }[fault]
    status = case.kind.validate(*case.infos, dst, **case.options)
    with pytest.raises(TypeError if fault == "array" else ValueError) as raised:
        case.configure(dst)
    assert not status
    assert status.message == str(raised.value)


def test_an_unsupported_type_is_named(case):
    infos = [TensorInfo(info.shape, np.complex64) for info in case.infos]
    with pytest.raises(TypeError, match=r"float32.*not complex64"):
        case.kind.configure(*infos, **case.options)


def test_a_configured_kernel_is_immutable(case):
    for name in "name", "window", "split_dimension", "dst":
        with pytest.raises(AttributeError):
            setattr(case.kernel, name, None)
    with pytest.raises(TypeError):
        case.kernel.__init__(*case.infos, **case.options)


def test_both_entry_points_agree(case):
    case.kernel.run_op(case.pack, case.kernel.window, ThreadInfo())
    assert_close(case.out, case.expected)
    first, case.out[...] = case.out.copy(), np.nan
    case.kernel.bind(case.pack).run(case.kernel.window, ThreadInfo())
    assert_identical(case.out, first)


@pytest.mark.parametrize("parts", [2, 7])
def test_the_parts_of_any_dimension_write_each_element_once(case, parts):
    for dimension in range(len(case.kernel.window) + 1):
        writes = np.zeros(case.out.shape, int)
        for index in range(parts):
            case.out[...] = np.nan
            case.kernel.run_op(case.pack, case.kernel.window.split(dimension, index, parts), ThreadInfo())
            written = ~np.isnan(case.out)
            np.testing.assert_allclose(case.out[written], case.expected[written], atol=1e-5)
            writes += written
        assert (writes == 1).all()


def test_the_minimum_workload_is_a_count(case):
    for threads in 1, 2, 64:
        mws = case.kernel.get_mws(acl.cpu_info(), threads)
        assert type(mws) is int and mws >= 1


def test_a_pack_that_differs_from_the_configuration_is_refused(case):
    x = case.sources[0]
    for other in x[1:], x.astype(np.float64), np.asfortranarray(x):
        case.assert_refused("SRC_0 was configured as", {Slot.SRC: other})
    case.assert_refused("DST was configured as", {Slot.DST: case.out[1:]})
    case.assert_refused("no tensor in SRC_0", {Slot.SRC: None})
    case.assert_refused("NumPy array, not list", {Slot.SRC: x.tolist()}, error=TypeError)
    case.assert_refused("read-only", {Slot.DST: np.broadcast_to(case.out, case.out.shape)})


def test_a_destination_that_partly_overlaps_is_refused(case):
    x, memory = case.sources[0], np.zeros(10_000, np.float32)
    src, dst = memory[: x.size].reshape(x.shape), memory[1 : 1 + case.out.size].reshape(case.out.shape)
    case.assert_refused("DST overlaps SRC_0", {Slot.SRC: src, Slot.DST: dst})


def test_a_window_outside_the_kernels_is_refused(case):
    (start, end, step), *others = case.kernel.window
    for x in (start, end + step, step), (start - step, end, step):
        case.assert_refused("reaches outside", window=Window([x, *others]))
    case.assert_refused("reaches outside", window=Window([*case.kernel.window, (0, 2, 1)]))
    case.assert_refused("keep to the steps", window=Window([(start, end, step + 1), *others]))


def test_an_elementwise_kernel_runs_in_place():
    x, info = X.copy(), TensorInfo.of(X)
    kernel = kernels.CpuSubKernel.configure(info, info)
    kernel.run_op(TensorPack({Slot.SRC_0: x, Slot.SRC_1: Y, Slot.DST: x}), kernel.window, ThreadInfo())
    assert_identical(x, X - Y)


def test_one_kernel_serves_many_packs():
    kernel = kernels.CpuFloorKernel.configure(TensorInfo.of(X))
    outs = [np.empty_like(X), np.empty_like(X)]
    bound = [
        kernel.bind(TensorPack({Slot.SRC: x, Slot.DST: out})) for x, out in zip((X, Y), outs, strict=True)
    ]
    for each in bound:
        each.run(kernel.window, ThreadInfo())
    assert_identical(outs, np.floor([X, Y]))
