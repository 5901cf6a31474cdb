"""Huge tensors, and memory over a long life. `tools/test-long` runs these."""

import gc
import os
import resource

import numpy as np
import pytest
from support import sample

import acl

pytestmark = pytest.mark.skipif(not os.environ.get("ACL_TEST_LONG"), reason="run by tools/test-long")

SIDE = 46_400
SIZE = SIDE * SIDE
assert SIZE > 2**31


@pytest.fixture
def huge():
    """Zeros, which take no memory until they are written, and a 7 beyond the reach of 32 bits."""
    x = np.zeros((SIDE, SIDE), np.uint8)
    x[-1, -2] = 7
    return x


@pytest.mark.parametrize(
    ("compute", "position"),
    [
        (lambda x: acl.maximum(x, x[0]), SIZE - 2),
        (lambda x: acl.cast(x, np.int8), SIZE - 2),
        (lambda x: acl.permute_dims(x), SIZE - SIDE - 1),
        (lambda x: acl.flip(x), 1),
        (lambda x: acl.pad(x.reshape(-1), (3, 0)), SIZE + 1),
        (lambda x: acl.im2col(x.reshape(SIDE, 1, SIDE), 1), SIZE - 2),
    ],
    ids=["maximum", "cast", "permute_dims", "flip", "pad", "im2col"],
)
def test_results_of_over_two_billion_elements(huge, compute, position):
    result = compute(huge).reshape(-1)
    assert result[position] == 7 and np.count_nonzero(result) == 1


def test_reductions_and_gathers_reach_the_end(huge):
    assert acl.argmax(huge) == SIZE - 2
    assert acl.sum(huge) == acl.take(huge, [SIZE - 2])[0] == acl.max(huge, axis=0)[-2] == 7


def test_layers_reach_the_end(tmp_path):
    x = np.memmap(tmp_path / "sparse", np.float32, "w+", shape=(SIDE, SIDE))
    x[-1, -2] = 7
    corners = x[:: SIDE - 1].reshape(1, 2, -1, 16)  # Two rows, 8 GB apart.
    assert acl.matmul(x[:: SIDE - 1], np.ones((SIDE, 20), np.float32))[:, 0].tolist() == [0, 7]
    assert acl.conv2d(corners, np.ones((1, 2, 2, 16), np.float32)).ravel()[-1] == 7
    assert acl.conv2d(corners, np.ones((16, 2, 2, 1), np.float32), groups=16).ravel()[-2] == 7
    assert acl.max_pool2d(corners, 2).ravel()[-2] == 7


def resident_bytes():
    gc.collect()
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * resource.getpagesize()


def growth(work, count):
    """Bytes gained over `count` calls, after a quarter as many have filled the caches."""
    for index in range(count // 4):
        work(index)
    before = resident_bytes()
    for index in range(count // 4, count // 4 + count):
        work(index)
    gained = resident_bytes() - before
    print(f"{gained / 1e6:+.2f} MB over {count} calls")
    return gained


def test_memory_is_flat_over_a_million_calls():
    x, out = sample((4, 16)), sample((4, 16))
    layer = acl.ops.Linear(sample((16, 16)))

    def work(index):
        acl.subtract(layer(x), 0.5 * index, out=out)
        acl.softmax(acl.add(x, x), axis=0)

    assert growth(work, 1_000_000) < 1e6


def test_memory_is_flat_over_ten_thousand_shapes():
    from support import networks

    x, layer = sample((1, 113, 113, 3)), acl.ops.Conv2d(sample((8, 3, 3, 3)), padding=1)
    network, sizes = acl.load(networks.classifier()), np.random.default_rng(0).permutation(112 * 112)

    def work(index):
        height, width = divmod(int(sizes[index]), 112)
        crop = x[:, : height + 2, : width + 2]
        acl.resize(acl.relu(layer(crop)), (9, 9))
        network(crop.transpose(0, 3, 1, 2))

    assert growth(work, 10_000) < 10e6
