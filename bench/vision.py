"""Colour conversion, warps, resizing, normalisation and boxes. The pattern 1080p picks a camera's frames."""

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


def beside_opencv(
    name: str,
    ours: Callable[[], Any],
    theirs: Callable[[Any], Any],
    levels: float | None = 1.1,
    target: float = 1,
) -> Case:
    contestants = {"acl": lambda: ours, "opencv": lambda: partial(theirs, harness.opencv())}
    return Case(f"1080p {name}", contestants, target, levels and levels / 255)


def frame_of(source: str) -> np.ndarray:
    if source in ("nv12", "nv21", "i420"):
        return image((1620, 1920), 1)[..., 0]
    return image(FULL_HD, {"gray": 1, "yuyv": 2}.get(source, len(source))).squeeze()


def conversion(source: str, target: str) -> Case:
    x, is_yuv = frame_of(source), source in ("nv12", "nv21", "i420", "yuyv")
    code = (f"color_yuv2{target}_{source}" if is_yuv else f"color_{source}2{target}").upper()
    ours = partial(acl.convert_color, x, source, target)
    return beside_opencv(
        f"convert {source} to {target}", ours, lambda cv2: cv2.cvtColor(x, getattr(cv2, code))
    )


def warp(kind: str, channels: int, dtype: str, method: str) -> Case:
    x = image(FULL_HD, channels, dtype).squeeze()
    # A turn of 17 degrees about the middle, a little enlarged.
    matrix = np.array([[1.052, 0.322, -223.5], [-0.322, 1.052, 280.7], [1e-5, 2e-5, 1]])
    matrix, flags = matrix[: 2 if kind == "affine" else 3], ["nearest", "bilinear", "bicubic"].index(method)
    return beside_opencv(
        f"warp_{kind} {dtype} x{channels} {method}",
        partial(getattr(acl, f"warp_{kind}"), x, matrix, FULL_HD, method=method),
        lambda cv2: getattr(cv2, f"warp{kind.title()}")(x, matrix, FULL_HD[::-1], flags=flags),
        None if method == "nearest" else 1.1,  # Halfway between two pixels, rounding decides.
    )


def letterbox(source: str, side: int, layout: str) -> Case:
    x, height = frame_of(source), side * 9 // 16
    bar, scale, offset = (side - height) // 2, 1 / (255 * STD), -MEAN / STD

    def theirs(cv2: Any) -> np.ndarray:
        whole = cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12) if source == "nv12" else x
        small = cv2.resize(whole, (side, height))
        small = small if source == "nv12" else cv2.cvtColor(small, cv2.COLOR_BGR2RGB)
        pixels = cv2.copyMakeBorder(small, bar, bar, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
        # NumPy is several times as fast along planes or whole rows as along three channels.
        if layout == "NCHW":
            y, factor, term = (
                np.array(cv2.split(pixels), np.float32),
                scale[:, None, None],
                offset[:, None, None],
            )
        else:
            y, factor, term = pixels.astype(np.float32), np.tile(scale, (side, 1)), np.tile(offset, (side, 1))
        y *= factor
        y += term
        return y

    options = {"source": source, "fit": "letterbox", "fill": 114, "mean": MEAN, "std": STD, "layout": layout}
    ours = partial(acl.preprocess, x, (side, side), **options)
    return beside_opencv(f"preprocess {source} to {side} {layout}", ours, theirs, 4, 2)


def crops(side: int) -> Case:
    x, boxes = frame_of("rgb"), np.array([[60 * i, 30 * i, 150 + 85 * i, 200 + 50 * i] for i in range(16)])
    return beside_opencv(
        f"16 crops to {side}",
        partial(acl.roi_align, x, boxes.astype(np.float32), side, aligned=True, sampling_ratio=1),
        lambda cv2: np.stack(
            [cv2.resize(x[y1:y2, x1:x2], (side, side)) for x1, y1, x2, y2 in boxes.tolist()]
        ),
        None,  # At a box's edge OpenCV repeats a pixel, where this reads the frame.
    )


def camera_cases() -> Iterator[Case]:
    yield from (
        conversion(source, "rgb") for source in ("nv12", "nv21", "i420", "yuyv", "bgr", "bgra", "gray")
    )
    yield from (conversion(source, "gray") for source in ("rgb", "bgra", "yuyv", "nv12"))
    yield from (conversion(source, "bgra") for source in ("nv12", "rgb", "rgba"))
    for channels, dtype in (1, "uint8"), (3, "uint8"), (4, "uint8"), (1, "float32"), (3, "float32"):
        yield from (warp("affine", channels, dtype, method) for method in ("nearest", "bilinear", "bicubic"))
        yield warp("perspective", channels, dtype, "bilinear")
    yield from (letterbox("nv12", side, layout) for side in (640, 416) for layout in ("NCHW", "NHWC"))
    yield letterbox("bgr", 640, "NCHW")
    yield from map(crops, (112, 224))
    rgb, gray, table = frame_of("rgb"), frame_of("gray"), image((256, 1), 1).ravel()
    yield beside_opencv(
        "pad with a colour",
        partial(acl.pad, rgb, ((40, 40), (40, 40), (0, 0)), constant_values=(1, 2, 3)),
        lambda cv2: cv2.copyMakeBorder(rgb, 40, 40, 40, 40, cv2.BORDER_CONSTANT, value=(1, 2, 3)),
    )
    for x in gray[..., None], rgb:
        ours = partial(acl.max_pool2d, x, 3, stride=1, padding=1)
        yield beside_opencv(
            f"3x3 maximum x{x.shape[2]}", ours, partial(lambda x, cv2: cv2.dilate(x, None), x)
        )
    yield beside_opencv("look-up table", partial(acl.take, table, gray), lambda cv2: cv2.LUT(gray, table))


def cases() -> Iterator[Case]:
    yield from camera_cases()
    for source, target, dtype, counts in RESIZES:
        for channels in counts:
            x = image(source, channels, dtype)
            yield from (resize(x, target, *method) for method in METHODS)
    yield from (normalize(size, layout) for size in (CROP, (640, 640)) for layout in ("NCHW", "NHWC"))
    yield from map(suppression, (100, 5000))


if __name__ == "__main__":
    harness.main(__file__)
