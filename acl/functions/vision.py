"""What comes before and after a vision network."""

from __future__ import annotations

from acl.core.dtypes import Array
from acl.functions.function import ArrayLike, Result, function
from acl.kernels.sliding import Pair
from acl.ops import images


@function
def resize(
    x: ArrayLike,
    size: Pair,
    *,
    method: str = "bilinear",
    sampling: str = "center",
    antialias: bool = False,
    layout: str = "NHWC",
    out: Array | None = None,
) -> Result:
    """Resize images to (height, width). A 2-D array is a grey image, and edges are clamped.

    `method` is "nearest", "bilinear", "bicubic" or "area"; `sampling` is "center", "top_left" or
    "align_corners". Results agree with OpenCV without `antialias`, and with Pillow with it.
    """
    return images.resize(x, layout, size=size, method=method, sampling=sampling, antialias=antialias)
