"""SME2's tiles: when they are chosen, and the state that they must leave as they found it."""

import ctypes
import mmap
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import (
    assert_close,
    assert_identical,
    assert_same_on_any_threads,
    covers,
    guarded,
    sample,
    windows,
)
from support.quantized import centered, finished, random_qtensor
from support.rows import Uncached

import acl
from acl.core import registry

pytestmark = pytest.mark.skipif(
    not any(row.is_streaming for row in registry.runnable_rows()), reason="needs SME2"
)
fp32_tile = covers("gemm", dtypes=["fp32"], where=lambda row: row.is_streaming)


def streams(compute):
    with acl.profile() as profile:
        result = compute()
    return result, any("/sme2_" in measurement.name for measurement in profile.measurements)


@pytest.fixture
def product(rng):
    """Large enough to stream, and so small that it stays on the calling thread."""
    a, b = random_qtensor(rng, (64, 64)), random_qtensor(rng, (64, 64))
    expected = finished(centered(a) @ centered(b), a, b)
    with acl.use_isa("sme2"):
        assert streams(lambda: acl.matmul(a, b))[1]
        yield lambda: np.array_equal(acl.matmul(a, b), expected)


def machine_code(*words):
    """A function of two pointers."""
    page = mmap.mmap(-1, mmap.PAGESIZE)
    page.write(np.uint32([*words, 0xD65F03C0]).tobytes())  # ret
    address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(page)))
    assert (
        ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(len(page)), mmap.PROT_READ | mmap.PROT_EXEC) == 0
    )
    function = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p)(address.value)
    function.page = page
    return function


def register(read):
    return machine_code(read)(None, None)


MRS_SVCR, MRS_TPIDR2, MRS_FPSR, RDSVL = 0xD53B4240, 0xD53BD0A0, 0xD53B4420, 0x04BF5820


@fp32_tile
@pytest.mark.parametrize("edge", ["start", "end"])
def test_tall_tiles_give_the_bits_of_the_vector_tile(row, edge):
    for rows, depth, columns in (16, 16, 32), (32, 19, 33), (33, 35, 17), (49, 4, 70), (70, 21, 48):
        a, b = guarded(sample((rows, depth), seed=1), edge), guarded(sample((depth, columns), seed=2), edge)
        c, bias = guarded(sample((rows, columns), seed=3), edge), guarded(sample(columns, seed=4), edge)

        def results(a=a, b=b, c=c, bias=bias):
            return acl.gemm(a, b, c, alpha=0.5, beta=-2, activation="relu6"), acl.ops.Linear(b.T, bias)(a)

        found, exact = results(), a.astype(np.float64) @ b
        assert_close(found[0], (0.5 * exact - 2 * c).clip(0, 6))
        assert_close(found[1], exact + bias)
        with acl.use_isa("neon"):
            assert_identical(np.stack(found), np.stack(results()))


@fp32_tile
def test_a_depth_of_several_blocks(row):
    a, b = sample((9, 900), seed=1), sample((900, 20), seed=2)
    assert_close(acl.gemm(a, b, alpha=2, activation="relu"), (2 * a.astype(np.float64) @ b).clip(0))


@fp32_tile
def test_a_convolution_with_whole_tiles_inside_a_row(row):
    x, weights = guarded(sample((1, 2, 70, 17), seed=1)), sample((18, 2, 3, 17), seed=2)
    result = assert_same_on_any_threads(lambda: acl.conv2d(x, weights, padding=1))
    assert_close(result, windows.conv2d(x, weights, None, padding=((1, 1), (1, 1))))


@pytest.mark.parametrize("is_quantized", [False, True])
def test_only_large_products_stream_and_an_instruction_set_turns_it_off(rng, is_quantized):
    def make(*shape):
        return random_qtensor(rng, shape) if is_quantized else sample(shape)

    def run(function, *operands, **options):
        found, streamed = streams(lambda: function(*operands, **options))
        with acl.use_isa("neon"):
            expected, still = streams(lambda: function(*operands, **options))
        (assert_identical if is_quantized else assert_close)(found, expected)
        assert not still
        return streamed

    with registry.restricted_to(Uncached("")):
        assert run(acl.conv2d, make(1, 6, 6, 32), make(32, 3, 3, 32), padding=1)
        assert not run(acl.matmul, make(40, 31), make(31, 40))
        weights = make(64, 64)
        layer = acl.ops.Linear(weights)
        # One packing serves both tiles, and a plan for one height must not serve the others.
        for rows in 3, 65, 5, 63, 64:
            x = make(rows, 64)
            result, streamed = streams(lambda x=x: layer(x))
            assert streamed == (rows >= 64)
            if is_quantized:
                assert_identical(result, finished(centered(x) @ centered(weights).T, x, weights))
            else:
                assert_close(result, x.astype(np.float64) @ weights.T)


def test_the_mode_is_left_and_no_float_exception_is_raised(product):
    machine_code(0xD51B443F)(None, None)  # msr fpsr, xzr
    assert product()
    assert register(MRS_SVCR) == 0
    assert register(MRS_FPSR) & 0b111 == 0  # A change of mode sets invalid, division and overflow.


def test_a_callers_data_in_za_is_saved(product):
    size = register(RDSVL)
    data, saved = np.arange(size).astype(np.uint8), np.zeros((size, size), np.uint8)
    block = np.uint64([saved.ctypes.data, 3])
    leave_dormant = machine_code(
        0xD503457F,  # smstart za
        0x5280004C,  # mov w12, #2
        0xE1000000,  # ldr za[w12, 0], [x0]
        0xD51BD0A1,  # msr tpidr2_el0, x1
    )
    leave_dormant(data.ctypes.data, block.ctypes.data)
    assert product()
    assert register(MRS_TPIDR2) == register(MRS_SVCR) == 0
    assert_identical(saved[2], data)
    assert not saved[3:].any()


@pytest.mark.skipif(
    "ACL_TEST_CPU" in os.environ and "sve" not in acl.cpu_info().features,
    reason="with SME and no SVE, QEMU 11 crashes any program that gets a signal",
)
@pytest.mark.skipif(sys.platform != "linux", reason="it lays out Linux's stack_t")
def test_signals_do_no_harm(product):
    caught = []
    before = signal.signal(signal.SIGALRM, lambda *_: caught.append(True))
    # QEMU does not say how large a signal's frame can be, so ZA could overflow faulthandler's stack.
    sigaltstack, disabled, stack = ctypes.CDLL(None).sigaltstack, np.uint64([0, 2, 0]), np.zeros(3, np.uint64)
    assert sigaltstack(disabled.ctypes, stack.ctypes) == 0
    try:
        for count in range(20):
            signal.setitimer(signal.ITIMER_REAL, 0.0002 * (1 + count))
            while len(caught) == count:
                assert product()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        sigaltstack(stack.ctypes, None)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_a_forked_child_stream_too(product):
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda _: product(), range(9)))
    if not (child := os.fork()):
        try:
            os._exit(0 if product() else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
