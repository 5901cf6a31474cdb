"""What the cache of plans drops and keeps, and that planning holds nothing up."""

import gc
import threading
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from support import networks, sample
from support.processes import run_python

import acl
from acl.graph.execution import stages
from acl.runtime.cache import Recent


def test_the_least_recently_used_goes():
    cache = Recent(3, 100)
    for key in "abc":
        cache.put(key, key, 10)
    assert cache.get("a") == "a"
    assert cache.put("d", "d", 10) == ["b"]
    assert cache.nbytes == 30


def test_bytes_are_bounded_but_a_newcomer_stays():
    cache = Recent(9, 100)
    cache.put("a", "a", 60)
    cache.put("a", "a", 50)
    assert cache.put("b", "b", 50) == []
    assert cache.put("huge", "huge", 500) == ["a", "b"]
    assert (list(cache.items), cache.nbytes) == (["huge"], 500)


def hits(cache, keys):
    count = 0
    for key in keys:
        if cache.get(key) is None:
            cache.put(key, key, 1)
        else:
            count += 1
    return count


def test_a_cycle_that_is_too_long_still_hits():
    assert hits(Recent(100, 1000), [*range(125)] * 20) > 0.7 * 125 * 19


def test_a_new_working_set_replaces_the_old():
    cache = Recent(20, 1000)
    hits(cache, [*range(20), *[*range(100, 105)] * 30])
    assert hits(cache, range(100, 105)) == 5


def test_a_template_is_counted_at_about_what_it_holds():
    pytest.importorskip("onnx")
    network = acl.load(networks.classifier())
    network._model.first_stage(((1, 3, 32, 32),))
    cache = network._model.runner.cache
    counted = cache.templates.nbytes + cache.bound.nbytes
    tracemalloc.start()
    network._model.first_stage(((2, 3, 32, 32),))
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(cache.templates.items) == 2
    assert 0.7 < (cache.templates.nbytes + cache.bound.nbytes - counted) / held < 1.4


def test_one_network_plans_while_another_is_held_up():
    pytest.importorskip("onnx")
    held_up, other = (acl.load(networks.classifier()) for _ in range(2))
    x, has_begun, may_end = sample((1, 3, 16, 16)), threading.Event(), threading.Event()
    thread = threading.Thread(target=held_up, args=[x])

    def pause():
        if threading.current_thread() is thread:
            has_begun.set()
            may_end.wait()

    with mock.patch.object(stages, "let_other_threads_run", pause):
        thread.start()
        has_begun.wait()
        results = [other(x), held_up(x)]
        may_end.set()
        thread.join()
    np.testing.assert_array_equal(*results)
    assert gc.isenabled()


def test_a_fork_in_the_middle_of_planning():
    pytest.importorskip("onnx")
    code = """
        import gc, os, threading, numpy as np, acl
        from acl.graph.execution import stages
        from support import networks
        network, x = acl.load(networks.classifier()), np.ones((1, 3, 16, 16), "f4")
        has_begun = threading.Event()
        stages.let_other_threads_run = lambda: has_begun.set() or threading.Event().wait()
        threading.Thread(target=network, args=[x], daemon=True).start()
        has_begun.wait()
        stages.let_other_threads_run = lambda: None
        if not os.fork():
            os._exit(not (gc.isenabled() and np.isfinite(network(x)).all()))
        assert os.wait()[1] == 0
    """
    run_python(code)
