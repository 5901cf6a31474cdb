"""Exact oracles for quantized arithmetic, in NumPy's int64 and float32."""

import numpy as np

import acl
from support.arrays import guarded, sample

BYTES = [np.int8, np.uint8]


def random_qtensor(rng, shape, dtype=np.int8, axis=None, symmetric=False, edge="end"):
    """Values over the whole range, against a guard page."""
    limits, count = np.iinfo(dtype), () if axis is None else shape[axis]
    middle = (limits.min + limits.max + 1) // 2
    zero_point = middle if symmetric or dtype == np.int16 else rng.integers(limits.min, limits.max + 1, count)
    scale = rng.uniform(0.5, 2, count) * 4 / limits.max
    return acl.QTensor(guarded(sample(shape, dtype, rng), edge), scale, zero_point, axis=axis)


def _along_axis(q, values):
    return np.reshape(values, [-1 if axis == q.axis else 1 for axis in range(q.values.ndim)])


def centered(q):
    return q.values.astype(np.int64) - _along_axis(q, q.zero_point)


def dequantized(q):
    return centered(q).astype(np.float32) * _along_axis(q, q.scale)


def saturated(steps, zero_point, dtype):
    limits = np.iinfo(dtype)
    rounded = np.rint(np.where(np.isnan(steps), 0, steps)).astype(np.float64)
    return np.clip(rounded + zero_point, limits.min, limits.max).astype(dtype)


def quantized(x, info, dtype=None):
    with np.errstate(all="ignore"):
        steps = np.asarray(x, np.float32) / info.scale
    return saturated(steps, info.zero_point, dtype if info.dtype is None else info.dtype)


def finished(sums, a, b, bias=None, info=None, bounds=(-np.inf, np.inf)):
    """What the output stage makes of exact sums whose last axis is the channels."""
    unit = np.float64(a.scale) * np.asarray(b.scale, np.float64)
    shift = np.float32(0)
    if bias is not None and bias.dtype == np.int32:
        sums = sums + bias
    elif bias is not None and info is not None:
        sums = sums + np.rint(bias / unit.astype(np.float32)).astype(np.float64)
    elif bias is not None:
        shift = bias
    if info is None:
        return np.clip(sums.astype(np.float32) * unit.astype(np.float32) + shift, *bounds)
    dtype = a.dtype if info.dtype is None else info.dtype
    steps = sums.astype(np.float32) * (unit / np.float64(info.scale)).astype(np.float32)
    return np.clip(saturated(steps, info.zero_point, dtype), *quantized(bounds, info, dtype))


def convolved(x, weights, stride=(1, 1), padding=((0, 0), (0, 0)), dilation=(1, 1), groups=1):
    """NHWC integers by (O, H, W, I/groups) integers."""
    outputs, height, width, depth = weights.shape
    reach = (height - 1) * dilation[0] + 1, (width - 1) * dilation[1] + 1
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), *padding, (0, 0))), reach, (1, 2))
    windows = windows[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    windows = windows.reshape(*windows.shape[:3], groups, depth, height, width)
    sums = np.einsum("nyxgchw,gohwc->nyxgo", windows, weights.reshape(groups, -1, height, width, depth))
    return sums.reshape(*sums.shape[:3], outputs)


def fitting(sums, a, b, dtype=None, zero_point=3):
    """A quantization of the result that a few sums overflow."""
    scale = max(1, np.abs(sums).max(initial=0)) * a.scale * np.mean(b.scale) / 150
    return acl.QuantInfo(scale, 0 if dtype == np.int16 else zero_point, dtype)


def values_of(result):
    return result.values if isinstance(result, acl.QTensor) else result
