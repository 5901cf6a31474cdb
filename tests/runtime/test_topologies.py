"""Boards that we do not have, described as Linux describes them."""

import heapq
import math
from typing import NamedTuple

import numpy as np
import pytest
from support import assert_identical
from support.doubles import NotingScheduler
from support.rows import Uncached

import acl
from acl.core import cpu, registry
from acl.kernels.product import tiles


class Cluster(NamedTuple):
    cores: int
    part: int
    capacity: int
    l1_kib: int
    l2_kib: int
    shares_l2: bool = False


BOARDS = {
    "rk3588": [Cluster(4, 0xD05, 400, 32, 128), Cluster(4, 0xD0B, 1024, 64, 512)],
    "rk3399": [Cluster(4, 0xD03, 380, 32, 512, True), Cluster(2, 0xD08, 1024, 32, 1024, True)],
    "phone": [
        Cluster(4, 0xD46, 256, 32, 256, True),
        Cluster(3, 0xD47, 800, 32, 512),
        Cluster(1, 0xD48, 1024, 64, 1024),
    ],
    "pi3": [Cluster(4, 0xD03, 1024, 32, 512, True)],
    "pi4": [Cluster(4, 0xD08, 1024, 32, 1024, True)],
    "graviton2": [Cluster(4, 0xD0C, 1024, 64, 1024)],
    "graviton3": [Cluster(4, 0xD40, 1024, 64, 1024)],
}
MIXED = ["rk3588", "rk3399", "phone"]


def describe(root, board, cpus=None):
    first = 0
    for cluster in BOARDS[board]:
        for core in range(first, first + cluster.cores):
            l2_sharers = (1 << cluster.cores) - 1 << first if cluster.shares_l2 else 1 << core
            caches = [
                (1, "Data", cluster.l1_kib, 1 << core),
                (1, "Instruction", 16, 1 << core),
                (2, "Unified", cluster.l2_kib, l2_sharers),
            ]
            files = {
                "cpu_capacity": cluster.capacity,
                "regs/identification/midr_el1": f"{0x410F0001 | cluster.part << 4:#018x}",
            }
            for index, (level, kind, size, sharers) in enumerate(caches):
                fields = {
                    "level": level,
                    "type": kind,
                    "size": f"{size}K",
                    "shared_cpu_map": f"{sharers:02x}",
                }
                files |= {f"cache/index{index}/{name}": value for name, value in fields.items()}
            for name, value in files.items():
                path = root / board / f"cpu{core}" / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{value}\n")
        first += cluster.cores
    return cpu.describe_cpu(str(root / board), cpus or list(range(first)))


@pytest.fixture(params=MIXED)
def mixed_board(request, tmp_path, monkeypatch):
    """Makes `cpu_info()` that of a board with big and little cores."""
    board = describe(tmp_path, request.param)
    monkeypatch.setattr(cpu, "describe_cpu", lambda *_: board)
    cpu.cpu_info.cache_clear()
    yield board
    cpu.cpu_info.cache_clear()


def test_cores_are_named_and_caches_are_the_poorest_cores_share(tmp_path):
    board = describe(tmp_path, "rk3399")
    assert board.cores == ("Cortex-A53",) * 4 + ("Cortex-A72",) * 2
    assert (board.l1_bytes, board.l2_bytes) == (32 << 10, 128 << 10)


@pytest.mark.parametrize("name", BOARDS)
def test_mixed_cores_are_recognised(tmp_path, name):
    assert describe(tmp_path, name).is_heterogeneous == (name in MIXED)


def test_only_the_cores_that_the_process_may_use_count(tmp_path):
    big = describe(tmp_path, "rk3588", cpus=[4, 5, 6, 7])
    assert not big.is_heterogeneous and (big.l1_bytes, big.l2_bytes) == (64 << 10, 512 << 10)


def test_the_running_core_stands_for_all_if_the_system_does_not_list_it(tmp_path):
    describe(tmp_path, "rk3399")
    assert cpu.describe_cpu(str(tmp_path), [0, 1], 0xD05).cores == ("Cortex-A55",) * 2
    assert cpu.describe_cpu(str(tmp_path / "rk3399"), [0, 5], 0xD03).cores == ("Cortex-A53", "Cortex-A72")


def test_a_system_that_reports_nothing_gets_small_caches(tmp_path):
    bare = cpu.describe_cpu(str(tmp_path), [0, 1])
    assert not bare.is_heterogeneous and (bare.l1_bytes, bare.l2_bytes) == (32 << 10, 256 << 10)


