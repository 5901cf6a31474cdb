"""`outputs`, `num_threads` and `metadata`."""

import pickle

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
from support.onnx_text import floats, model  # noqa: E402

import acl  # noqa: E402

CHAIN = "(float[n] x) => (float[n] y, z) { a = Neg(x) i = Cast<to=7>(a) y = Relu(a) z = local.Magic(y) }"
LARGE = "(float[512, 2048] x) => (y) { y = Exp(x) }"


def test_outputs_and_intermediates_in_the_order_given():
    loaded = acl.load(model(CHAIN), outputs=("y", "i", "a", "x"))
    for net in loaded, pickle.loads(pickle.dumps(loaded)):
        assert [*map(str, net.outputs)] == ["float32[n]", "int64[...]", "float32[...]", "float32[n]"]
        results = [(name, y.tolist()) for name, y in net.run({"x": [1.5, -2]}).items()]
        assert results == [("y", [0, 2]), ("i", [-1, 2]), ("a", [-1.5, 2]), ("x", [1.5, -2])]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"outputs": "y"}, TypeError, "list of names"),
        ({"outputs": [0]}, TypeError, "list of names"),
        ({"outputs": []}, ValueError, "at least one"),
        ({"outputs": ["y", "y"]}, ValueError, "none twice"),
        ({"outputs": ["q"]}, acl.ModelError, "no tensors named"),
        ({"outputs": ["z"]}, acl.ModelError, "Magic"),
        ({"num_threads": 0}, ValueError, "at least 1"),
        ({"num_threads": 1.5}, ValueError, "an integer"),
    ],
)
def test_wrong_options(options, error, message):
    with pytest.raises(error, match=message):
        acl.Network(model(CHAIN), **options)


class Counting(acl.Scheduler):
    most = 0

    def num_threads(self):
        return 4

    def run_workloads(self, workloads):
        self.most = max(self.most, len(workloads))
        for workload in workloads:
            workload(acl.ThreadInfo(0, 4))


@pytest.mark.parametrize("cap", [1, 3])
def test_the_cap_on_any_scheduler(rng, cap):
    net, x = pickle.loads(pickle.dumps(acl.load(model(LARGE), num_threads=cap))), floats(rng, 512, 2048)
    with acl.use_scheduler(Counting()) as scheduler:
        y = net(x)
        assert scheduler.most == cap
        assert acl.get_scheduler() is scheduler
    np.testing.assert_allclose(y, np.exp(x), rtol=1e-6)


def test_the_cap_on_a_native_team(rng):
    x = floats(rng, 512, 2048)
    for cap, team in (1, 4), (2, 4), (4, 1):
        net = acl.load(model(LARGE), num_threads=cap)
        with acl.use_scheduler(acl.OpenMPScheduler(team)), acl.profile() as profile:
            net(x)
        workers = {span.worker for event in profile._collector.events for span in event.spans}
        assert 1 <= len(workers) <= min(cap, team)


def test_metadata_is_read_only_and_pickled_in_the_first_format():
    proto = model(LARGE)
    onnx.helper.set_model_props(proto, {"character": "a\nb"})
    net = pickle.loads(pickle.dumps(acl.load(proto)))
    assert net.__getstate__() == (1, proto.SerializeToString(), {})
    assert net.metadata == {"character": "a\nb"}
    with pytest.raises(TypeError):
        net.metadata["character"] = ""


def test_a_pickled_option_that_is_unknown():
    state = (2, model(LARGE).SerializeToString(), {}, {"later": 1})
    with pytest.raises(acl.ModelError, match="upgrade acl"):
        acl.Network.__new__(acl.Network).__setstate__(state)
