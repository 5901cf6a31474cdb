"""The public kernels, given any descriptions, windows, packs and hints."""

import contextlib
import inspect

import numpy as np
import pytest
from support import assert_identical, guarded, mischief

import acl
from acl import Hints, Slot, TensorInfo, TensorPack, Window, kernels

IMAGES = (2, 5, 6, 9)
# A little padding on each of five axes makes gigabytes, which would take minutes to fill.
_LARGEST_RESULT = 1 << 28
# The sources' shapes and the options of a valid configuration.
VALID = {
    "CpuActivationKernel": ([IMAGES], {}),
    "CpuAddKernel": ([IMAGES, (6, 1)], {}),
    "CpuDepthwiseConv2dKernel": ([IMAGES, (3, 3, 9)], {"padding": 1}),
    "CpuFloorKernel": ([IMAGES], {}),
    "CpuGemmKernel": ([(2, 9, 17), (17, 33)], {}),
    "CpuIm2ColKernel": ([IMAGES], {"kernel_size": 2}),
    "CpuPadKernel": ([IMAGES], {"pad_width": 2}),
    "CpuPool2dKernel": ([IMAGES], {"kernel_size": 3, "padding": 1}),
    "CpuReshapeKernel": ([IMAGES], {"shape": -1}),
    "CpuScaleKernel": ([IMAGES], {"size": (7, 3)}),
    "CpuSubKernel": ([IMAGES, IMAGES], {}),
}


def configured(random, name):
    """A kernel and a pack that suits it, unless this raises."""
    kind, (shapes, options) = getattr(kernels, name), VALID[name]
    dtype = random.choice(mischief.TYPES) if random.random() < 0.3 else np.float32

    def array(shape, dtype):
        values = mischief.array(random, shape, dtype)
        return values if random.random() < 0.4 else guarded(values, random.choice(["start", "end"]))

    sources = [array(mischief.shape_near(random, s) if random.random() < 0.3 else s, dtype) for s in shapes]
    infos, parameters = list(map(TensorInfo.of, sources)), inspect.signature(kind.__init__).parameters
    keys = [key for key, p in parameters.items() if p.kind == p.KEYWORD_ONLY and not key.startswith("_")]
    if random.random() < 0.4:
        options = {**options, random.choice(keys): mischief.value(random)}
    dst = kind.configure(*infos, **options).dst
    if dst.nbytes > _LARGEST_RESULT:
        raise MemoryError
    out = array(dst.shape, dst.dtype)
    kernel = kind.configure(*infos, TensorInfo.of(out), **options)
    return kernel, {**{Slot(i): x for i, x in enumerate(sources)}, Slot.DST: out}


def any_window(random, whole):
    def edges(start, end, step):
        if random.random() < 0.1:
            return mischief.integer(random), mischief.integer(random), random.choice([step, 1, 3])
        return *sorted(random.choice([*range(start, end, step), start, end, end]) for _ in range(2)), step

    return Window(edges(*whole[d]) for d in range(len(whole) + random.choice([0, 0, 0, -1, 1, 70])))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", kernels.__all__)
def test_any_use(name, cases):
    runs = 0
    for random in cases(120):
        try:
            kernel, tensors = configured(random, name)
            kernel.run_op(TensorPack(tensors), kernel.window, acl.ThreadInfo())
        except mischief.REFUSALS:
            continue
        expected, runs = tensors[Slot.DST].copy(), runs + 1
        for _ in range(4):
            pack = dict(tensors)
            if random.random() < 0.2:
                pack[random.choice(list(pack))] = random.choice(
                    [None, *tensors.values(), expected[..., None]]
                )
            pack[Slot.DST] = tensors[Slot.DST] if pack[Slot.DST] is not None else None
            with contextlib.suppress(*mischief.REFUSALS):
                hints = Hints(
                    random.randint(-1, 4), random.choice(["static", "dynamic"]), mischief.integer(random)
                )
                scheduler = acl.OpenMPScheduler(random.randint(1, 4))
                scheduler.schedule_op(kernel, hints, any_window(random, kernel.window), TensorPack(pack))
            if all(pack[slot] is tensors[slot] for slot in pack):
                assert_identical(tensors[Slot.DST], expected)
            tensors[Slot.DST][...] = expected
    assert runs


@pytest.mark.parametrize("name", kernels.__all__)
def test_validate_never_raises(name, cases):
    shapes, options = VALID[name]
    for random in cases(100):
        with contextlib.suppress(ValueError):
            infos = []
            for shape in shapes:
                sizes = [
                    2**44 if random.random() < 0.1 else size for size in mischief.shape_near(random, shape)
                ]
                strides = [mischief.integer(random) for _ in sizes] if random.random() < 0.3 else None
                infos.append(TensorInfo(sizes, "f4", strides))
        status = getattr(kernels, name).validate(*infos, **options)
        assert status or status.message
