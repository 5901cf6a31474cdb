"""Ctrl-C, a lack of memory and the end of the process."""

import pytest
from support.processes import run_python


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("layers", "rows", "width"), [(500, 8192, 256), (1, 16384, 4096)], ids=["many", "one"]
)
def test_ctrl_c_stops_a_network_and_leaves_it_usable(threads, layers, rows, width):
    """Each is over 500 GFLOP, in many short steps or in a single one."""
    pytest.importorskip("onnx")
    code = f"""
        import signal, acl, numpy as np
        from support import networks

        class Watcher(acl.InterceptorScheduler):
            def _run_plan(self, plan, arrays, recorders=()):
                self.written = arrays[-1][::64, ::64]
                self.written[...] = 0
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
                super()._run_plan(plan, arrays, recorders)

        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        acl.set_num_threads({threads})
        network, x = acl.load(networks.chain({layers}, {width})), np.ones(({rows}, {width}), "f4")
        try:
            with acl.use_scheduler(Watcher(acl.get_scheduler())) as watcher:
                network(x)
        except KeyboardInterrupt:
            print("stopped early" if watcher.written.mean() < 0.5 else "ran on")
        assert (network(x[:16]) == 1).all()
    """
    assert run_python(code) == "stopped early"


@pytest.mark.parametrize(("threads", "hidden"), [(1, 256), (2, 1024)], ids=["whole steps", "shared steps"])
def test_ctrl_c_stops_a_recurrence(threads, hidden):
    """The outputs are all 1, from the first step on."""
    pytest.importorskip("onnx")
    code = f"""
        import signal, acl, numpy as np
        from support.onnx_text import model

        class Watcher(acl.InterceptorScheduler):
            def _run_plan(self, plan, arrays, recorders=()):
                self.written = arrays[-1][::4096]
                self.written[...] = 0
                super()._run_plan(plan, arrays, recorders)

        def handler(*_):
            if watcher.written.any():
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                raise KeyboardInterrupt

        signal.signal(signal.SIGVTALRM, handler)
        acl.set_num_threads({threads})
        text = "(float[t, 1, 1] x) => (y) {{ y = RNN(x, w, r) }}"
        weights = dict(w=np.full((1, {hidden}, 1), 99, "f4"), r=np.ones((1, {hidden}, {hidden}), "f4"))
        network, x = acl.load(model(text, **weights)), np.ones(({(1 << 26) // hidden}, 1, 1), "f4")
        watcher = Watcher(acl.get_scheduler())
        watcher.written = np.zeros(1)
        try:
            with acl.use_scheduler(watcher):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
                network(x)
        except KeyboardInterrupt:
            print("ran on" if watcher.written.all() else "stopped early")
        assert (network(x[:16]) == 1).all()
    """
    assert run_python(code) == "stopped early"


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_handler_may_compute_in_the_middle_of_a_step(threads):
    code = f"""
        import signal, acl, numpy as np
        x, out, seen = np.ones((3072, 3072), "f4"), np.zeros((3072, 3072), "f4"), []

        def handler(*_):
            seen.append((acl.matmul(x[:300], x[:, :300]) == len(x)).all())

        signal.signal(signal.SIGVTALRM, handler)
        acl.set_num_threads({threads})
        acl.matmul(x[:9], x[:, :9])  # Or the signal could arrive during an import.
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        acl.matmul(x, x, out=out)
        assert seen == [True] and (out == len(x)).all()
    """
    run_python(code)


def test_a_failed_allocation_is_a_memory_error():
    code = """
        import resource, acl, numpy as np, pytest

        acl.set_num_threads(2)
        small, huge = np.ones((300, 300), "f4"), np.broadcast_to(np.float32(1), (1 << 15, 1 << 15))
        acl.matmul(small, small)
        with open("/proc/self/statm") as statm:
            limit = int(statm.read().split()[0]) * resource.getpagesize() + (500 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        out = np.zeros((1 << 15, 9), "f4")
        for attempt in [
            lambda: acl.floor(huge),  # A result,
            lambda: acl.matmul(huge, huge[:, :9], out=out),  # an intermediate,
            lambda: acl.ops.Linear(huge),  # and packed weights.
        ]:
            pytest.raises(MemoryError, attempt)
        assert not out.any() and (acl.matmul(small, small) == 300).all()
    """
    run_python(code)


def test_the_process_can_end_while_a_daemon_thread_computes():
    code = """
        import threading, acl, numpy as np
        x, started = np.ones((500, 500), "f4"), threading.Event()
        acl.set_num_threads(2)
        layer = acl.ops.Linear(x)

        def forever():
            while True:
                layer(x)
                started.set()

        threading.Thread(target=forever, daemon=True).start()
        started.wait()
    """
    run_python(code)


def test_a_thread_that_ends_takes_its_team_with_it():
    code = """
        import os, threading, time, acl, numpy as np
        x, before = np.ones((300, 300), "f4"), len(os.listdir("/proc/self/task"))
        acl.set_num_threads(4)
        threading.stack_size(256 << 10)  # As small as some servers make it.
        for _ in range(20):
            thread = threading.Thread(target=acl.matmul, args=(x, x))
            thread.start()
            thread.join()
        pooled = 3 * ("libomp" in open("/proc/self/maps").read())  # LLVM keeps one team for the next thread.
        while len(os.listdir("/proc/self/task")) > before + pooled:
            time.sleep(0.01)
    """
    run_python(code)
