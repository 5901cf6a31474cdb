"""Importing leaves the process as it was, and works beside other libraries."""

import importlib.util
import shutil

import pytest
from support.calls import home_of
from support.processes import run_python

import acl


def test_no_setting_changes_and_no_thread_starts():
    code = """
        import ctypes, os, signal, warnings, numpy as np

        def state():
            environ, variables = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ"), []
            while environ[len(variables)]:
                variables.append(environ[len(variables)])
            tiny = np.float32(1e-38) * np.float32(0.01)
            rounding = (np.float32([1, -1]) + np.float32([[1e-10], [-1e-10]])).tolist()
            settings = np.geterr(), list(warnings.filters), signal.getsignal(signal.SIGINT)
            return variables, tiny.tobytes(), (tiny * 2).tobytes(), rounding, settings

        before, threads = state(), os.listdir("/proc/self/task")
        from acl import *
        assert os.listdir("/proc/self/task") == threads
        set_num_threads(2)
        softmax(matmul(np.ones((300, 300), "f4"), np.ones((300, 300), "f4")))
        assert state() == before
    """
    run_python(code)


def test_operators_and_optional_packages_load_only_when_used():
    code = """
        import inspect, sys, numpy  # Cython imports the first, and so do only some NumPy versions.
        before = set(sys.modules)
        import acl
        print(*set(sys.modules) - before)
        from acl import *
        print(*set(sys.modules) - before)
    """
    at_first, in_all = (line.split() for line in run_python(code).splitlines())
    assert not [name for name in at_first if name.startswith(("acl.kernels", "acl.ops", "acl.functions"))]
    assert len(at_first) < 25
    assert not {"onnx", "PIL", "torch", "google"} & set(in_all)


def test_a_function_loads_only_what_it_needs():
    loaded = run_python("import acl, sys; acl.floor([0.5]); print(*sys.modules)").split()
    assert not {
        "acl.kernels.product.gemm",
        "acl.kernels.image.scale",
        "acl.ops.layers.public",
        "acl.graph",
    } & set(loaded)


def test_any_name_can_be_the_first_one_used():
    """An import cycle may work in one order only."""
    values = [getattr(package, name) for package in (acl, acl.kernels, acl.ops) for name in package.__all__]
    modules = sorted({home_of(value) for value in values} - {""})
    code = f"""
        import acl, numpy, os
        for module in {modules}:
            if not os.fork():
                __import__(module)
                os._exit(0)
            assert os.wait()[1] == 0, module
    """
    run_python(code)


USES = {
    "acl": "import acl; acl.set_num_threads(2); assert (acl.matmul(x, x) == 300).all()",
    "torch": "import torch; t = torch.from_numpy(x); assert (t @ t + t == 301).all()",
    "sklearn": "from sklearn import cluster; cluster.KMeans(2).fit(np.arange(9000.0).reshape(-1, 3))",
    "cv2": "import cv2; assert (cv2.resize(x, (900, 900)) == 1).all()",
}


@pytest.mark.parametrize("order", ["acl torch sklearn cv2", "cv2 sklearn torch acl", "torch acl sklearn"])
def test_any_order_with_other_users_of_openmp(order):
    names = [name for name in order.split() if importlib.util.find_spec(name)]
    if names == ["acl"]:
        pytest.skip("none of the other libraries is installed")
    fork = f"""
        if not os.fork():
            {USES["acl"]}
            os._exit(0)
        assert os.wait()[1] == 0
    """
    run_python(
        "import os, numpy as np; x = np.ones((300, 300), 'f4')", *(USES[name] for name in 2 * names), fork
    )


def test_a_clone_that_is_not_built_is_pointed_out(tmp_path):
    shutil.copytree(
        acl.__path__[0], tmp_path / "acl", ignore=shutil.ignore_patterns("*.so", "*.c", "__pycache__")
    )
    code = "try:\n    import acl\nexcept ImportError as error:\n    print(*error.__notes__)"
    assert "run from another folder" in run_python(code, PYTHONPATH=str(tmp_path))
