"""Tiles that are scheduled for one kind of core. A mixed board runs them beside the plain ones."""

import ctypes
import itertools
from unittest import mock

import numpy as np
import pytest
from support import assert_close, assert_identical, covers, guarded, sample
from support.rows import Uncached

import acl
from acl.core import _native, cpu, registry

# Where acl_ukernel holds its function.
_FUNCTION_OFFSET = 48


def plain_form(row):
    [plain] = [
        other
        for other in registry.runnable_rows(row.op)
        if not other.core and (other.simd, other.dtype, other.features) == (row.simd, row.dtype, row.features)
    ]
    return plain


def test_a_form_follows_its_plain_row_and_has_its_shape():
    for before, row in itertools.pairwise(sorted(registry.runnable_rows(), key=lambda row: row.address)):
        if row.core:
            plain = plain_form(row)
            assert plain_form(before) == plain
            assert row._replace(variant=plain.variant, core=0, address=plain.address) == plain


@covers("gemm", dtypes=["fp32"], where=lambda row: row.core)
def test_the_bits_are_those_of_the_plain_tile(row):
    def results():
        for depth, edge in itertools.product((3, 4, 7, 8, 12, 22), ("start", "end")):
            a, b = guarded(sample((10, depth), seed=1), edge), guarded(sample((depth, 16), seed=2), edge)
            product = acl.matmul(a, b)  # This b is one panel, and is read in place.
            assert_close(product, a.astype(np.float64) @ b)
            yield product
        x, weights = guarded(sample((1, 5, 6, 18), seed=1)), sample((37, 2, 3, 18), seed=2)
        yield acl.conv2d(x, weights, sample(37, seed=3), padding=1, activation="relu")

    with mock.patch("acl.ops.product.thin_product.small_row", return_value=None):
        found = list(results())
        with registry.restricted_to(Uncached(plain_form(row).name)):
            for result, expected in zip(found, results(), strict=True):
                assert_identical(result, expected)


@pytest.mark.parametrize("is_mixed", [False, True])
def test_on_a_mixed_board_a_part_takes_the_form_for_its_core(is_mixed):
    rows = sorted((row for row in registry.allowed("gemm", "fp32") if row.core), key=lambda row: row.address)
    if not rows:
        pytest.skip("only Arm has such rows")
    plain, ran = plain_form(rows[0]), set()
    # A copy of the table, whose functions say that they ran.
    size, tile = rows[0].address - plain.address, ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    table = ctypes.create_string_buffer(ctypes.string_at(plain.address, size * (len(rows) + 2)))
    spies = []
    for index, row in enumerate([plain, *rows]):
        slot = ctypes.c_void_p.from_buffer(table, index * size + _FUNCTION_OFFSET)
        real = tile(slot.value)
        spies.append(tile(lambda work, real=real, row=row: ran.add(row.core) or real(work)))
        slot.value = ctypes.cast(spies[-1], ctypes.c_void_p).value
    board = acl.cpu_info()._replace(
        cores=("Cortex-A76", "Cortex-A55" if is_mixed else "Cortex-A76"), capacities=(1, 1)
    )
    a, b = sample((15, 40), seed=1), sample((40, 32), seed=2)
    with (
        mock.patch.object(cpu, "describe_cpu", return_value=board),
        mock.patch(
            "acl.kernels.product.gemm.tile_for", return_value=plain._replace(address=ctypes.addressof(table))
        ),
        registry.restricted_to(Uncached("neon")),
    ):
        cpu.cpu_info.cache_clear()
        try:
            assert_close(acl.matmul(a, b), a.astype(np.float64) @ b)
        finally:
            cpu.cpu_info.cache_clear()
    assert ran == {
        _native.core_part() if is_mixed and _native.core_part() in {row.core for row in rows} else 0
    }
