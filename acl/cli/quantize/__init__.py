"""`acl quantize`: a front for onnxruntime's quantizer."""

from __future__ import annotations

import argparse
import os
import signal
import sys

from acl.cli import images, sizes


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an ONNX file with float32 weights")
    parser.add_argument(
        "data",
        nargs="*",
        default=[],
        metavar="DATA",
        help="typical inputs: a folder of images, .npy or .npz files, each for one run. "
        "A fifth of them measure the error, and the rest calibrate",
    )
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the ONNX file to write")
    parser.add_argument(
        "--method",
        choices=["static", "dynamic", "4bit"],
        default="static",
        help="static int8 (the default) suits convolutions, dynamic int8 transformers, and 4bit weights "
        "language models. Only static needs DATA",
    )
    parser.add_argument(
        "--keep-float", action="append", default=[], metavar="NODE", help="leave this layer as it is"
    )
    sizes.add_shape_option(parser)
    parser.add_argument("--threads", type=sizes.positive, metavar="N")
    images.add_options(parser)


def run(options: argparse.Namespace) -> int:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        from acl.cli.quantize import command
    except ModuleNotFoundError as error:
        raise ImportError(f'quantizing needs {error.name}: pip install "acl-kernels[quantize]"') from error
    # So that `kill` also unwinds, and removes the working copies.
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return command.run(options)
    finally:
        signal.signal(signal.SIGTERM, handler)
