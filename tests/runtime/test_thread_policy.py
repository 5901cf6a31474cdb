"""The default number of threads."""

import os

import pytest
from support.processes import run_python

import acl
from acl.runtime.scheduling import thread_policy

V1 = "sys/fs/cgroup/cpu,cpuacct/pod"


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 16),
        ({"sys/fs/cgroup/cpu.max": "200000 100000"}, 2),
        ({"sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        ({"sys/fs/cgroup/cpu.max": "250000 100000"}, 3),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, 16),
        ({"sys/fs/cgroup/cpu.max": "6400000 100000"}, 16),
        ({"sys/fs/cgroup/cpu.max": "nonsense", "proc/self/cgroup": "nonsense"}, 16),
        (
            {
                "proc/self/cgroup": "0::/slice/unit",
                "sys/fs/cgroup/slice/cpu.max": "300000 100000",
                "sys/fs/cgroup/slice/unit/cpu.max": "max 100000",
            },
            3,
        ),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}, 16),
        (
            {
                "proc/self/cgroup": "5:memory:/other\n4:cpu,cpuacct:/pod/box",
                f"{V1}/cpu.cfs_quota_us": "400000",
                f"{V1}/cpu.cfs_period_us": "100000",
            },
            4,
        ),
        # A container without its own namespace: it is told the host's path, but sees its group as the root.
        (
            {
                "proc/self/cgroup": "4:cpu,cpuacct:/docker/abc",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "200000",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
            2,
        ),
    ],
)
def test_quotas_on_sixteen_cpus(tmp_path, monkeypatch, files, threads):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(16)))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert thread_policy.thread_limit(0, str(tmp_path)) == threads


def test_affinity_counts_even_when_set_after_the_import():
    code = """
        import os, acl
        acl.get_num_threads()
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(acl.get_num_threads())
    """
    assert run_python(code) == "1"


@pytest.mark.skipif(not acl.runtime._engine.HAS_OPENMP, reason="built without OpenMP")
@pytest.mark.parametrize("variable", ["GOMP_CPU_AFFINITY", "KMP_AFFINITY", "OMP_PLACES", "OMP_PROC_BIND"])
def test_pinned_threads_are_all_used(variable):
    cpus = sorted(os.sched_getaffinity(0))
    value = {
        "GOMP_CPU_AFFINITY": " ".join(map(str, cpus)),
        "KMP_AFFINITY": "granularity=fine,compact",
        "OMP_PLACES": "threads",
        "OMP_PROC_BIND": "true",
    }[variable]
    code = "import acl; print(acl.get_num_threads())"
    assert run_python(code, **{variable: value}) == run_python(code)


def test_threads_pinned_to_one_cpu_do_not_crowd_it():
    cpu = min(os.sched_getaffinity(0))
    assert run_python("import acl; print(acl.get_num_threads())", GOMP_CPU_AFFINITY=f"{cpu} {cpu}") == "1"


def test_the_environment_counts_and_an_explicit_setting_wins():
    code = """
        import acl, os
        from concurrent.futures import ThreadPoolExecutor
        print(acl.get_num_threads(), acl.ExecutorScheduler(ThreadPoolExecutor()).num_threads())
        os.environ["OMP_NUM_THREADS"] = "3"  # Too late for OpenMP itself.
        print(acl.get_num_threads())
        acl.set_num_threads(7)
        print(acl.get_num_threads())
    """
    assert run_python(code, OMP_NUM_THREADS="5,1").split() == ["5", "5", "3", "7"]


def test_threadpoolctl_limits_a_warm_function_and_then_lets_go():
    pytest.importorskip("threadpoolctl")
    code = """
        import acl, numpy as np, threadpoolctl
        x = np.ones(1 << 20, "f4")

        def show():
            with acl.profile() as profile:
                # On a busy machine another thread may be late for many calls.
                for _ in range(100 if acl.get_num_threads() == 1 else 50_000):
                    acl.floor(x)
                    if any(span.worker for span in profile._collector.events[-1].spans):
                        break
            workers = {span.worker for event in profile._collector.events for span in event.spans}
            print(acl.get_num_threads(), workers != {0})

        with threadpoolctl.threadpool_limits(1):  # Before anything is used.
            show()
        show()
        with threadpoolctl.threadpool_limits(1):
            show()
            acl.set_num_threads(2)
            show()
            acl.set_num_threads(0)
        show()
    """
    assert run_python(code, OMP_NUM_THREADS="3").splitlines() == [
        "1 False",
        "3 True",
        "1 False",
        "2 True",
        "3 True",
    ]
