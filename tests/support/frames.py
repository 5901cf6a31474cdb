"""Frames in every format, and float64 oracles of their conversion and of warps."""

import numpy as np

TARGETS = ["rgb", "bgr", "rgba", "bgra", "gray"]
SOURCES = [*TARGETS, "nv12", "nv21", "i420", "yuyv"]
# As the standards print them: luma from RGB, and RGB from the two differences.
_LUMA = {"bt601": [0.299, 0.587, 0.114], "bt709": [0.2126, 0.7152, 0.0722]}
_CHROMA = {
    "bt601": [[0, -0.344136, 1.772], [1.402, -0.714136, 0]],
    "bt709": [[0, -0.187324, 1.8556], [1.5748, -0.468124, 0]],
}


def frame_of(source, height, width, *batch):
    if source in ("nv12", "nv21", "i420"):
        shape = height * 3 // 2, width
    else:
        shape = height, width, *{"gray": [], "yuyv": [2]}.get(source, [len(source)])
    return np.random.default_rng(shape).integers(0, 256, (*batch, *shape), np.uint8)


def _luma_and_chroma(x, source):
    if source == "yuyv":
        return x[..., 0], x[..., 1].reshape(len(x), -1, 2).repeat(2, 1)
    luma, rest = np.split(x, [len(x) * 2 // 3])
    if source == "i420":
        chroma = np.moveaxis(rest.reshape(2, len(rest), -1), 0, 2)
    else:
        chroma = rest.reshape(len(rest), -1, 2)[..., :: 1 if source == "nv12" else -1]
    return luma, chroma.repeat(2, 0).repeat(2, 1)


def converted(x, source, target, matrix="bt601", full_range=False):
    x, alpha = x.astype(np.float64), 255.0
    if source == "gray":
        gray, rgb = x, np.stack([x] * 3, -1)
    elif source in TARGETS:
        rgb, alpha = x[..., [source.index(c) for c in "rgb"]], x[..., 3] if "a" in source else alpha
        gray = rgb @ _LUMA[matrix]
    else:
        gray, chroma = _luma_and_chroma(x, source)
        luma = gray if full_range else np.maximum(gray - 16, 0) * 255 / 219
        rgb = np.clip(
            luma[..., None] + (chroma - 128) * (1 if full_range else 255 / 224) @ _CHROMA[matrix], 0, 255
        )
    planes = dict(zip("rgba", [*np.moveaxis(rgb, -1, 0), np.broadcast_to(alpha, gray.shape)], strict=True))
    return gray if target == "gray" else np.stack([planes[c] for c in target], -1)


def turn(angle, zoom=1.0, shift=(7.3, -4.6)):
    cos, sin = zoom * np.cos(angle), zoom * np.sin(angle)
    return np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]]])


def _taps(position, method):
    if method == "nearest":
        return [(np.rint(position), np.ones_like(position))]
    indices = [np.floor(position) + tap for tap in ((0, 1) if method == "bilinear" else (-1, 0, 1, 2))]

    def weight(d):
        if method == "bilinear":
            return 1 - d
        return np.where(d <= 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2)

    return [(index, weight(abs(position - index))) for index in indices]


def warped(x, inverse, size, method, border, fill):
    """Of one (H, W, C) image, by an affine matrix from the result to the source."""
    rows, columns = np.indices(size)
    across, down = np.tensordot(inverse, [columns, rows, np.ones(size)], 1)
    margin = 2 + int(max(abs(across).max(), abs(down).max())) + 2
    mode = {"replicate": "edge", "reflect": "symmetric", "reflect_101": "reflect"}.get(border, border)
    padded = np.pad(x - np.float64(fill), [(margin, margin)] * 2 + [(0, 0)], mode) + fill
    y = sum(
        padded[row.astype(int) + margin, column.astype(int) + margin] * (a * b)[..., None]
        for row, a in _taps(down, method)
        for column, b in _taps(across, method)
    )
    return np.clip(y, 0, 255) if x.dtype == np.uint8 else y
