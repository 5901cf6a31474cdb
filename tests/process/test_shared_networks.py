"""One network in many threads, and on a Dask cluster."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_identical, networks, sample
from support.processes import ROOT, run_python

import acl


def test_threads_share_a_network_while_the_thread_count_changes():
    network = acl.load(networks.classifier())
    twin = pickle.loads(pickle.dumps(network))
    images = [sample((1, 3, 90 + i % 5, 96), seed=i) for i in range(40)]
    scheduler = acl.OpenMPScheduler()

    def classify(i):
        scheduler.set_num_threads(i % 4)
        with acl.use_scheduler(acl.InterceptorScheduler(scheduler) if i % 3 else scheduler):
            return network(images[i])

    with ThreadPoolExecutor(8) as pool:
        assert_identical(list(pool.map(classify, range(40))), np.array([twin(x) for x in images]))


def test_the_dask_example_gives_what_a_local_run_does(tmp_path):
    pytest.importorskip("distributed")
    model, images = networks.classifier(), sample((11, 3, 32, 32))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    np.save(tmp_path / "images.npy", images)
    code = f"""
        import runpy, sys
        sys.argv[1:] = ["model.onnx", "images.npy", "scores.npy", "--batch", "4"]
        runpy.run_path({os.fspath(ROOT / "examples/dask_cluster.py")!r}, run_name="__main__")
    """
    run_python(code, cwd=tmp_path)
    network = acl.load(model)
    local = np.concatenate([network(images[start : start + 4]) for start in (0, 4, 8)])
    assert_identical(np.load(tmp_path / "scores.npy"), local)
