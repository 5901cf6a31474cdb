"""Where a network's packed weights lie."""

import numpy as np
import pytest

from acl.runtime import slabs
from acl.runtime._engine import address_of


def taken(*shape):
    with slabs.taking(shape, np.dtype(np.float32)) as array:
        assert array.shape == shape and array.flags.c_contiguous
        return array


def test_weights_lie_side_by_side_from_the_start_of_a_huge_page():
    with slabs.shared(4 << 20):
        first = taken(3, 7)
        with pytest.raises(ValueError), slabs.taking((100,), np.dtype(np.uint8)):
            raise ValueError
        second = taken(5)
    assert address_of(first) % (2 << 20) == 0
    assert address_of(second) - address_of(first) == 128


def test_a_tiny_network_takes_no_slab():
    with slabs.shared(1 << 20):
        assert taken(3, 7).base.nbytes < 1024
