"""`acl.ort` behaves as onnxruntime does."""

import pickle

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
real = pytest.importorskip("onnxruntime")
from support.onnx_text import model  # noqa: E402
from support.processes import run_python  # noqa: E402

import acl  # noqa: E402
from acl import ort  # noqa: E402

ERRORS = ort.capi.onnxruntime_pybind11_state
TEXT = """(float[n, 2] x, int64[?] i) => (float[n, 2] y, double[2] z, float[?, 2] g) {
    y = Neg(x) r = Reshape(x, two) z = Cast<to=11>(r) g = Gather(x, i) }"""
PROTO = model(TEXT, two=[2])
onnx.helper.set_model_props(PROTO, {"labels": "a b"})
DATA = PROTO.SerializeToString()
FEED = {"x": np.float32([[1, -2]]), "i": np.int64([0, 0])}


def public(value):
    members = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
    return {name: getattr(m, "name", m) for name, m in members.items() if not callable(m)}


def test_a_session_describes_itself(tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(DATA)

    def description(module):
        session = module.InferenceSession(path, providers=[("CPUExecutionProvider", {})])
        parts = [*session.get_inputs(), *session.get_outputs()[:2], session.get_modelmeta()]
        return (
            [*map(public, parts)],
            session.get_providers(),
            session.get_provider_options(),
            session._model_path,
        )

    assert description(ort) == description(real)


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_the_same_defaults(name):
    ours = getattr(ort, name)()
    assert public(ours).items() <= public(getattr(real, name)()).items()
    with pytest.raises(AttributeError):
        ours.misspelt = 1


@pytest.mark.parametrize("names", [None, [], ["z"], ["g", "y", "y"]])
def test_results(names):
    ours, theirs = (module.InferenceSession(DATA).run(names, FEED) for module in (ort, real))
    assert type(ours) is list
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(a, b, strict=True)


@pytest.mark.parametrize("rows", ["n", "2"])
def test_only_what_the_named_outputs_need_is_run(rows):
    text = f"(float[{rows}, 2] x) => (a, b, c) {{ a = MatMul(x, w)  b = Exp(a)  c = Softmax(x) }}"
    session = ort.InferenceSession(model(text, w=np.float32([[0, 1], [1, 0]])).SerializeToString())
    feed = {"x": np.float32([[1, 2], [3, 5]])}
    everything = dict(zip("abc", session.run(None, feed), strict=True))
    steps = {}
    for names in "c", "a", "ba", "cb", "abc":
        with acl.profile() as profile:
            np.testing.assert_array_equal(session.run([*names], feed), [everything[name] for name in names])
        steps[names] = len(profile.measurements)
    assert steps["c"] == steps["a"] == 1
    assert steps["ba"] == steps["abc"] - 1 == steps["cb"] - 1


def terminated(module):
    options = module.RunOptions()
    options.terminate = True
    return module.InferenceSession(DATA).run(None, FEED, options)


def running(names=None, **changes):
    return lambda module: module.InferenceSession(DATA).run(names, FEED | changes)


@pytest.mark.parametrize(
    "action",
    [
        lambda m: m.InferenceSession("no such file.onnx"),
        lambda m: m.InferenceSession(b"hello"),
        lambda m: m.InferenceSession(3),
        lambda m: m.InferenceSession(model("(float[1] x) => (y) { y = local.F(x) }").SerializeToString()),
        lambda m: m.InferenceSession(DATA).run(None, {}),
        lambda m: m.SessionOptions().get_session_config_entry("a"),
        running(["q"]),
        running(q=FEED["x"]),
        running(x=np.ones((1, 2))),
        running(x=np.ones(2, np.float32)),
        running(x=np.ones((3, 2), np.float32)),
        running(i=np.int64([7])),
        terminated,
    ],
)
def test_errors_have_the_same_names(action):
    pytest.importorskip("onnxruntime", minversion="1.32")  # The version whose names acl.ort follows.
    names = []
    for module in ort, real:
        with pytest.raises(Exception, match=r"\w") as caught:
            action(module)
        names.append(type(caught.value).__name__)
    assert names[0] == names[1]


def test_an_error_can_cross_processes():
    assert type(pickle.loads(pickle.dumps(ERRORS.Fail("a")))) is ERRORS.Fail
    assert repr(ERRORS.Fail) == "<class 'acl.ort.capi.onnxruntime_pybind11_state.Fail'>"


def test_threads_and_providers():
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(DATA, options, ["CUDAExecutionProvider", "CPUExecutionProvider"])
    assert session._network._options == {"num_threads": 1}


def test_what_is_not_offered_says_so():
    with pytest.raises(ERRORS.NotImplemented, match="does not offer the providers"):
        ort.InferenceSession(DATA, providers=["CUDAExecutionProvider"])
    with pytest.raises(ERRORS.NotImplemented, match="enable_profiling"):
        ort.InferenceSession(DATA, ort.SessionOptions(enable_profiling=True))
    for owner, name in (ort, "OrtValue"), (ort.InferenceSession(DATA), "io_binding"):
        with pytest.raises(AttributeError, match=f"does not offer .*{name}"):
            getattr(owner, name)


def test_install(tmp_path):
    script = """
        import sys, acl.ort
        assert "onnxruntime" not in sys.modules
        acl.ort.install()
        import onnxruntime
        from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile
        assert onnxruntime is acl.ort
        try:
            onnxruntime.InferenceSession("missing.onnx")
        except NoSuchFile:
            pass
        else:
            sys.exit("no error")
    """
    run_python(script, cwd=tmp_path)
