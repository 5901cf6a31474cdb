"""Resizing, image normalisation and non-maximum suppression."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import harness
import numpy as np
from harness import Case

import acl

Size = tuple[int, int]
FULL_HD, CROP = (1080, 1920), (224, 224)
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
# (source, target, type, channel counts). Each is timed with every method.
RESIZES: list[tuple[Size, Size, str, tuple[int, ...]]] = [
    (FULL_HD, CROP, "uint8", (3, 1, 4)),
    ((480, 640), (300, 400), "uint8", (3, 1, 4)),
    (CROP, (512, 512), "uint8", (3, 1, 4)),
    ((512, 512), (256, 256), "uint8", (3, 1, 4)),
    ((512, 512), CROP, "float32", (3, 1, 4)),
    ((512, 512), (256, 256), "float32", (3, 1, 4)),
    (CROP, (512, 512), "float32", (3, 1, 4)),
]
METHODS = [
    ("nearest", False),
    ("bilinear", False),
    ("bicubic", False),
    ("area", False),
    ("bilinear", True),
    ("bicubic", True),
]


def image(size: Size, channels: int, dtype: str = "uint8") -> np.ndarray:
    return np.random.default_rng(channels).integers(0, 256, (*size, channels), np.uint8).astype(dtype)


def on_opencv(x: np.ndarray, size: Size, method: str) -> Callable[[], Any]:
    cv2 = harness.opencv()
    flags = {
        "nearest": cv2.INTER_NEAREST,
        "bilinear": cv2.INTER_LINEAR,
        "bicubic": cv2.INTER_CUBIC,
        "area": cv2.INTER_AREA,
    }
    return partial(cv2.resize, x, size[::-1], interpolation=flags[method])


def on_torch(x: np.ndarray, size: Size, method: str, antialias: bool) -> Callable[[], Any]:
    torch = harness.torch()
    batch, interpolate = torch.from_numpy(x)[None].permute(0, 3, 1, 2), torch.nn.functional.interpolate
    return lambda: interpolate(batch, size, mode=method, antialias=antialias).permute(0, 2, 3, 1)


def resize(x: np.ndarray, size: Size, method: str, antialias: bool) -> Case:
    sampling = "top_left" if method == "nearest" else "center"
    contestants = {
        "acl": lambda: partial(acl.resize, x, size, method=method, sampling=sampling, antialias=antialias)
    }
    peers = {} if antialias else {"opencv": partial(on_opencv, x, size, method)}
    if method != "area":
        peers["torch"] = partial(on_torch, x, size, method, antialias)
    height, width, channels = x.shape
    name = f"{x.dtype} {height}x{width}x{channels} to {size[0]} {method}{' aa' * antialias}"
    is_headline = (height, width) == FULL_HD and method == "bilinear"
    return Case(
        name,
        {**contestants, **peers},
        1.0 if is_headline else 0.8,
        2.1 / 255 if x.dtype == np.uint8 else 1e-4,
    )


def normalize(size: Size, layout: str) -> Case:
    x = image(size, 3)
    scale, offset = 1 / (255 * STD), -MEAN / STD

    def on_numpy() -> np.ndarray:
        y = x * scale + offset
        return y if layout == "NHWC" else np.ascontiguousarray(y.transpose(2, 0, 1))

    def blob() -> Callable[[], Any]:
        cv2 = harness.opencv()
        options = cv2.dnn.Image2BlobParams()
        options.scalefactor, options.mean = tuple(scale.tolist()), tuple((255 * MEAN).tolist())
        options.datalayout = {"NHWC": 4, "NCHW": 2}[layout]  # OpenCV 4 and 5 name these differently.
        return partial(cv2.dnn.blobFromImageWithParams, x, options)

    contestants = {
        "acl": lambda: partial(acl.normalize, x, MEAN, STD, layout=layout),
        "numpy": lambda: on_numpy,
        "opencv": blob,
    }
    return Case(f"normalize {size[0]}x{size[1]} to {layout}", contestants, 0.8)


def suppression(count: int) -> Case:
    rng = np.random.default_rng(count)
    corners, sizes = rng.uniform(0, 600, (count, 2)), rng.uniform(20, 200, (count, 2))
    boxes, scores = (
        np.hstack([corners, corners + sizes]).astype(np.float32),
        rng.permutation(count).astype(np.float32),
    )

    def on_runtime() -> Callable[[], Any]:
        inputs = boxes[None], scores[None, None], np.array([count]), np.float32([0.5])
        run = harness.onnxruntime_op("NonMaxSuppression", *inputs, constants=(2, 3))
        return lambda: run()[:, 2]

    contestants = {
        "acl": lambda: partial(acl.non_max_suppression, boxes, scores, 0.5),
        "onnxruntime": on_runtime,
    }
    return Case(f"non_max_suppression {count}", contestants, 0.8, 0)


def cases() -> Iterator[Case]:
    for source, target, dtype, counts in RESIZES:
        for channels in counts:
            x = image(source, channels, dtype)
            yield from (resize(x, target, *method) for method in METHODS)
    yield from (normalize(size, layout) for size in (CROP, (640, 640)) for layout in ("NCHW", "NHWC"))
    yield from map(suppression, (100, 5000))


if __name__ == "__main__":
    harness.main(__file__)
