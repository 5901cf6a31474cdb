"""The normalisations, attention, transposed convolution and suppression, in plain float64 NumPy."""

import numpy as np


def log_softmax(x, axis=-1):
    with np.errstate(all="ignore"):
        shifted = x.astype(np.float64) - x.max(axis, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax(x, axis=-1):
    return np.exp(log_softmax(x, axis))


def standardized(x, axes=-1, eps=1e-5):
    x = x.astype(np.float64)
    with np.errstate(all="ignore"):
        return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def group_norm(x, groups, eps=1e-5):
    """Of a batch with channels last."""
    return standardized(x.reshape(len(x), -1, groups, x.shape[-1] // groups), (1, 3), eps).reshape(x.shape)


def local_response_norm(x, size, alpha=1e-4, beta=0.75, k=1):
    """With channels last."""
    squares = np.pad(x.astype(np.float64) ** 2, [(0, 0)] * (x.ndim - 1) + [(size // 2, (size - 1) // 2)])
    return x / (k + alpha * np.lib.stride_tricks.sliding_window_view(squares, size, -1).mean(-1)) ** beta


def attention(query, key, value, mask=None, *, is_causal=False, scale=None, past=0, softcap=0):
    query, key, value = (x.astype(np.float64) for x in (query, key, value))
    with np.errstate(all="ignore"):
        scores = query @ key.swapaxes(-1, -2) * (query.shape[-1] ** -0.5 if scale is None else scale)
        if softcap:
            scores = softcap * np.tanh(scores / softcap)
        if mask is not None:
            scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
        if is_causal:
            scores = np.where(np.tri(*scores.shape[-2:], past, bool), scores, -np.inf)
        return np.where((scores == -np.inf).all(-1, keepdims=True), 0, softmax(scores)) @ value


def conv_transpose2d(x, weights, *, stride, padding, output_padding=(0, 0), dilation=(1, 1), groups=1):
    """NHWC. Every option is a pair, and the padding a pair of pairs."""
    (images, height, width, _), (_, rows, columns, outputs) = x.shape, weights.shape
    (down, across), (dy, dx), ((top, bottom), (left, right)) = stride, dilation, padding
    tall = (height - 1) * down + (rows - 1) * dy + 1 + output_padding[0]
    wide = (width - 1) * across + (columns - 1) * dx + 1 + output_padding[1]
    y = np.zeros((images, tall, wide, groups, outputs))
    x = x.astype(np.float64).reshape(images, height, width, groups, -1)
    weights = weights.reshape(groups, -1, rows, columns, outputs)
    for row, column in np.ndindex(rows, columns):
        landing = y[:, row * dy :: down, column * dx :: across][:, :height, :width]
        landing += np.einsum("nhwgi,gio->nhwgo", x, weights[:, :, row, column])
    return y.reshape(images, tall, wide, -1)[:, top : tall - bottom, left : wide - right]


def non_max_suppression(boxes, scores, iou_threshold):
    boxes, kept = boxes.astype(np.float64), []
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas = (high - low).prod(1)
    for i in np.argsort(-scores, kind="stable"):
        shared = (np.minimum(high[kept], high[i]) - np.maximum(low[kept], low[i])).clip(0).prod(1)
        with np.errstate(all="ignore"):
            if not (shared / (areas[kept] + areas[i] - shared) > iou_threshold).any():
                kept.append(i)
    return np.array(kept, np.int64)


def _resampling_matrix(size, output, method, sampling, antialias):
    ratio = (size - 1) / max(output - 1, 1) if sampling == "align_corners" else size / output
    shift, stretch = 0.5 * (sampling == "center"), max(ratio, 1) if antialias else 1
    matrix, a = np.zeros((output, size)), -0.5 if antialias else -0.75
    inputs = np.arange(size) if antialias or method == "area" else np.arange(-3, size + 3)
    for i in range(output):
        d = np.abs(inputs - ((i + shift) * ratio - shift)) / stretch
        if method == "area":
            weights = (np.minimum(inputs + 1, (i + 1) * ratio) - np.maximum(inputs, i * ratio)).clip(0)
        elif method == "bilinear":
            weights = (1 - d).clip(0)
        else:
            near, far = (a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d**3 - 5 * d**2 + 8 * d - 4)
            weights = np.select([d < 1, d < 2], [near, far])
        matrix[i] = np.bincount(inputs.clip(0, size - 1), weights / weights.sum(), size)
    return matrix


def resize(x, size, method="bilinear", sampling="center", antialias=False):
    """Of (..., H, W, C), unrounded. Antialiased uint8 saturates between the passes, as in Pillow."""
    down, across = (
        _resampling_matrix(*sides, method, sampling, antialias)
        for sides in zip(x.shape[-3:-1], size, strict=True)
    )
    passes = [lambda y: across @ y, lambda y: np.einsum("oh,...hwc->...owc", down, y)]
    if x.shape[-3] - size[0] > max(0, 2 * (x.shape[-2] - size[1])) and x.shape[-1] < 8:
        passes.reverse()
    y = passes[0](x.astype(np.float64))
    y = passes[1](y.clip(0, 255) if x.dtype == np.uint8 and antialias else y)
    return y.clip(0, 255) if x.dtype == np.uint8 else y
