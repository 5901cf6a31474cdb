"""Every worker computes in the caller's floating-point mode, and then has its own again."""

import contextlib
import ctypes
import platform
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_identical

import acl

_libc = ctypes.CDLL(None)
_IS_X86 = platform.machine() == "x86_64"
# The word of `fenv_t` that holds MXCSR or FPCR, and the bits of each mode in it.
_WORD = {"Linux": 7 if _IS_X86 else 0, "Darwin": 1 if _IS_X86 else 2}[platform.system()]
_BITS = {"flush": 0x8040 if _IS_X86 else 1 << 24, "upward": 0x4000 if _IS_X86 else 1 << 22}
# A factor whose square shows the mode: it is subnormal, or rounds down to the nearest.
_FACTORS = {"flush": np.float32(1e-20), "upward": np.float32(1 + 2**-23)}
_SQUARES = {"flush": np.float32(0), "upward": np.float32(1 + 3 * 2**-23)}


@contextlib.contextmanager
def in_mode(mode):
    saved = (ctypes.c_uint32 * 16)()
    _libc.fegetenv(saved)
    changed = type(saved)(*saved)
    changed[_WORD] |= _BITS[mode]
    _libc.fesetenv(changed)
    try:
        yield
    finally:
        _libc.fesetenv(saved)


def is_in(mode):
    environment = (ctypes.c_uint32 * 16)()
    _libc.fegetenv(environment)
    return environment[_WORD] & _BITS[mode] == _BITS[mode]


def modes_of_workers(scheduler, mode):
    """Each thread takes one workload, since they wait for each other."""
    threads = scheduler.num_threads()
    meeting, seen = threading.Barrier(threads, timeout=60), []
    scheduler.run_workloads([lambda info: (meeting.wait(), seen.append(is_in(mode)))] * threads)
    return seen


@pytest.mark.parametrize("mode", _BITS)
def test_results_follow_the_caller(scheduler, mode):
    x = np.full(1 << 20, _FACTORS[mode])
    usual = x * x
    with acl.use_scheduler(scheduler):
        for _ in range(5):
            assert_identical(acl.multiply(x, x), usual)
            with in_mode(mode):
                result = acl.multiply(x, x)
            assert_identical(result, np.full_like(x, _SQUARES[mode]))


@pytest.mark.parametrize("mode", _BITS)
def test_workloads_follow_the_caller(mode):
    with ThreadPoolExecutor(2) as pool:
        for scheduler in acl.OpenMPScheduler(3), acl.ExecutorScheduler(pool, 3):
            assert set(modes_of_workers(scheduler, mode)) == {False}
            with in_mode(mode):
                assert set(modes_of_workers(scheduler, mode)) == {True}


def test_a_pool_gets_its_own_mode_back_even_after_an_error():
    meeting = threading.Barrier(2, timeout=60)
    with ThreadPoolExecutor(1) as pool:
        assert not pool.submit(is_in, "flush").result()
        with in_mode("flush"), pytest.raises(ZeroDivisionError):
            acl.ExecutorScheduler(pool, 2).run_workloads([lambda info: meeting.wait() // 0] * 2)
        assert not pool.submit(is_in, "flush").result()


def test_openmp_gets_its_own_mode_back():
    # Finds the runtime that the engine is linked to, to use its threads as another library would.
    openmp = ctypes.CDLL(acl.runtime._engine.__file__)
    if not hasattr(openmp, "GOMP_parallel"):
        pytest.skip("built without OpenMP")
    team, x, seen = acl.OpenMPScheduler(3), np.ones(1 << 20, np.float32), []
    modes_of_workers(team, "flush")
    with in_mode("flush"), acl.use_scheduler(team):
        acl.multiply(x, x)
        modes_of_workers(team, "flush")
    openmp.GOMP_parallel(ctypes.CFUNCTYPE(None)(lambda: seen.append(is_in("flush"))), None, 3, 0)
    assert seen == [False] * 3
