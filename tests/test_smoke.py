import numpy as np

import acl


def test_floor_runs_through_every_layer():
    assert acl.floor(np.float32([1.5, -1.5])).tolist() == [1, -2]
