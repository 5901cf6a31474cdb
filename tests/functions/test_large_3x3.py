import numpy as np
import pytest
from support import assert_close, sample

import acl

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("side", "channels", "outputs"), [(57, 64, 70), (30, 130, 200), (7, 512, 300), (15, 17, 33)]
)
def test_winograd_across_its_blocks(side, channels, outputs):
    x, weights = sample((2, channels, side, side + 1)), sample((outputs, channels, 3, 3), seed=1)
    exact = torch.conv2d(torch.tensor(np.float64(x)), torch.tensor(np.float64(weights)), padding=1).numpy()
    with acl.profile() as profile:
        assert_close(acl.ops.Conv2d(weights, padding=1, layout="NCHW")(x), exact)
    assert "Winograd" in str(profile)
    assert_close(acl.conv2d(x, weights, padding=1, layout="NCHW"), exact)
