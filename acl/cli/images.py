"""Image files as a network's input."""

from __future__ import annotations

import argparse
from typing import NamedTuple

import numpy as np

import acl
from acl.cli.files import UnusableFile
from acl.cli.progress import warn
from acl.core.dtypes import Array
from acl.graph.spec import TensorSpec

# Means and deviations of pixel values from 0 to 1.
_NORMALISATIONS = {
    "imagenet": ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "unit": ([0.0], [1.0]),
    "symmetric": ([0.5], [0.5]),
    "none": ([0.0], [1 / 255]),
}
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
# Sensors write 10 or 12 bits into 16, and nothing in the file says so.
_SENSOR_BITS = 12


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 0.5,0.5,0.5") from None


def _size(text: str) -> tuple[int, int]:
    parts = text.lower().split("x")
    if len(parts) > 2 or not all(part.isdecimal() and int(part) for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 224 or 480x640")
    return int(parts[0]), int(parts[-1])


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("images")
    group.add_argument(
        "--normalize",
        choices=_NORMALISATIONS,
        help="imagenet (the default for colour), unit: 0 to 1 (for grey), symmetric: -1 to 1, none: 0 to 255",
    )
    group.add_argument("--mean", type=_numbers, metavar="R,G,B", help="subtracted from values of 0 to 1")
    group.add_argument("--std", type=_numbers, metavar="R,G,B", help="divides them after that")
    group.add_argument("--size", type=_size, metavar="HxW", help="for a model that takes any size")
    group.add_argument(
        "--crop", type=float, default=1.0, metavar="SHARE", help="keep this much of the centre"
    )
    group.add_argument("--stretch", action="store_true", help="keep the whole image, not its proportions")
    group.add_argument("--bgr", action="store_true", help="the model takes blue first")
    group.add_argument("--layout", choices=["NCHW", "NHWC"], help="if the input's shape does not show it")
    group.add_argument(
        "--bits",
        type=int,
        choices=range(8, 17),
        metavar="N",
        help="in use in a 16-bit grey image, such as 10",
    )


class _Format(NamedTuple):
    layout: str
    channels: int
    height: int | None
    width: int | None

    @classmethod
    def of(cls, path: str, spec: TensorSpec, layout: str | None) -> _Format:
        sizes = [size if isinstance(size, int) else None for size in spec.shape or [None] * 4]
        if len(sizes) not in (3, 4) or not (spec.dtype.kind == "f" or spec.dtype == np.uint8 or spec.scale):
            raise UnusableFile(
                f"{path}: the input {spec.name!r} is {spec}, which is not an image; give a .npy file"
            )
        first, middle, last = sizes[-3:]
        if layout is None and (first in _MODES) == (last in _MODES):
            raise ValueError(f"the input {spec.name!r}, {spec}, does not show its channels; give --layout")
        layout = layout or ("NCHW" if first in _MODES else "NHWC")
        channels, height, width = (first, middle, last) if layout == "NCHW" else (last, first, middle)
        if channels not in (*_MODES, None):
            raise ValueError(
                f"as {layout} the input {spec.name!r}, {spec}, has {channels} channels, not 1, 3 or 4"
            )
        return cls(layout, channels or 3, height, width)


def _eight_bits(path: str, values: Array, bits: int | None) -> Array:
    brightest = int(values.max())
    if bits is None and 0 < brightest.bit_length() <= _SENSOR_BITS:
        raise UnusableFile(
            f"{path} has 16-bit pixels, but none above {brightest}, so it would be black; give --bits 10 "
            "or --bits 12 if it holds such data, or --bits 16 if it is that dark"
        )
    if bits and brightest >> bits:
        raise UnusableFile(f"{path} has pixels up to {brightest}, which is too much for --bits {bits}")
    return (values >> ((bits or 16) - 8)).astype(np.uint8)


def _pixels(path: str, channels: int, bits: int | None) -> Array:
    """Upright uint8 (H, W, channels). What is transparent becomes white, unless the model takes alpha."""
    try:
        from PIL import Image, ImageOps, UnidentifiedImageError
    except ImportError as error:
        raise ImportError('reading images needs Pillow: pip install "acl-kernels[images]"') from error
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
    except UnidentifiedImageError:
        raise UnusableFile(f"{path} is neither a .npy file nor an image that Pillow can read") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnusableFile(f"cannot read the image {path}: {error}") from None
    # Pillow would clip these at 255. It opens a 16-bit PGM as 32 bits.
    if image.mode.startswith("I;16") or (image.mode, stored.format) == ("I", "PPM"):
        image = Image.fromarray(_eight_bits(path, np.asarray(image), bits))
    elif image.mode in ("I", "F"):
        raise UnusableFile(f"{path} has 32-bit pixels, whose range is unknown; give a .npy file")
    elif image.mode in ("RGB", "RGBA") and 0 < np.asarray(image)[..., :3].max() < 1 << _SENSOR_BITS - 8:
        warn(
            f"{path} is nearly black. Of 16-bit colour only the upper 8 bits are read, so if it holds "
            "10- or 12-bit data, scale that to the full range"
        )
    if image.has_transparency_data and channels < 4:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert(_MODES[channels])).reshape(image.height, image.width, channels)


