"""Feature detection, and what becomes of rows that the CPU cannot run."""

import os

import numpy as np
import pytest

import acl
from acl.core import registry

WIDE = {"sve", "avx2", "avx512"}


@pytest.mark.skipif("ACL_TEST_FEATURES" not in os.environ, reason="only an emulated CPU is known in advance")
def test_the_emulated_cpu_is_detected():
    assert acl.cpu_info().features == set(os.environ["ACL_TEST_FEATURES"].split(","))
    assert acl.cpu_info().sve_bits == int(os.environ["ACL_TEST_SVE_BITS"])


@pytest.mark.skipif("ACL_TEST_CPU" not in os.environ, reason="only an emulated CPU is known in advance")
def test_only_in_order_cores_get_their_own_tiles():
    expected = {
        "cortex-a53": {"neon_fp32_gemm_a53", "neon_qs8_gemm_a53", "neon_qs16_gemm_a53"},
        "cortex-a55": {"neon_fp32_gemm_a55", "neon_qs8_gemm_dot_a55"},
    }
    rows = [registry.select("gemm", token) for token in ("fp32", "qs8", "qs16")]
    assert {row.name for row in rows if row.core} == expected.get(os.environ["ACL_TEST_CPU"], set())


def test_the_build_has_every_instruction_set_of_the_cpu():
    assert set(registry.instruction_sets()) == {"neon"} | (acl.cpu_info().features & WIDE)


def test_the_widest_vectors_win_and_neon_wins_a_tie():
    cpu = acl.cpu_info()
    bits = {"neon": 128, "sve": cpu.sve_bits, "avx2": 256, "avx512": 512}
    expected = max((isa for isa in bits if isa in cpu.features | {"neon"}), key=bits.get)
    with registry.restricted_to(""):
        kernel = acl.kernels.CpuFloorKernel.configure(acl.TensorInfo((8,), np.float32))
    assert kernel.name == f"CpuFloorKernel/{expected}_fp32_floor"


def test_a_row_is_refused_exactly_when_the_cpu_lacks_its_features():
    for row in registry.compiled_rows():
        if missing := row.features - acl.cpu_info().features:
            with pytest.raises(ValueError, match=f"needs {', '.join(sorted(missing))}, which this CPU lacks"):
                registry.select(row.op, row.dtype, row.name)
        else:
            assert registry.select(row.op, row.dtype, row.name) == row


def test_an_absent_instruction_set_is_an_error():
    for isa in WIDE - acl.cpu_info().features:
        with pytest.raises(ValueError, match="this CPU cannot run"):
            acl.use_isa(isa)
        with pytest.raises(ValueError, match=r"which this CPU lacks|is not in this"):
            acl.kernels.CpuFloorKernel.configure(
                acl.TensorInfo((8,), np.float32), ukernel=f"{isa}_fp32_floor"
            )
