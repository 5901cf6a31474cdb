"""Test inputs: seeded values, awkward strides, and memory that faults when overrun."""

import ctypes
import mmap

import numpy as np

# Around one vector and one unrolled group of vectors, on every instruction set.
LENGTHS = (1, 3, 4, 7, 8, 15, 16, 17, 33, 67, 131)

_PROT_NONE = 0
_libc = ctypes.CDLL(None, use_errno=True)


def sample(shape, dtype=np.float32, seed=0):
    """Normal floats, or integers over the type's whole range. `seed` may be a generator."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(rng.standard_normal(shape)).astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))


def special_values(dtype):
    """The values at which arithmetic in this type tends to go wrong."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        positive = np.array(
            [0, info.smallest_subnormal, info.tiny, 0.5, 1, 1.5, 2.5, info.max, np.inf], dtype
        )
        return np.concatenate([positive, -positive, np.array([np.nan], dtype)])
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array(sorted({low, low + 1, max(low, -1), 0, 1, 2, high // 2, high - 1, high}), dtype)


def guarded(array, edge="end"):
    """A contiguous copy whose "end" or "start" touches a page that faults on any access."""
    array, page = np.asarray(array), mmap.PAGESIZE
    usable = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, usable + 2 * page), np.uint8)
    for offset in 0, page + usable:
        if _libc.mprotect(ctypes.c_void_p(memory.ctypes.data + offset), ctypes.c_size_t(page), _PROT_NONE):
            raise OSError(ctypes.get_errno(), "mprotect failed")
    start = {"start": page, "end": page + usable - array.nbytes}[edge]
    return _filled(memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape), array)


def _filled(target, values):
    target[...] = values
    return target


def _poison(shape, dtype):
    """All bits set, which is NaN in a float: a kernel that reads a gap spoils its result."""
    return np.full((*shape, dtype.itemsize), 0xFF, np.uint8).view(dtype)[..., 0]


def _reversed(x):
    backwards = (slice(None, None, -1),) * x.ndim
    return _filled(guarded(x, "start")[(*backwards, ...)], x)


def _every_other(x):
    steps = (slice(None, None, 2),) * x.ndim
    return _filled(_poison([2 * size for size in x.shape], x.dtype)[(*steps, ...)], x)


def _cropped(x):
    inner = (slice(1, -1),) * x.ndim
    return _filled(_poison([size + 2 for size in x.shape], x.dtype)[(*inner, ...)], x)


def _unaligned(x):
    return _filled(np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape), x)


# Each makes a writable array of equal values, so it serves for an input or for `out`.
STRIDES = {
    "guard_after": guarded,
    "guard_before": lambda x: guarded(x, "start"),
    "transposed": lambda x: guarded(x.T).T,
    "reversed": _reversed,
    "every_other": _every_other,
    "cropped": _cropped,
    "unaligned": _unaligned,
}