def _fitted(pixels: Array, form: _Format, options: argparse.Namespace) -> Array:
    if not 0 < options.crop <= 1:
        raise ValueError(f"--crop must be above 0 and at most 1, not {options.crop}")
    own = pixels.shape[:2]
    size = options.size or (form.height or own[0], form.width or own[1])
    zoom = min(old / new for old, new in zip(own, size, strict=True))
    kept = own if options.stretch else (size[0] * zoom, size[1] * zoom)
    height, width = (max(1, round(side * options.crop)) for side in kept)
    centre = pixels[(own[0] - height) // 2 :, (own[1] - width) // 2 :][:height, :width]
    return acl.resize(centre, size, antialias=True)


def _statistics(channels: int, options: argparse.Namespace) -> tuple[list[float], list[float]]:
    is_default = channels == 3 and not (options.mean or options.std)
    mean, std = _NORMALISATIONS[options.normalize or ("imagenet" if is_default else "unit")]
    mean, std = options.mean or mean, options.std or std
    if not {len(mean), len(std)} <= {1, channels} or not all(std):
        raise ValueError(f"the mean and the deviation need 1 or {channels} values, and no deviation may be 0")
    if max(mean) > 1:
        raise ValueError(
            f"the mean is for pixel values of 0 to 1; divide {max(mean):g} and the others by 255"
        )
    return mean, std


def read(path: str, spec: TensorSpec, options: argparse.Namespace) -> tuple[Array, str]:
    """The array for an input, and in words what was done to the image."""
    form = _Format.of(path, spec, options.layout)
    pixels = _fitted(_pixels(path, form.channels, options.bits), form, options)
    done = f"{pixels.shape[0]}x{pixels.shape[1]}"
    is_asked = options.normalize or options.mean or options.std
    if spec.dtype.kind == "f" or (spec.scale and (is_asked or spec.dtype.itemsize > 1)):
        mean, std = _statistics(form.channels, options)
        pixels = acl.normalize(pixels, mean, std, layout="NHWC")
        if spec.scale:
            pixels = acl.quantize(pixels, spec.scale, spec.zero_point, dtype=spec.dtype).values
        pixels = acl.cast(pixels, spec.dtype)
        done += "".join(f", {k} {','.join(f'{v:g}' for v in vs)}" for k, vs in (("mean", mean), ("std", std)))
    elif options.normalize not in (None, "none") or options.mean or options.std:
        raise ValueError(f"the input {spec.name!r} is {spec}, and so cannot be normalised")
    elif spec.dtype == np.int8:  # A converter fits the input's steps to the range of the pixels.
        pixels = acl.cast(acl.subtract(acl.cast(pixels, np.int16), 128), np.int8)
        done += ", less 128"
    if options.bgr and form.channels >= 3:
        pixels = pixels[..., [2, 1, 0, 3][: form.channels]]
    array = pixels.transpose(2, 0, 1) if form.layout == "NCHW" else pixels
    return array if spec.shape and len(spec.shape) == 3 else array[None], done
