"""Sliding windows in plain NumPy: the oracles of convolution, pooling and im2col, on NHWC batches."""

import numpy as np
from hypothesis import strategies as st


def pair(value):
    return (value, value) if isinstance(value, int) else tuple(value)


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def patches(x, kernel_size, stride=1, padding=0, dilation=1, fill=0):
    """(image, row, column, window row, window column, channel)"""
    (height, width), (down, across), (dy, dx) = pair(kernel_size), pair(stride), pair(dilation)
    padded = np.pad(x, [(0, 0), *map(pair, pair(padding)), (0, 0)], constant_values=fill)
    reach = (height - 1) * dy + 1, (width - 1) * dx + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, (1, 2))
    return np.moveaxis(windows[:, ::down, ::across, :, ::dy, ::dx], 3, -1)


def conv2d(x, weights, bias=None, *, groups=1, **geometry):
    outputs, height, width, depth = weights.shape
    taps = patches(x.astype(np.float64), (height, width), **geometry)
    taps = taps.reshape(*taps.shape[:5], groups, depth)
    filters = weights.astype(np.float64).reshape(groups, outputs // groups, height, width, depth)
    y = np.stack(
        [np.tensordot(taps[..., g, :], filters[g], ((3, 4, 5), (1, 2, 3))) for g in range(groups)], 3
    )
    return y.reshape(*y.shape[:3], outputs) + (0 if bias is None else bias)


def pool2d(kind, x, kernel_size, *, count_include_pad=True, **geometry):
    taps = patches(x.astype(np.float64), kernel_size, fill=-np.inf if kind == "max" else 0, **geometry)
    if kind == "max":
        return taps.max((3, 4))
    if kind == "l2":
        return np.sqrt(np.square(taps).sum((3, 4)))
    counts = patches(np.ones(x.shape), kernel_size, fill=count_include_pad, **geometry).sum((3, 4))
    return taps.sum((3, 4)) / counts


def nchw(x):
    """Images or weights, contiguous with channels first."""
    return np.ascontiguousarray(np.moveaxis(x, -1, -3))


@st.composite
def geometries(draw, *, dilated=True, pooling=False, slack=7):
    """(image size, kernel size, keyword arguments). Pooling allows less padding than a window."""
    axes = []
    for _ in range(2):
        kernel, stride = draw(st.integers(1, 5)), draw(st.integers(1, 3))
        dilation = draw(st.integers(1, 3)) if dilated else 1
        reach = (kernel - 1) * dilation + 1
        padding = tuple(draw(st.integers(0, kernel - 1 if pooling else reach + 1)) for _ in range(2))
        size = max(dilation if pooling else 1, reach - sum(padding)) + draw(st.integers(0, slack))
        axes.append((size, kernel, stride, padding, dilation))
    size, kernel, stride, padding, dilation = zip(*axes, strict=True)
    return size, kernel, {"stride": stride, "padding": padding} | ({"dilation": dilation} if dilated else {})
