"""The values that casts get wrong, and what they should give."""

import math

import numpy as np

from support.arrays import sample, special_values


def hard_values(dtype):
    """Those at and beside every type's limits, and those that two roundings would move."""
    if dtype.kind == "b":
        return sample(67, dtype)
    edges = [
        sign * 2**bits + step
        for bits in (7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64)
        for sign in (1, -1)
        for step in (-1, 0, 1)
    ]
    edges += [65519, 65520, 2**60 + 2**36 + 1, 2**63 + 2**39 + 1]
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            near = np.array([*edges, 255.9, -0.9, 1 + 2**-11 + 2**-40, 1e-60, 2**-25 + 2**-70], float).astype(
                dtype
            )
            listed = np.concatenate([near, np.nextafter(near, dtype.type(0))])
    else:
        listed = np.array(
            [edge for edge in edges if np.iinfo(dtype).min <= edge <= np.iinfo(dtype).max], dtype
        )
    return np.concatenate([listed, special_values(dtype), sample(67, dtype)])


def converted(x, dtype):
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        with np.errstate(over="ignore"):
            return x.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([0 if math.isnan(v) else int(min(max(v, low), high)) for v in x.tolist()], dtype)
