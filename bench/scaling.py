"""Estimates how networks scale to many cores, from one core's times and each step's split.

A step takes as long as its busiest thread, plus a barrier. A part's time is its share of the
kernel's window; the work that parts repeat, and shared memory bandwidth, are left out. So these
are estimates, and upper bounds.
"""

import argparse
import math
from collections import Counter
from unittest import mock

import networks
import numpy as np
import runtimes

import acl
from acl.runtime.plan import Plan
from acl.runtime.scheduling.splitting import Split

THREADS = (4, 16, 64)
# Microseconds for one cache line to pass between cores; a barrier takes about log2(threads) such steps.
HANDOVER = 0.15


def plans_and_times(run: runtimes.Run) -> tuple[list[Plan], np.ndarray]:
    """The plans of one run, and each step's best time in microseconds on one thread."""
    rounds = []
    with acl.use_scheduler(acl.SingleThreadScheduler()) as scheduler:
        for _ in range(10):
            with (
                mock.patch.object(scheduler, "_run_plan", wraps=scheduler._run_plan) as spy,
                acl.profile() as profile,
            ):
                run()
            rounds.append([measurement.value for measurement in profile.measurements])
    return [call.args[0] for call in spy.call_args_list], np.min(rounds, axis=0)


def busiest_share(window: acl.Window, split: Split, threads: int) -> float:
    def volume(part: acl.Window) -> int:
        return math.prod(end - start for start, end, _ in part)

    loads = [0] * threads
    for part in split.windows(window):
        loads[loads.index(min(loads))] += volume(part)
    return max(loads) / volume(window)


def report(name: str, run: runtimes.Run, verbose: bool) -> list[float]:
    plans, times = plans_and_times(run)
    kernels = [step.kernel for plan in plans for step in plan.steps]
    speedups, idle = [], Counter()
    for threads in THREADS:
        tables = [(plan, plan._splits(threads)) for plan in plans]
        splits = [
            Split(*row) for plan, t in tables for row in ([()] * len(plan.steps) if t is None else t.tolist())
        ]
        shares = np.array([busiest_share(k.window, s, threads) for k, s in zip(kernels, splits, strict=True)])
        barriers = sum(split.parts > 1 for split in splits) * HANDOVER * (1 + math.log2(threads))
        speedups.append(times.sum() / ((times * shares).sum() + barriers))
        for kernel, share, time in zip(kernels, shares, times, strict=True):
            if threads == 16 and share > 1.5 / threads and time * share > 0.005 * (times * shares).sum():
                idle[f"{kernel.name} {kernel.dst.shape}: {1 / share:.1f} of 16 threads busy"] += 1
    print(f"{name:<20}" + "".join(f"{speedup:10.1f}" for speedup in speedups))
    for line, count in idle.items() if verbose else ():
        print(f"    {count} x {line}")
    return speedups


def estimates(verbose: bool = False) -> dict[str, list[float]]:
    print(f"{'estimated speed-up':<20}" + "".join(f"{f'{threads} cores':>10}" for threads in THREADS))
    work = [(name, file, networks.photo()) for name, (file, _) in networks.CONVOLUTIONAL.items()]
    work += [
        ("MiniLM, 128 tokens", "minilm", networks.tokens(1, 128)),
        ("ViT-base", "vit_base", networks.photo()),
    ]
    return {
        name: report(name, runtimes.on_acl(runtimes.models() / f"{file}.onnx", feeds), verbose)
        for name, file, feeds in work
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-v", "--verbose", action="store_true", help="list the steps that leave threads idle")
    estimates(parser.parse_args().verbose)


if __name__ == "__main__":
    main()