def test_a_faster_core_needs_more_work_for_a_second_thread(tmp_path):
    kernel = acl.kernels.CpuSubKernel.configure(*[acl.TensorInfo((1 << 20,), np.float32)] * 2)
    sizes = [kernel.get_mws(describe(tmp_path, name), 4) for name in ("pi3", "pi4", "graviton2", "graviton3")]
    assert sizes == sorted(set(sizes))


@pytest.mark.parametrize("name", BOARDS)
def test_gemm_blocks_fit_the_caches_and_use_them(tmp_path, name):
    board, fp32 = describe(tmp_path, name), np.dtype(np.float32)
    tile = tiles.tile_for(fp32)
    blocks = tiles.blocking(board, tile, fp32, columns=4096, taps=1, depth=4096)
    assert board.l2_bytes / 8 < math.prod(blocks) * 4 <= board.l2_bytes / 2
    assert tile.tile_rows * blocks.block_depth * 4 <= board.l1_bytes


@pytest.mark.parametrize(("bits", "first"), [(128, "neon"), (256, "sve"), (512, "sve")])
def test_sve_is_preferred_only_when_it_is_wider(bits, first):
    assert (
        min(["sve", "neon"], key=registry.preference(acl.cpu_info()._replace(sve_bits=bits)).index) == first
    )


def layer(size, channels, *weights, **options):
    conv = acl.ops.Conv2d(np.ones(weights, np.float32), padding="same", **options)
    return conv(np.ones((1, size, size, channels), np.float32))


WORK = {
    "exp": lambda: acl.exp(np.ones(1 << 21, np.float32)),
    "softmax": lambda: acl.softmax(np.ones((1536, 512), np.float32)),
    "matmul": lambda: acl.matmul(*np.ones((2, 512, 512), np.float32)),
    "batched matmul": lambda: acl.matmul(*np.ones((2, 24, 128, 128), np.float32)),
    "a matmul for each core": lambda: acl.matmul(*np.ones((2, 8, 256, 256), np.float32)),
    "1x1": lambda: layer(56, 64, 256, 1, 1, 64),
    "3x3": lambda: layer(56, 64, 64, 3, 3, 64),
    "small 3x3": lambda: layer(14, 256, 256, 3, 3, 256),
    "depthwise": lambda: layer(112, 96, 96, 3, 3, 1, groups=96),
}


class PlanCatcher(acl.SingleThreadScheduler):
    def _run_plan(self, plan, arrays, recorders=()):
        self.plan = plan
        super()._run_plan(plan, arrays, recorders)


def finishing_time(parts, speeds):
    """Each core takes the next part when it comes free, as the team's threads do; the slowest first."""
    cores = sorted((0, speed) for speed in speeds)
    for part in parts:
        time, speed = cores[0]
        heapq.heapreplace(cores, (time + part / speed, speed))
    return max(cores)[0]


@pytest.mark.parametrize("name", WORK)
def test_no_run_waits_for_an_equal_share_on_the_slowest_core(mixed_board, name):
    speeds = mixed_board.capacities
    with registry.restricted_to(Uncached("neon")), acl.use_scheduler(PlanCatcher()) as catcher:
        WORK[name]()
    modelled = equal_shares = 0
    for step, split in zip(catcher.plan.steps, catcher.plan._splits(len(speeds)).tolist(), strict=True):
        windows = acl.runtime.scheduling.splitting.Split(*split).windows(step.kernel.window)
        sizes = np.array([math.prod(axis.end - axis.start for axis in window) for window in windows])
        modelled += step.kernel._cycles * finishing_time(sizes / sizes.sum(), speeds)
        equal_shares += step.kernel._cycles / len(speeds) / min(speeds)
    assert modelled < 0.8 * equal_shares


def test_other_schedulers_get_several_parts_for_each_thread_too(mixed_board):
    with acl.use_scheduler(NotingScheduler(threads=4)) as scheduler:
        WORK["exp"]()
    assert min(scheduler.batches) >= 3 * 4


def test_the_finer_division_changes_no_result(mixed_board, rng):
    x, linear = (
        rng.standard_normal((200, 300), np.float32),
        acl.ops.Linear(rng.random((500, 300), np.float32)),
    )
    with acl.use_scheduler(acl.OpenMPScheduler(len(mixed_board.cores))):
        divided = linear(x)
    with acl.use_scheduler(acl.SingleThreadScheduler()):
        assert_identical(divided, linear(x))
