"""Every case of every benchmark script, under pytest-benchmark.

    pytest bench -k "gemm and 256x256x256"

All contestants share this process, so compare runs of `acl` here, and use the scripts for ratios.
"""

import os
import sys
import time
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parent))
import harness

SCRIPTS = sorted(path for path in Path(__file__).parent.glob("*.py") if "\ndef cases(" in path.read_text())
# Long enough for the last contestant's idle threads to stop spinning, in seconds.
SETTLE = 0.2


def rows():
    for threads in 1, 2:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        for script in SCRIPTS:
            try:
                names = [(case.name, list(case.contestants)) for case in harness.load_cases(script)]
            except FileNotFoundError as error:
                yield pytest.param(script, "", "", threads, marks=pytest.mark.skip(reason=str(error)))
                continue
            for name, contestants in names:
                for key in contestants:
                    yield pytest.param(
                        script, name, key, threads, id=f"{script.stem}-{name}-{threads}t-{key}"
                    )


@pytest.mark.parametrize(("script", "name", "contestant", "threads"), list(rows()))
def test_case(benchmark, monkeypatch, script, name, contestant, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    case = next(case for case in harness.load_cases(script) if case.name == name)
    run = case.contestants[contestant]()
    benchmark.group = f"{name}, {threads} thread(s)"
    with threadpool_limits(threads):
        time.sleep(SETTLE)
        assert benchmark(run) is not None
