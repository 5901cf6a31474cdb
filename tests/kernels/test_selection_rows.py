"""Counting and listing what data selects: every row."""

import numpy as np
from support import LENGTHS, assert_identical, covers, guarded

import acl
from acl.kernels.movement.selection import CpuCountFlagsKernel, CpuListBoxesKernel, CpuListFlagsKernel

SHAPES = [(), *((n,) for n in LENGTHS), (70_001,), (5, 13), (9, 1), (3, 1, 4, 7)]


def run(kind, source, *arguments):
    kernel = kind.configure(acl.TensorInfo.of(source), *arguments)
    result = guarded(np.full(kernel.dst.shape, -7, np.int64))
    pack = acl.TensorPack({acl.Slot.SRC: guarded(source), acl.Slot.DST: result})
    kernel.run_op(pack, kernel.window, acl.ThreadInfo())
    return result


def flags_of(shapes):
    """Any byte but 0 is set."""
    rng = np.random.default_rng(0)
    for shape in shapes:
        for share in 0, 0.03, 0.5, 1:
            yield np.asarray((rng.random(shape) < share) * rng.integers(1, 256, shape), np.uint8)


@covers("count_flags")
def test_counting(row):
    for flags in flags_of([*SHAPES, (0,), (3, 0)]):
        assert run(CpuCountFlagsKernel, flags.view(bool)) == np.count_nonzero(flags)


@covers("list_flags")
def test_listing(row):
    for flags in flags_of(SHAPES[1:]):
        expected = np.array(np.nonzero(flags))
        assert_identical(run(CpuListFlagsKernel, flags.view(bool), expected.shape[1]), expected)


def test_flags_that_changed_since_they_were_counted():
    flags = np.arange(60).reshape(3, 20) % 2 == 1
    for count in 1, 5, 29, 31, 60:
        listed = run(CpuListFlagsKernel, flags, count)
        assert_identical(listed[:, :30], np.array(np.nonzero(flags))[:, :count])
        assert not listed[:, 30:].any()


@covers("list_boxes")
def test_boxes(row):
    rng = np.random.default_rng(0)
    for shape in (1, 1, 9), (2, 3, 5), (3, 4, 1):
        lists = rng.integers(shape[2], size=shape)
        expected = [[*at, box] for at in np.ndindex(shape[:2]) for box in lists[at][1 : 1 + lists[at][0]]]
        listed = run(CpuListBoxesKernel, np.moveaxis(lists, -1, 0).copy(), len(expected))
        assert_identical(listed, np.int64(expected).reshape(-1, 3))
