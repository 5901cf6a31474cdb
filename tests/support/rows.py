"""Runs a test once for each registry row that it is the oracle of."""

import contextlib
import fnmatch
import functools
from unittest import mock

import numpy as np
import pytest

from acl.core import dtypes, registry
from acl.runtime.native_kernel import NativeKernel

_DTYPES = {
    **{dtypes.token(dtype): dtype for dtype in dtypes.ALL},
    **{f"x{8 * size}": np.dtype(f"u{size}") for size in (1, 2, 4, 8)},
    "qs8": np.dtype(np.int8),
    "qu8": np.dtype(np.uint8),
}


def dtype_of(row):
    """The row's NumPy type; for `x8` to `x64`, the unsigned integer of that size."""
    return _DTYPES[row.dtype]


class Uncached(str):
    """A selector that no plan cache has seen, so that a test configures its own kernels."""

    __hash__ = object.__hash__


@contextlib.contextmanager
def _using(row):
    used = set()
    set_up = NativeKernel._set_up

    def spy(kernel, params, addresses, *others):
        used.update(addresses)
        return set_up(kernel, params, addresses, *others)

    with registry.restricted_to(Uncached(row.name)), mock.patch.object(NativeKernel, "_set_up", spy):
        yield
    others = [other.name for other in registry.runnable_rows() if other.address in used]
    assert row.address in used, f"the test never used {row.name}, only {others}"


def covers(*ops, dtypes=None, where=None):
    """Declare a test the oracle of the rows with these ops, these type tokens, and `where(row)` true."""

    def matches(row):
        return (
            any(fnmatch.fnmatchcase(row.op, pattern) for pattern in ops)
            and (dtypes is None or row.dtype in dtypes)
            and (where is None or where(row))
        )

    def decorate(test):
        @functools.wraps(test)
        def run(*args, row, **kwargs):
            with _using(row):
                test(*args, row=row, **kwargs)

        run.is_oracle_of = matches
        rows = [row for row in registry.runnable_rows() if matches(row)]
        return pytest.mark.parametrize("row", rows, ids=[row.name for row in rows])(run)

    return decorate
