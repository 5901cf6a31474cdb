"""Seeded fuzzing. `ACL_FUZZ_SEED` picks other cases, and `ACL_FUZZ_SCALE` multiplies their number."""

import faulthandler
import os
import random

import pytest

_SCALE = float(os.environ.get("ACL_FUZZ_SCALE", 1))
_SECONDS_FOR_A_CASE = 120


@pytest.fixture
def cases(request, capfd):
    """`cases(count)` yields a generator of random numbers for each case. A hang ends the whole run."""
    with capfd.disabled():
        terminal = os.dup(2)

    def generate(count):
        for index in range(round(count * _SCALE)):
            faulthandler.dump_traceback_later(_SECONDS_FOR_A_CASE, exit=True, file=terminal)
            yield random.Random(f"{os.environ.get('ACL_FUZZ_SEED', 0)} {request.node.name} {index}")

    yield generate
    faulthandler.cancel_dump_traceback_later()
    os.close(terminal)
