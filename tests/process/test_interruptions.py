"""Ctrl-C, a lack of memory and the end of the process."""

import pytest
from support.processes import run_python


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_network_and_leaves_it_usable(threads):
    pytest.importorskip("onnx")
    code = f"""
        import os, signal, threading, acl, numpy as np
        from support import networks

        class Watcher(acl.InterceptorScheduler):
            def _run_plan(self, plan, arrays, recorders=()):
                self.result = arrays[-1]
                self.result[...] = 0
                threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
                super()._run_plan(plan, arrays, recorders)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        acl.set_num_threads({threads})
        network, x = acl.load(networks.chain(500, 256)), np.ones((8192, 256), "f4")  # 500 GFLOP.
        try:
            with acl.use_scheduler(Watcher(acl.get_scheduler())) as watcher:
                network(x)
        except KeyboardInterrupt:
            print("finished" if watcher.result.any() else "stopped early")
        assert (network(x[:16]) == 1).all()
    """
    assert run_python(code) == "stopped early"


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
        while len(os.listdir("/proc/self/task")) > before:
            time.sleep(0.01)
    """
    run_python(code)
