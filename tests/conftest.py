"""Fixtures and settings for all tests; `support/__init__.py` describes them."""

import importlib
import os
import zlib

import hypothesis
import numpy as np
import pytest
from support import EMULATED, STRIDES

import acl
from acl.core import registry
from acl.runtime import guards

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

guards.are_on = os.environ.get("ACL_TEST_GUARDS") != "0"

_EXAMPLES = int(os.environ.get("ACL_TEST_EXAMPLES", 0))

hypothesis.settings.register_profile(
    "acl",
    max_examples=_EXAMPLES or (5 if EMULATED else 40),
    derandomize=not _EXAMPLES,
    database=None,
    deadline=None,
    print_blob=True,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("acl")


def _listed(variable):
    return set(os.environ.get(variable, "").replace(",", " ").split())


def _import_or_fail(name, *args, _import_or_skip=pytest.importorskip, **kwargs):
    """Otherwise CI would stay green, and skip hundreds of tests, when an oracle fails to install."""
    __tracebackhide__ = True
    if not {name, name.partition(".")[0]} & _listed("ACL_TEST_WITHOUT"):
        try:
            importlib.import_module(name)
        except ImportError as error:
            pytest.fail(f"CI needs {name} ({error}); install it, or list it in ACL_TEST_WITHOUT", False)
    return _import_or_skip(name, *args, **kwargs)


if os.environ.get("CI") == "true":
    pytest.importorskip = _import_or_fail


def pytest_configure():
    required = _listed("ACL_TEST_REQUIRE_ISAS")
    runnable = {name for row in registry.runnable_rows() for name in (row.simd, *row.features)}
    if missing := required - runnable:
        raise pytest.UsageError(f"ACL_TEST_REQUIRE_ISAS: no row here runs {', '.join(sorted(missing))}")


def pytest_report_header():
    rows, sets = registry.runnable_rows(), ", ".join(registry.instruction_sets())
    return f"acl: {len(rows)} rows on {sets}, from {os.path.dirname(acl.__file__)}"


@pytest.fixture(params=registry.instruction_sets())
def isa(request):
    with acl.use_isa(request.param):
        yield request.param


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(params=STRIDES)
def strided(request):
    return STRIDES[request.param]


@pytest.fixture
def along_the_channels(monkeypatch):
    """For tests of the other algorithms, whose narrow layers would go by planes."""
    monkeypatch.setattr("acl.ops.product.planes.suit", lambda *_: False)
