"""Selector names, and `use_isa`."""

import re

import numpy as np
import pytest
from support.processes import in_another_thread, run_python

import acl
from acl.core import registry

X = np.ones((4, 4), np.float32)


def instruction_sets_of(compute):
    with acl.profile() as profile:
        compute()
    return {measurement.name.partition("/")[2].partition("_")[0] for measurement in profile.measurements}


def test_names_are_distinct_and_follow_the_pattern():
    names = [row.name for row in registry.compiled_rows()]
    assert len(set(names)) == len(names)
    pattern = re.compile(r"(neon|sve|sme2|avx2|avx512|generic)_(fp|bf|s|u|x|b|qs|qu)(4|8|16|32|64)_\w+")
    assert [name for name in names if not pattern.fullmatch(name)] == []
    assert {"neon_fp32_floor", "neon_fp16_floor", "neon_fp32_nhwc_scale"} <= set(acl.registry.names())


def test_every_instruction_set_can_compute_everything():
    # Without a half-precision tile the weights are widened; only int16 tiles use the integer Winograd.
    shortcuts = {("gemm", "fp16"), ("gemm", "bf16"), ("gemm_fast_math", "fp16")}
    shortcuts |= {(op, "qs16") for op in ("gemm", "transform_tiles", "transform_sums")}
    shortcuts.add(("stacked_depthwise", "qs8"))  # It needs dot products; the plain depthwise row serves too.

    def abilities(isa):
        rows = [row for row in registry.runnable_rows() if row.simd in (isa, "generic")]
        return {(row.op, row.dtype) for row in rows} - shortcuts

    for isa in registry.instruction_sets():
        assert abilities(isa) == abilities("neon")


def test_use_isa_is_part_of_the_cache_key():
    for isa in registry.instruction_sets() * 2:
        with acl.use_isa(isa):
            assert instruction_sets_of(lambda: acl.floor(X)) == {isa}


def test_use_isa_permits_generic(isa):
    assert instruction_sets_of(lambda: acl.floor(X.astype(np.float64))) == {"generic"}


def test_use_isa_ends_with_its_block_and_stays_in_its_thread():
    default = instruction_sets_of(lambda: acl.floor(X))
    with pytest.raises(KeyError), acl.use_isa(registry.instruction_sets()[-1]):
        seen = in_another_thread(instruction_sets_of, lambda: acl.floor(X))
        raise KeyError
    assert seen == default == instruction_sets_of(lambda: acl.floor(X))


@pytest.mark.parametrize("name", ["mmx", "", "neon_fp32_floor", None])
def test_an_unknown_instruction_set_lists_the_known(name):
    with pytest.raises(ValueError, match="'neon'"):
        acl.use_isa(name)


def test_an_operator_keeps_the_instruction_set_it_was_made_under(isa):
    layer = acl.ops.Linear(X)
    for other in registry.instruction_sets():
        with acl.use_isa(other):
            assert instruction_sets_of(lambda: layer(X)) == {isa}
            assert (layer(X) == 4).all()


def test_the_environment_chooses_too():
    code = "import acl; print(acl.kernels.CpuFloorKernel.configure(acl.TensorInfo((4,), 'f4')).name)"
    assert run_python(code, ACL_ISA="neon") == "CpuFloorKernel/neon_fp32_floor"
    with pytest.raises(AssertionError, match=r"ValueError: ACL_ISA.*'mmx'"):
        run_python(code, ACL_ISA="mmx")
