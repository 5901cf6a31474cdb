"""The strided copy, on each kind of stride that has a form of its own."""

import itertools

import numpy as np
from support import EMULATED, assert_identical, covers, dtype_of, guarded, sample

import acl

SIDES = (3, 17, 70) if EMULATED else (1, 2, 3, 4, 5, 8, 16, 17, 33, 70, 300)


def views(x):
    yield from (x.T, x[::-1], x[:, ::-1], x[:, ::2], x[:, ::3], x[:, 1:].T, x[::-1].T)
    yield from (np.broadcast_to(x[:, :1], x.shape), np.broadcast_to(x[:1], x.shape))


@covers("copy")
def test_copy(row):
    for index, rows in enumerate(SIDES):
        for columns in SIDES[-index], SIDES[-1 - index], SIDES[-1]:
            x = guarded(sample((rows, columns), dtype_of(row)), "start" if index % 2 else "end")
            for view in views(x):
                out = guarded(np.zeros(view.shape, x.dtype))
                assert_identical(acl.reshape(view, view.shape, out=out), view)
            spread = np.zeros((rows, 2 * columns), x.dtype)
            acl.reshape(x, x.shape, out=spread[:, ::2])
            assert_identical(spread[:, ::2], x)
            assert not spread[:, 1::2].any()


@covers("copy")
def test_a_few_channels(row):
    for channels, pixels, edge in itertools.product((2, 3, 4, 7, 16), (64, 83), ("start", "end")):
        x = guarded(sample((pixels, channels), dtype_of(row)), edge)
        grey = np.broadcast_to(x.ravel()[-pixels:, None], x.shape)
        for view in x[:, ::-1], x[::-1], x[:, 1:], x[::-1, :-1], x[::-1, :0:-1], x[:, -1], x[::-1, 0], grey:
            out = guarded(np.zeros(view.shape, x.dtype))
            assert_identical(acl.reshape(view, view.shape, out=out), view)


@covers("copy")
def test_long_runs_at_any_distance_within_a_page(row):
    dtype, count = dtype_of(row), 4999
    x, memory = sample((count,), dtype), np.zeros(count * dtype.itemsize + 8192, np.uint8)
    for distance in 0, 1, 16, 31, 63, 64, 4095:
        start = (x.ctypes.data + distance - memory.ctypes.data) % 4096
        for view in x, np.broadcast_to(x[7], x.shape):
            memory[:] = 0
            out = memory[start : start + x.nbytes].view(dtype)
            assert_identical(acl.reshape(view, x.shape, out=out), view)
            out[:] = 0
            assert not memory.any()


@covers("copy")
def test_stacks_of_small_planes(row):
    x = guarded(sample((3, 5, 4, 18), dtype_of(row)))
    for order in itertools.permutations(range(4)):
        out = guarded(np.zeros(x.transpose(order).shape, x.dtype))
        assert_identical(acl.permute_dims(x, order, out=out), x.transpose(order))


@covers("copy")
def test_transpositions_whose_rows_share_cache_sets(row):
    dtype = dtype_of(row)
    line = 1024 // dtype.itemsize
    shapes = [(line, 19), (19, line), (line, 261), (4 * line, 70), (4 * line, 7)]
    for shape in shapes[::2] if EMULATED else [*shapes, (line, line), (4 * line, line)]:
        x = guarded(sample(shape, dtype))
        assert_identical(acl.permute_dims(x, (1, 0), out=guarded(np.zeros_like(x.T, order="C"))), x.T)
