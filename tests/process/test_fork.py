"""A forked child computes correctly and never hangs, whatever its parent was doing."""

import pytest
from support.processes import run_python

SETUP = """
    import os, signal, threading, traceback, numpy as np
    x = np.ones((300, 300), "f4")

    def work():
        import acl
        acl.set_num_threads(3)
        assert (acl.matmul(x, x) == 300).all()

    def with_threads():
        import acl
        work()
        with acl.profile() as profile:
            # On a busy machine another thread may be late for many calls.
            while not any(span.worker for event in profile._collector.events[-1:] for span in event.spans):
                work()
        meeting = threading.Barrier(3, timeout=60)
        acl.get_scheduler().run_workloads([lambda info: meeting.wait()] * 3)

    def in_child(task):
        if not (child := os.fork()):
            signal.alarm(60)
            try:
                task()
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
"""
# Starts OpenMP's threads as another library would.
FOREIGN_OPENMP = """
    import ctypes
    gomp = ctypes.CDLL("libgomp.so.1")
    gomp.GOMP_parallel(gomp.omp_get_thread_num, None, 3, 0)
"""


def test_parent_child_and_grandchild_all_keep_their_threads():
    code = """
        with_threads()
        in_child(lambda: (with_threads(), in_child(with_threads)))
        with_threads()
    """
    run_python(SETUP, code)


@pytest.mark.parametrize("before", ["", "import acl", "work()"], ids=["unimported", "unused", "used"])
def test_after_another_library_used_openmp(before):
    run_python(SETUP, before, FOREIGN_OPENMP, "in_child(lambda: (with_threads(), in_child(with_threads)))")


@pytest.mark.parametrize("order", ["use_torch(); in_child(with_threads)", "in_child(both)"])
def test_a_child_that_imports_first_after_torch(order):
    pytest.importorskip("torch")
    code = """
        def use_torch():
            import torch
            torch.set_num_threads(3)
            torch.ones(1 << 20).exp()

        def both():
            use_torch()
            with_threads()
            in_child(with_threads)
    """
    run_python(SETUP, code, order)


def test_while_other_threads_are_importing_and_computing():
    code = """
        import acl
        from concurrent.futures import ThreadPoolExecutor
        stop = threading.Event()

        def everything():
            work()
            assert (acl.ops.Linear(x)(x) == 300).all() and acl.sum(acl.softmax(x)).round() == 300

        def busy():
            while not stop.is_set():
                everything()

        with ThreadPoolExecutor(2) as pool:
            futures = [pool.submit(busy) for _ in range(2)]
            try:
                for _ in range(10):
                    in_child(everything)
            finally:
                stop.set()
        [future.result() for future in futures]
    """
    run_python(SETUP, code)


def test_while_another_thread_plans_a_network_for_a_new_shape():
    pytest.importorskip("onnx")
    code = """
        import acl, itertools
        from support import networks
        network = acl.load(networks.chain(100, 8))

        def busy():
            for rows in itertools.count(2):
                network(np.ones((rows, 8), "f4"))

        threading.Thread(target=busy, daemon=True).start()
        for _ in range(5):
            in_child(lambda: np.testing.assert_equal(network(x[:1, :8]), 1))
    """
    run_python(SETUP, code)


def test_from_inside_a_workload_and_with_a_dead_pool():
    code = """
        import acl
        from concurrent.futures import ThreadPoolExecutor
        acl.OpenMPScheduler(2).run_workloads([lambda info: in_child(work)] * 2)
        with acl.use_scheduler(acl.ExecutorScheduler(ThreadPoolExecutor(2))):
            work()
            in_child(work)
    """
    run_python(SETUP, code)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_an_operator_in_a_pool_of_processes(method):
    code = f"""
        import acl, multiprocessing
        layer = acl.ops.Linear(x, activation="relu")
        work()
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            np.testing.assert_equal(pool.map(layer, [x, -x]), [300 * x, 0 * x])
    """
    run_python(SETUP, code)
