"""Window squashing, and the minimum workload size."""

import math

import numpy as np
import pytest

import acl
from acl import TensorInfo, Window
from acl.kernels import CpuActivationKernel, CpuFloorKernel, CpuSubKernel


def info(*shape):
    return TensorInfo(shape, np.float32)


@pytest.mark.parametrize("shape", [(8, 64, 32), (1000, 3), (1, 5, 1, 7), (), (2,) * 20])
def test_contiguous_tensors_make_one_dimension(shape):
    kernel = CpuSubKernel.configure(info(*shape), info(*shape))
    assert kernel.window == Window([(0, math.prod(shape), 1)])
    assert kernel.split_dimension == Window.DIM_X


def test_tensors_in_the_same_other_order_squash_too():
    columns = TensorInfo.of(np.empty((8, 64, 32), np.float32, order="F"))
    assert CpuFloorKernel.configure(columns, columns).window == Window([(0, 8 * 64 * 32, 1)])


def test_a_gap_keeps_one_more_dimension_and_the_split_moves_there():
    kernel = CpuFloorKernel.configure(TensorInfo.of(np.empty((8, 64, 40), np.float32)[..., :32]))
    assert kernel.window == Window([(0, 32, 1), (0, 512, 1)])
    assert kernel.split_dimension == Window.DIM_Y


def test_a_short_dimension_is_not_the_one_split():
    kernel = CpuSubKernel.configure(info(2, 1, 16384), info(1, 1, 16384))
    assert kernel.window.num_iterations(kernel.split_dimension) == 16384


def mws(kernel, threads=2):
    return kernel.get_mws(acl.cpu_info(), threads)


def test_dearer_work_needs_fewer_iterations():
    relu, gelu = (CpuActivationKernel.configure(info(1 << 20), activation=name) for name in ("relu", "gelu"))
    assert 16 < mws(gelu) < mws(relu) < 1 << 19


def test_the_size_counts_iterations_of_the_split_dimension():
    rows, flat = (CpuSubKernel.configure(info(256, 4096), b) for b in (info(256, 1), info(256, 4096)))
    assert rows.split_dimension == Window.DIM_Y
    assert mws(rows) * 1000 < mws(flat)


def test_a_larger_team_needs_more_work_for_each_thread():
    kernel = CpuFloorKernel.configure(info(1 << 20))
    assert mws(kernel, 2) < mws(kernel, 64)


def test_a_slower_core_needs_less():
    kernel, cpu = CpuFloorKernel.configure(info(1 << 20)), acl.cpu_info()
    slow, fast = (cpu._replace(cores=(name,) * len(cpu.cores)) for name in ("Cortex-A53", "Neoverse-V1"))
    assert kernel.get_mws(slow, 2) < kernel.get_mws(fast, 2)


def test_the_defaults():
    assert mws(acl.Kernel()) == acl.Kernel.default_mws == 128
    assert acl.Kernel.small_network_mws == 256
